package org.tensorite;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import java.util.StringJoiner;

/**
 * A flat run of elements of one {@link DataType}, off the heap unless it shares an array.
 *
 * <p>Reads, writes and {@link #castTo} convert by Java's cast rules. A float reaches an integer of under 32 bits
 * through {@code int} and UINT32 through {@code long}, and saturates in UINT64. Unsigned elements read as their true
 * value wherever the result can hold it, integers never pass through {@code double}, and complex ones read as their
 * real part. Anything but zero is true.
 *
 * <p>Shared memory keeps the byte order that it came with: a big-endian {@code ByteBuffer} is converted on each access.
 */
public class DataBuffer implements AutoCloseable {
    private static final int SHOWN = 16;

    final Region region;

    DataBuffer(Region region) {
        this.region = region;
    }

    /** The region as the subclass for its type. */
    static DataBuffer over(Region region) {
        return switch (region.type) {
            case BOOL -> new BoolBuffer(region);
            case INT8 -> new Int8Buffer(region);
            case INT16 -> new Int16Buffer(region);
            case INT32 -> new IntBuffer(region);
            case INT64 -> new LongBuffer(region);
            case UINT8 -> new UInt8Buffer(region);
            case UINT16 -> new UInt16Buffer(region);
            case UINT32 -> new UInt32Buffer(region);
            case UINT64 -> new UInt64Buffer(region);
            case FLOAT16 -> new HalfBuffer(region);
            case BFLOAT16 -> new BFloat16Buffer(region);
            case FLOAT32 -> new FloatBuffer(region);
            case FLOAT64 -> new DoubleBuffer(region);
            case STRING -> new Utf8Buffer(region);
            default -> new DataBuffer(region);
        };
    }

    /** {@return {@code length} zeros of any type} */
    public static DataBuffer allocate(DataType type, long length) {
        return over(Region.zeros(type, length));
    }

    /** {@return the values of a flat primitive array, converted to any type} */
    public static DataBuffer copyOf(DataType type, Object array) {
        return over(Region.copyOf(type, array));
    }

    /** {@return elements from the buffer's position on, in its byte order: shared if it is direct, else copied} */
    public static DataBuffer wrap(DataType type, ByteBuffer buffer, long length) {
        return over(Region.ofNio(type, buffer, length));
    }

    /**
     * Takes elements from the reader index of a Netty {@code ByteBuf} on. Direct memory in one piece is shared, and
     * retained until the result is closed; any other is copied.
     *
     * @param byteBuf a {@code ByteBuf}, declared by its interface so that nothing here needs Netty on the class path
     * @param order {@code LITTLE_ENDIAN} for data from {@code writeIntLE} and its like, else {@code BIG_ENDIAN}
     */
    public static DataBuffer wrap(DataType type, Comparable<?> byteBuf, long length, ByteOrder order) {
        return over(NettyMemory.share(type, byteBuf, length, Objects.requireNonNull(order, "order")));
    }

    /** {@return {@code length} zeros of this buffer's type} */
    public DataBuffer create(long length) {
        return allocate(region.type, length);
    }

    /** {@return the values, converted to this buffer's type} */
    public DataBuffer create(int[] values) {
        return copyOf(region.type, values);
    }

    /** {@return the values, converted to this buffer's type} */
    public DataBuffer create(long[] values) {
        return copyOf(region.type, values);
    }

    /** {@return the values, converted to this buffer's type} */
    public DataBuffer create(float[] values) {
        return copyOf(region.type, values);
    }

    /** {@return the values, converted to this buffer's type} */
    public DataBuffer create(double[] values) {
        return copyOf(region.type, values);
    }

    /** {@return a buffer of this type over an array of its own primitive type, shared unless {@code copy} is set} */
    public DataBuffer create(Object array, boolean copy) {
        return over(Region.ofArray(region.type, array, copy));
    }

    /** {@return a buffer of this type, as from {@link #wrap(DataType, ByteBuffer, long)}} */
    public DataBuffer create(ByteBuffer buffer, long length) {
        return wrap(region.type, buffer, length);
    }

    /** {@return a buffer of this type over a Netty {@code ByteBuf}, in that buffer's byte order} */
    public DataBuffer create(Comparable<?> byteBuf, long length) {
        return over(NettyMemory.share(region.type, byteBuf, length, null));
    }

    /** {@return the type of the elements} */
    public DataType dataType() {
        return region.type;
    }

    /** {@return the bytes of one element, or -1 for strings and for types that share a byte} */
    public int getElementSize() {
        return region.type.byteSize();
    }

    /** {@return the number of elements} */
    public long length() {
        return region.length;
    }

    /** {@return the order of the bytes in memory, which is little-endian unless big-endian memory is shared} */
    public ByteOrder order() {
        return region.backing.bigEndian() ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
    }

