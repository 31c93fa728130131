package org.tensorite.bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.tensorflowlite.BuiltinOpResolver;
import org.bytedeco.tensorflowlite.FlatBufferModel;
import org.bytedeco.tensorflowlite.InterpreterBuilder;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.tensorite.Interpreter;
import org.tensorite.Tensor;

/** One inference of a .tflite model with one input, on one thread. */
public class ModelBenchmark {
    /** The model, and its input from a .npy file. */
    @State(Scope.Thread)
    public static class Case {
        @Param("")
        public String model;

        @Param("")
        public String input;

        ByteBuffer bytes;

        @Setup
        public void load() throws IOException {
            try (Tensor tensor = Tensor.load(Path.of(input))) {
                bytes = tensor.copyTo(direct(tensor.numBytes())).flip();
            }
        }
    }

    /** Our interpreter, with its input in place. */
    @State(Scope.Thread)
    public static class Ours {
        Interpreter interpreter;
        ByteBuffer output;

        @Setup
        public void open(Case given) {
            interpreter = new Interpreter(Path.of(given.model), new Interpreter.Options().setNumThreads(1));
            output = direct(interpreter.getOutputTensor(0).numBytes());
            interpreter.run(given.bytes, output);
        }

        @TearDown
        public void close() {
            interpreter.close();
        }
    }

    /** JavaCPP's interpreter, with its input in place. This is the C++ API, since its C API leaves XNNPACK out. */
    @State(Scope.Thread)
    public static class Bytedeco {
        FlatBufferModel model;
        BuiltinOpResolver resolver;
        org.bytedeco.tensorflowlite.Interpreter interpreter;

        @Setup
        public void open(Case given) {
            model = FlatBufferModel.BuildFromFile(given.model);
            resolver = new BuiltinOpResolver();
            interpreter = new org.bytedeco.tensorflowlite.Interpreter((Pointer) null);
            try (InterpreterBuilder builder = new InterpreterBuilder(model, resolver)) {
                requireOk(builder.apply(interpreter, 1));
            }
            requireOk(interpreter.AllocateTensors());
            interpreter.input_tensor(0).data().raw().capacity(given.bytes.limit()).asBuffer().put(given.bytes.duplicate());
        }

        @TearDown
        public void close() {
            interpreter.close();
            resolver.close();
            model.close();
        }
    }

    private static ByteBuffer direct(int bytes) {
        return ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
    }

    private static void requireOk(int status) {
        if (status != 0) {
            throw new IllegalStateException("TFLite gave the status " + status);
        }
    }

    /** What the command's {@code bench} times: from inputs in place to outputs ready. */
    @Benchmark
    public void invoke(Ours ours) {
        ours.interpreter.invoke();
    }

    /** The same with the input and the first output copied. */
    @Benchmark
    public void run(Ours ours, Case given) {
        ours.interpreter.run(given.bytes, ours.output.clear());
    }

    @Benchmark
    public void bytedeco(Bytedeco peer) {
        requireOk(peer.interpreter.Invoke());
    }
}
