package org.tensorite.lite;

import java.io.File;
import java.nio.ByteBuffer;
import java.util.Map;

/** An {@link InterpreterApi} that can also be reset and cancelled. */
public final class Interpreter implements InterpreterApi {
    /** The options of {@link InterpreterApi}, and more of TFLite's hints. */
    public static class Options extends InterpreterApi.Options {
        private boolean compressZeroPoints;

        /** The defaults. */
        public Options() {}

        /** A copy. */
        public Options(InterpreterApi.Options other) {
            super(other);
            compressZeroPoints = other instanceof Options own && own.compressZeroPoints;
        }

        /** Changes nothing: float32 models keep their precision. */
        public Options setAllowFp16PrecisionForFp32(boolean allow) {
            return this;
        }

        /** Changes nothing: outputs are always in main memory. */
        public Options setAllowBufferHandleOutput(boolean allow) {
            return this;
        }

        /** Keeps the hint. */
        public Options setCompressQuantizationZeroPoints(boolean compress) {
            compressZeroPoints = compress;
            return this;
        }

        /** {@return the hint as it was set} */
        public boolean getCompressQuantizationZeroPoints() {
            return compressZeroPoints;
        }

        @Override
        public Options setNumThreads(int count) {
            super.setNumThreads(count);
            return this;
        }

        @Override
        public Options setCancellable(boolean allow) {
            super.setCancellable(allow);
            return this;
        }

        @Override
        public Options setUseNNAPI(boolean use) {
            super.setUseNNAPI(use);
            return this;
        }

        @Override
        public Options setUseXNNPACK(boolean use) {
            super.setUseXNNPACK(use);
            return this;
        }

        @Override
        public Options setRuntime(TfLiteRuntime choice) {
            super.setRuntime(choice);
            return this;
        }

        @Override
        public Options addDelegate(Delegate delegate) {
            super.addDelegate(delegate);
            return this;
        }

        @Override
        public Options addDelegateFactory(DelegateFactory factory) {
            super.addDelegateFactory(factory);
            return this;
        }
    }

    private final org.tensorite.Interpreter engine;

    /** For a model file. */
    public Interpreter(File model) {
        this(model, null);
    }

    /** For a model file. The options may be null. */
    public Interpreter(File model, Options options) {
        engine = new org.tensorite.Interpreter(model, options == null ? null : options.effective);
    }

    /** For a .tflite model in memory. */
    public Interpreter(ByteBuffer model) {
        this(model, null);
    }

    /** For a .tflite model in memory. The options may be null. */
    public Interpreter(ByteBuffer model, Options options) {
        engine = new org.tensorite.Interpreter(model, options == null ? null : options.effective);
    }

    /** Puts variables, tables and recurrent state back as they were before the first run. */
    public void resetVariableTensors() {
        engine.resetVariableTensors();
    }

    /** From any thread, makes the run in progress and later ones throw {@link IllegalStateException}, until unset. */
    public void setCancelled(boolean cancelled) {
        engine.setCancelled(cancelled);
    }

    @Override
    public void run(Object input, Object output) {
        engine.run(input, output);
    }

    @Override
    public void runForMultipleInputsOutputs(Object[] inputs, Map<Integer, Object> outputs) {
        engine.runForMultipleInputsOutputs(inputs, outputs);
    }

    @Override
    public void runSignature(Map<String, Object> inputs, Map<String, Object> outputs) {
        engine.runSignature(inputs, outputs);
    }

    @Override
    public void runSignature(Map<String, Object> inputs, Map<String, Object> outputs, String signatureKey) {
        engine.runSignature(inputs, outputs, signatureKey);
    }

    @Override
    public void allocateTensors() {
        engine.allocateTensors();
    }

    @Override
    public void resizeInput(int position, int[] dims) {
        engine.resizeInput(position, dims);
    }

    @Override
    public void resizeInput(int position, int[] dims, boolean strict) {
        engine.resizeInput(position, dims, strict);
    }

    @Override
    public int getInputTensorCount() {
        return engine.getInputTensorCount();
    }

    @Override
    public int getOutputTensorCount() {
        return engine.getOutputTensorCount();
    }

    @Override
    public int getInputIndex(String name) {
        return engine.getInputIndex(name);
    }

    @Override
    public int getOutputIndex(String name) {
        return engine.getOutputIndex(name);
    }

    @Override
    public Tensor getInputTensor(int position) {
        return new Port(engine.getInputTensor(position));
    }

    @Override
    public Tensor getOutputTensor(int position) {
        return new Port(engine.getOutputTensor(position));
    }

    @Override
    public String[] getSignatureKeys() {
        return engine.getSignatureKeys();
    }

    @Override
    public String[] getSignatureInputs(String signatureKey) {
        return engine.getSignatureInputs(signatureKey);
    }

    @Override
    public String[] getSignatureOutputs(String signatureKey) {
        return engine.getSignatureOutputs(signatureKey);
    }

    @Override
    public Tensor getInputTensorFromSignature(String name, String signatureKey) {
        return new Port(engine.getInputTensorFromSignature(name, signatureKey));
    }

    @Override
    public Tensor getOutputTensorFromSignature(String name, String signatureKey) {
        return new Port(engine.getOutputTensorFromSignature(name, signatureKey));
    }

    @Override
    public Long getLastNativeInferenceDurationNanoseconds() {
        return engine.getLastNativeInferenceDurationNanoseconds();
    }

    @Override
    public void close() {
        engine.close();
    }
}
