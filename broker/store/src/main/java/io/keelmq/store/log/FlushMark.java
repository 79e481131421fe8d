package io.keelmq.store.log;

import java.io.Closeable;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The file that says which positions are surely on the disk, and so tells a torn tail from damage. It may understate
 * and must never overstate: it is raised without an fsync of its own, which would double the cost of a group commit,
 * and lowered durably. It is rewritten in place, within one sector, so a full disk does not stop it.
 */
final class FlushMark implements Closeable {
    private static final int MAGIC = 0x4B51464C;

    /** The log starts at {@code start} and is durable up to {@code flushed}. */
    record Range(long start, long flushed) {
        private byte[] encode() {
            return ByteBuffer.allocate(2 * Long.BYTES)
                    .putLong(start)
                    .putLong(flushed)
                    .array();
        }
    }

    private final SmallFile frame;
    private final RandomAccessFile file;
    private Range range;
    private volatile boolean unsynced;

    /** Opens the mark, and durably sets it. */
    FlushMark(Path dir, Range range) throws IOException {
        this.frame = frameIn(dir);
        this.range = range;
        if (read(dir) == null) {
            frame.replace(range.encode());
        }
        this.file = new RandomAccessFile(frame.path().toFile(), "rw");
        set(range);
    }

    /** Null if the file is missing or unreadable. */
    static @Nullable Range read(Path dir) throws IOException {
        ByteBuffer contents = frameIn(dir).read();
        return contents == null ? null : new Range(contents.getLong(), contents.getLong());
    }

    synchronized void raiseFlushed(long flushed) throws IOException {
        write(new Range(range.start(), flushed));
    }

    synchronized void raiseStart(long start) throws IOException {
        write(new Range(Math.max(start, range.start()), range.flushed()));
    }

    synchronized void set(Range next) throws IOException {
        write(next);
        sync();
    }

    /** Not synchronized, so that the flusher never waits behind this fsync. */
    void sync() throws IOException {
        if (unsynced) {
            unsynced = false;
            file.getFD().sync();
        }
    }

    @Override
    public void close() throws IOException {
        file.close();
    }

    private void write(Range next) throws IOException {
        file.seek(0);
        file.write(frame.frame(next.encode()));
        range = next;
        unsynced = true;
    }

    private static SmallFile frameIn(Path dir) {
        return new SmallFile(dir.resolve("flushed"), MAGIC);
    }
}
