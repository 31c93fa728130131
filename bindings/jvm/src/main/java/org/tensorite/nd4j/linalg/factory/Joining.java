package org.tensorite.nd4j.linalg.factory;

import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.api.ops.impl.transforms.Pad;
import org.tensorite.nd4j.linalg.exception.ND4JIllegalStateException;
import org.tensorite.nd4j.linalg.indexing.INDArrayIndex;
import org.tensorite.nd4j.linalg.indexing.NDArrayIndex;
import org.tensorite.nd4j.support.Ops;
import org.tensorite.nd4j.support.Shapes;

/** The part of {@link Nd4j} that joins, repeats and rearranges arrays. Results are copies unless noted. */
public abstract class Joining extends Drawing {
    Joining() {}

    private static INDArray[] all(Collection<INDArray> arrays) { return arrays.toArray(new INDArray[0]); }

    private static INDArray first(INDArray[] arrays) {
        if (arrays.length == 0) {
            throw new IllegalStateException("there is no array to join");
        }
        return arrays[0];
    }

    /** {@return arrays of one type, joined along a dimension; empty ones are left out, and scalars count as vectors} */
    public static INDArray concat(int dimension, INDArray... arrays) {
        INDArray[] parts = Stream.of(arrays).filter(x -> !x.isEmpty()).map(x -> x.rank() == 0 ? x.ravel() : x).toArray(INDArray[]::new);
        if (parts.length == 0) {
            return first(arrays);
        }
        long[] shape = parts[0].shape();
        int axis = Shapes.axes(shape.length, dimension)[0];
        int[] others = Shapes.others(shape.length, new int[] {axis});
        shape[axis] = 0;
        for (INDArray part : parts) {
            if (part.rank() != shape.length || !Arrays.equals(Shapes.pick(part.shape(), others), Shapes.pick(shape, others))) {
                throw new ND4JIllegalStateException("cannot join the shapes " + Ops.describe(parts[0]) + " and " + Ops.describe(part) + " along axis " + axis);
            } else if (part.dataType() != parts[0].dataType()) {
                throw new RuntimeException("cannot join " + parts[0].dataType() + " and " + part.dataType() + "; use castTo first");
            }
            shape[axis] += part.size(axis);
        }
        INDArray joined = Ops.blank(parts[0].dataType(), shape, parts[0].ordering());
        INDArrayIndex[] place = NDArrayIndex.allFor(joined);
        long end = 0;
        for (INDArray part : parts) {
            place[axis] = NDArrayIndex.interval(end, end += part.size(axis));
            joined.get(place).assign(part);
        }
        return joined;
    }

    /** {@return arrays of one shape, joined along a new axis} */
    public static INDArray stack(int axis, INDArray... arrays) {
        int place = axis < 0 ? axis + first(arrays).rank() + 1 : axis;
        return concat(place, Stream.of(arrays).map(x -> expandDims(x, place)).toArray(INDArray[]::new));
    }

    public static INDArray pile(INDArray... arrays) { return stack(0, arrays); }
    public static INDArray pile(Collection<INDArray> arrays) { return pile(all(arrays)); }
    /** {@return the arrays one below another; vectors become rows} */
    public static INDArray vstack(INDArray... arrays) { return first(arrays).rank() == 1 ? pile(arrays) : concat(0, arrays); }
    public static INDArray vstack(Collection<INDArray> arrays) { return vstack(all(arrays)); }
    /** {@return the arrays side by side; vectors end to end} */
    public static INDArray hstack(INDArray... arrays) { return concat(first(arrays).rank() <= 1 ? 0 : 1, arrays); }
    public static INDArray hstack(Collection<INDArray> arrays) { return hstack(all(arrays)); }
    /** {@return one vector of each array's elements, read in an order} */
    public static INDArray toFlattened(char order, INDArray... arrays) { return concat(0, Stream.of(arrays).map(x -> x.ravel(order).ravel()).toArray(INDArray[]::new)); }
    public static INDArray toFlattened(char order, Collection<INDArray> arrays) { return toFlattened(order, all(arrays)); }
    public static INDArray toFlattened(INDArray... arrays) { return toFlattened('c', arrays); }
    public static INDArray toFlattened(Collection<INDArray> arrays) { return toFlattened('c', arrays); }
    /** {@return copies of the tensors along some dimensions} */
    public static INDArray[] tear(INDArray x, int... dimensions) { return IntStream.range(0, Math.toIntExact(x.tensorsAlongDimension(dimensions))).mapToObj(at -> x.tensorAlongDimension(at, dimensions).dup()).toArray(INDArray[]::new); }

    /** {@return so many copies along a new first axis} */
    public static INDArray repeat(INDArray x, int count) { return pile(Collections.nCopies(count, x)); }

    /** {@return the array repeated, by one count for each axis} */
    public static INDArray tile(INDArray x, int... counts) {
        if (counts.length != x.rank()) {
            throw new ND4JIllegalStateException("cannot tile shape " + Ops.describe(x) + " by " + Arrays.toString(counts));
        }
        return Ops.ordered(Ops.call("tile", x, counts), x.ordering());
    }

    /** {@return two matrices, with {@code x} in each row of the first and {@code y} in each column of the second} */
    public static INDArray[] meshgrid(INDArray x, INDArray y) {
        return new INDArray[] {x.ravel().broadcast(y.length(), x.length()), y.reshape(-1, 1).broadcast(y.length(), x.length()).dup()};
    }

