package org.tensorite;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** A native interpreter, with the lock that its {@link Interpreter} and {@link ModelTensor}s take turns on. */
final class NativeInterpreter {
    /** The main graph, at position -1, or a signature. */
    final class Entry {
        final int position;
        final List<String> inputKeys;
        final List<String> outputKeys;
        final ModelTensor[] inputs;
        final ModelTensor[] outputs;
        /** The number of resizes there had been when its outputs were last sized. */
        private long sizedAt = -1;

        private Entry(int position) {
            this.position = position;
            this.inputKeys = List.of(Native.portKeys(handle, position, false));
            this.outputKeys = List.of(Native.portKeys(handle, position, true));
            this.inputs = new ModelTensor[inputKeys.size()];
            this.outputs = new ModelTensor[outputKeys.size()];
            Arrays.setAll(inputs, at -> new ModelTensor(NativeInterpreter.this, this, at));
            Arrays.setAll(outputs, at -> new ModelTensor(NativeInterpreter.this, this, ~at));
            ports.addAll(Arrays.asList(inputs));
            ports.addAll(Arrays.asList(outputs));
        }

        void allocate() {
            if (sizedAt != resizes) {
                try {
                    Native.allocateTensors(handle, position);
                    sizedAt = resizes;
                } finally {
                    refresh();
                }
            }
        }

        void run() {
            boolean moved = true;
            boolean failed = true;
            running = true;
            try {
                if (isStopped()) {
                    throw new IllegalStateException("the interpreter is " + (cancelled ? "cancelled" : "closed"));
                }
                long started = System.nanoTime();
                moved = Native.run(handle, position) || sizedAt != resizes;
                lastRunNanos = System.nanoTime() - started;
                sizedAt = resizes;
                failed = false;
            } finally {
                running = false;
                if (moved) {
                    refresh();
                }
                for (ModelTensor input : inputs) {
                    input.endRun(failed);
                }
            }
        }
    }

    final long handle;
    final Lifetime lifetime;
    final Entry main;
    final List<String> signatureKeys;
    final List<Entry> signatures = new ArrayList<>();
    private final List<ModelTensor> ports = new ArrayList<>();
    private final ReentrantLock lock = new ReentrantLock();
    private long resizes;
    private volatile boolean cancelled;
    private volatile boolean running;
    /** Negative before the first run. */
    volatile long lastRunNanos = -1;

    /** Takes over a native interpreter. */
    NativeInterpreter(long handle) {
        this.handle = handle;
        this.lifetime = Lifetime.of("the interpreter", 0, handle);
        this.main = new Entry(-1);
        this.signatureKeys = List.of(Native.signatureKeys(handle));
        for (int position = 0; position < signatureKeys.size(); position++) {
            signatures.add(new Entry(position));
        }
    }

    /** Takes the lock and keeps the handle valid, until {@link #leave}. */
    void enter() {
        lock.lock();
        try {
            if (lock.getHoldCount() == 1) {
                lifetime.retain();
            }
        } catch (IllegalStateException closed) {
            lock.unlock();
            throw closed;
        }
    }

    void leave() {
        if (lock.getHoldCount() == 1) {
            lifetime.release();
        }
        lock.unlock();
    }

    <T> T get(Supplier<T> body) {
        enter();
        try {
            return body.get();
        } finally {
            leave();
        }
    }

    void perform(Runnable body) {
        enter();
        try {
            body.run();
        } finally {
            leave();
        }
    }

    /** Notes that an input has been replaced or has a new shape. */
    void resized() {
        resizes++;
        refresh();
    }

    void refresh() {
        ports.forEach(ModelTensor::refresh);
    }

    private boolean isStopped() {
        return cancelled || lifetime.isClosed();
    }

    /** Waits for a run on another thread to stop. The request is repeated, as a run that is just starting clears it. */
    private void stopRun() {
        while (running && isStopped()) {
            Native.cancel(handle);
            LockSupport.parkNanos(100_000);
        }
    }

    void setCancelled(boolean cancel) {
        lifetime.retain();
        try {
            cancelled = cancel;
            stopRun();
        } finally {
            lifetime.release();
        }
    }

    /** Whichever call leaves last frees the interpreter. */
    void close() {
        try {
            lifetime.retain();
        } catch (IllegalStateException alreadyClosed) {
            return;
        }
        lifetime.close();
        stopRun();
        lifetime.release();
        ports.forEach(ModelTensor::closeMemory);
    }
}
