package io.keelmq.client;

/** The client, or the part of it that was called, has been closed. */
public final class ClosedException extends KeelException {
    public ClosedException(String message) {
        super(message);
    }
}
