package io.keelmq.store.log;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;

/**
 * Counts the leases on a mapping, by the chunk in which each starts. A reader counts itself and then looks at the
 * floor; whoever takes bytes away raises the floor and then looks at the counts. So one always sees the other.
 */
final class Pins {
    static final int NONE = Integer.MAX_VALUE;

    private final AtomicIntegerArray counts;
    private final AtomicInteger furthestEnd = new AtomicInteger();
    private volatile int floor;

    Pins(int fileBytes) {
        counts = new AtomicIntegerArray(Math.ceilDiv(fileBytes, Mapping.CHUNK_BYTES));
    }

    /** Counts a lease, which must be removed whatever the answer. False if its bytes are below the floor. */
    boolean add(int offset, int length) {
        counts.incrementAndGet(offset / Mapping.CHUNK_BYTES);
        if (offset + length > furthestEnd.get()) {
            furthestEnd.accumulateAndGet(offset + length, Math::max);
        }
        return offset >= floor;
    }

    void remove(int offset) {
        counts.decrementAndGet(offset / Mapping.CHUNK_BYTES);
    }

    void raiseFloor(int offset) {
        floor = Math.max(floor, offset);
    }

    void lowerFloor(int offset) {
        floor = Math.min(floor, offset);
    }

    /** No lease has a byte below this offset; {@link #NONE} if there is no lease. */
    int lowest() {
        for (int chunk = 0; chunk < counts.length(); chunk++) {
            if (counts.get(chunk) > 0) {
                return chunk * Mapping.CHUNK_BYTES;
            }
        }
        return NONE;
    }

    boolean mayReachPast(int offset) {
        return lowest() != NONE && furthestEnd.get() > offset;
    }
}
