package org.tensorite.nd4j.linalg.api.memory.enums;

/** A setting of a workspace, which is accepted and changes nothing. */
public enum SpillPolicy { EXTERNAL, REALLOCATE, FAIL }
