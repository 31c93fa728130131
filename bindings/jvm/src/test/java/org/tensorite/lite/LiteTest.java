package org.tensorite.lite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.tensorite.lite.InterpreterApi.Options.TfLiteRuntime;

class LiteTest {
    private static final File MODELS = new File("../../crates/tensorite/tests/models");

    @Test
    void theFactoryTakesBytesAndEveryOption() throws IOException {
        TensorFlowLite.init();
        Delegate unused = () -> {
            throw new AssertionError("a delegate is never called");
        };
        Interpreter.Options options = new Interpreter.Options().setNumThreads(1).setUseXNNPACK(false).addDelegate(unused)
                .setRuntime(TfLiteRuntime.PREFER_SYSTEM_OVER_APPLICATION).setAllowBufferHandleOutput(true);
        InterpreterApi.Options copy = new InterpreterApi.Options(options);
        assertEquals(List.of(1, List.of(unused)), List.of(copy.getNumThreads(), copy.getDelegates()));
        assertFalse(copy.getUseXNNPACK());
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(new File(MODELS, "dense.tflite").toPath()));
        try (InterpreterApi interpreter = new InterpreterFactory().create(bytes, copy)) {
            Tensor scores = interpreter.getOutputTensor(0);
            interpreter.run(new float[][] {{1, 1}, {0, 0}}, null);
            assertArrayEquals(new int[] {2, 3}, scores.shape());
            assertEquals(List.of(DataType.FLOAT32, 24), List.of(scores.dataType(), scores.numBytes()));
            assertEquals(11.5f, scores.asReadOnlyBuffer().getFloat(8));
        }
    }

    @Test
    void signaturesResetAndCancel() {
        try (var counter = new Interpreter(new File(MODELS, "counter.tflite"), new Interpreter.Options().setCancellable(true))) {
            int[] total = new int[1];
            Runnable add = () -> counter.runSignature(Map.of("amount", 5), Map.of("total", total), "add");
            add.run();
            counter.resetVariableTensors();
            add.run();
            assertEquals(105, total[0]);
            counter.setCancelled(true);
            assertThrows(IllegalStateException.class, add::run);
        }
    }

    @Test
    void bytesAreStringsAndLaterInputsKeepTheirValues() {
        try (var words = new Interpreter(new File("../c/tests/models/words.tflite"))) {
            String[] picked = new String[2];
            byte[][] given = {"a".getBytes(UTF_8), new byte[0], "\u00e9t\u00e9".getBytes(UTF_8), "d".getBytes(UTF_8)};
            words.runForMultipleInputsOutputs(new Object[] {given, new int[] {2, 1}}, Map.of(0, picked));
            assertArrayEquals(new String[] {"\u00e9t\u00e9", ""}, picked);
            words.run(new String[] {"x", "y", "z"}, picked);
            assertArrayEquals(new String[] {"z", "y"}, picked);

            words.resizeInput(0, new int[] {1});
            words.runForMultipleInputsOutputs(new Object[] {"one".getBytes(UTF_8), new int[2]}, Map.of(0, picked));
            assertArrayEquals(new String[] {"one", "one"}, picked);
            assertThrows(IllegalArgumentException.class, () -> words.runForMultipleInputsOutputs(new Object[3], Map.of()));
        }
    }
}
