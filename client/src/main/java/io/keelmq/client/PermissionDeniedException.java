package io.keelmq.client;

/** The user lacks the {@link Permission} that the message names. */
public final class PermissionDeniedException extends KeelException {
    public PermissionDeniedException(String message) {
        super(message);
    }
}
