package io.keelmq.store.index;

import java.util.List;

/** The index of one stretch of the log, frozen by the log thread so that another thread can write it to a file. */
public final class Cut {
    final long from;
    final long to;
    final Rows rows;
    final long firstRow;
    final long endRow;
    final List<TimeSamples.Sample> samples;

    // Every live queue as it stood at the end of the stretch, in the order of their ids.
    final long[] queueIds;
    final long[] nextOffsets;
    final long[] lastRows;
    private int filled;

    Cut(long from, long to, Rows rows, long firstRow, long endRow, List<TimeSamples.Sample> samples, int queues) {
        this.from = from;
        this.to = to;
        this.rows = rows;
        this.firstRow = firstRow;
        this.endRow = endRow;
        this.samples = samples;
        queueIds = new long[queues];
        nextOffsets = new long[queues];
        lastRows = new long[queues];
    }

    void add(QueueTail queue) {
        queueIds[filled] = queue.queueId;
        nextOffsets[filled] = queue.nextOffset;
        lastRows[filled] = queue.lastRow;
        filled++;
    }

    public long endPosition() {
        return to;
    }
}
