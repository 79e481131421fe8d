package io.keelmq.store.log;

import io.keelmq.store.os.UncachedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The one log that all queues append to: a gapless stream of {@link Entry entries}, addressed by byte position.
 *
 * <p>One thread at a time, the log thread, may append, truncate, drop and close; disk trouble reaches it as an
 * {@link UncheckedIOException}. Any thread may read. A read waits for the disk only if its name says Cold.
 */
public final class CommitLog implements Closeable {
    private final LogConfig config;
    private final LogDirectory directory;
    private final boolean stoppedCleanly;
    private final SegmentFiles files;
    private final Segments segments;
    private final FlushMark mark;
    private final FailureLatch failureLatch;
    private final Spares spares;
    private final Flusher flusher;
    private final Sweeper sweeper;
    private final List<Worker> workers;
    private final Appender appender;
    private final Truncation truncation;
    private final HotReader hot;
    private final ColdReader cold;
    private final EntryPatcher patcher;
    private @Nullable LogDamagedException blockingDamage;
    private final AtomicBoolean closed = new AtomicBoolean();

    private CommitLog(
            LogConfig config, LogListener listener, LogDirectory directory, SegmentFiles files, Recovery.Result found)
            throws IOException {
        this.config = config;
        this.directory = directory;
        this.files = files;
        stoppedCleanly = found.stoppedCleanly();
        segments = found.segments();
        mark = new FlushMark(directory.path(), new FlushMark.Range(segments.start(), segments.end()));
        failureLatch = new FailureLatch(listener);
        spares = new Spares(files, config);
        flusher = new Flusher(segments, files, mark, config, listener, failureLatch);
        sweeper = new Sweeper(segments, mark, config, flusher::flushed, failureLatch);
        Warmer warmer = new Warmer(segments, spares, config, flusher::flushed, failureLatch);
        workers = List.of(flusher.worker(), sweeper.worker(), warmer.worker());
        Runnable wakeWorkers = () -> {
            warmer.worker().wake();
            sweeper.worker().wake();
        };
        appender = new Appender(segments, files, spares, config, flusher, wakeWorkers, warmer::noteBulk, failureLatch);
        truncation = new Truncation(segments, files, flusher, sweeper, warmer);
        hot = new HotReader(segments, sweeper::freshStart);
        cold = new ColdReader(segments, new UncachedReader(config.coldReadMode()));
        patcher = new EntryPatcher(segments, files, cold);
    }

    /**
     * Locks the directory, cuts a torn tail and makes the rest durable. It does not wait for warming, and it opens
     * on a full disk.
     *
     * @throws LogDamagedException if flushed bytes are found missing or wrong; no file has been changed then
     */
    public static CommitLog open(LogConfig config, LogListener listener) throws IOException {
        return open(config, listener, false);
    }

    /**
     * As {@link #open(LogConfig, LogListener)}, but if the caller can mend it, a damaged log is opened
     * too: see {@link #blockingDamage}.
     */
    public static CommitLog open(LogConfig config, LogListener listener, boolean canMend) throws IOException {
        LogDirectory directory = LogDirectory.lock(config.dir());
        CommitLog log = null;
        try {
            SegmentFiles files = new SegmentFiles(directory.path());
            Recovery recovery = new Recovery(directory, files, new SegmentInventory(directory.path(), files));
            Recovery.Result found = canMend ? recovery.runDespiteDamage() : recovery.run();
            log = new CommitLog(config, listener, directory, files, found);
            log.start(found);
            return log;
        } catch (IOException | RuntimeException e) {
            try (Closeable _ = log == null ? directory::unlock : log::abandon) {
                throw e;
            }
        }
    }

    private void start(Recovery.Result found) throws IOException {
        blockingDamage = found.damage();
        if (blockingDamage != null) {
            return;
        }
        segments.setHotStart(segments.hotStartFor(config, segments.end()));
        for (Segment segment : segments.from(segments.hotStart())) {
            if (segment.freeBytes() >= 0) {
                segment.setMapping(Mapping.open(segment.named(), segment.fileBytes(), config.appendMode()));
            }
        }
        appender.resume(found.last());
        spares.restock();
        workers.forEach(Worker::start);
    }

    /** Damage that keeps the log from taking entries. Until it is mended, the log can only be read cold, patched and cut. */
    public @Nullable LogDamagedException blockingDamage() {
        return blockingDamage;
    }

    /** Looks again whether a log that was opened with {@link #blockingDamage} can be used. */
    public void recoverAgain() throws IOException {
        if (blockingDamage != null) {
            Recovery.Result found =
                    new Recovery(directory, files, new SegmentInventory(directory.path(), files)).runDespiteDamage();
            segments.replaceWith(found.segments());
            flusher.restate(segments.start(), segments.end());
            start(found);
        }
    }

    public EntryPatcher patcher() {
        return patcher;
    }

