package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.tensorite.Fixtures.assertRefused;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.buffer.Unpooled;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteOrder;
import org.junit.jupiter.api.Test;

class NettyTest {
    @Test
    void directMemoryIsSharedAndRetainedUntilTheClose() {
        for (ByteBuf bytes : new ByteBuf[] {Unpooled.directBuffer(16), PooledByteBufAllocator.DEFAULT.directBuffer(16)}) {
            bytes.writeInt(9).writeInt(1).writeInt(-2).readInt();
            try (DataBuffer buffer = new IntBuffer(bytes, 2)) {
                assertEquals(2, bytes.refCnt());
                buffer.put(0, 5);
                assertEquals(5, bytes.getInt(4));
                bytes.setInt(8, 6);
                assertFalse(bytes.release());
                assertArrayEquals(new int[] {5, 6}, buffer.asInt());
            }
            assertEquals(0, bytes.refCnt());
        }
    }

    @Test
    void otherMemoryIsCopiedAndReleasedAtOnce() {
        ByteBuf heap = Unpooled.buffer().writeFloatLE(1.5f);
        assertEquals(1.5f, DataBuffer.wrap(DataType.FLOAT, heap, 1, ByteOrder.LITTLE_ENDIAN).getFloat(0));
        ByteBuf pieces = Unpooled.wrappedBuffer(Unpooled.directBuffer().writeInt(1), Unpooled.directBuffer().writeInt(2));
        assertArrayEquals(new int[] {1, 2}, new IntBuffer(pieces, 2).asInt());
        assertRefused(IllegalArgumentException.class, "take 12 bytes", () -> new IntBuffer(pieces, 3));
        assertEquals(1, heap.refCnt());
        assertEquals(1, pieces.refCnt());
    }

    @Test
    void memoryThatNettyHasFreedIsNotTouched() {
        ByteBuf bytes = Unpooled.directBuffer(8);
        DataBuffer buffer = new IntBuffer(bytes.slice(0, 8), 2);
        bytes.ensureWritable(1 << 20);
        assertRefused(IllegalStateException.class, "resized", () -> buffer.getInt(0));
    }

    @Test
    void theCleanerReleasesWhatWasNeverClosed() throws InterruptedException {
        ByteBuf bytes = Unpooled.directBuffer(8);
        new IntBuffer(bytes, 2).asNio().putInt(3);
        Fixtures.collectUntil(() -> bytes.refCnt() == 1);
        assertEquals(3, bytes.getInt(0));
    }

    @Test
    void nothingElseNeedsNetty() throws Exception {
        URL[] ours = {DataBuffer.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader alone = new URLClassLoader(ours, ClassLoader.getPlatformClassLoader())) {
            Class<?> type = alone.loadClass(IntBuffer.class.getName());
            Object buffer = type.getConstructor(int[].class).newInstance(new int[] {4});
            assertEquals(4, type.getMethod("getInt", long.class).invoke(buffer, 0));
        }
    }
}
