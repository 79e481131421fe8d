package io.keelmq.broker.read;

import java.util.concurrent.atomic.AtomicLong;

/**
 * Counts the buffers of all cold reads, from when each is asked for until its socket has taken it. Once the budget is
 * spent a consumer gets one small read at a time, so stalled consumers can slow the others but never stop them.
 */
final class ReadAheadBudget {
    static final long BYTES = 32L * 1024 * 1024;

    private final AtomicLong heldBytes = new AtomicLong();

    boolean isSpent() {
        return heldBytes.get() >= BYTES;
    }

    long heldBytes() {
        return heldBytes.get();
    }

    void take(int bytes) {
        heldBytes.addAndGet(bytes);
    }

    void giveBack(int bytes) {
        heldBytes.addAndGet(-bytes);
    }
}
