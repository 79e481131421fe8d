package io.keelmq.store.index;

import static io.keelmq.store.index.IndexLayout.PAGE_BYTES;
import static io.keelmq.store.index.IndexLayout.PAGE_ROWS;
import static io.keelmq.store.index.IndexLayout.ROW_BYTES;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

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
        page = 1;
        for (int queue = 0; queue < queues; queue++) {
            writeBatches(queue, firstOffsets, counts);
        }
        endSection();

        int batchRows = 0;
        for (int queue = 0; queue < queues; queue++) {
            long run = ((long) batchRows << 32) | counts[queue];
            row(cut.queueIds[queue], firstOffsets[queue], cut.nextOffsets[queue], run);
            batchRows += counts[queue];
        }
        endSection();

        for (int queue = 0; queue < queues; queue += PAGE_ROWS) {
            row(cut.queueIds[queue], 0, 0, 0);
        }
        endSection();

        for (TimeSamples.Sample sample : cut.samples) {
            row(sample.time(), sample.position(), 0, 0);
        }
        endSection();
        return writeHeader(batchRows);
    }

    private void writeBatches(int queue, long[] firstOffsets, int[] counts) throws IOException {
        Rows rows = cut.rows;
        long last = cut.lastRows[queue];
        if (last < cut.firstRow) {
            return;
        }
        long row = rows.seekPosition(last, cut.from);
        firstOffsets[queue] = rows.baseOffset(row);
        while (true) {
            row(rows.baseOffset(row), rows.position(row), rows.tagBits(row), rows.packedSize(row));
            counts[queue]++;
            if (row == last) {
                return;
            }
            row = rows.next(row);
        }
    }

    private IndexLayout writeHeader(int batchRows) throws IOException {
        long firstTime = cut.samples.isEmpty() ? 0 : cut.samples.getFirst().time();
        IndexLayout layout =
                new IndexLayout(cut.from, cut.to, firstTime, batchRows, cut.queueIds.length, cut.samples.size());
        page = 0;
        row(IndexLayout.MAGIC, layout.from(), layout.to(), layout.firstTime());
        row(layout.batchRows(), layout.queueRows(), layout.timeRows(), 0);
        endSection();
        return layout;
    }

    private void row(long first, long second, long third, long fourth) throws IOException {
        if (rowsInPage == 0) {
            buffer.put(bufferedPages * PAGE_BYTES, BLANK_PAGE);
        }
        int at = bufferedPages * PAGE_BYTES + rowsInPage * ROW_BYTES;
        buffer.putLong(at, first)
                .putLong(at + 8, second)
                .putLong(at + 16, third)
                .putLong(at + 24, fourth);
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
