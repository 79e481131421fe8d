package io.keelmq.broker.quota;

import java.util.concurrent.TimeUnit;

/** One user's bytes in one direction. Bytes pass first and are paid for by waiting, so no message is too large. */
public final class ByteRate {
    /** Unused time is saved up for this long, so that short bursts pass at once. */
    private static final long BURST_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final long bytesPerSecond;
    private long paidUntilNanos;

    public ByteRate(long bytesPerSecond, long nowNanos) {
        this.bytesPerSecond = bytesPerSecond;
        this.paidUntilNanos = nowNanos - BURST_NANOS;
    }

    public long bytesPerSecond() {
        return bytesPerSecond;
    }

    /** Returns how many nanoseconds to wait until these bytes, and all that were booked before them, are paid for. */
    synchronized long book(int bytes, long nowNanos) {
        long waitNanos =
                Math.max(paidUntilNanos - nowNanos, -BURST_NANOS) + TimeUnit.SECONDS.toNanos(bytes) / bytesPerSecond;
        paidUntilNanos = nowNanos + waitNanos;
        return Math.max(waitNanos, 0);
    }
}
