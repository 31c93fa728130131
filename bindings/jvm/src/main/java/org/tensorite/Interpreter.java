package org.tensorite;

import java.io.File;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * Runs a TFLite or TensorFlow.js model, with the methods of {@code org.tensorflow.lite.Interpreter}.
 *
 * <p>An input is nested arrays of the tensor's type, a boxed number, a string or a {@link Tensor}, any of which resizes
 * the input to its own shape; or a flat array, NIO buffer or {@link DataBuffer} of the input's present size. An output is
 * anything that {@link Tensor#copyTo} takes, or null to leave it in its tensor. A {@code ByteBuffer} must be in native
 * order unless the elements are single bytes. Bad models and arguments throw {@link IllegalArgumentException}.
 *
 * <p>Calls from several threads take turns. For parallel runs, give each thread an interpreter of one {@link Model}.
 */
public final class Interpreter implements AutoCloseable {
    /** How an interpreter runs. */
    public static final class Options {
        private int threads = -1;
        private boolean cancellable;
        private Device device;

        /** The defaults. */
        public Options() {}

        /** A copy. */
        public Options(Options other) {
            threads = other.threads;
            cancellable = other.cancellable;
            device = other.device;
        }

        /** Sets the most threads that work on one op: -1, the default, is one per core, and 0 is the same as 1. */
        public Options setNumThreads(int count) {
            if (count < -1) {
                throw new IllegalArgumentException("the number of threads cannot be " + count);
            }
            threads = count;
            return this;
        }

        /** {@return the number of threads as it was set} */
        public int getNumThreads() {
            return threads;
        }

        /** Sets what it runs on. Making an interpreter for a GPU where there is none throws. */
        public Options setDevice(Device chosen) {
            device = chosen;
            return this;
        }

        /** Allows {@link Interpreter#setCancelled}. */
        public Options setCancellable(boolean allow) {
            cancellable = allow;
            return this;
        }

        /** {@return whether {@link Interpreter#setCancelled} is allowed} */
        public boolean isCancellable() {
            return cancellable;
        }

        /** Accepts TFLite's hint, which changes nothing: there is one set of kernels. */
        public Options setUseXNNPACK(boolean use) {
            return this;
        }

        /** Accepts TFLite's hint, which changes nothing: there is no NNAPI. */
        public Options setUseNNAPI(boolean use) {
            return this;
        }

        /** Accepts TFLite's hint, which changes nothing: float32 models keep their precision. */
        public Options setAllowFp16PrecisionForFp32(boolean allow) {
            return this;
        }
    }

    private final NativeInterpreter runner;
    private final boolean cancellable;

    /** For a model as {@link Model#load} takes it. */
    public Interpreter(File model) {
        this(model, null);
    }

    /** For a model as {@link Model#load} takes it. The options may be null. */
    public Interpreter(File model, Options options) {
        this(model.toPath(), options);
    }

    /** For a model as {@link Model#load} takes it. */
    public Interpreter(Path model) {
        this(model, null);
    }

    /** For a model as {@link Model#load} takes it. The options may be null. */
    public Interpreter(Path model, Options options) {
        this(Model.load(model), options, true);
    }

    /** For a .tflite model as {@link Model#parse} takes it. */
    public Interpreter(ByteBuffer model) {
        this(model, null);
    }

    /** For a .tflite model as {@link Model#parse} takes it. The options may be null. */
    public Interpreter(ByteBuffer model, Options options) {
        this(Model.parse(model), options, true);
    }

    /** For a model whose weights it shares. */
    public Interpreter(Model model) {
        this(model, null);
    }

    /** For a model whose weights it shares. The options may be null. */
    public Interpreter(Model model, Options options) {
        this(model, options, false);
    }

    private Interpreter(Model model, Options options, boolean closeModel) {
        Options chosen = options != null ? options : new Options();
        try {
            int threads = chosen.threads < 0 ? 0 : Math.max(chosen.threads, 1);
            runner = new NativeInterpreter(model.newInterpreter(threads, chosen.device));
        } finally {
            if (closeModel) {
                model.close();
            }
        }
        cancellable = chosen.cancellable;
    }

    /** Runs a model of one input, and copies out its first output. */
    public void run(Object input, Object output) {
        runForMultipleInputsOutputs(new Object[] {input}, Collections.singletonMap(0, output));
    }

    /** Sets the first inputs in order, runs, and copies out the outputs given. Later inputs keep what they hold. */
    public void runForMultipleInputsOutputs(Object[] inputs, Map<Integer, Object> outputs) {
        NativeInterpreter.Entry entry = runner.main;
        runner.perform(() -> {
            if (inputs.length > entry.inputs.length || (inputs.length == 0 && entry.inputs.length > 0)) {
                throw new IllegalArgumentException(
                        "the model takes the inputs " + entry.inputKeys + ", but got " + inputs.length);
            }
            outputs.keySet().forEach(position -> at(entry.outputs, position, "output"));
            for (int position = 0; position < inputs.length; position++) {
                set(entry.inputs[position], inputs[position]);
            }
            entry.run();
            outputs.forEach((position, target) -> copy(entry.outputs[position], target));
        });
    }

    /** Runs the model's only signature. */
    public void runSignature(Map<String, Object> inputs, Map<String, Object> outputs) {
        runSignature(inputs, outputs, null);
    }

    /** Sets inputs by name, runs a signature, and copies out the outputs named. A null key is the only signature. */
    public void runSignature(Map<String, Object> inputs, Map<String, Object> outputs, String signatureKey) {
        runner.perform(() -> {
            NativeInterpreter.Entry entry = signature(signatureKey);
            outputs.keySet().forEach(key -> positionOf(entry.outputKeys, key, "output"));
            inputs.forEach((key, value) -> set(entry.inputs[positionOf(entry.inputKeys, key, "input")], value));
            entry.run();
            outputs.forEach((key, target) -> copy(entry.outputs[entry.outputKeys.indexOf(key)], target));
        });
    }

    /**
     * Makes an input and an output of a signature one buffer, so that each run leaves the output's value in the input.
     * A slice update or a scatter then writes only what changes. A null key is the only signature.
     */
    public void bindInPlace(String input, String output, String signatureKey) {
        runner.perform(() -> {
            NativeInterpreter.Entry entry = signature(signatureKey);
            int from = positionOf(entry.inputKeys, input, "input");
            Native.bindInPlace(runner.handle, entry.position, from, positionOf(entry.outputKeys, output, "output"));
            runner.resized();
        });
    }

    /** Runs on what the input tensors hold, and leaves the results in the output tensors. Nothing is copied. */
    public void invoke() {
        runner.perform(runner.main::run);
    }

    private static void set(ModelTensor input, Object value) {
        try {
            input.set(value);
        } catch (IllegalArgumentException cause) {
            String place = "input \"" + input.name() + "\"";
            throw cause.getMessage().startsWith(place) ? cause : within(place, cause);
        }
    }

    private static void copy(ModelTensor output, Object target) {
        try {
            if (target != null) {
                output.copyTo(target);
            }
        } catch (IllegalArgumentException cause) {
            throw within("output \"" + output.name() + "\"", cause);
        }
    }

    private static IllegalArgumentException within(String place, IllegalArgumentException cause) {
        return new IllegalArgumentException(place + ": " + cause.getMessage(), cause);
    }

    private static ModelTensor at(ModelTensor[] ports, int position, String role) {
        if (position < 0 || position >= ports.length) {
            throw new IllegalArgumentException("there is no " + role + " " + position + "; the model has " + ports.length);
        }
        return ports[position];
    }

    private static int positionOf(List<String> keys, String key, String role) {
        int position = keys.indexOf(key);
        if (position < 0) {
            throw new IllegalArgumentException("there is no " + role + " \"" + key + "\"; the model has " + keys);
        }
        return position;
    }

    /** With no key, a model without signatures is run by the names of its inputs and outputs. */
    private NativeInterpreter.Entry signature(String key) {
        if (key != null) {
            return runner.signatures.get(positionOf(runner.signatureKeys, key, "signature"));
        }
        if (runner.signatures.size() > 1) {
            throw new IllegalArgumentException("choose one of the signatures " + runner.signatureKeys);
        }
        return runner.signatures.isEmpty() ? runner.main : runner.signatures.get(0);
    }

    /** Plans for the present input shapes. A run does this by itself; call it to pay the cost beforehand. */
    public void allocateTensors() {
        runner.perform(runner.main::allocate);
    }

    /** Gives an input another shape, filled with zeros. */
    public void resizeInput(int position, int[] dims) {
        resizeInput(position, dims, false);
    }

    /** Gives an input another shape. If {@code strict}, only sizes that are -1 in its shape signature may change. */
    public void resizeInput(int position, int[] dims, boolean strict) {
        runner.perform(() -> {
            ModelTensor input = at(runner.main.inputs, position, "input");
            if (strict && !conforms(dims, input.shapeSignature())) {
                throw new IllegalArgumentException("input \"" + input.name() + "\" has the shape signature "
                        + Arrays.toString(input.shapeSignature()) + ", which " + Arrays.toString(dims) + " does not fit");
            }
            input.resize(Layout.widen(dims));
        });
    }

    private static boolean conforms(int[] dims, int[] signature) {
        boolean conforms = dims.length == signature.length;
        for (int axis = 0; conforms && axis < dims.length; axis++) {
            conforms = signature[axis] == -1 || signature[axis] == dims[axis];
        }
        return conforms;
    }

    /** {@return the number of inputs} */
    public int getInputTensorCount() {
        return runner.get(() -> runner.main.inputs.length);
    }

    /** {@return the number of outputs} */
    public int getOutputTensorCount() {
        return runner.get(() -> runner.main.outputs.length);
    }

    /** {@return an input in the interpreter's own memory, which follows resizes and closes with the interpreter} */
    public Tensor getInputTensor(int position) {
        return runner.get(() -> at(runner.main.inputs, position, "input"));
    }

    /** {@return an output in the interpreter's own memory; a shape that depends on data is right only after a run} */
    public Tensor getOutputTensor(int position) {
        return runner.get(() -> at(runner.main.outputs, position, "output"));
    }

    /** {@return the position of the input with this name in the file or in the signature} */
    public int getInputIndex(String name) {
        return runner.get(() -> indexOf(runner.main.inputs, runner.main.inputKeys, name, "input"));
    }

    /** {@return the position of the output with this name in the file or in the signature} */
    public int getOutputIndex(String name) {
        return runner.get(() -> indexOf(runner.main.outputs, runner.main.outputKeys, name, "output"));
    }

    private static int indexOf(ModelTensor[] ports, List<String> keys, String name, String role) {
        int position = Arrays.stream(ports).map(Tensor::name).toList().indexOf(name);
        return position >= 0 ? position : positionOf(keys, name, role);
    }

    /** {@return the names of the model's signatures} */
    public String[] getSignatureKeys() {
        return runner.get(() -> runner.signatureKeys.toArray(String[]::new));
    }

    /** {@return the names of a signature's inputs} */
    public String[] getSignatureInputs(String signatureKey) {
        return runner.get(() -> signature(signatureKey).inputKeys.toArray(String[]::new));
    }

    /** {@return the names of a signature's outputs} */
    public String[] getSignatureOutputs(String signatureKey) {
        return runner.get(() -> signature(signatureKey).outputKeys.toArray(String[]::new));
    }

    /** {@return an input of a signature} */
    public Tensor getInputTensorFromSignature(String name, String signatureKey) {
        NativeInterpreter.Entry entry = signature(signatureKey);
        return runner.get(() -> entry.inputs[positionOf(entry.inputKeys, name, "input")]);
    }

    /** {@return an output of a signature} */
    public Tensor getOutputTensorFromSignature(String name, String signatureKey) {
        NativeInterpreter.Entry entry = signature(signatureKey);
        return runner.get(() -> entry.outputs[positionOf(entry.outputKeys, name, "output")]);
    }

    /** {@return how long the last run took without its copies, or null before the first} */
    public Long getLastNativeInferenceDurationNanoseconds() {
        return runner.get(() -> runner.lastRunNanos < 0 ? null : runner.lastRunNanos);
    }

    /** Puts variables, tables and recurrent state back as they were before the first run. */
    public void resetVariableTensors() {
        runner.perform(() -> {
            Native.reset(runner.handle);
            runner.refresh();
        });
    }

    /** From any thread, makes the run in progress and later ones throw {@link IllegalStateException}, until unset. */
    public void setCancelled(boolean cancelled) {
        if (!cancellable) {
            throw new IllegalStateException("call Options.setCancellable(true) before making the interpreter");
        }
        runner.setCancelled(cancelled);
    }

    /** Frees the interpreter. A run on another thread stops before its next op and throws. Twice is harmless. */
    @Override
    public void close() {
        runner.close();
    }
}
