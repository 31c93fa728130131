package org.tensorite.nd4j.linalg.factory;

import org.tensorite.nd4j.linalg.api.rng.DefaultRandom;
import org.tensorite.nd4j.linalg.api.rng.Random;

/** Makes generators, and keeps one for each thread. */
public final class RandomFactory {
    private final ThreadLocal<Random> own = ThreadLocal.withInitial(DefaultRandom::new);

    RandomFactory() {}

    public Random getRandom() { return own.get(); }
    public Random getNewRandomInstance() { return new DefaultRandom(); }
    public Random getNewRandomInstance(long seed) { return new DefaultRandom(seed); }
}
