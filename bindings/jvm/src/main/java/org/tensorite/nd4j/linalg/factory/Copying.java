package org.tensorite.nd4j.linalg.factory;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.tensorite.StridedArray;
import org.tensorite.Tensor;
import org.tensorite.nd4j.linalg.api.buffer.DataBuffer;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.exception.ND4JIllegalStateException;
import org.tensorite.nd4j.support.Ops;
import org.tensorite.nd4j.support.Shapes;

/** The part of {@link Nd4j} that makes arrays from Java's arrays, from lists and on buffers. */
public abstract class Copying extends Filling {
    Copying() {}

    private static INDArray nested(Object values, char order) {
        long[] shape = {};
        Object first = values;
        Class<?> element = values.getClass();
        for (; element.isArray(); element = element.getComponentType()) {
            shape = Arrays.copyOf(shape, shape.length + 1);
            shape[shape.length - 1] = first == null ? 0 : Array.getLength(first);
            first = first instanceof Object[] rows && rows.length > 0 ? rows[0] : null;
        }
        DataType type = switch (element.getName()) {
            case "double" -> DataType.DOUBLE;
            case "float" -> DataType.FLOAT;
            case "long" -> DataType.LONG;
            case "int" -> DataType.INT;
            case "short" -> DataType.SHORT;
            case "byte" -> DataType.BYTE;
            default -> DataType.BOOL;
        };
        INDArray array = Ops.blank(type, shape, 'c');
        copyRows(values, shape, 0, array.strided(), 0);
        return Ops.ordered(array, order);
    }

    /** Tells where the next row goes. */
    private static long copyRows(Object values, long[] shape, int axis, StridedArray target, long position) {
        if (Array.getLength(values) != shape[axis]) {
            throw new IllegalStateException("an array of length " + Array.getLength(values) + " does not suit axis " + axis
                    + " of shape " + Arrays.toString(shape));
        } else if (values instanceof Object[] rows) {
            for (Object row : rows) {
                position = copyRows(row, shape, axis + 1, target, position);
            }
            return position;
        }
        target.write(position, values);
        return position + shape[axis];
    }

    private static INDArray flat(Object values, DataType type, long[] shape, char order) {
        if (Array.getLength(values) != Shapes.count(shape)) {
            throw new ND4JIllegalStateException(Array.getLength(values) + " values do not fill shape " + Arrays.toString(shape));
        }
        INDArray array = Ops.blank(type, shape, order);
        array.strided().write(0, values);
        return array;
    }

    private static DataBuffer buffer(Object values, DataType type) { return flat(values, type, new long[] {Array.getLength(values)}, 'c').data(); }

    private static INDArray boxed(List<? extends Number> values, DataType type) {
        Object unboxed = type.isFPType() ? values.stream().mapToDouble(Number::doubleValue).toArray() : values.stream().mapToLong(Number::longValue).toArray();
        return flat(unboxed, type, new long[] {values.size()}, 'c');
    }

    /** {@return a vector of the default type} */
    public static INDArray create(List<? extends Number> values) { return boxed(values, dataType()); }
    /** {@return the arrays' elements, one array after another} */
    public static INDArray create(List<INDArray> slices, long... shape) { return Nd4j.toFlattened(slices).reshape(shape).dup(); }
    public static INDArray create(List<INDArray> slices, int... shape) { return create(slices, Shapes.widen(shape)); }

