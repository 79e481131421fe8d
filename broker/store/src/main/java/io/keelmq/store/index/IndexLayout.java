package io.keelmq.store.index;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * The shape of an index file, which covers the log from one position to another. It is 4 KiB pages, each holding 102
 * rows of five {@code int64} and ending in a CRC32C. Every section starts a page.
 *
 * <pre>
 * section    one row per                 0            1             2            3                      4
 * header     (two rows)                  magic        from          to           first append time      greatest timestamp
 *                                        batches      queues        samples
 * batches    batch, by queue and offset  base offset  position      tag bits     length, count          greatest timestamp
 * directory  live queue, by id           queue id     first offset  next offset  first batch row, rows  greatest timestamp
 * fences     page of the directory       queue id
 * times      sampled entry               time         position
 * </pre>
 *
 * The directory lists queues with no batch in the file as well, which lets a lookup bisect the files. A queue that is
 * missing from it has no retained batch in this file or an earlier one.
 *
 * <p>A greatest timestamp is by the producers' clocks: that of the file, of a batch, or of a queue's batches in this file.
 * With no batch it is {@code Long.MIN_VALUE}.
 */
record IndexLayout(
        long from, long to, long firstTime, long greatestTimestamp, int batchRows, int queueRows, int timeRows) {
    static final int PAGE_BYTES = 4096;
    static final int COLUMNS = 5;
    static final int ROW_BYTES = COLUMNS * Long.BYTES;
    static final int PAGE_ROWS = (PAGE_BYTES - Integer.BYTES) / ROW_BYTES;
    /** "KEELIX" and the version. */
    static final long MAGIC = 0x4B45454C49580002L;

    private static final int CRC_AT = PAGE_BYTES - Integer.BYTES;

    record Section(int firstPage, int rows) {
        int pages() {
            return Math.ceilDiv(rows, PAGE_ROWS);
        }

        Section followedBy(int nextRows) {
            return new Section(firstPage + pages(), nextRows);
        }
    }

    static IndexLayout read(ByteBuffer header) {
        return new IndexLayout(
                header.getLong(8),
                header.getLong(16),
                header.getLong(24),
                header.getLong(32),
                (int) header.getLong(ROW_BYTES),
                (int) header.getLong(ROW_BYTES + 8),
                (int) header.getLong(ROW_BYTES + 16));
    }

    /** Whether this is the header of an index file, but of an earlier or a later version. */
    static boolean isOtherVersion(ByteBuffer header) {
        return header.getLong(0) != MAGIC && header.getLong(0) >>> Short.SIZE == MAGIC >>> Short.SIZE;
    }

    boolean isPossible() {
        return from >= 0 && from <= to && batchRows >= 0 && queueRows >= 0 && timeRows >= 0;
    }

    Section batches() {
        return new Section(1, batchRows);
    }

    Section directory() {
        return batches().followedBy(queueRows);
    }

    Section fences() {
        return directory().followedBy(directory().pages());
    }

    Section times() {
        return fences().followedBy(timeRows);
    }

    int pages() {
        return times().firstPage() + times().pages();
    }

    long bytes() {
        return (long) pages() * PAGE_BYTES;
    }

    static void sign(ByteBuffer page, long fileEnd, int number) {
        page.putInt(CRC_AT, checksum(page, fileEnd, number));
    }

    static boolean isIntact(ByteBuffer page, long fileEnd, int number) {
        return page.getInt(CRC_AT) == checksum(page, fileEnd, number);
    }

    /** Mixes in where the page belongs, so that a good page in the wrong place fails too. */
    private static int checksum(ByteBuffer page, long fileEnd, int number) {
        CRC32C crc = new CRC32C();
        crc.update(page.slice(0, CRC_AT));
        return (int) crc.getValue() ^ Long.hashCode(fileEnd) ^ (number * 0x9E3779B9);
    }
}
