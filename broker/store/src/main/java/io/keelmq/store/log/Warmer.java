package io.keelmq.store.log;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Works ahead of the log's end, so that an append finds its segment allocated and its pages resident and locked.
 *
 * <p>Warm pages stay clean. Touching a whole segment would make the kernel write it out once as zeros, and double the
 * bytes that reach the device. Only for mapped appends, and only just ahead of them, are the write faults taken too.
 *
 * <p>A huge page is the cheapest to warm, but its fault holds a core until it is done: for milliseconds, in a virtual
 * machine whose host must first find the memory. So a chunk that there is time for is warmed in pieces, with pauses.
 *
 * <p>Warming fills a page with zeros, which a large write call then replaces without needing them. So while the log is
 * written in bulk, pages are only locked once they have been written.
 */
final class Warmer {
    private static final Logger LOG = LoggerFactory.getLogger(Warmer.class);
    private static final long IDLE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    /** If no chunk was needed for this long, there is time to spare for the next. */
    private static final long LEISURE_NANOS = TimeUnit.MILLISECONDS.toNanos(30);

    /** How long after a chunk was written in bulk the next ones are expected to be too. */
    private static final long BULK_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private static final long PIECE_PAUSE_NANOS = TimeUnit.MICROSECONDS.toNanos(500);
    private static final long WRITABLE_AHEAD_BYTES = 4L * Mapping.CHUNK_BYTES;

    private final Segments segments;
    private final Spares spares;
    private final LogConfig config;
    private final LongSupplier flushed;
    private final MemoryLock lock = new MemoryLock();
    private final Worker worker;

    /** The start of the segment that was open at the last step. */
    private long openStart;

    private long warmedNanos = System.nanoTime();
    private volatile long bulkUntilNanos = System.nanoTime();

    Warmer(Segments segments, Spares spares, LogConfig config, LongSupplier flushed, FailureLatch failureLatch) {
        this.segments = segments;
        this.spares = spares;
        this.config = config;
        this.flushed = flushed;
        LOG.info(
                "The hot window is {} MiB; up to {} MiB on either side of the log's end are kept warm",
                config.hotWindowBytes() >> 20,
                config.lockWindowBytes(config.segmentBytes()) >> 20);
        this.worker = new Worker("keelmq-log-warmer", this::step, failureLatch::trip);
    }

    Worker worker() {
        return worker;
    }

    /** A few large writes have just filled a chunk. Any thread. */
    void noteBulk() {
        if (config.appendMode() == AppendMode.PWRITE) {
            bulkUntilNanos = System.nanoTime() + BULK_NANOS;
        }
    }

    /** Starts over after a truncation. The worker must be paused. */
    void restart() {
        openStart = 0;
    }

    /** One chunk at a time, so that neither a roll nor a stop waits behind a long warming. */
    private long step() throws IOException {
        // Unflushed segments stay mapped, so a stalled disk must stop the supply.
        boolean mayGrow = segments.from(flushed.getAsLong()).size() < Segments.MAX_HOT;
        unlockBehind();
        boolean restocked = mayGrow && spares.restock();
        long pauseNanos = config.warm() ? warmNext() : IDLE_NANOS;
        return restocked ? 0 : pauseNanos;
    }

    /** The thread that locks also unlocks, so locked memory stays bounded however long the others wait for the disk. */
    private void unlockBehind() throws IOException {
        List<Segment> recent = segments.from(openStart);
        for (Segment segment : recent) {
            Mapping mapping = segment.mapping();
            if (mapping != null) {
                long behind = segment.offsetOf(segment.end()) - config.lockWindowBytes(segment.fileBytes());
                mapping.unlockBelow(segment.equals(recent.getLast()) ? behind : mapping.size());
            }
            openStart = segment.start();
        }
    }

    /** Takes one step, if any is due, and returns the pause before the next. */
    private long warmNext() {
        Segment last = segments.last();
        Mapping open = last == null ? null : last.mapping();
        long warmBytes = config.lockWindowBytes(last == null ? config.segmentBytes() : last.fileBytes());
        long passedBytes = 0;
        long pauseNanos = IDLE_NANOS;
        if (last != null && open != null) {
            int offset = last.offsetOf(last.end());
            if (System.nanoTime() - bulkUntilNanos < 0) {
                return open.warmChunkBelow(offset - offset % Mapping.CHUNK_BYTES, lock) ? 0 : IDLE_NANOS;
            }
            pauseNanos = warmNext(open, offset, WRITABLE_AHEAD_BYTES, warmBytes);
            passedBytes = last.fileBytes() - offset;
        }
        for (Spares.Spare spare : spares.ready()) {
            if (pauseNanos == IDLE_NANOS) {
                pauseNanos = warmNext(spare.mapping(), 0, WRITABLE_AHEAD_BYTES - passedBytes, warmBytes - passedBytes);
            }
            passedBytes += spare.mapping().size();
        }
        return pauseNanos;
    }

    private long warmNext(Mapping mapping, int offset, long writableBytes, long warmBytes) {
        if (config.appendMode() == AppendMode.MAPPED && mapping.dirtyChunkBetween(offset, offset + writableBytes)) {
            return 0;
        }
        if (System.nanoTime() - warmedNanos >= LEISURE_NANOS && mapping.loadPieceBelow(offset + warmBytes)) {
            return PIECE_PAUSE_NANOS;
        }
        if (!mapping.warmChunkBelow(offset + warmBytes, lock)) {
            return IDLE_NANOS;
        }
        warmedNanos = System.nanoTime();
        return 0;
    }
}