    /** The next point after a damaged entry from which the log goes on: an intact entry, or the end. Log thread. */
    public ChainPoint nextAfterDamageCold(long position) throws IOException {
        ChainPoint next = patcher.nextIntact(position, segments.end());
        return next != null
                ? next
                : new ChainPoint(segments.end(), appender.last().crc());
    }

    public LogDirectory directory() {
        return directory;
    }

    /** Whether the directory is new, or surely holds all that its last user appended. */
    public boolean stoppedCleanly() {
        return stoppedCleanly;
    }

    public long startPosition() {
        return segments.start();
    }

    public long endPosition() {
        return segments.end();
    }

    public long flushedPosition() {
        return flusher.flushed();
    }

    /** Bytes below this position have left the hot window, and can be read only cold. */
    public long hotStartPosition() {
        return segments.hotStart();
    }

    public long hotWindowStart() {
        return config.hotWindowStart(endPosition());
    }

    public long hotWindowBytes() {
        return config.hotWindowBytes();
    }

    /** The longest entry that {@link #append} writes. A master's may be up to {@link Entry#MAX_BYTES}. */
    public int maxEntryBytes() {
        return appender.maxEntryBytes();
    }

    public int maxPayloadBytes() {
        return maxEntryBytes() - Entry.MAX_OVERHEAD_BYTES;
    }

    /** Where the bytes that are locked in memory begin, or {@code Long.MAX_VALUE} if there are none. */
    public long lockedStart() {
        for (Segment segment : segments.from(segments.hotStart())) {
            if (segment.mapping() instanceof Mapping mapping && mapping.lockedBytes() > 0) {
                return segment.start() + mapping.lockedFrom();
            }
        }
        return Long.MAX_VALUE;
    }

    public long lockedBytes() {
        long bytes = 0;
        for (Segment segment : segments.from(segments.hotStart())) {
            Mapping mapping = segment.mapping();
            bytes += mapping == null ? 0 : mapping.lockedBytes();
        }
        return bytes
                + spares.ready().stream()
                        .mapToLong(spare -> spare.mapping().lockedBytes())
                        .sum();
    }

    /** For how long the fsync in progress has run; 0 if there is none. */
    public long flushStallNanos() {
        return flusher.stallNanos();
    }

    /** Why no further segment can be allocated, usually a full disk. The warmer keeps trying. */
    public @Nullable IOException allocationFailure() {
        return spares.failure();
    }

    /** Oldest first. */
    public List<SegmentInfo> segments() {
        return segments.all().stream().map(Segment::info).toList();
    }

    /** Where the segment that holds a position starts, or -1 if none does. */
    public long segmentStart(long position) {
        Segment segment = segments.holding(position);
        return segment == null ? -1 : segment.start();
    }

    /** Where the segment that holds a position ends so far, or -1 if none does. */
    public long segmentEnd(long position) {
        Segment segment = segments.holding(position);
        return segment == null ? -1 : segment.end();
    }

    /** Whether a payload of this size can be appended without waiting for a segment. Log thread. */
    public boolean hasRoom(int payloadBytes) {
        return appender.hasRoom(payloadBytes);
    }

    /** The space that is allocated and not yet written. Log thread. */
    public long roomBytes() {
        return appender.roomBytes();
    }

    /** The longest payload that the open segment can take; negative if none. Log thread. */
    public long openRoomBytes() {
        return appender.freeBytes() - Entry.MIN_BYTES;
    }

    /**
     * Appends the remaining bytes of the buffers, which it leaves as they are, as one entry, and returns its position.
     * Without {@link #hasRoom} it waits for the warmer, and throws, having appended nothing, if the disk is full.
     */
    public long append(int epoch, ByteBuffer... records) {
        beforeChange();
        return appender.append(epoch, records);
    }

    /**
     * Appends a master's entries as they are, and rolls where the master did. If the disk is full at a roll, the
     * entries before it stay.
     *
     * @throws IllegalArgumentException unless all are intact and continue this log; none is appended then
     */
    public void appendReplicated(ByteBuffer entries) {
        beforeChange();
        appender.appendReplicated(entries);
    }

    /** Has the next {@link #append} that finds a spare ready start a segment, so that a quiet log can expire. */
    public void rollSoon() {
        appender.rollSoon();
    }

    /** The level that the segments started from now on declare: the log's, which may be below this build's. */
    public void setFormatLevel(int level) {
        appender.setFormatLevel(level);
    }

    /** Where the payload of the entry just appended starts. Log thread. */
    public long lastPayloadPosition() {
        return appender.lastPayloadPosition();
    }

    /** Of the last entry, or 0 in an empty log. Log thread. */
    public long lastAppendTime() {
        return appender.last().appendTime();
    }

    /** Of the last entry, or 0 in an empty log. Log thread. */
    public int lastEpoch() {
        return appender.last().epoch();
    }

    /** Has all that is appended flushed soon, and the listener told. */
    public void requestFlush() {
        flusher.request();
    }

    /** Returns when all that is appended is durable. */
    public void flush() {
        checkOpen();
        flusher.flushNow();
    }

