package org.tensorite.lite.gpu;

import org.tensorite.lite.Delegate;
import org.tensorite.lite.DelegateFactory;
import org.tensorite.lite.RuntimeFlavor;

/** Options that have one run their interpreter on the GPU. */
public class GpuDelegateFactory implements DelegateFactory {
    /** TFLite's settings, which change nothing: arithmetic is float32, and quantized models run as they are. */
    public static class Options {
        /** For a model that runs once. */
        public static final int INFERENCE_PREFERENCE_FAST_SINGLE_ANSWER = 0;
        /** For a model that runs often. */
        public static final int INFERENCE_PREFERENCE_SUSTAINED_SPEED = 1;

        /** The defaults. */
        public Options() {}

        /** Accepts TFLite's hint. */
        public Options setPrecisionLossAllowed(boolean allowed) {
            return this;
        }

        /** Accepts TFLite's hint. */
        public Options setQuantizedModelsAllowed(boolean allowed) {
            return this;
        }

        /** Accepts TFLite's hint. */
        public Options setInferencePreference(int preference) {
            return this;
        }

        /** Accepts TFLite's hint. */
        public Options setSerializationParams(String folder, String modelToken) {
            return this;
        }
    }

    /** With the default settings. */
    public GpuDelegateFactory() {}

    /** With settings that change nothing. */
    public GpuDelegateFactory(Options options) {}

    @Override
    public Delegate create(RuntimeFlavor runtimeFlavor) {
        return new GpuDelegate();
    }
}
