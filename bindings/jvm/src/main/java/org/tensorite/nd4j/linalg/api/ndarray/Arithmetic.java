package org.tensorite.nd4j.linalg.api.ndarray;

import static org.tensorite.StridedArray.Function.ADD;
import static org.tensorite.StridedArray.Function.DIV;
import static org.tensorite.StridedArray.Function.MUL;
import static org.tensorite.StridedArray.Function.NEG;
import static org.tensorite.StridedArray.Function.REM;
import static org.tensorite.StridedArray.Function.ROUND;
import static org.tensorite.StridedArray.Function.SUB;

import java.util.Arrays;
import java.util.Locale;
import java.util.Objects;
import org.tensorite.StridedArray;
import org.tensorite.StridedArray.Function;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.support.Ops;

/**
 * The part of {@link INDArray} that does arithmetic on each element.
 *
 * <p>Arrays broadcast, and the result has this array's type and order. A name that ends in {@code i} writes into this
 * array, one that starts with {@code r} swaps the operands, and a {@code result} is written and returned. Integers
 * divide toward zero.
 */
abstract class Arithmetic extends Slicing {
    Arithmetic(StridedArray array, char order, boolean view) { super(array, order, view); }

    private long[] shapeWith(INDArray other) { return Ops.broadcast("arithmetic", self(), other); }

    private INDArray resultWith(Object other) {
        Objects.requireNonNull(other, "the operand is null");
        boolean isReal = other instanceof INDArray operand ? operand.isR() : other instanceof Double || other instanceof Float;
        if (isReal && isZ()) {
            // ND4J fails here too, though it lets sub and the forms in place round a number.
            throw new RuntimeException("cannot combine " + dataType() + " with a floating-point operand; use castTo first");
        }
        return Ops.blank(dataType(), other instanceof INDArray operand ? shapeWith(operand) : shape(), order);
    }

    private INDArray apply(Function function, Object a, Object b, INDArray result) {
        Object other = a == this ? b : a;
        long[] shape = other instanceof INDArray operand ? shapeWith(operand) : shape();
        if (isB() || isEmpty() || !Arrays.equals(shape, result.shape())) {
            String name = function.name().toLowerCase(Locale.ROOT);
            requireNumbers(name, false);
            throw new IllegalStateException(name + " gives shape " + Arrays.toString(shape) + ", which does not fit " + result.shapeText());
        }
        return Ops.map(result, function, a, b);
    }

    private INDArray nearestRemainder(Object other, INDArray result) {
        INDArray wide = castTo(DataType.DOUBLE);
        Object divisor = other instanceof INDArray operand ? operand.castTo(DataType.DOUBLE) : Ops.number(dataType(), (Number) other);
        INDArray multiple = ((Arithmetic) wide).apply(DIV, wide, divisor, Ops.blank(DataType.DOUBLE, result));
        Ops.map(multiple, MUL, Ops.map(multiple, ROUND, multiple), divisor);
        return Ops.map(result, SUB, wide, multiple);
    }

    public INDArray neg() { return negate(Ops.blank(dataType(), self())); }
    public INDArray negi() { return negate(self()); }

    private INDArray negate(INDArray result) {
        requireNumbers("neg", true);
        return Ops.map(result, NEG, self());
    }

    public INDArray add(Number other) { return addi(other, resultWith(other)); }
    public INDArray add(Number other, INDArray result) { return addi(other, result); }
    public INDArray addi(Number other) { return addi(other, self()); }
    public INDArray addi(Number other, INDArray result) { return apply(ADD, self(), other, result); }
    public INDArray add(INDArray other) { return addi(other, resultWith(other)); }
    public INDArray add(INDArray other, INDArray result) { return addi(other, result); }
    public INDArray addi(INDArray other) { return addi(other, self()); }
    public INDArray addi(INDArray other, INDArray result) { return apply(ADD, self(), other, result); }

    public INDArray sub(Number other) { return subi(other, Ops.blank(dataType(), self())); }
    public INDArray sub(Number other, INDArray result) { return subi(other, result); }
    public INDArray subi(Number other) { return subi(other, self()); }
    public INDArray subi(Number other, INDArray result) { return apply(SUB, self(), other, result); }
    public INDArray sub(INDArray other) { return subi(other, resultWith(other)); }
    public INDArray sub(INDArray other, INDArray result) { return subi(other, result); }
    public INDArray subi(INDArray other) { return subi(other, self()); }
    public INDArray subi(INDArray other, INDArray result) { return apply(SUB, self(), other, result); }

