package org.tensorite;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Copies between a tensor's memory and the NIO buffers that callers pass, treating positions as TFLite does. */
final class NioCopy {
    private NioCopy() {}

    /** The bytes as a buffer of {@code carrier}, or as they are if NIO has no such buffer. */
    static Buffer typed(ByteBuffer bytes, Class<?> carrier) {
        if (carrier == float.class) {
            return bytes.asFloatBuffer();
        } else if (carrier == int.class) {
            return bytes.asIntBuffer();
        } else if (carrier == long.class) {
            return bytes.asLongBuffer();
        } else if (carrier == double.class) {
            return bytes.asDoubleBuffer();
        }
        return carrier == short.class ? bytes.asShortBuffer() : bytes;
    }

    /** Reads a buffer of exactly the tensor's size from its start, and any other from its position, which stays. */
    static void write(Buffer source, Region target) {
        target.retain();
        try {
            Buffer memory = memoryLike(source, target);
            Buffer values = source.capacity() == memory.capacity() ? source.duplicate().clear() : source.duplicate();
            if (values.remaining() != memory.capacity()) {
                throw wrongSize(source, memory, "");
            }
            put(memory, values, target.type);
        } finally {
            target.lifetime.release();
        }
    }

    /** Writes at the buffer's position, which advances. */
    static void read(Region source, Buffer target) {
        source.retain();
        try {
            Buffer memory = memoryLike(target, source);
            if (target.remaining() < memory.capacity()) {
                throw wrongSize(target, memory, target.position() > 0 ? "; rewind it before each run" : "");
            }
            put(target, memory, source.type);
        } finally {
            source.lifetime.release();
        }
    }

    private static Buffer memoryLike(Buffer given, Region region) {
        if (!(given instanceof ByteBuffer bytes)) {
            return typed(region.borrow(), region.type.carrier);
        }
        // The default order is more often an oversight than a fact about the bytes, so neither reading is safe.
        if (bytes.order() == ByteOrder.BIG_ENDIAN && region.type.bits > 8) {
            throw new IllegalArgumentException("the ByteBuffer is big-endian, as Java's are by default, but "
                    + region.type + " tensors are little-endian; call order(ByteOrder.nativeOrder()) before using it");
        }
        return region.borrow();
    }

    private static IllegalArgumentException wrongSize(Buffer given, Buffer memory, String advice) {
        return new IllegalArgumentException("the tensor has " + memory.capacity()
                + (memory instanceof ByteBuffer ? " bytes" : " elements") + ", but the buffer has " + given.remaining()
                + " remaining of " + given.capacity() + advice);
    }

    private static void put(Buffer target, Buffer source, DataType type) {
        if (target instanceof ByteBuffer to && source instanceof ByteBuffer from) {
            to.put(from);
        } else if (target instanceof java.nio.FloatBuffer to && source instanceof java.nio.FloatBuffer from) {
            to.put(from);
        } else if (target instanceof java.nio.IntBuffer to && source instanceof java.nio.IntBuffer from) {
            to.put(from);
        } else if (target instanceof java.nio.LongBuffer to && source instanceof java.nio.LongBuffer from) {
            to.put(from);
        } else if (target instanceof java.nio.DoubleBuffer to && source instanceof java.nio.DoubleBuffer from) {
            to.put(from);
        } else if (target instanceof java.nio.ShortBuffer to && source instanceof java.nio.ShortBuffer from) {
            to.put(from);
        } else {
            throw new IllegalArgumentException("the tensor holds " + type + ", and the buffer another type");
        }
    }
}
