package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of signed bytes. */
public final class Int8Buffer extends DataBuffer {
    Int8Buffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public Int8Buffer(long length) {
        super(Region.zeros(DataType.INT8, length));
    }

    /** A copy of the values, converted. */
    public Int8Buffer(int[] values) {
        super(Region.copyOf(DataType.INT8, values));
    }

    /** A copy of the values, converted. */
    public Int8Buffer(long[] values) {
        super(Region.copyOf(DataType.INT8, values));
    }

    /** A copy of the values, converted. */
    public Int8Buffer(float[] values) {
        super(Region.copyOf(DataType.INT8, values));
    }

    /** A copy of the values, converted. */
    public Int8Buffer(double[] values) {
        super(Region.copyOf(DataType.INT8, values));
    }

    /** The array's values. The array is shared unless {@code copy} is set. */
    public Int8Buffer(byte[] values, boolean copy) {
        super(Region.ofArray(DataType.INT8, values, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public Int8Buffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.INT8, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public Int8Buffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.INT8, byteBuf, length, null));
    }
}
