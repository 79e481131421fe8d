package io.keelmq.client;

/** The group has members, and the operation needs it to have none. */
public final class GroupActiveException extends KeelException {
    public GroupActiveException(String message) {
        super(message);
    }
}
