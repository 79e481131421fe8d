package io.keelmq.client.internal.read;

import io.keelmq.client.Gap;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.internal.cluster.TopicRoute;
import org.jspecify.annotations.Nullable;

/** One queue as the application side sees it: its position, and what waits there. The {@code FetchBuffer} guards it. */
public class QueueBuffer {
    private final long id;
    private final TopicQueue name;
    private final String shard;

    /** The next offset for the application. */
    volatile long position;
    /** An epoch in which the position was valid, or 0. It changes only between turns. */
    volatile int epoch;

    /** Set before the queue is fetched. */
    long end = Long.MAX_VALUE;

    volatile boolean closed;

    /** The gap that polls throw, until the caller seeks. */
    @Nullable
    Gap stoppedAt;

    /** Offsets from here on are withheld, until other queues have been read up to an expansion's fence. */
    volatile long barrier = Long.MAX_VALUE;

    /** A queue and the queue of its redriven letters, which never have turns at the same time. */
    @Nullable
    QueueBuffer partner;

    /** It holds a group member's redriven letters, and has turns only while its partner could. */
    final boolean holdsRedrives;

    @Nullable
    FetchedRange head;

    @Nullable
    FetchedRange tail;

    long bytes;
    boolean inReadyQueue;
    /** A thread is taking its turn with it. */
    boolean busy;
    /** Kept out of turns at the user's wish. */
    boolean paused;
    /** Kept out of turns by the SDK, as between attempts. */
    boolean held;
    /** Not being fetched, because it took too much of the buffer. */
    boolean parked;

    boolean unfinished;

    QueueBuffer(TopicRoute topic, int number) {
        this(topic, number, false);
    }

    protected QueueBuffer(TopicRoute topic, int number, boolean holdsRedrives) {
        id = topic.queueId(number);
        name = new TopicQueue(topic.name(), number);
        shard = topic.shardOf(number);
        this.holdsRedrives = holdsRedrives;
    }

    public final long id() {
        return id;
    }

    public final TopicQueue name() {
        return name;
    }

    public final String shard() {
        return shard;
    }

    public final long position() {
        return position;
    }

    public final int epoch() {
        return epoch;
    }

    public final boolean isAtEnd() {
        return position >= end;
    }

    public final boolean isClosed() {
        return closed;
    }

    /** Only before the queue is fetched. */
    public final void startAt(long offset, int offsetEpoch) {
        position = offset;
        epoch = offsetEpoch;
    }

    /** Only before the queue is fetched. */
    public final void endAt(long offset) {
        end = offset;
    }

    /** Null unless it is a group member's. */
    protected @Nullable TransactionalProgress transactions() {
        return null;
    }

    boolean isSuspended() {
        return paused || held;
    }

    /** Whether it is kept out of turns for now. */
    boolean isIdle() {
        return isSuspended()
                || position >= barrier
                || (holdsRedrives && (partner == null || partner.closed || partner.isSuspended()));
    }
}
