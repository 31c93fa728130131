package org.tensorite;

import java.nio.ByteBuffer;

/** A buffer of truth values. */
public final class BoolBuffer extends DataBuffer {
    BoolBuffer(Region region) {
        super(region);
    }

    /** {@code length} zeros. */
    public BoolBuffer(long length) {
        super(Region.zeros(DataType.BOOL, length));
    }

    /** A copy of the values, converted. */
    public BoolBuffer(int[] values) {
        super(Region.copyOf(DataType.BOOL, values));
    }

    /** A copy of the values, converted. */
    public BoolBuffer(long[] values) {
        super(Region.copyOf(DataType.BOOL, values));
    }

    /** A copy of the values, converted. */
    public BoolBuffer(float[] values) {
        super(Region.copyOf(DataType.BOOL, values));
    }

    /** A copy of the values, converted. */
    public BoolBuffer(double[] values) {
        super(Region.copyOf(DataType.BOOL, values));
    }

    /** The array's values. The array is shared unless {@code copy} is set. */
    public BoolBuffer(boolean[] values, boolean copy) {
        super(Region.ofArray(DataType.BOOL, values, copy));
    }

    /** As {@link DataBuffer#wrap(DataType, ByteBuffer, long)}. */
    public BoolBuffer(ByteBuffer buffer, long length) {
        super(Region.ofNio(DataType.BOOL, buffer, length));
    }

    /** Over a Netty {@code ByteBuf}, as {@link DataBuffer#create(Comparable, long)}. */
    public BoolBuffer(Comparable<?> byteBuf, long length) {
        super(NettyMemory.share(DataType.BOOL, byteBuf, length, null));
    }
}
