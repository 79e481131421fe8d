package io.keelmq.client;

import org.jspecify.annotations.Nullable;

/** Nothing of the transaction was or will be seen. If this is retriable, a new one with the same contents may commit. */
public final class TransactionAbortedException extends KeelException {
    public TransactionAbortedException(String message, boolean retriable, @Nullable Throwable cause) {
        super(message, retriable, false, cause);
    }
}
