package io.keelmq.client;

import org.jspecify.annotations.Nullable;

/** No nameserver or master could do the work before the deadline. The message names the last obstacle. */
public final class UnavailableException extends KeelException {
    public UnavailableException(String message) {
        this(message, false, null);
    }

    public UnavailableException(String message, boolean mayBeStored, @Nullable Throwable cause) {
        super(message, true, mayBeStored, cause);
    }
}
