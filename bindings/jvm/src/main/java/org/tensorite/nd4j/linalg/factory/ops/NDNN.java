package org.tensorite.nd4j.linalg.factory.ops;

import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.ops.transforms.Transforms;
import org.tensorite.nd4j.support.Ops;

/** {@code Nd4j.nn()}: the activations. Each gives a new array. */
public final class NDNN {
    public NDNN() {}

    public INDArray sigmoid(INDArray x) { return Transforms.sigmoid(x); }
    public INDArray tanh(INDArray x) { return Transforms.tanh(x); }
    public INDArray elu(INDArray x) { return Transforms.elu(x); }
    public INDArray selu(INDArray x) { return Ops.call("selu", x); }
    public INDArray softplus(INDArray x) { return Transforms.softPlus(x); }
    public INDArray softsign(INDArray x) { return Transforms.softsign(x); }
    public INDArray swish(INDArray x) { return sigmoid(x).muli(x); }
    public INDArray relu(INDArray x, double cutoff) { return Transforms.max(x, cutoff); }
    public INDArray leakyRelu(INDArray x, double slope) { return Transforms.leakyRelu(x, slope); }
    public INDArray softmax(INDArray x) { return softmax(x, -1); }
    public INDArray softmax(INDArray x, int dimension) { return Ops.call("softmax", x, dimension); }
    public INDArray logSoftmax(INDArray x) { return logSoftmax(x, -1); }
    public INDArray logSoftmax(INDArray x, int dimension) { return Ops.call("logSoftmax", x, dimension); }
}
