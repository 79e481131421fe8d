package io.keelmq.client.internal.group;

import io.keelmq.client.BatchHandler;
import java.time.Duration;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * How handlers are run.
 *
 * @param messagesPerCall the most that one call gets
 * @param executor the caller's, or null for threads of the consumer's own
 */
record HandlerConfig(
        BatchHandler handler,
        int messagesPerCall,
        int parallelism,
        @Nullable Executor executor,
        int maxAttempts,
        Duration firstBackoff,
        Duration maxBackoff,
        Duration timeout) {

    long backoffNanos(int failures) {
        return (long)
                Math.min((double) maxBackoff.toNanos(), Math.scalb((double) firstBackoff.toNanos(), failures - 1));
    }
}
