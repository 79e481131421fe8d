package io.keelmq.store;

import io.keelmq.store.checkpoint.Checkpoint;
import io.keelmq.store.checkpoint.Chunks;
import io.keelmq.store.checkpoint.StoreRecord;
import io.keelmq.store.log.CommitLog;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Drops the segments that retention has let go. A master first writes a checkpoint, and every replica drops only what
 * precedes a checkpoint that is committed and on its own disk. Log thread.
 */
final class Expiry {
    private static final Logger LOG = LoggerFactory.getLogger(Expiry.class);

    private final StoreConfig config;
    private final CommitLog log;
    private final DerivedState state;
    private final Consumer<ByteBuffer> append;
    private Checkpoint durable = Checkpoint.NONE;

    /** What this replica's own retention has let go, which knows only of batches. The state machines may need more. */
    private long retainedFrom;

    /** Where its master's log starts. A slave's machines do not know what they need, so this alone decides there. */
    private long masterStart;

    private long checkpointedAtMillis;

    Expiry(StoreConfig config, CommitLog log, DerivedState state, Consumer<ByteBuffer> append) {
        this.config = config;
        this.log = log;
        this.state = state;
        this.append = append;
    }

    void retainFrom(long position) {
        retainedFrom = position;
    }

    void followStart(long position) {
        retainedFrom = 0;
        masterStart = position;
    }

    /** Returns whether the log's start has moved. */
    boolean poll(boolean mayAppend, boolean diskFull, boolean mayDrop, long commitPosition) {
        long unneeded = Math.max(masterStart, Math.min(retainedFrom, state.oldestNeededPosition()));
        long wanted = state.segments.startAtOrBelow(Math.max(unneeded, log.startPosition()));
        if (mayAppend) {
            checkpointIfDue(wanted, diskFull);
        }
        Checkpoint latest = state.latestCheckpoint();
        if (latest.end() > log.flushedPosition()) {
            log.requestFlush();
        } else if (latest.end() <= commitPosition) {
            durable = latest;
        }
        long start = state.segments.startAtOrBelow(Math.min(wanted, durable.begin()));
        if (start <= log.startPosition() || !mayDrop) {
            return false;
        }
        log.dropBelow(start);
        state.segments.dropBefore(log.startPosition());
        state.epochs.forgetBefore(log.startPosition());
        return true;
    }

    void closeSegment() {
        if (mayCheckpoint() && log.hasRoom(log.maxPayloadBytes()) && log.allocationFailure() == null) {
            log.rollSoon();
            writeCheckpoint(state.describe());
        }
    }

    /** One is also due when a forced election has cut away the only one. */
    private void checkpointIfDue(long wantedStart, boolean diskFull) {
        Checkpoint latest = state.latestCheckpoint();
        long millisSince = Math.abs(config.log().clock().getAsLong() - checkpointedAtMillis);
        if (mayCheckpoint()
                && wantedStart > latest.begin()
                && (diskFull || latest.affordsAnother(log.endPosition(), millisSince))) {
            writeCheckpoint(state.describe());
        }
    }

    private boolean mayCheckpoint() {
        return state.isComplete()
                && state.holes.isEmpty()
                && state.latestCheckpoint().equals(durable);
    }

    /** False if the disk has no room for it now. */
    boolean writeCheckpoint(Chunks chunks) {
        if (log.allocationFailure() != null && log.roomBytes() < roomFor(chunks.bytes())) {
            return false;
        }
        checkpointedAtMillis = config.log().clock().getAsLong();
        long begin = log.endPosition();
        try {
            append.accept(StoreRecord.checkpointBegin());
            for (ByteBuffer chunk : chunks.toList()) {
                append.accept(StoreRecord.checkpointChunk(chunk));
            }
            append.accept(StoreRecord.checkpointEnd(begin));
            return true;
        } catch (UncheckedIOException e) {
            // No segment could be had, and a checkpoint with no end is ignored. A failed write the log reports itself.
            LOG.warn("Gave up a checkpoint, and will try again: {}", e.getMessage());
            return false;
        }
    }

    /** The log that a checkpoint of so much state can take, with its framing and the gaps at segment ends. */
    static long roomFor(long stateBytes) {
        return stateBytes + stateBytes / 4 + 1024;
    }
}
