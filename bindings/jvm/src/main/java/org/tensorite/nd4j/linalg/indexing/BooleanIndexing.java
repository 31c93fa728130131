package org.tensorite.nd4j.linalg.indexing;

import org.tensorite.StridedArray.Function;
import org.tensorite.nd4j.linalg.api.buffer.DataType;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.factory.Nd4j;
import org.tensorite.nd4j.linalg.indexing.conditions.Condition;
import org.tensorite.nd4j.support.Ops;

/**
 * Finds and replaces the elements that meet a condition.
 *
 * <pre>{@code
 * BooleanIndexing.replaceWhere(x, 0, Conditions.isNan());
 * }</pre>
 */
public final class BooleanIndexing {
    private BooleanIndexing() {}

    // Whether all, or any, meet it: in the array, or in each tensor along some dimensions.
    public static boolean and(INDArray x, Condition condition) { return x.cond(condition).all(); }
    public static boolean or(INDArray x, Condition condition) { return x.cond(condition).any(); }
    public static boolean[] and(INDArray x, Condition condition, int... dimensions) { return along("all", x, condition, dimensions); }
    public static boolean[] or(INDArray x, Condition condition, int... dimensions) { return along("any", x, condition, dimensions); }

    private static boolean[] along(String op, INDArray x, Condition condition, int[] dimensions) {
        INDArray flags = Ops.call(op, Ops.rows(x.cond(condition), dimensions), 1);
        return flags.strided().read(0, new boolean[Math.toIntExact(flags.length())]);
    }

    /** Gives the value to the elements that meet the condition. */
    public static void replaceWhere(INDArray to, Number value, Condition condition) {
        Ops.map(to, Function.COPY_WHERE, to.cond(condition), Nd4j.scalar(to.dataType(), value));
    }

    /** Copies elements to the places whose own meet the condition. */
    public static void replaceWhere(INDArray to, INDArray from, Condition condition) { to.replaceWhere(from, condition); }
    /** Copies the elements that meet the condition. */
    public static void assignIf(INDArray to, INDArray from, Condition condition) { to.assignIf(from, condition); }

    /** {@return the first array's elements that meet the condition, against the second if there is one; null if none do} */
    public static INDArray chooseFrom(INDArray[] arrays, Condition condition) {
        return arrays.length > 1 ? arrays[0].getWhere(arrays[1], condition) : arrays[0].getWhere(condition.getValue(), condition);
    }

    // The LONG position of the first or last element that meets it, counted in C order over the dimensions, or -1.
    public static INDArray firstIndex(INDArray x, Condition condition) { return firstIndex(x, condition, new int[0]); }
    public static INDArray lastIndex(INDArray x, Condition condition) { return lastIndex(x, condition, new int[0]); }
    public static INDArray firstIndex(INDArray x, Condition condition, int... dimensions) { return find(x, condition, dimensions, false); }
    public static INDArray lastIndex(INDArray x, Condition condition, int... dimensions) { return find(x, condition, dimensions, true); }

    private static INDArray find(INDArray x, Condition condition, int[] dimensions, boolean last) {
        INDArray rows = Ops.rows(x.cond(condition), dimensions);
        INDArray positions = Ops.call("argMax", last ? Ops.call("reverse", rows, 1) : rows, 1);
        INDArray found = Nd4j.valueArrayOf(positions.shape(), -1, DataType.LONG);
        Ops.map(found, Function.COPY_WHERE, Ops.call("any", rows, 1), last ? positions.rsubi(rows.size(1) - 1) : positions);
        return found.reshape(Ops.kept(x, dimensions)).dup();
    }
}
