package io.keelmq.cli.messages;

import io.keelmq.client.MessageSource;
import io.keelmq.client.TopicQueue;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Notices a read that has stopped moving. Silence alone proves nothing, since a tag filter may be skipping ahead. */
final class StallWatch {
    private final MessageSource source;
    private final long timeoutNanos;

    private @Nullable Map<TopicQueue, Long> positions;
    private long sinceNanos;

    StallWatch(MessageSource source, Duration timeout) {
        this.source = source;
        this.timeoutNanos = timeout.toNanos();
    }

    /** Call it after each poll. */
    boolean isStalled(boolean gotMessages) {
        if (gotMessages) {
            positions = null;
            return false;
        }
        long now = System.nanoTime();
        if (positions != null && now - sinceNanos < timeoutNanos) {
            return false;
        }
        Map<TopicQueue, Long> before = positions;
        positions = Map.copyOf(source.positions());
        sinceNanos = now;
        return positions.equals(before) && !source.isAtEnd();
    }
}
