package org.tensorite.nd4j.linalg.factory;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.memory.MemoryManager;
import org.tensorite.nd4j.linalg.api.memory.MemoryWorkspaceManager;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.ops.NDLinalg;
import org.tensorite.nd4j.linalg.factory.ops.NDMath;
import org.tensorite.nd4j.linalg.factory.ops.NDNN;
import org.tensorite.nd4j.linalg.indexing.BooleanIndexing;
import org.tensorite.nd4j.linalg.indexing.conditions.Conditions;
import org.tensorite.nd4j.support.Ops;
import org.tensorite.nd4j.support.Shapes;

/**
 * Makes, joins, sorts, multiplies, reads and writes arrays.
 *
 * <pre>{@code
 * INDArray rows = Nd4j.vstack(Nd4j.create(new double[] {3, 1}), Nd4j.ones(DataType.DOUBLE, 2));
 * Nd4j.argMax(rows, 1);   // [0, 0]
 * }</pre>
 */
public final class Nd4j extends Storing {
    /** How close two reals must be for {@code equals} and {@code eps}. */
    public static double EPS_THRESHOLD = 1e-5;
    public static final NDMath math = new NDMath();
    public static final NDLinalg linalg = new NDLinalg();
    public static final NDNN nn = new NDNN();

    private Nd4j() {}

    public static NDMath math() { return math; }
    public static NDLinalg linalg() { return linalg; }
    public static NDNN nn() { return nn; }
    public static BlasWrapper getBlasWrapper() { return new BlasWrapper(); }
    public static MemoryWorkspaceManager getWorkspaceManager() { return new MemoryWorkspaceManager(); }
    public static MemoryManager getMemoryManager() { return new MemoryManager(); }
    public static int sizeOfDataType() { return dataType().width(); }
    public static int sizeOfDataType(DataType type) { return type.width(); }
    public static long[] shape(INDArray x) { return x.shape(); }

    // The array's own methods.
    public static INDArray sum(INDArray x) { return x.sum(); }
    public static INDArray sum(INDArray x, int dimension) { return x.sum(dimension); }
    public static INDArray prod(INDArray x) { return x.prod(); }
    public static INDArray prod(INDArray x, int dimension) { return x.prod(dimension); }
    public static INDArray mean(INDArray x) { return x.mean(); }
    public static INDArray mean(INDArray x, int dimension) { return x.mean(dimension); }
    public static INDArray max(INDArray x) { return x.max(); }
    public static INDArray max(INDArray x, int dimension) { return x.max(dimension); }
    public static INDArray min(INDArray x) { return x.min(); }
    public static INDArray min(INDArray x, int dimension) { return x.min(dimension); }
    public static INDArray std(INDArray x) { return x.std(); }
    public static INDArray std(INDArray x, int dimension) { return x.std(dimension); }
    public static INDArray var(INDArray x) { return x.var(); }
    public static INDArray var(INDArray x, int dimension) { return x.var(dimension); }
    public static INDArray norm1(INDArray x) { return x.norm1(); }
    public static INDArray norm1(INDArray x, int dimension) { return x.norm1(dimension); }
    public static INDArray norm2(INDArray x) { return x.norm2(); }
    public static INDArray norm2(INDArray x, int dimension) { return x.norm2(dimension); }
    public static INDArray normmax(INDArray x) { return x.normmax(); }
    public static INDArray normmax(INDArray x, int dimension) { return x.normmax(dimension); }
    public static INDArray cumsum(INDArray x) { return x.cumsum(Integer.MAX_VALUE); }
    public static INDArray cumsum(INDArray x, int dimension) { return x.cumsum(dimension); }
    public static INDArray argMax(INDArray x, int... dimensions) { return x.argMax(dimensions); }
    public static INDArray argMin(INDArray x, int... dimensions) { return x.argMin(dimensions); }

    /** Sorts in place, along a dimension. */
    public static INDArray sort(INDArray x, int dimension, boolean ascending) { return x.assign(Ops.call("sort", x, dimension, !ascending)); }

    /** Sorts all the elements in place, as they are counted in the array's order. */
    public static INDArray sort(INDArray x, boolean ascending) {
        return x.assign(Ops.call("sort", x.ravel(x.ordering()), 0, !ascending).reshape(x.ordering(), x.shape()));
    }

    /** Sorts in place, and returns where each element came from, in the default type, and the array. */
    public static INDArray[] sortWithIndices(INDArray x, int dimension, boolean ascending) {
        return new INDArray[] {Ops.call("argsort", x, dimension, !ascending).castTo(dataType()), sort(x, dimension, ascending)};
    }

