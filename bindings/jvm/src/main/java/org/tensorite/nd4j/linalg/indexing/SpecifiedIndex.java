package org.tensorite.nd4j.linalg.indexing;

import org.tensorite.nd4j.support.Shapes;

/** A list of positions. */
public final class SpecifiedIndex extends INDArrayIndex {
    public SpecifiedIndex(long... positions) { super(Kind.LIST, 0, 0, 1, positions.clone()); }
    public SpecifiedIndex(int... positions) { this(Shapes.widen(positions)); }
    public long[] getIndexes() { return positions(); }
}
