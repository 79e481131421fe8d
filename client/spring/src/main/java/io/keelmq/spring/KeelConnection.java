package io.keelmq.spring;

import io.keelmq.client.ClosedException;
import io.keelmq.client.KeelClient;
import io.keelmq.client.KeelException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** The application's one {@link KeelClient}, connected when it is first needed. It is safe for many threads. */
public final class KeelConnection implements AutoCloseable {
    private final KeelClient.Builder builder;
    private volatile @Nullable KeelClient client;

    /** Callers share an attempt, so that none waits for more than one. */
    private @Nullable CompletableFuture<KeelClient> attempt;

    private boolean closed;

    KeelConnection(KeelClient.Builder builder) {
        this.builder = builder;
    }

    /**
     * The client, which is closed with the application.
     *
     * @throws KeelException if it has never connected, and cannot now. The next call tries again.
     */
    public KeelClient client() {
        KeelClient connected = client;
        if (connected != null) {
            return connected;
        }
        try {
            return attempt().get();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof RuntimeException failure ? failure : new IllegalStateException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new KeelException("interrupted while connecting to KeelMQ", true, false, e);
        }
    }

    private synchronized CompletableFuture<KeelClient> attempt() {
        if (closed) {
            throw new ClosedException("the application has stopped");
        }
        if (attempt == null || attempt.isCompletedExceptionally()) {
            attempt = CompletableFuture.supplyAsync(() -> adopt(builder.connect()), task -> {
                Thread thread = new Thread(task, "keelmq-connect");
                thread.setDaemon(true);
                thread.start();
            });
        }
        return attempt;
    }

    private KeelClient adopt(KeelClient connected) {
        synchronized (this) {
            if (!closed) {
                client = connected;
                return connected;
            }
        }
        connected.close();
        throw new ClosedException("the application has stopped");
    }

    /** Waits for the sends that are under way. */
    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        KeelClient connected = client;
        if (connected != null) {
            connected.close();
        }
    }
}
