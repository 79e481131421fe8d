package io.keelmq.store.keys;

import io.keelmq.store.Store;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.archive.ArchiveId;
import io.keelmq.store.os.UncachedReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SequencedMap;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The folder {@code keys}: which key files there are, whether they still count, and the rows in them. Any thread. */
public final class KeyFiles {
    private static final Logger LOG = LoggerFactory.getLogger(KeyFiles.class);

    /** A run of a million rows has 20 KiB of fences. */
    private static final int CACHED_FENCES = 512;

    final Store store;
    final Path folder;
    final IntPredicate isIndexed;
    final int rowsInMemory;
    private final UncachedReader disk;

    /** By their first positions. */
    private final NavigableMap<Long, KeyFile> ofLog = new ConcurrentSkipListMap<>();

    private final Map<ArchiveId, KeyFile> ofArchive = new ConcurrentHashMap<>();
    private final SequencedMap<KeyFile.Run, ByteBuffer> fences = new LinkedHashMap<>(16, 0.75f, true);
    private volatile boolean loaded;

    /**
     * @param isIndexed tells the topics whose keys are wanted, by id
     * @param rowsInMemory how many rows a writer gathers before it writes them
     */
    public KeyFiles(Store store, IntPredicate isIndexed, int rowsInMemory) {
        this.store = store;
        this.isIndexed = isIndexed;
        this.rowsInMemory = rowsInMemory;
        folder = store.config().log().dir().resolve("keys");
        disk = new UncachedReader(store.config().log().coldReadMode());
    }

    public int count() {
        return ofLog.size() + ofArchive.size();
    }

    boolean isLoaded() {
        return loaded;
    }

    /** Finds the files at the first call, and removes those whose source has been cut, dropped or replaced. */
    synchronized void tidy() throws IOException {
        if (!loaded && Files.isDirectory(folder)) {
            try (DirectoryStream<Path> paths = Files.newDirectoryStream(folder, "*.{keys,unfinished}")) {
                for (Path path : paths) {
                    load(path);
                }
            }
        }
        loaded = true;
        for (KeyFile file : ofLog.values()) {
            if (!isInLog(file.stretch())) {
                remove(file);
            }
        }
        Set<ArchiveId> named =
                store.archive().manifest().named().stream().map(ArchiveFile::id).collect(Collectors.toSet());
        for (Map.Entry<ArchiveId, KeyFile> file : ofArchive.entrySet()) {
            if (!named.contains(file.getKey())) {
                remove(file.getValue());
            }
        }
    }

    private void load(Path path) throws IOException {
        try {
            KeyFile file = KeyFile.read(path, store.diskId(), disk);
            String name = path.getFileName().toString();
            if (name.startsWith(nameOf(file.stretch().from()))) {
                add(file);
                return;
            } else if (ArchiveId.parse(name.substring(0, name.indexOf('.'))) instanceof ArchiveId id) {
                add(id, file);
                return;
            }
        } catch (IOException e) {
            LOG.debug("A key file will be made again: {}", e.toString());
        }
        Files.deleteIfExists(path);
    }

    /** One process writes all of an epoch, so a log that has a stretch's last entry has all that came before it. */
    boolean isInLog(KeyFile.Stretch stretch) {
        return stretch.to() > store.startPosition()
                && stretch.to() <= store.endPosition()
                && store.epochAt(stretch.to() - 1) == stretch.epoch();
    }

    Path pathOf(long from) {
        return freshPath(nameOf(from));
    }

    Path pathOf(ArchiveId id) {
        return freshPath(id.toString());
    }

    private static String nameOf(long from) {
        return String.format(Locale.ROOT, "%020d", from);
    }

    /** A file that is made again has another name, or a search under way could read pages of both. */
    private Path freshPath(String source) {
        return folder.resolve(
                source + "." + Long.toHexString(ThreadLocalRandom.current().nextLong()) + ".keys");
    }

    void add(KeyFile file) throws IOException {
        deleteReplaced(ofLog.put(file.stretch().from(), file));
    }

    void add(ArchiveId id, KeyFile file) throws IOException {
        deleteReplaced(ofArchive.put(id, file));
    }

    private static void deleteReplaced(@Nullable KeyFile file) throws IOException {
        if (file != null) {
            Files.deleteIfExists(file.path());
        }
    }

    @Nullable
    KeyFile of(ArchiveId id) {
        return ofArchive.get(id);
    }

    @Nullable
    KeyFile covering(long position) {
        return ofLog.floorEntry(position) instanceof Map.Entry<Long, KeyFile> file
                        && position < file.getValue().stretch().to()
                        && isInLog(file.getValue().stretch())
                ? file.getValue()
                : null;
    }

    /** Where the first file after a position begins. */
    long nextFileAfter(long position) {
        return ofLog.higherKey(position) instanceof Long from ? from : Long.MAX_VALUE;
    }

    /** The backfill makes it again if its source is still there. */
    void remove(KeyFile file) throws IOException {
        if (ofLog.remove(file.stretch().from(), file) || ofArchive.values().remove(file)) {
            Files.deleteIfExists(file.path());
        }
    }

    /** Reads the pages that can hold a hash, which is usually one in each run. False once the visitor has had enough. */
    boolean search(KeyFile file, int hash, KeyRows.Visitor visitor) throws IOException {
        for (KeyFile.Run run : file.runs()) {
            ByteBuffer firstHashes = fencesOf(file, run);
            for (int number = lastPageBelow(hash, firstHashes, run.pages());
                    number < run.pages() && firstHashes.getInt(number * Integer.BYTES) <= hash;
                    number++) {
                ByteBuffer page = readBlock(file, run.pageAt(number), KeyFile.PAGE_BYTES);
                int rows = Math.min(KeyFile.ROWS_PER_PAGE, run.rows - number * KeyFile.ROWS_PER_PAGE);
                for (int row = 0; row < rows; row++) {
                    page.position(row * KeyRows.ROW_BYTES);
                    if (page.getInt() == hash && !visitor.visit(page.getLong(), page.getLong())) {
                        return false;
                    }
                }
            }
        }
        return true;
    }

    private static int lastPageBelow(int hash, ByteBuffer firstHashes, int pages) {
        int low = 0;
        for (int high = pages - 1; low < high; ) {
            int middle = (low + high + 1) >>> 1;
            if (firstHashes.getInt(middle * Integer.BYTES) < hash) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        return low;
    }

    private ByteBuffer fencesOf(KeyFile file, KeyFile.Run run) throws IOException {
        synchronized (fences) {
            if (fences.get(run) instanceof ByteBuffer cached) {
                return cached;
            }
        }
        ByteBuffer read = readBlock(file, run.pageAt(run.pages()), run.fenceBytes());
        synchronized (fences) {
            fences.put(run, read);
            if (fences.size() > CACHED_FENCES) {
                fences.pollFirstEntry();
            }
        }
        return read;
    }

    private ByteBuffer readBlock(KeyFile file, long at, int bytes) throws IOException {
        try {
            return KeyFile.readBlock(file.path(), at, bytes, disk);
        } catch (IOException e) {
            remove(file);
            throw new BadKeyFileException(e);
        }
    }

    /** A key file is gone or damaged, and has been forgotten. */
    static final class BadKeyFileException extends IOException {
        private static final long serialVersionUID = 1;

        BadKeyFileException(IOException cause) {
            super(cause.toString(), cause);
        }
    }
}