    /** {@return the native address of the first element, which is valid only while this buffer is open and reachable} */
    public long address() {
        region.requireOpen();
        if (region.backing.array() != null) {
            throw new UnsupportedOperationException("a shared array has no address; dup() gives a native copy");
        }
        return region.start;
    }

    /** {@return an element as an int} */
    public int getInt(long index) {
        return region.type.isInteger() ? (int) getLong(index) : (int) getDouble(index);
    }

    /** {@return an element as a long; a UINT64 of 2^63 or more reads as the negative long with the same bits} */
    public long getLong(long index) {
        return switch (region.type) {
            case INT8, INT16, INT32, INT64, UINT64, INT4, INT2 -> region.bits(index);
            case UINT8, UINT16, UINT32, UINT4 -> region.bits(index) & (1L << region.type.bits) - 1;
            default -> (long) getDouble(index);
        };
    }

    /** {@return an element as a float} */
    public float getFloat(long index) {
        return switch (region.type) {
            case INT64 -> (float) region.bits(index);
            case UINT64 -> converted(index, new float[1])[0];
            default -> (float) getDouble(index);
        };
    }

    /** {@return an element as a double} */
    public double getDouble(long index) {
        return switch (region.type) {
            case FLOAT32 -> Float.intBitsToFloat((int) region.bits(index));
            case FLOAT64 -> Double.longBitsToDouble(region.bits(index));
            case BOOL -> region.bits(index) != 0 ? 1 : 0;
            case INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, INT4, UINT4, INT2 -> (double) getLong(index);
            default -> converted(index, new double[1])[0];
        };
    }

    /** {@return whether an element is not zero} */
    public boolean getBoolean(long index) {
        return region.type.bits > 8 ? converted(index, new boolean[1])[0] : getDouble(index) != 0;
    }

    private <A> A converted(long index, A single) {
        region.read(index, single, 0, 1);
        return single;
    }

    /** Writes an integer. */
    public void put(long index, long value) {
        switch (region.type) {
            case INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, INT4, UINT4, INT2 ->
                    region.setBits(index, value);
            case FLOAT32 -> region.setBits(index, Float.floatToRawIntBits((float) value));
            case FLOAT64, BOOL -> put(index, (double) value);
            default -> region.write(index, new long[] {value}, 0, 1);
        }
    }

    /** Writes a real number. */
    public void put(long index, double value) {
        switch (region.type) {
            case FLOAT32 -> region.setBits(index, Float.floatToRawIntBits((float) value));
            case FLOAT64 -> region.setBits(index, Double.doubleToRawLongBits(value));
            case BOOL -> region.setBits(index, value != 0 ? 1 : 0);
            case INT8, INT16, INT32, UINT8, UINT16, INT4, UINT4, INT2 -> region.setBits(index, (int) value);
            case INT64, UINT32 -> region.setBits(index, (long) value);
            default -> region.write(index, new double[] {value}, 0, 1);
        }
    }

    /** Writes 1 or 0. */
    public void put(long index, boolean value) {
        put(index, value ? 1L : 0L);
    }

    /** Converts {@code count} elements from {@code index} on into a primitive array, from {@code offset} on. */
    public void get(long index, Object array, int offset, int count) {
        region.read(index, array, offset, count);
    }

    /** Converts {@code count} values of a primitive array, from {@code offset} on, into elements from {@code index} on. */
    public void put(long index, Object array, int offset, int count) {
        region.write(index, array, offset, count);
    }

    /** Converts every element of a buffer of the same length into this one. They may overlap. */
    public void assign(DataBuffer source) {
        source.region.copyTo(region);
    }

    private <A> A copy(Class<A> arrayType) {
        region.requireOpen();
        if (region.length > Integer.MAX_VALUE - 8) {
            throw new UnsupportedOperationException(region.length + " elements do not fit an array; take a view");
        }
        A array = arrayType.cast(Array.newInstance(arrayType.getComponentType(), (int) region.length));
        region.read(0, array, 0, (int) region.length);
        return array;
    }

    /** {@return a copy of the elements as ints} */
    public int[] asInt() {
        return copy(int[].class);
    }

    /** {@return a copy of the elements as longs} */
    public long[] asLong() {
        return copy(long[].class);
    }

    /** {@return a copy of the elements as floats} */
    public float[] asFloat() {
        return copy(float[].class);
    }

    /** {@return a copy of the elements as doubles} */
    public double[] asDouble() {
        return copy(double[].class);
    }

    /**
     * Shares the memory, in this buffer's {@link #order}. The result stays valid after a close, since it holds the
     * memory until it is unreachable. NIO has no byte view of a shared array other than a {@code byte[]}, so those give
     * a read-only copy; {@link #asNioInt} and its siblings share them.
     */
    public ByteBuffer asNio() {
        Object array = region.backing.array();
        if (array == null) {
            return region.nio();
        }
        if (array instanceof byte[] bytes) {
            return ByteBuffer.wrap(bytes, arrayOffset(), (int) region.length).slice().order(order());
        }
        try (DataBuffer copy = dup()) {
            return copy.asNio().asReadOnlyBuffer().order(order());
        }
    }

