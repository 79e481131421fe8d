package io.keelmq.store.index;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import io.keelmq.store.os.NativeCalls;
import io.keelmq.store.os.UncachedReader;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The index files, which cover the log without a gap from its start to the last seal. Readers take the current list
 * with no lock. Changes hold the lock and wait for the disk.
 */
public final class IndexFiles implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(IndexFiles.class);
    private static final int MAX_MAPPED_FILES = 64;
    private static final String SUFFIX = ".index";
    private static final String UNFINISHED_SUFFIX = ".index.new";

    final ColdPages coldPages;
    final IndexSource log;
    private final Path directory;
    private volatile List<IndexFile> files = List.of();

    private IndexFiles(Path directory, IndexSource log, UncachedReader disk) {
        this.directory = directory;
        this.log = log;
        this.coldPages = new ColdPages(disk);
    }

    /** Keeps the files that follow each other from the log's start, and deletes the rest. */
    public static IndexFiles open(Path directory, IndexSource log, UncachedReader disk) throws IOException {
        IndexFiles index = new IndexFiles(directory, log, disk);
        List<IndexFile> chain = new ArrayList<>();
        long start = log.startPosition();
        for (IndexFile file : readHeaders(directory, disk)) {
            boolean follows = chain.isEmpty()
                    ? file.from() <= start
                    : file.from() == chain.getLast().to();
            if (file.to() > start && follows) {
                chain.add(file);
            } else {
                Files.delete(file.path);
            }
        }
        index.files = List.copyOf(chain);
        return index;
    }

    private static List<IndexFile> readHeaders(Path directory, UncachedReader disk) throws IOException {
        List<IndexFile> found = new ArrayList<>();
        ByteBuffer page = ByteBuffer.allocateDirect(IndexLayout.PAGE_BYTES);
        int ofOtherVersion = 0;
        try (DirectoryStream<Path> paths = Files.newDirectoryStream(directory, "*" + SUFFIX + "*")) {
            for (Path path : paths) {
                page.clear().putLong(0, 0); // Or a file that is not read would seem to have the last one's magic.
                IndexLayout layout = path.toString().endsWith(SUFFIX) ? readHeader(path, page, disk) : null;
                if (IndexLayout.isOtherVersion(page.clear())) {
                    ofOtherVersion++;
                    Files.delete(path);
                } else if (layout == null) {
                    LOG.warn("Index file {} is unfinished or unreadable, and is rebuilt from the log", path);
                    Files.delete(path);
                } else {
                    found.add(new IndexFile(path, layout));
                }
            }
        }
        if (ofOtherVersion > 0) {
            LOG.info(
                    "Another release wrote {} index files in a layout that this one does not read, so the index is rebuilt from the log, once",
                    ofOtherVersion);
        }
        found.sort(Comparator.comparingLong(IndexFile::to));
        return found;
    }

    private static @Nullable IndexLayout readHeader(Path path, ByteBuffer page, UncachedReader disk)
            throws IOException {
        try {
            disk.read(path, 0, page.clear());
        } catch (EOFException e) {
            return null;
        }
        IndexLayout layout = IndexLayout.read(page);
        boolean whole = page.getLong(0) == IndexLayout.MAGIC
                && IndexLayout.isIntact(page, layout.to(), 0)
                && layout.isPossible()
                && Files.size(path) == layout.bytes();
        return whole ? layout : null;
    }

    /** Whether a file ends at this position, so that indexing can go on from there. */
    public boolean hasSealAt(long position) {
        return files.stream().anyMatch(file -> file.to() == position);
    }

    public int count() {
        return files.size();
    }

    public long coldBytesRead() {
        return coldPages.bytesRead();
    }

    List<IndexFile> list() {
        return files;
    }

    /** Writes the next file, durably, and shows it to readers: mapped if it reaches past {@code hotStart}. */
    public void seal(Cut cut, long hotStart) throws IOException {
        IndexFile file = write(cut);
        if (file.to() > hotStart) {
            load(file);
        } else {
            evict(file);
        }
        synchronized (this) {
            List<IndexFile> longer = new ArrayList<>(files);
            longer.add(file);
            files = List.copyOf(longer);
        }
    }

    public void dropBefore(long position) throws IOException {
        drop(file -> file.to() <= position);
    }

    /** Deletes the files that reach past a position. The caller syncs the directory. */
    public void dropAfter(long position) throws IOException {
        drop(file -> file.to() > position);
    }

    private synchronized void drop(Predicate<IndexFile> doomed) throws IOException {
        List<IndexFile> dropped = files.stream().filter(doomed).toList();
        files = files.stream().filter(doomed.negate()).toList();
        if (!dropped.isEmpty()) {
            coldPages.forget(Set.copyOf(dropped));
        }
        for (IndexFile file : dropped) {
            unmap(file);
            Files.deleteIfExists(file.path);
        }
    }

    /** Keeps the files that reach past {@code hotStart} mapped and in memory, and the others out of it. */
    public synchronized void keepHot(long hotStart) throws IOException {
        List<IndexFile> all = files;
        for (int i = 0; i < all.size(); i++) {
            IndexFile file = all.get(i);
            MappedIndex mapping = file.mapping;
            boolean hot = file.to() > hotStart && i >= all.size() - MAX_MAPPED_FILES;
            if (!hot && mapping != null) {
                unmap(file);
                evict(file);
            } else if (hot && (mapping == null || mapping.wasFoundEvicted())) {
                load(file);
            }
        }
    }

    private static void load(IndexFile file) throws IOException {
        if (file.suspect || !Files.exists(file.path) || Files.size(file.path) != file.layout.bytes()) {
            file.suspect = true;
            return;
        }
        MappedIndex mapping = file.mapping;
        if (mapping == null) {
            mapping = MappedIndex.map(file.path, file.layout.bytes());
            file.mapping = mapping;
        }
        mapping.load();
    }

    /** Writes a bad file again from the log. It starts from its predecessor's directory, so that may come first. */
    synchronized void rebuild(CorruptIndexException problem) throws IOException {
        int last = files.indexOf(problem.file);
        int next = last;
        while (next >= 0 && next <= last) {
            LOG.warn("Rebuilding {} from the log, because {}", files.get(next).path, problem.getMessage());
            try {
                rebuild(next);
                next++;
            } catch (CorruptIndexException _) {
                next--;
            }
        }
    }

    private void rebuild(int index) throws IOException {
        IndexFile bad = files.get(index);
        long from = Math.min(Math.max(bad.from(), log.startPosition()), bad.to());
        MemoryIndex memory = new MemoryIndex(from);
        if (index > 0) {
            files.get(index - 1).searchCold(coldPages, cursor -> {
                cursor.forEachQueue(memory::restore);
                return true;
            });
        }
        log.scan(from, bad.to(), memory);
        List<IndexFile> mended = new ArrayList<>(files);
        mended.set(index, write(memory.cut(bad.to())));
        files = List.copyOf(mended);
        unmap(bad);
        evict(mended.get(index));
    }

    private IndexFile write(Cut cut) throws IOException {
        String name = String.format(Locale.ROOT, "%020d", cut.to);
        Path unfinished = Files.createDirectories(directory).resolve(name + UNFINISHED_SUFFIX);
        try (FileChannel channel = FileChannel.open(unfinished, CREATE, TRUNCATE_EXISTING, WRITE)) {
            IndexLayout layout = IndexWriter.write(cut, channel);
            channel.force(false);
            return new IndexFile(Files.move(unfinished, directory.resolve(name + SUFFIX), ATOMIC_MOVE), layout);
        } finally {
            Files.deleteIfExists(unfinished);
        }
    }

    private static void evict(IndexFile file) throws IOException {
        if (Files.exists(file.path)) {
            NativeCalls.evict(file.path, 0, file.layout.bytes());
        }
    }

    private static void unmap(IndexFile file) {
        MappedIndex mapping = file.mapping;
        if (mapping != null) {
            file.mapping = null;
            mapping.unmap();
        }
    }

    @Override
    public synchronized void close() {
        files.forEach(IndexFiles::unmap);
    }
}
