package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.tensorite.lite.gpu.GpuDelegate;
import org.tensorite.lite.gpu.GpuDelegateFactory;

/** Without a GPU each way is refused. .ci/run makes sure of that case by naming no Vulkan driver. */
class GpuTest {
    private static final File DENSE = Fixtures.model("dense").toFile();
    private static final float[][] INPUT = {{1, 1}};

    private static void worksOrIsRefused(Runnable use) {
        try {
            use.run();
            assertNotEquals("none", System.getenv("VK_ICD_FILENAMES"));
        } catch (IllegalArgumentException refusal) {
            assertTrue(refusal.getMessage().contains("a GPU was asked for, but none"), refusal.getMessage());
        }
    }

    private static void check(Consumer<float[][]> run) {
        worksOrIsRefused(() -> {
            float[][] scores = new float[1][3];
            run.accept(scores);
            assertArrayEquals(new float[] {3.5f, 7.5f, 11.5f}, scores[0]);
        });
    }

    @Test
    void optionsChooseTheGpu() {
        check(scores -> {
            try (var interpreter = new Interpreter(DENSE, new Interpreter.Options().setDevice(Device.GPU))) {
                interpreter.run(INPUT, scores);
            }
        });
        worksOrIsRefused(() -> LanguageModel.load(Path.of("../../crates/chat/tests/models/tiny.litertlm"), Device.GPU).close());
    }

    @Test
    void soDoTheDelegateAndItsFactory() {
        var added = new org.tensorite.lite.Interpreter.Options().addDelegate(new GpuDelegate(new GpuDelegate.Options()));
        var made = new org.tensorite.lite.Interpreter.Options().addDelegateFactory(new GpuDelegateFactory());
        for (var options : java.util.List.of(added, made)) {
            check(scores -> {
                try (var interpreter = new org.tensorite.lite.Interpreter(DENSE, new org.tensorite.lite.Interpreter.Options(options))) {
                    interpreter.run(INPUT, scores);
                }
            });
        }
    }
}
