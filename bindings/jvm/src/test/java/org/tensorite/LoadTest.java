package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.tensorite.Fixtures.model;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.function.Executable;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;

/** Long use leaves memory flat. The tests go from small to large, so that none has freed memory to hide a leak in. */
@Tag("load")
@EnabledOnOs(OS.LINUX)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class LoadTest {
    private static final int THREADS = 8;
    private static final long FLAT_KIB = 2048;

    private final Path classifier = model("classifier_f32");
    private final float[] image = Tensor.randomUniform(DataType.FLOAT, 0, 1, 7, 16 * 16 * 3).buffer().asFloat();
    private final float[] expected = classifyOnce();

    private static long residentKib() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmRSS:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }

    private static void assertGrowthUnder(long limitKib, String what, Executable work) throws Throwable {
        long before = residentKib();
        work.execute();
        long growth = residentKib() - before;
        System.out.println(what + ": resident memory grew by " + growth + " KiB");
        assertTrue(growth < limitKib, what);
    }

    private float[] classifyOnce() {
        try (Interpreter interpreter = new Interpreter(classifier)) {
            float[] scores = new float[5];
            interpreter.run(image, scores);
            return scores;
        }
    }

    private void loadAndUnload(int cycles) {
        for (int cycle = 0; cycle < cycles; cycle++) {
            assertArrayEquals(expected, classifyOnce());
        }
    }

    private void infer(ExecutorService threads, Model model, int inferences) throws Exception {
        Callable<Void> share = () -> {
            try (Interpreter interpreter = new Interpreter(model, new Interpreter.Options().setNumThreads(1))) {
                for (int run = 0; run < inferences / THREADS; run++) {
                    float[] scores = new float[5];
                    interpreter.run(image, scores);
                    assertArrayEquals(expected, scores);
                }
            }
            return null;
        };
        for (Future<Void> done : threads.invokeAll(Collections.nCopies(THREADS, share))) {
            done.get();
        }
    }

    @Test
    @Order(1)
    void aThousandLoadsAndUnloadsStayFlat() throws Throwable {
        loadAndUnload(1_000);
        assertGrowthUnder(FLAT_KIB, "1,000 loads", () -> loadAndUnload(1_000));
    }

    @Test
    @Order(2)
    void eightThreadsShareOneModel() throws Throwable {
        ExecutorService threads = Executors.newFixedThreadPool(THREADS);
        try (Model model = Model.load(classifier)) {
            infer(threads, model, 20_000);
            assertGrowthUnder(FLAT_KIB, "100,000 inferences", () -> infer(threads, model, 100_000));
        } finally {
            threads.shutdown();
        }
    }

    @Test
    @Order(3)
    void aMillionArraysThatNobodyClosesStayFlat() throws Throwable {
        Executable loop = () -> {
            INDArray x = Nd4j.ones(4, 8);
            for (int round = 0; round < 1_000_000; round++) {
                x = x.add(x.sum(true, 1)).divi(9);
            }
            assertEquals(Nd4j.ones(4, 8), x);
        };
        loop.execute();
        assertGrowthUnder(FLAT_KIB, "2,000,000 small arrays", loop);
    }

    @Test
    @Order(4)
    void theCleanerKeepsUpWithBuffersThatAreNeverClosed() throws Throwable {
        try (DataBuffer source = new FloatBuffer(2 << 20)) {
            assertGrowthUnder(2 << 20, "4 GiB of unclosed buffers", () -> {
                for (int copy = 0; copy < 512; copy++) {
                    source.dup();
                }
            });
        }
    }

    @Test
    @Order(5)
    void theCleanerKeepsUpWithLargeArrays() throws Throwable {
        INDArray source = Nd4j.ones(1 << 18);
        assertGrowthUnder(2 << 20, "8 GiB of unclosed arrays", () -> {
            for (int copy = 0; copy < 8192; copy++) {
                assertEquals(2, source.add(1).getDouble(copy));
            }
        });
    }
}
