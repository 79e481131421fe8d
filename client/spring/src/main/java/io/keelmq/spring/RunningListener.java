package io.keelmq.spring;

import io.keelmq.client.Consumer;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A thread that has one listener join its group, again and again until it can, and leave it at a stop. It is no daemon,
 * so an application that only listens stays alive.
 */
final class RunningListener {
    private static final Logger LOG = LoggerFactory.getLogger(RunningListener.class);
    private static final long FIRST_PAUSE_MILLIS = 100;
    private static final long LONGEST_PAUSE_MILLIS = 5_000;

    final String name;
    private final Supplier<Consumer> join;
    private final Thread thread;
    private final CompletableFuture<Boolean> stopWanted = new CompletableFuture<>();
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private volatile @Nullable String trouble = "it has yet to join its group";

    RunningListener(String name, Supplier<Consumer> join) {
        this.name = name;
        this.join = join;
        thread = new Thread(this::run, "keelmq-listener-" + name);
        thread.setDaemon(false);
    }

    void start() {
        thread.start();
    }

    /** Why it is not consuming, or null. */
    @Nullable
    String trouble() {
        return trouble;
    }

    /** Completes once its calls have ended and are committed. */
    synchronized CompletableFuture<Boolean> stop() {
        stopWanted.complete(true);
        if (trouble != null) {
            // It may be waiting for a cluster that is down.
            thread.interrupt();
        }
        return ended;
    }

    private void run() {
        try {
            for (long pause = FIRST_PAUSE_MILLIS;
                    !stopWanted.isDone();
                    pause = Math.min(2 * pause, LONGEST_PAUSE_MILLIS)) {
                consume();
                stopWanted
                        .copy()
                        .completeOnTimeout(false, pause, TimeUnit.MILLISECONDS)
                        .join();
            }
        } finally {
            ended.complete(true);
        }
    }

    private void consume() {
        try (Consumer consumer = join.get()) {
            synchronized (this) {
                trouble = null;
                Thread.interrupted();
            }
            LOG.info("Listener {} has joined its group", name);
            CompletableFuture.anyOf(stopWanted, consumer.stopped()).join();
            trouble = "it has stopped";
        } catch (RuntimeException e) {
            Throwable cause = e instanceof CompletionException ? Objects.requireNonNullElse(e.getCause(), e) : e;
            String reason = Objects.toString(cause.getMessage(), cause.toString());
            if (!reason.equals(trouble) && !stopWanted.isDone()) {
                LOG.warn("Listener {} is not consuming, and keeps trying: {}", name, reason);
            }
            trouble = reason;
        }
    }
}
