package io.keelmq.nameserver;

import java.util.concurrent.TimeUnit;

/**
 * Counts only the time in which the state thread was able to hear heartbeats. While it waits for ZooKeeper, works off
 * a backlog or is paused with its process, this clock all but stands still, so its own delays expire nobody.
 */
final class AttentiveClock {
    private static final long MAX_STEP_MILLIS = 200;
    private static final long PAUSE_MILLIS = 1_000;

    private long lastTickNanos;
    private long millis;

    AttentiveClock(long nowNanos) {
        lastTickNanos = nowNanos;
    }

    long millis() {
        return millis;
    }

    /** Returns whether the gap since the last tick was a pause, during which peers may have given up on us. */
    boolean tick(long nowNanos) {
        long gapMillis = TimeUnit.NANOSECONDS.toMillis(nowNanos - lastTickNanos);
        lastTickNanos = nowNanos;
        millis += Math.min(gapMillis, MAX_STEP_MILLIS);
        return gapMillis > PAUSE_MILLIS;
    }
}
