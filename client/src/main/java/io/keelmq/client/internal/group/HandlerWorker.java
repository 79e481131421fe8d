package io.keelmq.client.internal.group;

import io.keelmq.client.Gap;
import io.keelmq.client.GapPolicy;
import io.keelmq.client.KeelException;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.produce.HandlerSends;
import io.keelmq.client.internal.read.FetchBuffer;
import io.keelmq.client.internal.read.MessageIterator;
import io.keelmq.client.internal.read.TransactionalProgress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One of a consumer's slots for running handlers. It takes turns until the next tick, so that slow queues share the
 * slots, and slots share a caller's executor. A failed message is left in the buffer with its queue held, so waiting to
 * retry takes no thread.
 */
final class HandlerWorker implements Runnable {
    private static final Logger LOG = LoggerFactory.getLogger(HandlerWorker.class);
    private static final int CALL_BYTES = 4 << 20;
    private static final int MAX_ERROR_LENGTH = 500;

    final HandlerCall call;

    private final HandlingConsumer consumer;
    private final GroupConfig group;
    private final HandlerConfig config;
    private final MessageIterator turn;
    private volatile boolean sliceIsOver;
    private long handled;
    /** No other worker runs until this slice ends. */
    private boolean alone;

    HandlerWorker(HandlingConsumer consumer, GroupConfig group, HandlerConfig config) {
        this.consumer = consumer;
        this.group = group;
        this.config = config;
        call = new HandlerCall(config);
        turn = new MessageIterator(group.reading());
    }

    @Override
    public void run() {
        FetchBuffer buffer = consumer.fetcher.buffer();
        sliceIsOver = false;
        handled = 0;
        alone = false;
        try (HandlerSends sends = HandlerSends.follow()) {
            boolean mayWork = ExclusiveCalls.OF_PROCESS.begin(this);
            while (mayWork && !sliceIsOver && buffer.take(turn)) {
                // This turn may take long, so the queues behind it get another worker.
                consumer.onReady();
                OwnedQueue queue = OwnedQueue.of(turn.queue());
                try {
                    work(queue, sends);
                    retryIfLost(queue, sends.await());
                } finally {
                    queue.markDone(turn.position(), turn.epoch());
                    if (alone) {
                        // Otherwise the next call to end the process would leave this message to take the blame.
                        consumer.commitNow(queue);
                    }
                    buffer.finish(turn, false);
                    consumer.turnEnded(queue);
                }
            }
        } finally {
            consumer.sliceEnded(this, handled);
        }
    }

    /** From any thread. */
    void endSlice() {
        sliceIsOver = true;
    }

    private void work(OwnedQueue queue, HandlerSends sends) {
        do {
            long from = turn.position();
            try {
                List<ReceivedMessage> messages = queue.isClosed() ? List.of() : nextCall(queue);
                boolean goesOn = messages.isEmpty() ? passGap(queue) : handle(queue, messages, sends);
                if (!goesOn) {
                    return;
                }
            } catch (RuntimeException | Error e) {
                // Not the handler's doing, but a gap listener's or a lack of memory. No message may be passed over.
                LOG.error("Could not go on in {} at offset {}; will try again", queue.name(), from, e);
                turn.rewind(from);
                consumer.markStuck(queue, from, describe(e));
                consumer.backOff(queue, config.maxBackoff().toNanos());
                return;
            }
            if (sends.isEmpty()) {
                queue.markDone(turn.position(), turn.epoch());
            }
            queue.attempts.movedTo(turn.position());
            consumer.markMoving(queue);
        } while (!sliceIsOver);
    }

    private List<ReceivedMessage> nextCall(OwnedQueue queue) {
        ReceivedMessage message = nextMessage(queue);
        if (message == null) {
            return List.of();
        }
        if (config.messagesPerCall() == 1 || queue.attempts.failures() > 0 || queue.redrives != null) {
            return List.of(message);
        }
        List<ReceivedMessage> messages = new ArrayList<>();
        long byteLimit = turn.decodedBytes() + CALL_BYTES;
        while (message != null) {
            messages.add(message);
            boolean full = messages.size() == config.messagesPerCall() || turn.decodedBytes() >= byteLimit;
            message = full ? null : nextMessage(queue);
        }
        return Collections.unmodifiableList(messages);
    }

    private @Nullable ReceivedMessage nextMessage(OwnedQueue queue) {
        ReceivedMessage message;
        do {
            message = turn.next(queue.attempts.failures() + 1);
        } while (message != null && !turn.isFor(group.group(), message));
        return message;
    }

    /** Whether the queue may go on past these messages. */
    private boolean handle(OwnedQueue queue, List<ReceivedMessage> messages, HandlerSends sends) {
        Attempts attempts = queue.attempts;
        ReceivedMessage first = messages.get(0);
        if (attempts.endedItsProcess() && config.isLastAttempt(attempts.failures())) {
            return giveUp(queue, first, "the process ended while the handler ran", null);
        }
        boolean logged = attempts.mustLog(first.offset(), System::nanoTime);
        if (logged && !logCall(queue, first)) {
            turn.rewind(first.offset());
            return false;
        }
        if (sends.isEmpty()) {
            // Past what a filter left out, so that the offset names the message if the call hangs.
            queue.markDone(first.offset(), turn.epoch());
        }
        sends.beginCall(messages);
        Throwable failure = call.run(queue, messages);
        sends.endCall();
        // The sends of a healthy call are waited for at the turn's end, together with those of the calls after it.
        if (failure != null || logged || attempts.failures() > 0 || sends.hasLoss()) {
            HandlerSends.Lost lost = sends.await();
            if (lost != null && lost.input().get(0).offset() < first.offset()) {
                retryIfLost(queue, lost);
                return false;
            }
            failure = failure == null && lost != null ? lost.failure() : failure;
        }
        TransactionalProgress transactions = queue.transactions;
        if (transactions == null) {
            return conclude(queue, messages, failure);
        }
        TransactionalProgress.Standing standing = transactions.reset();
        // What a transaction has committed is done, whatever the call did afterwards.
        List<ReceivedMessage> rest = messages.stream()
                .filter(message -> message.offset() >= standing.committedTo())
                .toList();
        if (rest.isEmpty()) {
            if (failure != null) {
                LOG.warn(
                        "The handler of group {} failed on {}, which a transaction has consumed",
                        group.group(),
                        first,
                        failure);
            }
            turn.rewind(Math.max(turn.position(), standing.committedTo()));
            return conclude(queue, messages, null);
        }
        handled += messages.size() - rest.size();
        return conclude(
                queue,
                rest,
                failure != null || standing.uncommittedFrom() == TransactionalProgress.NONE
                        ? failure
                        : new IllegalStateException(
                                "the handler returned, but the transaction that consumed its message has not committed"));
    }

