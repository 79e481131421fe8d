package io.keelmq.store.log;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.keelmq.store.os.NativeCalls;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A segment file in memory. Each page passes, in order, from untouched to warm and locked, to written, to unlocked, to
 * evicted. The warmer and the sweeper move those boundaries under this object's lock; readers and the log thread never
 * take it.
 */
final class Mapping {
    /** The unit of warming, locking and eviction. It is the largest folio, which the kernel evicts whole or not at all. */
    static final int CHUNK_BYTES = 2 << 20;

    private static final int PIECE_BYTES = 64 << 10;
    private static final Logger LOG = LoggerFactory.getLogger(Mapping.class);

    private final Arena arena;
    private final MemorySegment memory;
    private final ByteBuffer readOnly;
    private final int size;
    private final Pins pins;

    private volatile FileChannel channel;
    private volatile int lockedFrom;
    private volatile int lockedTo;
    private volatile boolean orphaned;
    private int warmTo;
    private int loadedTo;
    private int writableTo;
    private int evictedTo;
    private boolean unmapped;

    private Mapping(Arena arena, MemorySegment memory, FileChannel channel) {
        this.arena = arena;
        this.memory = memory;
        this.readOnly = memory.asByteBuffer().asReadOnlyBuffer();
        this.size = (int) memory.byteSize();
        this.pins = new Pins(size);
        this.channel = channel;
    }

    @SuppressWarnings("MustBeClosedChecker") // tryUnmap() closes the arena.
    static Mapping open(Path file, long bytes, AppendMode mode) throws IOException {
        Arena arena = Arena.ofShared();
        try (FileChannel writable = FileChannel.open(file, READ, WRITE)) {
            MemorySegment memory = writable.map(FileChannel.MapMode.READ_WRITE, 0, bytes, arena);
            // A store through a mapping dirties its whole folio, and each fsync would write all of a large one again.
            // A write call dirties only its own blocks, and large folios are far cheaper to warm, lock and evict.
            // Either way the kernel must not read ahead, or it would set the pace of warming.
            boolean advised = NativeCalls.adviseRandom(memory)
                    && (mode == AppendMode.MAPPED || NativeCalls.adviseHugePages(memory));
            if (!advised) {
                LOG.debug("The kernel chooses the folio size of {}", file);
            }
            return new Mapping(arena, memory, FileChannel.open(file));
        } catch (IOException | RuntimeException e) {
            arena.close();
            throw e;
        }
    }

    int size() {
        return size;
    }

    Pins pins() {
        return pins;
    }

    /** The whole file. Use absolute reads only, and only while pinned. */
    ByteBuffer bytes() {
        return readOnly;
    }

    FileChannel channel() {
        return channel;
    }

    /** Replaces the channel if an interrupted {@code transferTo} closed it. */
    synchronized void reopenChannel(Path file) throws IOException {
        if (!unmapped && !channel.isOpen()) {
            channel = FileChannel.open(file);
        }
    }

    void put(int offset, ByteBuffer source) {
        MemorySegment.copy(MemorySegment.ofBuffer(source), 0, memory, offset, source.remaining());
    }

    /** Forces a range, however it was written. Forcing the whole file would also write the zeros dirtied ahead. */
    void force(int from, int to) {
        range(from, to).force();
    }

    boolean isLocked(int from, int to) {
        return to <= lockedTo && from >= lockedFrom;
    }

    boolean isResident(int from, int to) {
        return range(from, to).isLoaded();
    }

    int lockedFrom() {
        return lockedFrom;
    }

    long lockedBytes() {
        return Math.max(0, lockedTo - lockedFrom);
    }

    /** Faults in, and locks if it may, one more chunk below {@code offset}. False if there was none left. */
    synchronized boolean warmChunkBelow(long offset, MemoryLock lock) {
        if (warmTo >= Math.min(offset, size)) {
            return false;
        }
        int to = chunkEnd(warmTo);
        MemorySegment chunk = range(warmTo, to);
        if (lockedTo == warmTo && lock.tryLock(chunk)) {
            lockedTo = to;
        } else if (!NativeCalls.faultIn(chunk)) {
            chunk.load();
        }
        warmTo = to;
        return true;
    }

