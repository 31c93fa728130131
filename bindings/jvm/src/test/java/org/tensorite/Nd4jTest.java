package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.bytedeco.javacpp.FloatPointer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.nd4j.linalg.api.buffer.BaseDataBuffer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Files and memory exchanged with the real ND4J. */
class Nd4jTest {
    private static final long[][] SHAPES = {{}, {1}, {5}, {2, 3}, {1, 4}, {2, 3, 4}, {0}, {2, 0, 3}};

    static Stream<org.nd4j.linalg.api.buffer.DataType> types() {
        return Arrays.stream(org.nd4j.linalg.api.buffer.DataType.values())
                .filter(type -> type.isNumerical() || type == org.nd4j.linalg.api.buffer.DataType.BOOL);
    }

    private static DataType ours(org.nd4j.linalg.api.buffer.DataType type) throws ReflectiveOperationException {
        return (DataType) DataType.class.getField(type.name()).get(null);
    }

    /** Values that differ from place to place, and that the type holds exactly. */
    private static double[] values(DataType type, long[] shape) {
        boolean unsigned = type.name().startsWith("U");
        return LongStream.range(0, Arrays.stream(shape).reduce(1, Math::multiplyExact))
                .mapToDouble(at -> type == DataType.BOOL ? (at % 3 == 0 ? 1 : 0)
                        : unsigned ? 255 - 7 * at : type.isInteger() ? 5 * at - 60 : 0.25 * at - 2.5)
                .toArray();
    }

    private static double[] elements(INDArray array) {
        if (array.isEmpty()) {
            return new double[0];
        }
        return array.castTo(org.nd4j.linalg.api.buffer.DataType.DOUBLE).dup('c').data().asDouble();
    }

