package org.tensorite.nd4j.linalg.factory.ops;

import org.tensorite.StridedArray.Function;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.linalg.ops.transforms.Transforms;
import org.tensorite.nd4j.support.Ops;
import org.tensorite.nd4j.support.Shapes;

/** {@code Nd4j.math()}: other names for {@link Transforms} and the array's own methods. Each gives a new array. */
public final class NDMath {
    public NDMath() {}

    public INDArray abs(INDArray x) { return Transforms.abs(x); }
    public INDArray neg(INDArray x) { return Transforms.neg(x); }
    public INDArray sign(INDArray x) { return Transforms.sign(x); }
    public INDArray floor(INDArray x) { return Transforms.floor(x); }
    public INDArray ceil(INDArray x) { return Transforms.ceil(x); }
    public INDArray round(INDArray x) { return Transforms.round(x); }
    public INDArray sqrt(INDArray x) { return Transforms.sqrt(x); }
    public INDArray exp(INDArray x) { return Transforms.exp(x); }
    public INDArray expm1(INDArray x) { return Transforms.expm1(x); }
    public INDArray log(INDArray x) { return Transforms.log(x); }
    public INDArray log1p(INDArray x) { return Transforms.log1p(x); }
    public INDArray sin(INDArray x) { return Transforms.sin(x); }
    public INDArray cos(INDArray x) { return Transforms.cos(x); }
    public INDArray tan(INDArray x) { return Transforms.tan(x); }
    public INDArray asin(INDArray x) { return Transforms.asin(x); }
    public INDArray acos(INDArray x) { return Transforms.acos(x); }
    public INDArray atan(INDArray x) { return Transforms.atan(x); }
    public INDArray sinh(INDArray x) { return Transforms.sinh(x); }
    public INDArray cosh(INDArray x) { return Transforms.cosh(x); }
    public INDArray tanh(INDArray x) { return Transforms.tanh(x); }
    public INDArray atanh(INDArray x) { return Transforms.atanh(x); }
    public INDArray isMax(INDArray x) { return Transforms.isMax(x, DataType.BOOL); }
    public INDArray square(INDArray x) { return Ops.map(Ops.blank(x.dataType(), x), Function.SQUARE, x); }
    public INDArray rsqrt(INDArray x) { return Ops.map(Ops.blank(Ops.fractional(x), x), Function.RSQRT, x); }
    public INDArray reciprocal(INDArray x) { return Ops.map(Ops.blank(x.dataType(), x), Function.RECIPROCAL, x); }
    public INDArray asinh(INDArray x) { return Ops.map(Ops.blank(Ops.fractional(x), x), Function.ASINH, x); }
    public INDArray acosh(INDArray x) { return Ops.map(Ops.blank(Ops.fractional(x), x), Function.ACOSH, x); }
    public INDArray erf(INDArray x) { return Ops.map(Ops.blank(Ops.fractional(x), x), Function.ERF, x); }
    public INDArray isFinite(INDArray x) { return Ops.map(Ops.blank(DataType.BOOL, x), Function.IS_FINITE, x); }
    public INDArray isNaN(INDArray x) { return x.isNaN(); }
    public INDArray isInfinite(INDArray x) { return x.isInfinite(); }
    public INDArray cube(INDArray x) { return square(x).muli(x); }
    public INDArray log(INDArray x, double base) { return Transforms.log(x, base); }
    public INDArray step(INDArray x, double cutoff) { return x.gt(cutoff).castTo(x.dataType()); }
    public INDArray clipByValue(INDArray x, double low, double high) { return Transforms.min(Transforms.max(x, low), high, false); }

    public INDArray add(INDArray x, INDArray y) { return x.add(y); }
    public INDArray add(INDArray x, double y) { return x.addi(y, x.ulike()); }
    public INDArray sub(INDArray x, INDArray y) { return x.sub(y); }
    public INDArray sub(INDArray x, double y) { return x.subi(y, x.ulike()); }
    public INDArray mul(INDArray x, INDArray y) { return x.mul(y); }
    public INDArray mul(INDArray x, double y) { return x.muli(y, x.ulike()); }
    public INDArray div(INDArray x, INDArray y) { return x.div(y); }
    public INDArray div(INDArray x, double y) { return x.divi(y, x.ulike()); }
    public INDArray rsub(INDArray x, INDArray y) { return x.rsub(y); }
    public INDArray rsub(INDArray x, double y) { return x.rsubi(y, x.ulike()); }
    public INDArray rdiv(INDArray x, INDArray y) { return x.rdiv(y); }
    public INDArray rdiv(INDArray x, double y) { return x.rdivi(y, x.ulike()); }
    public INDArray max(INDArray x, INDArray y) { return Transforms.max(x, y); }
    public INDArray min(INDArray x, INDArray y) { return Transforms.min(x, y); }
    public INDArray pow(INDArray x, INDArray y) { return Transforms.pow(x, y); }
    public INDArray and(INDArray x, INDArray y) { return Transforms.and(x, y); }
    public INDArray or(INDArray x, INDArray y) { return Transforms.or(x, y); }
    public INDArray xor(INDArray x, INDArray y) { return Transforms.xor(x, y); }
    public INDArray cross(INDArray x, INDArray y) { return Transforms.cross(x, y); }
    public INDArray pow(INDArray x, double y) { return Transforms.pow(x, y); }
    public INDArray atan2(INDArray x, INDArray y) { return Ops.call("atan2", x, y); }
    public INDArray floorDiv(INDArray x, INDArray y) { return Ops.call("floorDiv", x, y); }
    public INDArray floorMod(INDArray x, INDArray y) { return Ops.call("mod", x, y); }
    public INDArray mod(INDArray x, INDArray y) { return Ops.call("mod", x, y); }
    public INDArray squaredDifference(INDArray x, INDArray y) { return Ops.call("squaredDifference", x, y); }