    /** Faults in, as small pages, a piece of the chunk that is to be warmed next. False if none of it was left. */
    synchronized boolean loadPieceBelow(long offset) {
        int from = Math.max(loadedTo, warmTo);
        if (warmTo >= Math.min(offset, size) || from == chunkEnd(warmTo)) {
            return false;
        }
        loadedTo = Math.min(from + PIECE_BYTES, chunkEnd(warmTo));
        range(from, loadedTo).load();
        return true;
    }

    /** Takes the write faults of one more chunk between two offsets. False if there was none left. */
    synchronized boolean dirtyChunkBetween(int from, long to) {
        int start = Math.max(writableTo, from / NativeCalls.PAGE_BYTES * NativeCalls.PAGE_BYTES);
        if (start >= Math.min(to, warmTo) || unmapped) {
            return false;
        }
        writableTo = chunkEnd(start);
        return NativeCalls.faultInWritable(range(start, writableTo));
    }

    /** Unlocks the whole chunks below an offset, which are then never warmed. */
    synchronized void unlockBelow(long offset) throws IOException {
        int to = wholeChunks(offset);
        int from = lockedFrom;
        if (to <= from) {
            return;
        }
        lockedFrom = to;
        if (lockedTo > from) {
            NativeCalls.unlock(range(from, Math.min(to, lockedTo)));
        }
        lockedTo = Math.max(lockedTo, to);
        warmTo = Math.max(warmTo, to);
    }

    /** Refuses new leases below an offset, and takes what none holds there out of the page cache. */
    synchronized void evictBelow(int offset, Path file) throws IOException {
        pins.raiseFloor(offset);
        int to = Math.min(wholeChunks(offset), pins.lowest());
        if (to > evictedTo) {
            unlockBelow(to);
            if (NativeCalls.dropPageTables(range(evictedTo, to))) {
                NativeCalls.evict(file, evictedTo, to - evictedTo);
            }
            evictedTo = to;
        }
    }

    /** Makes an offset the place where appends, and so warming, go on. */
    synchronized void resumeAt(int offset) throws IOException {
        unlockBelow(size);
        int from = wholeChunks(offset);
        lockedTo = from;
        lockedFrom = from;
        warmTo = from;
        loadedTo = from;
        writableTo = from;
        evictedTo = Math.min(evictedTo, from);
        pins.lowerFloor(offset);
    }

    /** Refuses new leases, and unmaps unless one is still held. Epoll gives the kernel raw addresses: hence the count. */
    synchronized boolean tryUnmap() throws IOException {
        pins.raiseFloor(size);
        if (!unmapped) {
            unlockBelow(size);
            if (pins.lowest() != Pins.NONE) {
                return false;
            }
            unmapped = true;
            arena.close();
            channel.close();
        }
        return true;
    }

    /** Unmaps now or after the last lease, for when there is no sweeper left to do it. */
    void orphan() throws IOException {
        orphaned = true;
        tryUnmap();
    }

    void unpin(int offset) {
        pins.remove(offset);
        if (orphaned && pins.lowest() == Pins.NONE) {
            Thread.startVirtualThread(() -> {
                try {
                    tryUnmap();
                } catch (IOException e) {
                    LOG.warn("Cannot unmap a segment of a closed log", e);
                }
            });
        }
    }

    private MemorySegment range(int from, int to) {
        return memory.asSlice(from, to - from);
    }

    private int chunkEnd(int offset) {
        return (int) Math.min(size, (offset / CHUNK_BYTES + 1L) * CHUNK_BYTES);
    }

    private int wholeChunks(long offset) {
        return offset >= size ? size : (int) (Math.max(0, offset) / CHUNK_BYTES * CHUNK_BYTES);
    }
}
