package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.tensorite.Fixtures.assertRefused;
import static org.tensorite.Fixtures.model;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class InterpreterTest {
    private static final float[] FOR_ONES = {3.5f, 7.5f, 11.5f};

    /** relu(x @ [[1, 3, 5], [2, 4, 6]] + 0.5) */
    private final Interpreter dense = new Interpreter(model("dense").toFile(), new Interpreter.Options().setNumThreads(1));

    @AfterEach
    void close() {
        dense.close();
    }

    @Test
    void nestedArraysResizeTheInput() {
        assertNull(dense.getLastNativeInferenceDurationNanoseconds());
        float[][] output = new float[2][3];
        dense.run(new float[][] {{1, 1}, {-1, 0}}, output);
        assertArrayEquals(new float[][] {FOR_ONES, {0, 0, 0}}, output);
        assertArrayEquals(new int[] {2, 3}, dense.getOutputTensor(0).shape());
        assertTrue(dense.getLastNativeInferenceDurationNanoseconds() > 0);
    }

    @Test
    void aFailedRunUndoesItsResize() {
        float[] output = new float[3];
        assertRefused(RuntimeException.class, "takes shape [?, 2]", () -> dense.run(new float[][] {{1, 1, 1}}, output));
        dense.run(new float[] {1, 1}, output);
        assertArrayEquals(FOR_ONES, output);
    }

    @Test
    void aResizeClearsRecurrentState() {
        try (var sum = new Interpreter(Path.of("../c/tests/models/running_sum.tflite"))) {
            float[][] total = new float[1][1];
            sum.run(new float[][] {{2}}, total);
            sum.run(new float[][] {{3}}, total);
            assertEquals(5, total[0][0]);
            sum.resizeInput(0, new int[] {2, 1});
            sum.run(new float[][] {{4}}, total);
            assertEquals(4, total[0][0]);
        }
    }

    @Test
    void aCacheIsUpdatedInPlace() {
        try (var interpreter = new Interpreter(model("cache"))) {
            assertRefused(IllegalArgumentException.class, "int32", () -> interpreter.bindInPlace("start", "updated", null));
            interpreter.bindInPlace("cache", "updated", null);
            float[] cache = new float[8];
            for (int row : new int[] {0, 2}) {
                interpreter.runSignature(
                        Map.of("row", new float[] {1, row}, "start", new int[] {row, 0}), Map.of("updated", cache));
            }
            assertArrayEquals(new float[] {1, 0, 0, 0, 1, 2, 0, 0}, cache);
        }
    }

    @Test
    void buffersAndTensorsServeAsInputsAndOutputs() {
        ByteBuffer filled = ByteBuffer.allocateDirect(8).order(ByteOrder.nativeOrder()).putFloat(1).putFloat(1);
        java.nio.FloatBuffer part = java.nio.FloatBuffer.wrap(new float[] {9, 1, 1}, 1, 2);
        float[] ones = {1, 1};
        for (Object input : new Object[] {filled, part, ones, new FloatBuffer(ones), Tensor.ones(DataType.FLOAT, 1, 2)}) {
            dense.run(new float[1][2], null);
            java.nio.FloatBuffer output = java.nio.FloatBuffer.allocate(3);
            dense.run(input, output);
            assertArrayEquals(FOR_ONES, output.array());
            assertRefused(IllegalArgumentException.class, "rewind", () -> dense.run(input, output));
        }
        assertArrayEquals(new int[] {3, 7, 11}, dense.getOutputTensor(0).copyTo(new IntBuffer(3)).asInt());
    }

    @Test
    void tensorsDescribeThemselves() throws IOException {
        Tensor input = dense.getInputTensor(0);
        assertEquals("features", input.name());
        assertEquals(0, dense.getOutputIndex("scores"));
        assertArrayEquals(new int[] {-1, 2}, input.shapeSignature());
        dense.resizeInput(0, new int[] {4, 2}, true);
        assertEquals(32, input.numBytes());
        assertEquals(12, dense.getOutputTensor(0).numElements());
        assertRefused(IllegalArgumentException.class, "[-1, 2]", () -> dense.resizeInput(0, new int[] {4, 3}, true));
        try (Interpreter quantized = new Interpreter(ByteBuffer.wrap(Files.readAllBytes(model("classifier_i8"))))) {
            assertEquals(DataType.INT8, quantized.getOutputTensor(0).dataType());
            assertEquals(new Tensor.QuantizationParams(1 / 256f, -128), quantized.getOutputTensor(0).quantizationParams());
            quantized.run(new byte[1][16][16][3], new byte[1][5]);
            assertEquals(1, (float) quantized.getOutputTensor(0).dequantize().sum().toArray(), 0.02);
        }
    }

    @Test
    void windowsHoldBetweenRunsAndEndAtAResize() {
        Window.Floats input = dense.getInputTensor(0).data().f();
        Window.Floats output = dense.getOutputTensor(0).data().f();
        input.put(new float[] {1, 1});
        dense.invoke();
        Tensor first = dense.getOutputTensor(0).flatten();
        input.put(1, 2f);
        dense.invoke();
        assertEquals(17.5f, output.get(2));
        assertArrayEquals(FOR_ONES, first.buffer().asFloat());
        ByteBuffer nio = output.asByteBuffer();
        dense.resizeInput(0, new int[] {1000, 2});
        assertRefused(IllegalStateException.class, "resize", input::get);
        Window.Floats resized = dense.getInputTensor(0).data().f();
        dense.close();
        System.gc();
        assertEquals(17.5f, nio.getFloat(8));
        assertThrows(IllegalStateException.class, resized::get);
        assertRefused(IllegalStateException.class, "closed", dense::invoke);
        assertRefused(IllegalStateException.class, "closed", () -> dense.getInputTensor(0));
    }

    @Test
    void signaturesShareVariables() {
        try (Interpreter counter = new Interpreter(model("counter"))) {
            assertArrayEquals(new String[] {"add", "times"}, counter.getSignatureKeys());
            assertArrayEquals(new String[] {"factor"}, counter.getSignatureInputs("times"));
            int[] result = new int[1];
            counter.runSignature(Map.of("amount", new int[] {5}), Map.of("total", result), "add");
            counter.runSignature(Map.of("amount", 6), Map.of("total", result), "add");
            assertEquals(111, result[0]);
            counter.runSignature(Map.of("factor", 2), Map.of("product", result), "times");
            assertEquals(222, result[0]);
            counter.resetVariableTensors();
            counter.runSignature(Map.of("factor", 2), Map.of("product", result), "times");
            assertEquals(200, result[0]);
            assertRefused(IllegalArgumentException.class, "[add, times]", () -> counter.runSignature(Map.of(), Map.of()));
        }
    }

    @Test
    void tensorFlowJsModelsRun(@TempDir Path folder) throws IOException {
        Files.writeString(folder.resolve("model.json"), """
                {"modelTopology": {"class_name": "Sequential", "config": {"name": "net", "layers": [
                  {"class_name": "Activation",
                   "config": {"name": "relu", "activation": "relu", "batch_input_shape": [null, 2]}}]}},
                 "weightsManifest": []}""");
        Interpreter interpreter;
        try (Model model = Model.load(folder)) {
            interpreter = new Interpreter(model, null);
        }
        float[][] output = new float[2][2];
        interpreter.run(new float[][] {{-1, 2}, {3, -4}}, output);
        assertArrayEquals(new float[][] {{0, 2}, {3, 0}}, output);
    }

    @Test
    void mistakesNameTheTensorAndTheCause() {
        Class<IllegalArgumentException> bad = IllegalArgumentException.class;
        assertRefused(bad, "input \"features\": the ByteBuffer is big-endian", () -> dense.run(ByteBuffer.allocate(8), null));
        assertRefused(bad, "holds FLOAT32, which is not int[][]", () -> dense.run(new int[1][2], null));
        assertRefused(bad, "another type", () -> dense.run(java.nio.IntBuffer.allocate(2), null));
        assertRefused(bad, "has 2 elements", () -> dense.run(java.nio.FloatBuffer.allocate(3), null));
        assertRefused(bad, "number of axes", () -> dense.run(new float[1][1][2], null));
        assertRefused(bad, "output \"scores\": cannot copy", () -> dense.run(new float[1][2], new float[3][1]));
        assertRefused(bad, "there is no output 1", () -> dense.getOutputTensor(1));
        assertRefused(bad, "missing.tflite", () -> new Interpreter(model("missing")));
        assertRefused(bad, "Twice", () -> new Interpreter(model("custom")));
        assertThrows(bad, () -> new Interpreter(ByteBuffer.allocate(64)));
    }

    @Test
    void aCloseOrACancelStopsARun() throws InterruptedException {
        Map<Consumer<Interpreter>, Boolean> stops = Map.of(Interpreter::close, false, it -> it.setCancelled(true), true);
        for (var stop : stops.entrySet()) {
            Interpreter countdown = new Interpreter(model("countdown"), new Interpreter.Options().setCancellable(true));
            CompletableFuture<Void> run = CompletableFuture.runAsync(() -> countdown.run(Long.MAX_VALUE, null));
            Thread.sleep(200);
            stop.getKey().accept(countdown);
            assertInstanceOf(IllegalStateException.class, assertThrows(ExecutionException.class, run::get).getCause());
            if (stop.getValue()) {
                countdown.setCancelled(false);
                countdown.run(3L, null);
                assertEquals(0L, countdown.getOutputTensor(0).toArray());
            }
        }
    }

    @Test
    @Timeout(60)
    void aCloseThatMeetsTheStartOfAnEndlessRunStillStopsIt() {
        try (Model model = Model.load(model("countdown"))) {
            for (int round = 0; round < 200; round++) {
                Interpreter countdown = new Interpreter(model);
                CompletableFuture<Void> started = new CompletableFuture<>();
                CompletableFuture<Void> run = CompletableFuture.runAsync(() -> {
                    started.complete(null);
                    countdown.run(Long.MAX_VALUE, null);
                });
                started.join();
                countdown.close();
                assertInstanceOf(IllegalStateException.class, assertThrows(ExecutionException.class, run::get).getCause());
            }
        }
    }

    @Test
    void closesThatRaceEveryKindOfUseOnlyThrow() {
        try (Model model = Model.load(model("classifier_f32"))) {
            for (int round = 0; round < 40; round++) {
                Interpreter interpreter = new Interpreter(model, null);
                DataBuffer buffer = new FloatBuffer(1 << 16);
                Tensor tensor = Tensor.zeros(DataType.FLOAT, 1, 16, 16, 3);
                CompletableFuture<Void> started = new CompletableFuture<>();
                CompletableFuture<Void> user = CompletableFuture.runAsync(() -> {
                    while (true) {
                        started.complete(null);
                        buffer.castTo(DataType.INT).close();
                        interpreter.run(tensor.add(1), new float[5]);
                        interpreter.getInputTensor(0).data().f().put(1f);
                    }
                });
                started.join();
                new Runnable[] {interpreter::close, buffer::close, tensor::close}[round % 3].run();
                assertInstanceOf(IllegalStateException.class, assertThrows(ExecutionException.class, user::get).getCause());
            }
        }
    }
}
