package io.keelmq.broker.core.fetch.cold;

import io.keelmq.broker.core.isolation.AbortedRanges;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.store.index.MissingOffsets;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Every batch that some cursors want below a horizon of the log, or in one archive file, in stored order, and how much of that has been asked of the disk. */
public final class ColdPlan {
    /** No position. */
    public static final long NONE = -1;

    /** A cursor, as planning sees it. */
    public abstract static class Reader {
        public final long queue;
        /** The next offset to deliver. */
        public long offset;
        /** The next batch starts at or after this position. */
        public long floor;

        protected Reader(long queue, long offset) {
            this.queue = queue;
            this.offset = offset;
        }

        public abstract boolean wants(long batchTagBits);

        /** Whether open transactions are withheld from it, and it is told of aborted ones. */
        public boolean readsCommitted() {
            return true;
        }

        /** A plan takes no more of its batches than fit in this, but always one. */
        public long maxBytes() {
            return Long.MAX_VALUE;
        }
    }

    /** What the index says of one cursor. */
    public sealed interface Finding {
        /** Its batches from {@code firstPosition} to {@code lastPosition} were seen, and end at {@code endOffset}. */
        record Batches(long firstPosition, long lastPosition, long endOffset) implements Finding {}

        record Expired(MissingOffsets missing) implements Finding {}

        /** It wants a damaged batch: one in the archive, with the reason, or the one that an earlier plan met in the log. */
        record Damaged(@Nullable String reason) implements Finding {}

        /** It has nothing below the horizon. */
        record Nothing() implements Finding {}
    }

    /** One for each cursor. */
    public final Finding[] findings;

    public final long horizon;

    final BatchSource source;
    private final Ranges ranges;
    private final Map<Long, AbortedRanges> aborted;
    private int next;

    ColdPlan(Finding[] findings, BatchSource source, Ranges ranges, long horizon, Map<Long, AbortedRanges> aborted) {
        this.aborted = aborted;
        this.source = source;

        this.findings = findings;
        this.ranges = ranges;
        this.horizon = horizon;
    }

    /** The aborted transaction, if any, of a batch that this plan has read. */
    public List<AbortedRanges.Range> abortedIn(ByteBuffer records, int at) {
        if (aborted.isEmpty()) {
            return List.of();
        }
        long offset = BatchRecord.baseOffset(records, at);
        return aborted
                .getOrDefault(BatchRecord.queueId(records, at), AbortedRanges.NONE)
                .overlapping(offset, offset + 1)
                .stream()
                .filter(range -> range.producerId() == BatchRecord.producerId(records, at))
                .toList();
    }

    public boolean hasMore() {
        return next < ranges.size();
    }

    /** Where in the log the next batch lies, or about where it lay before it was archived. */
    public long nextPosition() {
        if (source instanceof BatchSource.Archive archive) {
            return archive.file().positions().first();
        }
        return hasMore() ? ranges.position(next) : horizon;
    }

    public ColdRead nextRead(int enoughBytes) {
        ColdRead read = new ColdRead(ranges, next, enoughBytes);
        next = read.to;
        return read;
    }
}
