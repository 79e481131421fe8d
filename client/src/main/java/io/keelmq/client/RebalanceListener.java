package io.keelmq.client;

import java.util.Set;

/** Hears, inside {@link PollingConsumer#poll} and {@link PollingConsumer#close}, of queues coming and going. */
public interface RebalanceListener {
    /** Called before any message of these queues is returned. One rebalance may take several calls. */
    default void onAssigned(Set<TopicQueue> queues) {}

    /** These queues pass to another member once this returns. It is the last chance to commit them. */
    default void onRevoked(Set<TopicQueue> queues) {}

    /** These queues are gone already, and cannot be committed: the member was too slow, or their topic was deleted. */
    default void onLost(Set<TopicQueue> queues) {}
}
