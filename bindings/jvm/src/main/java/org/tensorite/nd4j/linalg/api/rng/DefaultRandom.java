package org.tensorite.nd4j.linalg.api.rng;

/** A generator of a program's own. */
public final class DefaultRandom extends Random {
    public DefaultRandom() { this(new java.util.Random().nextLong()); }
    public DefaultRandom(long seed) { super(seed); }
}
