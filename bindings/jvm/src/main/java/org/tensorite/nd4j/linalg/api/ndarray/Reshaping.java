package org.tensorite.nd4j.linalg.api.ndarray;

import java.util.Arrays;
import org.tensorite.StridedArray;
import org.tensorite.StridedArray.Function;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.exception.ND4JIllegalStateException;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.support.Ops;
import org.tensorite.nd4j.support.Shapes;

/** The part of {@link INDArray} that copies it, or shows all its elements in another arrangement. */
abstract class Reshaping extends Elements {
    Reshaping(StridedArray array, char order, boolean view) { super(array, order, view); }

    final INDArray viewAt(long position, long[] shape, long[] strides, char ownOrder) {
        return sharing(array.view(position, shape, strides), ownOrder, true);
    }

    /** {@return a copy in C order} */
    public INDArray dup() { return dup('c'); }
    /** {@return a copy in an order} */
    public INDArray dup(char to) { return shapeless ? self() : Ops.map(Ops.blank(dataType(), shape(), to), Function.COPY, self()); }
    public INDArray unsafeDuplication() { return dup(order); }
    /** {@return zeros of the same type, shape and order} */
    public INDArray like() { return Nd4j.create(dataType(), shape(), order); }
    /** {@return the same as {@link #like}} */
    public INDArray ulike() { return like(); }

    /** {@return a converted copy, or this array if it has that type} */
    public INDArray castTo(DataType type) {
        if (type == dataType()) {
            return self();
        }
        return shapeless ? Nd4j.empty(type) : Ops.blank(type, self()).assign(self());
    }

    /** Copies the elements of an array with as many, both counted in C order, or of one that broadcasts. */
    public INDArray assign(INDArray source) {
        if (source.length() == length()) {
            source = isEmpty() || equalShapes(source) ? source : source.reshape(shape());
        } else if (!Arrays.equals(Shapes.broadcast(shape(), source.shape()), shape())) {
            throw new IllegalStateException("cannot assign shape " + source.shapeText() + " to shape " + shapeText());
        }
        // Reals wrap into the narrow integers in ND4J, where the engine would saturate.
        boolean wraps = source.isR() && isZ() && dataType() != DataType.INT && dataType().width() < 8;
        return isEmpty() ? self() : Ops.map(self(), Function.COPY, wraps ? source.castTo(DataType.LONG) : source);
    }

    /** Gives every element one value. */
    public INDArray assign(Number value) {
        if (isB() && value.doubleValue() != 0 && value.doubleValue() != 1) {
            throw new IllegalStateException("a BOOL array holds 0 or 1, not " + value);
        }
        array.compute(Function.COPY, Ops.number(dataType(), value), null);
        return self();
    }

    public INDArray assign(boolean value) { return assign(value ? 1 : 0); }

    /**
     * The elements, read and laid down in an order, under a shape in which one size may be -1.
     *
     * @param enforceView whether to throw where strides cannot give that, and it would be a copy
     */
    public INDArray reshape(char along, boolean enforceView, long... sizes) {
        long[] shape = sizes.clone();
        long given = Shapes.count(shape);
        for (int axis = 0; axis < shape.length; axis++) {
            if (shape[axis] == -1 && given < 0) {
                shape[axis] = length() / -given;
                given = Shapes.count(shape);
            }
        }
        if (given != length() || (shape.length > 0 && Arrays.stream(shape).min().getAsLong() < 0)) {
            throw new ND4JIllegalStateException("cannot reshape " + shapeText() + " to " + Arrays.toString(sizes));
        }
        long[] dense = Shapes.strides(shape, along);
        long[] strides = isEmpty() ? dense : Shapes.reshaped(shape(), stride(), shape, along);
        if (strides != null) {
            return viewAt(0, shape, strides, shape.length == 0 ? 'c' : along);
        } else if (enforceView) {
            throw new ND4JIllegalStateException("no view of " + shapeInfoToString() + " has shape " + Arrays.toString(sizes));
        }
        return INDArray.of(dup(along).array.view(0, shape, dense), along);
    }

