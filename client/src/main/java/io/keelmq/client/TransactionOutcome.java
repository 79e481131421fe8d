package io.keelmq.client;

/** What became of a transaction. */
public enum TransactionOutcome {
    COMMITTED,
    ABORTED,
    /** The cluster no longer remembers it, or it is another user's. */
    UNKNOWN
}
