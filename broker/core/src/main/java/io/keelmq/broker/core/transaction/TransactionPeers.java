package io.keelmq.broker.core.transaction;

import io.keelmq.broker.core.isolation.TransactionId;
import java.util.concurrent.CompletableFuture;

/** Calls to the masters of shards, this one's included. Each starts and ends on the log thread, and may arrive late or twice. */
public interface TransactionPeers {
    /** What a coordinator knows of a transaction. */
    enum Outcome {
        OPEN,
        COMMITTED,
        ABORTED,
        UNKNOWN
    }

    /** This shard's name. */
    String self();

    CompletableFuture<?> open(String shard, TransactionId id);

    /** The id has the producer's present epoch, which is above the transaction's own if the producer was fenced. */
    CompletableFuture<?> end(String shard, TransactionId id, boolean commits);

    /** Asks the transaction's coordinator. */
    CompletableFuture<Outcome> ask(TransactionId id);
}