    /** {@return the array with amounts before and after each axis; one pair serves them all} */
    public static INDArray pad(INDArray x, int[][] amounts, Pad.Mode mode, double value) {
        int[][] each = amounts.length == 1 ? Collections.nCopies(x.rank(), amounts[0]).toArray(int[][]::new) : amounts;
        return mode == Pad.Mode.CONSTANT ? Ops.call("pad", x, each, Ops.number(x.dataType(), value)).castTo(x.dataType()) : Ops.call("mirrorPad", x, each, mode);
    }

    public static INDArray pad(INDArray x, int[] amounts, Pad.Mode mode, double value) { return pad(x, createFromArray(amounts), mode, value); }
    public static INDArray pad(INDArray x, INDArray amounts, Pad.Mode mode, double value) { return pad(x, amounts.reshape(-1, 2).toIntMatrix(), mode, value); }
    public static INDArray pad(INDArray x, int[][] amounts) { return pad(x, amounts, Pad.Mode.CONSTANT, 0); }
    public static INDArray pad(INDArray x, int... amounts) { return pad(x, amounts, Pad.Mode.CONSTANT, 0); }
    public static INDArray pad(INDArray x, INDArray amounts) { return pad(x, amounts, Pad.Mode.CONSTANT, 0); }
    public static INDArray append(INDArray x, int amount, double value, int axis) { return padAxis(x, axis, value, 0, amount); }
    public static INDArray prepend(INDArray x, int amount, double value, int axis) { return padAxis(x, axis, value, amount, 0); }

    private static INDArray padAxis(INDArray x, int axis, double value, int... ends) {
        int[][] amounts = new int[x.rank()][2];
        amounts[Shapes.axes(x.rank(), axis)[0]] = ends;
        return pad(x, amounts, Pad.Mode.CONSTANT, value);
    }

    /** {@return some rows of a matrix if the dimension is 1, or some columns if it is 0} */
    public static INDArray pullRows(INDArray x, int dimension, int... positions) {
        if (x.rank() != 2 || (dimension != 0 && dimension != 1)) {
            throw new IllegalArgumentException("shape " + Ops.describe(x) + " has no rows along dimension " + dimension);
        }
        INDArrayIndex list = NDArrayIndex.indices(Shapes.widen(positions));
        return dimension == 1 ? x.get(list) : x.get(NDArrayIndex.all(), list);
    }

    public static INDArray pullRows(INDArray x, int dimension, int[] positions, char order) { return pullRows(x, dimension, positions).dup(order); }
    public static INDArray pullRows(INDArray x, INDArray result, int dimension, int... positions) { return result.assign(pullRows(x, dimension, positions)); }

    /** {@return a square matrix with a vector on its diagonal, or the diagonal of a matrix} */
    public static INDArray diag(INDArray x) { return x.isVectorOrScalar() ? Ops.call("diag", x.ravel()) : Ops.call("diagonal", x); }
    /** {@return a matrix with zeros below a diagonal} */
    public static INDArray triu(INDArray x, int above) { return x.putWhereWithMask(lower(x.size(-2), x.size(-1), above - 1), 0); }

    /** {@return a view with a new axis of size 1; as in ND4J, a negative one counts from the last that there is} */
    public static INDArray expandDims(INDArray x, int axis) {
        int place = axis < 0 ? axis + x.rank() : axis;
        if (place < 0 || place > x.rank()) {
            throw new IllegalArgumentException("cannot add axis " + axis + " to shape " + Ops.describe(x));
        }
        return x.reshape(x.ordering(), IntStream.rangeClosed(0, x.rank()).mapToLong(at -> at == place ? 1 : x.size(at < place ? at : at - 1)).toArray());
    }

    /** {@return a view without an axis of size 1} */
    public static INDArray squeeze(INDArray x, int axis) {
        if (x.size(axis) != 1) {
            throw new IllegalStateException("cannot squeeze axis " + axis + " of shape " + Ops.describe(x));
        }
        return x.reshape(x.ordering(), Ops.kept(x, axis));
    }

    /** {@return a view without any axis of size 1} */
    public static INDArray stripOnes(INDArray x) { return x.isVector() ? x : x.reshape(Arrays.stream(x.shape()).filter(size -> size != 1).toArray()); }
    /** {@return a view with an axis moved to the front} */
    public static INDArray rollAxis(INDArray x, int axis) { return rollAxis(x, axis, 0); }

    /** {@return a view with an axis moved to just before another} */
    public static INDArray rollAxis(INDArray x, int axis, int before) {
        int[] moved = Shapes.axes(x.rank(), axis);
        int[] others = Shapes.others(x.rank(), moved);
        int next = before < 0 ? before + x.rank() : before;
        int place = next > moved[0] ? next - 1 : next;
        return x.permute(IntStream.range(0, x.rank()).map(at -> at == place ? moved[0] : others[at < place ? at : at - 1]).toArray());
    }

    /** Reverses all the elements in place. */
    public static INDArray reverse(INDArray x) { return x.assign(Ops.call("reverse", x)); }
    /** Copies the first array into the second. */
    public static void copy(INDArray from, INDArray to) { to.assign(from); }
}
