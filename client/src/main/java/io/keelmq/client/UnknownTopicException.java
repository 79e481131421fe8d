package io.keelmq.client;

/** The topic was never created, or has been deleted. */
public final class UnknownTopicException extends KeelException {
    public UnknownTopicException(String message) {
        super(message);
    }
}
