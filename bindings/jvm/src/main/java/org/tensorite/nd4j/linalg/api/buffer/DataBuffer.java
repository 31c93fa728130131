package org.tensorite.nd4j.linalg.api.buffer;

import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.tensorite.StridedArray;
import org.tensorite.nd4j.support.Ops;

/**
 * The flat memory under an array, in the order in which it is stored. Writes show in the array.
 *
 * <pre>{@code
 * Nd4j.create(new float[][] {{1, 2}, {3, 4}}).dup('f').data().asFloat();   // 1, 3, 2, 4
 * }</pre>
 */
public final class DataBuffer implements AutoCloseable {
    private final StridedArray memory;

    /** The memory from an array's first element to its last. */
    public DataBuffer(StridedArray array) { memory = array.memory(); }

    /** {@return the engine's vector on this memory} */
    public StridedArray strided() { return memory; }

    public DataType dataType() { return DataType.of(memory.dataType()); }
    public long length() { return memory.length(); }
    public long offset() { return memory.offset(); }
    public int getElementSize() { return dataType().width(); }
    public boolean sameUnderlyingData(DataBuffer other) { return memory.sharesMemory(other.memory); }

    // One element, converted.
    private long at(long index) { return Objects.checkIndex(index, length()); }
    public double getDouble(long index) { return memory.getDouble(at(index)); }
    public float getFloat(long index) { return (float) getDouble(index); }
    public long getLong(long index) { return memory.getLong(at(index)); }
    public int getInt(long index) { return dataType().isFPType() ? (int) getDouble(index) : (int) getLong(index); }
    public void put(long index, double value) { memory.setDouble(at(index), value); }
    public void put(long index, float value) { put(index, (double) value); }
    public void put(long index, long value) { memory.setLong(at(index), value); }
    public void put(long index, int value) { put(index, (long) value); }
    public void put(long index, boolean value) { put(index, value ? 1 : 0); }

    /** {@return an element, in the box of its own type} */
    public Number getNumber(long index) {
        return switch (dataType()) {
            case DOUBLE -> (Number) getDouble(index);
            case FLOAT, HALF, BFLOAT16 -> (Number) getFloat(index);
            case LONG, UINT32, UINT64 -> (Number) getLong(index);
            default -> (Number) getInt(index);
        };
    }

    // Copies out and in, converted.
    public double[] asDouble() { return getDoublesAt(0, Math.toIntExact(length())); }
    public float[] asFloat() { return getFloatsAt(0, Math.toIntExact(length())); }
    public int[] asInt() { return getIntsAt(0, Math.toIntExact(length())); }
    public long[] asLong() { return getLongsAt(0, Math.toIntExact(length())); }
    private long from(long first, int count) { return Objects.checkFromIndexSize(first, count, length()); }
    public double[] getDoublesAt(long first, int count) { return memory.read(from(first, count), new double[count]); }
    public float[] getFloatsAt(long first, int count) { return memory.read(from(first, count), new float[count]); }
    public int[] getIntsAt(long first, int count) { return memory.read(from(first, count), new int[count]); }
    public long[] getLongsAt(long first, int count) { return memory.read(from(first, count), new long[count]); }
    public void setData(double[] values) { memory.write(from(0, values.length), values); }
    public void setData(float[] values) { memory.write(from(0, values.length), values); }
    public void setData(int[] values) { memory.write(from(0, values.length), values); }
    public void setData(long[] values) { memory.write(from(0, values.length), values); }
    public void setData(short[] values) { memory.write(from(0, values.length), values); }
    public void setData(byte[] values) { memory.write(from(0, values.length), values); }
    public void setData(boolean[] values) { memory.write(from(0, values.length), values); }
    public void assign(Number value) { Ops.wrap(memory).assign(value); }
    public void assign(DataBuffer other) { Ops.wrap(memory).assign(Ops.wrap(other.memory)); }
    public DataBuffer dup() { return Ops.wrap(memory).dup().data(); }

    /** {@return a copy of the bytes, big-endian} */
    public byte[] asBytes() {
        ByteBuffer own = asNio();
        byte[] bytes = new byte[own.remaining()];
        int last = getElementSize() - 1;
        for (int index = 0; index < bytes.length; index++) {
            bytes[index] = own.get(index ^ last);
        }
        return bytes;
    }

    // The memory itself, little-endian. It is direct only above 64 KiB.
    public ByteBuffer asNio() { return memory.nio(); }
    public DoubleBuffer asNioDouble() { return asNio().asDoubleBuffer(); }
    public FloatBuffer asNioFloat() { return asNio().asFloatBuffer(); }
    public IntBuffer asNioInt() { return asNio().asIntBuffer(); }
    public LongBuffer asNioLong() { return asNio().asLongBuffer(); }

    public boolean closeable() { return !wasClosed(); }
    public boolean wasClosed() { return memory.isReleased(); }

    @Override
    public void close() { memory.release(); }

    @Override
    public boolean equals(Object other) {
        return other instanceof DataBuffer buffer && length() == buffer.length()
                && LongStream.range(0, length()).allMatch(at -> Math.abs(getDouble(at) - buffer.getDouble(at)) <= 1e-12);
    }

    @Override
    public int hashCode() { return Long.hashCode(length()); }

    /** {@return the first thousand elements} */
    @Override
    public String toString() {
        String rest = length() > 1000 ? ",<" + (length() - 1000) + " more elements>]" : "]";
        return LongStream.range(0, Math.min(length(), 1000))
                .mapToObj(at -> dataType() == DataType.BOOL ? (getLong(at) != 0 ? " true" : " false") : getNumber(at).toString())
                .collect(Collectors.joining(",", "[", rest));
    }
}
