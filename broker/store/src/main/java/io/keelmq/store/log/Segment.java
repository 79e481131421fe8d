package io.keelmq.store.log;

import io.keelmq.store.os.NativeCalls;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/** One file of the log. It is mapped while it is hot; a cold one costs no descriptor and no mapping. */
final class Segment {
    private final long start;
    private final long fileBytes;
    private final Path name;
    private volatile Path file;
    private volatile long end;
    private volatile long paddedEnd;
    private volatile @Nullable Mapping mapping;

    /** {@code file} is where the bytes are now, and {@code name} where they belong. */
    Segment(long start, long end, long fileBytes, Path file, Path name) {
        this.start = start;
        this.end = end;
        this.fileBytes = fileBytes;
        this.file = file;
        this.name = name;
    }

    long start() {
        return start;
    }

    long end() {
        return end;
    }

    void setEnd(long position) {
        end = position;
    }

    /** Up to this position the file has been written, beyond its {@link #end} with zeros. It may be 0. */
    long paddedEnd() {
        return paddedEnd;
    }

    void setPaddedEnd(long position) {
        paddedEnd = position;
    }

    long fileBytes() {
        return fileBytes;
    }

    long freeBytes() {
        return fileBytes - (end - start);
    }

    int offsetOf(long position) {
        return (int) (position - start);
    }

    Path file() {
        return file;
    }

    /** Gives the file its name, if it is still a spare. A rename can wait for the journal, so a roll does not. */
    Path named() throws IOException {
        if (!file.equals(name)) {
            rename();
        }
        return name;
    }

    /** Whether the file has been renamed from this path. It waits for a rename that is under way. */
    synchronized boolean hasLeft(Path path) {
        return !file.equals(path);
    }

    @Nullable
    Mapping mapping() {
        return mapping;
    }

    /** For the last segment and any with unflushed bytes, which stay mapped. */
    Mapping requireMapping() {
        Mapping current = mapping;
        if (current == null) {
            throw new IllegalStateException(file + " is not mapped");
        }
        return current;
    }

    void setMapping(@Nullable Mapping next) {
        mapping = next;
    }

    /** Makes the bytes between two positions durable. */
    void force(long from, long to) throws IOException {
        requireMapping().force(offsetOf(from), offsetOf(to));
        if (!NativeCalls.AVAILABLE) {
            // Only Linux promises that msync covers written pages too, and empties the drive's cache.
            try (FileChannel channel = FileChannel.open(named(), StandardOpenOption.WRITE)) {
                channel.force(false);
            }
        }
    }

    SegmentInfo info() {
        return new SegmentInfo(start, end, fileBytes, name);
    }

    private synchronized void rename() throws IOException {
        if (!file.equals(name)) {
            Files.move(file, name, StandardCopyOption.ATOMIC_MOVE);
            file = name;
        }
    }
}
