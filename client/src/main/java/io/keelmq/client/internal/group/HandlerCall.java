package io.keelmq.client.internal.group;

import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.internal.cluster.Deadline;
import java.util.List;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Runs one worker's calls of the handler, and lets the event loop see and interrupt the one that is running. */
final class HandlerCall {
    /** A call that is under way, and for how long it has been. */
    record Running(OwnedQueue queue, ReceivedMessage first, long nanos) {}

    private final HandlerConfig config;
    private @Nullable Thread thread;
    private @Nullable OwnedQueue queue;
    private @Nullable ReceivedMessage first;
    private long startNanos;
    private boolean interrupted;

    HandlerCall(HandlerConfig config) {
        this.config = config;
    }

    /** Returns what the handler threw, or null. */
    @Nullable
    Throwable run(OwnedQueue of, List<ReceivedMessage> messages, long nowNanos) {
        synchronized (this) {
            thread = Thread.currentThread();
            queue = of;
            first = messages.get(0);
            startNanos = nowNanos;
            interrupted = false;
        }
        Throwable failure = null;
        try {
            config.handler().handle(messages);
        } catch (Throwable e) {
            failure = e;
        }
        boolean timedOut;
        synchronized (this) {
            queue = null;
            first = null;
            timedOut = interrupted;
        }
        // An interrupt was meant for that call, and must not reach the next.
        Thread.interrupted();
        if (failure != null && timedOut) {
            return new TimeoutException("the handler took over " + Deadline.describe(config.timeout()))
                    .initCause(failure);
        }
        return failure;
    }

    synchronized @Nullable Running running(long nowNanos) {
        return queue == null || first == null ? null : new Running(queue, first, nowNanos - startNanos);
    }

    synchronized boolean isOnThisThread() {
        return queue != null && Thread.currentThread().equals(thread);
    }

    /** Interrupts the call if it is still the one that was seen, and only once. */
    synchronized void interrupt(Running seen) {
        if (thread != null && !interrupted && isStill(seen)) {
            interrupted = true;
            thread.interrupt();
        }
    }

    @SuppressWarnings("ReferenceEquality") // Each attempt has its own message object.
    private boolean isStill(Running seen) {
        return first == seen.first();
    }
}
