package io.keelmq.client;

import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * A broker's counts, where its log lies, and who reads it.
 *
 * @param sendLatency the sends of {@code stats}, by their time from arrival to acknowledgement, shortest first
 * @param freeDiskBytes the room on its disk
 * @param groups from a master: one for each group of {@code stats}, in the same order
 * @param servedQueues how many queues it serves now to each group that the user may see. Kafka's clients do not say
 *     for which group they fetch, and so are missing.
 * @param troubles one line for each of its duties that is failing
 */
public record BrokerDescription(
        BrokerStats stats,
        List<LatencyBucket> sendLatency,
        Log log,
        long freeDiskBytes,
        List<GroupPlace> groups,
        Map<String, Integer> servedQueues,
        List<String> troubles) {
    public BrokerDescription {
        sendLatency = List.copyOf(sendLatency);
        groups = List.copyOf(groups);
        servedQueues = Map.copyOf(servedQueues);
        troubles = List.copyOf(troubles);
    }

    /** How many took no longer than the bound, those of the earlier buckets included. */
    public record LatencyBucket(Duration bound, long count) {}

    /**
     * The bytes that a broker holds, from the newest to the oldest. The first three add up to its CommitLog.
     *
     * @param lockedBytes locked in memory
     * @param hotBytes the rest of the hot window, which the page cache is expected to hold
     * @param coldBytes read from the disk
     * @param archiveBytes archive files on its disk
     * @param bucketBytes archive files in the object store
     */
    public record Log(long lockedBytes, long hotBytes, long coldBytes, long archiveBytes, long bucketBytes) {}

    /**
     * Where a group stands on one shard.
     *
     * @param lagBytes from the log's end back to its next message, in the queue where it lags by the most messages
     * @param heldMessages how many of those that it has yet to read are past their retention
     * @param deadLetters how many are neither redriven nor discarded, if this shard has them
     */
    public record GroupPlace(BrokerStats.GroupLag lag, long lagBytes, long heldMessages, long deadLetters) {}
}
