package org.tensorite.lite;

import java.io.Closeable;

/** An accelerator for TFLite. Options accept one and never call it: models run on Tensorite's own kernels. */
public interface Delegate extends Closeable {
    /** {@return the address of its {@code TfLiteDelegate}} */
    long getNativeHandle();

    @Override
    default void close() {}
}
