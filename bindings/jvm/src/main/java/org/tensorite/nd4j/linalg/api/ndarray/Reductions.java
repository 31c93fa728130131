package org.tensorite.nd4j.linalg.api.ndarray;

import java.util.Arrays;
import org.tensorite.StridedArray;
import org.tensorite.StridedArray.Function;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.exception.ND4JIllegalStateException;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.linalg.ops.transforms.Transforms;
import org.tensorite.nd4j.support.Ops;
import org.tensorite.nd4j.support.Shapes;

/**
 * The part of {@link INDArray} that combines elements along dimensions: all of them, if none is given.
 *
 * <p>Sums, products and extremes keep the type. Other results of integers have the default floating-point type. A
 * method that ends in {@code Number} reduces everything to a {@code Double}.
 */
abstract class Reductions extends Comparisons {
    Reductions(StridedArray array, char order, boolean view) { super(array, order, view); }

    /** Null for all of them, which the engine takes at any rank. */
    private int[] along(String op, int[] dimensions) {
        requireNumbers(op, op.equals("sum"));
        int[] axes = Shapes.axes(rank(), dimensions);
        return axes.length == rank() ? null : axes;
    }

    private INDArray reduce(String op, boolean keepDims, int[] dimensions) {
        return Ops.call(op, self(), along(op, dimensions), keepDims).castTo(dataType());
    }

    /** ND4J passes over NaN, which the engine keeps. */
    private INDArray extreme(String op, boolean keepDims, int[] dimensions) {
        INDArray result = reduce(op, keepDims, dimensions);
        return result.hasNaN() ? withoutNaN(op.equals("max")).reduce(op, keepDims, dimensions) : result;
    }

    /** For a result in C order. */
    final boolean hasNaN() {
        for (long position = isR() ? length() - 1 : -1; position >= 0; position--) {
            if (Double.isNaN(array.getDouble(position))) {
                return true;
            }
        }
        return false;
    }

    private Reductions withoutNaN(boolean lowest) {
        return putWhereWithMask(isNaN(), lowest ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY);
    }

    /** As in ND4J, one integer stays a {@code Long}. */
    private Number number(INDArray result) { return isScalar() ? getNumber(0) : (Number) result.getDouble(0); }

    /** ND4J's norms and spreads across a row or a column vector keep its shape. */
    private boolean keeps(boolean keepDims, int[] axes) { return keepDims || (axes != null && isVector() && length() == tensorsAlongDimension(axes)); }

    /** Integers as doubles, which hold them best. */
    private INDArray reals() { return isR() ? self() : castTo(DataType.DOUBLE); }

    private INDArray statistic(String op, Object... arguments) {
        return Ops.call(op, reals(), arguments).castTo(Ops.fractional(self()));
    }

    private INDArray magnitudes() {
        requireNumbers("abs", false);
        return Ops.map(Ops.blank(dataType(), self()), Function.ABS, self());
    }

    public INDArray sum(int... dimensions) { return sum(false, dimensions); }
    public INDArray sum(boolean keepDims, int... dimensions) { return reduce("sum", keepDims, dimensions); }
    public INDArray sum(INDArray result, int... dimensions) { return result.assign(sum(dimensions)); }
    public INDArray sum(INDArray result, boolean keepDims, int... dimensions) { return result.assign(sum(keepDims, dimensions)); }
    public Number sumNumber() { return number(sum()); }
    public INDArray prod(int... dimensions) { return prod(false, dimensions); }
    public INDArray prod(boolean keepDims, int... dimensions) { return reduce("prod", keepDims, dimensions); }
    public Number prodNumber() { return number(prod()); }
    public INDArray max(int... dimensions) { return max(false, dimensions); }
    public INDArray max(boolean keepDims, int... dimensions) { return extreme("max", keepDims, dimensions); }
    public Number maxNumber() { return number(max()); }
    public INDArray min(int... dimensions) { return min(false, dimensions); }
    public INDArray min(boolean keepDims, int... dimensions) { return extreme("min", keepDims, dimensions); }
    public Number minNumber() { return number(min()); }
    public INDArray mean(int... dimensions) { return mean(false, dimensions); }
    public INDArray mean(boolean keepDims, int... dimensions) { return statistic("mean", along("mean", dimensions), keepDims); }
    public INDArray mean(INDArray result, int... dimensions) { return result.assign(mean(dimensions)); }
    public INDArray mean(INDArray result, boolean keepDims, int... dimensions) { return result.assign(mean(keepDims, dimensions)); }
    public Number meanNumber() { return number(mean()); }

    // Of the magnitudes.
    public INDArray amax(int... dimensions) { return magnitudes().max(dimensions); }
    public Number amaxNumber() { return amax().getDouble(0); }
    public INDArray amin(int... dimensions) { return magnitudes().min(dimensions); }
    public Number aminNumber() { return amin().getDouble(0); }
    public INDArray amean(int... dimensions) { return magnitudes().mean(dimensions); }
    public Number ameanNumber() { return amean().getDouble(0); }

    private INDArray norm(double power, boolean keepDims, int[] dimensions) {
        int[] axes = along("norm", dimensions);
        if (axes != null && axes.length == 2) {
            // The engine would take two axes for those of matrices. A repeated one makes them a list again.
            axes = new int[] {axes[0], axes[1], axes[1]};
        }
        return statistic("norm", power, axes, keeps(keepDims, axes));
    }

