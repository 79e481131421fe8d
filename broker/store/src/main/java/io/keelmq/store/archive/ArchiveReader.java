package io.keelmq.store.archive;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds and reads a queue's batches in the adopted files. Any thread. */
public final class ArchiveReader {
    private static final Logger LOG = LoggerFactory.getLogger(ArchiveReader.class);

    /** A row, and where it is: in which of the manifest's files, and under which number. */
    public record Found(ArchiveFile file, int fileNumber, int rowNumber, Row row) {}

    private interface Search<T extends @Nullable Object> {
        T in(List<ArchiveFile> files) throws IOException;
    }

    public final ArchiveDirectory directory;
    private final Supplier<Manifest> manifest;
    private final ArchiveIndex.Cache cache;
    private volatile long warnAtNanos = System.nanoTime();

    public ArchiveReader(ArchiveDirectory directory, Supplier<Manifest> manifest) {
        this.directory = directory;
        this.manifest = manifest;
        this.cache = new ArchiveIndex.Cache(directory);
    }

    public Manifest manifest() {
        return manifest.get();
    }

    /** Frees the cached index pages of files that were merged, rewritten or have expired. */
    public void forgetRetiredFiles() {
        cache.keepOnly(manifest().named().stream().map(ArchiveFile::id).collect(Collectors.toSet()));
    }

    public ArchiveIndex index(ArchiveFile file) {
        return new ArchiveIndex(file, cache);
    }

    /**
     * The batch that holds an offset, or else the queue's next, or null.
     *
     * @param positionHint where the batch before it lay in the log, or 0. A wrong hint costs only time.
     */
    public @Nullable Found find(long queue, long offset, long positionHint) throws IOException {
        return search(files -> {
            Predicate<Row> test = row -> row.endOffset() > offset;
            Found hinted = first(files, queue, positionHint, test);
            boolean isSure = positionHint == 0 || (hinted != null && hinted.row.baseOffset() <= offset);
            return isSure ? hinted : first(files, queue, 0, test);
        });
    }

    /** The queue's first batch that lay at or after a position of the log, or null. */
    public @Nullable Found findAt(long queue, long position) throws IOException {
        return search(files -> first(files, queue, position, row -> row.position() >= position));
    }

    /** Where the first batch that was appended at or after a time lay in the log, or {@code Long.MAX_VALUE}. */
    public long positionAtTime(long millis) throws IOException {
        return search(files -> {
            long position = Long.MAX_VALUE;
            for (ArchiveFile file : files) {
                if (file.times().first() >= millis) {
                    position = Math.min(position, file.positions().first());
                } else if (file.times().last() >= millis) {
                    for (FileScan scan = new FileScan(directory, file); scan.next(); ) {
                        position = scan.row().time() >= millis
                                ? Math.min(position, scan.row().position())
                                : position;
                    }
                }
            }
            return position;
        });
    }

    /** The queue's first batch that ends after an offset, is not lost, and whose greatest timestamp reaches a time, or null. */
    public @Nullable Found findAtTimestamp(long queue, long offset, long millis) throws IOException {
        return search(files -> {
            for (int fileNumber = 0; fileNumber < files.size(); fileNumber++) {
                ArchiveFile file = files.get(fileNumber);
                if (file.greatestTimestamp() < millis || !file.queues().covers(queue)) {
                    continue;
                }
                ArchiveIndex index = index(file);
                for (int number = index.seek(queue, offset); index.rowOf(queue, number) instanceof Row row; number++) {
                    if (row.greatestTimestamp() >= millis
                            && !directory.damage.isLost(file.id(), row.firstPage(), row.lastPage())) {
                        return new Found(file, fileNumber, number, row);
                    }
                }
            }
            return null;
        });
    }

    /** The greatest of {@code known} and of the timestamps of the queue's batches that end after an offset. */
    public long greatestTimestamp(long queue, long offset, long known) throws IOException {
        return search(files -> {
            long greatest = known;
            for (ArchiveFile file : files.reversed()) {
                if (file.greatestTimestamp() <= greatest || !file.queues().covers(queue)) {
                    continue;
                }
                ArchiveIndex index = index(file);
                for (int number = index.seek(queue, offset); index.rowOf(queue, number) instanceof Row row; number++) {
                    greatest = Math.max(greatest, row.greatestTimestamp());
                }
            }
            return greatest;
        });
    }

    /** Fills what remains of a buffer with verified bytes, from a place among the file's batches. */
    public void read(ArchiveFile file, long at, ByteBuffer into) throws IOException {
        try {
            new BatchWindow(directory, file, 1).read(at, into);
        } catch (IOException e) {
            if (isOutage(file, e) && System.nanoTime() - warnAtNanos >= 0) {
                warnAtNanos = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
                LOG.warn("Readers wait for archive file {}: {}", file.id(), e.toString());
            }
            throw e;
        }
    }

    public interface BatchVisitor {
        void visit(ByteBuffer batch) throws IOException;
    }

    /** Reads a file's batches of some queues, in the order of queue and offset. */
    public void forEachBatch(ArchiveFile file, LongPredicate queues, BatchVisitor visitor) throws IOException {
        for (FileScan scan = new FileScan(directory, file); scan.next(); ) {
            if (queues.test(scan.row().queue())) {
                visitor.visit(scan.batch());
            }
        }
    }

    /** Whether a read failed for another reason than a bad page, or the file's replacement. */
    public boolean isOutage(ArchiveFile file, IOException failure) {
        return !(failure instanceof ArchiveDamagedException)
                && manifest().files().contains(file);
    }

    /** A file may be replaced, and then deleted, under a search. */
    private <T extends @Nullable Object> T search(Search<T> search) throws IOException {
        while (true) {
            List<ArchiveFile> files = manifest().files();
            try {
                return search.in(files);
            } catch (NoSuchFileException e) {
                if (files.equals(manifest().files())) {
                    throw new IOException(
                            "archive file " + e.getFile() + " is missing, and is being asked of the other replicas", e);
                }
            }
        }
    }

    /**
     * The queue's first row that passes a test which holds from some row on. It tries the first file that reaches a
     * position, where a replay goes on, and then bisects. A file without the queue tells nothing, so the next is tried.
     */
    private @Nullable Found first(List<ArchiveFile> files, long queue, long position, Predicate<Row> test)
            throws IOException {
        Found best = null;
        int low = 0;
        int high = files.size();
        for (int tries = 0; low < high; tries++) {
            int middle = tries < 2 ? low : (low + high) >>> 1;
            int next = middle;
            for (; next < high; next++) {
                ArchiveFile file = files.get(next);
                if (file.positions().last() < position || !file.queues().covers(queue)) {
                    continue;
                }
                ArchiveIndex index = index(file);
                int number = index.first(row -> row.queue() > queue || (row.queue() == queue && test.test(row)));
                if (index.rowOf(queue, number) instanceof Row row) {
                    best = new Found(file, next, number, row);
                    high = middle;
                    break;
                } else if (index.rowOf(queue, number - 1) != null) {
                    low = next + 1;
                    break;
                }
            }
            high = next >= high ? middle : high;
        }
        return best;
    }
}
