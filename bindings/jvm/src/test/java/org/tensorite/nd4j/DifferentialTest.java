package org.tensorite.nd4j;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;

/** Random programs on the real ND4J and on ours. After every call, every array of the program must agree. */
class DifferentialTest {
    private static final int PROGRAMS = Integer.getInteger("tensorite.programs", 3000);
    private static final int CALLS = 12;

    private int compared;
    private int thrown;
    private int passedOver;

    @Test
    void randomProgramsAgreeWithNd4j() {
        List<String> failures = new ArrayList<>();
        for (int seed = 0; seed < PROGRAMS; seed++) {
            List<String> log = new ArrayList<>();
            try {
                run(new RandomProgram(seed), log);
            } catch (AssertionError | ClassNotFoundException failure) {
                failures.add("seed " + seed + ": " + failure.getMessage() + "\n    " + String.join("\n    ", log));
            }
        }
        System.out.printf("%d programs: %d calls compared, of which %d threw; %d passed over%n", PROGRAMS, compared, thrown, passedOver);
        assertEquals(0, failures.size(), () -> String.join("\n", failures));
        assertTrue(thrown > 0 && thrown + passedOver < compared / 4, "too few calls gave a result");
    }

    /** ND4J's {@code get} loses its way in a view that starts further in than it is long. */
    static boolean isWhole(Twin part) {
        return !(part.real() instanceof Throwable) && !(part.real() instanceof org.nd4j.linalg.api.ndarray.INDArray real && real.isEmpty());
    }

    private void run(RandomProgram program, List<String> log) throws ClassNotFoundException {
        while (log.size() < CALLS) {
            RandomProgram.Call call = program.draw();
            if (call == null) {
                continue;
            }
            log.add(program.describe(call));
            Twin result = call.receiver().call(call.name(), call.arguments());
            if (call.name().matches("get|slice") && !isWhole(result)) {
                passedOver++;
                continue;
            }
            compared++;
            if (result.real() instanceof Throwable failure) {
                assertInstanceOf(Twin.moved(failure.getClass()), result.ours(), failure.toString());
                thrown++;
            } else if (result.ours() instanceof Throwable failure) {
                throw new AssertionError(failure);
            } else if (result.real() instanceof Number number) {
                assertEquals(number.getClass(), result.ours().getClass());
                assertClose(number.doubleValue(), ((Number) result.ours()).doubleValue());
            } else if (result.ours() instanceof INDArray ours) {
                assertEquals(result.real() == call.receiver().real(), ours == call.receiver().ours(), "whether it returns itself");
                program.arrays.add(result);
            } else {
                assertEquals(result.real(), result.ours());
            }
            if (!program.arrays.stream().allMatch(DifferentialTest::agreesAndIsModest)) {
                return;
            }
        }
    }

    private static void assertClose(double real, double ours) {
        assertEquals(real, ours, 1e-4 * (1 + Math.abs(real)));
    }

    /** Compares, and then takes ND4J's last digits, so that rounding does not add up. False ends the program. */
    private static boolean agreesAndIsModest(Twin twin) {
        var real = (org.nd4j.linalg.api.ndarray.INDArray) twin.real();
        var ours = (INDArray) twin.ours();
        assertEquals(real.dataType().name(), ours.dataType().name());
        assertArrayEquals(real.shape(), ours.shape(), () -> Arrays.toString(real.shape()) + Arrays.toString(ours.shape()));
        // Along one axis both orders are the same, and ND4J's letter is a matter of chance.
        boolean modest = real.ordering() == ours.ordering();
        assertTrue(modest || Arrays.stream(ours.shape()).filter(size -> size > 1).count() < 2, "the order");
        for (long index = 0; index < ours.length(); index++) {
            double value = real.getDouble(index);
            assertClose(value, ours.getDouble(index));
            ours.putScalar(index, value);
            modest &= Math.abs(value) < 1000;
        }
        return modest;
    }
}
