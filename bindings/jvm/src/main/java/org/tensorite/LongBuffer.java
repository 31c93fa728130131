package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of signed 64-bit integers. */
public final class LongBuffer extends DataBuffer {
    LongBuffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public LongBuffer(long length) {
        super(Region.zeros(DataType.INT64, length));
    }

    /** A copy of the values, converted. */
    public LongBuffer(int[] values) {
        super(Region.copyOf(DataType.INT64, values));
    }

    /** A copy of the values. */
    public LongBuffer(long[] values) {
        super(Region.copyOf(DataType.INT64, values));
    }

    /** A copy of the values, converted. */
    public LongBuffer(float[] values) {
        super(Region.copyOf(DataType.INT64, values));
    }

    /** A copy of the values, converted. */
    public LongBuffer(double[] values) {
        super(Region.copyOf(DataType.INT64, values));
    }

    /** The array's values. The array is shared unless {@code copy} is set. */
    public LongBuffer(long[] values, boolean copy) {
        super(Region.ofArray(DataType.INT64, values, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public LongBuffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.INT64, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public LongBuffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.INT64, byteBuf, length, null));
    }
}
