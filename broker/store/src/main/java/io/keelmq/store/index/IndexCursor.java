package io.keelmq.store.index;

import static io.keelmq.store.index.IndexLayout.PAGE_ROWS;
import static io.keelmq.store.index.IndexLayout.ROW_BYTES;

import io.keelmq.store.index.IndexLayout.Section;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One search's view of one index file. It reads a queue's run in three pages or so: fence, directory, batches. Readers
 * allocate and advance by its answers, so a row that cannot be true counts as corruption, whatever its checksum says.
 */
final class IndexCursor {
    /** Gives pages whose checksums hold. */
    @FunctionalInterface
    interface Pages {
        ByteBuffer get(int number) throws IOException;
    }

    /** A queue's batches in this file, which take the offsets from {@code firstOffset} to {@code nextOffset}. */
    record Run(long firstOffset, long nextOffset, int firstRow, int endRow, long greatestTimestamp) {}

    private static final int GREATEST_TIMESTAMP = 4;

    private final IndexFile file;
    private final IndexLayout layout;
    private final Pages pages;
    private @Nullable ByteBuffer page;
    private int pageNumber;

    IndexCursor(IndexFile file, Pages pages) {
        this.file = file;
        this.layout = file.layout;
        this.pages = pages;
    }

    @Nullable
    Run run(long queueId) throws IOException {
        Section fences = layout.fences();
        int directoryPage = lastAtOrBelow(fences, 0, fences.rows(), 0, queueId);
        if (directoryPage < 0) {
            return null;
        }
        Section directory = layout.directory();
        int from = directoryPage * PAGE_ROWS;
        int row = lastAtOrBelow(directory, from, Math.min(from + PAGE_ROWS, directory.rows()), 0, queueId);
        if (get(directory, row, 0) != queueId) {
            return null;
        }
        long rows = get(directory, row, 3);
        int firstRow = (int) (rows >>> 32);
        Run run = new Run(
                get(directory, row, 1),
                get(directory, row, 2),
                firstRow,
                firstRow + (int) rows,
                get(directory, row, GREATEST_TIMESTAMP));
        require(run.firstOffset >= 0 && run.firstOffset <= run.nextOffset);
        require(run.firstRow >= 0 && run.firstRow <= run.endRow && run.endRow <= layout.batchRows());
        return run;
    }

    /** Copies the run from the last batch that starts at or before {@code offset}. */
    void copy(Run run, long offset, BatchList out) throws IOException {
        Section batches = layout.batches();
        int row =
                offset == run.firstOffset ? run.firstRow : lastAtOrBelow(batches, run.firstRow, run.endRow, 0, offset);
        for (; row < run.endRow && !out.isFull(); row++) {
            add(run, row, out);
        }
        require(out.size() > 0 && out.baseOffset(0) <= offset);
        if (row == run.endRow) {
            out.markCompleteTo(layout.to());
        }
    }

    /** Copies the run's first batch that ends after an offset and whose greatest timestamp reaches a time, if any. */
    boolean copyAtTimestamp(Run run, long offset, long millis, BatchList out) throws IOException {
        if (run.greatestTimestamp < millis) {
            return false;
        }
        Section batches = layout.batches();
        int first = Math.max(run.firstRow, lastAtOrBelow(batches, run.firstRow, run.endRow, 0, offset));
        for (int row = first; row < run.endRow; row++) {
            if (get(batches, row, GREATEST_TIMESTAMP) >= millis) {
                out.clear();
                add(run, row, out);
                if (out.nextOffset() > offset) {
                    return true;
                }
            }
        }
        return false;
    }

    private void add(Run run, int row, BatchList out) throws IOException {
        Section batches = layout.batches();
        out.add(get(batches, row, 0), get(batches, row, 1), get(batches, row, 2), get(batches, row, 3));
        int last = out.size() - 1;
        require(out.count(last) > 0 && out.length(last) > 0 && out.baseOffset(last) >= run.firstOffset);
        require(out.position(last) >= layout.from() && out.position(last) <= layout.to() - out.length(last));
    }

    /** The run's first offset at or after a position, or the offset that follows the run. */
    long offsetAt(Run run, long position) throws IOException {
        if (position <= layout.from()) {
            return run.firstOffset;
        }
        int row = lastAtOrBelow(layout.batches(), run.firstRow, run.endRow, 1, position - 1) + 1;
        long offset = row == run.endRow ? run.nextOffset : get(layout.batches(), row, 0);
        require(offset >= run.firstOffset && offset <= run.nextOffset);
        return offset;
    }

    /** The position of the last sampled entry appended before a time, or else of the first. */
    long sampleBeforeTime(long millis) throws IOException {
        int row = lastAtOrBelow(layout.times(), 0, layout.timeRows(), 0, millis - 1);
        if (row < 0) {
            return layout.from();
        }
        long position = get(layout.times(), row, 1);
        require(position >= layout.from() && position < layout.to());
        return position;
    }

    /** The append time of the last sampled entry that starts at or below a position, or else of the first. */
    long timeAt(long position) throws IOException {
        int row = lastAtOrBelow(layout.times(), 0, layout.timeRows(), 1, position);
        return row < 0 ? layout.firstTime() : get(layout.times(), row, 0);
    }

    void forEachQueue(NextOffsets visitor) throws IOException {
        Section directory = layout.directory();
        for (int row = 0; row < directory.rows(); row++) {
            require(MemoryIndex.canHold(get(directory, row, 0)));
            visitor.accept(get(directory, row, 0), get(directory, row, 2));
        }
    }

    /** The last row in a sorted range whose key is at most {@code key}, or {@code from - 1}. */
    private int lastAtOrBelow(Section section, int from, int to, int column, long key) throws IOException {
        int low = from;
        int high = to;
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (get(section, middle, column) <= key) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low - 1;
    }

    private long get(Section section, int row, int column) throws IOException {
        require(row >= 0 && row < section.rows());
        int number = section.firstPage() + row / PAGE_ROWS;
        if (page == null || number != pageNumber) {
            page = pages.get(number);
            pageNumber = number;
        }
        return page.getLong((row % PAGE_ROWS) * ROW_BYTES + column * Long.BYTES);
    }

    private void require(boolean possible) throws CorruptIndexException {
        if (!possible) {
            throw new CorruptIndexException(file, "has an impossible row in page " + pageNumber);
        }
    }
}
