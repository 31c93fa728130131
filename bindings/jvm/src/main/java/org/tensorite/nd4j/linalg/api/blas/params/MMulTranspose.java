package org.tensorite.nd4j.linalg.api.blas.params;

import org.tensorite.nd4j.linalg.api.ndarray.INDArray;

/** Which of a product's operands, and whether its result, are transposed. */
public record MMulTranspose(boolean isTransposeA, boolean isTransposeB, boolean isTransposeResult) {
    public static MMulTranspose allFalse() { return new MMulTranspose(false, false, false); }
    /** {@return {@link #allFalse}, which is its own builder} */
    public static MMulTranspose builder() { return allFalse(); }
    public MMulTranspose transposeA(boolean turn) { return new MMulTranspose(turn, isTransposeB, isTransposeResult); }
    public MMulTranspose transposeB(boolean turn) { return new MMulTranspose(isTransposeA, turn, isTransposeResult); }
    public MMulTranspose transposeResult(boolean turn) { return new MMulTranspose(isTransposeA, isTransposeB, turn); }
    public MMulTranspose build() { return this; }

    /** {@return the product, which is also written into the result unless that is null} */
    public INDArray exec(INDArray a, INDArray b, INDArray result) {
        INDArray product = (isTransposeA ? a.transpose() : a).mmul(isTransposeB ? b.transpose() : b);
        product = isTransposeResult ? product.transpose() : product;
        return result == null ? product : result.assign(product);
    }
}
