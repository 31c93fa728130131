package org.tensorite.nd4j.linalg.factory;

import java.util.Collection;
import java.util.List;
import java.util.stream.LongStream;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.api.rng.Random;
import org.tensorite.nd4j.linalg.ops.transforms.Transforms;
import org.tensorite.nd4j.support.Ops;
import org.tensorite.nd4j.support.Shapes;

/** The part of {@link Nd4j} that draws random numbers. One that takes an array fills it. */
public abstract class Drawing extends Copying {
    private static final RandomFactory GENERATORS = new RandomFactory();

    Drawing() {}

    /** {@return this thread's generator, which is used where none is given} */
    public static Random getRandom() { return GENERATORS.getRandom(); }
    public static RandomFactory getRandomFactory() { return GENERATORS; }

    /** A seed that is passed to a call also seeds the thread's generator, as in ND4J. */
    private static Random seeded(long seed) {
        getRandom().setSeed(seed);
        return getRandom();
    }

    private static DataType real(DataType type) {
        if (!type.isFPType()) {
            throw new IllegalArgumentException("random numbers have a floating-point type, not " + type);
        }
        return type;
    }

    // Evenly from 0 to before 1, or between two ends.
    public static INDArray rand(DataType type, long... shape) { return getRandom().uniform(real(type), 0, 1, shape); }
    public static INDArray rand(DataType type, int... shape) { return rand(type, Shapes.widen(shape)); }
    public static INDArray rand(DataType type, char order, long... shape) { return Ops.ordered(rand(type, shape), order); }
    public static INDArray rand(DataType type, char order, int... shape) { return Ops.ordered(rand(type, shape), order); }
    public static INDArray rand(long... shape) { return rand(getRandom(), shape); }
    public static INDArray rand(int... shape) { return rand(getRandom(), Shapes.widen(shape)); }
    public static INDArray rand(char order, int... shape) { return Ops.ordered(rand(shape), order); }
    public static INDArray rand(long seed, long... shape) { return rand(seeded(seed), shape); }
    public static INDArray rand(int[] shape, long seed) { return rand(shape, seeded(seed)); }
    public static INDArray rand(int[] shape, Random source) { return rand(source, Shapes.widen(shape)); }
    public static INDArray rand(int rows, int columns, Random source) { return rand(source, rows, columns); }
    public static INDArray rand(Random source, long... shape) { return rand(0, 1, source, shape); }
    public static INDArray rand(double low, double high, Random source, long... shape) { return source.uniform(defaultFloatingPointType(), low, high, shape); }
    public static INDArray rand(long[] shape, double low, double high, Random source) { return rand(low, high, source, shape); }
    public static INDArray rand(int[] shape, double low, double high, Random source) { return rand(low, high, source, Shapes.widen(shape)); }
    public static INDArray rand(INDArray target) { return rand(target, getRandom()); }
    public static INDArray rand(INDArray target, long seed) { return rand(target, seeded(seed)); }
    public static INDArray rand(INDArray target, Random source) { return rand(target, 0, 1, source); }
    public static INDArray rand(INDArray target, double low, double high, Random source) { return target.assign(source.uniform(real(target.dataType()), low, high, target.shape())); }

    // From the standard normal distribution, or from another.
    public static INDArray randn(DataType type, long... shape) { return getRandom().normal(real(type), 0, 1, shape); }
    public static INDArray randn(DataType type, int[] shape) { return randn(type, Shapes.widen(shape)); }
    public static INDArray randn(DataType type, char order, long... shape) { return Ops.ordered(randn(type, shape), order); }
    public static INDArray randn(long... shape) { return randn(getRandom(), shape); }
    public static INDArray randn(int[] shape) { return randn(shape, getRandom()); }
    public static INDArray randn(char order, long... shape) { return Ops.ordered(randn(shape), order); }
    public static INDArray randn(char order, int... shape) { return Ops.ordered(randn(shape), order); }
    public static INDArray randn(long seed, long[] shape) { return randn(seeded(seed), shape); }
    public static INDArray randn(long seed, int[] shape) { return randn(shape, seeded(seed)); }
    public static INDArray randn(long[] shape, Random source) { return randn(source, shape); }
    public static INDArray randn(int[] shape, Random source) { return randn(source, Shapes.widen(shape)); }
    public static INDArray randn(Random source, long... shape) { return randn(0, 1, shape, source); }
    public static INDArray randn(double mean, double deviation, long[] shape, Random source) { return source.normal(defaultFloatingPointType(), mean, deviation, shape); }
    public static INDArray randn(INDArray target) { return randn(target, getRandom()); }
    public static INDArray randn(INDArray target, long seed) { return randn(target, seeded(seed)); }
    public static INDArray randn(INDArray target, Random source) { return randn(0, 1, target, source); }
    public static INDArray randn(double mean, double deviation, INDArray target, Random source) { return target.assign(source.normal(real(target.dataType()), mean, deviation, target.shape())); }

    public static INDArray randomBernoulli(double chance, long... shape) { return randomBernoulli(chance, create(shape)); }
    public static INDArray randomBernoulli(double chance, INDArray target) { return target.assign(rand(DataType.DOUBLE, target.shape()).lt(chance)); }
    public static INDArray randomExponential(double rate, long... shape) { return randomExponential(rate, create(shape)); }
    public static INDArray randomExponential(double rate, INDArray target) { return target.assign(Transforms.log1p(rand(DataType.DOUBLE, target.shape()).negi(), false).divi(-rate)); }
    public static INDArray randomBinomial(int trials, double chance, long... shape) { return randomBinomial(trials, chance, create(shape)); }

    public static INDArray randomBinomial(int trials, double chance, INDArray target) {
        target.assign(0);
        for (int trial = 0; trial < trials; trial++) {
            target.addi(randomBernoulli(chance, target.ulike()));
        }
        return target;
    }

    // In place: the tensors along the dimensions change places, in the same way in every array.
    public static void shuffle(INDArray x, int... dimensions) { shuffle(List.of(x), dimensions); }
    public static void shuffle(INDArray x, java.util.Random source, int... dimensions) { shuffle(List.of(x), source, dimensions); }
    public static void shuffle(Collection<INDArray> arrays, int... dimensions) { shuffle(arrays, new java.util.Random(getRandom().nextLong()), dimensions); }

    public static void shuffle(Collection<INDArray> arrays, java.util.Random source, int... dimensions) {
        long[] counts = arrays.stream().mapToLong(x -> pieces(x, dimensions).size(0)).distinct().toArray();
        if (counts.length > 1) {
            throw new IllegalStateException("the arrays have different numbers of tensors to shuffle");
        }
        long[] order = LongStream.of(counts).flatMap(count -> LongStream.range(0, count)).toArray();
        for (int last = order.length - 1; last > 0; last--) {
            int other = source.nextInt(last + 1);
            long held = order[last];
            order[last] = order[other];
            order[other] = held;
        }
        arrays.forEach(x -> Ops.along(x, dimensions).assign(Ops.call("gather", pieces(x, dimensions), order)));
    }

    /** The elements of a vector change places themselves. */
    private static INDArray pieces(INDArray x, int[] dimensions) { return x.rank() == 1 ? x : Ops.rows(x, dimensions); }
}
