package io.keelmq.store;

import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.checkpoint.SegmentAge;
import io.keelmq.store.checkpoint.Snapshot;
import io.keelmq.store.checkpoint.StoreRecord;
import io.keelmq.store.index.ConsumeQueue;
import io.keelmq.store.log.CommitLog;
import io.keelmq.store.log.Entry;
import io.keelmq.store.log.LogDamagedException;
import io.keelmq.store.log.MirroredFile;
import io.keelmq.store.os.UncachedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A broker's data: the CommitLog, and the index and state derived from it.
 *
 * <p>One thread, the log thread, calls the methods that change anything; disk trouble reaches it as an {@link
 * UncheckedIOException}. Positions, epochs, identity, figures and the {@link #reader} are for any thread.
 */
public final class Store implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(Store.class);

    /** What a queue takes in a checkpoint, with room to spare. */
    private static final int CHECKPOINT_BYTES_PER_QUEUE = 8;

    private final StoreConfig config;
    private final CommitLog log;
    private final StoreListener listener;
    private final DerivedFiles files;
    private final Damage damage;
    private final Admission admission;
    private final StoreReader reader;
    private final ExecutorService indexThread = Executors.newSingleThreadExecutor(
            Thread.ofPlatform().name("keelmq-index").daemon().factory());
    private final BackgroundJob sealing;
    private final BackgroundJob tidying;
    private final Rewind rewind;
    private final LogOutline outline;
    private final LogRepair repair;
    private final CommitMark commitMark;
    private final Scrubber scrubber;
    private final StoreArchive archive;

    // Replaced together whenever the log is cut.
    private volatile DerivedState state;
    private Sealer sealer;
    private Expiry expiry;
    private volatile long blockedAt = -1;

    private Store(StoreConfig config, CommitLog log, LogOutline outline, LogState broker, StoreListener listener)
            throws IOException {
        this.outline = outline;
        this.config = config;
        this.log = log;
        this.listener = listener;
        UncachedReader disk = new UncachedReader(config.log().coldReadMode());
        files = new DerivedFiles(config.log().dir(), diskId(), new LogAsIndexSource(log, outline), disk);
        damage = new Damage(log, files.directory, listener);
        admission = new Admission(config, log);
        sealing = new BackgroundJob("write an index file", indexThread, listener::onFatal);
        tidying = new BackgroundJob("tidy the index directory", indexThread, listener::onFatal);

        Snapshot snapshot = files.rewindTo(log.endPosition(), log.startPosition());
        Replay replay = Replay.run(config, log, files, snapshot, broker, 0);
        adopt(replay);
        archive = new StoreArchive(config, log, damage, outline, () -> this.state);
        reader = new StoreReader(log, archive.reader, damage, state, new ConsumeQueue(state.index, files.index));
        reader.setCommitPosition(replay.commitPosition());
        if (isBlocked()) {
            reader.suspend();
        }
        rewind = new Rewind(
                log,
                files,
                reader,
                damage,
                List.of(sealing, tidying),
                listener::onFatal,
                (left, committed) -> adopt(Replay.run(config, log, files, left, broker, committed)));
        repair = new LogRepair(log, outline, damage, this::unblock);
        scrubber = new Scrubber(log, damage, files.directory);
        commitMark = new CommitMark(files.directory, outline);
        damage.recall();
        admission.measure(stateBytes());
    }

    /**
     * Locks the directory, recovers the log, and rebuilds whatever is missing of the index and of {@code state}.
     *
     * @throws IOException also if the log needs a newer version, or has damage that would leave the store {@link
     *     #blockedAt blocked} and there is no outline to mend it by
     */
    public static Store open(StoreConfig config, LogState state, StoreListener listener) throws IOException {
        LogOutline outline = new LogOutline(config.log().dir());
        boolean hasOutline = outline.load();

        CommitLog log = CommitLog.open(config.log(), listener, hasOutline);
        try {
            return new Store(config, log, outline, state, listener);
        } catch (IOException | RuntimeException e) {
            try (log) {
                if (e instanceof UnsupportedLogException) {
                    throw new IOException(e.getMessage(), e);
                }
                throw e;
            }
        }
    }

    public StoreConfig config() {
        return config;
    }

    public String diskId() {
        return log.directory().diskId();
    }

    public boolean stoppedCleanly() {
        return log.stoppedCleanly();
    }

    public @Nullable String clusterId() {
        return log.directory().clusterId();
    }

    /** The directory of all that can be rebuilt from the log. */
    public Path derivedDirectory() {
        return files.directory;
    }

    /** Where the broker keeps what it last heard of its shard. */
    public MirroredFile memoryFile() {
        return new MirroredFile(config.log().dir().resolve("shard-state"));
    }

    /** Claims the directory for a cluster and shard, or refuses if it is another's. */
    public void joinCluster(String clusterId, String shard) throws IOException {
        log.directory().joinCluster(clusterId, shard);
    }

    public long startPosition() {
        return log.startPosition();
    }

    public long endPosition() {
        return log.endPosition();
    }

    public long flushedPosition() {
        return log.flushedPosition();
    }

    public long commitPosition() {
        return reader.commitPosition();
    }

    /** The end of what this or an earlier run knew to be committed. Readers are shown only the commit position. */
    public long everCommitted() {
        return Math.max(commitPosition(), commitMark.recall(log.endPosition()));
    }

    /** The epoch of the entry at a position, or 0 if that is not known. Any thread. */
    public int epochAt(long position) {
        return outline.epochAt(position);
    }

    public boolean isDamaged() {
        return damage.exists();
    }

    /**
     * The damaged entry that keeps the state from being derived, or -1. Until it is mended or cut, the store takes no
     * entries and serves no readers.
     */
    public long blockedAt() {
        return blockedAt;
    }

    public boolean isBlocked() {
        return blockedAt >= 0;
    }

    public LogRepair repair() {
        return repair;
    }

    public StoreArchive archive() {
        return archive;
    }

    public Scrubber scrubber() {
        return scrubber;
    }

    /** False from a {@link #reset} until a whole checkpoint has been appended. Such a replica should not lead. */
    public boolean hasCompleteState() {
        return state.isComplete();
    }

    /** Oldest first, from the epoch in force at the log's start or earlier. */
    public List<EpochStart> epochs() {
        return isBlocked() ? outline.epochsBefore(log.endPosition()) : state.epochs.list();
    }

    /** The most bytes of records that one {@link #append} takes. */
    public int maxPayloadBytes() {
        return log.maxPayloadBytes();
    }

    public StoreStats stats() {
        return new StoreStats(
                state.index.queueCount(),
                log.segments().size(),
                files.index.count(),
                files.index.coldBytesRead(),
                log.lockedBytes(),
                admission.watermark.freeBytes(),
                admission.watermark.headroomBytes(),
                admission.isDiskFull());
    }

    public long segmentBytes() {
        return config.log().segmentBytes();
    }

    /** Whether sends are refused for lack of room. Any thread. */
    public boolean isDiskFull() {
        return admission.isDiskFull();
    }

    public StoreReader reader() {
        return reader;
    }

    /**
     * Appends the entry that opens an epoch. Later entries carry it. A store without {@link #hasCompleteState complete
     * state} first settles for what its log holds.
     */
    public void beginEpoch(int epoch) {
        if (epoch <= state.epochs.last()) {
            throw new IllegalArgumentException("epoch " + epoch + " does not follow the log's, " + state.epochs.last());
        }
        if (!state.isComplete()) {
            settleForWhatTheLogHolds();
        }
        checkNotBlocked();
        // What its last master let go may rest on entries that never arrived.
        expiry.followStart(0);
        if (state.formatLevel() == 0) {
            write(epoch, StoreRecord.epochStart(epoch), StoreRecord.formatLevel(Entry.FIRST_FORMAT_LEVEL));
        } else {
            write(epoch, StoreRecord.epochStart(epoch));
        }
    }

    /**
     * Only a repair or a forced election makes a master of a log with no checkpoint, and then nobody else can supply
     * one. Retention soon writes a checkpoint of what this finds.
     */
    private void settleForWhatTheLogHolds() {
        LOG.warn(
                "The log starts at position {} and holds no checkpoint, so offsets that were last recorded before that"
                        + " are lost: queues with no message in the log start at 0, and groups start afresh on queues"
                        + " for which it holds no commit",
                log.startPosition());
        rewind.toBlankState();
    }

    /** The level of the newest records that the log may hold. Any thread. */
    public int formatLevel() {
        return Math.max(Entry.FIRST_FORMAT_LEVEL, state.formatLevel());
    }

    /** Logs that records of this level may follow. Every replica that matters must be able to read them. */
    public void raiseFormatLevel(int level) {
        if (level <= formatLevel() || level > Entry.SUPPORTED_FORMAT_LEVEL) {
            throw new IllegalArgumentException("cannot raise format level " + formatLevel() + " to " + level);
        }
        append(StoreRecord.formatLevel(level));
    }

    /** Why a send of this size should not be appended now, or null. */
    public @Nullable Refusal refusal(int bytes) {
        if (!state.holes.isEmpty()) {
            return new Refusal(Refusal.Cause.DISK_STALLED, "offsets are being moved past a hole in the log; try again");
        }
        return admission.refusal(bytes, sealer.isBacklogged());
    }

    /** As {@link #refusal}, for a dead letter, which may use half of the reserve so that a stuck group can be moved on. */
    public @Nullable Refusal deadLetterRefusal(int bytes) {
        boolean hasReserve = state.holes.isEmpty() && admission.watermark.freeBytes() > config.minFreeBytes() / 2;
        return hasReserve ? controlRefusal(bytes) : refusal(bytes);
    }

    /** As {@link #refusal}, for control records. They may pass the watermark, so groups go on when sends cannot. */
    public @Nullable Refusal controlRefusal(int bytes) {
        return admission.controlRefusal(bytes, sealer.isBacklogged());
    }

    /** As {@link #controlRefusal}, for the records that free space, which have room of their own. */
    public @Nullable Refusal retentionRefusal(int bytes) {
        return admission.retentionRefusal(bytes, sealer.isBacklogged());
    }

    /**
     * Appends whole log records, from each buffer's position to its limit, as one entry, and applies them. Batches are
     * stamped in place, so the caller can read their offsets back.
     *
     * @return the entry's position
     */
    public long append(ByteBuffer... records) {
        if (state.epochs.last() == 0 || !state.isComplete()) {
            throw new IllegalStateException("only a store with complete state that has begun an epoch can append");
        }
        return write(state.epochs.last(), records);
    }

    private long write(int epoch, ByteBuffer... records) {
        checkNotBlocked();
        DerivedState derived = state;
        Stamps.check(records);
        boolean opensEpoch = epoch > derived.epochs.last();
        log.setFormatLevel(formatLevel());
        admission.keepReserve(records);
        Stamps.stamp(records, derived.index, epoch);
        long position;
        try {
            position = log.append(epoch, records);
        } catch (RuntimeException e) {
            Stamps.undo(records, derived.index);
            throw e;
        }
        boolean startsSegment = log.segmentStart(position) == position;
        derived.beginEntry(position, log.endPosition(), epoch, log.lastAppendTime(), startsSegment);
        long recordPosition = log.lastPayloadPosition();
        for (ByteBuffer buffer : records) {
            apply(buffer, recordPosition);
            recordPosition += buffer.remaining();
        }
        if (opensEpoch) {
            recordEpochs();
        }
        return position;
    }

    /** Logs that a topic is gone, and forgets its queues. Its bytes stay until their segments go. */
    public void deleteTopic(int topicId) {
        append(StoreRecord.topicDeleted(topicId));
    }

    /** The topics that have had a batch here and are not deleted, in order. */
    public int[] topicIds() {
        return state.index.topicIds();
    }

    /** The ids of all those topics' queues that have had a batch here, in order. Any thread. */
    public LongStream queues() {
        return Arrays.stream(topicIds())
                .boxed()
                .flatMapToLong(
                        topicId -> Arrays.stream(queueNumbers(topicId)).mapToLong(queue -> QueueId.of(topicId, queue)));
    }

    /** The topic's queues that have had a batch here, in order. */
    public int[] queueNumbers(int topicId) {
        return state.index.queueNumbers(topicId);
    }

    /**
     * Appends and applies a master's entries. If the disk fills, those that were appended are applied before it throws.
     *
     * @throws IllegalArgumentException unless all are intact and continue this log; none is appended then
     */
    public void appendReplicated(ByteBuffer entries) {
        checkNotBlocked();
        long from = log.endPosition();
        int lastEpoch = state.epochs.last();
        try {
            log.appendReplicated(entries);
        } finally {
            int end = entries.position() + (int) (log.endPosition() - from);
            for (int at = entries.position(); at < end; at += Entry.length(entries, at)) {
                long position = Entry.position(entries, at);
                state.beginEntry(
                        position,
                        position + Entry.length(entries, at),
                        Entry.epoch(entries, at),
                        Entry.appendTime(entries, at),
                        Entry.startsSegment(entries, at));
                if (Entry.isHole(entries, at)) {
                    state.applyHole();
                }
                apply(Entry.payload(entries, at), position + Entry.payloadOffset(entries, at));
            }
            if (state.epochs.last() != lastEpoch) {
                recordEpochs();
            }
        }
    }

    /** A record that is in the log but not in the state leaves nothing to go on from. */
    private void apply(ByteBuffer records, long position) {
        try {
            state.applyRecords(records, position);
        } catch (RuntimeException e) {
            listener.onFatal(e);
            throw e;
        }
    }

    /** Has all that is appended flushed soon; {@link StoreListener#onFlushed} follows. */
    public void requestFlush() {
        log.requestFlush();
    }

    /** Shows readers all below an entry boundary, and names each queue that gained batches once. It never goes back. */
    public void commit(long position, LongConsumer touchedQueues) {
        long end = Math.min(position, log.endPosition());
        if (end > reader.commitPosition()) {
            reader.setCommitPosition(end);
            state.index.commit(end, touchedQueues);
        }
    }

    /**
     * Durably removes all from an entry boundary on, committed or not, and rolls the index and the state back.
     *
     * @throws IllegalArgumentException if no intact entry ends there; if damage is why, {@link #isDamaged} says so
     */
    public void truncate(long position) {
        rewind.truncate(position);
    }

    /** Durably empties the store, which goes on at the start of one of the master's segments. */
    public void reset(long start) {
        rewind.reset(start);
    }

    private Replay adopt(Replay replay) throws IOException {
        state = replay.state();
        sealer = replay.sealer();
        expiry = new Expiry(config, log, state, this::append);
        if (replay.damage() instanceof LogDamagedException found) {
            if (!outline.isStored()) {
                throw found;
            }
            blockedAt = damage.note(found).position();
        } else {
            outline.setEpochs(state.epochs.list());
            blockedAt = -1;
        }
        outline.keepHolesWithin(log.startPosition(), log.endPosition());
        return replay;
    }

    private void unblock() {
        if (isBlocked() && damage.next(blockedAt - 1) != blockedAt) {
            rewind.replayAgain();
        }
    }

    private void checkNotBlocked() {
        if (isBlocked()) {
            throw new IllegalStateException("the log must be mended at position " + blockedAt + " before it can grow");
        }
    }

    private void recordEpochs() {
        try {
            outline.setEpochs(state.epochs.list());
        } catch (IOException e) {
            listener.onFatal(e);
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    /**
     * On a master that may append, moves the queues past any hole that needs it. Sends are refused until then.
     *
     * @param queues every queue of the shard
     */
    public void settleHoles(Supplier<LongStream> queues) {
        try {
            repair.settleHoles(state, expiry, queues);
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    /** On a master: lets the segments before a position go, as soon as its state machines, checkpoints and archive allow. */
    public void retainFrom(long position) {
        expiry.retainFrom(position);
    }

    /** On a slave: lets go what its master has dropped, as soon as its own checkpoints and archive allow. */
    public void followStart(long masterStart) {
        expiry.followStart(masterStart);
    }

    /** Oldest first. The last is the open segment. */
    public List<SegmentAge> segments() {
        return state.segments.toList();
    }

    /** On a master that may append: starts a new segment if the disk has one, so that the open one can go. */
    public void closeSegment() {
        expiry.closeSegment();
    }

    /** Call about every 100 ms. It measures the disk, seals the index and applies retention. */
    public void maintain(boolean mayAppend) {
        if (isBlocked()) {
            return;
        }
        admission.measure(stateBytes());
        // Until this disk has the files that stand in for them, its segments stay, if there is room.
        boolean mayDrop = archive.heldAdoption() >= archive.manifest().adoptedAt() || admission.isDiskFull();
        if (expiry.poll(mayAppend, admission.isDiskFull(), mayDrop, commitPosition())) {
            damage.forgetRemoved();
        }
        if (sealer.poll(sealing, log.endPosition(), commitPosition(), log.flushedPosition()) > log.flushedPosition()) {
            log.requestFlush();
        }
        tidying.takeSuccess();
        long committed = Math.min(everCommitted(), log.flushedPosition());
        int committedEpoch = epochAt(committed - 1);
        tidying.start(() -> {
            files.index.dropBefore(log.startPosition());
            files.index.keepHot(log.hotWindowStart());
            commitMark.raise(committed, committedEpoch);
        });
    }

    private long stateBytes() {
        return Math.max(sealer.stateBytes(), (long) state.index.queueCount() * CHECKPOINT_BYTES_PER_QUEUE);
    }

    /** Waits for the index thread's work in hand, so that a test can step the store. */
    void awaitIndexThread() {
        sealing.await();
        tidying.await();
    }

    /** Flushes, and marks the stop as clean. */
    @Override
    public void close() throws IOException {
        stopIndex();
        log.close();
    }

    /** Lets go of the directory as a killed process would: nothing is flushed, and the stop is unclean. */
    public void abandon() throws IOException {
        stopIndex();
        log.abandon();
    }

    private void stopIndex() {
        scrubber.close();
        reader.suspend();
        indexThread.close();
        files.index.close();
    }
}
