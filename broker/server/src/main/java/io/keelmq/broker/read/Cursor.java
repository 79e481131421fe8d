package io.keelmq.broker.read;

import org.jspecify.annotations.Nullable;

/** One connection's place in one queue. A connection may have very many, so every field counts. */
final class Cursor {
    enum State {
        /** At the queue's end, until a commit wakes it. */
        IDLE,
        /** In line for a {@link HotRound}. */
        READY,
        /** With a {@link ColdLane}, or being checked against a forced election. */
        AWAY,
        /** Stopped, unsubscribed or replaced. Lists that still hold it skip it. */
        DROPPED
    }

    final ReadSession session;
    final long queue;
    final Terms terms;

    /** The next offset to deliver. */
    long offset;
    /** The next batch starts at or after this position. */
    long floor;

    State state = State.IDLE;
    /** The plan whose batches this cursor is receiving. */
    @Nullable
    ColdPlan plan;
    /** The next cursor on the same queue and event loop. */
    @Nullable
    Cursor sibling;

    Cursor(ReadSession session, long queue, long offset, Terms terms) {
        this.session = session;
        this.queue = queue;
        this.offset = offset;
        this.terms = terms;
    }

    boolean isDropped() {
        return state == State.DROPPED;
    }
}
