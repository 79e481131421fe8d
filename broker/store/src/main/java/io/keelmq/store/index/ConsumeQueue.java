package io.keelmq.store.index;

import io.keelmq.store.index.TimeSamples.Sample;
import java.io.IOException;
import java.io.UncheckedIOException;

/**
 * The reading side of the index, for any thread. Only methods named Cold wait for the disk.
 *
 * <p>A search reads the queue's tail, then the rows, then the files. Sealing publishes a file before it frees the rows,
 * so in that order no batch can fall between the two.
 */
public final class ConsumeQueue {
    /** Files that keep failing right after being rebuilt mean a disk that cannot be trusted. */
    private static final int MAX_REBUILDS_PER_SEARCH = 64;

    /** Bounds one search. A longer run of lost batches is told as several gaps. */
    private static final int MAX_BATCHES_PER_GAP = 1_000;

    @FunctionalInterface
    private interface ColdSearch<T> {
        T in(FileSearch files) throws IOException;
    }

    private final MemoryIndex memory;
    private final IndexFiles files;

    public ConsumeQueue(MemoryIndex memory, IndexFiles files) {
        this.memory = memory;
        this.files = files;
    }

    public long endOffset(long queueId) {
        QueueTail queue = memory.queues.find(queueId);
        return queue == null ? 0 : queue.committedOffset;
    }

    /** {@code Long.MAX_VALUE} for a queue that has never had a batch, or is deleted. */
    public long startOffset(long queueId) {
        return memory.queues.find(queueId) instanceof QueueTail queue ? queue.committedStart : Long.MAX_VALUE;
    }

    public Lookup lookup(long queueId, long offset, long positionHint, BatchList out) {
        Lookup result = lookupInMemory(queueId, offset, positionHint, out);
        if (result == Lookup.COLD) {
            try {
                result = new FileSearch(files).lookup(queueId, offset, positionHint, false, out);
            } catch (IOException e) {
                throw new UncheckedIOException("a search that may not wait read the disk", e);
            }
        }
        return withoutMissing(result, offset, out);
    }

    public Lookup lookupCold(long queueId, long offset, long positionHint, BatchList out) throws IOException {
        Lookup result = lookupInMemory(queueId, offset, positionHint, out);
        if (result == Lookup.COLD) {
            result = searchCold(search -> search.lookup(queueId, offset, positionHint, true, out));
        }
        return withoutMissing(result, offset, out);
    }

    /** Answers COLD for what only the files can know. */
    private Lookup lookupInMemory(long queueId, long offset, long positionHint, BatchList out) {
        out.clear();
        long committedPosition = memory.committedPosition;
        QueueTail queue = memory.queues.find(queueId);
        if (queue == null || offset >= queue.committedOffset) {
            return Lookup.AT_END;
        }
        if (offset < queue.committedStart) {
            return Lookup.EXPIRED;
        }
        long last = queue.committedRow;
        Rows rows = memory.rows;
        if (!rows.holds(last)) {
            return Lookup.COLD;
        }
        long row = rows.seekOffset(last, offset, positionHint);
        if (rows.baseOffset(row) > offset) {
            return Lookup.COLD;
        }
        rows.copy(row, last, committedPosition, out);
        return Lookup.FOUND;
    }

    /** Ends the list before the first batch that is gone, or that does not start where the one before it ends. */
    private Lookup withoutMissing(Lookup result, long offset, BatchList out) {
        if (result != Lookup.FOUND) {
            return result;
        }
        if (out.position(0) < files.log.startPosition() || offset >= out.baseOffset(0) + out.count(0)) {
            out.cutAt(0);
        }
        for (int i = 0; i < out.size(); i++) {
            if (files.log.isLost(out.position(i))
                    || (i > 0 && out.baseOffset(i) != out.baseOffset(i - 1) + out.count(i - 1))) {
                out.cutAt(i);
            }
        }
        return out.size() == 0 ? Lookup.EXPIRED : result;
    }

