package org.tensorite.nd4j.linalg.factory.ops;

import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.linalg.ops.transforms.Transforms;
import org.tensorite.nd4j.support.Ops;

/**
 * {@code Nd4j.linalg()}: solvers and decompositions of the matrices in the last two axes.
 *
 * <p>A singular or ill-shaped matrix throws {@link IllegalArgumentException}.
 *
 * <pre>{@code
 * INDArray x = Nd4j.linalg().solve(a, b);
 * }</pre>
 */
public final class NDLinalg {
    public NDLinalg() {}

    public INDArray solve(INDArray a, INDArray b) { return Ops.call("solve", a, b); }
    public INDArray solve(INDArray a, INDArray b, boolean adjoint) { return solve(adjoint ? a.swapAxes(-1, -2) : a, b); }
    public INDArray matrixInverse(INDArray a) { return Ops.call("inverse", a); }
    public INDArray matrixDeterminant(INDArray a) { return Ops.call("det", a); }
    /** {@return the lower factor of a positive definite matrix} */
    public INDArray cholesky(INDArray a) { return Ops.call("cholesky", a); }
    /** {@return the logarithm of a positive definite matrix's determinant} */
    public INDArray logdet(INDArray a) { return Transforms.log(diag_part(cholesky(a)), false).sum(-1).muli(2); }

    /** {@return the {@code x} with the least squared error plus {@code penalty} times its own squares} */
    public INDArray lstsq(INDArray a, INDArray b, double penalty) {
        if (penalty == 0) {
            return Ops.call("lstsq", a, b);
        }
        INDArray ridge = Nd4j.eye(a.size(-1)).castTo(a.dataType()).muli(penalty);
        return solve(mmul(a, a, true, false, false).addi(ridge), matmul(a.swapAxes(-1, -2), b));
    }

    /** {@return the same; as in ND4J, only the {@code fast} one has the penalty} */
    public INDArray lstsq(INDArray a, INDArray b, double penalty, boolean fast) { return lstsq(a, b, fast ? penalty : 0); }

    /** {@return both factors of a square matrix in one, without the lower one's diagonal of ones} */
    public INDArray lu(INDArray a) {
        INDArray[] factors = plu(a);
        return factors[1].subi(Nd4j.eye(a.size(-1))).addi(factors[2]);
    }

    /** {@return q and r} */
    public INDArray[] qr(INDArray a) { return qr(a, false); }
    public INDArray[] qr(INDArray a, boolean full) { return Ops.callForAll("qr", a, full); }
    /** {@return only the singular values, whatever the flags, as in ND4J} */
    public INDArray svd(INDArray a, boolean fullUV, boolean computeUV) { return Ops.call("singularValues", a); }

    /** {@return a permutation and two triangular factors, whose product is the matrix. ND4J lacks this.} */
    public INDArray[] plu(INDArray a) { return Ops.callForAll("lu", a); }
    /** {@return u, the singular values and the transpose of v. ND4J lacks this.} */
    public INDArray[] svd(INDArray a, boolean full) { return Ops.callForAll("svd", a, full); }
    /** {@return a symmetric matrix's eigenvalues, least first, and its eigenvectors as columns. ND4J lacks this.} */
    public INDArray[] eigh(INDArray a) { return Ops.callForAll("eigh", a); }

    public INDArray matmul(INDArray a, INDArray b) { return Nd4j.matmul(a, b); }
    public INDArray mmul(INDArray a, INDArray b) { return Nd4j.matmul(a, b); }
    public INDArray mmul(INDArray a, INDArray b, boolean transposeA, boolean transposeB, boolean transposeResult) { return Nd4j.matmul(a, b, transposeA, transposeB, transposeResult); }
    public INDArray cross(INDArray a, INDArray b) { return Transforms.cross(a, b); }
    public INDArray diag(INDArray vector) { return Ops.call("diag", vector); }
    public INDArray diag_part(INDArray a) { return Ops.call("diagonal", a); }
    public INDArray tri(int rows, int columns) { return Nd4j.tri(rows, columns); }
    public INDArray triu(INDArray a) { return triu(a, 0); }
    public INDArray triu(INDArray a, int above) { return Nd4j.triu(a, above); }
}
