package io.keelmq.client.internal.produce;

import io.keelmq.proto.batch.Codec;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/** A shard's requests that its sender has not taken yet. The newest may be open, which means still taking messages. */
final class RequestAccumulator {
    /** Small enough for a broker with the smallest segments. */
    private static final int BYTES_BEFORE_WELCOME = 512 << 10;

    private final Lock lock;
    private final Codec codec;
    private final ArrayDeque<PendingRequest> closed = new ArrayDeque<>();
    private @Nullable PendingRequest open;
    private CompletableFuture<Void> newestSettled = CompletableFuture.completedFuture(null);
    private volatile int fullBytes = BYTES_BEFORE_WELCOME;
    private long closedCount;
    private int lastBytes;
    private int lastBatches;

    RequestAccumulator(Lock lock, Codec codec) {
        this.lock = lock;
        this.codec = codec;
    }

    /** The open request, or a new and empty one if that has no room. The caller holds the lock. */
    PendingRequest withRoomFor(int messageBytes) {
        if (open == null || !open.hasRoom(messageBytes)) {
            if (open != null && codec == Codec.NONE) {
                // Its bytes are in this core's cache now, and would not be by the time its turn comes.
                open.seal(codec);
            }
            closeOpen();
            open = new PendingRequest(System.nanoTime(), fullBytes, lastBytes, lastBatches);
            newestSettled = open.settled;
        }
        return open;
    }

    /** A new and empty request, behind all the others. The caller holds the lock. */
    PendingRequest startRequest() {
        closeOpen();
        return withRoomFor(0);
    }

    /** Changes whenever the open request stops taking messages. The caller holds the lock. */
    long closedCount() {
        return closedCount;
    }

    /** Requests settle in order, so this stands for all so far. The caller holds the lock. */
    CompletableFuture<Void> newestSettled() {
        return newestSettled;
    }

    /** Fits later requests to what the master takes. */
    void limitTo(int bytes) {
        fullBytes = Math.min(PendingRequest.FULL_BYTES, bytes);
    }

    boolean isEmpty() {
        lock.lock();
        try {
            return open == null && closed.isEmpty();
        } finally {
            lock.unlock();
        }
    }

    /** The oldest request. The open one is given up only if {@code evenOpen}. */
    @Nullable
    PendingRequest take(boolean evenOpen) {
        lock.lock();
        try {
            if (evenOpen && closed.isEmpty()) {
                closeOpen();
            }
            return closed.poll();
        } finally {
            lock.unlock();
        }
    }

    /** The oldest closed request, if it was begun before this time. */
    @Nullable
    PendingRequest takeIfOlder(long nanos) {
        lock.lock();
        try {
            return !closed.isEmpty() && closed.element().createdNanos - nanos < 0 ? closed.remove() : null;
        } finally {
            lock.unlock();
        }
    }

    /** A request's messages share a deadline, so it must not stay open for long while the shard is down. */
    void closeIfOlder(long nanos) {
        lock.lock();
        try {
            if (open != null && open.createdNanos - nanos < 0) {
                closeOpen();
            }
        } finally {
            lock.unlock();
        }
    }

    void closeIfSmallerThan(int bytes) {
        lock.lock();
        try {
            if (open != null && open.sizeBytes() < bytes) {
                closeOpen();
            }
        } finally {
            lock.unlock();
        }
    }

    private void closeOpen() {
        if (open != null) {
            lastBytes = open.sizeBytes();
            lastBatches = open.batchCount();
            closedCount++;
            closed.add(open);
            open = null;
        }
    }
}
