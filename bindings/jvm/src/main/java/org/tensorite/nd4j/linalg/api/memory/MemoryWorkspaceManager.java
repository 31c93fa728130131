package org.tensorite.nd4j.linalg.api.memory;

import org.tensorite.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;

/** Makes {@link MemoryWorkspace}s. They hold no memory, so there is nothing to configure or destroy. */
public final class MemoryWorkspaceManager {
    public MemoryWorkspaceManager() {}

    public MemoryWorkspace getWorkspaceForCurrentThread(String id) { return new MemoryWorkspace(id); }
    public MemoryWorkspace getWorkspaceForCurrentThread() { return new MemoryWorkspace(MemoryWorkspace.DEFAULT_ID); }
    public MemoryWorkspace getWorkspaceForCurrentThread(WorkspaceConfiguration settings, String id) { return new MemoryWorkspace(id); }
    public MemoryWorkspace createNewWorkspace() { return getWorkspaceForCurrentThread(); }
    public MemoryWorkspace createNewWorkspace(WorkspaceConfiguration settings) { return createNewWorkspace(); }
    public MemoryWorkspace createNewWorkspace(WorkspaceConfiguration settings, String id) { return new MemoryWorkspace(id); }
    public MemoryWorkspace getAndActivateWorkspace(String id) { return new MemoryWorkspace(id).notifyScopeEntered(); }
    public MemoryWorkspace getAndActivateWorkspace() { return getAndActivateWorkspace(MemoryWorkspace.DEFAULT_ID); }
    public MemoryWorkspace getAndActivateWorkspace(WorkspaceConfiguration settings, String id) { return getAndActivateWorkspace(id); }
    public MemoryWorkspace scopeOutOfWorkspaces() { return getAndActivateWorkspace(null); }
    /** {@return whether it is active, since a workspace that has been left is gone} */
    public boolean checkIfWorkspaceExists(String id) { return checkIfWorkspaceExistsAndActive(id); }
    public boolean checkIfWorkspaceExistsAndActive(String id) { return MemoryWorkspace.enclosing().anyMatch(scope -> scope.isScopeActive() && id.equals(scope.getId())); }
    public boolean anyWorkspaceActiveForCurrentThread() { return MemoryWorkspace.enclosing().anyMatch(scope -> scope.getId() != null); }
    public void setDefaultWorkspaceConfiguration(WorkspaceConfiguration settings) {}
    public void destroyWorkspace() {}
    public void destroyWorkspace(MemoryWorkspace workspace) {}
    public void destroyAllWorkspacesForCurrentThread() {}
    public void printAllocationStatisticsForCurrentThread() {}
}
