package io.keelmq.cli.server;

import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Terminal;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** The life of a server's process: say when it is ready, then wait for a signal or a fatal error. */
public final class Serving {
    private final Terminal terminal;
    private final CompletableFuture<Void> stopRequested = new CompletableFuture<>();

    /** Make it before the server, so that a signal during the start still stops the server gracefully. */
    public Serving(Terminal terminal) {
        this.terminal = terminal;
        terminal.onStop(() -> stopRequested.complete(null));
    }

    /**
     * Returns when the caller should close the server. After a fatal error it throws instead, and the server must not
     * be closed: that could wait for ever on the disk that failed.
     */
    public void await(String description, CompletableFuture<?> ready, CompletableFuture<?> stopped) throws IOException {
        try {
            CompletableFuture.anyOf(ready, stopped, stopRequested).join();
            if (!stopped.isDone() && !stopRequested.isDone()) {
                terminal.print("KeelMQ ready: " + description);
                terminal.out().flush();
            }
            CompletableFuture.anyOf(stopped, stopRequested).join();
        } catch (CompletionException e) {
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            throw new CommandException(Objects.requireNonNullElse(cause.getMessage(), cause.toString()), cause);
        }
    }
}
