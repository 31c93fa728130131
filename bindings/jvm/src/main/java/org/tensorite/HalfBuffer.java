package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of half-precision floats. */
public final class HalfBuffer extends DataBuffer {
    HalfBuffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public HalfBuffer(long length) {
        super(Region.zeros(DataType.FLOAT16, length));
    }

    /** A copy of the values, converted. */
    public HalfBuffer(int[] values) {
        super(Region.copyOf(DataType.FLOAT16, values));
    }

    /** A copy of the values, converted. */
    public HalfBuffer(long[] values) {
        super(Region.copyOf(DataType.FLOAT16, values));
    }

    /** A copy of the values, converted. */
    public HalfBuffer(float[] values) {
        super(Region.copyOf(DataType.FLOAT16, values));
    }

    /** A copy of the values, converted. */
    public HalfBuffer(double[] values) {
        super(Region.copyOf(DataType.FLOAT16, values));
    }

    /** The array's bits. The array is shared unless {@code copy} is set. */
    public HalfBuffer(short[] bits, boolean copy) {
        super(Region.ofArray(DataType.FLOAT16, bits, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public HalfBuffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.FLOAT16, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public HalfBuffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.FLOAT16, byteBuf, length, null));
    }
}
