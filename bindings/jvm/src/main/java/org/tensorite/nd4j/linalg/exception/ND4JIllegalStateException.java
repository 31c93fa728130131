package org.tensorite.nd4j.linalg.exception;

/** Shapes that do not suit a call, where ND4J throws this and not {@link IllegalStateException}. */
public class ND4JIllegalStateException extends ND4JException {
    private static final long serialVersionUID = 1;

    /** Takes the message. */
    public ND4JIllegalStateException(String message) {
        super(message);
    }
}