    public INDArray reshape(char along, long... shape) { return reshape(along, false, shape); }
    public INDArray reshape(char along, int... shape) { return reshape(along, false, Shapes.widen(shape)); }
    public INDArray reshape(char along, int rows, int columns) { return reshape(along, false, rows, columns); }
    public INDArray reshape(long... shape) { return reshape('c', false, shape); }
    public INDArray reshape(int[] shape) { return reshape('c', false, Shapes.widen(shape)); }
    public INDArray reshape(long rows, long columns) { return reshape('c', false, rows, columns); }
    /** {@return the elements as a vector, which is a view where it can be} */
    public INDArray ravel() { return ravel('c'); }
    public INDArray ravel(char along) { return reshape(along, false, length()); }

    /** {@return a view whose axis {@code i} is this array's axis {@code axes[i]}} */
    public INDArray permute(int... axes) {
        long seen = 0;
        boolean unmoved = true;
        for (int place = 0; place < axes.length; place++) {
            seen |= axes[place] >= 0 && axes[place] < rank() ? 1L << axes[place] : 0;
            unmoved &= axes[place] == place;
        }
        if (axes.length != rank() || Long.bitCount(seen) != rank()) {
            throw new IllegalArgumentException(Arrays.toString(axes) + " is not an order of the axes of shape " + shapeText());
        } else if (unmoved) {
            return self();
        }
        long[] strides = Shapes.pick(stride(), axes);
        long[] shape = Shapes.pick(shape(), axes);
        char turned = Arrays.equals(strides, Shapes.dense(shape, 'c')) ? 'c' : Shapes.orderOf(strides);
        return sharing(array.view(0, shape, strides), turned, view);
    }

    /** {@return a view with the axes in reverse} */
    public INDArray transpose() {
        if (rank() < 2) {
            throw new IllegalStateException("cannot transpose shape " + shapeText() + "; reshape it to two axes first");
        }
        int[] axes = new int[rank()];
        Arrays.setAll(axes, place -> axes.length - 1 - place);
        return permute(axes);
    }

    public INDArray swapAxes(int first, int second) {
        int[] axes = Shapes.axes(rank());
        axes[axis(first)] = axis(second);
        axes[axis(second)] = axis(first);
        return permute(axes);
    }

    /** Makes this array the view that {@link #permute} gives. */
    public INDArray permutei(int... axes) { return become(permute(axes)); }
    /** Makes this array the view that {@link #transpose} gives. */
    public INDArray transposei() { return become(transpose()); }

    private INDArray become(INDArray other) {
        array = other.array;
        order = other.order;
        return self();
    }

    /** {@return a copy that fills a shape by repeating the elements} */
    public INDArray broadcast(long... shape) {
        return Arrays.equals(shape, shape()) ? self() : broadcast(Ops.blank(dataType(), shape, order));
    }

    /** Fills a result by repeating the elements, and returns it. */
    public INDArray broadcast(INDArray result) {
        if (!Arrays.equals(Shapes.broadcast(shape(), result.shape()), result.shape())) {
            throw new IllegalArgumentException("cannot broadcast shape " + shapeText() + " to " + result.shapeText());
        }
        return result.assign(self());
    }

    /** {@return a copy with each slice along a dimension repeated: all by one count, or each by its own} */
    public INDArray repeat(int dimension, long... counts) {
        int slices = Math.toIntExact(size(dimension));
        if ((counts.length != 1 && counts.length != slices) || Arrays.stream(counts).anyMatch(count -> count < 0)) {
            throw new IllegalArgumentException("cannot repeat " + slices + " slices by " + Arrays.toString(counts));
        }
        long[] sources = new long[Math.toIntExact(counts.length == 1 ? counts[0] * slices : Arrays.stream(counts).sum())];
        for (int slice = 0, end = 0; slice < slices; slice++) {
            Arrays.fill(sources, end, end += (int) counts[slice % counts.length], slice);
        }
        return Ops.ordered(Ops.call("gather", self(), sources, dimension), order);
    }

    /** {@return a matrix of copies, so many down and so many across} */
    public INDArray repmat(long... counts) { return Ops.call("tile", reshape(rows(), columns()), counts); }
    public INDArray repmat(int... counts) { return repmat(Shapes.widen(counts)); }
}
