package org.tensorite.bench;

import java.util.Random;
import java.util.function.Supplier;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.linalg.inverse.InvertMatrix;
import org.tensorite.nd4j.linalg.ops.transforms.Transforms;

/**
 * One call on square matrices, whose result is left to the collector as programs leave it.
 *
 * <p>The build makes ND4J's side from this file, by changing its imports and its name.
 */
@State(Scope.Thread)
public class ArrayBenchmark {
    @Param("add")
    public String op;

    @Param("FLOAT")
    public String type;

    @Param("1000")
    public int side;

    private Supplier<Object> call;

    private INDArray random(long seed, long... shape) {
        double[] values = new Random(seed).doubles(shape.length == 1 ? side : side * side, 0.1, 2).toArray();
        return Nd4j.create(values, shape, DataType.valueOf(type));
    }

    @Setup
    public void fill() {
        INDArray a = random(1, side, side);
        INDArray b = random(2, side, side);
        INDArray v = random(3, side);
        call = switch (op) {
            case "getDouble" -> () -> readAll(a);
            case "putScalar" -> () -> writeAll(a);
            case "add" -> () -> a.add(b);
            case "addi" -> () -> a.addi(b);
            case "mul number" -> () -> a.mul(2);
            case "addRowVector" -> () -> a.addRowVector(v);
            case "gt" -> () -> a.gt(b);
            case "exp" -> () -> Transforms.exp(a);
            case "log" -> () -> Transforms.log(a);
            case "tanh" -> () -> Transforms.tanh(a);
            case "sigmoid" -> () -> Transforms.sigmoid(a);
            case "sqrt" -> () -> Transforms.sqrt(a);
            case "sin" -> () -> Transforms.sin(a);
            case "pow" -> () -> Transforms.pow(a, 2);
            case "dup" -> () -> a.dup();
            case "sum" -> () -> a.sumNumber();
            case "sum(0)" -> () -> a.sum(0);
            case "sum(1)" -> () -> a.sum(1);
            case "mean(1)" -> () -> a.mean(1);
            case "max" -> () -> a.maxNumber();
            case "max(0)" -> () -> a.max(0);
            case "std(0)" -> () -> a.std(0);
            case "norm2" -> () -> a.norm2Number();
            case "argMax(1)" -> () -> a.argMax(1);
            case "transposed add" -> () -> a.transpose().add(b);
            case "transposed addi" -> () -> a.transpose().addi(b);
            case "transposed mul number" -> () -> a.transpose().mul(2);
            case "transposed dup" -> () -> a.transpose().dup();
            case "transposed sum" -> () -> a.transpose().sumNumber();
            case "transposed sum(0)" -> () -> a.transpose().sum(0);
            case "getRow" -> () -> a.getRow(1);
            case "mmul" -> () -> a.mmul(b);
            case "mmul vector" -> () -> a.mmul(v);
            case "transposed mmul vector" -> () -> a.transpose().mmul(v);
            case "inverse" -> () -> InvertMatrix.invert(a, false);
            default -> throw new IllegalArgumentException(op);
        };
    }

    private double readAll(INDArray x) {
        double sum = 0;
        for (int row = 0; row < side; row++) {
            for (int column = 0; column < side; column++) {
                sum += x.getDouble(row, column);
            }
        }
        return sum;
    }

    private INDArray writeAll(INDArray x) {
        for (int row = 0; row < side; row++) {
            for (int column = 0; column < side; column++) {
                x.putScalar(row, column, column);
            }
        }
        return x;
    }

    @Benchmark
    public Object run() {
        return call.get();
    }
}
