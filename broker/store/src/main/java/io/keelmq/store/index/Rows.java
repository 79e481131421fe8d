package io.keelmq.store.index;

import static io.keelmq.store.index.QueueTail.NO_ROW;

import java.util.Arrays;

/**
 * The newest index entries: one row per batch, numbered in log order and chained per queue.
 *
 * <p>An instance is a fixed window onto shared chunks; growing or shrinking it makes another. The log thread fills
 * rows with plain writes. That is safe because a reader starts from {@link QueueTail#committedRow}, a volatile written
 * after everything up to that row, and never follows a link beyond it.
 */
final class Rows {
    static final Rows EMPTY = new Rows(0, new Chunk[0]);

    private static final int CHUNK_SHIFT = 10;
    private static final int CHUNK_ROWS = 1 << CHUNK_SHIFT;

    private static final int BASE_OFFSET = 0;
    private static final int POSITION = 1;
    private static final int TAG_BITS = 2;
    private static final int SIZE = 3;
    private static final int PREVIOUS = 4;
    /** A link about 64 of the queue's rows back, so that a lagging reader need not walk the whole chain. */
    private static final int SKIP = 5;

    private static final int NEXT = 6;
    private static final int GREATEST_TIMESTAMP = 7;
    private static final int COLUMNS = 8;

    private static final class Chunk {
        final long[] cells = new long[CHUNK_ROWS * COLUMNS];
        final QueueTail[] queues = new QueueTail[CHUNK_ROWS];
    }

    private final long first;
    private final Chunk[] chunks;

    private Rows(long first, Chunk[] chunks) {
        this.first = first;
        this.chunks = chunks;
    }

    boolean hasRoomFor(long row) {
        return row < first + ((long) chunks.length << CHUNK_SHIFT);
    }

    Rows grown() {
        Chunk[] more = Arrays.copyOf(chunks, chunks.length + 1);
        more[chunks.length] = new Chunk();
        return new Rows(first, more);
    }

    /** Lets go of the whole chunks below {@code row}. */
    Rows from(long row) {
        int dropped = (int) (Math.max(0, row - first) >> CHUNK_SHIFT);
        return new Rows(first + ((long) dropped << CHUNK_SHIFT), Arrays.copyOfRange(chunks, dropped, chunks.length));
    }

    void append(
            long row,
            QueueTail queue,
            long baseOffset,
            long position,
            long tagBits,
            long packedSize,
            long greatestTimestamp) {
        long previous = queue.lastRow;
        long skip = NO_ROW;
        if (holds(previous)) {
            set(previous, NEXT, row);
            skip = isLandmark(previous) ? previous : get(previous, SKIP);
        }
        Chunk chunk = chunk(row);
        int at = slot(row) * COLUMNS;
        chunk.cells[at + BASE_OFFSET] = baseOffset;
        chunk.cells[at + POSITION] = position;
        chunk.cells[at + TAG_BITS] = tagBits;
        chunk.cells[at + SIZE] = packedSize;
        chunk.cells[at + GREATEST_TIMESTAMP] = greatestTimestamp;
        chunk.cells[at + PREVIOUS] = previous;
        chunk.cells[at + SKIP] = skip;
        chunk.queues[slot(row)] = queue;
        queue.lastRow = row;
    }

    /** Whether a row that was once written is still in this window. */
    boolean holds(long row) {
        return row >= first;
    }

    /**
     * The row of {@code last}'s chain that holds the offset or, failing that, its oldest row here. Any hint gives the
     * same answer, but the position of the batch before spares a reader that lags the walk back along the chain.
     */
    long seekOffset(long last, long offset, long positionHint) {
        if (baseOffset(last) <= offset) {
            return last;
        }
        long hinted = firstAtOrAfter(positionHint, last);
        if (hinted < last && queue(hinted).equals(queue(last)) && endOffset(hinted) == offset) {
            return next(hinted);
        }
        long row = oldestAbove(last, BASE_OFFSET, offset);
        return baseOffset(row) > offset && holds(previous(row)) ? previous(row) : row;
    }

    /** The oldest row of {@code last}'s chain at or after the position, or {@code last} if there is none. */
    long seekPosition(long last, long position) {
        return oldestAbove(last, POSITION, position - 1);
    }

    /** Among all queues' rows, which lie in log order, and {@code last} at the latest. */
    private long firstAtOrAfter(long position, long last) {
        long low = first;
        long high = last;
        while (low < high) {
            long middle = (low + high) >>> 1;
            if (position(middle) < position) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    private long oldestAbove(long last, int column, long key) {
        long row = last;
        while (true) {
            long previous = previous(row);
            if (!holds(previous) || get(previous, column) <= key) {
                return row;
            }
            long skip = get(row, SKIP);
            row = holds(skip) && get(skip, column) > key ? skip : previous;
        }
    }

    /** Copies a chain from {@code row} to {@code last}, or as much of it as fits. */
    void copy(long row, long last, long lastIsCompleteTo, BatchList out) {
        for (long at = row; !out.isFull(); at = next(at)) {
            out.add(baseOffset(at), position(at), tagBits(at), packedSize(at));
            if (at == last) {
                out.markCompleteTo(lastIsCompleteTo);
                return;
            }
        }
    }

    /** Copies the first row of {@code last}'s chain that ends after an offset and reaches a timestamp, if any. */
    boolean copyAtTimestamp(long last, long offset, long millis, BatchList out) {
        for (long row = seekOffset(last, offset, 0); ; row = next(row)) {
            if (greatestTimestamp(row) >= millis && endOffset(row) > offset) {
                out.add(baseOffset(row), position(row), tagBits(row), packedSize(row));
                return true;
            } else if (row == last) {
                return false;
            }
        }
    }

    /** Among the rows of {@code last}'s chain that end after an offset, or {@code Long.MIN_VALUE}. */
    long greatestTimestampFrom(long last, long offset) {
        long greatest = Long.MIN_VALUE;
        for (long row = last; holds(row) && endOffset(row) > offset; row = previous(row)) {
            greatest = Math.max(greatest, greatestTimestamp(row));
        }
        return greatest;
    }

    QueueTail queue(long row) {
        return chunk(row).queues[slot(row)];
    }

    long baseOffset(long row) {
        return get(row, BASE_OFFSET);
    }

    long endOffset(long row) {
        return baseOffset(row) + BatchList.countOf(packedSize(row));
    }

    long position(long row) {
        return get(row, POSITION);
    }

    long tagBits(long row) {
        return get(row, TAG_BITS);
    }

    long packedSize(long row) {
        return get(row, SIZE);
    }

    long greatestTimestamp(long row) {
        return get(row, GREATEST_TIMESTAMP);
    }

    long previous(long row) {
        return get(row, PREVIOUS);
    }

    long next(long row) {
        return get(row, NEXT);
    }

    /** One row in 64, chosen by a hash so that queues which take turns all get their share. */
    private static boolean isLandmark(long row) {
        long mixed = row * 0x9E3779B97F4A7C15L;
        return ((mixed ^ (mixed >>> 32)) * 0x9E3779B97F4A7C15L) >>> 58 == 0;
    }

    private long get(long row, int column) {
        return chunk(row).cells[slot(row) * COLUMNS + column];
    }

    private void set(long row, int column, long value) {
        chunk(row).cells[slot(row) * COLUMNS + column] = value;
    }

    private Chunk chunk(long row) {
        return chunks[(int) ((row - first) >> CHUNK_SHIFT)];
    }

    private static int slot(long row) {
        return (int) row & (CHUNK_ROWS - 1);
    }
}
