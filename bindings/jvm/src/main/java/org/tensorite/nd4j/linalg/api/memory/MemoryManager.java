package org.tensorite.nd4j.linalg.api.memory;

/** Accepts a program's advice on collections. The library asks for one by itself when native memory has doubled. */
public final class MemoryManager {
    public MemoryManager() {}

    public void invokeGc() { System.gc(); }
    public void invokeGcOccasionally() {}
    public void togglePeriodicGc(boolean enabled) {}
    public boolean isPeriodicGcActive() { return false; }
    public void setAutoGcWindow(int milliseconds) {}
    public void setOccasionalGcFrequency(int calls) {}
    public void purgeCaches() {}
    public MemoryWorkspace getCurrentWorkspace() { return MemoryWorkspace.current(); }
    public void setCurrentWorkspace(MemoryWorkspace workspace) {}
    public MemoryWorkspace scopeOutOfWorkspaces() { return new MemoryWorkspace(null).notifyScopeEntered(); }
}
