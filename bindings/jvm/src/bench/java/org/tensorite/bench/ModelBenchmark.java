package org.tensorite.bench;

import static org.bytedeco.tensorflowlite.global.tensorflowlite.TfLiteInterpreterAllocateTensors;
import static org.bytedeco.tensorflowlite.global.tensorflowlite.TfLiteInterpreterCreate;
import static org.bytedeco.tensorflowlite.global.tensorflowlite.TfLiteInterpreterDelete;
import static org.bytedeco.tensorflowlite.global.tensorflowlite.TfLiteInterpreterGetInputTensor;
import static org.bytedeco.tensorflowlite.global.tensorflowlite.TfLiteInterpreterInvoke;
import static org.bytedeco.tensorflowlite.global.tensorflowlite.TfLiteInterpreterOptionsCreate;
import static org.bytedeco.tensorflowlite.global.tensorflowlite.TfLiteInterpreterOptionsDelete;
import static org.bytedeco.tensorflowlite.global.tensorflowlite.TfLiteInterpreterOptionsSetNumThreads;
import static org.bytedeco.tensorflowlite.global.tensorflowlite.TfLiteModelCreateFromFile;
import static org.bytedeco.tensorflowlite.global.tensorflowlite.TfLiteModelDelete;
import static org.bytedeco.tensorflowlite.global.tensorflowlite.TfLiteTensorCopyFromBuffer;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.tensorflowlite.TfLiteInterpreter;
import org.bytedeco.tensorflowlite.TfLiteInterpreterOptions;
import org.bytedeco.tensorflowlite.TfLiteModel;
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

    /** JavaCPP's interpreter, with its default delegate and its input in place. */
    @State(Scope.Thread)
    public static class Bytedeco {
        TfLiteModel model;
        TfLiteInterpreter interpreter;

        @Setup
        public void open(Case given) {
            model = TfLiteModelCreateFromFile(given.model);
            TfLiteInterpreterOptions options = TfLiteInterpreterOptionsCreate();
            TfLiteInterpreterOptionsSetNumThreads(options, 1);
            interpreter = TfLiteInterpreterCreate(model, options);
            TfLiteInterpreterOptionsDelete(options);
            requireOk(TfLiteInterpreterAllocateTensors(interpreter));
            requireOk(TfLiteTensorCopyFromBuffer(
                    TfLiteInterpreterGetInputTensor(interpreter, 0), new BytePointer(given.bytes), given.bytes.limit()));
        }

        @TearDown
        public void close() {
            TfLiteInterpreterDelete(interpreter);
            TfLiteModelDelete(model);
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
        requireOk(TfLiteInterpreterInvoke(peer.interpreter));
    }
}
