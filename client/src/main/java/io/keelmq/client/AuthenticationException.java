package io.keelmq.client;

/** The cluster needs a login and got none or a wrong one, or the user has since been deleted or given a new secret. */
public final class AuthenticationException extends KeelException {
    public AuthenticationException(String message, boolean mayBeStored) {
        super(message, false, mayBeStored, null);
    }
}