    public INDArray mul(Number other) { return muli(other, resultWith(other)); }
    public INDArray mul(Number other, INDArray result) { return muli(other, result); }
    public INDArray muli(Number other) { return muli(other, self()); }
    public INDArray muli(Number other, INDArray result) { return apply(MUL, self(), other, result); }
    public INDArray mul(INDArray other) { return muli(other, resultWith(other)); }
    public INDArray mul(INDArray other, INDArray result) { return muli(other, result); }
    public INDArray muli(INDArray other) { return muli(other, self()); }
    public INDArray muli(INDArray other, INDArray result) { return apply(MUL, self(), other, result); }

    public INDArray div(Number other) { return divi(other, resultWith(other)); }
    public INDArray div(Number other, INDArray result) { return divi(other, result); }
    public INDArray divi(Number other) { return divi(other, self()); }
    public INDArray divi(Number other, INDArray result) { return apply(DIV, self(), other, result); }
    public INDArray div(INDArray other) { return divi(other, resultWith(other)); }
    public INDArray div(INDArray other, INDArray result) { return divi(other, result); }
    public INDArray divi(INDArray other) { return divi(other, self()); }
    public INDArray divi(INDArray other, INDArray result) { return apply(DIV, self(), other, result); }

    public INDArray rsub(Number other) { return rsubi(other, resultWith(other)); }
    public INDArray rsub(Number other, INDArray result) { return rsubi(other, result); }
    public INDArray rsubi(Number other) { return rsubi(other, self()); }
    public INDArray rsubi(Number other, INDArray result) { return apply(SUB, other, self(), result); }
    public INDArray rsub(INDArray other) { return rsubi(other, resultWith(other)); }
    public INDArray rsub(INDArray other, INDArray result) { return rsubi(other, result); }
    public INDArray rsubi(INDArray other) { return rsubi(other, self()); }
    public INDArray rsubi(INDArray other, INDArray result) { return apply(SUB, other, self(), result); }

    public INDArray rdiv(Number other) { return rdivi(other, resultWith(other)); }
    public INDArray rdiv(Number other, INDArray result) { return rdivi(other, result); }
    public INDArray rdivi(Number other) { return rdivi(other, self()); }
    public INDArray rdivi(Number other, INDArray result) { return apply(DIV, other, self(), result); }
    public INDArray rdiv(INDArray other) { return rdivi(other, resultWith(other)); }
    public INDArray rdiv(INDArray other, INDArray result) { return rdivi(other, result); }
    public INDArray rdivi(INDArray other) { return rdivi(other, self()); }
    public INDArray rdivi(INDArray other, INDArray result) { return apply(DIV, other, self(), result); }

    // What is left by the quotient that rounds toward zero.
    public INDArray fmod(Number other) { return fmod(other, Ops.blank(dataType(), shape(), 'c')); }
    public INDArray fmodi(Number other) { return fmod(other, self()); }
    public INDArray fmod(Number other, INDArray result) { return apply(REM, self(), other, result); }
    public INDArray fmod(INDArray other) { return fmod(other, Ops.blank(dataType(), shapeWith(other), 'c')); }
    public INDArray fmodi(INDArray other) { return fmod(other, self()); }
    public INDArray fmod(INDArray other, INDArray result) { return apply(REM, self(), other, result); }

    // IEEE's remainder: what is left by the nearest quotient.
    public INDArray remainder(Number other) { return remainder(other, Ops.blank(dataType(), shape(), 'c')); }
    public INDArray remainderi(Number other) { return remainder(other, self()); }
    public INDArray remainder(Number other, INDArray result) { return nearestRemainder(other, result); }
    public INDArray remainder(INDArray other) { return remainder(other, Ops.blank(dataType(), shapeWith(other), 'c')); }
    public INDArray remainderi(INDArray other) { return remainder(other, self()); }
    public INDArray remainder(INDArray other, INDArray result) { return nearestRemainder(other, result); }
}
