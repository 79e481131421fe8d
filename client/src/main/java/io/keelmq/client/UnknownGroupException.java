package io.keelmq.client;

/** No consumer has joined the group, or it has been deleted. */
public final class UnknownGroupException extends KeelException {
    public UnknownGroupException(String message) {
        super(message);
    }
}
