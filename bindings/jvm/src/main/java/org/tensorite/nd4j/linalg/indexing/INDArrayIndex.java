package org.tensorite.nd4j.linalg.indexing;

import java.util.Arrays;

/** What picks a part of one axis. {@link NDArrayIndex} makes them. */
public class INDArrayIndex {
    /** A point drops its axis, and a list makes the part a copy. */
    public enum Kind { ALL, POINT, INTERVAL, LIST, NEW_AXIS }

    private final Kind kind;
    private final long first;
    private final long end;
    private final long step;
    private final long[] positions;

    INDArrayIndex(Kind kind, long first, long end, long step, long... positions) {
        this.kind = kind;
        this.first = first;
        this.end = end;
        this.step = step;
        this.positions = positions;
    }

    public Kind kind() { return kind; }
    /** {@return the first position} */
    public long offset() { return first; }
    /** {@return the position to stop before} */
    public long end() { return end; }
    public long stride() { return step; }
    public boolean isInterval() { return kind == Kind.INTERVAL; }
    /** {@return the number of positions, unless that depends on the axis} */
    public long length() { return kind == Kind.LIST ? positions.length : (end - first + step - 1) / step; }
    /** {@return a list's positions} */
    public long[] positions() { return positions.clone(); }
    /** {@return the position to stop before, on an axis of this size} */
    public long endWithin(long size) { return kind != Kind.INTERVAL ? size : end < 0 ? end + size + 1 : end; }

    @Override
    public String toString() {
        return switch (kind) {
            case ALL -> "all()";
            case POINT -> "point(" + first + ")";
            case INTERVAL -> "interval(" + first + ", " + step + ", " + end + ")";
            case LIST -> "indices(" + Arrays.toString(positions) + ")";
            case NEW_AXIS -> "newAxis()";
        };
    }
}
