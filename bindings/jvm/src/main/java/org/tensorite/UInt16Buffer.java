package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of unsigned 16-bit integers. */
public final class UInt16Buffer extends DataBuffer {
    UInt16Buffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public UInt16Buffer(long length) {
        super(Region.zeros(DataType.UINT16, length));
    }

    /** A copy of the values, converted. */
    public UInt16Buffer(int[] values) {
        super(Region.copyOf(DataType.UINT16, values));
    }

    /** A copy of the values, converted. */
    public UInt16Buffer(long[] values) {
        super(Region.copyOf(DataType.UINT16, values));
    }

    /** A copy of the values, converted. */
    public UInt16Buffer(float[] values) {
        super(Region.copyOf(DataType.UINT16, values));
    }

    /** A copy of the values, converted. */
    public UInt16Buffer(double[] values) {
        super(Region.copyOf(DataType.UINT16, values));
    }

    /** The array's bits. The array is shared unless {@code copy} is set. */
    public UInt16Buffer(short[] bits, boolean copy) {
        super(Region.ofArray(DataType.UINT16, bits, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public UInt16Buffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.UINT16, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public UInt16Buffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.UINT16, byteBuf, length, null));
    }
}
