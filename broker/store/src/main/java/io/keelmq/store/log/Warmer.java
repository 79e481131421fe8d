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
 */
final class Warmer {
    private static final Logger LOG = LoggerFactory.getLogger(Warmer.class);
    private static final long IDLE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final long WRITABLE_AHEAD_BYTES = 4L * Mapping.CHUNK_BYTES;

    private final Segments segments;
    private final Spares spares;
    private final LogConfig config;
    private final LongSupplier flushed;
    private final MemoryLock lock = new MemoryLock();
    private final Worker worker;

    /** The start of the segment that was open at the last step. */
    private long openStart;

    Warmer(Segments segments, Spares spares, LogConfig config, LongSupplier flushed, Fuse fuse) {
        this.segments = segments;
        this.spares = spares;
        this.config = config;
        this.flushed = flushed;
        LOG.info(
                "The hot window is {} MiB; up to {} MiB on either side of the log's end are kept warm",
                config.hotWindowBytes() >> 20,
                config.lockWindowBytes(config.segmentBytes()) >> 20);
        this.worker = new Worker("keelmq-log-warmer", this::step, fuse::blow);
    }

    Worker worker() {
        return worker;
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
        boolean worked = mayGrow && spares.restock();
        worked |= config.warm() && warmChunk();
        return worked ? 0 : IDLE_NANOS;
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

    private boolean warmChunk() {
        Segment last = segments.last();
        Mapping open = last == null ? null : last.mapping();
        long warmBytes = config.lockWindowBytes(last == null ? config.segmentBytes() : last.fileBytes());
        long passedBytes = 0;
        if (last != null && open != null) {
            int offset = last.offsetOf(last.end());
            if (warmChunk(open, offset, WRITABLE_AHEAD_BYTES, warmBytes)) {
                return true;
            }
            passedBytes = last.fileBytes() - offset;
        }
        for (Spares.Spare spare : spares.ready()) {
            if (warmChunk(spare.mapping(), 0, WRITABLE_AHEAD_BYTES - passedBytes, warmBytes - passedBytes)) {
                return true;
            }
            passedBytes += spare.mapping().size();
        }
        return false;
    }

    private boolean warmChunk(Mapping mapping, int offset, long writableBytes, long warmBytes) {
        return (config.appendMode() == AppendMode.MAPPED && mapping.dirtyChunkBetween(offset, offset + writableBytes))
                || mapping.warmChunkBelow(offset + warmBytes, lock);
    }
}
