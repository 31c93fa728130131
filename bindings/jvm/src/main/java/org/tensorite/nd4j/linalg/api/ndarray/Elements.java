package org.tensorite.nd4j.linalg.api.ndarray;

import java.util.Arrays;
import java.util.function.IntFunction;
import org.tensorite.StridedArray;
import org.tensorite.nd4j.linalg.exception.ND4JIllegalStateException;
import org.tensorite.nd4j.support.Shapes;

/**
 * The part of {@link INDArray} that reads and writes single elements, and copies all into Java's arrays.
 *
 * <p>One index counts the elements in the array's order. A negative index counts from the end.
 */
abstract class Elements extends Shaped {
    Elements(StridedArray array, char order, boolean view) { super(array, order, view); }

    private IllegalArgumentException outside(long... indices) {
        return new IllegalArgumentException("there is no element " + Arrays.toString(indices) + " in shape " + shapeText());
    }

    final long position(long index) {
        StridedArray own = array;
        long rest = index < 0 ? index + own.length() : index;
        if (rest < 0 || rest >= own.length()) {
            throw isEmpty() ? new IllegalStateException("an empty array has no elements") : outside(index);
        }
        int last = own.rank() - 1;
        long position = 0;
        for (int step = 0; step < last; step++) {
            int axis = order == 'c' ? last - step : step;
            long above = rest / own.size(axis);
            position += (rest - above * own.size(axis)) * own.stride(axis);
            rest = above;
        }
        return last < 0 ? 0 : position + rest * own.stride(order == 'c' ? 0 : last);
    }

    /** As in ND4J, a read of a matrix that is out of bounds throws another exception than a write. */
    private long position(long row, long column, boolean writes) {
        StridedArray own = array;
        if (own.rank() == 2 && (row | column) >= 0 && row < own.size(0) && column < own.size(1)) {
            return row * own.stride(0) + column * own.stride(1);
        }
        return position(new long[] {row, column}, writes);
    }

    final long position(long[] indices, boolean writes) {
        StridedArray own = array;
        if (indices.length != own.rank() || isEmpty()) {
            return positionAtOtherRank(indices, writes);
        }
        long position = 0;
        for (int axis = 0; axis < indices.length; axis++) {
            long index = indices[axis] < 0 ? indices[axis] + own.size(axis) : indices[axis];
            if (index < 0 || index >= own.size(axis)) {
                throw writes ? outside(indices) : new IndexOutOfBoundsException(outside(indices).getMessage());
            }
            position += index * own.stride(axis);
        }
        return position;
    }

    /** A vector or a scalar takes one index, or two of which one is zero. */
    private long positionAtOtherRank(long[] indices, boolean writes) {
        if (isEmpty() || (indices.length == 0 && length() == 1)) {
            return position(0);
        } else if (indices.length == 1 && (writes || isVectorOrScalar() || length() == 1)) {
            return position(indices[0]);
        } else if (indices.length == 2 && rank() < 2 && (indices[0] == 0 || indices[1] == 0)) {
            return position(indices[0] + indices[1]);
        }
        String message = "shape " + shapeText() + " does not take the indices " + Arrays.toString(indices);
        throw writes ? new IllegalStateException(message) : new IllegalArgumentException(message);
    }

    public double getDouble(long index) { return array.getDouble(position(index)); }
    public double getDouble(long row, long column) { return array.getDouble(position(row, column, false)); }
    public double getDouble(long... indices) { return array.getDouble(position(indices, false)); }
    public double getDouble(int... indices) { return getDouble(Shapes.widen(indices)); }
    public float getFloat(long index) { return (float) getDouble(index); }
    public float getFloat(long row, long column) { return (float) getDouble(row, column); }
    public float getFloat(long... indices) { return (float) getDouble(indices); }
    public float getFloat(int... indices) { return (float) getDouble(indices); }
    public long getLong(long index) { return array.getLong(position(index)); }
    public long getLong(long... indices) { return array.getLong(position(indices, false)); }
    public int getInt(int... indices) { return (int) getDouble(indices); }
    /** {@return a {@code Double} for a floating-point type, and else a {@code Long}} */
    public Number getNumber(long index) { return isR() ? (Number) getDouble(index) : (Number) getLong(index); }
    /** {@return a {@code Double} for a floating-point type, and else a {@code Long}} */
    public Number getNumber(long... indices) { return isR() ? (Number) getDouble(indices) : (Number) getLong(indices); }
    /** {@return the element at an offset in {@link #data}} */
    public double getDoubleUnsafe(long offset) { return array.getDouble(offset); }

