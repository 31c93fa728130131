package org.tensorite;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ReadOnlyBufferException;
import java.util.Objects;

/** A run of elements in native memory or in a Java array. All access to memory passes through here and is checked. */
final class Region {
    /** One NIO buffer reaches under 2 GiB, so native memory is read through pages. */
    private static final int PAGE_BITS = 30;
    private static final long PAGE = 1L << PAGE_BITS;

    /**
     * What a region and its views have in common.
     *
     * @param array the primitive array that holds the elements, or null if they are in native memory
     * @param check throws if the lender has taken the memory back; may be null
     */
    record Backing(Object array, boolean bigEndian, boolean readOnly, Runnable check) {
        static final Backing OWN = new Backing(null, false, false, null);
        /** The engine trusts the offsets at the start of a block of strings, so Java never writes there. */
        static final Backing STRINGS = new Backing(null, false, true, null);
    }

    final DataType type;
    final long length;
    final long bytes;
    /** An address, or a byte offset into the array. */
    final long start;
    final Backing backing;
    final Lifetime lifetime;
    private volatile ByteBuffer[] pages;

    Region(DataType type, long length, long bytes, long start, Backing backing, Lifetime lifetime) {
        this.type = type;
        this.length = length;
        this.bytes = bytes;
        this.start = start;
        this.backing = type == DataType.STRING ? Backing.STRINGS : backing;
        this.lifetime = lifetime;
    }

    /** Takes over a native block. */
    static Region ofBlock(String what, DataType type, long length, long block) {
        long bytes = Native.blockBytes(block);
        if (type.bytes(length) > bytes) {
            Native.drop(block);
            throw new IllegalStateException(what + " has changed its size");
        }
        return new Region(type, length, bytes, Native.blockAddress(block), Backing.OWN, Lifetime.of(what, bytes, block));
    }

    static Region zeros(DataType type, long length) {
        return ofBlock("the buffer", type, length, Native.allocate(type.code, length, true));
    }

    /** Memory whose every element is about to be written. */
    private static Region blank(DataType type, long length) {
        return ofBlock("the buffer", type, length, Native.allocate(type.code, length, false));
    }

    /** The values of a primitive array, converted. */
    static Region copyOf(DataType type, Object array) {
        Region region = blank(type, Array.getLength(Objects.requireNonNull(array, "array")));
        region.write(0, array, 0, (int) region.length);
        return region;
    }

    /** The bits of a primitive array of the type's own width, which is shared unless {@code copy} is set. */
    static Region ofArray(DataType type, Object array, boolean copy) {
        Class<?> own = type == DataType.FLOAT16 || type == DataType.BFLOAT16 ? short.class : type.carrier;
        if (own == null || !own.isPrimitive() || array.getClass().getComponentType() != own) {
            throw new IllegalArgumentException(type + " is not stored as " + array.getClass().getSimpleName());
        }
        int length = Array.getLength(array);
        Backing backing = new Backing(array, false, false, null);
        Region shared = new Region(type, length, type.bytes(length), 0, backing, new Lifetime("the buffer", 0, () -> {}));
        return copy ? shared.convertedTo(type) : shared;
    }

    /** Elements from a buffer's position on, in its byte order: shared if it is direct, and otherwise copied. */
    static Region ofNio(DataType type, ByteBuffer buffer, long length) {
        // From Java 22, a buffer may lie in an arena that its owner closes. Only a read through it tells.
        ByteBuffer probe = buffer.slice();
        return ofNio(type, buffer, length, () -> probe.get(0), () -> {});
    }

    /** As above. If the memory is shared, {@code check} runs before each use and {@code free} after the last. */
    static Region ofNio(DataType type, ByteBuffer buffer, long length, Runnable check, Runnable free) {
        long bytes = requireRoom(type, length, buffer.remaining());
        boolean bigEndian = buffer.order() == ByteOrder.BIG_ENDIAN && type.bits > 8;
        if (buffer.isDirect() && bytes > 0) {
            long address = Native.directAddress(buffer) + buffer.position();
            Lifetime lifetime = new Lifetime("the buffer", 0, () -> {
                free.run();
                java.lang.ref.Reference.reachabilityFence(buffer);
            });
            return new Region(
                    type, length, bytes, address, new Backing(null, bigEndian, buffer.isReadOnly(), check), lifetime);
        }
        byte[] raw = new byte[(int) bytes];
        buffer.get(buffer.position(), raw);
        Region region = blank(type, length);
        Native.convert(type.code, raw, 0, bigEndian, type.code, null, region.start, false, length);
        free.run();
        return region;
    }