    // Copies of nested arrays, in their own type.
    public static INDArray createFromArray(double... values) { return nested(values, 'c'); }
    public static INDArray createFromArray(double[][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(double[][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(double[][][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(float... values) { return nested(values, 'c'); }
    public static INDArray createFromArray(float[][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(float[][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(float[][][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(long... values) { return nested(values, 'c'); }
    public static INDArray createFromArray(long[][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(long[][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(long[][][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(int... values) { return nested(values, 'c'); }
    public static INDArray createFromArray(int[][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(int[][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(int[][][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(short... values) { return nested(values, 'c'); }
    public static INDArray createFromArray(short[][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(short[][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(short[][][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(byte... values) { return nested(values, 'c'); }
    public static INDArray createFromArray(byte[][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(byte[][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(byte[][][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(boolean... values) { return nested(values, 'c'); }
    public static INDArray createFromArray(boolean[][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(boolean[][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(boolean[][][][] values) { return nested(values, 'c'); }
    public static INDArray createFromArray(Double[] values) { return boxed(Arrays.asList(values), DataType.DOUBLE); }
    public static INDArray createFromArray(Float[] values) { return boxed(Arrays.asList(values), DataType.FLOAT); }
    public static INDArray createFromArray(Long[] values) { return boxed(Arrays.asList(values), DataType.LONG); }
    public static INDArray createFromArray(Integer[] values) { return boxed(Arrays.asList(values), DataType.INT); }
    public static INDArray createFromArray(Short[] values) { return boxed(Arrays.asList(values), DataType.SHORT); }
    public static INDArray createFromArray(Byte[] values) { return boxed(Arrays.asList(values), DataType.BYTE); }
    public static INDArray create(double[] values) { return nested(values, 'c'); }
    public static INDArray create(double[][] values) { return nested(values, 'c'); }
    public static INDArray create(double[][][] values) { return nested(values, 'c'); }
    public static INDArray create(double[][][][] values) { return nested(values, 'c'); }
    public static INDArray create(float[] values) { return nested(values, 'c'); }
    public static INDArray create(float[][] values) { return nested(values, 'c'); }
    public static INDArray create(float[][][] values) { return nested(values, 'c'); }
    public static INDArray create(float[][][][] values) { return nested(values, 'c'); }
    public static INDArray create(int[][] values) { return nested(values, 'c'); }
    public static INDArray create(int[][][] values) { return nested(values, 'c'); }
    public static INDArray create(int[][][][] values) { return nested(values, 'c'); }
    public static INDArray create(long[][] values) { return nested(values, 'c'); }
    public static INDArray create(boolean[] values) { return nested(values, 'c'); }
    public static INDArray create(boolean[][] values) { return nested(values, 'c'); }
    public static INDArray create(double[] values, char order) { return nested(values, order); }
    public static INDArray create(double[][] values, char order) { return nested(values, order); }
    public static INDArray create(float[] values, char order) { return nested(values, order); }
    public static INDArray create(float[][] values, char order) { return nested(values, order); }

    // Copies of flat arrays, whose elements lie in the order given.
    public static INDArray create(double[] values, long[] shape, DataType type) { return flat(values, type, shape, 'c'); }
    public static INDArray create(double[] values, long[] shape, long[] strides, char order, DataType type) { return create(buffer(values, type), shape, strides, 0, order); }
    public static INDArray create(float[] values, long[] shape, DataType type) { return flat(values, type, shape, 'c'); }
    public static INDArray create(float[] values, long[] shape, long[] strides, char order, DataType type) { return create(buffer(values, type), shape, strides, 0, order); }
    public static INDArray create(long[] values, long[] shape, DataType type) { return flat(values, type, shape, 'c'); }
    public static INDArray create(long[] values, long[] shape, long[] strides, char order, DataType type) { return create(buffer(values, type), shape, strides, 0, order); }
    public static INDArray create(int[] values, long[] shape, DataType type) { return flat(values, type, shape, 'c'); }
    public static INDArray create(int[] values, long[] shape, long[] strides, char order, DataType type) { return create(buffer(values, type), shape, strides, 0, order); }
    public static INDArray create(short[] values, long[] shape, DataType type) { return flat(values, type, shape, 'c'); }
    public static INDArray create(short[] values, long[] shape, long[] strides, char order, DataType type) { return create(buffer(values, type), shape, strides, 0, order); }
    public static INDArray create(byte[] values, long[] shape, DataType type) { return flat(values, type, shape, 'c'); }
    public static INDArray create(byte[] values, long[] shape, long[] strides, char order, DataType type) { return create(buffer(values, type), shape, strides, 0, order); }
    public static INDArray create(boolean[] values, long[] shape, DataType type) { return flat(values, type, shape, 'c'); }
    public static INDArray create(boolean[] values, long[] shape, long[] strides, char order, DataType type) { return create(buffer(values, type), shape, strides, 0, order); }
    public static INDArray create(double[] values, long... shape) { return create(values, shape, 'c'); }
    public static INDArray create(double[] values, int[] shape) { return create(values, shape, 'c'); }
    public static INDArray create(double[] values, int[] shape, char order) { return create(values, Shapes.widen(shape), order); }
    public static INDArray create(double[] values, long[] shape, char order) { return flat(values, DataType.DOUBLE, shape, order); }
    public static INDArray create(float[] values, long... shape) { return create(values, shape, 'c'); }
    public static INDArray create(float[] values, int[] shape) { return create(values, shape, 'c'); }
    public static INDArray create(float[] values, int[] shape, char order) { return create(values, Shapes.widen(shape), order); }
    public static INDArray create(float[] values, long[] shape, char order) { return flat(values, DataType.FLOAT, shape, order); }

    // Buffers.
    public static DataBuffer createTypedBuffer(double[] values, DataType type) { return buffer(values, type); }
    public static DataBuffer createBuffer(double[] values) { return buffer(values, DataType.DOUBLE); }
    public static DataBuffer createTypedBuffer(float[] values, DataType type) { return buffer(values, type); }
    public static DataBuffer createBuffer(float[] values) { return buffer(values, DataType.FLOAT); }
    public static DataBuffer createTypedBuffer(long[] values, DataType type) { return buffer(values, type); }
    public static DataBuffer createBuffer(long[] values) { return buffer(values, DataType.LONG); }
    public static DataBuffer createTypedBuffer(int[] values, DataType type) { return buffer(values, type); }
    public static DataBuffer createBuffer(int[] values) { return buffer(values, DataType.INT); }
    public static DataBuffer createTypedBuffer(short[] values, DataType type) { return buffer(values, type); }
    public static DataBuffer createTypedBuffer(byte[] values, DataType type) { return buffer(values, type); }
    public static DataBuffer createTypedBuffer(boolean[] values, DataType type) { return buffer(values, type); }
    public static DataBuffer createBuffer(DataType type, long length, boolean initialize) { return create(type, length).data(); }
    public static DataBuffer createBuffer(long length) { return createBuffer(dataType(), length, true); }
    public static DataBuffer createBuffer(long[] shape, DataType type) { return create(type, shape).data(); }
    public static DataBuffer createBuffer(int[] shape, DataType type) { return createBuffer(Shapes.widen(shape), type); }
    /** {@return a view of some elements} */
    public static DataBuffer createBuffer(DataBuffer whole, long first, long length) { return create(whole, new long[] {length}, new long[] {1}, first).data(); }

    /** {@return a copy of some elements from the position on, read in the buffer's byte order} */
    public static DataBuffer createBuffer(ByteBuffer bytes, DataType type, int length) {
        try (var lent = org.tensorite.DataBuffer.wrap(type.engine(), bytes, length); Tensor copy = Tensor.of(lent, length)) {
            return INDArray.of(copy).data();
        }
    }

    // Arrays that share a buffer's memory.
    public static INDArray create(DataBuffer memory, long[] shape, long[] strides, long offset, char order) {
        return INDArray.of(memory.strided().view(offset, shape, strides), order);
    }

    public static INDArray create(DataBuffer memory, long[] shape, long[] strides, long offset, char order, DataType type) { return create(memory, shape, strides, offset, order).castTo(type); }
    public static INDArray create(DataBuffer memory, long[] shape, long[] strides, long offset) { return create(memory, shape, strides, offset, 'c'); }
    public static INDArray create(DataBuffer memory, int[] shape, int[] strides, long offset, char order) { return create(memory, Shapes.widen(shape), Shapes.widen(strides), offset, order); }
    public static INDArray create(DataBuffer memory, int[] shape, int[] strides, long offset) { return create(memory, shape, strides, offset, 'c'); }
    public static INDArray create(DataBuffer memory, long... shape) { return create(memory, shape, Shapes.strides(shape, 'c'), 0); }
    public static INDArray create(DataBuffer memory, int... shape) { return create(memory, Shapes.widen(shape)); }
    public static INDArray create(DataBuffer memory) { return create(memory, memory.length()); }
}
