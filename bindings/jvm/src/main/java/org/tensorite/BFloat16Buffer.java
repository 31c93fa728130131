package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of bfloat16 numbers. */
public final class BFloat16Buffer extends DataBuffer {
    BFloat16Buffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public BFloat16Buffer(long length) {
        super(Region.zeros(DataType.BFLOAT16, length));
    }

    /** A copy of the values, converted. */
    public BFloat16Buffer(int[] values) {
        super(Region.copyOf(DataType.BFLOAT16, values));
    }

    /** A copy of the values, converted. */
    public BFloat16Buffer(long[] values) {
        super(Region.copyOf(DataType.BFLOAT16, values));
    }

    /** A copy of the values, converted. */
    public BFloat16Buffer(float[] values) {
        super(Region.copyOf(DataType.BFLOAT16, values));
    }

    /** A copy of the values, converted. */
    public BFloat16Buffer(double[] values) {
        super(Region.copyOf(DataType.BFLOAT16, values));
    }

    /** The array's bits. The array is shared unless {@code copy} is set. */
    public BFloat16Buffer(short[] bits, boolean copy) {
        super(Region.ofArray(DataType.BFLOAT16, bits, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public BFloat16Buffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.BFLOAT16, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public BFloat16Buffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.BFLOAT16, byteBuf, length, null));
    }
}
