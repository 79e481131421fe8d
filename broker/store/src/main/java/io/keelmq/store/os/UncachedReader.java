package io.keelmq.store.os;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/**
 * Reads that leave nothing in the page cache. Each opens its own descriptor, which is cheap beside a disk read: so no
 * file stays open, and an interrupt can close nothing that another thread uses.
 */
public final class UncachedReader {
    /** For a file that is neither cached nor written to. Elsewhere a direct read would make an append wait. */
    public static final long KEEP_NOTHING = Long.MAX_VALUE;

    private final DirectReads direct = new DirectReads();
    private final boolean mayGoDirect;
    private volatile ColdReadMode mode;

    public UncachedReader(ColdReadMode mode) {
        this.mode = NativeCalls.AVAILABLE ? mode : ColdReadMode.CACHED;
        this.mayGoDirect = mode == ColdReadMode.UNCACHED;
    }

    /** Fills what remains of {@code into}, or throws {@link EOFException}. */
    public void read(Path file, long offset, ByteBuffer into) throws IOException {
        read(file, offset, into, KEEP_NOTHING);
    }

    /** As {@link #read(Path, long, ByteBuffer)}, but what is cached from the file offset {@code keepFrom} on stays. */
    public void read(Path file, long offset, ByteBuffer into, long keepFrom) throws IOException {
        if (mode == ColdReadMode.CACHED) {
            readThroughCache(file, offset, into);
            return;
        }
        MemorySegment target = MemorySegment.ofBuffer(into);
        boolean goesDirect = mayGoDirect && keepFrom == KEEP_NOTHING && into.remaining() >= DirectReads.MIN_BYTES;
        if (goesDirect && direct.tryRead(file, offset, target)) {
            into.position(into.limit());
            return;
        }
        if (into.isDirect()) {
            readPastCache(file, offset, target, keepFrom);
        } else {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment staged = arena.allocate(target.byteSize());
                readPastCache(file, offset, staged, keepFrom);
                target.copyFrom(staged);
            }
        }
        into.position(into.limit());
    }

    private void readPastCache(Path file, long offset, MemorySegment into, long keepFrom) throws IOException {
        int fd = NativeCalls.openWithoutReadAhead(file);
        try {
            for (long done = 0; done < into.byteSize(); ) {
                long read = readOnce(fd, into.asSlice(done), offset + done, file);
                if (read == 0) {
                    throw endsEarly(file, offset + done);
                }
                done += read;
            }
            if (mode == ColdReadMode.EVICT) {
                long page = NativeCalls.PAGE_BYTES;
                long from = offset / page * page;
                long to = Math.min(Math.ceilDiv(offset + into.byteSize(), page), keepFrom / page) * page;
                NativeCalls.evict(fd, from, to - from);
            }
        } finally {
            NativeCalls.close(fd);
        }
    }

    private long readOnce(int fd, MemorySegment into, long offset, Path file) throws IOException {
        if (mode == ColdReadMode.UNCACHED) {
            long read = NativeCalls.readUncached(fd, into, offset, file);
            if (read >= 0) {
                return read;
            }
            mode = ColdReadMode.EVICT;
        }
        return NativeCalls.read(fd, into, offset, file);
    }

    private static void readThroughCache(Path file, long offset, ByteBuffer into) throws IOException {
        try (FileChannel channel = FileChannel.open(file)) {
            for (long at = offset; into.hasRemaining(); ) {
                int read = channel.read(into, at);
                if (read < 0) {
                    throw endsEarly(file, at);
                }
                at += read;
            }
        }
    }

    private static EOFException endsEarly(Path file, long offset) {
        return new EOFException(file + " ends before byte " + offset);
    }
}
