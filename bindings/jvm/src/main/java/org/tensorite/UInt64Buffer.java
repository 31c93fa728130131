package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of unsigned 64-bit integers. */
public final class UInt64Buffer extends DataBuffer {
    UInt64Buffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public UInt64Buffer(long length) {
        super(Region.zeros(DataType.UINT64, length));
    }

    /** A copy of the values, converted. */
    public UInt64Buffer(int[] values) {
        super(Region.copyOf(DataType.UINT64, values));
    }

    /** A copy of the values, converted. */
    public UInt64Buffer(long[] values) {
        super(Region.copyOf(DataType.UINT64, values));
    }

    /** A copy of the values, converted. */
    public UInt64Buffer(float[] values) {
        super(Region.copyOf(DataType.UINT64, values));
    }

    /** A copy of the values, converted. */
    public UInt64Buffer(double[] values) {
        super(Region.copyOf(DataType.UINT64, values));
    }

    /** The array's bits. The array is shared unless {@code copy} is set. */
    public UInt64Buffer(long[] bits, boolean copy) {
        super(Region.ofArray(DataType.UINT64, bits, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public UInt64Buffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.UINT64, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public UInt64Buffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.UINT64, byteBuf, length, null));
    }
}
