package io.keelmq.client;

/** The message, with its key and headers, is larger than a broker accepts. */
public final class MessageTooLargeException extends KeelException {
    public MessageTooLargeException(String message) {
        super(message);
    }
}
