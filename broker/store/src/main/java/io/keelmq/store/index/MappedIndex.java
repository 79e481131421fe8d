package io.keelmq.store.index;

import static io.keelmq.store.index.IndexLayout.PAGE_BYTES;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** The mapping of a recent index file. Readers count themselves in, so that it is never unmapped under one. */
final class MappedIndex {
    /** How long one {@code mincore} call vouches for the file. */
    private static final long RESIDENCY_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private static final long UNMAP_RETRY_NANOS = 100_000;
    private static final int UNMAPPED = -1;

    private final Arena arena;
    private final MemorySegment memory;
    private final ByteBuffer bytes;
    private final AtomicInteger readers = new AtomicInteger();
    private volatile long checkedAtNanos = System.nanoTime() - RESIDENCY_NANOS;
    private volatile boolean resident = true;

    private MappedIndex(Arena arena, MemorySegment memory) {
        this.arena = arena;
        this.memory = memory;
        this.bytes = memory.asByteBuffer();
    }

    @SuppressWarnings("MustBeClosedChecker") // unmap() closes the arena.
    static MappedIndex map(Path path, long length) throws IOException {
        Arena arena = Arena.ofShared();
        try (FileChannel channel = FileChannel.open(path)) {
            return new MappedIndex(arena, channel.map(FileChannel.MapMode.READ_ONLY, 0, length, arena));
        } catch (IOException e) {
            arena.close();
            throw e;
        }
    }

    /** Counts a reader in, if every page is in memory. */
    boolean enter() {
        if (readers.getAndUpdate(count -> count == UNMAPPED ? count : count + 1) == UNMAPPED) {
            return false;
        }
        long now = System.nanoTime();
        if (now - checkedAtNanos >= RESIDENCY_NANOS) {
            resident = memory.isLoaded();
            checkedAtNanos = now;
        }
        if (resident) {
            return true;
        }
        leave();
        return false;
    }

    void leave() {
        readers.decrementAndGet();
    }

    /** A copy, because a file that someone truncates faults in checksum code fatally, but in a copy recoverably. */
    ByteBuffer copyPage(int number, ByteBuffer into) {
        return into.put(0, bytes, number * PAGE_BYTES, PAGE_BYTES);
    }

    boolean wasFoundEvicted() {
        return !resident;
    }

    /** Index thread: waits for the disk. */
    void load() {
        memory.load();
        resident = memory.isLoaded();
    }

    /** Index thread. A reader stays for one search in memory, so the wait is short. */
    void unmap() {
        while (!readers.compareAndSet(0, UNMAPPED)) {
            LockSupport.parkNanos(UNMAP_RETRY_NANOS);
        }
        arena.close();
    }
}
