package io.keelmq.store.log;

import io.keelmq.store.os.NativeCalls;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Where segments live. A segment is named after its first position, which is unknown when its file is allocated. So it
 * begins as a spare in a directory of its own, and is moved soon after the log rolls into it.
 */
final class SegmentFiles {
    private static final Pattern NAME = Pattern.compile("0[0-8][0-9]{18}");

    private final Path logDir;
    private final Path spareDir;
    private final AtomicLong spareCount = new AtomicLong();

    SegmentFiles(Path dir) {
        this.logDir = dir.resolve("commitlog");
        this.spareDir = dir.resolve("spare");
    }

    void createDirectories() throws IOException {
        Files.createDirectories(logDir);
        Files.createDirectories(spareDir);
    }

    Path logDir() {
        return logDir;
    }

    Path named(long start) {
        return logDir.resolve(String.format(Locale.ROOT, "%020d", start));
    }

    static long startOf(Path file) {
        return Long.parseLong(file.getFileName().toString());
    }

    /** The named segments, oldest first. */
    List<Path> list() throws IOException {
        return filesIn(logDir).stream()
                .filter(file -> NAME.matcher(file.getFileName().toString()).matches())
                .toList();
    }

    List<Path> listSpares() throws IOException {
        return filesIn(spareDir);
    }

    Path nextSpare() {
        return spareDir.resolve("segment-" + spareCount.incrementAndGet());
    }

    void syncNames() throws IOException {
        SmallFile.syncDirectory(logDir);
    }

    /** Grows a file, new or not, to {@code bytes}. False if its blocks could not be reserved, and it is sparse. */
    static boolean allocate(Path file, long bytes) throws IOException {
        try (RandomAccessFile open = new RandomAccessFile(file.toFile(), "rw")) {
            if (NativeCalls.allocate(file, bytes)) {
                return true;
            }
            if (Files.getFileStore(file).getUsableSpace() < bytes - open.length()) {
                throw new IOException("cannot allocate " + bytes + " bytes for " + file + ": No space left on device");
            }
            open.setLength(bytes);
            return false;
        }
    }

    /** Durably makes a file {@code fileBytes} long, and all zeros from {@code offset}. */
    static void clearFrom(Path file, long offset, long fileBytes) throws IOException {
        try (RandomAccessFile open = new RandomAccessFile(file.toFile(), "rw")) {
            // Zeroing in place keeps the blocks, which on a full disk another process could take.
            if (offset < fileBytes && NativeCalls.zero(file, offset, fileBytes - offset)) {
                open.setLength(fileBytes);
            } else {
                open.setLength(offset);
                allocate(file, fileBytes);
            }
            open.getFD().sync();
        }
    }

    private static List<Path> filesIn(Path dir) throws IOException {
        if (!Files.isDirectory(dir)) {
            return List.of();
        }
        try (Stream<Path> files = Files.list(dir)) {
            return files.filter(Files::isRegularFile).sorted().toList();
        }
    }
}
