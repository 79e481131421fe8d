package io.keelmq.broker.network;

import io.netty.util.internal.PlatformDependent;
import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The memory of all connections' requests, from a frame's first bytes to its answer. Any thread.
 *
 * <p>Frames that find no room wait for it, the smallest first, so a crowd of large frames delays only other large ones.
 */
public final class RequestMemory {
    public static final int NOBODY = Integer.MAX_VALUE;

    /** Enough for the largest frame. */
    private static final long MIN_BYTES = 16L << 20;

    private static final long MAX_BYTES = 256L << 20;

    /** A place in the line. Its bytes have been reserved when {@code onGranted} is called, by any thread. */
    record Ticket(int bytes, long number, Runnable onGranted) {}

    private final long limitBytes;
    private final AtomicLong usedBytes = new AtomicLong();
    private final NavigableSet<Ticket> line =
            new TreeSet<>(Comparator.comparingInt(Ticket::bytes).thenComparingLong(Ticket::number));
    private long tickets;
    private volatile int smallestWaiting = NOBODY;

    public RequestMemory(long limitBytes) {
        this.limitBytes = limitBytes;
    }

    static RequestMemory forThisProcess() {
        long memory = Math.min(Runtime.getRuntime().maxMemory(), PlatformDependent.maxDirectMemory());
        return new RequestMemory(Math.clamp(memory / 4, MIN_BYTES, MAX_BYTES));
    }

    long usedBytes() {
        return usedBytes.get();
    }

    /** The last sixteenth is left for the one request that each connection may still make. */
    public boolean isSpent() {
        return usedBytes.get() >= limitBytes - limitBytes / 16;
    }

    /** Whether {@link #take}, which never refuses, has taken the memory past its limit. */
    public boolean isOverdrawn() {
        return usedBytes.get() > limitBytes;
    }

    /** The size of the first frame in the line, or {@link #NOBODY}. */
    int smallestWaiting() {
        return smallestWaiting;
    }

    boolean tryReserve(int bytes) {
        return bytes < smallestWaiting && reserveIfRoom(bytes);
    }

    synchronized Ticket waitFor(int bytes, Runnable onGranted) {
        Ticket ticket = new Ticket(bytes, tickets++, onGranted);
        line.add(ticket);
        // Published first, so that a thread which frees memory just after grant() has failed sees this ticket.
        smallestWaiting = line.first().bytes();
        grant();
        return ticket;
    }

    /** Does nothing to a ticket that has been granted. */
    synchronized void cancel(Ticket ticket) {
        line.remove(ticket);
        grant();
    }

    /** Counts what has been allocated already. */
    void take(long bytes) {
        usedBytes.addAndGet(bytes);
    }

    void giveBack(long bytes) {
        usedBytes.addAndGet(-bytes);
        if (smallestWaiting != NOBODY) {
            grant();
        }
    }

    private synchronized void grant() {
        while (!line.isEmpty() && reserveIfRoom(line.first().bytes())) {
            line.removeFirst().onGranted().run();
        }
        smallestWaiting = line.isEmpty() ? NOBODY : line.first().bytes();
    }

    /** The last eighth is never reserved, so unfinished frames alone cannot spend the memory and throttle everyone. */
    private boolean reserveIfRoom(int bytes) {
        for (long used = usedBytes.get(); used + bytes <= limitBytes - limitBytes / 8; used = usedBytes.get()) {
            if (usedBytes.compareAndSet(used, used + bytes)) {
                return true;
            }
        }
        return false;
    }
}
