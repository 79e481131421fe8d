package io.keelmq.client;

import java.util.List;

/** Handles several messages of one queue in a call: one call at a time within a queue, several across queues. */
@FunctionalInterface
public interface BatchHandler {
    /**
     * Returning marks all the messages as done. After a throw they come again one at a time, so that only those that
     * keep failing become dead letters.
     *
     * @param messages at least one, in offset order
     */
    void handle(List<ReceivedMessage> messages) throws Exception;
}
