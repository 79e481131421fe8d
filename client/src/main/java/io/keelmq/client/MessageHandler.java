package io.keelmq.client;

/** Handles messages one at a time within a queue, and at the same time across queues. */
@FunctionalInterface
public interface MessageHandler {
    /** Returning marks the message as done. Throwing anything has it tried again before the rest of its queue. */
    void handle(ReceivedMessage message) throws Exception;
}
