package io.keelmq.client;

import java.time.Instant;
import java.util.List;

/**
 * A transaction that readers may be waiting for.
 *
 * @param id a Kafka producer's transactional id, or one that the SDK has drawn
 * @param shards those that it may have written to
 */
public record TransactionInfo(String id, String user, State state, Instant started, List<String> shards) {
    /** How far it has come. */
    public enum State {
        OPEN,
        /** Decided, though a shard has yet to hear. */
        COMMITTING,
        ABORTING,
        /** A forced election, a restore or damage has taken its outcome. It stays until an operator ends it. */
        IN_DOUBT
    }
}
