package org.tensorite;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * Frees a resource once it is closed, or unreachable, and the last use of it has ended.
 *
 * <p>Every use lies between {@link #retain} and {@link #release}, which is why a close on another thread is safe.
 */
final class Lifetime {
    private static final Cleaner CLEANER = Cleaner.create();
    private static final int CLOSED = Integer.MIN_VALUE;

    /** The collector cannot see native memory, so it is asked to run when that doubles past this size. */
    private static final long COLLECTION_FLOOR = 512L << 20;
    private static final AtomicLong OPEN_BYTES = new AtomicLong();
    private static volatile long lowWater;

    /** The count of uses, with the sign bit set once closed. It must not refer to the lifetime that is watched. */
    private record State(AtomicInteger uses, long bytes, Runnable free) implements Runnable {
        @Override
        public void run() {
            if (uses.getAndUpdate(count -> count | CLOSED) == 0) {
                end();
            }
        }

        void release() {
            if (uses.decrementAndGet() == CLOSED) {
                end();
            }
        }

        private void end() {
            OPEN_BYTES.addAndGet(-bytes);
            free.run();
        }
    }

    private final String what;
    private final State state;
    /** Null for a view, which owns nothing. */
    private final Cleaner.Cleanable cleanable;
    private final Lifetime parent;
    private volatile boolean closed;

    /** {@code what} names the resource in errors, and {@code bytes} is the native memory that it holds. */
    Lifetime(String what, long bytes, Runnable free) {
        this.what = what;
        this.state = new State(new AtomicInteger(), bytes, free);
        this.cleanable = CLEANER.register(this, state);
        this.parent = null;
        long before = OPEN_BYTES.getAndAdd(bytes);
        if (before < lowWater) {
            lowWater = before;
        } else if (before > Math.max(COLLECTION_FLOOR, 2 * lowWater)) {
            lowWater = before;
            System.gc();
        }
    }

    /** The lifetime of a view, which ends with its parent's or when it is closed itself. */
    Lifetime(Lifetime parent) {
        this.what = parent.what;
        this.state = parent.state;
        this.cleanable = null;
        this.parent = parent;
    }

    /** The lifetime of a native handle. */
    static Lifetime of(String what, long bytes, long handle) {
        return new Lifetime(what, bytes, () -> Native.drop(handle));
    }

    boolean isClosed() {
        for (Lifetime link = this; link != null; link = link.parent) {
            if (link.closed) {
                return true;
            }
        }
        return false;
    }

    void retain() {
        int count;
        do {
            count = state.uses.get();
            if (count < 0 || isClosed()) {
                throw new IllegalStateException(what + " is closed");
            }
        } while (!state.uses.compareAndSet(count, count + 1));
        Reference.reachabilityFence(this);
    }

    void release() {
        state.release();
    }

    /** The result of one use. */
    <T> T during(Supplier<T> use) {
        retain();
        try {
            return use.get();
        } finally {
            release();
        }
    }

    /** Keeps the resource valid, even if it is closed, for as long as {@code holder} is reachable. */
    void retainFor(Object holder) {
        retain();
        CLEANER.register(holder, state::release);
    }

    void close() {
        closed = true;
        if (cleanable != null) {
            cleanable.clean();
        }
    }
}
