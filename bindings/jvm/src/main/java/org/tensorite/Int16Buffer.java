package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of signed 16-bit integers. */
public final class Int16Buffer extends DataBuffer {
    Int16Buffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public Int16Buffer(long length) {
        super(Region.zeros(DataType.INT16, length));
    }

    /** A copy of the values, converted. */
    public Int16Buffer(int[] values) {
        super(Region.copyOf(DataType.INT16, values));
    }

    /** A copy of the values, converted. */
    public Int16Buffer(long[] values) {
        super(Region.copyOf(DataType.INT16, values));
    }

    /** A copy of the values, converted. */
    public Int16Buffer(float[] values) {
        super(Region.copyOf(DataType.INT16, values));
    }

    /** A copy of the values, converted. */
    public Int16Buffer(double[] values) {
        super(Region.copyOf(DataType.INT16, values));
    }

    /** The array's values. The array is shared unless {@code copy} is set. */
    public Int16Buffer(short[] values, boolean copy) {
        super(Region.ofArray(DataType.INT16, values, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public Int16Buffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.INT16, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public Int16Buffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.INT16, byteBuf, length, null));
    }
}
