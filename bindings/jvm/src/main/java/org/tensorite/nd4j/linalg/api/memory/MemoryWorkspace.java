package org.tensorite.nd4j.linalg.api.memory;

import java.util.Objects;
import java.util.stream.Stream;

/** A scope of one thread that owns nothing: the collector frees arrays, so they stay valid after it. */
public final class MemoryWorkspace implements AutoCloseable {
    public static final String DEFAULT_ID = "DefaultWorkspace";

    private static final ThreadLocal<MemoryWorkspace> INNERMOST = new ThreadLocal<>();
    /** Spares a program without workspaces the look-up. Each thread sees its own write, which is all that it needs. */
    private static boolean everEntered;

    /** Null for the scope that leaves all workspaces. */
    private final String id;
    private MemoryWorkspace outer;
    private boolean active;

    MemoryWorkspace(String id) { this.id = id; }

    /** {@return the workspace that this thread is in, or null} */
    public static MemoryWorkspace current() {
        MemoryWorkspace innermost = everEntered ? INNERMOST.get() : null;
        return innermost == null || innermost.id == null ? null : innermost;
    }

    /** This thread's scopes, from the innermost outwards. */
    static Stream<MemoryWorkspace> enclosing() { return Stream.iterate(INNERMOST.get(), Objects::nonNull, scope -> scope.outer); }

    public MemoryWorkspace notifyScopeEntered() {
        everEntered = true;
        active = true;
        // One that is still listed keeps its place, or the list would loop.
        if (enclosing().noneMatch(scope -> scope == this)) {
            outer = INNERMOST.get();
            INNERMOST.set(this);
        }
        return this;
    }

    public MemoryWorkspace notifyScopeLeft() {
        active = false;
        while (INNERMOST.get() != null && !INNERMOST.get().active) {
            MemoryWorkspace left = INNERMOST.get();
            INNERMOST.set(left.outer);
            left.outer = null;
        }
        return this;
    }

    public MemoryWorkspace notifyScopeBorrowed() { return new MemoryWorkspace(id).notifyScopeEntered(); }
    public MemoryWorkspace getParentWorkspace() { return outer; }
    public String getId() { return id; }
    public boolean isScopeActive() { return active; }
    public long getCurrentSize() { return 0; }
    public void initializeWorkspace() {}
    public void destroyWorkspace() {}
    public void destroyWorkspace(boolean extended) {}
    public void toggleWorkspaceUse(boolean enabled) {}

    @Override
    public void close() { notifyScopeLeft(); }
}
