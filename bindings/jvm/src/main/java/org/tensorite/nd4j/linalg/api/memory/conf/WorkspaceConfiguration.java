package org.tensorite.nd4j.linalg.api.memory.conf;

import org.tensorite.nd4j.linalg.api.memory.enums.AllocationPolicy;
import org.tensorite.nd4j.linalg.api.memory.enums.LearningPolicy;
import org.tensorite.nd4j.linalg.api.memory.enums.LocationPolicy;
import org.tensorite.nd4j.linalg.api.memory.enums.MirroringPolicy;
import org.tensorite.nd4j.linalg.api.memory.enums.ResetPolicy;
import org.tensorite.nd4j.linalg.api.memory.enums.SpillPolicy;

/** The settings of a workspace, which are accepted and change nothing. */
public final class WorkspaceConfiguration {
    /** Takes each setting. */
    public static final class WorkspaceConfigurationBuilder {
        private WorkspaceConfigurationBuilder() {}

        public WorkspaceConfigurationBuilder policyAllocation(AllocationPolicy policy) { return this; }
        public WorkspaceConfigurationBuilder policyLearning(LearningPolicy policy) { return this; }
        public WorkspaceConfigurationBuilder policyReset(ResetPolicy policy) { return this; }
        public WorkspaceConfigurationBuilder policySpill(SpillPolicy policy) { return this; }
        public WorkspaceConfigurationBuilder policyMirroring(MirroringPolicy policy) { return this; }
        public WorkspaceConfigurationBuilder policyLocation(LocationPolicy policy) { return this; }
        public WorkspaceConfigurationBuilder initialSize(long bytes) { return this; }
        public WorkspaceConfigurationBuilder minSize(long bytes) { return this; }
        public WorkspaceConfigurationBuilder maxSize(long bytes) { return this; }
        public WorkspaceConfigurationBuilder cyclesBeforeInitialization(int cycles) { return this; }
        public WorkspaceConfigurationBuilder overallocationLimit(double share) { return this; }
        public WorkspaceConfigurationBuilder stepsNumber(int steps) { return this; }
        public WorkspaceConfigurationBuilder tempFilePath(String path) { return this; }
        public WorkspaceConfiguration build() { return new WorkspaceConfiguration(); }
    }

    public WorkspaceConfiguration() {}

    public static WorkspaceConfigurationBuilder builder() { return new WorkspaceConfigurationBuilder(); }
}
