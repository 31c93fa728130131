package org.tensorite;

import java.util.Arrays;

/** What a native tensor is like. The address is 0 unless it is an interpreter's own, unshared memory. */
record Layout(DataType type, long address, Tensor.QuantizationParams quantization, long[] shape) {
    static Layout decode(long[] words) {
        var quantization = new Tensor.QuantizationParams(Float.intBitsToFloat((int) words[2]), (int) words[3]);
        return new Layout(DataType.ofCode(words[0]), words[1], quantization, Arrays.copyOfRange(words, 4, words.length));
    }

    long count() {
        long count = 1;
        for (long size : shape) {
            count *= size;
        }
        return count;
    }

    static int[] narrow(long[] sizes) {
        return Arrays.stream(sizes).mapToInt(Math::toIntExact).toArray();
    }

    static long[] widen(int[] sizes) {
        return Arrays.stream(sizes).asLongStream().toArray();
    }
}
