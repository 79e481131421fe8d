package io.keelmq.client.internal.group;

import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.Lane;
import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.group.StuckQueue;
import org.jspecify.annotations.Nullable;

/** A queue under one token. If the member is given the same queue again, that is another of these. */
final class OwnedQueue extends Lane {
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

    final long token;
    final StartPoint start;

    /** The offset that is to be committed. */
    volatile long done;
    /** Why it makes no progress, for the group's description. */
    volatile @Nullable StuckQueue stuck;
    /** Someone else has it, so committing is pointless. */
    volatile boolean lost;

    // The event loop's.
    State state = State.WAITING;
    long committed;
    long drainDeadlineNanos;

    // These belong to the thread that has the turn.
    /** How often the handler has failed on the next message. */
    int failures;
    /** Messages below this offset were in a call that failed, and so come one at a time. */
    long singlyUntil;

    OwnedQueue(TopicRoute topic, int number, QueueRange range) {
        super(topic, number);
        token = range.getToken();
        start = range.getStart();
    }

    /** Every lane of a group member is one of these. */
    static OwnedQueue of(Lane lane) {
        return (OwnedQueue) lane;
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
