package io.keelmq.store.index;

import static io.keelmq.store.index.IndexLayout.PAGE_BYTES;
import static io.keelmq.store.index.IndexLayout.PAGE_ROWS;
import static io.keelmq.store.index.IndexLayout.ROW_BYTES;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Arrays;

/** Writes a {@link Cut} as an index file: the pages in order, then the header. */
final class IndexWriter {
    private static final int BUFFER_PAGES = 64;
    private static final byte[] BLANK_PAGE = new byte[PAGE_BYTES];

    private final Cut cut;
    private final FileChannel file;
    private final ByteBuffer buffer = ByteBuffer.allocate(BUFFER_PAGES * PAGE_BYTES);
    private int page;
    private int bufferedPages;
    private int rowsInPage;

    private IndexWriter(Cut cut, FileChannel file) {
        this.cut = cut;
        this.file = file;
    }

    static IndexLayout write(Cut cut, FileChannel file) throws IOException {
        return new IndexWriter(cut, file).write();
    }

    private IndexLayout write() throws IOException {
        int queues = cut.queueIds.length;
        long[] firstOffsets = cut.nextOffsets.clone();
        int[] counts = new int[queues];
        long[] greatestTimestamps = new long[queues];
        Arrays.fill(greatestTimestamps, Long.MIN_VALUE);
        page = 1;
        for (int queue = 0; queue < queues; queue++) {
            writeBatches(queue, firstOffsets, counts, greatestTimestamps);
        }
        endSection();

        int batchRows = 0;
        for (int queue = 0; queue < queues; queue++) {
            long run = ((long) batchRows << 32) | counts[queue];
            row(cut.queueIds[queue], firstOffsets[queue], cut.nextOffsets[queue], run, greatestTimestamps[queue]);
            batchRows += counts[queue];
        }
        endSection();

        for (int queue = 0; queue < queues; queue += PAGE_ROWS) {
            row(cut.queueIds[queue]);
        }
        endSection();

        for (TimeSamples.Sample sample : cut.samples) {
            row(sample.time(), sample.position());
        }
        endSection();
        return writeHeader(batchRows, Arrays.stream(greatestTimestamps).max().orElse(Long.MIN_VALUE));
    }

    private void writeBatches(int queue, long[] firstOffsets, int[] counts, long[] greatestTimestamps)
            throws IOException {
        Rows rows = cut.rows;
        long last = cut.lastRows[queue];
        if (last < cut.firstRow) {
            return;
        }
        long row = rows.seekPosition(last, cut.from);
        firstOffsets[queue] = rows.baseOffset(row);
        while (true) {
            row(
                    rows.baseOffset(row),
                    rows.position(row),
                    rows.tagBits(row),
                    rows.packedSize(row),
                    rows.greatestTimestamp(row));
            greatestTimestamps[queue] = Math.max(greatestTimestamps[queue], rows.greatestTimestamp(row));
            counts[queue]++;
            if (row == last) {
                return;
            }
            row = rows.next(row);
        }
    }

    private IndexLayout writeHeader(int batchRows, long greatestTimestamp) throws IOException {
        long firstTime = cut.samples.isEmpty() ? 0 : cut.samples.getFirst().time();
        IndexLayout layout = new IndexLayout(
                cut.from, cut.to, firstTime, greatestTimestamp, batchRows, cut.queueIds.length, cut.samples.size());
        page = 0;
        row(IndexLayout.MAGIC, layout.from(), layout.to(), layout.firstTime(), layout.greatestTimestamp());
        row(layout.batchRows(), layout.queueRows(), layout.timeRows());
        endSection();
        return layout;
    }

    /** The columns that are not given stay 0. */
    private void row(long... columns) throws IOException {
        if (rowsInPage == 0) {
            buffer.put(bufferedPages * PAGE_BYTES, BLANK_PAGE);
        }
        int at = bufferedPages * PAGE_BYTES + rowsInPage * ROW_BYTES;
        for (int column = 0; column < columns.length; column++) {
            buffer.putLong(at + column * Long.BYTES, columns[column]);
        }
        if (++rowsInPage == PAGE_ROWS) {
            endPage();
        }
    }

    private void endPage() throws IOException {
        IndexLayout.sign(buffer.slice(bufferedPages * PAGE_BYTES, PAGE_BYTES), cut.to, page++);
        rowsInPage = 0;
        if (++bufferedPages == BUFFER_PAGES) {
            drain();
        }
    }

    private void endSection() throws IOException {
        if (rowsInPage > 0) {
            endPage();
        }
        drain();
    }

    private void drain() throws IOException {
        ByteBuffer pages = buffer.slice(0, bufferedPages * PAGE_BYTES);
        long start = (long) (page - bufferedPages) * PAGE_BYTES;
        while (pages.hasRemaining()) {
            file.write(pages, start + pages.position());
        }
        bufferedPages = 0;
    }
}
