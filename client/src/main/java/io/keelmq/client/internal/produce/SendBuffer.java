package io.keelmq.client.internal.produce;

import io.keelmq.client.BufferFullException;
import io.keelmq.client.KeelException;
import io.keelmq.client.internal.cluster.Deadline;
import java.time.Duration;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A producer's budget of bytes, and the one lock over all that waits to be sent. A message is charged from its send
 * until its future has completed, so slow callbacks hold senders back too.
 */
final class SendBuffer {
    /** What the future and the batch cost beside a message's own bytes, at worst. */
    private static final int OVERHEAD_BYTES = 256;

    final ReentrantLock lock = new ReentrantLock();

    private final Condition freed = lock.newCondition();
    private final long capacityBytes;
    private final Duration timeout;
    private long unsettledBytes;
    private long awaitingCallbackBytes;

    SendBuffer(long capacityBytes, Duration timeout) {
        this.capacityBytes = capacityBytes;
        this.timeout = timeout;
    }

    static long charge(int messageBytes) {
        return (long) messageBytes + OVERHEAD_BYTES;
    }

    /**
     * Waits for room, with the lock held, and leaves it to the caller to {@link #take} it. A callback that sends must
     * not wait for the callbacks queued behind it.
     */
    void awaitRoom(long bytes, boolean fromCallback) {
        long remainingNanos = timeout.toNanos();
        while (!hasRoom(bytes, unsettledBytes + (fromCallback ? 0 : awaitingCallbackBytes))) {
            if (remainingNanos <= 0) {
                throw new BufferFullException("the producer's buffer of " + capacityBytes + " bytes stayed full for "
                        + Deadline.describe(timeout) + "; send more slowly, or check the cluster and your callbacks");
            }
            try {
                remainingNanos = freed.awaitNanos(remainingNanos);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new KeelException("interrupted while waiting for room in the producer's buffer", true, false, e);
            }
        }
    }

    /** With the lock held. */
    void take(long bytes) {
        unsettledBytes += bytes;
    }

    /** The messages' outcome is known, and their futures are yet to complete. */
    void settle(long bytes) {
        adjust(-bytes, bytes);
    }

    void release(long bytes) {
        adjust(0, -bytes);
    }

    private boolean hasRoom(long bytes, long usedBytes) {
        return usedBytes == 0 || usedBytes + bytes <= capacityBytes;
    }

    private void adjust(long unsettled, long awaitingCallback) {
        lock.lock();
        try {
            unsettledBytes += unsettled;
            awaitingCallbackBytes += awaitingCallback;
            freed.signalAll();
        } finally {
            lock.unlock();
        }
    }
}
