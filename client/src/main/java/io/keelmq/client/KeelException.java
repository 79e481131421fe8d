package io.keelmq.client;

import org.jspecify.annotations.Nullable;

/**
 * Any failure that the SDK reports. The message is one line for a person; {@link #isRetriable()} and
 * {@link #mayBeStored()} are for the program.
 */
public class KeelException extends RuntimeException {
    private final boolean retriable;
    private final boolean mayBeStored;

    /** A failure that changed nothing, and that trying again will not cure. */
    public KeelException(String message) {
        this(message, false, false, null);
    }

    public KeelException(String message, boolean retriable, boolean mayBeStored, @Nullable Throwable cause) {
        super(message, cause);
        this.retriable = retriable;
        this.mayBeStored = mayBeStored;
    }

    /** Whether the same call may succeed later. The SDK has already retried for as long as its deadline allowed. */
    public final boolean isRetriable() {
        return retriable;
    }

    /**
     * Whether the message may be stored, or the change made, in spite of the failure. If so, sending it again may
     * store it twice. If not, it surely had no effect.
     */
    public final boolean mayBeStored() {
        return mayBeStored;
    }
}
