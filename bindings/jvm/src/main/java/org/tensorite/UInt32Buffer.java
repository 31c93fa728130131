package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of unsigned 32-bit integers. */
public final class UInt32Buffer extends DataBuffer {
    UInt32Buffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public UInt32Buffer(long length) {
        super(Region.zeros(DataType.UINT32, length));
    }

    /** A copy of the values, converted. */
    public UInt32Buffer(int[] values) {
        super(Region.copyOf(DataType.UINT32, values));
    }

    /** A copy of the values, converted. */
    public UInt32Buffer(long[] values) {
        super(Region.copyOf(DataType.UINT32, values));
    }

    /** A copy of the values, converted. */
    public UInt32Buffer(float[] values) {
        super(Region.copyOf(DataType.UINT32, values));
    }

    /** A copy of the values, converted. */
    public UInt32Buffer(double[] values) {
        super(Region.copyOf(DataType.UINT32, values));
    }

    /** The array's bits. The array is shared unless {@code copy} is set. */
    public UInt32Buffer(int[] bits, boolean copy) {
        super(Region.ofArray(DataType.UINT32, bits, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public UInt32Buffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.UINT32, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public UInt32Buffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.UINT32, byteBuf, length, null));
    }
}
