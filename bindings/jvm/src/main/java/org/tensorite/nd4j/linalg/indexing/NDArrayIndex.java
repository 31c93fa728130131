package org.tensorite.nd4j.linalg.indexing;

import java.util.Collections;
import java.util.stream.LongStream;
import org.tensorite.nd4j.linalg.api.ndarray.INDArray;
import org.tensorite.nd4j.linalg.indexing.INDArrayIndex.Kind;
import org.tensorite.nd4j.support.Shapes;

/**
 * The indices of {@code INDArray.get} and {@code put}.
 *
 * <pre>{@code
 * x.get(point(0), interval(1, 2, 6));   // NumPy's x[0, 1:6:2]
 * }</pre>
 */
public final class NDArrayIndex {
    private static final INDArrayIndex ALL = new INDArrayIndex(Kind.ALL, 0, 0, 1);

    private NDArrayIndex() {}

    public static INDArrayIndex all() { return ALL; }
    public static INDArrayIndex newAxis() { return new INDArrayIndex(Kind.NEW_AXIS, 0, 0, 1); }
    /** {@return one position, which may count from the end} */
    public static INDArrayIndex point(long position) { return new INDArrayIndex(Kind.POINT, position, position + 1, 1); }
    public static INDArrayIndex indices(long... positions) { return new SpecifiedIndex(positions); }

    /** {@return every {@code step}-th position from {@code begin} to before {@code end}; an end of -1 is the axis's own} */
    public static INDArrayIndex interval(long begin, long step, long end, boolean inclusive) {
        if (step < 1 || (begin > end && end >= 0)) {
            throw new IllegalArgumentException("there is no interval from " + begin + " by " + step + " to " + end);
        }
        return new INDArrayIndex(Kind.INTERVAL, begin, inclusive && end >= 0 ? end + 1 : end, step);
    }

    public static INDArrayIndex interval(long begin, long step, long end) { return interval(begin, step, end, false); }
    public static INDArrayIndex interval(long begin, long end, boolean inclusive) { return interval(begin, 1, end, inclusive); }
    public static INDArrayIndex interval(long begin, long end) { return interval(begin, 1, end, false); }
    public static INDArrayIndex interval(int begin, int end) { return interval(begin, 1, end, false); }
    public static INDArrayIndex interval(int begin, int step, int end, boolean inclusive) { return interval((long) begin, step, end, inclusive); }

    public static INDArrayIndex[] nTimes(INDArrayIndex index, int count) { return Collections.nCopies(count, index).toArray(INDArrayIndex[]::new); }
    public static INDArrayIndex[] allFor(INDArray array) { return nTimes(ALL, array.rank()); }
    /** {@return a point for each position} */
    public static INDArrayIndex[] indexesFor(long... positions) { return LongStream.of(positions).mapToObj(NDArrayIndex::point).toArray(INDArrayIndex[]::new); }
    /** {@return an interval from zero for each size} */
    public static INDArrayIndex[] createCoveringShape(long[] shape) { return LongStream.of(shape).mapToObj(size -> interval(0, size)).toArray(INDArrayIndex[]::new); }
    public static INDArrayIndex[] createCoveringShape(int[] shape) { return createCoveringShape(Shapes.widen(shape)); }
}
