package org.tensorite.nd4j.linalg.inverse;

import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.support.Ops;

/**
 * Inverses. Each is a new array, and with {@code inPlace} replaces the operand's elements too.
 *
 * <pre>{@code
 * INDArray x = InvertMatrix.invert(a, false).mmul(b);
 * }</pre>
 */
public final class InvertMatrix {
    private InvertMatrix() {}

    private static INDArray apply(String op, INDArray x, boolean inPlace) {
        INDArray inverse = Ops.ordered(Ops.call(op, x).castTo(Ops.fractional(x)), x.ordering());
        if (inPlace) {
            x.assign(inverse);
        }
        return inverse;
    }

    /** {@return the inverse; a matrix that is singular or not square throws {@link IllegalArgumentException}} */
    public static INDArray invert(INDArray x, boolean inPlace) { return apply("inverse", x, inPlace); }
    /** {@return the Moore-Penrose inverse} */
    public static INDArray pinvert(INDArray x, boolean inPlace) { return apply("pinv", x, inPlace); }

    /** {@return the inverse from the left, of a matrix whose columns are independent} */
    public static INDArray pLeftInvert(INDArray x, boolean inPlace) {
        invert(x.transpose().mmul(x), false);
        return pinvert(x, inPlace);
    }

    /** {@return the inverse from the right, of a matrix whose rows are independent} */
    public static INDArray pRightInvert(INDArray x, boolean inPlace) {
        invert(x.mmul(x.transpose()), false);
        return pinvert(x, inPlace);
    }
}
