package org.tensorite.nd4j.linalg.ops.transforms;

import java.util.Locale;
import org.tensorite.StridedArray.Function;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.linalg.inverse.InvertMatrix;
import org.tensorite.nd4j.support.Ops;

/**
 * Functions of each element. Each gives a new array, or with {@code copy} false writes into its first operand.
 *
 * <pre>{@code
 * INDArray y = Transforms.sigmoid(x);
 * Transforms.max(y, 0.5, false);
 * }</pre>
 */
public final class Transforms extends Distances {
    private Transforms() {}

    private static INDArray target(INDArray x, boolean copy) { return copy ? Ops.blank(x.dataType(), x) : x; }
    private static INDArray of(Function function, INDArray x, boolean copy) { return Ops.map(target(x, copy), function, x); }

    private static INDArray of(Function function, INDArray x, Object y, boolean copy) {
        long[] shape = y instanceof INDArray other ? Ops.broadcast(function.name().toLowerCase(Locale.ROOT), x, other) : x.shape();
        boolean isExtreme = y instanceof INDArray && (function == Function.MAX || function == Function.MIN);
        return Ops.map(copy ? Ops.blank(x.dataType(), shape, isExtreme ? 'c' : x.ordering()) : x, function, x, y);
    }

    private static INDArray reals(Object op, INDArray x) {
        if (!x.isR()) {
            throw new IllegalArgumentException(op.toString().toLowerCase(Locale.ROOT) + " does not take " + x.dataType() + "; use castTo first");
        }
        return x;
    }

    private static INDArray ofReals(Function function, INDArray x, boolean copy) { return of(function, reals(function, x), copy); }

    public static INDArray abs(INDArray x) { return abs(x, true); }
    public static INDArray abs(INDArray x, boolean copy) { return of(Function.ABS, x, copy); }
    public static INDArray neg(INDArray x) { return neg(x, true); }
    public static INDArray neg(INDArray x, boolean copy) { return of(Function.NEG, x, copy); }
    public static INDArray sign(INDArray x) { return sign(x, true); }
    public static INDArray sign(INDArray x, boolean copy) { return of(Function.SIGN, x, copy); }
    public static INDArray floor(INDArray x) { return floor(x, true); }
    public static INDArray floor(INDArray x, boolean copy) { return of(Function.FLOOR, x, copy); }
    public static INDArray ceil(INDArray x) { return ceil(x, true); }
    public static INDArray ceil(INDArray x, boolean copy) { return of(Function.CEIL, x, copy); }
    public static INDArray sqrt(INDArray x) { return sqrt(x, true); }
    public static INDArray sqrt(INDArray x, boolean copy) { return ofReals(Function.SQRT, x, copy); }
    public static INDArray exp(INDArray x) { return exp(x, true); }
    public static INDArray exp(INDArray x, boolean copy) { return ofReals(Function.EXP, x, copy); }
    public static INDArray expm1(INDArray x) { return expm1(x, true); }
    public static INDArray expm1(INDArray x, boolean copy) { return ofReals(Function.EXPM1, x, copy); }
    public static INDArray log(INDArray x) { return log(x, true); }
    public static INDArray log(INDArray x, boolean copy) { return ofReals(Function.LOG, x, copy); }
    public static INDArray log1p(INDArray x) { return log1p(x, true); }
    public static INDArray log1p(INDArray x, boolean copy) { return ofReals(Function.LOG1P, x, copy); }
    public static INDArray sin(INDArray x) { return sin(x, true); }
    public static INDArray sin(INDArray x, boolean copy) { return ofReals(Function.SIN, x, copy); }
    public static INDArray cos(INDArray x) { return cos(x, true); }
    public static INDArray cos(INDArray x, boolean copy) { return ofReals(Function.COS, x, copy); }
    public static INDArray tan(INDArray x) { return tan(x, true); }
    public static INDArray tan(INDArray x, boolean copy) { return ofReals(Function.TAN, x, copy); }
    public static INDArray asin(INDArray x) { return asin(x, true); }
    public static INDArray asin(INDArray x, boolean copy) { return ofReals(Function.ASIN, x, copy); }
    public static INDArray acos(INDArray x) { return acos(x, true); }
    public static INDArray acos(INDArray x, boolean copy) { return ofReals(Function.ACOS, x, copy); }
    public static INDArray atan(INDArray x) { return atan(x, true); }
    public static INDArray atan(INDArray x, boolean copy) { return ofReals(Function.ATAN, x, copy); }
    public static INDArray sinh(INDArray x) { return sinh(x, true); }
    public static INDArray sinh(INDArray x, boolean copy) { return ofReals(Function.SINH, x, copy); }
    public static INDArray cosh(INDArray x) { return cosh(x, true); }
    public static INDArray cosh(INDArray x, boolean copy) { return ofReals(Function.COSH, x, copy); }
    public static INDArray tanh(INDArray x) { return tanh(x, true); }
    public static INDArray tanh(INDArray x, boolean copy) { return ofReals(Function.TANH, x, copy); }
    public static INDArray atanh(INDArray x) { return atanh(x, true); }
    public static INDArray atanh(INDArray x, boolean copy) { return ofReals(Function.ATANH, x, copy); }
    public static INDArray sigmoid(INDArray x) { return sigmoid(x, true); }
    public static INDArray sigmoid(INDArray x, boolean copy) { return ofReals(Function.SIGMOID, x, copy); }
    public static INDArray elu(INDArray x) { return elu(x, true); }
    public static INDArray elu(INDArray x, boolean copy) { return ofReals(Function.ELU, x, copy); }
    public static INDArray softPlus(INDArray x) { return softPlus(x, true); }
    public static INDArray softPlus(INDArray x, boolean copy) { return ofReals(Function.SOFTPLUS, x, copy); }
    public static INDArray log(INDArray x, double base) { return log(x, base, true); }
    public static INDArray log(INDArray x, double base, boolean copy) { return log(x, copy).divi(Math.log(base)); }

