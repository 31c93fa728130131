package org.tensorite.lite;

import java.io.Closeable;

/** An accelerator for TFLite. Options accept one and never call it. Only a {@code GpuDelegate} has an effect. */
public interface Delegate extends Closeable {
    /** {@return the address of its {@code TfLiteDelegate}} */
    long getNativeHandle();

    @Override
    default void close() {}
}
