package org.tensorite.lite;

/** Where a runtime comes from. */
public enum RuntimeFlavor {
    /** It ships with the program, as Tensorite does. */
    APPLICATION,
    /** Android provides it. */
    SYSTEM
}