    /** {@return the nearest whole numbers; halves go away from zero} */
    public static INDArray round(INDArray x) { return round(x, true); }

    public static INDArray round(INDArray x, boolean copy) {
        INDArray whole = floor(abs(x), false);
        return x.isR() ? whole.addi(abs(x).subi(whole).gte(0.5)).muli(sign(x), target(x, copy)) : identity(x, copy);
    }

    // With a number or an array that broadcasts.
    public static INDArray max(INDArray x, double y) { return max(x, y, true); }
    public static INDArray max(INDArray x, double y, boolean copy) { return of(Function.MAX, x, y, copy); }
    public static INDArray max(INDArray x, INDArray y) { return max(x, y, true); }
    public static INDArray max(INDArray x, INDArray y, boolean copy) { return of(Function.MAX, x, y, copy); }
    public static INDArray min(INDArray x, double y) { return min(x, y, true); }
    public static INDArray min(INDArray x, double y, boolean copy) { return of(Function.MIN, x, y, copy); }
    public static INDArray min(INDArray x, INDArray y) { return min(x, y, true); }
    public static INDArray min(INDArray x, INDArray y, boolean copy) { return of(Function.MIN, x, y, copy); }
    public static INDArray pow(INDArray x, Number y) { return pow(x, y, true); }
    public static INDArray pow(INDArray x, Number y, boolean copy) { return y.doubleValue() == 2 ? of(Function.SQUARE, x, copy) : of(Function.POW, x, y, copy); }
    public static INDArray pow(INDArray x, INDArray y) { return pow(x, y, true); }
    public static INDArray pow(INDArray x, INDArray y, boolean copy) { return of(Function.POW, x, y, copy); }
    /** {@return the angle of each point {@code (x, y)}} */
    public static INDArray atan2(INDArray x, INDArray y) { return of(Function.ATAN2, reals("atan2", y), x, true); }

    private static INDArray clip(INDArray x, double low, double high, boolean copy) { return min(max(x, low, copy), high, false); }

