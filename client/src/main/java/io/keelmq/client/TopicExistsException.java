package io.keelmq.client;

/** A topic of that name already exists. */
public final class TopicExistsException extends KeelException {
    public TopicExistsException(String message) {
        super(message);
    }
}
