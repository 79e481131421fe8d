package io.keelmq.broker.core.timer;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * A log-structured merge tree of {@link Row}s. New rows are in memory until a seal writes them as a file, and files of like
 * size are merged. Opening reads only the manifest:
 *
 * <pre>
 * int64 magic, int32 count, for each file (newest first) int64 number and int64 rows, the owner's state, int32 CRC32C
 * </pre>
 *
 * One thread changes the table, another calls {@link #maintain}, and any may read.
 */
final class SortedTable implements AutoCloseable {
    /** "KEELTI" and the version. */
    private static final long MAGIC = 0x4B45454C54490001L;

    private static final String MANIFEST = "manifest";
    private static final String SUFFIX = ".rows";
    private static final int LEAST_MERGED_FILES = 4;
    private static final int ROWS_BETWEEN_LOOKS = 1 << 16;
    private static final Row FIRST = new Row(Long.MIN_VALUE, 0, 0, 0);

    /** Rows on their way to a file, and the owner's state as of them, which rests on the log before a position. */
    private record Seal(NavigableMap<Row, Row> rows, ByteBuffer state, long position) {}

    private record Levels(
            NavigableMap<Row, Row> open, @Nullable Seal seal, List<RowFile> files) {}

    private final Path directory;
    private final Object maintenance = new Object();

    /** Merged away. The changing thread unmaps them, so that none goes from under it. */
    private final Queue<RowFile> retired = new ConcurrentLinkedQueue<>();

    private volatile Levels levels = new Levels(new ConcurrentSkipListMap<>(), null, List.of());
    private volatile ByteBuffer storedState = ByteBuffer.allocate(0);
    private volatile boolean closed;
    private int openRows;
    private long nextNumber;

    /** An empty table, which leaves the directory alone until it is maintained. */
    SortedTable(Path directory) {
        this.directory = directory;
    }

    /** Opens what the manifest names, and returns the state that was sealed with it. */
    ByteBuffer load() throws IOException {
        ByteBuffer in = ByteBuffer.wrap(Files.readAllBytes(directory.resolve(MANIFEST)));
        int length = in.limit() - Integer.BYTES;
        if (length < Long.BYTES || in.getInt(length) != crc(in.array(), length) || in.getLong() != MAGIC) {
            throw new IOException("its manifest is damaged, or of another version");
        }
        List<RowFile> files = new ArrayList<>();
        levels = new Levels(levels.open, null, files);
        for (int left = in.getInt(); left > 0; left--) {
            long number = in.getLong();
            nextNumber = Math.max(nextNumber, number + 1);
            files.add(new RowFile(directory.resolve(number + SUFFIX), in.getLong()));
        }
        storedState = in.slice(in.position(), length - in.position());
        return storedState();
    }

    /** The state of the last seal that is on the disk. It is empty if there is none. */
    ByteBuffer storedState() {
        return storedState.duplicate();
    }

    void put(Row row) {
        openRows += levels.open.put(row, row) == null ? 1 : 0;
    }

    /** For a row that is here, and whose key is put only once. */
    void remove(Row row) {
        if (levels.open.remove(row) != null) {
            openRows--;
        } else {
            put(new Row(row.section(), row.major(), row.minor(), Row.REMOVED));
        }
    }

    /** The rows from one key until before another. */
    Row.Cursor between(Row from, Row to) {
        Levels now = levels;
        List<Row.Cursor> sources = new ArrayList<>();
        sources.add(cursor(now.open.tailMap(from, true)));
        if (now.seal instanceof Seal seal) {
            sources.add(cursor(seal.rows.tailMap(from, true)));
        }
        now.files.forEach(file -> sources.add(file.from(from)));
        return without(new MergedRows(sources, to), row -> row.value() == Row.REMOVED);
    }

    int openRows() {
        return openRows;
    }

    boolean isDamaged() {
        return levels.files.stream().anyMatch(file -> file.damaged);
    }

    boolean isSealing() {
        return levels.seal != null;
    }

    /** Hands the open rows to {@link #maintain}. The last seal must have been written. */
    synchronized void seal(ByteBuffer state, long position) {
        levels = new Levels(new ConcurrentSkipListMap<>(), new Seal(levels.open, state, position), levels.files);
        openRows = 0;
    }

    void unmapRetired() {
        while (retired.poll() instanceof RowFile file) {
            file.close();
        }
    }

    /**
     * Writes a waiting seal, and makes one merge if one is due. Returns whether it merged.
     *
     * @param isDurable whether the log is on the disk up to a position
     * @param isObsolete rows that are never removed, and that nobody needs any longer
     */
    boolean maintain(LongPredicate isDurable, Predicate<Row> isObsolete) throws IOException {
        synchronized (maintenance) {
            if (closed) {
                return false;
            }
            writeSeal(isDurable);
            List<RowFile> files = levels.files;
            int count = 0;
            for (long newer = 0; count < files.size() && (count == 0 || files.get(count).rows <= 2 * newer + 1024); ) {
                newer += files.get(count++).rows;
            }
            if (count >= LEAST_MERGED_FILES) {
                // Dropping a row beside an older file could uncover its key's earlier value.
                merge(files.subList(0, count), isDurable, count == files.size() ? isObsolete : _ -> false);
            }
            return count >= LEAST_MERGED_FILES;
        }
    }

    private void merge(List<RowFile> inputs, LongPredicate isDurable, Predicate<Row> isObsolete) throws IOException {
        Row.Cursor rows = without(
                new MergedRows(inputs.stream().map(file -> file.from(FIRST)).toList(), Row.Cursor.END), isObsolete);
        RowFile merged = write(new Row.Cursor() {
            long count;

            @Override
            public Row next() {
                try {
                    // A long merge must hold up neither a seal nor a stop.
                    if (++count % ROWS_BETWEEN_LOOKS == 0) {
                        if (closed) {
                            throw new IOException("the timer index was closed during a merge");
                        }
                        writeSeal(isDurable);
                    }
                    return rows.next();
                } catch (IOException e) {
                    throw new UncheckedIOException(e.getMessage(), e);
                }
            }
        });
        List<RowFile> files = new ArrayList<>(levels.files);
        files.set(files.indexOf(inputs.getFirst()), merged);
        files.removeAll(inputs);
        publish(files, merged, null);
        retired.addAll(inputs);
        deleteAllBut(files);
    }

    private void writeSeal(LongPredicate isDurable) throws IOException {
        if (levels.seal instanceof Seal seal && isDurable.test(seal.position)) {
            if (!storedState.hasRemaining()) {
                deleteAllBut(levels.files);
            }
            RowFile file = seal.rows.isEmpty() ? null : write(cursor(seal.rows));
            publish(
                    Stream.concat(Stream.ofNullable(file), levels.files.stream())
                            .toList(),
                    file,
                    seal);
        }
    }

    private RowFile write(Row.Cursor rows) throws IOException {
        Path path = Files.createDirectories(directory).resolve(nextNumber++ + SUFFIX);
        try {
            return RowFile.write(path, rows);
        } catch (IOException | RuntimeException e) {
            Files.deleteIfExists(path);
            throw e;
        }
    }

    private void publish(List<RowFile> files, @Nullable RowFile added, @Nullable Seal written) throws IOException {
        ByteBuffer state = written == null ? storedState : written.state;
        try {
            writeManifest(files, state);
        } catch (IOException e) {
            if (added != null) {
                added.close();
                Files.deleteIfExists(added.path);
            }
            throw e;
        }
        storedState = state;
        synchronized (this) {
            levels = new Levels(levels.open, written == null ? levels.seal : null, files);
        }
    }

    private void writeManifest(List<RowFile> files, ByteBuffer state) throws IOException {
        ByteBuffer out = ByteBuffer.allocate(2 * Long.BYTES * (1 + files.size()) + state.remaining())
                .putLong(MAGIC)
                .putInt(files.size());
        for (RowFile file : files) {
            out.putLong(Long.parseLong(file.path.getFileName().toString().replace(SUFFIX, "")))
                    .putLong(file.rows);
        }
        out.put(state.duplicate()).putInt(crc(out.array(), out.position()));
        Path unfinished = Files.write(Files.createDirectories(directory).resolve(MANIFEST + ".new"), out.array());
        try (FileChannel file = FileChannel.open(unfinished, StandardOpenOption.WRITE)) {
            file.force(false);
        }
        Files.move(unfinished, directory.resolve(MANIFEST), StandardCopyOption.ATOMIC_MOVE);
        syncDirectory();
    }

    /** With no state stored, the manifest goes too, and for good before its files' names are used again. */
    private void deleteAllBut(List<RowFile> files) throws IOException {
        try (Stream<Path> paths = Files.list(Files.createDirectories(directory))) {
            for (Path path : paths.toList()) {
                if (files.stream().noneMatch(file -> file.path.equals(path))
                        && !(path.endsWith(MANIFEST) && storedState.hasRemaining())) {
                    Files.delete(path);
                }
            }
        }
        syncDirectory();
    }

    private void syncDirectory() throws IOException {
        try (FileChannel entries = FileChannel.open(directory)) {
            entries.force(true);
        }
    }

    @Override
    public void close() {
        closed = true;
        synchronized (maintenance) {
            retired.addAll(levels.files);

            unmapRetired();
        }
    }

    private static Row.Cursor cursor(NavigableMap<Row, Row> rows) {
        Iterator<Row> each = rows.values().iterator();
        return () -> each.hasNext() ? each.next() : Row.Cursor.END;
    }

    private static Row.Cursor without(Row.Cursor rows, Predicate<Row> isLeftOut) {
        return () -> {
            Row row = rows.next();
            while (!row.isEnd() && isLeftOut.test(row)) {
                row = rows.next();
            }
            return row;
        };
    }

    private static int crc(byte[] bytes, int length) {
        CRC32C crc = new CRC32C();
        crc.update(bytes, 0, length);
        return (int) crc.getValue();
    }
}
