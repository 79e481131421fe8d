package io.keelmq.client;

/** The consumer's tag filter differs from its group's. */
public final class FilterConflictException extends KeelException {
    public FilterConflictException(String message) {
        super(message);
    }
}