    /** The bytes that the elements take, if there are that many. */
    static int requireRoom(DataType type, long length, int available) {
        if (type == DataType.STRING) {
            throw new IllegalArgumentException("strings have no fixed size; use Utf8Buffer");
        }
        long bytes = type.bytes(length);
        if (bytes > available) {
            throw new IllegalArgumentException(length + " elements of " + type + " take " + bytes + " bytes, but "
                    + available + " remain in the buffer; does it need a flip or a rewind?");
        }
        return (int) bytes;
    }

    void retain() {
        lifetime.retain();
        if (backing.check != null) {
            try {
                backing.check.run();
            } catch (RuntimeException failure) {
                lifetime.release();
                throw failure;
            }
        }
    }

    void requireOpen() {
        retain();
        lifetime.release();
    }

    private void requireNumbers() {
        if (type == DataType.STRING) {
            throw new UnsupportedOperationException("the buffer holds strings, not numbers");
        }
    }

    private void requireWritable() {
        requireNumbers();
        if (backing.readOnly) {
            throw new ReadOnlyBufferException();
        }
    }

    /** The byte at which a range starts. A packed range must not share a byte with its neighbours. */
    private long offsetOf(long first, long count) {
        requireNumbers();
        Objects.checkFromIndexSize(first, count, length);
        if (first * type.bits % 8 != 0 || (first + count < length && count * type.bits % 8 != 0)) {
            throw new IllegalArgumentException("a range of " + type + " must start and end on a whole byte");
        }
        return first * type.bits / 8;
    }

    Region view(long first, long count) {
        requireOpen();
        long offset = offsetOf(first, count);
        return new Region(type, count, type.bytes(count), start + offset, backing, new Lifetime(lifetime));
    }

    /** The same native memory as another type, with the same lifetime. */
    Region reinterpreted(DataType other) {
        return new Region(other, bytes * 8 / other.bits, bytes, start, backing, lifetime);
    }

    Region convertedTo(DataType other) {
        requireOpen();
        Region target = blank(other, length);
        copyTo(target);
        return target;
    }

    void copyTo(Region target) {
        if (target.length != length) {
            throw new IllegalArgumentException("expected " + target.length + " elements, but got " + length);
        }
        target.requireWritable();
        target.retain();
        try {
            Backing to = target.backing;
            convertInto(0, length, target.type, to.array, target.start, to.bigEndian);
        } finally {
            target.lifetime.release();
        }
    }

    private void convertInto(long first, long count, DataType to, Object array, long at, boolean bigEndian) {
        retain();
        try {
            long from = start + offsetOf(first, count);
            Native.convert(type.code, backing.array, from, backing.bigEndian, to.code, array, at, bigEndian, count);
        } finally {
            lifetime.release();
        }
    }

    private static DataType typeOfRange(Object array, int offset, int count) {
        Objects.checkFromIndexSize(offset, count, Array.getLength(array));
        DataType type = DataType.ofCarrier(array.getClass().getComponentType());
        if (type == DataType.STRING) {
            throw new IllegalArgumentException("strings are not converted to or from numbers");
        }
        return type;
    }

    /** Converts elements into part of a primitive array. */
    void read(long first, Object array, int offset, int count) {
        DataType to = typeOfRange(array, offset, count);
        convertInto(first, count, to, array, to.bytes(offset), false);
    }

    /** Converts part of a primitive array into elements. */
    void write(long first, Object array, int offset, int count) {
        DataType from = typeOfRange(array, offset, count);
        retain();
        try {
            requireWritable();
            long to = start + offsetOf(first, count);
            Native.convert(from.code, array, from.bytes(offset), false, type.code, backing.array, to, backing.bigEndian, count);
        } finally {
            lifetime.release();
        }
    }

    private ByteOrder order() {
        return backing.bigEndian ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
    }