    // Activations. Softmax runs along the last axis.
    public static INDArray relu(INDArray x) { return relu(x, true); }
    public static INDArray relu(INDArray x, boolean copy) { return max(x, 0, copy); }
    public static INDArray relu6(INDArray x) { return relu6(x, true); }
    public static INDArray relu6(INDArray x, boolean copy) { return clip(x, 0, 6, copy); }
    public static INDArray hardTanh(INDArray x) { return hardTanh(x, true); }
    public static INDArray hardTanh(INDArray x, boolean copy) { return clip(x, -1, 1, copy); }
    public static INDArray hardSigmoid(INDArray x) { return hardSigmoid(x, true); }
    public static INDArray hardSigmoid(INDArray x, boolean copy) { return clip(x.mul(0.2, target(x, copy)).addi(0.5), 0, 1, false); }
    public static INDArray leakyRelu(INDArray x) { return leakyRelu(x, true); }
    public static INDArray leakyRelu(INDArray x, boolean copy) { return leakyRelu(x, 0.01, copy); }
    public static INDArray step(INDArray x) { return step(x, true); }
    public static INDArray step(INDArray x, boolean copy) { return target(x, copy).assign(x.gt(0)); }
    public static INDArray softsign(INDArray x) { return softsign(x, true); }
    public static INDArray softsign(INDArray x, boolean copy) { return x.div(abs(x).addi(1), target(x, copy)); }
    public static INDArray sigmoidDerivative(INDArray x) { return sigmoidDerivative(x, true); }
    public static INDArray sigmoidDerivative(INDArray x, boolean copy) { return timesOneMinus(sigmoid(x, copy), false); }
    public static INDArray hardTanhDerivative(INDArray x) { return hardTanhDerivative(x, true); }
    public static INDArray hardTanhDerivative(INDArray x, boolean copy) { return target(x, copy).assign(abs(x).lte(1)); }
    public static INDArray softsignDerivative(INDArray x) { return softsignDerivative(x, true); }
    public static INDArray softsignDerivative(INDArray x, boolean copy) { return pow(abs(x, copy).addi(1), -2, false); }
    public static INDArray softmax(INDArray x) { return softmax(x, true); }
    public static INDArray softmax(INDArray x, boolean copy) { return target(x, copy).assign(Ops.call("softmax", reals("softmax", x))); }
    public static INDArray identity(INDArray x) { return identity(x, true); }
    public static INDArray identity(INDArray x, boolean copy) { return target(x, copy).assign(x); }
    public static INDArray ceiling(INDArray x) { return ceiling(x, true); }
    public static INDArray ceiling(INDArray x, boolean copy) { return ceil(x, copy); }
    public static INDArray leakyRelu(INDArray x, double slope) { return leakyRelu(x, slope, true); }
    public static INDArray leakyRelu(INDArray x, double slope, boolean copy) { return of(Function.PRELU, x, slope, copy); }
    public static INDArray leakyReluDerivative(INDArray x, double slope) { return leakyReluDerivative(x, slope, true); }
    public static INDArray leakyReluDerivative(INDArray x, double slope, boolean copy) { return target(x, copy).assign(x.gte(0)).muli(1 - slope).addi(slope); }
    public static INDArray timesOneMinus(INDArray x, boolean copy) { return x.mul(x.rsub(1), target(x, copy)); }

    // Masks.
    private static INDArray logic(Function function, INDArray x, INDArray y) { return of(function, x.castTo(DataType.BOOL), y.castTo(DataType.BOOL), true); }
    public static INDArray and(INDArray x, INDArray y) { return logic(Function.AND, x, y); }
    public static INDArray or(INDArray x, INDArray y) { return logic(Function.OR, x, y); }
    public static INDArray xor(INDArray x, INDArray y) { return logic(Function.XOR, x, y); }
    public static INDArray not(INDArray x) { return x.eq(0); }
    public static INDArray greaterThanOrEqual(INDArray x, INDArray y) { return x.gte(y); }
    public static INDArray greaterThanOrEqual(INDArray x, INDArray y, boolean copy) { return x.gte(y); }
    public static INDArray lessThanOrEqual(INDArray x, INDArray y) { return x.lte(y); }
    public static INDArray lessThanOrEqual(INDArray x, INDArray y, boolean copy) { return x.lte(y); }

    /** {@return 1 at the first largest element, and 0 elsewhere; in place, unless a type or a result is given} */
    public static INDArray isMax(INDArray x) { return isMax(x, x); }
    public static INDArray isMax(INDArray x, DataType type) { return Nd4j.create(type, x.shape()).putScalar(x.argMax().getLong(0), 1); }
    public static INDArray isMax(INDArray x, INDArray result) { return result.assign(isMax(x, DataType.BOOL)); }

    /** {@return the elements in reverse} */
    public static INDArray reverse(INDArray x, boolean copy) { return target(x, copy).assign(Ops.call("reverse", x)); }

    /** {@return a copy whose Euclidean norm is 1, unless it is 0} */
    public static INDArray unitVec(INDArray x) {
        double norm = x.norm2Number().doubleValue();
        return norm > 0 ? x.div(norm) : x;
    }

    /** Gives each column a mean of 0 and a deviation of 1, in place. */
    public static INDArray normalizeZeroMeanAndUnitVariance(INDArray x) {
        INDArray deviation = x.std(0).addi(Nd4j.EPS_THRESHOLD);
        return x.subi(x.mean(0)).divi(deviation);
    }

    /** {@return a square matrix to a power, which may be negative} */
    public static INDArray mpow(INDArray x, int power, boolean copy) {
        INDArray square = power < 0 ? InvertMatrix.invert(x, false) : x;
        INDArray result = Nd4j.eye(x.rows()).castTo(x.dataType());
        for (long left = Math.abs((long) power); left > 0; left /= 2, square = left > 0 ? square.mmul(square) : square) {
            result = left % 2 == 1 ? result.mmul(square) : result;
        }
        return copy ? result : x.assign(result);
    }
}
