package org.tensorite.nd4j.linalg.ops.transforms;

import java.util.function.BinaryOperator;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.support.Ops;

/** The part of {@link Transforms} that compares arrays of equal length as vectors. */
public abstract class Distances {
    Distances() {}

    private static INDArray reals(INDArray x) { return x.castTo(Ops.fractional(x)); }
    private static double rounded(INDArray x, double value) { return Nd4j.scalar(Ops.fractional(x), value).getDouble(0); }

    private static INDArray beside(INDArray x, INDArray y) {
        if (x.length() != y.length()) {
            throw new IllegalStateException("the shapes " + Ops.describe(x) + " and " + Ops.describe(y) + " differ in length");
        }
        return y.castTo(Ops.fractional(x)).reshape(x.shape());
    }

    /** {@return the sum of products, as a scalar} */
    public static INDArray dot(INDArray x, INDArray y) { return Ops.call("dot", reals(x).ravel(), beside(x, y).ravel()); }
    public static double euclideanDistance(INDArray x, INDArray y) { return reals(x).sub(beside(x, y)).norm2Number().doubleValue(); }
    public static double manhattanDistance(INDArray x, INDArray y) { return reals(x).sub(beside(x, y)).norm1Number().doubleValue(); }
    public static double cosineSim(INDArray x, INDArray y) { return rounded(x, dot(x, y).getDouble(0) / Math.sqrt(dot(x, x).getDouble(0)) / Math.sqrt(dot(y, y).getDouble(0))); }
    public static double cosineDistance(INDArray x, INDArray y) { return rounded(x, 1 - cosineSim(x, y)); }
    /** {@return the share of the elements that differ} */
    public static double hammingDistance(INDArray x, INDArray y) { return reals(x).neq(beside(x, y)).castTo(Ops.fractional(x)).meanNumber().doubleValue(); }

    /** {@return one less the sum of the lesser of each pair over the sum of the greater} */
    public static double jaccardDistance(INDArray x, INDArray y) {
        return Transforms.min(reals(x), beside(x, y)).sum().divi(Transforms.max(reals(x), beside(x, y)).sum()).rsubi(1).getDouble(0);
    }

    /** {@return the cross product of vectors of three, along the last axis} */
    public static INDArray cross(INDArray x, INDArray y) {
        if (x.size(-1) != 3 || !x.equalShapes(y)) {
            throw new IllegalArgumentException("the shapes " + Ops.describe(x) + " and " + Ops.describe(y) + " do not hold vectors of three");
        }
        return turned(x.mul(turned(y)).subi(turned(x).muli(y)));
    }

    private static INDArray turned(INDArray x) { return Ops.call("gather", x, new int[] {1, 2, 0}, -1); }

    /** Differences, which unlike a matrix product lose no digits between close rows. */
    private static INDArray pairs(INDArray x, INDArray y, int[] dimensions, BinaryOperator<INDArray> measure) {
        INDArray left = Ops.rows(reals(x), dimensions);
        INDArray right = Ops.rows(y.castTo(left.dataType()), dimensions);
        INDArray all = Ops.blank(left.dataType(), new long[] {left.size(0), right.size(0)}, 'c');
        for (long row = 0; row < left.size(0); row++) {
            all.getRow(row).assign(measure.apply(left.getRow(row), right));
        }
        return all;
    }

    // A row for each tensor of x along the dimensions, and a column for each of y.
    public static INDArray allEuclideanDistances(INDArray x, INDArray y, int... dimensions) { return pairs(x, y, dimensions, (one, all) -> all.sub(one).norm2(1)); }
    public static INDArray allManhattanDistances(INDArray x, INDArray y, int... dimensions) { return pairs(x, y, dimensions, (one, all) -> all.sub(one).norm1(1)); }
    public static INDArray allCosineDistances(INDArray x, INDArray y, int... dimensions) { return allCosineSimilarities(x, y, dimensions).rsubi(1); }

    public static INDArray allCosineSimilarities(INDArray x, INDArray y, int... dimensions) {
        INDArray left = Ops.rows(reals(x), dimensions);
        INDArray right = Ops.rows(y.castTo(left.dataType()), dimensions);
        return left.mmul(right.transpose(), 'c').divi(left.norm2(true, 1)).divi(right.norm2(1));
    }
}
