package org.tensorite.nd4j.linalg.factory;

import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.ops.transforms.Transforms;

/** {@code Nd4j.getBlasWrapper()}: BLAS's names for work on vectors. One that returns an array has written into it. */
public final class BlasWrapper {
    BlasWrapper() {}

    public INDArray axpy(Number alpha, INDArray x, INDArray y) { return y.addi(x.mul(alpha).reshape(y.shape())); }
    public INDArray axpy(double alpha, INDArray x, INDArray y) { return axpy((Number) alpha, x, y); }
    public INDArray scal(double alpha, INDArray x) { return x.muli(alpha); }
    public INDArray copy(INDArray x, INDArray y) { return y.assign(x); }
    public double dot(INDArray x, INDArray y) { return Transforms.dot(x, y).getDouble(0); }
    public double nrm2(INDArray x) { return x.norm2Number().doubleValue(); }
    public double asum(INDArray x) { return x.norm1Number().doubleValue(); }
    public int iamax(INDArray x) { return Transforms.abs(x).argMax().getInt(0); }
}