    /** Durably removes all from an entry boundary on. Leases that are held keep their bytes. */
    public void truncate(long position) {
        checkOpen();
        if (position == segments.end()) {
            return;
        }
        PreviousEntry link = cold.linkAt(position);
        whileWorkersPause(() -> {
            truncation.cutAt(position);
            resume(link);
        });
    }

    /** Durably empties the log, which goes on at {@code start}: a position at which the master starts a segment. */
    public void reset(long start) {
        if (start < 0) {
            throw new IllegalArgumentException("a log cannot start at the negative position " + start);
        }
        whileWorkersPause(() -> {
            truncation.cutAt(segments.start());
            truncation.moveTo(start);
            resume(PreviousEntry.NONE);
        });
    }

    private void resume(PreviousEntry last) throws IOException {
        if (blockingDamage == null) {
            appender.resume(last);
        }
    }

    /** Drops the flushed segments that lie wholly below a position, but never the last. Their files go soon after. */
    public void dropBelow(long position) {
        checkOpen();
        List<Segment> dropped = segments.removeBelow(Math.min(position, flusher.flushed()));
        if (!dropped.isEmpty()) {
            sweeper.expire(dropped);
        }
    }

    /** Unless the disk is short of space, as it is at first taken to be, dropped segments are freed gradually. */
    public void setSpaceIsShort(boolean isShort) {
        sweeper.setSpaceIsShort(isShort);
    }

    /** Null unless the bytes are in one segment, in the hot window and resident. */
    public @Nullable Lease lease(long position, int length) {
        return hot.lease(position, length);
    }

    /** As {@link #lease}, for the whole entries from a position that fit in {@code maxBytes}, and at least one. */
    public @Nullable Lease leaseEntries(long position, int maxBytes) {
        return hot.leaseEntries(position, maxBytes);
    }

    /**
     * Fills what remains of a buffer, best a direct one, unverified. It neither adds to the page cache nor evicts.
     *
     * @throws PositionGoneException if the log does not hold all those bytes
     */
    public void readCold(long position, ByteBuffer into) throws IOException {
        cold.read(position, into);
    }

    /** Reads whole, verified entries, up to the end of their segment. Returns their length: 0 if not one fits. */
    public int readEntriesCold(long position, ByteBuffer into) throws IOException {
        return cold.readEntries(position, into);
    }

    public int entryBytesCold(long entryPosition) throws IOException {
        return Entry.length(cold.header(entryPosition), 0);
    }

    public long appendTimeCold(long entryPosition) throws IOException {
        return Entry.appendTime(cold.header(entryPosition), 0);
    }

    /** Whether the log starts, or an intact entry ends, at a position. */
    public boolean isEntryBoundaryCold(long position) throws IOException {
        return position == segments.start() || cold.entryBefore(position) != null;
    }

    /** Throws {@link LogDamagedException} if the entry around a position, or one before it in its segment, is damaged. */
    public void verifyCold(long position) throws IOException {
        cold.verifyThrough(position);
    }

    /** Scans, cold, the entries that start from the boundary {@code from} and below {@code to}. */
    public EntryScanner scan(long from, long to) {
        return cold.scan(from, to);
    }

    /** Flushes, and marks the stop as clean. Leases that are still held stay valid. */
    @Override
    public void close() throws IOException {
        if (closed.getAndSet(true)) {
            return;
        }
        workers.forEach(Worker::stop);
        try (Closeable _ = this::release) {
            spares.discardAll();
            if (!failureLatch.hasFailed()) {
                flusher.flushNow();
                sweeper.deleteExpired();
                mark.sync();
                // Merely opening and closing a log that a power cut shortened must not make it trusted again.
                if (stoppedCleanly || appender.hasAppended()) {
                    directory.markCleanStop(segments.end());
                }
            }
        } catch (UncheckedIOException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    /** Lets go of the directory as a killed process would: nothing is flushed, and the stop is unclean. */
    public void abandon() throws IOException {
        if (!closed.getAndSet(true)) {
            workers.forEach(Worker::stop);
            release();
        }
    }

    private void release() throws IOException {
        try (Closeable _ = directory::unlock;
                mark) {
            appender.closeWriter();
            spares.discardAll();
            sweeper.release();
        }
    }

    private interface DiskChange {
        void run() throws IOException;
    }

    private void whileWorkersPause(DiskChange change) {
        beforeChange();
        boolean interrupted = Thread.interrupted();
        workers.forEach(Worker::pause);
        try {
            change.run();
        } catch (IOException e) {
            throw failureLatch.tripped(e);
        } finally {
            workers.forEach(Worker::resume);
            workers.forEach(Worker::wake);
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void beforeChange() {
        checkOpen();
        failureLatch.check();
        try {
            directory.forgetCleanStop();
        } catch (IOException e) {
            throw failureLatch.tripped(e);
        }
    }

    private void checkOpen() {
        if (closed.get()) {
            throw new IllegalStateException("the CommitLog in " + directory.path() + " is closed");
        }
    }
}
