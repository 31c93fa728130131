package org.tensorite.lite;

import java.io.File;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.tensorite.Device;
import org.tensorite.lite.gpu.GpuDelegate;
import org.tensorite.lite.gpu.GpuDelegateFactory;

/** Runs a model. Inputs and outputs are as for {@link org.tensorite.Interpreter}. */
public interface InterpreterApi extends AutoCloseable {
    /** How an interpreter runs. Only the threads and cancelling have an effect: the rest choose among TFLite's kernels. */
    class Options {
        /** Which copy of TFLite to use. Here there is one. */
        public enum TfLiteRuntime {
            /** The one that ships with the program. */
            FROM_APPLICATION_ONLY,
            /** Android's. */
            FROM_SYSTEM_ONLY,
            /** Android's, if it has one. */
            PREFER_SYSTEM_OVER_APPLICATION
        }

        final org.tensorite.Interpreter.Options effective;
        private final List<Delegate> delegates = new ArrayList<>();
        private final List<DelegateFactory> factories = new ArrayList<>();
        private TfLiteRuntime runtime = TfLiteRuntime.FROM_APPLICATION_ONLY;
        private boolean nnapi;
        private boolean xnnpack = true;

        /** The defaults. */
        public Options() {
            effective = new org.tensorite.Interpreter.Options();
        }

        /** A copy. */
        public Options(Options other) {
            effective = new org.tensorite.Interpreter.Options(other.effective);
            delegates.addAll(other.delegates);
            factories.addAll(other.factories);
            runtime = other.runtime;
            nnapi = other.nnapi;
            xnnpack = other.xnnpack;
        }

        /** Sets the most threads that work on one op: -1, the default, is one per core, and 0 is the same as 1. */
        public Options setNumThreads(int count) {
            effective.setNumThreads(count);
            return this;
        }

        /** {@return the number of threads as it was set} */
        public int getNumThreads() {
            return effective.getNumThreads();
        }

        /** Allows {@link Interpreter#setCancelled}. */
        public Options setCancellable(boolean allow) {
            effective.setCancellable(allow);
            return this;
        }

        /** {@return whether {@link Interpreter#setCancelled} is allowed} */
        public boolean isCancellable() {
            return effective.isCancellable();
        }

        /** Keeps the hint. */
        public Options setUseNNAPI(boolean use) {
            nnapi = use;
            return this;
        }

        /** {@return the hint as it was set} */
        public boolean getUseNNAPI() {
            return nnapi;
        }

        /** Keeps the hint. */
        public Options setUseXNNPACK(boolean use) {
            xnnpack = use;
            return this;
        }

        /** {@return the hint as it was set} */
        public boolean getUseXNNPACK() {
            return xnnpack;
        }

        /** Keeps the choice. */
        public Options setRuntime(TfLiteRuntime choice) {
            runtime = choice;
            return this;
        }

        /** {@return the choice as it was set} */
        public TfLiteRuntime getRuntime() {
            return runtime;
        }

        /** Keeps a delegate, which stays the caller's to close. */
        public Options addDelegate(Delegate delegate) {
            delegates.add(delegate);
            if (delegate instanceof GpuDelegate) {
                effective.setDevice(Device.GPU);
            }
            return this;
        }

        /** {@return the delegates that were added} */
        public List<Delegate> getDelegates() {
            return List.copyOf(delegates);
        }

        /** Keeps a factory. */
        public Options addDelegateFactory(DelegateFactory factory) {
            factories.add(factory);
            if (factory instanceof GpuDelegateFactory) {
                effective.setDevice(Device.GPU);
            }
            return this;
        }

        /** {@return the factories that were added} */
        public List<DelegateFactory> getDelegateFactories() {
            return List.copyOf(factories);
        }
    }

    /** {@return an interpreter of a model file} The options may be null. */
    static InterpreterApi create(File model, Options options) {
        return new Interpreter(model, options == null ? null : new Interpreter.Options(options));
    }

    /** {@return an interpreter of a .tflite model in memory} The options may be null. */
    static InterpreterApi create(ByteBuffer model, Options options) {
        return new Interpreter(model, options == null ? null : new Interpreter.Options(options));
    }

    /** Runs a model of one input, and copies out its first output. */
    void run(Object input, Object output);

    /** Sets the first inputs in order, runs, and copies out the outputs at the positions given. */
    void runForMultipleInputsOutputs(Object[] inputs, Map<Integer, Object> outputs);

    /** Runs the model's only signature. */
    void runSignature(Map<String, Object> inputs, Map<String, Object> outputs);

    /** Sets inputs by name, runs a signature, and copies out the outputs named. */
    void runSignature(Map<String, Object> inputs, Map<String, Object> outputs, String signatureKey);

    /** Plans for the present input shapes, which a run otherwise does by itself. */
    void allocateTensors();

    /** Gives an input another shape. */
    void resizeInput(int position, int[] dims);

    /** Gives an input another shape. If {@code strict}, only sizes that are -1 in its shape signature may change. */
    void resizeInput(int position, int[] dims, boolean strict);

    /** {@return the number of inputs} */
    int getInputTensorCount();

    /** {@return the number of outputs} */
    int getOutputTensorCount();

    /** {@return the position of the input with this name} */
    int getInputIndex(String name);

    /** {@return the position of the output with this name} */
    int getOutputIndex(String name);

    /** {@return an input} */
    Tensor getInputTensor(int position);

    /** {@return an output; a shape that depends on data is right only after a run} */
    Tensor getOutputTensor(int position);

    /** {@return the names of the model's signatures} */
    String[] getSignatureKeys();

    /** {@return the names of a signature's inputs} */
    String[] getSignatureInputs(String signatureKey);

    /** {@return the names of a signature's outputs} */
    String[] getSignatureOutputs(String signatureKey);

    /** {@return an input of a signature} */
    Tensor getInputTensorFromSignature(String name, String signatureKey);

    /** {@return an output of a signature} */
    Tensor getOutputTensorFromSignature(String name, String signatureKey);

    /** {@return how long the last run took without its copies, or null before the first} */
    Long getLastNativeInferenceDurationNanoseconds();

    /** Frees the interpreter. Twice is harmless. */
    @Override
    void close();
}
