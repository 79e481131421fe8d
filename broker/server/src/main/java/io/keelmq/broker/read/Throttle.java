package io.keelmq.broker.read;

import java.util.concurrent.TimeUnit;

/** A byte rate shared by many readers, who get their turns in the order they ask. It has no clock and never sleeps. */
final class Throttle {
    /** Time that went unused may be made up for this long, so that late timers do not lower the rate. */
    private static final long GRACE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private final long bytesPerSecond;
    private long nextTurnNanos;

    /** A rate of 0 sets no limit. */
    Throttle(long bytesPerSecond, long nowNanos) {
        this.bytesPerSecond = bytesPerSecond;
        this.nextTurnNanos = nowNanos;
    }

    boolean isLimited() {
        return bytesPerSecond > 0;
    }

    /** Books a turn, and returns how many nanoseconds to wait for it. */
    synchronized long book(long bytes, long nowNanos) {
        if (!isLimited()) {
            return 0;
        }
        long waitNanos = Math.max(nextTurnNanos - nowNanos, -GRACE_NANOS);
        nextTurnNanos = nowNanos + waitNanos + TimeUnit.SECONDS.toNanos(bytes) / bytesPerSecond;
        return Math.max(waitNanos, 0);
    }
}
