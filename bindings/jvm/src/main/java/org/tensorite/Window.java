package org.tensorite;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * A typed, bounds-checked window on a tensor's own memory.
 *
 * <p>As with JavaCPP's pointers, indices count from the {@link #position}, and no access moves it. An index outside the
 * window throws {@link IndexOutOfBoundsException}. Access throws {@link IllegalStateException} once the tensor is closed
 * or its interpreter has moved it, as a resize does.
 *
 * @param <W> the window's own class
 * @param <A> the array type of bulk copies
 */
public abstract class Window<W extends Window<W, A>, A> {
    final DataBuffer values;
    /** The array values that make one element: 2 for complex numbers, and otherwise 1. */
    private final int parts;
    private long position;
    private long limit;

    Window(Region region, int parts) {
        this.values = new DataBuffer(region);
        this.parts = parts;
        this.limit = capacity();
    }

    @SuppressWarnings("unchecked") // every subclass passes itself as W
    final W self() {
        return (W) this;
    }

    /** Where an element's first value lies. */
    final long at(long index) {
        values.region.requireOpen();
        return (position + Objects.checkIndex(index, limit - position)) * parts;
    }

    /** {@return the number of elements in the tensor} */
    public final long capacity() {
        return values.length() / parts;
    }

    /** {@return the element that index 0 stands for} */
    public final long position() {
        return position;
    }

    /** Moves the position, to the limit at most. */
    public final W position(long newPosition) {
        position = Objects.checkIndex(newPosition, limit + 1);
        return self();
    }

    /** {@return the first element past the window} */
    public final long limit() {
        return limit;
    }

    /** Moves the limit, to the capacity at most. A position beyond it follows. */
    public final W limit(long newLimit) {
        limit = Objects.checkIndex(newLimit, capacity() + 1);
        position = Math.min(position, limit);
        return self();
    }

    /** Fills an array from the position on. */
    public final W get(A array) {
        return get(array, 0, Array.getLength(array));
    }

    /** Fills part of an array from the position on. */
    public final W get(A array, int offset, int length) {
        values.get(startOf(length), array, offset, length);
        return self();
    }

    /** Writes an array from the position on. */
    public final W put(A array) {
        return put(array, 0, Array.getLength(array));
    }

    /** Writes part of an array from the position on. */
    public final W put(A array, int offset, int length) {
        values.put(startOf(length), array, offset, length);
        return self();
    }

    private long startOf(long length) {
        return Objects.checkFromIndexSize(position * parts, length, limit * parts);
    }

    /** {@return the memory from the position to the limit, little-endian, which stays valid while it is reachable} */
    public final ByteBuffer asByteBuffer() {
        return values.region.view(position * parts, (limit - position) * parts).nio();
    }

    /** A window of bytes. */
    public static final class Bytes extends Window<Bytes, byte[]> {
        Bytes(Region region) {
            super(region, 1);
        }

        /** {@return the element at the position} */
        public byte get() {
            return get(0);
        }

        /** {@return an element} */
        public byte get(long index) {
            return (byte) values.getInt(at(index));
        }

        /** {@return an element's bits as an unsigned number} */
        public int getUnsigned(long index) {
            return Byte.toUnsignedInt(get(index));
        }

        /** Writes the element at the position. */
        public Bytes put(byte value) {
            return put(0, value);
        }

        /** Writes an element. */
        public Bytes put(long index, byte value) {
            values.put(at(index), value);
            return this;
        }
    }

    /** A window of shorts. */
    public static final class Shorts extends Window<Shorts, short[]> {
        Shorts(Region region) {
            super(region, 1);
        }

        /** {@return the element at the position} */
        public short get() {
            return get(0);
        }

        /** {@return an element} */
        public short get(long index) {
            return (short) values.getInt(at(index));
        }

        /** {@return an element's bits as an unsigned number} */
        public int getUnsigned(long index) {
            return Short.toUnsignedInt(get(index));
        }

