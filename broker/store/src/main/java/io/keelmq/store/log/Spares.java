package io.keelmq.store.log;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Segment files that are allocated, mapped and open before the log needs them. The warmer makes them and the log
 * thread takes them; the lock between the two is never held across a call to the disk.
 */
final class Spares {
    private static final Logger LOG = LoggerFactory.getLogger(Spares.class);
    /** Small segments fill faster than a thread is scheduled, so several are kept: up to this much in all. */
    private static final long SMALL_STOCK_BYTES = 16 << 20;

    private static final int MAX_STOCK = 8;
    private static final long MAX_WAIT_SECONDS = 30;

    record Spare(Path file, Mapping mapping, SegmentWriter writer) {
        void discard() throws IOException {
            writer.close();
            mapping.orphan();
            Files.deleteIfExists(file);
        }
    }

    private final SegmentFiles files;
    private final LogConfig config;
    private final Deque<Spare> ready = new ArrayDeque<>();
    private volatile long wantedBytes;
    private volatile @Nullable IOException failure;
    private long failureCount;

    Spares(SegmentFiles files, LogConfig config) {
        this.files = files;
        this.config = config;
        this.wantedBytes = config.segmentBytes();
    }

    /** Sets the size of the next segments: a slave's follow its master's. True if that is a change. */
    boolean want(long fileBytes) {
        if (wantedBytes == fileBytes) {
            return false;
        }
        wantedBytes = fileBytes;
        return true;
    }

    /** Why the last allocation failed, until one succeeds. */
    @Nullable
    IOException failure() {
        return failure;
    }

    synchronized List<Spare> ready() {
        return List.copyOf(ready);
    }

    /** How many of the wanted size can be taken at once. */
    synchronized int count() {
        return hasWanted() ? ready.size() : 0;
    }

    /** Takes one of the wanted size. If none is ready, waits for the outcome of the warmer's next attempt. */
    synchronized Spare take() throws IOException {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(MAX_WAIT_SECONDS);
        long failuresBefore = failureCount;
        while (!hasWanted()) {
            IOException cause = failure;
            // The first failure may be of an attempt that began before space was freed.
            if (cause != null && failureCount > failuresBefore + 1) {
                throw new IOException(cause.getMessage(), cause);
            }
            long leftNanos = deadline - System.nanoTime();
            if (leftNanos <= 0) {
                throw new IOException("the disk gave no new segment within " + MAX_WAIT_SECONDS + " s");
            }
            try {
                TimeUnit.NANOSECONDS.timedWait(this, leftNanos);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException("interrupted while waiting for a new segment");
            }
        }
        return ready.removeFirst();
    }

    /** Makes one more if the stock is short, and says whether it did. */
    boolean restock() throws IOException {
        long fileBytes = wantedBytes;
        for (Spare unwanted = pollOtherThan(fileBytes); unwanted != null; unwanted = pollOtherThan(fileBytes)) {
            unwanted.discard();
        }
        int stock = ready().size();
        if (stock >= Math.clamp(SMALL_STOCK_BYTES / fileBytes, 1, MAX_STOCK)) {
            return false;
        }
        Path file = files.nextSpare();
        try {
            config.faults().beforeAllocate(file);
            boolean reserved = SegmentFiles.allocate(file, fileBytes);
            add(open(file, fileBytes, reserved));
            return true;
        } catch (IOException e) {
            Files.deleteIfExists(file);
            fail(e);
            return false;
        }
    }

    void discardAll() throws IOException {
        for (Spare spare = pollOtherThan(0); spare != null; spare = pollOtherThan(0)) {
            spare.discard();
        }
    }

    private Spare open(Path file, long fileBytes, boolean reserved) throws IOException {
        SegmentWriter writer = SegmentWriter.open(file, config.appendMode(), reserved);
        try {
            return new Spare(file, Mapping.open(file, fileBytes, config.appendMode()), writer);
        } catch (IOException e) {
            writer.close();
            throw e;
        }
    }

    private boolean hasWanted() {
        return !ready.isEmpty() && ready.getFirst().mapping().size() == wantedBytes;
    }

    private synchronized @Nullable Spare pollOtherThan(long fileBytes) {
        return ready.isEmpty() || ready.getFirst().mapping().size() == fileBytes ? null : ready.removeFirst();
    }

    private synchronized void add(Spare spare) {
        failure = null;
        ready.addLast(spare);
        notifyAll();
    }

    private void fail(IOException cause) {
        if (failure == null) {
            LOG.warn("No further segment until space is freed: {}", cause.getMessage());
        }
        synchronized (this) {
            failure = cause;
            failureCount++;
            notifyAll();
        }
    }
}
