package org.tensorite.bench;

import java.util.Random;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.tensorite.DataBuffer;
import org.tensorite.DataType;

/** Bulk conversion. Both sides allocate their result and free it. */
@State(Scope.Thread)
public class CastBenchmark {
    /** The source's type and the target's, by ND4J's names. */
    @Param("FLOAT INT")
    public String types;

    @Param("1000000")
    public int length;

    private DataBuffer buffer;
    private DataType target;
    private INDArray array;
    private org.nd4j.linalg.api.buffer.DataType nd4jTarget;

    private static DataType named(String name) throws ReflectiveOperationException {
        return (DataType) DataType.class.getField(name).get(null);
    }

    @Setup
    public void fill() throws ReflectiveOperationException {
        String[] names = types.split(" ");
        double[] values = new Random(1).doubles(length, 0, 100).toArray();
        buffer = DataBuffer.copyOf(named(names[0]), values);
        target = named(names[1]);
        array = Nd4j.createFromArray(values).castTo(org.nd4j.linalg.api.buffer.DataType.valueOf(names[0]));
        nd4jTarget = org.nd4j.linalg.api.buffer.DataType.valueOf(names[1]);
    }

    @TearDown
    public void free() {
        buffer.close();
        array.close();
    }

    @Benchmark
    public void tensorite() {
        buffer.castTo(target).close();
    }

    @Benchmark
    public void nd4j() {
        array.castTo(nd4jTarget).close();
    }
}
