package org.tensorite.nd4j.linalg.indexing.conditions;

import java.util.function.BiFunction;
import java.util.function.Function;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;

/** A test of each element, most often against a value. {@link Conditions} makes them. */
public final class Condition implements Function<Number, Boolean> {
    private final BiFunction<INDArray, INDArray, INDArray> test;
    /** Null if the caller of {@code match} brings it. */
    private Number value;

    Condition(Number value, BiFunction<INDArray, INDArray, INDArray> test) {
        this.value = value;
        this.test = test;
    }

    public double getValue() { return value == null ? 0 : value.doubleValue(); }
    public void setValue(Number other) { value = other; }

    /** {@return whether each element meets it, with its value in the array's type} */
    public INDArray mask(INDArray x) { return mask(x, 0); }
    /** {@return the same, with a value for a condition that has none} */
    public INDArray mask(INDArray x, Number otherwise) { return mask(x, Nd4j.scalar(x.dataType(), value == null ? otherwise : value)); }
    /** {@return whether each element meets it, with these values for its own} */
    public INDArray mask(INDArray x, INDArray values) { return test.apply(x, values); }

    @Override
    public Boolean apply(Number number) { return mask(Nd4j.scalar(number.doubleValue())).all(); }
}
