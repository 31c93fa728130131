package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import java.nio.file.Path;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.function.Executable;

/** What several test classes need. */
final class Fixtures {
    private Fixtures() {}

    /** One of the small models that the Rust API is tested with. */
    static Path model(String name) {
        return Path.of("../../crates/tensorite/tests/models", name + ".tflite");
    }

    static void assertRefused(Class<? extends Throwable> kind, String cause, Executable action) {
        String message = assertThrows(kind, action).getMessage();
        assertTrue(message.contains(cause), message);
    }

    /** Runs the collector until the cleaner has made something true. */
    static void collectUntil(BooleanSupplier done) throws InterruptedException {
        for (int attempt = 0; !done.getAsBoolean(); attempt++) {
            if (attempt == 600) {
                fail("the cleaner never ran");
            }
            System.gc();
            Thread.sleep(50);
        }
    }
}