    @ParameterizedTest
    @MethodSource("types")
    void nd4jReadsWhatWeWrite(org.nd4j.linalg.api.buffer.DataType type) throws Exception {
        for (long[] shape : SHAPES) {
            for (char order : "cf".toCharArray()) {
                double[] values = values(ours(type), shape);
                ByteArrayOutputStream out = new ByteArrayOutputStream();
                Tensor.of(DataBuffer.copyOf(ours(type), values), shape).write(out, order);
                INDArray read = Nd4j.read(new ByteArrayInputStream(out.toByteArray()));
                String label = order + Arrays.toString(shape);
                assertEquals(type, read.dataType(), label);
                assertArrayEquals(shape, read.shape(), label);
                assertTrue(shape.length == 0 || read.ordering() == order, label);
                assertArrayEquals(values, elements(read), label);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("types")
    void weReadWhatNd4jWrites(org.nd4j.linalg.api.buffer.DataType type) throws Exception {
        for (long[] shape : SHAPES) {
            for (char order : "cf".toCharArray()) {
                double[] values = values(ours(type), shape);
                INDArray array = values.length == 0 ? Nd4j.create(type, shape, order)
                        : shape.length == 0 ? Nd4j.scalar(values[0]).castTo(type)
                        : Nd4j.createFromArray(values).reshape('c', shape).castTo(type).dup(order);
                String label = order + Arrays.toString(shape);
                assertTrue(shape.length < 2 || array.ordering() == order, label);
                Tensor read = Tensor.read(new ByteArrayInputStream(Nd4j.toByteArray(array)));
                assertEquals(ours(type), read.dataType(), label);
                assertArrayEquals(shape, read.longShape(), label);
                assertArrayEquals(values, read.buffer().asDouble(), label);
            }
        }
        // ND4J writes this kind of empty array with no data record, and cannot read it back itself.
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        Nd4j.write(Nd4j.empty(type), new DataOutputStream(out));
        DataBuffer empty = DataBuffer.read(new ByteArrayInputStream(out.toByteArray()));
        assertEquals(ours(type), empty.dataType());
        assertEquals(0, empty.length());
    }

    @ParameterizedTest
    @MethodSource("types")
    void bareRecordsAreTheSameBytes(org.nd4j.linalg.api.buffer.DataType type) throws Exception {
        double[] values = values(ours(type), new long[] {7});
        ByteArrayOutputStream theirs = new ByteArrayOutputStream();
        Nd4j.createFromArray(values).castTo(type).data().write(new DataOutputStream(theirs));
        ByteArrayOutputStream own = new ByteArrayOutputStream();
        DataBuffer.copyOf(ours(type), values).writeRecord(own);
        assertArrayEquals(theirs.toByteArray(), own.toByteArray());
        assertArrayEquals(values, DataBuffer.readRecord(new ByteArrayInputStream(theirs.toByteArray())).asDouble());
        assertEquals(type, BaseDataBuffer.readHeader(new DataInputStream(new ByteArrayInputStream(own.toByteArray()))).getRight());
    }

    @Test
    void filesKeepEveryBitOfALong(@TempDir Path folder) throws IOException {
        long[] values = {Long.MIN_VALUE, Long.MAX_VALUE - 1, (1L << 53) + 1};
        Path file = folder.resolve("longs.bin");
        Tensor.of(values).save(file);
        assertArrayEquals(values, Nd4j.readBinary(file.toFile()).data().asLong());
        Nd4j.saveBinary(Nd4j.createFromArray(values), file.toFile());
        assertArrayEquals(values, Tensor.load(file).buffer().asLong());
        Nd4j.saveBinary(Nd4j.empty(org.nd4j.linalg.api.buffer.DataType.INT64), file.toFile());
        assertArrayEquals(new int[] {0}, Tensor.load(file).shape());
    }

    private record Sharing(INDArray dense, DataBuffer buffer) {}

    private static Sharing share(INDArray array) {
        // The manual's recipe starts.
        boolean inCOrder = Arrays.equals(array.stride(), Nd4j.getStrides(array.shape(), 'c'));
        var floats = org.nd4j.linalg.api.buffer.DataType.FLOAT;
        INDArray dense = inCOrder && array.dataType() == floats ? array : array.castTo(floats).dup('c');
        ByteBuffer memory = new FloatPointer(dense.data().addressPointer()).capacity(dense.length()).asByteBuffer();
        DataBuffer buffer = new FloatBuffer(memory, dense.length());
        // The manual's recipe ends.
        return new Sharing(dense, buffer);
    }

    @Test
    void theRecipeIsTheManuals() throws IOException {
        String source = Files.readString(Path.of("src/test/java/org/tensorite/Nd4jTest.java"));
        String recipe = source.split(" *// The manual's recipe \\w+\\.\n")[1].replaceAll("(?m)^ +", "");
        assertTrue(Files.readString(Path.of("../../docs/java.md")).contains(recipe), recipe);
    }

    static Stream<Arguments> layouts() {
        INDArray cube = Nd4j.arange(24).castTo(org.nd4j.linalg.api.buffer.DataType.FLOAT).reshape(2, 3, 4);
        INDArray matrix = cube.reshape(6, 4);
        return Stream.of(
                arguments("whole", cube.dup(), true),
                arguments("scalar", Nd4j.scalar(7f), true),
                arguments("row", matrix.dup().getRow(2), true),
                arguments("rows", matrix.dup().get(interval(2, 5), all()), true),
                arguments("slice of a slice", cube.dup().slice(1).slice(2), true),
                arguments("column", matrix.dup().getColumn(1), false),
                arguments("block", matrix.dup().get(interval(1, 4), interval(1, 3)), false),
                arguments("every other row", matrix.dup().get(interval(0, 2, 6), all()), false),
                arguments("f order", cube.dup('f'), false),
                arguments("row in f order", matrix.dup('f').getRow(2), false),
                arguments("transposed", matrix.dup().transpose(), false),
                arguments("f order, transposed", matrix.dup('f').transpose(), true),
                arguments("permuted", cube.dup().permute(1, 0, 2), false),
                arguments("doubles", cube.castTo(org.nd4j.linalg.api.buffer.DataType.DOUBLE), false),
                arguments("doubles in f order, transposed",
                        matrix.castTo(org.nd4j.linalg.api.buffer.DataType.DOUBLE).dup('f').transpose(), false));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("layouts")
    void ourBufferHasAnArraysElementsInOrder(String name, INDArray array, boolean isShared) {
        double[] expected = elements(array);
        Sharing shared = share(array);
        try (DataBuffer buffer = shared.buffer()) {
            assertArrayEquals(expected, buffer.asDouble());
            int last = expected.length - 1;
            buffer.put(last, -4);
            assertEquals(-4, elements(shared.dense())[last]);
            assertEquals(isShared ? -4 : expected[last], elements(array)[last]);
            shared.dense().muli(10);
            assertEquals(-40, buffer.getDouble(last));
        }
    }

    @Test
    void anArraySharesOurBuffersMemory() {
        try (DataBuffer buffer = new FloatBuffer(new float[] {1, 2, 3})) {
            FloatPointer pointer = new FloatPointer(buffer.asNioFloat());
            INDArray array = Nd4j.create(Nd4j.createBuffer(pointer, 3, org.nd4j.linalg.api.buffer.DataType.FLOAT), 3);
            assertEquals(buffer.address(), array.data().address());
            array.muli(10);
            assertArrayEquals(new float[] {10, 20, 30}, buffer.asFloat());
            buffer.put(1, -4);
            assertEquals(36, array.sumNumber().intValue());
        }
    }
}
