package io.keelmq.client;

/** The producer's buffer had no room for the message in time, so it was not sent. */
public final class BufferFullException extends KeelException {
    public BufferFullException(String message) {
        super(message, true, false, null);
    }
}
