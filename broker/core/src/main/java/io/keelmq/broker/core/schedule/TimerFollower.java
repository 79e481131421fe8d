package io.keelmq.broker.core.schedule;

import io.keelmq.broker.core.log.Routine;
import io.keelmq.broker.core.timer.ShardClock;
import io.keelmq.broker.core.timer.TimerIndex;
import io.keelmq.broker.core.timer.Timers;
import io.keelmq.store.Store;
import io.keelmq.store.StoreReader;
import io.keelmq.store.log.Entry;
import io.keelmq.store.log.Lease;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Feeds the committed log to the timer index, and has that sealed. It reads only around the entries that have timers, and
 * starts again from the log's start if the index is missing, damaged or of another history. The scheduler's thread.
 */
final class TimerFollower implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(TimerFollower.class);
    private static final int READ_BYTES = 256 << 10;
    /** Few, since each garbage collection copies the rows that are in memory while all traffic waits. */
    private static final int SEAL_ROWS = 16 << 10;

    private static final int MAX_UNSEALED_ROWS = 512 << 10;
    private static final long SEAL_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final Duration WRITER_PAUSE = Duration.ofSeconds(1);
    private static final Duration FLUSH_POLL = Duration.ofMillis(10);

    private final Store store;
    private final StoreReader reader;
    private final Timers timers;
    private final ShardClock clock;
    private final Executor logThread;
    private final Path directory;
    private final Routine writer = new Routine("keelmq-timer-index", "write the timer index", this::write);
    private volatile @Nullable TimerIndex index;
    private volatile long sealedPosition;
    private long sealedAtNanos = System.nanoTime();
    private long generation = -1;
    private boolean broken;

    TimerFollower(Store store, Timers timers, ShardClock clock, Executor logThread) {
        this.store = store;
        this.reader = store.reader();
        this.timers = timers;
        this.clock = clock;
        this.logThread = logThread;
        directory = store.derivedDirectory().resolve("timers");
    }

    void start() {
        writer.start();
    }

    /** The index, with all that was committed when this began. Null if the log has never had a timer, or is being cut. */
    @Nullable
    TimerIndex catchUp() throws IOException, InterruptedException {
        // A cut suspends the reader before it changes the generation, so what is read between two equal ones is sound.
        long seen = timers.generation();
        if (!reader.isServing() || timers.lastEntry() < 0) {
            return null;
        }
        long commit = store.commitPosition();
        int commitEpoch = store.epochAt(commit - 1);
        TimerIndex current = usableIndex(seen);
        current.tidy();
        while (current.position() < commit) {
            long next = timers.nextEntry(current.position());
            if (timers.generation() != seen) {
                return null;
            }
            if (next >= commit) {
                current.advance(commit, commitEpoch);
            } else {
                read(current, next, commit, seen);
            }
            sealIfDue(current);
        }
        // Called for its side effect: it drops the entries that have been read from the backlog.
        timers.nextEntry(current.position());
        sealIfDue(current);
        return current;
    }

    private TimerIndex usableIndex(long seen) {
        TimerIndex current = index;
        if (current == null && Files.exists(directory)) {
            try {
                current = TimerIndex.open(directory);
            } catch (IOException e) {
                LOG.info("Cannot use the timer index: {}", e.toString());
            }
        }
        long start = store.startPosition();
        if (current == null
                || broken
                || current.isDamaged()
                || current.position() < start
                || (seen != generation && !isOfThisLog(current))) {
            LOG.info("Building the timer index from {} MiB of log", (store.endPosition() - start) >> 20);
            if (current != null) {
                current.close();
            }
            current = new TimerIndex(directory, start);
            broken = false;
            sealedPosition = 0;
        }
        generation = seen;
        index = current;
        return current;
    }

    private boolean isOfThisLog(TimerIndex candidate) {
        return candidate.position() <= store.endPosition()
                && candidate.position() > store.startPosition()
                && store.epochAt(candidate.position() - 1) == candidate.epoch();
    }

    private void read(TimerIndex into, long from, long commit, long seen) throws IOException {
        int wanted = (int) Math.min(READ_BYTES, commit - from);
        try (Lease lease = reader.leaseEntries(from, wanted)) {
            ByteBuffer entries = lease == null ? readCold(from, wanted) : lease.bytes();
            long segmentStart = reader.segmentStart(from);
            if (timers.generation() != seen || segmentStart < 0) {
                throw new IOException("the log was cut while it was being read");
            }
            broken = true;
            for (int at = 0; at < entries.limit() && from + at < commit; at += Entry.length(entries, at)) {
                into.apply(Entry.payload(entries, at), from + at + Entry.payloadOffset(entries, at), segmentStart);
                into.advance(from + at + Entry.length(entries, at), Entry.epoch(entries, at));
            }
            broken = false;
        }
    }

    private ByteBuffer readCold(long from, int wanted) throws IOException {
        ByteBuffer entries = ByteBuffer.allocate(Math.max(wanted, reader.entryBytesCold(from)));
        int length = reader.readEntriesCold(from, entries);
        return entries.slice(0, length);
    }

    private void sealIfDue(TimerIndex current) throws IOException, InterruptedException {
        while (current.unsealedRows() >= SEAL_ROWS
                || (current.position() > sealedPosition && System.nanoTime() - sealedAtNanos >= SEAL_NANOS)) {
            if (current.seal()) {
                sealedPosition = current.position();
                sealedAtNanos = System.nanoTime();
                if (store.flushedPosition() < sealedPosition) {
                    logThread.execute(store::requestFlush);
                }
                writer.wake();
            } else if (current.unsealedRows() < MAX_UNSEALED_ROWS) {
                return;
            } else if (writer.trouble().isEmpty()) {
                Thread.sleep(FLUSH_POLL);
            } else {
                throw new IOException("the timer index cannot be written: " + writer.trouble());
            }
        }
    }

    /** A seal waits for the log's flush, or a power cut would leave an index that is ahead of its log, and useless. */
    private Duration write() throws IOException {
        TimerIndex current = index;
        if (current == null) {
            return WRITER_PAUSE;
        }
        if (current.maintain(position -> position <= store.flushedPosition(), clock.nowMillis())) {
            return Duration.ZERO;
        }
        return current.storedPosition() < sealedPosition ? FLUSH_POLL : WRITER_PAUSE;
    }

    /** Once the scheduler's thread has stopped. */
    @Override
    public void close() {
        writer.close();
        TimerIndex last = index;
        index = null;
        if (last != null) {
            last.close();
        }
    }
}
