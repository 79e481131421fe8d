package io.keelmq.client.internal.group;

import static java.util.Objects.requireNonNull;

import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.QueueBuffer;
import io.keelmq.client.internal.read.RedrivenMessage;
import io.keelmq.client.internal.read.TransactionalProgress;
import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.data.Attempt;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.group.StuckQueue;
import io.keelmq.proto.wire.RedriveTopic;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A queue under one token. If the member is given the same queue again, that is another of these. */
final class OwnedQueue extends QueueBuffer {
    enum State {
        /** Its earlier self is still draining here. */
        WAITING,
        CLAIMING,
        ACTIVE,
        /** It gets no more turns, and the last one may be running. */
        DRAINING,
        COMMITTING,
        GONE
    }

    /** An offset, an epoch in which it was valid, and the attempts at its message. */
    record Progress(long offset, int epoch, @Nullable Attempt attempt) {}

    final long token;
    final StartPoint start;
    /** It is listed for the next background commit. */
    final AtomicBoolean awaitsCommit = new AtomicBoolean();

    // What is to be committed. The offset is written first and read last, so that one from history that was cut is
    // never seen with the epoch that followed the cut.
    private final AtomicLong done = new AtomicLong();
    private volatile int doneEpoch;
    /** Why it makes no progress, for the group's description. */
    volatile @Nullable StuckQueue stuck;
    /** Someone else has it, so committing is pointless. */
    volatile boolean lost;

    // The event loop's.
    State state = State.WAITING;
    Progress committed = new Progress(0, 0, null);
    long drainDeadlineNanos;

    final Attempts attempts = new Attempts(id());

    /** Set if it holds redriven letters. */
    final @Nullable RedriveTopic redrives;

    /** The queue that its redriven letters came from, or the reverse, once this member has both. */
    volatile @Nullable OwnedQueue twin;

    /** It was given up in mid-call. */
    volatile boolean abandoned;

    /** For a polling member: the offset after the last message that its caller was given, or where it last sought. */
    volatile long returnedUpTo;

    /** For a polling member: where it last sought. An aborted transaction does not take it back past that. */
    volatile long soughtTo;

    /** Set by the claim. */
    volatile long groupId;

    /** Hears of the end of each transaction that has consumed from it. */
    volatile Consumer<OwnedQueue> onTransactionEnd = queue -> {};

    /** Null until a transaction consumes from it. */
    volatile @Nullable TransactionalProgress transactions;

    OwnedQueue(TopicRoute topic, int number, QueueRange range) {
        super(topic, number, RedriveTopic.parse(topic.name()) != null);
        token = range.getToken();
        start = range.getStart();
        redrives = RedriveTopic.parse(topic.name());
    }

    /** Every queue of a group member is one of these. */
    static OwnedQueue of(QueueBuffer queue) {
        return (OwnedQueue) queue;
    }

    @Override
    protected synchronized TransactionalProgress transactions() {
        TransactionalProgress progress = transactions;
        if (progress == null) {
            progress = new TransactionalProgress(
                    id(), shard(), groupId, token, done::get, () -> onTransactionEnd.accept(this));
            transactions = progress;
        }
        return progress;
    }

    /** Whether a transaction has named one of its messages, and has not committed. */
    boolean awaitsTransaction() {
        TransactionalProgress progress = transactions;
        return progress != null && progress.standing().uncommittedFrom() != TransactionalProgress.NONE;
    }

    void markDone(long offset, int epoch) {
        done.setRelease(offset);
        if (doneEpoch != epoch) {
            doneEpoch = epoch;
        }
    }

    /** New messages take the offsets from here on, and nothing that was done with the old ones counts for them. */
    void truncated(long offset, int epoch) {
        returnedUpTo = Math.min(returnedUpTo, offset);
        soughtTo = Math.min(soughtTo, offset);
        if (done.get() > offset) {
            markDone(offset, epoch);
        }
        TransactionalProgress progress = transactions;
        if (progress != null) {
            progress.truncated(offset);
        }
    }

    Progress done() {
        int epoch = doneEpoch;
        long offset = done.get();
        return new Progress(offset, epoch, attempts.at(offset));
    }

    /** One of its messages as the application sees it. */
    ReceivedMessage shown(ReceivedMessage message) {
        return redrives == null
                ? message
                : RedrivenMessage.of(message, requireNonNull(twin).name().topic(), redrives.group());
    }

    StuckQueue describeStuck(long offset, int attempts, String error) {
        return StuckQueue.newBuilder()
                .setQueue(id())
                .setOffset(offset)
                .setAttempts(attempts)
                .setError(error)
                .build();
    }
}
