package io.keelmq.broker.core.timer;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/**
 * An immutable, mapped file of sorted rows. A page of 4 KiB has 127 rows of four int64, and ends with a checksum of its
 * number and its rows, which is verified when the page is first read. Any thread.
 */
final class RowFile implements AutoCloseable {
    private static final int PAGE_BYTES = 4096;
    private static final int ROW_BYTES = 32;
    private static final int PAGE_ROWS = PAGE_BYTES / ROW_BYTES - 1;
    private static final int WRITE_BYTES = 64 * PAGE_BYTES;

    /** Syncing as it goes keeps the log's own fsyncs from queueing behind a whole file. */
    private static final long SYNC_BYTES = 16 << 20;

    private static final ValueLayout.OfLong LONG = ValueLayout.JAVA_LONG.withOrder(ByteOrder.BIG_ENDIAN);

    final Path path;
    final long rows;

    /** Once set, the index must be built again. */
    volatile boolean damaged;

    private final Arena arena;
    private final MemorySegment bytes;
    private final boolean[] verified;

    @SuppressWarnings("MustBeClosedChecker") // close() closes the arena.
    RowFile(Path path, long rows) throws IOException {
        this.path = path;
        this.rows = rows;
        verified = new boolean[Math.toIntExact(Math.ceilDiv(rows, PAGE_ROWS))];
        try (FileChannel file = FileChannel.open(path)) {
            if (file.size() != (long) verified.length * PAGE_BYTES) {
                throw new IOException(path + " has the wrong size for " + rows + " rows");
            }
            arena = Arena.ofShared();
            bytes = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size(), arena);
        }
    }

    static RowFile write(Path path, Row.Cursor source) throws IOException {
        long rows = 0;
        try (FileChannel file = FileChannel.open(path, CREATE, TRUNCATE_EXISTING, WRITE)) {
            ByteBuffer pages = ByteBuffer.allocate(WRITE_BYTES);
            Row row = source.next();
            for (long page = 0; !row.isEnd(); page++) {
                int at = pages.position();
                for (int i = 0; i < PAGE_ROWS && !row.isEnd(); i++, rows++, row = source.next()) {
                    pages.putLong(row.section())
                            .putLong(row.major())
                            .putLong(row.minor())
                            .putLong(row.value());
                }
                pages.position(at + PAGE_BYTES - Long.BYTES).putLong(checksum(page, pages.array(), at));
                if (!pages.hasRemaining() || row.isEnd()) {
                    for (pages.flip(); pages.hasRemaining(); ) {
                        file.write(pages);
                    }
                    pages.clear();
                    if (row.isEnd() || file.position() % SYNC_BYTES == 0) {
                        file.force(false);
                    }
                }
            }
        }
        return new RowFile(path, rows);
    }

    /** The rows from a key on. */
    Row.Cursor from(Row key) {
        long low = 0;
        for (long high = rows; low < high; ) {
            long middle = (low + high) >>> 1;
            if (isBefore(middle, key)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        long first = low;
        return new Row.Cursor() {
            long index = first;

            @Override
            public Row next() {
                return index < rows ? get(index++) : END;
            }
        };
    }

    /** A reader that is still at work gets an {@link IllegalStateException}. */
    @Override
    public void close() {
        arena.close();
    }

    private Row get(long index) {
        long at = locate(index);
        return new Row(
                bytes.get(LONG, at), bytes.get(LONG, at + 8), bytes.get(LONG, at + 16), bytes.get(LONG, at + 24));
    }

    /** Makes no {@link Row}, since every delivery searches every file. */
    private boolean isBefore(long index, Row key) {
        long at = locate(index);
        return key.compareTo(bytes.get(LONG, at), bytes.get(LONG, at + 8), bytes.get(LONG, at + 16)) > 0;
    }

    /** Where a row lies, in a page that is sound. */
    private long locate(long index) {
        int page = (int) (index / PAGE_ROWS);
        if (!verified[page]) {
            verify(page);
        }
        return (long) page * PAGE_BYTES + index % PAGE_ROWS * ROW_BYTES;
    }

    private void verify(int page) {
        MemorySegment whole = bytes.asSlice((long) page * PAGE_BYTES, PAGE_BYTES);
        if (whole.get(LONG, PAGE_BYTES - Long.BYTES) != checksum(page, whole.toArray(ValueLayout.JAVA_BYTE), 0)) {
            damaged = true;
            throw new UncheckedIOException(new IOException("page " + page + " of " + path + " is damaged"));
        }
        verified[page] = true;
    }

    private static long checksum(long page, byte[] pages, int at) {
        CRC32C crc = new CRC32C();
        crc.update(pages, at, PAGE_ROWS * ROW_BYTES);
        return (page + 1) << 32 | crc.getValue();
    }
}
