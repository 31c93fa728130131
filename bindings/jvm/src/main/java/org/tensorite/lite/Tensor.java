package org.tensorite.lite;

import java.nio.ByteBuffer;

/** An input or output of an interpreter. It follows resizes and runs, and closes with the interpreter. */
public interface Tensor {
    /** How a tensor's integers stand for reals: {@code (q - zeroPoint) * scale}. Both are 0 unless there is one scale. */
    record QuantizationParams(float getScale, int getZeroPoint) {}

    /** {@return the type of the elements} */
    DataType dataType();

    /** {@return the number of axes} */
    int numDimensions();

    /** {@return the number of bytes} */
    int numBytes();

    /** {@return the number of elements} */
    int numElements();

    /** {@return the size of each axis} */
    int[] shape();

    /** {@return the shape, with -1 for sizes that the model leaves open} */
    int[] shapeSignature();

    /** {@return its index among the model's tensors} */
    int index();

    /** {@return its name in the model} */
    String name();

    /** {@return how its integers stand for reals} */
    QuantizationParams quantizationParams();

    /** {@return the tensor's own memory, in native order} */
    ByteBuffer asReadOnlyBuffer();
}
