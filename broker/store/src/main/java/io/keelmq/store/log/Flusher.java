package io.keelmq.store.log;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Forces the log to the disk: at intervals, and on request. One fsync serves every request made before it began,
 * which is the group commit.
 */
final class Flusher {
    /** A backlog is forced in pieces, so that a busy disk shows progress and is not taken for a stalled one. */
    private static final long PIECE_BYTES = 64 << 20;

    private static final long SMALL_FLUSH_BYTES = 64 << 10;
    /** So many small flushes in a row show that senders are waiting for each. */
    private static final int SMALL_FLUSH_RUN = 8;

    private final Segments segments;
    private final SegmentFiles files;
    private final FlushMark mark;
    private final LogConfig config;
    private final LogListener listener;
    private final FailureLatch failureLatch;
    private final Worker worker;
    private final AtomicBoolean requested = new AtomicBoolean();

    private volatile long flushed;
    private volatile boolean flushing;
    private volatile long progressNanos;
    private volatile int smallFlushesInARow;
    private long lastBeganNanos = System.nanoTime();

    Flusher(
            Segments segments,
            SegmentFiles files,
            FlushMark mark,
            LogConfig config,
            LogListener listener,
            FailureLatch failureLatch) {
        this.segments = segments;
        this.files = files;
        this.mark = mark;
        this.config = config;
        this.listener = listener;
        this.failureLatch = failureLatch;
        this.flushed = segments.end();
        this.worker = new Worker("keelmq-log-flusher", this::step, failureLatch::trip);
    }

    Worker worker() {
        return worker;
    }

    long flushed() {
        return flushed;
    }

    /** Whether the log is being forced a few bytes at a time, so that an fsync's own cost is what counts. */
    boolean isFlushingSmallPieces() {
        return smallFlushesInARow == SMALL_FLUSH_RUN && segments.end() - flushed < SMALL_FLUSH_BYTES;
    }

    long stallNanos() {
        return flushing ? Math.max(0, System.nanoTime() - progressNanos) : 0;
    }

    void request() {
        requested.set(true);
        worker.wake();
    }

    /** Flushes on the calling thread. */
    void flushNow() {
        worker.pause();
        try {
            flush();
        } finally {
            worker.resume();
        }
    }

    /** Durably records the log's range, before a truncation or after a reset. The worker must be paused. */
    void restate(long start, long position) throws IOException {
        mark.set(new FlushMark.Range(start, position));
        flushed = position;
    }

    private long step() {
        long intervalNanos = config.flushInterval().toNanos();
        boolean due = System.nanoTime() - lastBeganNanos >= intervalNanos;
        if (requested.getAndSet(false) || (due && segments.end() > flushed)) {
            flush();
        } else if (due) {
            return intervalNanos;
        }
        return intervalNanos - (System.nanoTime() - lastBeganNanos);
    }

    private void flush() {
        failureLatch.check();
        long end = segments.end();
        if (end > flushed) {
            lastBeganNanos = System.nanoTime();
            progressNanos = lastBeganNanos;
            flushing = true;
            try {
                force(flushed, end);
                mark.raiseFlushed(end);
            } catch (IOException | UncheckedIOException e) {
                throw failureLatch.tripped(
                        new IOException("cannot flush " + files.logDir() + ": " + e.getMessage(), e));
            } finally {
                flushing = false;
            }
            listener.onSynced(System.nanoTime() - lastBeganNanos);
            smallFlushesInARow =
                    end - flushed < SMALL_FLUSH_BYTES ? Math.min(smallFlushesInARow + 1, SMALL_FLUSH_RUN) : 0;
            flushed = end;
        }
        listener.onFlushed();
    }

    private void force(long from, long to) throws IOException {
        boolean rolled = false;
        for (Segment segment : segments.from(from)) {
            long first = Math.max(from, segment.start());
            long last = Math.min(to, segment.end());
            if (first < last) {
                rolled |= first == segment.start();
                config.faults().beforeSync(segment.named());
                long padded = Math.max(last, segment.paddedEnd());
                for (long at = first; at < padded; at += PIECE_BYTES) {
                    segment.force(at, Math.min(padded, at + PIECE_BYTES));
                    progressNanos = System.nanoTime();
                }
            }
        }
        if (rolled) {
            files.syncNames();
        }
    }
}
