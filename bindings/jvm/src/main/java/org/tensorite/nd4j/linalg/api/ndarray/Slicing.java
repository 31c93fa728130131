package org.tensorite.nd4j.linalg.api.ndarray;

import java.util.Arrays;
import java.util.stream.Stream;
import org.tensorite.StridedArray;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.linalg.indexing.INDArrayIndex;
import org.tensorite.nd4j.linalg.indexing.INDArrayIndex.Kind;
import org.tensorite.nd4j.linalg.indexing.NDArrayIndex;
import org.tensorite.nd4j.support.Ops;
import org.tensorite.nd4j.support.Shapes;

/** The part of {@link INDArray} that reads and writes parts of it. Those that strides can describe are views. */
abstract class Slicing extends Reshaping {
    Slicing(StridedArray array, char order, boolean view) { super(array, order, view); }

    /** {@return a view, or a copy if an index is a list; axes left out are whole} */
    public INDArray get(INDArrayIndex... indices) {
        INDArray part = cut(indices);
        int axis = 0;
        for (INDArrayIndex index : indices) {
            if (index.kind() == Kind.LIST) {
                part = part.take(axis, index.positions());
            }
            axis += index.kind() == Kind.POINT ? 0 : 1;
        }
        return part;
    }

    /** The view in which the axes of lists are whole. */
    private INDArray cut(INDArrayIndex[] indices) {
        int taken = 0;
        int rank = rank();
        for (INDArrayIndex index : indices) {
            taken += index.kind() == Kind.NEW_AXIS ? 0 : 1;
            rank += index.kind() == Kind.NEW_AXIS ? 1 : index.kind() == Kind.POINT ? -1 : 0;
        }
        if (taken > rank()) {
            throw new IllegalArgumentException(Arrays.toString(indices) + " are too many indices for shape " + shapeText());
        }
        long[] shape = new long[rank];
        long[] strides = new long[rank];
        long position = 0;
        for (int at = 0, from = 0, to = 0; from < rank() || at < indices.length; at++) {
            INDArrayIndex index = at < indices.length ? indices[at] : NDArrayIndex.all();
            if (index.kind() == Kind.NEW_AXIS) {
                shape[to] = 1;
                strides[to] = to > 0 ? strides[to - 1] : 1;
                to++;
                continue;
            }
            long size = array.size(from);
            long first = index.offset() < 0 ? index.offset() + size : index.offset();
            long end = index.kind() == Kind.POINT ? first + 1 : index.endWithin(size);
            if (first < 0 || end > size || first > end) {
                throw new IllegalStateException(index + " is outside axis " + from + " of shape " + shapeText());
            }
            position += first * array.stride(from);
            if (index.kind() != Kind.POINT) {
                shape[to] = end == first ? 0 : (end - first - 1) / index.stride() + 1;
                strides[to++] = Math.multiplyExact(array.stride(from), index.stride());
            }
            from++;
        }
        return sharing(array.view(position, shape, strides), Shapes.orderOf(strides), view || Shapes.count(shape) < length());
    }

    final INDArray take(int axis, long[] positions) {
        return Ops.call("gather", self(), checked(axis, positions), axis);
    }

    private long[] checked(int axis, long[] positions) {
        return Arrays.stream(positions).map(position -> within(position, axis)).toArray();
    }

    private long within(long position, int axis) {
        if (position < -size(axis) || position >= size(axis)) {
            throw new IllegalArgumentException("index " + position + " is outside axis " + axis + " of shape " + shapeText());
        }
        return position < 0 ? position + size(axis) : position;
    }

    /** {@code assign}s to what {@link #get} gives. Returns that view, or this array if an index is a list. */
    public INDArray put(INDArrayIndex[] indices, INDArray source) {
        INDArray part = cut(indices);
        INDArrayIndex[] lists = Stream.of(indices).filter(index -> index.kind() != Kind.POINT).toArray(INDArrayIndex[]::new);
        if (Stream.of(lists).noneMatch(index -> index.kind() == Kind.LIST)) {
            return part.assign(source);
        }
        long[] shape = part.shape();
        for (int axis = 0; axis < lists.length; axis++) {
            if (lists[axis].kind() == Kind.LIST) {
                shape[axis] = ((Slicing) part).checked(axis, lists[axis].positions()).length;
            }
        }
        scatter(part, lists, lists.length - 1, Ops.blank(dataType(), shape, 'c').assign(source));
        return self();
    }

    private static void scatter(INDArray target, INDArrayIndex[] lists, int axis, INDArray source) {
        if (axis < 0) {
            target.assign(source);
        } else if (lists[axis].kind() != Kind.LIST) {
            scatter(target, lists, axis - 1, source);
        } else {
            long[] positions = lists[axis].positions();
            for (int at = 0; at < positions.length; at++) {
                scatter(target.slice(positions[at], axis), lists, axis - 1, source.slice(at, axis));
            }
        }
    }

    /** Gives one value to all that {@link #get} gives, and returns this array. */
    public INDArray put(INDArrayIndex[] indices, Number value) {
        put(indices, Nd4j.scalar(dataType(), value));
        return self();
    }

    /** The coordinates that an array of indices holds, one in each row. */
    private INDArray coordinates(INDArray indices) {
        if (!indices.isZ() && !indices.isR() || indices.rank() > 2) {
            throw new IllegalArgumentException("indices are a vector or a matrix of numbers, not " + indices.shapeInfoToString());
        }
        INDArray whole = indices.castTo(DataType.LONG);
        return whole.rank() == 2 && whole.rows() > 1 && rank() > 1 ? whole.transpose() : whole.reshape(whole.length(), 1);
    }

