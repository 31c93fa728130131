package org.tensorite;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;

/**
 * The memory of a {@link StridedArray}. A small one is a {@code byte[]}, which costs the collector nothing extra.
 *
 * <p>Only the collector frees a large one, so an access needs no count of users: a reachable page keeps it valid.
 */
final class Storage {
    static final int HEAP_BYTES = 64 << 10;
    /** The bytes at the start of a {@code byte[]} before one that is aligned for every type. */
    static final int PADDING = Native.arrayPadding(new byte[8]);

    private static final int PAGE_BITS = 30;
    private static final int PAGE = 1 << PAGE_BITS;
    private static final VarHandle SHORTS = MethodHandles.byteArrayViewVarHandle(short[].class, ByteOrder.LITTLE_ENDIAN);
    private static final VarHandle INTS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    /** Native memory, read through pages because one NIO buffer reaches under 2 GiB. */
    private record Block(ByteBuffer[] pages, Lifetime lifetime) {}

    final DataType type;
    final long length;
    /** Null for native memory. */
    final byte[] heap;
    /** The address of the first element, or its index in the heap. */
    private final long start;
    private final int width;
    private Block block;
    private boolean closed;
    /** The block's first page, and the elements that it or the heap holds while the memory is open. */
    private ByteBuffer front;
    private long inFront;

    Storage(DataType type, long length, byte[] heap, long start) {
        this.type = type;
        this.length = length;
        this.heap = heap;
        this.start = start;
        this.width = type.byteSize();
        this.inFront = Math.min(length, PAGE / width);
    }

    /** Takes over a native block. */
    static Storage ofBlock(DataType type, long length, long handle, long address) {
        long bytes = type.bytes(length);
        Lifetime lifetime = Lifetime.of("the array", bytes, handle);
        ByteBuffer[] pages = new ByteBuffer[(int) ((bytes + PAGE - 1) >> PAGE_BITS)];
        for (int page = 0; page < pages.length; page++) {
            long first = (long) page << PAGE_BITS;
            pages[page] = Native.directBuffer(address + first, (int) Math.min(PAGE, bytes - first));
            lifetime.retainFor(pages[page].order(ByteOrder.LITTLE_ENDIAN));
        }
        Storage storage = new Storage(type, length, null, address);
        storage.block = new Block(pages, lifetime);
        storage.front = pages[0];
        return storage;
    }

    static Storage allocate(DataType type, long length, boolean zeroed) {
        if (type.byteSize() < 0 || type == DataType.COMPLEX64 || type == DataType.COMPLEX128) {
            throw new IllegalArgumentException("an array cannot hold " + type);
        }
        long bytes = type.bytes(length);
        if (bytes <= HEAP_BYTES) {
            return new Storage(type, length, new byte[PADDING + (int) bytes], PADDING);
        }
        long handle = Native.allocate(type.code, length, zeroed);
        return ofBlock(type, length, handle, Native.blockAddress(handle));
    }

    /** The address of an element, or its index in the heap. */
    long locate(long index) {
        return start + index * width;
    }

    /** What must stay reachable while native code uses the memory. */
    Object owner() {
        Object owner = heap != null ? heap : block;
        if (closed || owner == null) {
            throw new IllegalStateException("the array is closed");
        }
        return owner;
    }

    void close() {
        closed = true;
        inFront = 0;
        block = null;
        front = null;
    }

    boolean isClosed() {
        return closed;
    }

    /** An element's bits, with the sign extended. */
    private long bits(long index) {
        long at = Objects.checkIndex(index, length) * width;
        if (!(owner() instanceof Block held)) {
            int place = (int) (start + at);
            return switch (width) {
                case 8 -> (long) LONGS.get(heap, place);
                case 4 -> (int) INTS.get(heap, place);
                case 2 -> (short) SHORTS.get(heap, place);
                default -> heap[place];
            };
        }
        ByteBuffer page = held.pages[(int) (at >> PAGE_BITS)];
        int place = (int) at & (PAGE - 1);
        return switch (width) {
            case 8 -> page.getLong(place);
            case 4 -> page.getInt(place);
            case 2 -> page.getShort(place);
            default -> page.get(place);
        };
    }