    // Along dimensions: all of them, if none is given.
    public INDArray sum(INDArray x, int... dimensions) { return x.sum(dimensions); }
    public INDArray sum(INDArray x, boolean keepDims, int... dimensions) { return x.sum(keepDims, dimensions); }
    public INDArray prod(INDArray x, int... dimensions) { return x.prod(dimensions); }
    public INDArray prod(INDArray x, boolean keepDims, int... dimensions) { return x.prod(keepDims, dimensions); }
    public INDArray mean(INDArray x, int... dimensions) { return x.mean(dimensions); }
    public INDArray mean(INDArray x, boolean keepDims, int... dimensions) { return x.mean(keepDims, dimensions); }
    public INDArray norm1(INDArray x, int... dimensions) { return x.norm1(dimensions); }
    public INDArray norm1(INDArray x, boolean keepDims, int... dimensions) { return x.norm1(keepDims, dimensions); }
    public INDArray norm2(INDArray x, int... dimensions) { return x.norm2(dimensions); }
    public INDArray norm2(INDArray x, boolean keepDims, int... dimensions) { return x.norm2(keepDims, dimensions); }
    public INDArray normMax(INDArray x, int... dimensions) { return x.normmax(dimensions); }
    public INDArray normMax(INDArray x, boolean keepDims, int... dimensions) { return x.normmax(keepDims, dimensions); }
    public INDArray reduceMax(INDArray x, int... dimensions) { return x.max(dimensions); }
    public INDArray reduceMax(INDArray x, boolean keepDims, int... dimensions) { return x.max(keepDims, dimensions); }
    public INDArray reduceMin(INDArray x, int... dimensions) { return x.min(dimensions); }
    public INDArray reduceMin(INDArray x, boolean keepDims, int... dimensions) { return x.min(keepDims, dimensions); }
    public INDArray asum(INDArray x, int... dimensions) { return abs(x).sum(dimensions); }
    public INDArray squaredNorm(INDArray x, int... dimensions) { return square(x).sum(dimensions); }
    public INDArray countNonZero(INDArray x, int... dimensions) { return x.neq(0).castTo(DataType.LONG).sum(dimensions); }
    public INDArray countZero(INDArray x, int... dimensions) { return x.eq(0).castTo(DataType.LONG).sum(dimensions); }
    public INDArray entropy(INDArray x, int... dimensions) { return x.entropy(dimensions); }
    public INDArray logSumExp(INDArray x, int... dimensions) { return Ops.call("logSumExp", x, Shapes.axes(x.rank(), dimensions)); }
    public INDArray euclideanDistance(INDArray x, INDArray y, int... dimensions) { return x.sub(y).norm2(dimensions); }
    public INDArray manhattanDistance(INDArray x, INDArray y, int... dimensions) { return x.sub(y).norm1(dimensions); }
    public INDArray cosineSimilarity(INDArray x, INDArray y, int... dimensions) { return x.mul(y).sum(dimensions).divi(x.norm2(dimensions)).divi(y.norm2(dimensions)); }
    public INDArray cosineDistance(INDArray x, INDArray y, int... dimensions) { return cosineSimilarity(x, y, dimensions).rsubi(1); }

    /** {@return a mean of 0 and a deviation of 1 along the dimensions, or zeros where all are equal} */
    public INDArray standardize(INDArray x, int... dimensions) {
        return Ops.call("divNoNan", x.sub(x.mean(true, dimensions)), x.std(false, true, dimensions));
    }

    public INDArray eye(int size) { return Nd4j.eye(size); }
    public INDArray eye(int rows, int columns) { return Nd4j.triu(Nd4j.tri(rows, columns), 0); }
    public INDArray diag(INDArray x) { return Nd4j.linalg.diag(x); }
    public INDArray diagPart(INDArray x) { return Nd4j.linalg.diag_part(x); }
    public INDArray trace(INDArray x) { return Ops.call("trace", x).castTo(x.dataType()); }
    public INDArray matrixDeterminant(INDArray x) { return Nd4j.linalg.matrixDeterminant(x); }
    public INDArray matrixInverse(INDArray x) { return Nd4j.linalg.matrixInverse(x); }
}
