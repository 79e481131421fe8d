package io.keelmq.client;

import java.util.List;

/**
 * A topic, and the shards that hold its queues.
 *
 * @param name the topic's name
 * @param queues how many queues it has
 * @param placements in queue order, covering every queue once
 * @param retention what it keeps
 * @param keyIndex whether brokers index its keys
 */
public record TopicInfo(String name, int queues, List<Placement> placements, Retention retention, boolean keyIndex) {

    /** For a topic whose keys are indexed. */
    public TopicInfo(String name, int queues, List<Placement> placements, Retention retention) {
        this(name, queues, placements, retention, true);
    }

    public TopicInfo {
        placements = List.copyOf(placements);
    }

    /** The {@code count} queues from {@code firstQueue}, which one shard holds. */
    public record Placement(int firstQueue, int count, String shard) {}
}
