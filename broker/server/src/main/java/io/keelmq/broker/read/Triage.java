package io.keelmq.broker.read;

import io.keelmq.broker.read.Cursor.State;
import io.keelmq.broker.read.Stops.Cause;
import io.keelmq.proto.data.Subscribe.Mode;
import io.keelmq.store.StoreReader;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Decides, before anything is read for a cursor, whether this replica should go on serving it. */
final class Triage {
    private static final int TICKS_UNTIL_STUCK = 6;

    private final StoreReader store;
    private final ReadContext context;
    private final Cursors cursors;

    /** Cursors that no commit to their own queue may ever wake, each with the log's end when it began to wait. */
    private final Map<Cursor, Long> waiting = new HashMap<>();

    private long commitAtLastTick;
    private int ticksWithoutCommit;

    Triage(StoreReader store, ReadContext context, Cursors cursors) {
        this.store = store;
        this.context = context;
        this.cursors = cursors;
    }

    /** Stops the cursor if the broker's role or catalog rules it out, and says whether it did. */
    boolean refuses(Cursor cursor) {
        ReadContext.QueueStatus status = context.status(cursor.queue);
        if (status == ReadContext.QueueStatus.DELETED) {
            cursors.stop(cursor, Cause.TOPIC_DELETED);
        } else if (!cursor.terms.isServedBy(context.role()) || !store.isServing()) {
            cursors.stop(cursor, Cause.WRONG_ROLE);
        } else if (status == ReadContext.QueueStatus.UNKNOWN) {
            cursors.stop(cursor, Cause.UNKNOWN_QUEUE);
        }
        return cursor.isDropped();
    }

    /** Stops a cursor whose next batch is at this position if its lag says so, and says whether it did. */
    boolean movesAt(Cursor cursor, long position) {
        return movesToSlave(cursor, position) || movesToMaster(cursor, position);
    }

    /** The position may be only an upper bound on that of the next batch: the true lag is then greater still. */
    boolean movesToSlave(Cursor cursor, long position) {
        long lagBytes = store.endPosition() - position;
        if (!LagRule.belongsOnSlave(cursor.terms, lagBytes, lagMessages(cursor))) {
            return false;
        }
        List<String> slaves = context.slavesHolding(position);
        if (!slaves.isEmpty()) {
            cursors.stop(cursor, Cause.lagging(cursor.terms.thresholdBytes(), slaves), cursor.offset, lagBytes);
        }
        return cursor.isDropped();
    }

    /** For a cursor that has nothing to read here. */
    void onEnd(Cursor cursor) {
        if (cursor.terms.isForMaster()) {
            if (cursor.offset > store.endOffset(cursor.queue)) {
                judgePastTheEnd(cursor);
            }
        } else if (cursor.terms.mode() == Mode.CATCH_UP) {
            long logEnd = waiting.getOrDefault(cursor, store.endPosition());
            long commit = store.commitPosition();
            // A slave hears of a commit after the master acts on it, and until then cannot count those messages.
            boolean lagIsKnown = !cursor.terms.countsMessages() || commit >= logEnd;
            if (!lagIsKnown || !movesToMaster(cursor, commit)) {
                waiting.putIfAbsent(cursor, logEnd);
            }
        }
    }

    void tick() {
        long commit = store.commitPosition();
        ticksWithoutCommit = commit == commitAtLastTick && !waiting.isEmpty() ? ticksWithoutCommit + 1 : 0;
        waiting.keySet().removeIf(this::waitsNoMore);
        for (Cursor cursor : waiting.keySet()) {
            if (cursor.offset >= store.endOffset(cursor.queue)) {
                onEnd(cursor);
                if (ticksWithoutCommit >= TICKS_UNTIL_STUCK && !cursor.terms.isForMaster()) {
                    cursors.stop(cursor, Cause.STUCK);
                }
            }
        }
        commitAtLastTick = commit;
    }

    /**
     * A receipt can name an offset that is not committed yet. So an offset is out of range only if it still is once all
     * that was in the log when it was asked for has committed.
     */
    private void judgePastTheEnd(Cursor cursor) {
        long logEnd = waiting.computeIfAbsent(cursor, _ -> store.endPosition());
        // The index shows a commit a moment after the commit position does, so go by an earlier reading of that.
        if (commitAtLastTick >= logEnd && context.role() == ReadContext.Role.MASTER) {
            long endOffset = store.endOffset(cursor.queue);
            if (cursor.offset > endOffset) {
                cursors.stop(cursor, Cause.PAST_THE_END, endOffset, 0);
            }
        }
    }

    private boolean waitsNoMore(Cursor cursor) {
        return cursor.state != State.IDLE
                || (cursor.terms.isForMaster() && cursor.offset <= store.endOffset(cursor.queue));
    }

    private boolean movesToMaster(Cursor cursor, long position) {
        if (cursor.terms.mode() == Mode.CATCH_UP) {
            long lagBytes = Math.max(context.masterEnd(), store.endPosition()) - position;
            if (LagRule.belongsOnMaster(cursor.terms, lagBytes, lagMessages(cursor))) {
                cursors.stop(cursor, Cause.CAUGHT_UP);
            }
        }
        return cursor.isDropped();
    }

    private long lagMessages(Cursor cursor) {
        return cursor.terms.countsMessages() ? store.endOffset(cursor.queue) - cursor.offset : 0;
    }
}
