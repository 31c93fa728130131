package org.tensorite;

import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The only class that mentions Netty, so that everything else compiles, loads and reflects without it. */
final class NettyMemory {
    private NettyMemory() {}

    /** Elements from the reader index on, in {@code order}, or in the buffer's own if that is null. */
    @SuppressWarnings("deprecation") // order() is the only way to learn that a ByteBuf is a little-endian view
    static Region share(DataType type, Object byteBuf, long length, ByteOrder order) {
        if (!(byteBuf instanceof ByteBuf buffer)) {
            throw new IllegalArgumentException("expected a Netty ByteBuf, but got " + byteBuf.getClass().getName());
        }
        buffer.retain();
        try {
            int bytes = Region.requireRoom(type, length, buffer.capacity() - buffer.readerIndex());
            ByteBuffer view = buffer.nioBuffer(buffer.readerIndex(), bytes).order(order != null ? order : buffer.order());
            ByteBuf root = rootOf(buffer);
            int capacity = root.capacity();
            // Netty frees the old memory of a buffer that grows, whoever has retained it.
            Runnable check = () -> {
                if (root.refCnt() == 0 || root.capacity() != capacity) {
                    throw new IllegalStateException("the ByteBuf was resized, or released too often");
                }
            };
            return Region.ofNio(type, view, length, check, () -> {
                if (buffer.refCnt() > 0) {
                    buffer.release();
                }
            });
        } catch (RuntimeException failure) {
            buffer.release();
            throw failure;
        }
    }

    private static ByteBuf rootOf(ByteBuf buffer) {
        return buffer.unwrap() == null ? buffer : rootOf(buffer.unwrap());
    }
}
