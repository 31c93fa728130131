package org.tensorite.nd4j.support;

import java.util.Arrays;
import org.tensorite.StridedArray;
import org.tensorite.StridedArray.Function;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;

/** Calls the engine with ND4J's arrays. */
public final class Ops {
    private Ops() {}

    /** An array whose every element is about to be written. */
    public static INDArray blank(DataType type, long[] shape, char order) {
        return INDArray.of(StridedArray.allocate(type.engine(), shape, Shapes.strides(shape, order), false), order);
    }

    /** A blank array of the same shape and order. */
    public static INDArray blank(DataType type, INDArray like) {
        return blank(type, like.strided().shape(), like.ordering());
    }

    /** A result of the engine, which is in C order. It throws for a type that ND4J lacks. */
    public static INDArray wrap(StridedArray dense) {
        DataType.of(dense.dataType());
        boolean isRow = dense.rank() == 2 && dense.size(0) == 1;
        return INDArray.of(isRow ? dense.view(0, dense.shape(), new long[] {1, 1}) : dense, 'c');
    }

    /** The array if it has this order, and else a copy that has. */
    public static INDArray ordered(INDArray x, char order) {
        return x.ordering() == order ? x : x.dup(order);
    }

    /** The one result of an op of {@code Tensor}. */
    public static INDArray call(String op, INDArray x, Object... arguments) {
        return wrap(x.strided().call(op, unwrap(arguments))[0]);
    }

    /** All the results of an op of {@code Tensor}. */
    public static INDArray[] callForAll(String op, INDArray x, Object... arguments) {
        return Arrays.stream(x.strided().call(op, unwrap(arguments))).map(Ops::wrap).toArray(INDArray[]::new);
    }

    private static Object[] unwrap(Object[] arguments) {
        for (int at = 0; at < arguments.length; at++) {
            if (arguments[at] instanceof INDArray array) {
                arguments[at] = array.strided();
            }
        }
        return arguments;
    }

    /** Writes a function of one array into a result, and returns that. */
    public static INDArray map(INDArray result, Function function, INDArray x) {
        result.strided().compute(function, x.strided(), null);
        return result;
    }

    /** Writes a function of two operands into a result, and returns that. A number takes the other operand's type. */
    public static INDArray map(INDArray result, Function function, Object a, Object b) {
        result.strided().compute(function, operand(a, b), operand(b, a));
        return result;
    }

    private static Object operand(Object value, Object other) {
        return value instanceof INDArray array ? array.strided() : number(((INDArray) other).dataType(), (Number) value);
    }

    /** A number as an array of this type would hold it, in the form that the engine takes. */
    public static Object number(DataType type, Number value) {
        return switch (type) {
            case INT -> (Object) (long) value.intValue();
            case SHORT -> (Object) (long) value.shortValue();
            case BYTE -> (Object) (long) value.byteValue();
            case UBYTE, UINT16, UINT32 -> (Object) (value.longValue() & ((1L << 8 * type.width()) - 1));
            case LONG, UINT64, BOOL -> (Object) value.longValue();
            default -> (Object) value.doubleValue();
        };
    }

    /** The type of a result with fractions. */
    public static DataType fractional(INDArray x) {
        return x.isR() ? x.dataType() : Nd4j.defaultFloatingPointType();
    }

    /** The shape that two operands stretch to. */
    public static long[] broadcast(String op, INDArray a, INDArray b) {
        long[] shape = Shapes.broadcast(a.shape(), b.shape());
        if (shape == null) {
            throw new IllegalStateException(op + ": the shapes " + describe(a) + " and " + describe(b) + " do not broadcast");
        }
        return shape;
    }

    public static String describe(INDArray x) {
        return Arrays.toString(x.shape());
    }

    /** The view with the listed axes last. */
    public static INDArray along(INDArray x, int... dimensions) {
        int[] axes = Shapes.axes(x.rank(), dimensions);
        int[] order = Arrays.copyOf(Shapes.others(x.rank(), axes), x.rank());
        System.arraycopy(axes, 0, order, x.rank() - axes.length, axes.length);
        return x.permute(order);
    }

    /** A matrix with one row for each tensor along the listed axes. */
    public static INDArray rows(INDArray x, int... dimensions) {
        long length = Shapes.count(Shapes.pick(x.shape(), Shapes.axes(x.rank(), dimensions)));
        return along(x, dimensions).reshape(Shapes.count(kept(x, dimensions)), length);
    }

    /** The shape that a reduction leaves. */
    public static long[] kept(INDArray x, int... dimensions) {
        return Shapes.pick(x.shape(), Shapes.others(x.rank(), Shapes.axes(x.rank(), dimensions)));
    }
}
