package io.keelmq.client.internal.produce;

import io.keelmq.client.ReceivedMessage;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The unfinished sends that handlers have made on one thread. A handler need not wait for its sends, so its input must
 * not be committed before they are stored, nor at all if one fails unseen.
 */
public final class HandlerSends implements AutoCloseable {
    /** A call's input, and why some of its output is lost. */
    public record Lost(List<ReceivedMessage> input, Throwable failure) {}

    private record Made(PendingSend send, List<ReceivedMessage> input) {}

    private static final ThreadLocal<@Nullable HandlerSends> OF_THREAD = new ThreadLocal<>();

    private final ArrayDeque<Made> unfinished = new ArrayDeque<>();
    private @Nullable List<ReceivedMessage> input;

    private HandlerSends() {}

    /** Follows this thread's sends until it is closed. */
    public static HandlerSends follow() {
        HandlerSends sends = new HandlerSends();
        OF_THREAD.set(sends);
        return sends;
    }

    static void note(PendingSend send) {
        HandlerSends sends = OF_THREAD.get();
        if (sends != null && sends.input != null) {
            sends.dropFinished();
            sends.unfinished.add(new Made(send, sends.input));
        }
    }

    /** Waits for this thread's, and says whether one has failed unseen. A transaction must not commit its input then. */
    static boolean isAnyLost() {
        HandlerSends sends = OF_THREAD.get();
        return sends != null
                && sends.unfinished.stream()
                        .anyMatch(made -> made.send().awaitUnobserved() != null
                                && !made.send().isSeen());
    }

    public void beginCall(List<ReceivedMessage> messages) {
        input = messages;
    }

    public void endCall() {
        input = null;
        dropFinished();
    }

    public boolean isEmpty() {
        return unfinished.isEmpty();
    }

    /** After {@link #endCall}: whether {@link #await} is known to find a loss. */
    public boolean hasLoss() {
        return !unfinished.isEmpty() && unfinished.element().send().isDone();
    }

    /** Waits for them all, which their send timeouts bound. Returns the first that failed unseen, or null. */
    public @Nullable Lost await() {
        Lost first = null;
        for (Made made = unfinished.poll(); made != null; made = unfinished.poll()) {
            Throwable failure = made.send().awaitUnobserved();
            if (failure != null && !made.send().isSeen()) {
                made.send().markSeen();
                first = first != null ? first : new Lost(made.input(), failure);
            }
        }
        return first;
    }

    private void dropFinished() {
        while (!unfinished.isEmpty() && isHarmless(unfinished.element().send())) {
            unfinished.remove();
        }
    }

    private static boolean isHarmless(PendingSend send) {
        return send.isDone() && (!send.hasFailed() || send.isSeen());
    }

    @Override
    public void close() {
        OF_THREAD.remove();
    }
}
