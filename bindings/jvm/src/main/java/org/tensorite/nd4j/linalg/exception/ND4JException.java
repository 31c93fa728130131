package org.tensorite.nd4j.linalg.exception;

/** The base of ND4J's own exceptions. */
public class ND4JException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** Takes the message. */
    public ND4JException(String message) {
        super(message);
    }
}
