package org.tensorite.nd4j.linalg.factory;

import org.tensorite.StridedArray;
import org.tensorite.Tensor;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.support.Ops;
import org.tensorite.nd4j.support.Shapes;

/** The part of {@link Nd4j} that makes arrays of regular values, and keeps the types that they have by default. */
public abstract class Filling {
    private static volatile DataType defaultType = DataType.FLOAT;
    private static volatile DataType defaultRealType = DataType.FLOAT;

    Filling() {}

    /** {@return the type of a new array whose type is not given; {@code FLOAT} at first} */
    public static DataType dataType() { return defaultType; }
    /** {@return the type of random numbers, and of the means and norms of integers} */
    public static DataType defaultFloatingPointType() { return defaultRealType; }
    public static void setDataType(DataType type) { setDefaultDataTypes(type, type.isFPType() ? type : defaultRealType); }

    public static void setDefaultDataTypes(DataType type, DataType realType) {
        if (!realType.isFPType()) {
            throw new IllegalArgumentException(realType + " is not a floating-point type");
        }
        defaultType = type;
        defaultRealType = realType;
    }

    /** {@return the order of a new array whose order is not given} */
    public static Character order() { return 'c'; }
    public static long[] getStrides(long[] shape, char order) { return Shapes.strides(shape, order); }
    public static long[] getStrides(long... shape) { return getStrides(shape, 'c'); }
    public static int[] getStrides(int[] shape, char order) { return Shapes.narrow(getStrides(Shapes.widen(shape), order)); }
    public static int[] getStrides(int... shape) { return getStrides(shape, 'c'); }

    // Zeros, even those called uninitialized.
    public static INDArray create(DataType type, long[] shape, long[] strides, char order) {
        return INDArray.of(StridedArray.allocate(type.engine(), shape, strides, true), order);
    }

    public static INDArray create(DataType type, long[] shape, char order) { return create(type, shape, Shapes.strides(shape, order), order); }
    public static INDArray createUninitialized(DataType type, long[] shape, char order) { return create(type, shape, order); }
    public static INDArray createUninitializedDetached(DataType type, long... shape) { return create(type, shape); }
    public static INDArray createUninitializedDetached(DataType type, char order, long... shape) { return create(type, shape, order); }
    public static INDArray create(int length) { return create(dataType(), length); }
    public static INDArray createUninitialized(long length) { return create(dataType(), length); }
    public static INDArray create(DataType type, long... shape) { return create(type, shape, 'c'); }
    public static INDArray create(long... shape) { return create(dataType(), shape); }
    public static INDArray create(int... shape) { return create(Shapes.widen(shape)); }
    public static INDArray create(long[] shape, char order) { return create(dataType(), shape, order); }
    public static INDArray create(int[] shape, char order) { return create(Shapes.widen(shape), order); }
    public static INDArray create(int[] shape, DataType type) { return create(type, Shapes.widen(shape)); }
    public static INDArray create(int length, char order) { return create(new long[] {length}, order); }
    public static INDArray create(long rows, long columns, char order) { return create(new long[] {rows, columns}, order); }
    public static INDArray zeros(DataType type, long... shape) { return create(type, shape, 'c'); }
    public static INDArray zeros(long... shape) { return create(dataType(), shape); }
    public static INDArray zeros(int... shape) { return create(Shapes.widen(shape)); }
    public static INDArray zeros(long[] shape, char order) { return create(dataType(), shape, order); }
    public static INDArray zeros(int[] shape, char order) { return create(Shapes.widen(shape), order); }
    public static INDArray zeros(int[] shape, DataType type) { return create(type, Shapes.widen(shape)); }
    public static INDArray zeros(int length, char order) { return create(new long[] {length}, order); }
    public static INDArray zeros(int rows, int columns, char order) { return create(new long[] {rows, columns}, order); }
    public static INDArray createUninitialized(DataType type, long... shape) { return create(type, shape, 'c'); }
    public static INDArray createUninitialized(long... shape) { return create(dataType(), shape); }
    public static INDArray createUninitialized(int... shape) { return create(Shapes.widen(shape)); }
    public static INDArray createUninitialized(long[] shape, char order) { return create(dataType(), shape, order); }
    public static INDArray createUninitialized(int[] shape, char order) { return create(Shapes.widen(shape), order); }
    public static INDArray zerosLike(INDArray x) { return create(x.dataType(), x.shape()); }
    public static INDArray empty() { return empty(dataType()); }
    public static INDArray empty(DataType type) { return INDArray.empty(type); }

