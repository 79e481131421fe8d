package io.keelmq.client;

import org.jspecify.annotations.Nullable;

/** The transaction has committed whole or not at all, and {@link Producer#outcomeOf} can tell which once its shard is back. */
public final class TransactionUnknownException extends KeelException {
    private final String transactionId;

    public TransactionUnknownException(String message, String transactionId, @Nullable Throwable cause) {
        super(message, false, true, cause);
        this.transactionId = transactionId;
    }

    /** Another process of the same user can ask with it too. */
    public String transactionId() {
        return transactionId;
    }
}
