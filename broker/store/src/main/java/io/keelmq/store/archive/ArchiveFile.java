package io.keelmq.store.archive;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What the manifest knows of one file. Its pages hold the batches, end to end, and then the index: a B-tree whose lowest
 * level has a {@link Row} for each batch, and whose every other level has the first row of each page below.
 *
 * @param retentionClass topics that share one expire at about the same time
 * @param builtAt the end of the log when the file was made, which stands for its age
 * @param messages how many it stores
 * @param greatestTimestamp among its messages, by their producers' clocks
 * @param object the copy in the bucket, if there is one; a replica then keeps only the index
 */
public record ArchiveFile(
        ArchiveId id,
        int retentionClass,
        long builtAt,
        long batchBytes,
        int rows,
        long messages,
        boolean hasTombstones,
        Span queues,
        Span positions,
        Span times,
        long greatestTimestamp,
        @Nullable ArchiveId object) {
    static final int BYTES = 2 * ArchiveId.BYTES + 2 * Integer.BYTES + 10 * Long.BYTES + 1;
    private static final ArchiveId NO_OBJECT = new ArchiveId(0, 0);

    /** The least and the greatest of one field of the rows. */
    public record Span(long first, long last) {
        static final Span EMPTY = new Span(Long.MAX_VALUE, Long.MIN_VALUE);

        boolean covers(long value) {
            return value >= first && value <= last;
        }

        Span with(long value) {
            return covers(value) ? this : new Span(Math.min(first, value), Math.max(last, value));
        }
    }

    public ArchiveFile uploadedAs(ArchiveId key) {
        return new ArchiveFile(
                id,
                retentionClass,
                builtAt,
                batchBytes,
                rows,
                messages,
                hasTombstones,
                queues,
                positions,
                times,
                greatestTimestamp,
                key);
    }

    /** The number of the index's first page. */
    public int batchPages() {
        return (int) Math.ceilDiv(batchBytes, Pages.PAYLOAD_BYTES);
    }

    public int pages() {
        return batchPages()
                + Arrays.stream(levelRows())
                        .map(level -> Math.ceilDiv(level, Row.PER_PAGE))
                        .sum();
    }

    /** The first of the pages that every replica keeps on its disk. */
    public int firstLocalPage() {
        return object == null ? 0 : batchPages();
    }

    public long localBytes() {
        return (long) (pages() - firstLocalPage()) * Pages.BYTES;
    }

    /** How many pages to take at once from this one on. A chunk is all batches or all index. */
    public int chunkAt(int page) {
        return Math.min(Pages.PER_CHUNK, (page < batchPages() ? batchPages() : pages()) - page);
    }

    /** The rows in each level of the index, from the lowest to the one that fits in a page. */
    int[] levelRows() {
        return IntStream.iterate(
                        rows,
                        level -> level > 0,
                        level -> level <= Row.PER_PAGE ? 0 : Math.ceilDiv(level, Row.PER_PAGE))
                .toArray();
    }

    static ArchiveFile read(ByteBuffer in) {
        ArchiveId object = ArchiveId.read(in);
        return new ArchiveFile(
                ArchiveId.read(in),
                in.getInt(),
                in.getLong(),
                in.getLong(),
                in.getInt(),
                in.getLong(),
                in.get() != 0,
                new Span(in.getLong(), in.getLong()),
                new Span(in.getLong(), in.getLong()),
                new Span(in.getLong(), in.getLong()),
                in.getLong(),
                object.equals(NO_OBJECT) ? null : object);
    }

    void write(ByteBuffer out) {
        Objects.requireNonNullElse(object, NO_OBJECT).write(out);
        id.write(out)
                .putInt(retentionClass)
                .putLong(builtAt)
                .putLong(batchBytes)
                .putInt(rows)
                .putLong(messages)
                .put((byte) (hasTombstones ? 1 : 0));
        List.of(queues, positions, times)
                .forEach(span -> out.putLong(span.first).putLong(span.last));
        out.putLong(greatestTimestamp);
    }
}
