package org.tensorite.lite;

/** What makes a {@link Delegate}. Options accept one and never call it. */
public interface DelegateFactory {
    /** {@return a delegate for that runtime} */
    Delegate create(RuntimeFlavor runtimeFlavor);
}
