package org.tensorite.nd4j.linalg.api.ndarray;

import java.nio.LongBuffer;
import java.util.Arrays;
import org.tensorite.StridedArray;
import org.tensorite.nd4j.linalg.api.buffer.DataBuffer;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.support.Shapes;

/** The part of {@link INDArray} that describes it. */
abstract class Shaped {
    /** Only {@code permutei} replaces these two. */
    transient StridedArray array;
    transient char order;
    final transient boolean view;
    /** That of {@code Nd4j.empty()}, which has neither axes nor elements. */
    transient boolean shapeless;
    /** Whether its memory was made within a workspace's scope. */
    transient boolean attached;

    Shaped(StridedArray array, char order, boolean view) {
        this.array = array;
        this.order = order;
        this.view = view;
    }

    final INDArray self() { return (INDArray) this; }

    /** Another array on the same memory. */
    final INDArray sharing(StridedArray part, char ownOrder, boolean isView) {
        INDArray other = new INDArray(part, ownOrder, isView);
        other.attached = attached;
        return other;
    }

    final String shapeText() { return Arrays.toString(shape()); }

    /** {@return the engine's view of the same memory; its {@code toTensor} gives what a model takes} */
    public StridedArray strided() { return array; }

    /** {@return the memory from the first element to the last} */
    public DataBuffer data() { return new DataBuffer(array); }

    public DataType dataType() { return DataType.of(array.dataType()); }
    /** {@return whether the type is a floating-point one} */
    public boolean isR() { return dataType().isFPType(); }
    /** {@return whether the type is an integer} */
    public boolean isZ() { return dataType().isIntType(); }
    /** {@return whether the type is {@code BOOL}} */
    public boolean isB() { return dataType() == DataType.BOOL; }
    /** {@return whether it holds strings, which no array here does} */
    public boolean isS() { return false; }

    public int rank() { return shapeless ? 0 : array.rank(); }
    public long length() { return array.length(); }
    public long[] shape() { return shapeless ? new long[0] : array.shape(); }
    public long[] stride() { return shapeless ? new long[0] : array.strides(); }
    public int stride(int dimension) { return Math.toIntExact(array.stride(axis(dimension))); }
    public long offset() { return array.offset(); }
    public long slices() { return size(0); }
    /** {@return 'c' or 'f': the order in which a single index counts the elements, and in which results are stored} */
    public char ordering() { return order; }
    /** {@return whether it was cut or reshaped from another array, which {@code close} then leaves alone} */
    public boolean isView() { return view && !isEmpty(); }
    public boolean equalShapes(INDArray other) { return isEmpty() == other.isEmpty() && Arrays.equals(shape(), other.shape()); }

    final int axis(int dimension) {
        if (dimension < -rank() || dimension >= rank()) {
            throw new IllegalArgumentException("there is no dimension " + dimension + " in shape " + shapeText());
        }
        return dimension < 0 ? dimension + rank() : dimension;
    }

    /** {@return the size of a dimension, which may count from the end; a scalar has one of size 1} */
    public long size(int dimension) {
        return rank() == 0 && Math.abs(dimension) <= 1 ? length() : array.size(axis(dimension));
    }

    /** {@return the rows of a matrix, or 1 for a vector} */
    public int rows() { return rank() == 1 ? 1 : sizeOfMatrix(0); }
    /** {@return the columns of a matrix, or the length of a vector} */
    public int columns() { return rank() == 1 ? Math.toIntExact(length()) : sizeOfMatrix(1); }

    private int sizeOfMatrix(int axis) {
        if (rank() != 2) {
            throw new IllegalStateException("shape " + shapeText() + " has neither rows nor columns");
        }
        return Math.toIntExact(array.size(axis));
    }

    public boolean isEmpty() { return length() == 0; }
    public boolean isScalar() { return length() == 1 && rank() <= 2; }
    public boolean isMatrix() { return rank() == 2; }
    public boolean isSquare() { return isMatrix() && size(0) == size(1); }
    public boolean isRowVector() { return length() > 1 && (rank() == 1 || (rank() == 2 && size(0) == 1)); }
    public boolean isColumnVector() { return length() > 1 && rank() == 2 && size(1) == 1; }
    public boolean isVector() { return rank() == 1 || isRowVector() || isColumnVector(); }
    public boolean isRowVectorOrScalar() { return isRowVector() || isScalar(); }
    public boolean isColumnVectorOrScalar() { return isColumnVector() || isScalar(); }
    public boolean isVectorOrScalar() { return isVector() || isScalar(); }
    public boolean isSparse() { return false; }
    public boolean isCompressed() { return false; }

    /** The distance from each element to the next in an order, if that is always the same, and else 0. */
    final long spacing(char along) {
        long[] strides = length() <= 1 ? new long[] {1} : Shapes.reshaped(shape(), stride(), new long[] {length()}, along);
        return strides == null ? 0 : strides[0];
    }

    /** {@return the distance from each element to the next in this array's order, if that is always the same; else 0} */
    public int elementWiseStride() { return Math.toIntExact(spacing(order)); }

    /** {@return the rank, the shape, the strides, the type's flag, the element-wise stride and the order} */
    public long[] shapeInfoJava() {
        long flag = switch (dataType()) {
            case BFLOAT16 -> 1 << 11;
            case HALF -> 1 << 12;
            case FLOAT -> 1 << 13;
            case DOUBLE -> 1 << 14;
            case BOOL -> 1 << 19;
            default -> (1L << 15) * dataType().width() | (dataType().isSigned() ? 0 : 1 << 23);
        };
        LongBuffer info = LongBuffer.allocate(2 * rank() + 4).put(rank()).put(shape()).put(stride());
        return info.put(flag | (isEmpty() ? 8 : 0)).put(spacing(order)).put(order).array();
    }

    public LongBuffer shapeInfo() { return LongBuffer.wrap(shapeInfoJava()); }
    public DataBuffer shapeInfoDataBuffer() { return Nd4j.createBuffer(shapeInfoJava()); }

    public String shapeInfoToString() {
        return "Rank: " + rank() + ", DataType: " + dataType() + ", Offset: 0, Order: " + order + ", Shape: "
                + shapeText().replace(" ", "") + ",  Stride: " + Arrays.toString(stride()).replace(" ", "");
    }

    /** Arithmetic takes no booleans, and most of it no empty array. */
    final void requireNumbers(String op, boolean mayBeEmpty) {
        if (array.dataType() == org.tensorite.DataType.BOOL) {
            throw new IllegalStateException(op + " does not take BOOL; use castTo first");
        } else if (isEmpty() && !mayBeEmpty) {
            throw new IllegalStateException(op + " does not take the empty shape " + shapeText());
        }
    }
}