    // One value everywhere.
    private static INDArray filled(DataType type, long[] shape, Number value) { return Ops.blank(type, shape, 'c').assign(value); }
    public static INDArray ones(DataType type, long... shape) { return filled(type, shape, 1); }
    public static INDArray ones(long... shape) { return ones(dataType(), shape); }
    public static INDArray ones(int... shape) { return ones(Shapes.widen(shape)); }
    public static INDArray onesLike(INDArray x) { return ones(x.dataType(), x.shape()); }
    public static INDArray valueArrayOf(long[] shape, double value, DataType type) { return filled(type, shape, value); }
    public static INDArray valueArrayOf(long[] shape, long value, DataType type) { return filled(type, shape, value); }
    public static INDArray valueArrayOf(long[] shape, double value) { return filled(dataType(), shape, value); }
    public static INDArray valueArrayOf(long[] shape, float value) { return filled(DataType.FLOAT, shape, value); }
    public static INDArray valueArrayOf(long[] shape, int value) { return filled(DataType.INT, shape, value); }
    public static INDArray valueArrayOf(int[] shape, double value) { return valueArrayOf(Shapes.widen(shape), value); }
    public static INDArray valueArrayOf(long length, double value) { return valueArrayOf(new long[] {length}, value); }
    public static INDArray valueArrayOf(long rows, long columns, double value) { return valueArrayOf(new long[] {rows, columns}, value); }

    /** {@return an array without axes} */
    public static INDArray scalar(DataType type, Number value) {
        INDArray scalar = Ops.blank(type, new long[0], 'c');
        if (type.isIntType()) {
            scalar.strided().setLong(0, value.longValue());
        } else {
            scalar.strided().setDouble(0, value.doubleValue());
        }
        return scalar;
    }

    public static INDArray scalar(double value) { return scalar(DataType.DOUBLE, value); }
    public static INDArray scalar(float value) { return scalar(DataType.FLOAT, value); }
    public static INDArray scalar(long value) { return scalar(DataType.LONG, value); }
    public static INDArray scalar(int value) { return scalar(DataType.INT, value); }
    public static INDArray scalar(boolean value) { return scalar(DataType.BOOL, value ? 1 : 0); }

    /** {@return a scalar of the number's own type} */
    public static INDArray scalar(Number value) {
        DataType whole = value instanceof Long ? DataType.LONG : value instanceof Integer ? DataType.INT
                : value instanceof Short ? DataType.SHORT : value instanceof Byte ? DataType.BYTE : DataType.DOUBLE;
        return scalar(value instanceof Float ? DataType.FLOAT : whole, value);
    }

    public static INDArray eye(long size) {
        INDArray eye = zeros(size, size);
        Ops.wrap(eye.strided().view(0, new long[] {size}, new long[] {size + 1})).assign(1);
        return eye;
    }

    // Ones on and below a diagonal.
    public static INDArray tri(int rows, int columns, int above) { return lower(rows, columns, above).castTo(dataType()); }
    public static INDArray tri(int rows, int columns) { return tri(rows, columns, 0); }
    public static INDArray tri(int size) { return tri(size, size); }
    static INDArray lower(long rows, long columns, int above) { return counting(columns).lte(counting(rows).addi(above).reshape(rows, 1)); }

    private static INDArray counting(long count) {
        try (Tensor numbers = Tensor.range(org.tensorite.DataType.FLOAT64, 0, count, 1)) {
            return INDArray.of(numbers);
        }
    }

    /** {@return so many numbers from the first on, one step apart; a scalar if there is one} */
    public static INDArray linspace(DataType type, double first, double step, long count) {
        return count == 1 ? scalar(type, first) : steps(type, first, step, count);
    }

    private static INDArray steps(DataType type, double first, double step, long count) {
        return count <= 0 ? create(type, count) : counting(count).muli(step).addi(first).castTo(type);
    }

    /** {@return so many numbers from the first on, one step apart. The count comes before the step here.} */
    public static INDArray linspace(DataType type, long first, long count, long step) { return linspace(type, (double) first, (double) step, count); }

    /** {@return so many evenly spaced numbers, with both ends} */
    public static INDArray linspace(double first, double last, long count, DataType type) {
        INDArray numbers = linspace(type, first, (last - first) / (count - 1), count);
        return count > 1 ? numbers.putScalar(count - 1, last) : numbers;
    }

    public static INDArray linspace(long first, long last, long count, DataType type) { return linspace((double) first, (double) last, count, type); }
    public static INDArray linspace(long first, long last, long count) { return linspace(first, last, count, dataType()); }

    /** {@return the numbers from {@code begin} up to but without {@code end}, as {@code FLOAT} whatever the default} */
    public static INDArray arange(double begin, double end, double step) {
        if (step == 0 || !Double.isFinite((end - begin) / step)) {
            throw new IllegalArgumentException("there is no range from " + begin + " by " + step + " to " + end);
        }
        return steps(DataType.FLOAT, begin, step, (long) Math.max(0, Math.ceil((end - begin) / step)));
    }

    public static INDArray arange(double begin, double end) { return arange(begin, end, 1); }
    public static INDArray arange(double end) { return arange(0, end); }
}
