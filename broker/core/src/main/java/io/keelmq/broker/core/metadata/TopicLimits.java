package io.keelmq.broker.core.metadata;

/**
 * What a topic's owner has said of its retention, as it applies to this shard.
 *
 * @param ageMillis 0 if none is set, and {@code Long.MAX_VALUE} for ever
 * @param maxBytes this shard's share of the topic's size, or 0 for no limit
 * @param queueBytes what each queue keeps at least, and about at most, or 0 for no such limit
 */
public record TopicLimits(long ageMillis, boolean dropsUnread, long maxBytes, long queueBytes, boolean compacts) {
    public static final TopicLimits NONE = new TopicLimits(0, false, 0, 0, false);

    /** Whether the shard's own limits may take from it. */
    public boolean followsShard() {
        return ageMillis == 0 && maxBytes == 0 && queueBytes == 0 && !compacts;
    }

    public long ageMillisOr(long shardAgeMillis) {
        return ageMillis > 0 ? ageMillis : compacts ? Long.MAX_VALUE : shardAgeMillis;
    }
}
