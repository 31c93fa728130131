package org.tensorite;

/** What a tensor's cast does with a value that an integer type cannot hold. */
public enum CastMode {
    /** Floats saturate, with NaN as 0, and integers wrap. */
    DEFAULT,
    /** Floats and integers are clamped, with NaN as 0. */
    SATURATE,
    /** Floats and integers wrap, with NaN and infinities as 0, as in TF.js. */
    WRAP,
    /** The first NaN or value out of range is an {@link IllegalArgumentException}. */
    CHECKED
}
