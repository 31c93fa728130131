package org.tensorite.nd4j.linalg.api.ndarray;

import java.io.IOException;
import java.io.Serializable;
import java.util.Arrays;
import org.tensorite.StridedArray;
import org.tensorite.StridedArray.Function;
import org.tensorite.Tensor;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.memory.MemoryWorkspace;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.linalg.ops.transforms.Transforms;
import org.tensorite.nd4j.linalg.string.NDArrayStrings;
import org.tensorite.nd4j.support.Ops;

/**
 * A mutable n-dimensional array. Rows, columns, slices and transposes are views, so a write to one shows in the others.
 *
 * <pre>{@code
 * INDArray x = Nd4j.zeros(2, 3);
 * x.get(NDArrayIndex.all(), NDArrayIndex.interval(1, 3)).addi(1);
 * x.mmul(x.transpose()).getDouble(0, 1);   // 2
 * }</pre>
 *
 * <p>Nobody has to close one. Threads may read an array together, and write different elements of it.
 */
public final class INDArray extends Products implements AutoCloseable, Serializable {
    private static final long serialVersionUID = 1;

    INDArray(StridedArray array, char order, boolean view) { super(array, order, view); }

    /** {@return the array on the engine's, in the order 'c' or 'f'} */
    public static INDArray of(StridedArray array, char order) {
        INDArray made = new INDArray(array, order, false);
        made.attached = MemoryWorkspace.current() != null;
        return made;
    }

    /** {@return a copy of a tensor, such as a model's output} */
    public static INDArray of(Tensor tensor) { return Ops.wrap(StridedArray.copyOf(tensor)); }

    /** {@return the array with neither axes nor elements} */
    public static INDArray empty(DataType type) {
        INDArray empty = Nd4j.create(type, 0);
        empty.shapeless = true;
        return empty;
    }

    /** {@return a copy as a tensor, such as a model's input} */
    public Tensor toTensor() { return array.toTensor(); }

    /** {@return a copy if it was made within a workspace's scope, and else itself} */
    public INDArray detach() {
        INDArray detached = attached ? dup(order) : this;
        detached.attached = false;
        return detached;
    }

    // An array stays valid after its workspace, so none has to move.
    public boolean isAttached() { return attached; }
    public boolean isInScope() { return true; }
    public INDArray leverage() { return this; }
    public INDArray leverageTo(String workspace) { return this; }
    public INDArray leverageTo(String workspace, boolean enforceExistence) { return this; }
    public INDArray leverageOrDetach(String workspace) { return this; }
    public INDArray migrate() { return this; }
    public INDArray migrate(boolean detachOnNoWorkspace) { return this; }

    public boolean closeable() { return !wasClosed() && !isView() && !attached; }
    public boolean wasClosed() { return array.isReleased(); }

    /** Lets go of the memory, for this array and its views. On a view, or in a workspace, it does nothing. */
    @Override
    public void close() {
        if (closeable() && !isEmpty()) {
            array.release();
        }
    }

    /** {@return whether the types and shapes are the same, and each pair of elements is closer than {@code eps}} */
    public boolean equalsWithEps(Object object, double eps) {
        if (!(object instanceof INDArray other) || other.rank() != rank() || other.length() != length()) {
            return false;
        } else if (other == this || isEmpty()) {
            return equalShapes(other);
        } else if (other.dataType() != dataType() || !(equalShapes(other) || (isVector() && other.isVector()))) {
            return false;
        }
        INDArray twin = other.reshape(shape());
        INDArray same = eq(twin);
        if (!isR() || same.all()) {
            return same.all();
        }
        // Large numbers may differ by that share of their size.
        INDArray distance = Transforms.abs(sub(twin), false);
        INDArray size = Transforms.max(Transforms.max(Transforms.abs(this), Transforms.abs(twin), false), 1, false);
        return Ops.map(same, Function.OR, same, (isScalar() ? distance : distance.divi(size)).lt(eps)).all();
    }

    /** {@link #equalsWithEps} with {@code Nd4j.EPS_THRESHOLD}. */
    @Override
    public boolean equals(Object other) { return equalsWithEps(other, Nd4j.EPS_THRESHOLD); }

    /** Arrays that are only close are equal, so the elements cannot count. */
    @Override
    public int hashCode() { return 31 * Long.hashCode(length()) + rank(); }

    /** {@return the elements with four decimals, shortened if there are over 1,000} */
    @Override
    public String toString() { return toString(new NDArrayStrings()); }

    public String toString(NDArrayStrings format) {
        return wasClosed() ? "<Closed NDArray, dtype=" + dataType() + ", shape=" + Arrays.toString(shape()) + ">" : format.format(this);
    }

    public String toString(long maxElements, boolean forceSummarize, int precision) {
        return toString(new NDArrayStrings(maxElements, forceSummarize, precision));
    }

    /** {@return every element, with every digit} */
    public String toStringFull() { return toString(Long.MAX_VALUE, false, -dataType().precision()); }

    /** What Java's serialization holds: the bytes of {@code Nd4j.write}, or none for an array without a shape. */
    private record Written(byte[] bytes, DataType type) implements Serializable {
        private Object readResolve() { return bytes == null ? empty(type) : Nd4j.fromByteArray(bytes); }
    }

    private Object writeReplace() throws IOException { return new Written(shapeless ? null : Nd4j.toByteArray(this), dataType()); }
}