    private int arrayOffset() {
        region.requireOpen();
        return (int) (region.start / region.type.byteSize());
    }

    /** The shared array, if any, of a buffer whose elements must be stored as {@code carrier}. */
    private Object arrayOf(Class<?> carrier) {
        if (region.type.carrier != carrier) {
            throw new UnsupportedOperationException("the buffer holds " + region.type + ", not " + carrier);
        }
        return region.backing.array();
    }

    /** {@return the memory of INT32 or UINT32 elements, shared as by {@link #asNio}} */
    public java.nio.IntBuffer asNioInt() {
        return arrayOf(int.class) instanceof int[] array
                ? java.nio.IntBuffer.wrap(array, arrayOffset(), (int) region.length).slice()
                : asNio().asIntBuffer();
    }

    /** {@return the memory of INT64 or UINT64 elements, shared as by {@link #asNio}} */
    public java.nio.LongBuffer asNioLong() {
        return arrayOf(long.class) instanceof long[] array
                ? java.nio.LongBuffer.wrap(array, arrayOffset(), (int) region.length).slice()
                : asNio().asLongBuffer();
    }

    /** {@return the memory of FLOAT32 elements, shared as by {@link #asNio}} */
    public java.nio.FloatBuffer asNioFloat() {
        return arrayOf(float.class) instanceof float[] array
                ? java.nio.FloatBuffer.wrap(array, arrayOffset(), (int) region.length).slice()
                : asNio().asFloatBuffer();
    }

    /** {@return the memory of FLOAT64 elements, shared as by {@link #asNio}} */
    public java.nio.DoubleBuffer asNioDouble() {
        return arrayOf(double.class) instanceof double[] array
                ? java.nio.DoubleBuffer.wrap(array, arrayOffset(), (int) region.length).slice()
                : asNio().asDoubleBuffer();
    }

    /** {@return a copy in native memory that shares nothing} */
    public DataBuffer dup() {
        return castTo(region.type);
    }

    /** {@return a converted copy in native memory} */
    public DataBuffer castTo(DataType type) {
        return over(region.convertedTo(type));
    }

    /** {@return some of the elements, without a copy; closing this buffer closes the view, but not the reverse} */
    public DataBuffer view(long offset, long length) {
        return over(region.view(offset, length));
    }

    /** Writes a vector that {@code Nd4j.read} reads. {@link Tensor#write} gives it a shape and an order. */
    public void write(OutputStream out) throws IOException {
        try (Tensor vector = Tensor.of(this)) {
            vector.write(out, 'c');
        }
    }

    /** {@return the elements, in c order, of the next array that {@code Nd4j.write} wrote} */
    public static DataBuffer read(InputStream in) throws IOException {
        return EagerTensor.intoBuffer(Native.readNd4j(Objects.requireNonNull(in, "in"), false));
    }

    /** Writes the elements with no shape, as ND4J's {@code DataBuffer.write} does. */
    public void writeRecord(OutputStream out) throws IOException {
        try (Tensor vector = Tensor.of(this)) {
            vector.writeStream(out, 'r');
        }
    }

    /** {@return the next buffer that ND4J's {@code DataBuffer.write} wrote} */
    public static DataBuffer readRecord(InputStream in) throws IOException {
        return EagerTensor.intoBuffer(Native.readNd4j(Objects.requireNonNull(in, "in"), true));
    }

    /** {@return whether this buffer, or the one that it is a view of, has been closed} */
    public boolean wasClosed() {
        return region.lifetime.isClosed();
    }

    /** Frees the memory as soon as no call and no NIO view uses it. Twice is harmless. */
    @Override
    public void close() {
        region.lifetime.close();
    }

    String show(long index) {
        return switch (region.type) {
            case BOOL -> String.valueOf(getBoolean(index));
            case UINT64 -> Long.toUnsignedString(getLong(index));
            case FLOAT64 -> String.valueOf(getDouble(index));
            case COMPLEX64, COMPLEX128 -> {
                DataBuffer parts = new DataBuffer(region.view(index, 1).reinterpreted(
                        region.type == DataType.COMPLEX64 ? DataType.FLOAT32 : DataType.FLOAT64));
                yield "(" + parts.show(0) + ", " + parts.show(1) + ")";
            }
            default -> region.type.isInteger() ? String.valueOf(getLong(index)) : String.valueOf(getFloat(index));
        };
    }

    @Override
    public String toString() {
        if (wasClosed()) {
            return region.type + "[closed]";
        }
        StringJoiner text = new StringJoiner(", ", region.type + "[", length() > SHOWN ? ", ...]" : "]");
        for (long index = 0; index < Math.min(length(), SHOWN); index++) {
            text.add(show(index));
        }
        return text.toString();
    }
}
