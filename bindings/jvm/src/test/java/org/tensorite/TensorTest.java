package org.tensorite;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.tensorite.Fixtures.assertRefused;

import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class TensorTest {
    private final Tensor matrix = Tensor.of(new float[][] {{1, -2, 3}, {4, 5, -6}});

    private static void assertValues(Object expected, Tensor actual) {
        assertArrayEquals(new Object[] {expected}, new Object[] {actual.toArray()});
    }

    @Test
    void opsChain() {
        assertValues(new int[][] {{2, 0, 7}, {10, 12, 0}}, matrix.mul(2.5).relu().toInt());
        assertValues(5f, matrix.sum());
        assertValues(new float[][] {{3}, {5}}, matrix.max(-1, true));
        assertValues(new float[][] {{14, -24}, {-24, 77}}, matrix.matMul(matrix, false, true));
        assertValues(new boolean[] {true, false}, matrix.gather(new int[] {1}, 1).flatten().less(0));
        assertValues(new long[][] {{2}, {1}}, matrix.topk(1)[1]);
        assertValues(new int[] {0, 1, 0, 0}, Tensor.of(new int[] {1}).pad(new int[][] {{1, 2}}));
        assertValues(new long[] {Long.MAX_VALUE}, Tensor.of(new long[] {1}).add(Long.MAX_VALUE - 1));
        assertValues(new byte[] {44}, Tensor.of(new double[] {300}).cast(DataType.UINT8, CastMode.WRAP));
        assertValues(new String[][] {{"a"}, {"\u00e9"}}, Tensor.of(new String[] {"a", "\u00e9"}).reshape(-1, 1));
        Tensor image = Tensor.range(DataType.FLOAT, 0, 9, 1).reshape(3, 3, 1);
        Tensor filter = Tensor.ones(DataType.FLOAT, 2, 2, 1, 1);
        assertValues(new float[] {8, 12, 20, 24}, image.conv2d(filter, 1, "valid").flatten());
        assertValues(16f, image.conv2d(filter, null, "valid", new int[] {2, 2}).asScalar());
        assertValues(new float[] {4, 5, 7, 8}, image.maxPool(2, 2, "same").flatten());
        assertValues(matrix.toArray(), matrix.quantize(DataType.INT8, new Tensor.QuantizationParams(0.5f, 3)).dequantize());
    }

    @Test
    void badArgumentsNameTheirCause() {
        assertRefused(IllegalArgumentException.class, "reshape", () -> matrix.reshape(4));
        assertRefused(IllegalArgumentException.class, "ragged", () -> Tensor.of(new int[][] {{1}, {2, 3}}));
        assertRefused(IllegalArgumentException.class, "no tensor type", () -> Tensor.of(new char[1]));
        assertRefused(IllegalArgumentException.class, "expected 4 elements", () -> Tensor.of(new IntBuffer(3), 2, 2));
        assertRefused(IllegalArgumentException.class, "cannot hold", () -> matrix.cast(DataType.UINT8, CastMode.CHECKED));
    }

    @Test
    void tidyClosesAllButTheResult() {
        Tensor[] middle = new Tensor[1];
        Tensor result = Tensor.tidy(() -> (middle[0] = matrix.abs()).sum());
        assertValues(21f, result);
        assertRefused(IllegalStateException.class, "closed", middle[0]::toInt);
        assertThrows(IllegalStateException.class, () -> matrix.add(middle[0]));
        assertArrayEquals(new int[] {2, 3}, middle[0].shape());
        assertValues(5f, matrix.sum());
    }

    @Test
    void onlyTheRightMemberOfTheUnionAnswers() {
        Map<DataType, Function<TensorData, Window<?, ?>>> members = Map.ofEntries(
                Map.entry(DataType.INT32, TensorData::i32), Map.entry(DataType.UINT32, TensorData::u32),
                Map.entry(DataType.INT64, TensorData::i64), Map.entry(DataType.UINT64, TensorData::u64),
                Map.entry(DataType.FLOAT32, TensorData::f), Map.entry(DataType.FLOAT16, TensorData::f16),
                Map.entry(DataType.BFLOAT16, TensorData::bf16), Map.entry(DataType.FLOAT64, TensorData::f64),
                Map.entry(DataType.UINT8, TensorData::uint8), Map.entry(DataType.INT8, TensorData::int8),
                Map.entry(DataType.INT16, TensorData::i16), Map.entry(DataType.UINT16, TensorData::ui16),
                Map.entry(DataType.BOOL, TensorData::b), Map.entry(DataType.COMPLEX64, TensorData::c64),
                Map.entry(DataType.COMPLEX128, TensorData::c128));
        for (DataType type : members.keySet()) {
            TensorData data = Tensor.zeros(type, 2, 3).data();
            assertEquals(6L * type.byteSize(), data.raw().capacity());
            members.forEach((other, member) -> {
                if (other == type) {
                    assertEquals(6, member.apply(data).capacity());
                } else {
                    assertRefused(IllegalStateException.class, "holds " + type, () -> member.apply(data));
                }
            });
        }
    }

    @Test
    void windowsAreBoundedAndPositioned() {
        Window.Floats window = matrix.data().f().position(2).limit(5);
        assertEquals(3, window.get());
        window.put(1, 40).position(4).put(new float[] {50});
        assertValues(new float[][] {{1, -2, 3}, {40, 50, -6}}, matrix.add(0));
        assertThrows(IndexOutOfBoundsException.class, () -> window.get(1));
        assertThrows(IndexOutOfBoundsException.class, () -> window.get(-1));
        assertThrows(IndexOutOfBoundsException.class, () -> window.put(new float[2]));
        assertThrows(IndexOutOfBoundsException.class, () -> window.limit(7));
        assertEquals(4294967295L, Tensor.zeros(DataType.UINT32, 1).data().u32().put(-1).getUnsigned(0));
        Tensor complex = Tensor.zeros(DataType.COMPLEX64, 2);
        complex.data().c64().position(1).put(0, 3, 4);
        assertValues(new float[] {0, 5}, complex.abs());
        matrix.close();
        assertThrows(IllegalStateException.class, window::get);
    }

    @Test
    void aWriteThroughAWindowReachesNoOtherTensor() {
        Tensor before = matrix.flatten();
        Window.Floats window = matrix.data().f();
        Tensor after = matrix.flatten();
        window.put(100f);
        assertEquals(1, before.buffer().getInt(0));
        assertEquals(1, after.buffer().getInt(0));
        assertTrue(matrix.toString().contains("100"));
    }
}
