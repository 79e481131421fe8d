package io.keelmq.client.internal.cluster;

import io.keelmq.client.KeelException;
import io.keelmq.client.UnavailableException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

/** The time that a blocking call has left. Its waits must never run on an event loop. */
public final class Deadline {
    private static final long FIRST_PAUSE_MILLIS = 10;
    private static final long LONGEST_PAUSE_MILLIS = 200;

    private final Duration timeout;
    private final long endNanos;

    private Deadline(Duration timeout) {
        this.timeout = timeout;
        endNanos = System.nanoTime() + timeout.toNanos();
    }

    public static Deadline after(Duration timeout) {
        return new Deadline(timeout);
    }

    public long remainingNanos() {
        return Math.max(0, endNanos - System.nanoTime());
    }

    /** Waits for a future, and throws its failure as a {@link KeelException}. {@code from} names who should answer. */
    public <T> T await(Future<T> future, String from) {
        try {
            return future.get(remainingNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw Failures.of(e);
        } catch (TimeoutException e) {
            throw new UnavailableException("no answer from " + from + " within " + describe(timeout), true, e);
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        }
    }

    /** Repeats an attempt while it fails retriably and time is left. {@code action} completes "could not ...". */
    public <T> T retry(String action, Supplier<T> attempt) {
        boolean mayBeDone = false;
        for (long pauseMillis = FIRST_PAUSE_MILLIS; ; pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS)) {
            try {
                return attempt.get();
            } catch (KeelException e) {
                if (!e.isRetriable() || Thread.currentThread().isInterrupted()) {
                    throw e;
                }
                mayBeDone |= e.mayBeStored();
                // An attempt with next to no time would only hide this cause behind a timeout.
                if (remainingNanos() < TimeUnit.MILLISECONDS.toNanos(2 * pauseMillis)) {
                    throw new UnavailableException(
                            "could not " + action + " within " + describe(timeout) + ": " + e.getMessage(),
                            mayBeDone,
                            e);
                }
            }
            pause(pauseMillis);
        }
    }

    /** A duration as a person would write it. */
    public static String describe(Duration duration) {
        long millis = duration.toMillis();
        return millis % 1000 == 0 ? millis / 1000 + " s" : millis + " ms";
    }

    private static void pause(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        }
    }
}
