package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of doubles. */
public final class DoubleBuffer extends DataBuffer {
    DoubleBuffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public DoubleBuffer(long length) {
        super(Region.zeros(DataType.FLOAT64, length));
    }

    /** A copy of the values, converted. */
    public DoubleBuffer(int[] values) {
        super(Region.copyOf(DataType.FLOAT64, values));
    }

    /** A copy of the values, converted. */
    public DoubleBuffer(long[] values) {
        super(Region.copyOf(DataType.FLOAT64, values));
    }

    /** A copy of the values, converted. */
    public DoubleBuffer(float[] values) {
        super(Region.copyOf(DataType.FLOAT64, values));
    }

    /** A copy of the values. */
    public DoubleBuffer(double[] values) {
        super(Region.copyOf(DataType.FLOAT64, values));
    }

    /** The array's values. The array is shared unless {@code copy} is set. */
    public DoubleBuffer(double[] values, boolean copy) {
        super(Region.ofArray(DataType.FLOAT64, values, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public DoubleBuffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.FLOAT64, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public DoubleBuffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.FLOAT64, byteBuf, length, null));
    }
}