    public INDArray norm1(int... dimensions) { return norm1(false, dimensions); }
    public INDArray norm1(boolean keepDims, int... dimensions) { return norm(1, keepDims, dimensions); }
    public Number norm1Number() { return norm1().getDouble(0); }
    public INDArray norm2(int... dimensions) { return norm2(false, dimensions); }
    public INDArray norm2(boolean keepDims, int... dimensions) { return norm(2, keepDims, dimensions); }
    public Number norm2Number() { return norm2().getDouble(0); }
    public INDArray normmax(int... dimensions) { return normmax(false, dimensions); }
    public INDArray normmax(boolean keepDims, int... dimensions) { return norm(Double.POSITIVE_INFINITY, keepDims, dimensions); }
    public Number normmaxNumber() { return normmax().getDouble(0); }
    public double distance1(INDArray other) { return Transforms.manhattanDistance(self(), other); }
    public double distance2(INDArray other) { return Transforms.euclideanDistance(self(), other); }
    public double squaredDistance(INDArray other) { return Math.pow(distance2(other), 2); }

    /** One element has no spread, corrected or not. */
    private INDArray spread(String op, boolean biasCorrected, boolean keepDims, int[] dimensions) {
        int[] axes = along(op, dimensions);
        return statistic(op, axes, keeps(keepDims, axes), biasCorrected && length() > tensorsAlongDimension(dimensions) ? 1 : 0);
    }

    // Bias-corrected, unless told otherwise: over the count less one.
    public INDArray std(int... dimensions) { return std(true, dimensions); }
    public INDArray std(boolean biasCorrected, int... dimensions) { return std(biasCorrected, false, dimensions); }
    public INDArray std(boolean biasCorrected, boolean keepDims, int... dimensions) { return spread("std", biasCorrected, keepDims, dimensions); }
    public Number stdNumber() { return stdNumber(true); }
    public Number stdNumber(boolean biasCorrected) { return std(biasCorrected).getDouble(0); }
    public INDArray var(int... dimensions) { return var(true, dimensions); }
    public INDArray var(boolean biasCorrected, int... dimensions) { return spread("var", biasCorrected, false, dimensions); }
    public Number varNumber() { return var().getDouble(0); }

    // Minus the sum of x log x.
    public INDArray entropy(int... dimensions) { return Transforms.log(castTo(Ops.fractional(self()))).muli(self()).sum(dimensions).negi(); }
    public Number entropyNumber() { return entropy().getDouble(0); }
    public INDArray shannonEntropy(int... dimensions) { return entropy(dimensions).divi(Math.log(2)); }
    public Number shannonEntropyNumber() { return shannonEntropy().getDouble(0); }
    public INDArray logEntropy(int... dimensions) { return Transforms.log(entropy(dimensions), false); }
    public Number logEntropyNumber() { return logEntropy().getDouble(0); }

    /** ND4J's percentile lies at that share of the count plus one, where the engine's lies at one of the count less one. */
    private INDArray quantile(Number percent, int[] dimensions) {
        int[] axes = along("percentile", dimensions);
        if (!(percent.doubleValue() >= 0 && percent.doubleValue() <= 100)) {
            throw new ND4JIllegalStateException("a percentile lies from 0 to 100, but is " + percent);
        }
        long count = length() / tensorsAlongDimension(dimensions);
        double share = count == 1 ? 0 : (percent.doubleValue() / 100 * (count + 1) - 1) / (count - 1);
        return Ops.call("quantile", castTo(DataType.DOUBLE), Math.max(0, Math.min(share, 1)), axes);
    }

    /** {@return one percentile for each tensor along the dimensions, as a vector of the default floating-point type} */
    public INDArray percentile(Number percent, int... dimensions) { return quantile(percent, dimensions).castTo(Nd4j.defaultFloatingPointType()).ravel(); }
    public Number percentileNumber(Number percent) { return quantile(percent, null).getDouble(0); }
    public INDArray median(int... dimensions) { return dimensions.length == 0 ? Nd4j.scalar(dataType(), medianNumber()) : percentile(50, dimensions); }
    public Number medianNumber() { return number(quantile(50, null)); }

    /** {@return the {@code LONG} position of the first largest element, counted in C order over the dimensions} */
    public INDArray argMax(int... dimensions) { return position("argMax", dimensions); }
    /** {@return the {@code LONG} position of the first smallest element, counted in C order over the dimensions} */
    public INDArray argMin(int... dimensions) { return position("argMin", dimensions); }

    private INDArray position(String op, int[] dimensions) {
        along(op, dimensions);
        INDArray rows = Ops.rows(self(), dimensions);
        // A transposed matrix is read where it lies.
        INDArray found = rows.array.stride(0) < rows.array.stride(1) ? Ops.call(op, rows.transpose(), 0) : Ops.call(op, rows, 1);
        for (long row = 0; row < found.length(); row++) {
            if (Double.isNaN(rows.getDouble(row, found.getLong(row)))) {
                return withoutNaN(op.equals("argMax")).position(op, dimensions);
            }
        }
        return Ops.wrap(found.reshape(Ops.kept(self(), dimensions)).array);
    }

    /** {@return running sums along a dimension; a vector's run along it, and {@code Integer.MAX_VALUE} flattens} */
    public INDArray cumsum(int dimension) {
        requireNumbers("cumsum", true);
        boolean flat = isVectorOrScalar() || isEmpty() || dimension == Integer.MAX_VALUE;
        INDArray sums = Ops.call("cumsum", flat ? ravel() : self(), flat ? 0 : axis(dimension)).castTo(dataType());
        return Arrays.equals(sums.shape(), shape()) || !isVectorOrScalar() ? sums : sums.reshape(shape());
    }

    public INDArray cumsumi(int dimension) { return assign(cumsum(dimension)); }
}
