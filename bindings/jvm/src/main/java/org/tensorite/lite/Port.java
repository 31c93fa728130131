package org.tensorite.lite;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** An interpreter's tensor, seen through TFLite's interface. */
record Port(org.tensorite.Tensor tensor) implements Tensor {
    @Override
    public DataType dataType() {
        String type = tensor.dataType().name();
        return Arrays.stream(DataType.values())
                .filter(known -> known.name().equals(type))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("tensor \"" + name() + "\" holds " + type
                        + ", which TFLite's DataType lacks; org.tensorite.Interpreter has every type"));
    }

    @Override
    public int numDimensions() {
        return tensor.numDimensions();
    }

    @Override
    public int numBytes() {
        return tensor.numBytes();
    }

    @Override
    public int numElements() {
        return tensor.numElements();
    }

    @Override
    public int[] shape() {
        return tensor.shape();
    }

    @Override
    public int[] shapeSignature() {
        return tensor.shapeSignature();
    }

    @Override
    public int index() {
        return tensor.index();
    }

    @Override
    public String name() {
        return tensor.name();
    }

    @Override
    public QuantizationParams quantizationParams() {
        org.tensorite.Tensor.QuantizationParams own = tensor.quantizationParams();
        return new QuantizationParams(own.scale(), own.zeroPoint());
    }

    @Override
    public ByteBuffer asReadOnlyBuffer() {
        return tensor.asReadOnlyBuffer();
    }
}