    /** Whether the queue may go on past the messages of a call that has ended so. */
    private boolean conclude(OwnedQueue queue, List<ReceivedMessage> messages, @Nullable Throwable failure) {
        Attempts attempts = queue.attempts;
        ReceivedMessage first = messages.get(0);
        if (failure == null) {
            handled += messages.size();
            return true;
        }
        consumer.failedCalls.accept(1);
        attempts.failed(first.offset(), messages.get(messages.size() - 1).offset() + 1);
        if (messages.size() == 1 && config.givesUp(attempts.failures(), failure) && !queue.isClosed()) {
            return giveUp(queue, first, describe(failure), failure);
        }
        if (Integer.bitCount(attempts.failures()) == 1) {
            LOG.warn(
                    "The handler of group {} failed on {} in attempt {}; it will be tried again",
                    group.group(),
                    first,
                    attempts.failures(),
                    failure);
        } else {
            LOG.debug("Attempt {} at {} failed", attempts.failures(), first, failure);
        }
        retryLater(queue, first, describe(failure));
        return false;
    }

    /** Goes back to an earlier call of this turn, whose output was not stored. */
    private void retryIfLost(OwnedQueue queue, HandlerSends.@Nullable Lost lost) {
        if (lost != null) {
            ReceivedMessage first = lost.input().get(0);
            LOG.warn("A send made for {} has failed; group {} goes back to it", first, group.group(), lost.failure());
            consumer.failedCalls.accept(1);
            queue.attempts.failed(
                    first.offset(), lost.input().get(lost.input().size() - 1).offset() + 1);
            retryLater(queue, first, describe(lost.failure()));
        }
    }

    /** Commits that a call is about to be made. False if the queue has been revoked meanwhile. */
    private boolean logCall(OwnedQueue queue, ReceivedMessage first) {
        // With no limit on attempts, knowing the cause would decide nothing.
        if (queue.attempts.isSuspect() && config.maxAttempts() != HandlerConfig.UNLIMITED_ATTEMPTS) {
            Deadline deadline = Deadline.after(config.isolation(queue.attempts.failures()));
            alone = ExclusiveCalls.OF_PROCESS.awaitAlone(
                    this, () -> !queue.isClosed() && deadline.remainingNanos() > 0);
            sliceIsOver = true;
        }
        if (queue.isClosed()) {
            return false;
        }
        queue.attempts.starting(first.offset(), turn.position(), alone);
        queue.markDone(first.offset(), turn.epoch());
        if (!consumer.commitNow(queue)) {
            queue.attempts.stopLogging();
        }
        if (alone) {
            consumer.endIsolationAfter(this, queue, config.isolation(queue.attempts.failures()));
        }
        return !queue.lost;
    }

    /** Whether the message has become a dead letter, or has turned out to need none. */
    private boolean giveUp(OwnedQueue queue, ReceivedMessage message, String error, @Nullable Throwable failure) {
        try {
            TransactionalProgress transactions = queue.transactions;
            if (transactions == null || !transactions.settlesAsConsumed(message.offset())) {
                consumer.deadLetter(queue.shown(message), queue.attempts.failures(), error, failure);
            }
            return true;
        } catch (KeelException e) {
            LOG.error("{} stays in its queue, as it could not become a dead letter: {}", message, e.getMessage());
            retryLater(queue, message, error + "; and no dead letter could be stored: " + e.getMessage());
            return false;
        }
    }

    private void retryLater(OwnedQueue queue, ReceivedMessage message, String error) {
        turn.rewind(message.offset());
        queue.markDone(message.offset(), turn.epoch());
        consumer.markStuck(queue, message.offset(), error);
        consumer.backOff(queue, config.backoffNanos(queue.attempts.failures()));
    }

    /** Whether the turn stopped at a gap, and is now past it. */
    private boolean passGap(OwnedQueue queue) {
        Gap gap = turn.gap();
        if (gap == null || queue.isClosed()) {
            return false;
        }
        if (group.reading().gapPolicy() == GapPolicy.STOP) {
            LOG.error("Group {} goes no further, by its gap policy. {}", group.group(), gap);
            consumer.markStuck(queue, gap.offset(), gap.toString());
            consumer.fetcher.buffer().hold(queue, true);
            return false;
        }
        turn.skipGap();
        if (gap.reason() == Gap.Reason.TRUNCATED) {
            queue.truncated(turn.position(), turn.epoch());
        }
        queue.attempts.skippedGap();
        return true;
    }

    private static String describe(Throwable failure) {
        String text = failure.toString();
        return text.length() <= MAX_ERROR_LENGTH ? text : text.substring(0, MAX_ERROR_LENGTH) + "...";
    }
}
