package org.tensorite.lite.gpu;

import org.tensorite.lite.Delegate;

/** Options that have one run their interpreter on the GPU. Making that interpreter fails where there is none. */
public class GpuDelegate implements Delegate {
    /** The older name of {@link GpuDelegateFactory.Options}. */
    public static class Options extends GpuDelegateFactory.Options {
        /** The defaults. */
        public Options() {}
    }

    /** With the default settings. */
    public GpuDelegate() {}

    /** With settings that change nothing. */
    public GpuDelegate(GpuDelegateFactory.Options options) {}

    /** {@return 0, since no {@code TfLiteDelegate} stands behind it} */
    @Override
    public long getNativeHandle() {
        return 0;
    }
}
