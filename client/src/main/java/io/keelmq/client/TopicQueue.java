package io.keelmq.client;

import static java.util.Objects.requireNonNull;

/** One queue of a topic, counted from 0. */
public record TopicQueue(String topic, int queue) {
    public TopicQueue {
        requireNonNull(topic, "topic");
        if (queue < 0) {
            throw new IllegalArgumentException("Queue " + queue + " is negative; queues are counted from 0");
        }
    }

    @Override
    public String toString() {
        return topic + "/" + queue;
    }
}