    private void setBits(long index, long bits) {
        long at = Objects.checkIndex(index, length) * width;
        if (!(owner() instanceof Block held)) {
            int place = (int) (start + at);
            switch (width) {
                case 8 -> LONGS.set(heap, place, bits);
                case 4 -> INTS.set(heap, place, (int) bits);
                case 2 -> SHORTS.set(heap, place, (short) bits);
                default -> heap[place] = (byte) bits;
            }
            return;
        }
        ByteBuffer page = held.pages[(int) (at >> PAGE_BITS)];
        int place = (int) at & (PAGE - 1);
        switch (width) {
            case 8 -> page.putLong(place, bits);
            case 4 -> page.putInt(place, (int) bits);
            case 2 -> page.putShort(place, (short) bits);
            default -> page.put(place, (byte) bits);
        }
    }

    /** It is kept short, and apart from the rare cases, so that the compiler inlines it into a program's loops. */
    double getDouble(long index) {
        ByteBuffer page = front;
        if (index >= 0 && index < inFront) {
            if (type == DataType.FLOAT32) {
                int at = 4 * (int) index;
                return page != null ? page.getFloat(at) : Float.intBitsToFloat((int) INTS.get(heap, (int) start + at));
            } else if (type == DataType.FLOAT64) {
                int at = 8 * (int) index;
                return page != null ? page.getDouble(at) : Double.longBitsToDouble((long) LONGS.get(heap, (int) start + at));
            }
        }
        return getOther(index);
    }

    private double getOther(long index) {
        if (type == DataType.FLOAT32 || type == DataType.FLOAT64) {
            return width == 4 ? Float.intBitsToFloat((int) bits(index)) : Double.longBitsToDouble(bits(index));
        } else if (type == DataType.BOOL || (type.isInteger() && type != DataType.UINT64)) {
            return getLong(index);
        }
        double[] one = new double[1];
        transfer(index, one, false);
        return one[0];
    }

    long getLong(long index) {
        return switch (type) {
            case INT8, INT16, INT32, INT64, UINT64 -> bits(index);
            case BOOL, UINT8, UINT16, UINT32 -> bits(index) & ((1L << 8 * width) - 1);
            default -> (long) getDouble(index);
        };
    }

    /** As short as {@link #getDouble}. */
    void setDouble(long index, double value) {
        ByteBuffer page = front;
        boolean near = index >= 0 && index < inFront;
        if (near && type == DataType.FLOAT32) {
            if (page != null) {
                page.putFloat(4 * (int) index, (float) value);
            } else {
                INTS.set(heap, (int) start + 4 * (int) index, Float.floatToRawIntBits((float) value));
            }
        } else if (near && type == DataType.FLOAT64) {
            if (page != null) {
                page.putDouble(8 * (int) index, value);
            } else {
                LONGS.set(heap, (int) start + 8 * (int) index, Double.doubleToRawLongBits(value));
            }
        } else {
            setOther(index, value);
        }
    }

    private void setOther(long index, double value) {
        if (type == DataType.FLOAT32) {
            setBits(index, Float.floatToRawIntBits((float) value));
        } else if (type == DataType.FLOAT64) {
            setBits(index, Double.doubleToRawLongBits(value));
        } else if (type == DataType.INT32 || type == DataType.INT64) {
            setBits(index, type == DataType.INT32 ? (int) value : (long) value);
        } else {
            transfer(index, new double[] {value}, true);
        }
    }

    void setLong(long index, long value) {
        if (type.isInteger() || type == DataType.BOOL) {
            setBits(index, type == DataType.BOOL && value != 0 ? 1 : value);
        } else {
            setDouble(index, value);
        }
    }

    /** Copies a whole primitive array in or out, from an element on, by Java's cast rules. */
    void transfer(long first, Object values, boolean inwards) {
        int count = Array.getLength(values);
        Objects.checkFromIndexSize(first, count, length);
        DataType carried = DataType.ofCarrier(values.getClass().getComponentType());
        if (carried == DataType.STRING) {
            throw new IllegalArgumentException("an array cannot hold strings");
        }
        Object owner = owner();
        if (inwards) {
            Native.convert(carried.code, values, 0, false, type.code, heap, locate(first), false, count);
        } else {
            Native.convert(type.code, heap, locate(first), false, carried.code, values, 0, false, count);
        }
        Reference.reachabilityFence(owner);
    }

    /** Some elements' memory, which stays valid for as long as the buffer is reachable. */
    ByteBuffer nio(long first, long count) {
        int bytes = Math.toIntExact(count * width);
        if (!(owner() instanceof Block held)) {
            return ByteBuffer.wrap(heap).slice((int) locate(first), bytes).order(ByteOrder.LITTLE_ENDIAN);
        }
        ByteBuffer buffer = Native.directBuffer(locate(first), bytes);
        held.lifetime.retainFor(buffer);
        return buffer.order(ByteOrder.LITTLE_ENDIAN);
    }
}
