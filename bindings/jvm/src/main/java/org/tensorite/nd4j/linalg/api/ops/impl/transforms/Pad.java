package org.tensorite.nd4j.linalg.api.ops.impl.transforms;

/** Holds the modes of {@code Nd4j.pad}. */
public final class Pad {
    /** A value, a mirror image without the edge, or one with it. */
    public enum Mode { CONSTANT, REFLECT, SYMMETRIC }

    private Pad() {}
}
