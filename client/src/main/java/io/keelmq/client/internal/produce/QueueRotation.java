package io.keelmq.client.internal.produce;

import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.proto.base.Placement;

/**
 * Chooses queues for one topic's messages that have no key. It takes the queues in turn and stays on each for a run,
 * which becomes one batch. Runs start at one message and lengthen, so that a few messages are spread and many are
 * batched.
 */
final class QueueRotation {
    static final int FULL_RUN_BYTES = 64 << 10;
    /** Runs lengthen by one message with each round of the queues, or of this many of them. */
    private static final int ROUND_QUEUES = 64;

    interface Shards {
        boolean isHealthy(String shard);

        /** Changes when the shard's open request leaves, after which staying would not make a batch any larger. */
        long requestNumber(String shard);
    }

    private int queue;
    private String shard = "";
    private long requestNumber;
    private long runs;
    private long messagesLeft;
    private int runBytes;

    /** Producers start at random, so that many brief ones do not all choose queue 0. */
    QueueRotation(int start) {
        queue = start;
    }

    int next(TopicRoute topic, int messageBytes, Shards shards) {
        if (messagesLeft == 0
                || runBytes >= FULL_RUN_BYTES
                || queue >= topic.queues()
                || requestNumber != shards.requestNumber(shard)) {
            queue = healthyFrom((queue + 1) % topic.queues(), topic, shards);
            shard = topic.shardOf(queue);
            requestNumber = shards.requestNumber(shard);
            messagesLeft = 1 + runs++ / Math.min(topic.queues(), ROUND_QUEUES);
            runBytes = 0;
        }
        messagesLeft--;
        runBytes += messageBytes;
        return queue;
    }

    /** With no healthy shard, the message waits for the one whose turn it is. */
    private static int healthyFrom(int first, TopicRoute topic, Shards shards) {
        int candidate = first;
        for (int i = 0; i < topic.placements().size(); i++) {
            Placement placement = topic.placementOf(candidate);
            if (shards.isHealthy(placement.getShard())) {
                return candidate;
            }
            candidate = (placement.getFirstQueue() + placement.getCount()) % topic.queues();
        }
        return first;
    }
}
