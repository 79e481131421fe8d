package io.keelmq.store.archive;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One thread's search of one file's index. Rows are numbered from 0, in the order of queue and offset. */
public final class ArchiveIndex {
    /** The latest index pages of all files, in a bounded piece of heap. It reads ahead once access looks sequential. */
    static final class Cache {
        private static final int CAPACITY_PAGES = 4096;
        private static final int READ_AHEAD_PAGES = 32;

        private record Key(ArchiveId file, int page) {}

        private final SequencedMap<Key, ByteBuffer> pages = new LinkedHashMap<>(16, 0.75f, true);
        private final ArchiveDirectory directory;

        Cache(ArchiveDirectory directory) {
            this.directory = directory;
        }

        ByteBuffer get(ArchiveFile file, int number) throws IOException {
            int count;
            synchronized (this) {
                if (pages.get(new Key(file.id(), number)) instanceof ByteBuffer cached) {
                    return cached;
                }
                boolean sequential = IntStream.rangeClosed(1, 3)
                        .allMatch(back -> pages.containsKey(new Key(file.id(), number - back)));
                count = sequential ? Math.min(READ_AHEAD_PAGES, file.chunkAt(number)) : 1;
            }
            ByteBuffer read = directory.read(file, number, count);
            directory.damage.check(Pages.at(read, 0), file, number);
            for (int i = 0; i < count && Pages.isIntact(Pages.at(read, i), file.id(), number + i); i++) {
                keep(
                        new Key(file.id(), number + i),
                        ByteBuffer.allocate(Pages.BYTES).put(0, read, i * Pages.BYTES, Pages.BYTES));
            }
            return Pages.at(read, 0);
        }

        /** Lets go of the pages of all other files. */
        synchronized void keepOnly(Set<ArchiveId> files) {
            pages.keySet().removeIf(key -> !files.contains(key.file()));
        }

        private synchronized void keep(Key key, ByteBuffer page) {
            pages.put(key, page);
            if (pages.size() > CAPACITY_PAGES) {
                pages.pollFirstEntry();
            }
        }
    }

    public final ArchiveFile file;
    private final Cache cache;
    private final int[] levelRows;
    private final int[] levelPages;
    private ByteBuffer page = ByteBuffer.allocate(0);
    private int pageNumber = -1;

    ArchiveIndex(ArchiveFile file, Cache cache) {
        this.file = file;
        this.cache = cache;
        levelRows = file.levelRows();
        levelPages = new int[levelRows.length];
        levelPages[0] = file.batchPages();
        for (int level = 1; level < levelRows.length; level++) {
            levelPages[level] = levelPages[level - 1] + Math.ceilDiv(levelRows[level - 1], Row.PER_PAGE);
        }
    }

    /** The number of the first row that passes a test which holds from some row on, or else the number of rows. */
    public int first(Predicate<Row> test) throws IOException {
        int below = 0;
        for (int level = levelRows.length - 1; ; level--) {
            int low = below * Row.PER_PAGE;
            for (int high = Math.min(low + Row.PER_PAGE, levelRows[level]); low < high; ) {
                int middle = (low + high) >>> 1;
                if (test.test(row(level, middle))) {
                    high = middle;
                } else {
                    low = middle + 1;
                }
            }
            if (level == 0 || low == 0) {
                return low;
            }
            // The row sought is in the page that the last failing row begins, or is the first of the next page.
            below = low - 1;
        }
    }

    /** The queue's first row that ends after an offset, or else the first row of a later queue. */
    public int seek(long queue, long offset) throws IOException {
        return first(row -> row.queue() > queue || (row.queue() == queue && row.endOffset() > offset));
    }

    public Row row(int number) throws IOException {
        return row(0, number);
    }

    /** Null unless there is such a row, and it is this queue's. */
    public @Nullable Row rowOf(long queue, int number) throws IOException {
        Row row = number >= 0 && number < file.rows() ? row(number) : null;
        return row != null && row.queue() == queue ? row : null;
    }

    /** Where a row's batch starts, or after the last row where the batches end. */
    public long bytesBefore(int number) throws IOException {
        return number == file.rows() ? file.batchBytes() : row(number).at();
    }

    private Row row(int level, int number) throws IOException {
        int wanted = levelPages[level] + number / Row.PER_PAGE;
        if (wanted != pageNumber) {
            page = cache.get(file, wanted);
            pageNumber = wanted;
        }
        return Row.read(page, number % Row.PER_PAGE);
    }
}