    /** {@return the only element} */
    public Object element() {
        if (!isScalar()) {
            throw new IllegalStateException("shape " + shapeText() + " is not a scalar");
        }
        return array.dataType() == org.tensorite.DataType.FLOAT32 ? (Object) getFloat(0) : (Object) getDouble(0);
    }

    // Each returns this array.
    public INDArray putScalar(long index, double value) { return putScalarUnsafe(position(index), value); }
    public INDArray putScalar(long index, float value) { return putScalar(index, (double) value); }
    public INDArray putScalar(long index, int value) { return putScalar(index, (double) value); }
    public INDArray putScalar(long row, long column, double value) { return putScalarUnsafe(position(row, column, true), value); }
    public INDArray putScalar(long i, long j, long k, double value) { return putScalar(new long[] {i, j, k}, value); }
    public INDArray putScalar(long i, long j, long k, long l, double value) { return putScalar(new long[] {i, j, k, l}, value); }
    public INDArray putScalar(long[] indices, double value) { return putScalarUnsafe(position(indices, true), value); }
    public INDArray putScalar(long[] indices, float value) { return putScalar(indices, (double) value); }
    public INDArray putScalar(long[] indices, int value) { return putScalar(indices, (double) value); }
    public INDArray putScalar(int[] indices, double value) { return putScalar(Shapes.widen(indices), value); }
    public INDArray putScalar(int[] indices, float value) { return putScalar(indices, (double) value); }
    public INDArray putScalar(int[] indices, int value) { return putScalar(indices, (double) value); }
    public INDArray put(int row, int column, Number value) { return putScalar(row, column, value.doubleValue()); }
    public INDArray put(int row, int column, INDArray scalar) { return put(new int[] {row, column}, scalar); }
    public INDArray put(int index, INDArray scalar) { return put(new int[] {index}, scalar); }

    public INDArray put(int[] indices, INDArray scalar) {
        if (!scalar.isScalar()) {
            throw new IllegalArgumentException("put takes a scalar, not shape " + scalar.shapeText());
        }
        long position = position(Shapes.widen(indices), true);
        if (scalar.isR()) {
            return putScalarUnsafe(position, scalar.getDouble(0));
        }
        array.setLong(position, scalar.getLong(0));
        return self();
    }

    /** Writes the element at an offset in {@link #data}. */
    public INDArray putScalarUnsafe(long offset, double value) {
        array.setDouble(offset, value);
        return self();
    }

    private <T> T toVector(IntFunction<T> make) {
        if (!isVectorOrScalar()) {
            throw new ND4JIllegalStateException("shape " + shapeText() + " is not a vector");
        }
        return (spacing('c') == 1 ? array : self().dup().array).read(0, make.apply(Math.toIntExact(length())));
    }

    private <T> T[] toMatrix(IntFunction<T[]> makeRows, IntFunction<T> makeRow) {
        if (!isMatrix()) {
            throw new ND4JIllegalStateException("shape " + shapeText() + " is not a matrix");
        }
        StridedArray dense = spacing('c') == 1 ? array : self().dup().array;
        T[] rows = makeRows.apply(rows());
        Arrays.setAll(rows, row -> dense.read((long) row * columns(), makeRow.apply(columns())));
        return rows;
    }

    public double[] toDoubleVector() { return toVector(double[]::new); }
    public float[] toFloatVector() { return toVector(float[]::new); }
    public int[] toIntVector() { return toVector(int[]::new); }
    public long[] toLongVector() { return toVector(long[]::new); }
    public double[][] toDoubleMatrix() { return toMatrix(double[][]::new, double[]::new); }
    public float[][] toFloatMatrix() { return toMatrix(float[][]::new, float[]::new); }
    public int[][] toIntMatrix() { return toMatrix(int[][]::new, int[]::new); }
    public long[][] toLongMatrix() { return toMatrix(long[][]::new, long[]::new); }
}
