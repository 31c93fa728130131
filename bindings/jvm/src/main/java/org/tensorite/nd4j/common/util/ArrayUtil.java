package org.tensorite.nd4j.common.util;

import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.tensorite.nd4j.support.Shapes;

/** The helpers for Java's arrays that programs use to get data and shapes in and out. */
public final class ArrayUtil {
    private ArrayUtil() {}

    public static int prod(int... sizes) { return prod(Shapes.widen(sizes)); }
    public static int prod(long... sizes) { return Math.toIntExact(prodLong(sizes)); }
    public static long prodLong(int... sizes) { return prodLong(Shapes.widen(sizes)); }
    public static long prodLong(long... sizes) { return Shapes.count(sizes); }
    public static int[] range(int from, int to) { return IntStream.range(from, to).toArray(); }
    public static int[] toInts(long[] values) { return Shapes.narrow(values); }
    public static long[] toLongArray(int[] values) { return Shapes.widen(values); }
    public static double[] toDoubles(int[] values) { return Arrays.stream(values).asDoubleStream().toArray(); }
    public static double[] toDoubles(float[] values) { return IntStream.range(0, values.length).mapToDouble(at -> values[at]).toArray(); }
    public static double[] flatten(double[][] rows) { return Stream.of(rows).flatMapToDouble(Arrays::stream).toArray(); }
    public static int[] flatten(int[][] rows) { return Stream.of(rows).flatMapToInt(Arrays::stream).toArray(); }

    public static float[] flatten(float[][] rows) {
        FloatBuffer all = FloatBuffer.allocate(Stream.of(rows).mapToInt(row -> row.length).sum());
        Stream.of(rows).forEach(all::put);
        return all.array();
    }

    /** {@return whether they are as long, and no pair is over a millionth apart} */
    public static boolean equals(float[] a, double[] b) {
        return a.length == b.length && IntStream.range(0, a.length).noneMatch(at -> Math.abs(a[at] - b[at]) > 1e-6);
    }
}
