package io.keelmq.client;

/** Which of a shard's brokers may deliver a queue's messages. */
public enum ReplicaPolicy {
    /**
     * The master, until a queue lags past the threshold; then a slave, until it is within half the threshold. The
     * master steps in when no slave can serve.
     */
    AUTOMATIC,
    /** The master, at any lag. It serves cold data under a rate limit. */
    MASTER_ONLY,
    /** A slave, at any lag. With no slave, reading waits. */
    SLAVE_ONLY
}
