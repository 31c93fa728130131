package org.tensorite.nd4j.linalg.api.rng;

import org.tensorite.Tensor;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.support.Shapes;

/** Random numbers and arrays. The same seed gives the same ones, which are not ND4J's. */
public class Random implements AutoCloseable {
    private final java.util.Random source;
    private long seed;

    Random(long seed) {
        this.source = new java.util.Random(seed);
        this.seed = seed;
    }

    public void setSeed(long value) {
        seed = value;
        source.setSeed(value);
    }

    public void setSeed(int value) { setSeed((long) value); }
    public long getSeed() { return seed; }
    public void nextBytes(byte[] bytes) { source.nextBytes(bytes); }
    public int nextInt() { return source.nextInt(); }
    public int nextInt(int bound) { return source.nextInt(bound); }
    public int nextInt(int low, int bound) { return source.nextInt(low, bound); }
    public long nextLong() { return source.nextLong(); }
    public boolean nextBoolean() { return source.nextBoolean(); }
    public float nextFloat() { return source.nextFloat(); }
    public double nextDouble() { return source.nextDouble(); }
    public double nextGaussian() { return source.nextGaussian(); }

    /** {@return numbers drawn evenly from {@code low} up to but without {@code high}} */
    public INDArray uniform(DataType type, double low, double high, long... shape) {
        try (Tensor drawn = Tensor.randomUniform(type.engine(), low, high, nextLong(), shape)) {
            return INDArray.of(drawn);
        }
    }

    /** {@return normally distributed numbers} */
    public INDArray normal(DataType type, double mean, double deviation, long... shape) {
        try (Tensor drawn = Tensor.randomNormal(type.engine(), mean, deviation, nextLong(), shape)) {
            return INDArray.of(drawn);
        }
    }

    public INDArray nextDouble(long[] shape) { return uniform(DataType.DOUBLE, 0, 1, shape); }
    public INDArray nextDouble(int[] shape) { return nextDouble(Shapes.widen(shape)); }
    public INDArray nextFloat(long[] shape) { return uniform(DataType.FLOAT, 0, 1, shape); }
    public INDArray nextFloat(int[] shape) { return nextFloat(Shapes.widen(shape)); }
    public INDArray nextGaussian(long[] shape) { return normal(DataType.FLOAT, 0, 1, shape); }
    public INDArray nextGaussian(int[] shape) { return nextGaussian(Shapes.widen(shape)); }

    @Override
    public void close() {}
}
