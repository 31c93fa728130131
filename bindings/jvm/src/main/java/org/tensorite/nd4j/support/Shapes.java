package org.tensorite.nd4j.support;

import java.util.Arrays;
import org.tensorite.nd4j.linalg.exception.ND4JIllegalStateException;

/** The arithmetic of shapes, strides and orders, by ND4J's conventions. */
public final class Shapes {
    private Shapes() {}

    public static long[] widen(int... sizes) {
        long[] wide = new long[sizes.length];
        for (int at = 0; at < sizes.length; at++) {
            wide[at] = sizes[at];
        }
        return wide;
    }

    public static int[] narrow(long... sizes) {
        return Arrays.stream(sizes).mapToInt(Math::toIntExact).toArray();
    }

    public static long count(long... shape) {
        long count = 1;
        for (long size : shape) {
            count *= size;
        }
        return count;
    }

    /** The strides of a new array. Both of a row's or a column's are 1. */
    public static long[] strides(long[] shape, char order) {
        if (order != 'c' && order != 'f') {
            throw new IllegalArgumentException("an order is 'c' or 'f', not '" + order + "'");
        }
        return shape.length == 2 && (shape[0] == 1 || shape[1] == 1) ? new long[] {1, 1} : dense(shape, order);
    }

    /** Each stride is the product of the sizes within it. */
    public static long[] dense(long[] shape, char order) {
        long[] strides = new long[shape.length];
        long stride = 1;
        for (int step = 0; step < shape.length; step++) {
            int axis = order == 'c' ? shape.length - 1 - step : step;
            strides[axis] = stride;
            stride *= shape[axis];
        }
        return strides;
    }

    /** The order that ND4J gives a view: 'f' if no stride is below the one before it. */
    public static char orderOf(long[] strides) {
        for (int axis = 1; axis < strides.length; axis++) {
            if (strides[axis] < strides[axis - 1]) {
                return 'c';
            }
        }
        return strides.length == 0 ? 'c' : 'f';
    }

    /** The shape that both stretch to, or null. */
    public static long[] broadcast(long[] a, long[] b) {
        long[] shape = (a.length >= b.length ? a : b).clone();
        long[] shorter = a.length >= b.length ? b : a;
        for (int axis = 0; axis < shorter.length; axis++) {
            int place = axis + shape.length - shorter.length;
            if (shape[place] == 1) {
                shape[place] = shorter[axis];
            } else if (shorter[axis] != 1 && shorter[axis] != shape[place]) {
                return null;
            }
        }
        return shape;
    }

    /** The listed axes, ascending and distinct. None, or {@code Integer.MAX_VALUE}, means all. */
    public static int[] axes(int rank, int... listed) {
        boolean all = listed == null || listed.length == 0 || listed[0] == Integer.MAX_VALUE;
        long chosen = all ? (1L << rank) - 1 : 0;
        for (int at = 0; !all && at < listed.length; at++) {
            if (listed[at] < -Math.max(rank, 1) || listed[at] >= Math.max(rank, 1)) {
                throw new ND4JIllegalStateException("the axes " + Arrays.toString(listed) + " do not suit rank " + rank);
            }
            chosen |= rank == 0 ? 0 : 1L << (listed[at] + rank) % rank;
        }
        int[] axes = new int[Long.bitCount(chosen)];
        for (int at = 0; at < axes.length; at++, chosen &= chosen - 1) {
            axes[at] = Long.numberOfTrailingZeros(chosen);
        }
        return axes;
    }

    /** The axes that are not among these ascending ones. */
    public static int[] others(int rank, int[] axes) {
        int[] others = new int[rank - axes.length];
        for (int axis = 0, found = 0; axis < rank; axis++) {
            if (Arrays.binarySearch(axes, axis) < 0) {
                others[found++] = axis;
            }
        }
        return others;
    }

    public static long[] pick(long[] values, int[] places) {
        long[] picked = new long[places.length];
        for (int at = 0; at < places.length; at++) {
            picked[at] = values[places[at]];
        }
        return picked;
    }

    /** The strides that show the same elements, read in an order, under a shape with as many; null if none do. */
    public static long[] reshaped(long[] from, long[] strides, long[] to, char order) {
        long[] result = new long[to.length];
        // The new axes use up runs of evenly spaced elements, from the innermost outwards.
        int direction = order == 'c' ? -1 : 1;
        int old = order == 'c' ? from.length - 1 : 0;
        long left = 1;
        long stride = 1;
        for (int axis = order == 'c' ? to.length - 1 : 0; axis >= 0 && axis < to.length; axis += direction) {
            for (; left % to[axis] != 0; old += direction) {
                if (left == 1) {
                    stride = strides[old];
                } else if (from[old] > 1 && strides[old] != stride * left) {
                    return null;
                }
                left *= from[old];
            }
            result[axis] = stride;
            stride *= to[axis];
            left /= to[axis];
        }
        return result;
    }
}
