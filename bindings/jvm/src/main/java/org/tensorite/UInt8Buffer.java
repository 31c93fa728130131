package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of unsigned bytes. */
public final class UInt8Buffer extends DataBuffer {
    UInt8Buffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public UInt8Buffer(long length) {
        super(Region.zeros(DataType.UINT8, length));
    }

    /** A copy of the values, converted. */
    public UInt8Buffer(int[] values) {
        super(Region.copyOf(DataType.UINT8, values));
    }

    /** A copy of the values, converted. */
    public UInt8Buffer(long[] values) {
        super(Region.copyOf(DataType.UINT8, values));
    }

    /** A copy of the values, converted. */
    public UInt8Buffer(float[] values) {
        super(Region.copyOf(DataType.UINT8, values));
    }

    /** A copy of the values, converted. */
    public UInt8Buffer(double[] values) {
        super(Region.copyOf(DataType.UINT8, values));
    }

    /** The array's bits. The array is shared unless {@code copy} is set. */
    public UInt8Buffer(byte[] bits, boolean copy) {
        super(Region.ofArray(DataType.UINT8, bits, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public UInt8Buffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.UINT8, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public UInt8Buffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.UINT8, byteBuf, length, null));
    }
}
