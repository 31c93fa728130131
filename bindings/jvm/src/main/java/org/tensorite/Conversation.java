package org.tensorite;

import java.util.Objects;
import java.util.function.LongConsumer;
import java.util.stream.Stream;

/** A history of messages, and the cache that spares reading them again at each turn. */
public final class Conversation implements AutoCloseable {
    /** How a conversation replies. Sampling that is not set here is the file's, or else 0.7, 40 and 0.95. */
    public static final class Options {
        private String system;
        private long maxTokens = -1;
        private long topK = -1;
        private long threads = -1;
        private float temperature = Float.NaN;
        private float topP = Float.NaN;
        private long[] seed = {};

        /** The defaults. */
        public Options() {}

        private static <T extends Number> T checked(String name, T value) {
            if (!(value.doubleValue() >= 0)) {
                throw new IllegalArgumentException(name + " must be 0 or more, but is " + value);
            }
            return value;
        }

        /** Sets the instructions that come before the first message. */
        public Options setSystem(String system) {
            this.system = system;
            return this;
        }

        /** Sets the most tokens in one reply. By default a reply may fill the context. */
        public Options setMaxTokens(int maxTokens) {
            this.maxTokens = checked("maxTokens", maxTokens);
            return this;
        }

        /** Sets how freely tokens are drawn; 0 always takes the likeliest. */
        public Options setTemperature(float temperature) {
            this.temperature = checked("temperature", temperature);
            return this;
        }

        /** Sets how many of the likeliest tokens may be drawn; 0 is all. */
        public Options setTopK(int topK) {
            this.topK = checked("topK", topK);
            return this;
        }

        /** Draws only from the likeliest tokens that together have this probability. */
        public Options setTopP(float topP) {
            this.topP = checked("topP", topP);
            return this;
        }

        /** Makes the draws repeatable. */
        public Options setSeed(long seed) {
            this.seed = new long[] {seed};
            return this;
        }

        /** Sets the most threads to use; 0, the default, is one per core. */
        public Options setNumThreads(int threads) {
            this.threads = checked("numThreads", threads);
            return this;
        }

        long start(long model) {
            long[] counts = {maxTokens, topK, threads};
            return Native.newConversation(model, system, counts, temperature, topP, seed);
        }
    }

    /**
     * Figures of a reply.
     *
     * @param promptTokens the tokens of the whole conversation before the reply
     * @param replyTokens the tokens that were drawn
     * @param prefillTokensPerSecond the rate of reading what was new in the prompt
     * @param decodeTokensPerSecond the rate of writing the reply
     * @param finish "stop", "max_tokens", "context" or "cancelled", or null while the reply goes on
     */
    public record Statistics(
            long promptTokens,
            long replyTokens,
            double prefillTokensPerSecond,
            double decodeTokensPerSecond,
            String finish) {}

    private final long handle;
    private final Lifetime lifetime;
    /** So that the reader of an earlier reply gets no part of a later one. */
    private long turn;

    Conversation(long handle) {
        this.handle = handle;
        this.lifetime = Lifetime.of("the conversation", 0, handle);
    }

    private void call(LongConsumer method) {
        lifetime.retain();
        try {
            method.accept(handle);
        } finally {
            lifetime.release();
        }
    }

    /**
     * Adds a message. An earlier reply stays as far as it was read.
     *
     * @return the reply in pieces, each computed when it is asked for
     * @throws IllegalArgumentException if the conversation would not fit the context; then nothing is added
     */
    public synchronized Stream<String> send(String message) {
        call(chat -> Native.send(chat, Objects.requireNonNull(message)));
        long own = ++turn;
        return Stream.iterate("", Objects::nonNull, last -> nextPiece(own)).filter(piece -> !piece.isEmpty());
    }

    private synchronized String nextPiece(long own) {
        return own == turn ? lifetime.during(() -> Native.nextPiece(handle)) : null;
    }

    /** Ends the reply in progress, from any thread. */
    public void cancel() {
        call(Native::cancelReply);
    }

    /** Forgets every message but the system's. */
    public void reset() {
        call(Native::resetConversation);
    }

    /** {@return the most tokens in the whole conversation} */
    public long context() {
        return lifetime.during(() -> Native.figures(handle))[0];
    }

    /** {@return figures of the last reply, as far as it has got} */
    public synchronized Statistics statistics() {
        long[] figures = lifetime.during(() -> Native.figures(handle));
        String finish = lifetime.during(() -> Native.finish(handle));
        return new Statistics(
                figures[1], figures[2], Double.longBitsToDouble(figures[3]), Double.longBitsToDouble(figures[4]), finish);
    }

    @Override
    public void close() {
        lifetime.close();
    }
}
