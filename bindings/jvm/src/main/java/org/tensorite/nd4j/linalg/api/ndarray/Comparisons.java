package org.tensorite.nd4j.linalg.api.ndarray;

import static org.tensorite.StridedArray.Function.COPY_WHERE;
import static org.tensorite.StridedArray.Function.EQUAL;
import static org.tensorite.StridedArray.Function.IS_INF;
import static org.tensorite.StridedArray.Function.IS_NAN;
import static org.tensorite.StridedArray.Function.LESS;
import static org.tensorite.StridedArray.Function.LESS_EQUAL;
import static org.tensorite.StridedArray.Function.NOT_EQUAL;

import org.tensorite.StridedArray;
import org.tensorite.StridedArray.Function;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.linalg.indexing.conditions.Condition;
import org.tensorite.nd4j.linalg.indexing.conditions.Conditions;
import org.tensorite.nd4j.support.Ops;
import org.tensorite.nd4j.support.Shapes;

/** The part of {@link INDArray} that makes masks of {@code BOOL} and uses them. A number first takes the array's type. */
abstract class Comparisons extends RowsAndColumns {
    Comparisons(StridedArray array, char order, boolean view) { super(array, order, view); }

    private INDArray mask() { return Ops.blank(DataType.BOOL, self()); }

    private INDArray compare(Function function, Object a, Object b) {
        if (function == LESS || function == LESS_EQUAL) {
            requireNumbers("a comparison", false);
        }
        if (!((a == this ? b : a) instanceof INDArray other) || equalShapes(other)) {
            return Ops.map(mask(), function, a, b);
        }
        long[] shape = Shapes.broadcast(shape(), other.shape());
        if (shape == null) {
            throw new IllegalArgumentException("cannot compare the shapes " + shapeText() + " and " + other.shapeText());
        }
        return Ops.map(Ops.blank(DataType.BOOL, shape, function == NOT_EQUAL || other.length() == length() ? order : 'c'), function, a, b);
    }

    public INDArray eq(Number other) { return compare(EQUAL, self(), other); }
    public INDArray eq(INDArray other) { return compare(EQUAL, self(), other); }
    public INDArray neq(Number other) { return compare(NOT_EQUAL, self(), other); }
    public INDArray neq(INDArray other) { return compare(NOT_EQUAL, self(), other); }
    public INDArray lt(Number other) { return compare(LESS, self(), other); }
    public INDArray lt(INDArray other) { return compare(LESS, self(), other); }
    public INDArray lte(Number other) { return compare(LESS_EQUAL, self(), other); }
    public INDArray lte(INDArray other) { return compare(LESS_EQUAL, self(), other); }
    public INDArray gt(Number other) { return compare(LESS, other, self()); }
    public INDArray gt(INDArray other) { return compare(LESS, other, self()); }
    public INDArray gte(Number other) { return compare(LESS_EQUAL, other, self()); }
    public INDArray gte(INDArray other) { return compare(LESS_EQUAL, other, self()); }
    /** {@return whether each element is within {@code Nd4j.EPS_THRESHOLD} of the other} */
    public INDArray eps(Number other) { return cond(Conditions.epsEquals(other)); }
    /** {@return whether each element is within {@code Nd4j.EPS_THRESHOLD} of the other} */
    public INDArray eps(INDArray other) { return match(other, Conditions.epsEquals()); }
    public INDArray isNaN() { return Ops.map(mask(), IS_NAN, self()); }
    public INDArray isInfinite() { return Ops.map(mask(), IS_INF, self()); }

    /** {@return whether each element meets a condition} */
    public INDArray cond(Condition condition) { return condition.mask(self()); }
    /** {@return whether each element meets a condition, with these values for the condition's own} */
    public INDArray match(INDArray values, Condition condition) { return condition.mask(self(), values); }
    /** {@return whether each element meets a condition, with this value if the condition has none} */
    public INDArray match(Number value, Condition condition) { return condition.mask(self(), value); }
    /** {@return the number of elements that meet a condition} */
    public Number scan(Condition condition) { return Ops.call("sum", cond(condition)).getDouble(0); }

    // The elements that match, as a vector; null if there is none.
    public INDArray getWhere(INDArray values, Condition condition) {
        INDArray found = Ops.call("booleanMask", self(), match(values, condition));
        return found.isEmpty() ? null : found;
    }

    public INDArray getWhere(Number value, Condition condition) { return getWhere(Nd4j.scalar(dataType(), value), condition); }

    // Copies, with other elements where a mask is true or a condition matches.
    public INDArray putWhereWithMask(INDArray mask, INDArray source) { return Ops.map(dup(), COPY_WHERE, mask, source); }
    public INDArray putWhereWithMask(INDArray mask, Number value) { return putWhereWithMask(mask, Nd4j.scalar(dataType(), value)); }
    public INDArray putWhere(INDArray values, INDArray source, Condition condition) { return putWhereWithMask(match(values, condition), source); }
    public INDArray putWhere(Number value, INDArray source, Condition condition) { return putWhereWithMask(match(value, condition), source); }
    public INDArray putWhere(Number value, Number source, Condition condition) { return putWhereWithMask(match(value, condition), source); }

    /** Takes the source's elements where this array's meet a condition. */
    public INDArray replaceWhere(INDArray source, Condition condition) { return copyWhere(cond(condition), source); }
    /** Takes the source's elements where those meet a condition. */
    public INDArray assignIf(INDArray source, Condition condition) { return copyWhere(source.cond(condition), source); }

    private INDArray copyWhere(INDArray mask, INDArray source) {
        if (source.length() != length()) {
            throw new IllegalStateException("the shapes " + shapeText() + " and " + source.shapeText() + " differ in length");
        }
        return Ops.map(self(), COPY_WHERE, mask.reshape(shape()), source.reshape(shape()));
    }

    public boolean all() { return Ops.call("all", self()).getLong(0) != 0; }
    public boolean any() { return Ops.call("any", self()).getLong(0) != 0; }
    public boolean none() { return !any(); }
}