    /** {@return a copy of the slices that a vector lists, or of the elements whose coordinates are a matrix's columns} */
    public INDArray get(INDArray indices) { return Ops.call("gatherND", self(), coordinates(indices)); }

    /** Writes what {@link #get(INDArray)} reads, and returns this array. */
    public INDArray put(INDArray indices, INDArray source) {
        INDArray values = get(indices).assign(source);
        long[][] places = coordinates(indices).toLongMatrix();
        for (int at = 0; at < places.length; at++) {
            get(NDArrayIndex.indexesFor(places[at])).assign(values.slice(at));
        }
        return self();
    }

    // Views without one axis.
    public INDArray slice(long position) { return slice(position, 0); }

    public INDArray slice(long position, int dimension) {
        int axis = axis(dimension);
        int[] kept = Shapes.others(rank(), new int[] {axis});
        long[] strides = Shapes.pick(stride(), kept);
        return viewAt(within(position, axis) * array.stride(axis), Shapes.pick(shape(), kept), strides, Shapes.orderOf(strides));
    }

    /** {@code assign}s to a slice, and returns this array. */
    public INDArray putSlice(int position, INDArray source) {
        slice(position).assign(source);
        return self();
    }

    // Views of one element.
    private INDArray scalarAt(long position) { return viewAt(position, new long[0], new long[0], 'c'); }
    public INDArray getScalar(long index) { return scalarAt(position(index)); }
    public INDArray getScalar(long row, long column) { return getScalar(new long[] {row, column}); }
    public INDArray getScalar(long... indices) { return scalarAt(position(indices, false)); }
    public INDArray getScalar(int... indices) { return getScalar(Shapes.widen(indices)); }

    private INDArray line(long position, int across) {
        if (rank() != 2) {
            throw new IllegalArgumentException("shape " + shapeText() + " is not a matrix");
        } else if (position < 0) {
            throw new IndexOutOfBoundsException("index " + position + " is outside shape " + shapeText());
        }
        long[] shape = {array.size(1 - across)};
        return viewAt(within(position, across) * array.stride(across), shape, new long[] {array.stride(1 - across)}, across == 0 && isRowVector() ? 'c' : order);
    }

    /** {@return a view of rank 1} */
    public INDArray getRow(long row) { return line(row, 0); }
    public INDArray getRow(long row, boolean keepDim) { return keepDim ? getRow(row).reshape(1, -1) : getRow(row); }
    /** {@return a view of rank 1, except that a column vector gives itself} */
    public INDArray getColumn(long column) { return column == 0 && isColumnVector() ? self() : line(column, 1); }
    public INDArray getColumn(long column, boolean keepDim) { return keepDim ? getColumn(column).reshape(-1, 1) : getColumn(column); }
    /** {@return a copy} */
    public INDArray getRows(int... rows) { return Nd4j.pullRows(self(), 1, rows); }
    /** {@return a copy} */
    public INDArray getColumns(int... columns) { return Nd4j.pullRows(self(), 0, columns); }

    /** Copies a vector into a row, and returns the view of that row. A row vector takes it whole. */
    public INDArray putRow(long row, INDArray source) { return putLine(isRowVector() && row == 0 ? self() : slice(row, 0), source); }

    /** Copies a vector into a column, and returns the view of that column. A column vector takes it whole. */
    public INDArray putColumn(int column, INDArray source) {
        return putLine(isColumnVector() && column == 0 ? self() : slice(column, 1), source);
    }

    private static INDArray putLine(INDArray line, INDArray source) {
        if (source.length() > line.length()) {
            throw new IllegalArgumentException("cannot put shape " + source.shapeText() + " into shape " + line.shapeText());
        }
        return line.assign(source);
    }

    /** {@return the number of positions of the other dimensions} */
    public long tensorsAlongDimension(int... dimensions) { return Shapes.count(Ops.kept(self(), dimensions)); }

    /** {@return the view along some dimensions at one position of the others, counted in C order. As in ND4J,
     * that along a column vector is a row vector.} */
    public INDArray tensorAlongDimension(long index, int... dimensions) {
        int[] axes = Shapes.axes(rank(), dimensions);
        if (index < 0 || index >= tensorsAlongDimension(dimensions)) {
            throw new IllegalArgumentException("shape " + shapeText() + " has no tensor " + index + " along " + Arrays.toString(axes));
        } else if (axes.length == rank()) {
            return self();
        } else if (axes[0] == 0 && isColumnVector()) {
            return transpose();
        }
        int[] others = Shapes.others(rank(), axes);
        long position = 0;
        for (int at = others.length - 1; at >= 0; index /= array.size(others[at--])) {
            position += index % array.size(others[at]) * array.stride(others[at]);
        }
        INDArray part = viewAt(position, Shapes.pick(shape(), axes), Shapes.pick(stride(), axes), isRowVector() && axes[0] == 1 ? 'c' : order);
        char other = order == 'c' ? 'f' : 'c';
        part.order = part.spacing(order) == 0 && part.spacing(other) != 0 ? other : part.order;
        return part;
    }

    public long vectorsAlongDimension(int dimension) { return tensorsAlongDimension(dimension); }
    public INDArray vectorAlongDimension(int index, int dimension) { return tensorAlongDimension(index, dimension); }
}
