package io.keelmq.broker.core.fetch;

import io.keelmq.broker.core.fetch.cold.ColdPlan;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** One connection's place in one queue. A connection may have very many, so every field counts. */
class Cursor extends ColdPlan.Reader {
    /** The connection that a cursor belongs to. */
    abstract static class Owner {
        /** Set by {@link QueueWatchers}, so that it gives one turn however many cursors it has woken. */
        boolean isOwedTurn;

        /** An idle cursor's queue gained batches. A turn follows. */
        abstract void wake(Cursor cursor);

        abstract void takeTurn();

        /** Takes a cursor whose next batch, at or before this position, cannot be sent from memory. */
        abstract void sendCold(Cursor cursor, long position);

        /** Runs twice a second. */
        abstract void tick(Duration stallTimeout);

        /** After a change of role or catalog. */
        abstract void reconsiderCursors();

        /** Committed entries are about to be cut. */
        abstract void closeIfReading();
    }

    enum State {
        /** At the queue's end, until a commit wakes it. */
        IDLE,
        /** In line for a hot fetch. */
        READY,
        /** With a cold fetch, or being checked against a forced election. */
        AWAY,
        /** Stopped, unsubscribed or replaced. Lists that still hold it skip it. */
        DROPPED
    }

    final Owner owner;

    final FetchOptions options;

    State state = State.IDLE;
    /** The plan whose batches this cursor is receiving. */
    @Nullable
    ColdPlan plan;
    /** The next cursor on the same queue and event loop. */
    @Nullable
    Cursor sibling;

    Cursor(Owner owner, long queue, long offset, FetchOptions options) {
        super(queue, offset);
        this.owner = owner;
        this.options = options;
    }

    boolean isDropped() {
        return state == State.DROPPED;
    }

    @Override
    public boolean wants(long batchTagBits) {
        return options.tagBits() == 0 || (options.tagBits() & batchTagBits) != 0;
    }
}
