package io.keelmq.cli.terminal;

/** An expected failure of a command. The message is the one line that the user sees. */
public final class CommandException extends RuntimeException {
    public CommandException(String message) {
        super(message);
    }

    public CommandException(String message, Throwable cause) {
        super(message, cause);
    }
}
