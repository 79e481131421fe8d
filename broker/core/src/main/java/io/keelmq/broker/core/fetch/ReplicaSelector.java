package io.keelmq.broker.core.fetch;

import io.keelmq.broker.core.fetch.Cursor.State;
import io.keelmq.broker.core.fetch.FetchOptions.Mode;
import io.keelmq.broker.core.fetch.StopCause.Reason;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.metadata.Catalog.QueueStatus;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.broker.core.replica.ReplicaState.Role;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.StoreReader;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Decides, before anything is read for a cursor, whether this replica should go on serving it. A queue
 * returns to the master at half the lag that it left at, so it cannot flap.
 */
final class ReplicaSelector {
    private static final int TICKS_UNTIL_STUCK = 6;

    private final StoreReader store;
    private final ReplicaState replica;
    private final Catalog catalog;
    private final Cursors cursors;

    /** Cursors that no commit to their own queue may ever wake, each with the log's end when it began to wait. */
    private final Map<Cursor, Long> waiting = new HashMap<>();

    private long commitAtLastTick;
    private int ticksWithoutCommit;

    ReplicaSelector(StoreReader store, ReplicaState replica, Catalog catalog, Cursors cursors) {
        this.catalog = catalog;
        this.store = store;
        this.replica = replica;
        this.cursors = cursors;
    }

    /** Stops the cursor if the broker's role or catalog rules it out, and says whether it did. */
    boolean refuses(Cursor cursor) {
        QueueStatus status = catalog.view().status(cursor.queue);
        if (status == QueueStatus.DELETED) {
            cursors.stop(cursor, StopCause.TOPIC_DELETED);
        } else if (replica.role() != (cursor.options.isForMaster() ? Role.MASTER : Role.SLAVE) || !store.isServing()) {
            cursors.stop(cursor, StopCause.WRONG_ROLE);
        } else if (status == QueueStatus.UNKNOWN) {
            cursors.stop(cursor, StopCause.UNKNOWN_QUEUE);
        }
        return cursor.isDropped();
    }

    /** Stops a cursor whose next batch is at this position if its lag or its client says so, and says whether it did. */
    boolean movesAt(Cursor cursor, long position) {
        if (cursor.options.isUnreadable().test(QueueId.topicId(cursor.queue))) {
            cursors.stop(cursor, StopCause.OLD_CLIENT);
            return true;
        }
        return movesToSlave(cursor, position) || movesToMaster(cursor, position);
    }

    /** The position may be only an upper bound on that of the next batch: the true lag is then greater still. */
    boolean movesToSlave(Cursor cursor, long position) {
        long lagBytes = store.endPosition() - position;
        FetchOptions options = cursor.options;
        if (options.mode() != Mode.LIVE
                || (lagBytes <= options.thresholdBytes() && lagMessages(cursor) <= options.thresholdMessages())) {
            return false;
        }
        List<String> slaves = replica.replicator().slavesHolding(position);
        if (!slaves.isEmpty()) {
            cursors.stop(
                    cursor,
                    new StopCause(Reason.LAGGING, "", options.thresholdBytes(), slaves),
                    cursor.offset,
                    lagBytes);
        }
        return cursor.isDropped();
    }

    boolean hasSlaveFor(long position) {
        return !replica.replicator().slavesHolding(position).isEmpty();
    }

    /** For a cursor that has nothing to read here. */
    void onEnd(Cursor cursor) {
        if (cursor.options.isForMaster()) {
            if (cursor.offset > store.endOffset(cursor.queue)) {
                judgePastTheEnd(cursor);
            }
        } else if (cursor.options.mode() == Mode.CATCH_UP) {
            long logEnd = waiting.getOrDefault(cursor, store.endPosition());
            long commit = store.commitPosition();
            // A slave hears of a commit after the master acts on it, and until then cannot count those messages.
            boolean lagIsKnown = !cursor.options.countsMessages() || commit >= logEnd;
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
                if (ticksWithoutCommit >= TICKS_UNTIL_STUCK && !cursor.options.isForMaster()) {
                    cursors.stop(cursor, StopCause.STUCK);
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
        if (commitAtLastTick >= logEnd && replica.isMaster()) {
            long endOffset = store.endOffset(cursor.queue);
            if (cursor.offset > endOffset) {
                cursors.stop(cursor, StopCause.PAST_THE_END, endOffset, 0);
            }
        }
    }

    private boolean waitsNoMore(Cursor cursor) {
        return cursor.state != State.IDLE
                || (cursor.options.isForMaster() && cursor.offset <= store.endOffset(cursor.queue));
    }

    private boolean movesToMaster(Cursor cursor, long position) {
        if (cursor.options.mode() == Mode.CATCH_UP) {
            long lagBytes = Math.max(replica.replicator().masterEnd(), store.endPosition()) - position;
            if (lagBytes <= cursor.options.thresholdBytes() / 2
                    && lagMessages(cursor) <= cursor.options.thresholdMessages() / 2) {
                cursors.stop(cursor, StopCause.CAUGHT_UP);
            }
        }
        return cursor.isDropped();
    }

    private long lagMessages(Cursor cursor) {
        return cursor.options.countsMessages() ? store.endOffset(cursor.queue) - cursor.offset : 0;
    }
}
