package org.tensorite.nd4j.linalg.indexing.conditions;

import org.tensorite.StridedArray.Function;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.linalg.ops.transforms.Transforms;
import org.tensorite.nd4j.support.Ops;

/**
 * Makes conditions. Those without a value are for methods that bring their own, such as {@code match}.
 *
 * <pre>{@code
 * x.scan(Conditions.greaterThan(0));   // how many are positive
 * }</pre>
 */
public final class Conditions {
    private Conditions() {}

    public static Condition isNan() { return new Condition(0, (x, y) -> x.isNaN()); }
    public static Condition isInfinite() { return new Condition(0, (x, y) -> x.isInfinite()); }
    public static Condition isFinite() { return new Condition(0, (x, y) -> finite(x)); }
    public static Condition notFinite() { return new Condition(0, (x, y) -> Transforms.not(finite(x))); }

    private static INDArray finite(INDArray x) { return Ops.map(Ops.blank(DataType.BOOL, x), Function.IS_FINITE, x); }

    public static Condition greaterThan(Number value) { return new Condition(value, INDArray::gt); }
    public static Condition greaterThan() { return greaterThan(null); }
    public static Condition greaterThanOrEqual(Number value) { return new Condition(value, INDArray::gte); }
    public static Condition greaterThanOrEqual() { return greaterThanOrEqual(null); }
    public static Condition lessThan(Number value) { return new Condition(value, INDArray::lt); }
    public static Condition lessThan() { return lessThan(null); }
    public static Condition lessThanOrEqual(Number value) { return new Condition(value, INDArray::lte); }
    public static Condition lessThanOrEqual() { return lessThanOrEqual(null); }
    public static Condition absGreaterThan(Number value) { return new Condition(value, (x, y) -> Transforms.abs(x).gt(y)); }
    public static Condition absGreaterThan() { return absGreaterThan(null); }
    public static Condition absGreaterThanOrEqual(Number value) { return new Condition(value, (x, y) -> Transforms.abs(x).gte(y)); }
    public static Condition absGreaterThanOrEqual() { return absGreaterThanOrEqual(null); }
    public static Condition absLessThan(Number value) { return new Condition(value, (x, y) -> Transforms.abs(x).lt(y)); }
    public static Condition absLessThan() { return absLessThan(null); }
    public static Condition absLessThanOrEqual(Number value) { return new Condition(value, (x, y) -> Transforms.abs(x).lte(y)); }
    public static Condition absLessThanOrEqual() { return absLessThanOrEqual(null); }
    public static Condition absEquals(Number value) { return new Condition(value, (x, y) -> Transforms.abs(x).eq(y)); }
    public static Condition absEquals() { return absEquals(null); }

    // As in ND4J, reals within Nd4j.EPS_THRESHOLD of each other count as equal, except for notEquals.
    public static Condition epsEquals(Number value, Number eps) { return new Condition(value, (x, y) -> near(x, y, eps)); }
    public static Condition epsEquals(Number value) { return epsEquals(value, Nd4j.EPS_THRESHOLD); }
    public static Condition epsEquals() { return epsEquals(null); }
    public static Condition equals(Number value) { return epsEquals(value); }
    public static Condition equals() { return epsEquals(); }
    public static Condition epsNotEquals(Number value) { return new Condition(value, (x, y) -> Transforms.not(near(x, y, Nd4j.EPS_THRESHOLD))); }
    public static Condition epsNotEquals() { return epsNotEquals(null); }
    public static Condition notEquals(Number value) { return new Condition(value, INDArray::neq); }
    public static Condition notEquals() { return notEquals(null); }

    private static INDArray near(INDArray x, INDArray y, Number eps) {
        return x.isR() ? Transforms.or(x.eq(y), Transforms.abs(x.sub(y), false).lte(eps)) : x.eq(y);
    }
}
