package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of floats. */
public final class FloatBuffer extends DataBuffer {
    FloatBuffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public FloatBuffer(long length) {
        super(Region.zeros(DataType.FLOAT32, length));
    }

    /** A copy of the values, converted. */
    public FloatBuffer(int[] values) {
        super(Region.copyOf(DataType.FLOAT32, values));
    }

    /** A copy of the values, converted. */
    public FloatBuffer(long[] values) {
        super(Region.copyOf(DataType.FLOAT32, values));
    }

    /** A copy of the values. */
    public FloatBuffer(float[] values) {
        super(Region.copyOf(DataType.FLOAT32, values));
    }

    /** A copy of the values, converted. */
    public FloatBuffer(double[] values) {
        super(Region.copyOf(DataType.FLOAT32, values));
    }

    /** The array's values. The array is shared unless {@code copy} is set. */
    public FloatBuffer(float[] values, boolean copy) {
        super(Region.ofArray(DataType.FLOAT32, values, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public FloatBuffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.FLOAT32, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public FloatBuffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.FLOAT32, byteBuf, length, null));
    }
}