    /** The page of native memory that holds a byte. It may be used only while this region is retained. */
    ByteBuffer page(long offset) {
        ByteBuffer[] known = pages;
        if (known == null) {
            known = new ByteBuffer[(int) ((bytes + PAGE - 1) >>> PAGE_BITS)];
            for (int page = 0; page < known.length; page++) {
                long skipped = page * PAGE;
                known[page] = Native.directBuffer(start + skipped, (int) Math.min(PAGE, bytes - skipped)).order(order());
            }
            pages = known;
        }
        return known[(int) (offset >>> PAGE_BITS)];
    }

    /** All the native memory, to be used only while this region is retained. */
    ByteBuffer borrow() {
        if (bytes > 0 && bytes <= PAGE) {
            return page(0).duplicate().order(order());
        }
        return whole();
    }

    private ByteBuffer whole() {
        if (bytes > Integer.MAX_VALUE) {
            throw new UnsupportedOperationException(
                    "a NIO buffer holds under 2 GiB, and this has " + bytes + " bytes; take a view of a part");
        }
        return (bytes == 0 ? ByteBuffer.allocateDirect(0) : Native.directBuffer(start, (int) bytes)).order(order());
    }

    /** All the native memory, which stays valid for as long as the result or any buffer derived from it is reachable. */
    ByteBuffer nio() {
        requireOpen();
        ByteBuffer view = whole();
        lifetime.retainFor(view);
        return backing.readOnly ? view.asReadOnlyBuffer().order(order()) : view;
    }

    /** The bits of an element of at most 64, with the highest one extended. */
    long bits(long index) {
        retain();
        try {
            requireNumbers();
            long offset = Objects.checkIndex(index, length) * type.bits >>> 3;
            if (backing.array != null) {
                return bitsOf(backing.array, (int) (start * 8 / type.bits + index));
            }
            ByteBuffer page = page(offset);
            int at = (int) (offset & PAGE - 1);
            return switch (type.bits) {
                case 64 -> page.getLong(at);
                case 32 -> page.getInt(at);
                case 16 -> page.getShort(at);
                case 8 -> page.get(at);
                default -> page.get(at) << 32 - type.bits - (int) (index * type.bits & 7) >> 32 - type.bits;
            };
        } finally {
            lifetime.release();
        }
    }

    void setBits(long index, long bits) {
        retain();
        try {
            requireWritable();
            long offset = Objects.checkIndex(index, length) * type.bits >>> 3;
            if (backing.array != null) {
                setBitsOf(backing.array, (int) (start * 8 / type.bits + index), bits);
                return;
            }
            ByteBuffer page = page(offset);
            int at = (int) (offset & PAGE - 1);
            switch (type.bits) {
                case 64 -> page.putLong(at, bits);
                case 32 -> page.putInt(at, (int) bits);
                case 16 -> page.putShort(at, (short) bits);
                case 8 -> page.put(at, (byte) bits);
                default -> {
                    int shift = (int) (index * type.bits & 7);
                    int mask = (1 << type.bits) - 1 << shift;
                    page.put(at, (byte) (page.get(at) & ~mask | bits << shift & mask));
                }
            }
        } finally {
            lifetime.release();
        }
    }

    private static long bitsOf(Object array, int at) {
        if (array instanceof int[] ints) {
            return ints[at];
        } else if (array instanceof float[] floats) {
            return Float.floatToRawIntBits(floats[at]);
        } else if (array instanceof double[] doubles) {
            return Double.doubleToRawLongBits(doubles[at]);
        } else if (array instanceof boolean[] flags) {
            return flags[at] ? 1 : 0;
        }
        return Array.getLong(array, at);
    }

    private static void setBitsOf(Object array, int at, long bits) {
        if (array instanceof int[] ints) {
            ints[at] = (int) bits;
        } else if (array instanceof float[] floats) {
            floats[at] = Float.intBitsToFloat((int) bits);
        } else if (array instanceof long[] longs) {
            longs[at] = bits;
        } else if (array instanceof double[] doubles) {
            doubles[at] = Double.longBitsToDouble(bits);
        } else if (array instanceof short[] shorts) {
            shorts[at] = (short) bits;
        } else if (array instanceof byte[] bytes) {
            bytes[at] = (byte) bits;
        } else {
            ((boolean[]) array)[at] = bits != 0;
        }
    }

    String[] strings() {
        retain();
        try {
            return Native.decodeStrings(start, bytes);
        } finally {
            lifetime.release();
        }
    }
}
