package io.keelmq.store;

import io.keelmq.store.checkpoint.Chunks;
import io.keelmq.store.checkpoint.NextOffsetsRecord;
import io.keelmq.store.checkpoint.StoreRecord;
import io.keelmq.store.log.ChainPoint;
import io.keelmq.store.log.CommitLog;
import io.keelmq.store.log.Entry;
import io.keelmq.store.log.EntryPatcher;
import io.keelmq.store.log.LogDamagedException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Mends a running store's log in place, and serves other replicas' mending. Which replica to ask, and when to give up,
 * is replication's to decide. It waits for the disk. Log thread, but for the figures.
 */
public final class LogRepair {
    private static final Logger LOG = LoggerFactory.getLogger(LogRepair.class);
    private static final int COPY_BYTES = 1 << 20;

    private final CommitLog log;
    private final EntryPatcher patcher;
    private final LogOutline outline;
    private final Damage damage;
    private final SetAside setAside;
    private final Runnable onMended;
    private final AtomicLong mendedBytes = new AtomicLong();
    private final AtomicLong lostBytes = new AtomicLong();
    private boolean checkpointDue;

    /** @param onMended runs when a run of damaged entries has been written again to its end */
    LogRepair(CommitLog log, LogOutline outline, Damage damage, Runnable onMended) {
        this.log = log;
        this.patcher = log.patcher();
        this.outline = outline;
        this.damage = damage;
        this.setAside = new SetAside(log.directory().path());
        this.onMended = onMended;
    }

    /** The first damaged entry after a position, or else the first of all; -1 if none is known. */
    public long nextDamage(long position) {
        return damage.next(position);
    }

    /**
     * Verified entries from a position at which a peer of the same history has one: at least one, and about a MiB at most.
     * Null if that entry is damaged here too, which is then marked, or lies within a hole.
     */
    public @Nullable ByteBuffer copyFrom(long position) throws IOException {
        try {
            ByteBuffer entries = ByteBuffer.allocate(Math.max(COPY_BYTES, log.entryBytesCold(position)));
            if (log.readEntriesCold(position, entries) == 0) {
                log.verifyCold(position);
                return null;
            }
            return entries.flip();
        } catch (LogDamagedException found) {
            if (patcher.followsSoundEntry(position)) {
                damage.note(found);
            } else {
                findEarlierDamage(position);
            }
            return null;
        }
    }

    /** Where this log goes on after a damaged entry. */
    public ChainPoint nextAfterDamage(long position) throws IOException {
        return log.nextAfterDamageCold(position);
    }

    /**
     * Writes a peer's entries over the damaged ones.
     *
     * @throws IllegalArgumentException unless the entries are intact, and this log's own at that position
     */
    public void mend(long position, ByteBuffer copy) throws IOException {
        ByteBuffer entries = patcher.neededPart(position, copy, outline::epochAt);
        if (!entries.hasRemaining()) {
            finish(position, position + 1, false);
        } else if (Entry.isHole(entries, 0)
                && patcher.nextIntact(position, position + Entry.length(entries, 0)) != null) {
            // An operator has given up more on that replica than is damaged here.
            giveUp(position, List.of());
        } else {
            write(position, entries);
        }
    }

    /**
     * Replaces a damaged entry that no replica has with a hole, which ends where the first of them goes on.
     *
     * @param peers where the others go on, if they have the same history
     * @throws LogDamagedException if its file is missing or short, for a person may yet put that back
     */
    public void giveUp(long position, List<ChainPoint> peers) throws IOException {
        if (patcher.isSound(position)) {
            finish(position, position + 1, false);
        } else if (!patcher.followsSoundEntry(position)) {
            if (!findEarlierDamage(position)) {
                finish(position, position + 1, false);
            }
        } else {
            ChainPoint next = Stream.concat(Stream.of(nextAfterDamage(position)), peers.stream())
                    .filter(point -> point.position() > position)
                    .min(Comparator.comparingLong(ChainPoint::position).thenComparing(point -> point.crc() == 0))
                    .orElseThrow();
            if (!patcher.hasFileFor(position, next.position())) {
                log.verifyCold(position);
            }
            write(position, patcher.hole(position, next, outline.epochAt(position), outline.epochEnd(position)));
        }
    }

    /** Copies the log from a position on to a file, and returns that. */
    public Path setAsideFrom(long position) throws IOException {
        return setAside.keepCut(patcher, position, log.endPosition(), outline.epochAt(log.endPosition() - 1));
    }

    public long mendedBytes() {
        return mendedBytes.get();
    }

    public long lostBytes() {
        return lostBytes.get();
    }

    /**
     * Writes the checkpoint that follows a hole. It stands in for any that the hole broke, and tells those who will derive
     * their state across the hole where each queue goes on.
     */
    void settleHoles(DerivedState state, Expiry expiry, Supplier<LongStream> queues) throws IOException {
        if (!state.isComplete() || (!checkpointDue && state.holes.isEmpty())) {
            return;
        }
        Chunks chunks = state.describe();
        NextOffsetsRecord skips = new NextOffsetsRecord(StoreRecord.NEXT_OFFSETS, chunks);
        state.holes.skipPast(queues.get(), state.index, setAside, skips);
        skips.finish();
        checkpointDue = !expiry.writeCheckpoint(chunks);
    }

    private boolean findEarlierDamage(long position) throws IOException {
        try {
            log.verifyCold(position - 1);
            return false;
        } catch (LogDamagedException earlier) {
            damage.note(earlier);
            return true;
        }
    }

    private void write(long position, ByteBuffer entries) throws IOException {
        long lost = Entry.isHole(entries, 0) ? Entry.length(entries, 0) : 0;
        if (lost > 0) {
            noteHole(position, position + lost);
        }
        patcher.write(entries);
        lostBytes.addAndGet(lost);
        mendedBytes.addAndGet(entries.limit() - lost);
        long end = position + entries.limit();
        boolean goesOn = end < log.endPosition() && !patcher.isSound(end);
        if (!goesOn && lost == 0) {
            LOG.warn("Mended the CommitLog from another replica, up to position {}", end);
        }
        finish(position, end, goesOn);
    }

    private void noteHole(long start, long end) throws IOException {
        Path kept = setAside.keepDamaged(patcher, start, end);
        outline.addHole(start, end);
        checkpointDue = true;
        LOG.error(
                "Positions {} to {} of the CommitLog are damaged on every replica, and LOST. Readers are told of a gap. If"
                        + " they held a group's offsets or a producer's sequence, messages may be repeated. So may a"
                        + " scheduled or prepared one whose delivery or cancellation they held. The damaged bytes are kept in {}",
                start,
                end,
                kept);
    }

    private void finish(long from, long to, boolean goesOn) {
        damage.mended(from, to, goesOn);
        if (!goesOn) {
            onMended.run();
        }
    }
}
