package io.keelmq.client.internal.produce;

import static java.util.Objects.requireNonNull;

import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.data.Stored;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Numbers one producer's requests to one shard, and decides what to resend and what to fail. It has no thread, socket
 * or clock.
 *
 * <p>The shard stores a number only right after the one before, and answers a repeat with the first offsets. So any
 * request may be resent under its number, and none may be skipped: to give one up is to give up all that are
 * unanswered, and to start again under a new producer id. Outcomes are reported in the order of the numbers.
 */
final class Sequencer<R> {
    /** Well before the shard forgets an idle producer. */
    static final Duration IDLE_LIMIT = Duration.ofMinutes(5);

    interface Outcomes<R> {
        void stored(R request, Stored answer);

        void failed(R request, Problem cause);
    }

    private enum State {
        DUE,
        SENT,
        DONE
    }

    /** A numbered request. At most one attempt at it is unanswered. */
    static final class Slot<R> {
        final R request;
        final long producerId;
        final long sequence;

        private State state = State.SENT;
        /** Every number below this had been acknowledged when the latest attempt left. */
        private long oldestAtSend;

        private boolean mayBeStored;
        private @Nullable Stored answer;

        private Slot(R request, long producerId, long sequence) {
            this.request = request;
            this.producerId = producerId;
            this.sequence = sequence;
        }
    }

    private final LongSupplier newProducerId;
    private final Outcomes<R> outcomes;
    /** From the oldest unanswered request on. */
    private final ArrayDeque<Slot<R>> window = new ArrayDeque<>();

    private long producerId;
    private long nextSequence;
    private long lastNumberedNanos;
    /** Since a refusal, and until something is stored, only the oldest request is tried. */
    private boolean probing;

    Sequencer(LongSupplier newProducerId, Outcomes<R> outcomes) {
        this.newProducerId = newProducerId;
        this.outcomes = outcomes;
    }

    int size() {
        return window.size();
    }

    @Nullable
    R oldest() {
        return window.isEmpty() ? null : window.element().request;
    }

    /** Whether a new request may be numbered, once {@link #nextResend} has nothing. */
    boolean hasRoom(int windowSize) {
        return !probing && window.size() < windowSize;
    }

    /** Numbers a request, which the caller then sends. */
    Slot<R> number(R request, long nowNanos) {
        if (window.isEmpty() && (nextSequence == 0 || nowNanos - lastNumberedNanos > IDLE_LIMIT.toNanos())) {
            producerId = newProducerId.getAsLong();
            nextSequence = 0;
        }
        lastNumberedNanos = nowNanos;
        Slot<R> slot = new Slot<>(request, producerId, nextSequence++);
        window.add(slot);
        slot.oldestAtSend = window.element().sequence;
        return slot;
    }

    /** The next request to send again, which the caller then does. */
    @Nullable
    Slot<R> nextResend() {
        for (Slot<R> slot : window) {
            if (slot.state == State.DUE) {
                slot.state = State.SENT;
                slot.oldestAtSend = window.element().sequence;
                return slot;
            }
            if (probing) {
                break;
            }
        }
        return null;
    }

    void stored(Slot<R> slot, Stored answer) {
        if (slot.state == State.DONE) {
            return;
        }
        slot.state = State.DONE;
        slot.answer = answer;
        probing = false;
        while (!window.isEmpty() && window.element().answer != null) {
            Slot<R> oldest = window.remove();
            outcomes.stored(oldest.request, requireNonNull(oldest.answer));
        }
    }

    /** An attempt was refused, or its connection was lost. */
    void refused(Slot<R> slot, Problem problem) {
        if (slot.state == State.DONE) {
            return;
        }
        slot.state = State.DUE;
        slot.mayBeStored |= problem.getOutcomeUnknown();
        probing = true;
        if (problem.getCode() == ProblemCode.OUT_OF_SEQUENCE && problem.getExpectedSequence() < slot.oldestAtSend) {
            giveUp(lostSequence(problem, slot));
        } else if (!problem.getRetriable() && slot.equals(window.element())) {
            // A later request waits its turn to be refused, since those before it may yet be stored.
            giveUp(problem);
        }
    }

    /** Fails every unanswered request. Late answers to them are ignored. */
    void giveUp(Problem cause) {
        for (Slot<R> slot = window.poll(); slot != null; slot = window.poll()) {
            boolean unknown = slot.mayBeStored || slot.state == State.SENT;
            slot.state = State.DONE;
            if (slot.answer != null) {
                outcomes.stored(slot.request, slot.answer);
            } else {
                outcomes.failed(
                        slot.request,
                        cause.toBuilder().setOutcomeUnknown(unknown).build());
            }
        }
        nextSequence = 0;
        probing = false;
    }

    private static Problem lostSequence(Problem refusal, Slot<?> slot) {
        return refusal.toBuilder()
                .setRetriable(true)
                .setMessage("the shard expects this producer's send " + refusal.getExpectedSequence()
                        + " though it had acknowledged those before " + slot.oldestAtSend
                        + ", as after a forced election or a failover under MEMORY durability; earlier messages may be"
                        + " lost, and later ones will be taken again")
                .build();
    }
}
