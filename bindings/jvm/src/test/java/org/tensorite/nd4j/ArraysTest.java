package org.tensorite.nd4j;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.tensorite.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.tensorite.nd4j.linalg.indexing.NDArrayIndex.interval;
import static org.tensorite.nd4j.linalg.indexing.NDArrayIndex.point;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.tensorite.Tensor;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.linalg.inverse.InvertMatrix;

/** What random programs cannot compare with ND4J: large arrays, threads, lifetimes, and the calls in which it errs. */
class ArraysTest {
    private static INDArray counting(long rows, long columns) {
        return Nd4j.arange(rows * columns).castTo(DataType.DOUBLE).reshape(rows, columns);
    }

    /** The first lies on the heap, and the second in native memory. */
    @ParameterizedTest
    @ValueSource(ints = {20, 200})
    void overlappingOperandsGiveWhatCopiesWould(int side) {
        INDArray x = counting(side, side);
        x.addi(x.transpose());
        x.get(interval(1, side)).assign(x.get(interval(0, side - 1)));
        x.subiRowVector(x.getRow(0));
        for (int row = 0; row < side; row++) {
            for (int column = 0; column < side; column++) {
                assertEquals(Math.max(row - 1, 0) * (side + 1), x.getDouble(row, column));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {20, 200})
    void resultsAndTensorsShareNothingWithTheirOperands(int side) {
        INDArray x = counting(side, side);
        try (Tensor tensor = x.toTensor()) {
            List<INDArray> copies = List.of(Nd4j.tile(x, 1, 1), Nd4j.pad(x, 0, 0), INDArray.of(tensor), x.reshape(1, -1).sum(0));
            x.assign(-1);
            copies.forEach(copy -> assertEquals(5, copy.getDouble(5)));
            copies.forEach(copy -> copy.assign(-2));
            assertEquals(5, tensor.buffer().getDouble(5));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {20, 200})
    void threadsWriteColumnsOfOneArray(int side) {
        INDArray x = Nd4j.zeros(side, side);
        IntStream.range(0, side).parallel().forEach(column -> IntStream.range(0, 50).forEach(round -> x.getColumn(column).addi(1)));
        assertEquals(Nd4j.valueArrayOf(side, side, 50), x);
    }

    @ParameterizedTest
    @ValueSource(ints = {20, 200})
    void aClosedArrayAndItsViewsThrow(int side) {
        INDArray x = counting(side, side).dup();
        INDArray row = x.getRow(1);
        var memory = x.data().asNioDouble();
        row.close();
        assertEquals(side, row.getDouble(0));
        x.close();
        System.gc();
        assertThrows(IllegalStateException.class, () -> row.getDouble(0));
        assertThrows(IllegalStateException.class, () -> x.putScalar(0, 1));
        assertThrows(IllegalStateException.class, () -> Nd4j.ones(DataType.DOUBLE, side).addi(row));
        assertEquals(7, memory.get(7));
    }

    @Test
    void anArrayReachesPastTwoGibibytes() {
        try (INDArray x = Nd4j.create(DataType.BYTE, 3, 1L << 30)) {
            x.putScalar(2, 5, 7).get(point(2), interval(4, 7)).addi(1);
            assertArrayEquals(new int[] {0, 0, 8}, x.getColumn(5).toIntVector());
        }
    }

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = {"BOOL", "UTF8", "COMPRESSED", "UNKNOWN"})
    void everyNumericTypeComputesAndPrintsAsInNd4j(DataType type) {
        Twin values = Twin.type("factory.Nd4j").call("create", new double[] {1, 7, 12, 3, 100, 9}, new long[] {2, 3}, Twin.type("api.buffer.DataType").call("valueOf", type.name()));
        values.call("putScalar", 1L, 5.0);
        for (Twin result : List.of(values.call("add", values), values.call("div", 2), values.call("max", new int[] {0}), values.call("gt", 5))) {
            assertEquals(result.real().toString(), result.ours().toString());
        }
    }

    @Test
    void numbersAndLongArraysPrintAsInNd4j() {
        Twin factory = Twin.type("factory.Nd4j");
        Twin odd = factory.call("create", new double[] {0, -0.0, 1e-5, 1.5e-4, 12345.678, 9999.99999, -1e10, Double.NaN, 1 / 0.0});
        Twin many = factory.call("arange", 2000.0);
        for (Twin x : List.of(odd, many, many.call("reshape", 100L, 20L), many.call("reshape", new long[] {1000, 1, 2}), odd.call("getScalar", 4L))) {
            assertEquals(x.real().toString(), x.ours().toString());
            assertEquals(x.call("toStringFull").real(), x.call("toStringFull").ours());
        }
    }

    @Test
    void whereNd4jErrsWeDoWhatItsDocsSay() {
        INDArray x = counting(2, 3);
        assertEquals(5, x.getDouble(-1));
        assertEquals("[[1.0000], \n [4.0000]]", x.getColumn(1, true).toString());
        assertThrows(IndexOutOfBoundsException.class, () -> x.getDouble(0, 3));
        assertThrows(IllegalStateException.class, () -> x.get(point(2), all()));
        assertThrows(IllegalStateException.class, () -> x.assign(Nd4j.ones(4)));
        assertEquals(Nd4j.vstack(x.getRow(1), x.getRow(1)), x.assign(x.getRow(1)));
        INDArray whole = Nd4j.createFromArray(4, 6);
        assertThrows(IllegalArgumentException.class, () -> whole.divi(Nd4j.createFromArray(2, 0)));
        assertArrayEquals(new int[] {4, 6}, whole.toIntVector());
    }

    @Test
    void isMaxWorksInPlaceAsInNd4j() {
        Twin x = Twin.type("factory.Nd4j").call("create", new double[] {1, 7, 3});
        Twin.type("ops.transforms.Transforms").call("isMax", x);
        assertEquals(x.real().toString(), x.ours().toString());
    }

    @Test
    void anIdentityMayBeOblong() {
        assertEquals(Nd4j.create(new float[][] {{1, 0, 0}, {0, 1, 0}}), Nd4j.math().eye(2, 3));
    }

    @Test
    void extremesPassOverNaN() {
        INDArray x = Nd4j.create(new float[][] {{Float.NaN, 2}, {5, -1}});
        assertArrayEquals(new float[] {5, 2}, x.max(0).toFloatVector());
        assertArrayEquals(new int[] {1, 1}, x.argMin(1).toIntVector());
    }

    @Test
    void anArrayOutlivesItsWorkspace() {
        INDArray inside;
        try (var outer = Nd4j.getWorkspaceManager().getAndActivateWorkspace("outer")) {
            inside = counting(2, 2).getRow(1);
            try (var none = Nd4j.getWorkspaceManager().scopeOutOfWorkspaces()) {
                assertEquals(List.of(false, true), List.of(Nd4j.ones(1).isAttached(), none.getParentWorkspace() == outer));
            }
            assertEquals(List.of(true, false), List.of(inside.isAttached(), inside.detach().isAttached()));
        }
        assertEquals(List.of(false, 3.0), List.of(inside.add(1).isAttached(), inside.getDouble(1)));
    }

    @Test
    void seededNumbersRepeat() {
        Nd4j.getRandom().setSeed(7);
        INDArray first = Nd4j.randn(100, 100);
        assertNotEquals(first, Nd4j.randn(100, 100));
        assertEquals(first, Nd4j.randn(7, new long[] {100, 100}));
        assertEquals(1, first.stdNumber().doubleValue(), 0.05);
        assertEquals(0.2, Nd4j.randomBernoulli(0.2, 10_000).meanNumber().doubleValue(), 0.02);
    }

    @Test
    void aShuffleMovesTheSameRowsOfEachArray() {
        INDArray x = counting(30, 3);
        INDArray labels = x.getColumn(0, true).dup();
        Nd4j.shuffle(List.of(x, labels), new java.util.Random(1), 1);
        assertNotEquals(counting(30, 3), x);
        assertEquals(labels, x.getColumn(0, true));
        assertEquals(counting(30, 3), Nd4j.sortRows(x, 0, true));
    }

    @Test
    void inversesMultiplyBack() {
        INDArray x = Nd4j.randn(3, new long[] {120, 120}).castTo(DataType.DOUBLE).transpose();
        assertEquals(Nd4j.eye(120).castTo(DataType.DOUBLE), InvertMatrix.invert(x, false).mmul(x));
        INDArray tall = x.get(all(), interval(0, 5));
        assertEquals(Nd4j.eye(5).castTo(DataType.DOUBLE), InvertMatrix.pinvert(tall, false).mmul(tall));
        var failure = assertThrows(IllegalArgumentException.class, () -> InvertMatrix.invert(Nd4j.ones(3, 3), false));
        assertTrue(failure.getMessage().contains("singular"));
    }
}