        /** Writes the element at the position. */
        public Shorts put(short value) {
            return put(0, value);
        }

        /** Writes an element. */
        public Shorts put(long index, short value) {
            values.put(at(index), value);
            return this;
        }
    }

    /** A window of ints. */
    public static final class Ints extends Window<Ints, int[]> {
        Ints(Region region) {
            super(region, 1);
        }

        /** {@return the element at the position} */
        public int get() {
            return get(0);
        }

        /** {@return an element} */
        public int get(long index) {
            return values.getInt(at(index));
        }

        /** {@return an element's bits as an unsigned number} */
        public long getUnsigned(long index) {
            return Integer.toUnsignedLong(get(index));
        }

        /** Writes the element at the position. */
        public Ints put(int value) {
            return put(0, value);
        }

        /** Writes an element. */
        public Ints put(long index, int value) {
            values.put(at(index), value);
            return this;
        }
    }

    /** A window of longs. */
    public static final class Longs extends Window<Longs, long[]> {
        Longs(Region region) {
            super(region, 1);
        }

        /** {@return the element at the position} */
        public long get() {
            return get(0);
        }

        /** {@return an element} */
        public long get(long index) {
            return values.getLong(at(index));
        }

        /** Writes the element at the position. */
        public Longs put(long value) {
            return put(0, value);
        }

        /** Writes an element. */
        public Longs put(long index, long value) {
            values.put(at(index), value);
            return this;
        }
    }

    /** A window of floats. */
    public static final class Floats extends Window<Floats, float[]> {
        Floats(Region region) {
            super(region, 1);
        }

        /** {@return the element at the position} */
        public float get() {
            return get(0);
        }

        /** {@return an element} */
        public float get(long index) {
            return values.getFloat(at(index));
        }

        /** Writes the element at the position. */
        public Floats put(float value) {
            return put(0, value);
        }

        /** Writes an element. */
        public Floats put(long index, float value) {
            values.put(at(index), value);
            return this;
        }
    }

    /** A window of doubles. */
    public static final class Doubles extends Window<Doubles, double[]> {
        Doubles(Region region) {
            super(region, 1);
        }

        /** {@return the element at the position} */
        public double get() {
            return get(0);
        }

        /** {@return an element} */
        public double get(long index) {
            return values.getDouble(at(index));
        }

        /** Writes the element at the position. */
        public Doubles put(double value) {
            return put(0, value);
        }

        /** Writes an element. */
        public Doubles put(long index, double value) {
            values.put(at(index), value);
            return this;
        }
    }

    /** A window of booleans. */
    public static final class Booleans extends Window<Booleans, boolean[]> {
        Booleans(Region region) {
            super(region, 1);
        }

        /** {@return the element at the position} */
        public boolean get() {
            return get(0);
        }

        /** {@return an element} */
        public boolean get(long index) {
            return values.getBoolean(at(index));
        }

        /** Writes the element at the position. */
        public Booleans put(boolean value) {
            return put(0, value);
        }

        /** Writes an element. */
        public Booleans put(long index, boolean value) {
            values.put(at(index), value);
            return this;
        }
    }

    /** A window of complex numbers. In arrays, real and imaginary parts alternate. */
    public static final class Complexes extends Window<Complexes, double[]> {
        Complexes(Region region) {
            super(region.reinterpreted(region.type == DataType.COMPLEX64 ? DataType.FLOAT32 : DataType.FLOAT64), 2);
        }

        /** {@return an element's real part} */
        public double re(long index) {
            return values.getDouble(at(index));
        }

        /** {@return an element's imaginary part} */
        public double im(long index) {
            return values.getDouble(at(index) + 1);
        }

        /** Writes an element. */
        public Complexes put(long index, double re, double im) {
            values.put(at(index), re);
            values.put(at(index) + 1, im);
            return this;
        }
    }
}