    /** {@return a copy with the rows in the order of one column} */
    public static INDArray sortRows(INDArray x, int column, boolean ascending) { return sortedBy(x, 0, x.getColumn(column), ascending); }
    /** {@return a copy with the columns in the order of one row} */
    public static INDArray sortColumns(INDArray x, int row, boolean ascending) { return sortedBy(x, 1, x.getRow(row), ascending); }

    private static INDArray sortedBy(INDArray x, int axis, INDArray keys, boolean ascending) {
        return Ops.call("gather", x, Ops.call("argsort", keys.ravel(), 0, !ascending), axis);
    }

    /**
     * With null for both arrays, the coordinates of the true elements: a vector for each axis. Otherwise, as in ND4J,
     * one array: {@code x}, with its elements under the mask replaced by the first of {@code y}'s in turn.
     */
    public static INDArray[] where(INDArray mask, INDArray x, INDArray y) {
        if (x == null && y == null) {
            return Ops.callForAll("unstack", Ops.call("nonzero", mask), 1);
        }
        INDArray places = Ops.call("nonzero", mask.ravel()).ravel();
        INDArray result = x.dup();
        for (long at = 0; at < places.length(); at++) {
            result.getScalar(places.getLong(at)).assign(y.ravel().getScalar(y.length() == 1 ? 0 : at));
        }
        return new INDArray[] {result};
    }

    /** Replaces each NaN by {@link #EPS_THRESHOLD}. */
    public static void clearNans(INDArray x) { BooleanIndexing.replaceWhere(x, EPS_THRESHOLD, Conditions.isNan()); }

    /** {@return the product of two matrices, either of which may be transposed first} */
    public static INDArray gemm(INDArray a, INDArray b, boolean transposeA, boolean transposeB) {
        char order = a.ordering() == 'c' && b.ordering() == 'c' ? 'c' : 'f';
        return (transposeA ? a.transpose() : a).mmul(transposeB ? b.transpose() : b, order);
    }

    /** Gives {@code c} the product times {@code alpha}, plus its own elements times {@code beta}, and returns it. */
    public static INDArray gemm(INDArray a, INDArray b, INDArray c, boolean transposeA, boolean transposeB, double alpha, double beta) {
        INDArray product = (transposeA ? a.transpose() : a).mmul(transposeB ? b.transpose() : b, c.ordering());
        if (!product.equalShapes(c)) {
            throw new IllegalStateException("a product of shape " + Ops.describe(product) + " does not fit " + Ops.describe(c));
        }
        product = alpha == 1 ? product : product.muli(alpha);
        return beta == 0 ? c.assign(product) : c.muli(beta).addi(product);
    }

    /** {@return the products of the matrices in the last two axes} */
    public static INDArray matmul(INDArray a, INDArray b, boolean transposeA, boolean transposeB, boolean transposeResult) {
        INDArray product = a.isMatrix() && b.isMatrix() ? gemm(a, b, transposeA, transposeB)
                : a.rank() < 2 || b.rank() < 2 ? Ops.call("dot", a, b) : Ops.call("matMul", a, b, transposeA, transposeB);
        return transposeResult ? product.swapAxes(-1, -2).dup() : product;
    }

    public static INDArray matmul(INDArray a, INDArray b) { return matmul(a, b, false, false, false); }
    public static INDArray matmul(INDArray a, INDArray b, INDArray result) { return result.assign(matmul(a, b)); }

    /** {@return the sums of products over pairs of axes: those of {@code a}, and then those of {@code b}} */
    public static INDArray tensorMmul(INDArray a, INDArray b, int[][] axes) {
        long[] shape = LongStream.concat(Arrays.stream(Ops.kept(a, axes[0])), Arrays.stream(Ops.kept(b, axes[1]))).toArray();
        return summedLast(a, axes[0]).mmul(summedLast(b, axes[1]).transpose(), 'c').reshape(shape);
    }

    public static INDArray tensorMmul(INDArray a, INDArray b, INDArray result, int[][] axes) { return result.assign(tensorMmul(a, b, axes)); }

    private static INDArray summedLast(INDArray x, int[] axes) {
        IntStream kept = Arrays.stream(Shapes.others(x.rank(), Shapes.axes(x.rank(), axes)));
        int[] order = IntStream.concat(kept, Arrays.stream(axes).map(axis -> Math.floorMod(axis, x.rank()))).toArray();
        return x.permute(order).reshape(x.tensorsAlongDimension(axes), -1);
    }
}
