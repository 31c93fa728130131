package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.bytedeco.javacpp.FloatPointer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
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

    @Test
    void ourBufferSharesAnArraysMemory() {
        INDArray array = Nd4j.createFromArray(1f, 2f, 3f);
        ByteBuffer memory = array.data().asNio().order(ByteOrder.nativeOrder());
        try (DataBuffer buffer = new FloatBuffer(memory, array.length())) {
            assertEquals(array.data().address(), buffer.address());
            array.muli(10);
            assertArrayEquals(new float[] {10, 20, 30}, buffer.asFloat());
            buffer.put(1, -4);
            assertEquals(36, array.sumNumber().intValue());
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
