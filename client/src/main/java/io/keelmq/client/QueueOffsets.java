package io.keelmq.client;

/**
 * What a queue holds.
 *
 * @param queue the queue's number
 * @param shard the shard that holds it
 * @param earliest the offset of the oldest message that is retained
 * @param end the offset after the newest committed message
 */
public record QueueOffsets(int queue, String shard, long earliest, long end) {}
