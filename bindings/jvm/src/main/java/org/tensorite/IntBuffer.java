package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of signed 32-bit integers. */
public final class IntBuffer extends DataBuffer {
    IntBuffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public IntBuffer(long length) {
        super(Region.zeros(DataType.INT32, length));
    }

    /** A copy of the values. */
    public IntBuffer(int[] values) {
        super(Region.copyOf(DataType.INT32, values));
    }

    /** A copy of the values, converted. */
    public IntBuffer(long[] values) {
        super(Region.copyOf(DataType.INT32, values));
    }

    /** A copy of the values, converted. */
    public IntBuffer(float[] values) {
        super(Region.copyOf(DataType.INT32, values));
    }

    /** A copy of the values, converted. */
    public IntBuffer(double[] values) {
        super(Region.copyOf(DataType.INT32, values));
    }

    /** The array's values. The array is shared unless {@code copy} is set. */
    public IntBuffer(int[] values, boolean copy) {
        super(Region.ofArray(DataType.INT32, values, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public IntBuffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.INT32, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public IntBuffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.INT32, byteBuf, length, null));
    }
}
