package org.tensorite.nd4j.linalg.api.ndarray;

import java.util.Arrays;
import org.tensorite.StridedArray;
import org.tensorite.nd4j.linalg.api.blas.params.MMulTranspose;
import org.tensorite.nd4j.linalg.exception.ND4JIllegalStateException;
import org.tensorite.nd4j.support.Ops;

/** The part of {@link INDArray} that multiplies matrices. */
abstract class Products extends Reductions {
    Products(StridedArray array, char order, boolean view) { super(array, order, view); }

    /** {@return the product with a matrix or a vector; in 'f' order if both matrices are} */
    public INDArray mmul(INDArray other) {
        return mmul(other, order == 'f' && other.order == 'f' && other.rank() != 1 ? 'f' : 'c');
    }

    /** {@return the product, in an order} */
    public INDArray mmul(INDArray other, char to) {
        requireNumbers("mmul", true);
        if (other.dataType() != dataType()) {
            throw new IllegalStateException("cannot multiply " + dataType() + " by " + other.dataType() + "; use castTo first");
        }
        INDArray left = rank() == 2 ? self() : reshape(rows(), columns());
        INDArray right = other.rank() == 2 ? other : other.reshape(other.columns(), 1);
        if (left.size(1) != right.size(0)) {
            throw new ND4JIllegalStateException("cannot multiply the shapes " + shapeText() + " and " + other.shapeText());
        }
        if (to == 'f') {
            return INDArray.of(multiply(right.transpose(), left.transpose()).transpose().array, 'f');
        }
        INDArray product = multiply(left, right);
        return other.rank() == 1 && product.length() != 1 ? product.ravel() : product;
    }

    /** An operand in 'f' order is read where it lies, as the transpose of one in C order. */
    private static INDArray multiply(INDArray a, INDArray b) {
        boolean turnA = a.array.stride(0) < a.array.stride(1);
        boolean turnB = b.array.stride(0) < b.array.stride(1);
        return Ops.call("matMul", turnA ? a.transpose() : a, turnB ? b.transpose() : b, turnA, turnB);
    }

    /** Writes the product into a result, which may be an operand, and returns that. */
    public INDArray mmuli(INDArray other, INDArray result) {
        INDArray product = mmul(other, result.order == 'f' && other.rank() != 1 ? 'f' : 'c');
        if (other.rank() == 1 ? product.length() != result.length() : !Arrays.equals(product.shape(), result.shape())) {
            throw new IllegalStateException("a product of shape " + product.shapeText() + " does not fit " + result.shapeText());
        }
        return result.assign(product);
    }

    public INDArray mmul(INDArray other, INDArray result) { return mmuli(other, result); }
    public INDArray mmuli(INDArray other) { return mmuli(other, self()); }
    public INDArray mmul(INDArray other, MMulTranspose transpose) { return transpose.exec(self(), other, null); }
    public INDArray mmul(INDArray other, INDArray result, MMulTranspose transpose) { return transpose.exec(self(), other, result); }
    public INDArray mmuli(INDArray other, MMulTranspose transpose) { return transpose.exec(self(), other, self()); }
    public INDArray mmuli(INDArray other, INDArray result, MMulTranspose transpose) { return transpose.exec(self(), other, result); }
}