    /** Where the log goes on after an offset that is at or past the queue's start, and that it does not hold. */
    public long resumeOffsetCold(long queueId, long offset) throws IOException {
        long earliest = offsetAtCold(queueId, 0);
        if (earliest > offset) {
            return earliest;
        }
        BatchList batch = new BatchList(1);
        long next = nextIndexedOffset(queueId, offset);
        for (int i = 0; i < MAX_BATCHES_PER_GAP && lookupCold(queueId, next, 0, batch) == Lookup.EXPIRED; i++) {
            next = nextIndexedOffset(queueId, next);
        }
        return next;
    }

    /** Bisects the log's positions, since the index cannot be searched for an offset that it does not hold. */
    private long nextIndexedOffset(long queueId, long offset) throws IOException {
        long next = endOffset(queueId);
        long low = files.log.startPosition();
        long high = memory.committedPosition + 1;
        while (low < high) {
            long middle = (low + high) >>> 1;
            long found = offsetAtCold(queueId, middle);
            if (found > offset) {
                next = Math.min(next, found);
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return next;
    }

    /** The queue's first committed offset at or after a position, or else its end. */
    public long offsetAtCold(long queueId, long position) throws IOException {
        QueueTail queue = memory.queues.find(queueId);
        if (queue == null) {
            return 0;
        }
        long from = Math.max(position, files.log.startPosition());
        long inMemory = queue.committedOffset;
        long last = queue.committedRow;
        Rows rows = memory.rows;
        if (rows.holds(last)) {
            if (rows.position(last) < from) {
                return rows.endOffset(last);
            }
            long row = rows.seekPosition(last, from);
            inMemory = rows.baseOffset(row);
            if (rows.holds(rows.previous(row))) {
                return inMemory;
            }
        }
        long inFiles = searchCold(search -> search.offsetAt(queueId, from));
        return inFiles < 0 ? inMemory : Math.min(inFiles, inMemory);
    }

    /**
     * Lists the queue's first committed batch in the log that ends after an offset, and whose greatest timestamp reaches a
     * time. Returns whether there is one.
     */
    public boolean lookupTimestampCold(long queueId, long offset, long millis, BatchList out) throws IOException {
        for (long from = offset; lookupIndexedTimestamp(queueId, from, millis, out); from = out.nextOffset()) {
            if (out.position(0) >= files.log.startPosition() && !files.log.isLost(out.position(0))) {
                return true;
            }
        }
        return false;
    }

    private boolean lookupIndexedTimestamp(long queueId, long offset, long millis, BatchList out) throws IOException {
        QueueTail queue = memory.queues.find(queueId);
        if (queue == null || offset >= queue.committedOffset) {
            return false;
        }
        long last = queue.committedRow;
        Rows rows = memory.rows;
        if (searchCold(search -> search.copyAtTimestamp(queueId, offset, millis, out))) {
            return true;
        }
        out.clear();
        return rows.holds(last) && rows.copyAtTimestamp(last, offset, millis, out);
    }

    /** No committed batch of the queue that ends after an offset has a greater timestamp. None need have this one. */
    public long timestampCeilingCold(long queueId, long offset) throws IOException {
        QueueTail queue = memory.queues.find(queueId);
        long last = queue == null ? QueueTail.NO_ROW : queue.committedRow;
        long inMemory = memory.rows.greatestTimestampFrom(last, offset);
        return searchCold(search -> search.greatestTimestamp(queueId, offset, inMemory));
    }

    /** Where to start scanning for the first entry appended at or after a time. It may lie below the log's start. */
    public long sampleBeforeTimeCold(long millis) throws IOException {
        Sample sample = memory.times.lastWhere(candidate -> candidate.time() < millis);
        return sample != null ? sample.position() : searchCold(search -> search.sampleBeforeTime(millis));
    }

    /** The append time of the entry that holds a position, or up to a second less. */
    public long timeAtCold(long position) throws IOException {
        Sample sample = memory.times.lastWhere(candidate -> candidate.position() <= position);
        return sample != null ? sample.time() : searchCold(search -> search.timeAt(position));
    }

    private <T> T searchCold(ColdSearch<T> search) throws IOException {
        for (int rebuilds = 0; ; rebuilds++) {
            try {
                return search.in(new FileSearch(files));
            } catch (CorruptIndexException e) {
                if (rebuilds == MAX_REBUILDS_PER_SEARCH) {
                    throw new IOException(e.getMessage() + ", and rebuilding did not help: check the disk", e);
                }
                files.rebuild(e);
            }
        }
    }
}
