package org.tensorite.lite;

import org.tensorite.lite.InterpreterApi.Options.TfLiteRuntime;

/** Facts about the runtime. */
public final class TensorFlowLite {
    private TensorFlowLite() {}

    /** {@return the release of TFLite whose behaviour this follows} */
    public static String runtimeVersion() {
        return "2.19.0";
    }

    /** {@return the same for any runtime, since there is one} */
    public static String runtimeVersion(TfLiteRuntime runtime) {
        return runtimeVersion();
    }

    /** {@return the version of the .tflite format} */
    public static String schemaVersion() {
        return "3";
    }

    /** {@return the same for any runtime, since there is one} */
    public static String schemaVersion(TfLiteRuntime runtime) {
        return schemaVersion();
    }

    /** {@return {@link #schemaVersion()}, under its older name} */
    public static String version() {
        return schemaVersion();
    }

    /** Loads the native library now, which otherwise happens on first use. */
    public static void init() {
        org.tensorite.Tensor.zeros(org.tensorite.DataType.FLOAT32).close();
    }
}
