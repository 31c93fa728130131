package org.tensorite.nd4j.linalg.api.memory.enums;

/** A setting of a workspace, which is accepted and changes nothing. */
public enum LearningPolicy { FIRST_LOOP, OVER_TIME, NONE }
