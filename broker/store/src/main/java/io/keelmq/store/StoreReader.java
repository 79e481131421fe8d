package io.keelmq.store;

import io.keelmq.store.archive.ArchiveReader;
import io.keelmq.store.index.BatchList;
import io.keelmq.store.index.ConsumeQueue;
import io.keelmq.store.index.Lookup;
import io.keelmq.store.index.MissingOffsets;
import io.keelmq.store.log.CommitLog;
import io.keelmq.store.log.EntryScanner;
import io.keelmq.store.log.Lease;
import io.keelmq.store.log.LogDamagedException;
import io.keelmq.store.log.PositionGoneException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The reading side of a {@link Store}, for any thread. The index shows only what is committed; the log's bytes can be
 * read up to its end.
 *
 * <p>Only methods named Cold wait for the disk. They throw {@link PositionGoneException} for what retention or
 * truncation has removed, and {@link LogDamagedException} for damage, which also marks the store as damaged.
 */
public final class StoreReader {
    /** A message that a search by timestamp has found, and the epoch of its batch. */
    public record Timestamped(long offset, long timestampMillis, int epoch) {}

    private record View(DerivedState state, ConsumeQueue index, boolean current) {}

    @FunctionalInterface
    private interface ColdRead<T extends @Nullable Object> {
        T run() throws IOException;
    }

    private final CommitLog log;
    private final Damage damage;
    private final ArchiveReader archive;
    private volatile View view;
    private volatile long commitPosition;

    StoreReader(CommitLog log, ArchiveReader archive, Damage damage, DerivedState state, ConsumeQueue index) {
        this.log = log;
        this.archive = archive;
        this.damage = damage;
        this.view = new View(state, index, true);
    }

    /**
     * Whether the index can be believed. It cannot while the log is being truncated, before a fresh replica has seen a
     * checkpoint, or after a rebuild until the commit position has caught up.
     */
    public boolean isServing() {
        View now = view;
        return now.current && now.state.servesAt(commitPosition);
    }

    public long startPosition() {
        return log.startPosition();
    }

    public long endPosition() {
        return log.endPosition();
    }

    public long commitPosition() {
        return commitPosition;
    }

    public long hotWindow() {
        return log.hotWindowBytes();
    }

    /** Where the bytes that are locked in memory begin, or {@code Long.MAX_VALUE} if there are none. */
    public long lockedStart() {
        return log.lockedStart();
    }

    /** Where the hot window begins. It is negative while the log is shorter than the window. */
    public long hotWindowStart() {
        return log.hotWindowStart();
    }

    /** Oldest first. */
    public List<EpochStart> epochs() {
        return view.state.epochs.list();
    }

    /** The epoch of the log's newest entry, or 0. */
    public int lastEpoch() {
        List<EpochStart> epochs = epochs();
        return epochs.isEmpty() ? 0 : epochs.getLast().epoch();
    }

    /** The offset after the queue's last committed message. */
    public long endOffset(long queueId) {
        return view.index.endOffset(queueId);
    }

    /** The offset below which the queue's messages have expired; {@code Long.MAX_VALUE} if it has none or is deleted. */
    public long startOffset(long queueId) {
        return view.index.startOffset(queueId);
    }

    /** It changes whenever a queue's start does. */
    public long startsMovedAt() {
        return view.state.index.startsMovedAt();
    }

    public ArchiveReader archive() {
        return archive;
    }

    /** For an offset that the log lacks: whether it is worth asking {@link #archivedCold}. */
    public boolean mayBeArchived(long queueId, long offset) {
        return offset >= startOffset(queueId) && !archive.manifest().files().isEmpty();
    }

    /** For an offset that the log lacks: the archived batch that holds it, or null if it has expired or is lost. */
    public ArchiveReader.@Nullable Found archivedCold(long queueId, long offset, long positionHint) throws IOException {
        ArchiveReader.Found found = mayBeArchived(queueId, offset) ? archive.find(queueId, offset, positionHint) : null;
        return found != null && found.row().baseOffset() <= offset ? found : null;
    }

    /**
     * Lists the queue's batches from the one that holds an offset: out of memory, or out of one index file.
     *
     * @param positionHint a position at or shortly before that batch, such as the last {@link BatchList#completeTo},
     *     or 0. A wrong hint costs only time.
     */
    public Lookup lookup(long queueId, long offset, long positionHint, BatchList out) {
        return view.index.lookup(queueId, offset, positionHint, out);
    }

    /** As {@link #lookup}, but never answers COLD. An index file that turns out bad is rebuilt first. */
    public Lookup lookupCold(long queueId, long offset, long positionHint, BatchList out) throws IOException {
        return cold(() -> view.index.lookupCold(queueId, offset, positionHint, out));
    }

    /** Why neither the log nor the archive has this offset, and where the queue goes on. */
    public MissingOffsets missingCold(long queueId, long offset) throws IOException {
        long earliest = offsetAtCold(queueId, 0);
        if (earliest > offset) {
            // The starts of what release 1 dropped are logged before anything is archived.
            long start = startOffset(queueId);
            return new MissingOffsets(
                    earliest,
                    offset >= start
                            && (start > 0
                                    || log.startPosition() == 0
                                    || archive.manifest().adoptedAt() > 0));
        }
        long inLog = cold(() -> view.index.resumeOffsetCold(queueId, offset));
        ArchiveReader.Found archived = archive.find(queueId, offset, 0);
        return new MissingOffsets(
                archived == null ? inLog : Math.min(inLog, archived.row().baseOffset()), true);
    }

    /** The queue's first retained offset at or after a position, or its end offset if there is none. */
    public long offsetAtCold(long queueId, long position) throws IOException {
        // In this order, since a batch is in the archive before it leaves the log.
        long offset = cold(() -> view.index.offsetAtCold(queueId, position));
        if (position < log.startPosition() && archive.findAt(queueId, position) instanceof ArchiveReader.Found found) {
            offset = Math.min(offset, found.row().baseOffset());
        }
        long start = startOffset(queueId);
        return start == Long.MAX_VALUE ? 0 : Math.max(offset, start);
    }

    /** The first committed entry appended at or after a time, or the commit position if there is none. */
    public long positionAtTimeCold(long millis) throws IOException {
        while (true) {
            long start = log.startPosition();
            try {
                long inLog = cold(() -> scanForTime(Math.max(start, view.index.sampleBeforeTimeCold(millis)), millis));
                return inLog > start ? inLog : Math.min(inLog, archive.positionAtTime(millis));
            } catch (PositionGoneException e) {
                if (log.startPosition() == start) {
                    throw e;
                }
            }
        }
    }

    private long scanForTime(long from, long millis) throws IOException {
        long end = commitPosition;
        try (EntryScanner entry = log.scan(from, end)) {
            while (entry.next()) {
                if (entry.appendTime() >= millis) {
                    return entry.position();
                }
            }
        }
        return end;
    }

    /** Of the queue's retained and committed messages whose producer's timestamp is at or after a time, the first. */
    public @Nullable Timestamped firstAtTimestampCold(long queueId, long millis) throws IOException {
        return cold(() -> new TimestampSearch(this, view.index, queueId).first(millis));
    }

    /** The first of the queue's retained and committed messages that have its greatest timestamp. Null if it has none. */
    public @Nullable Timestamped greatestTimestampCold(long queueId) throws IOException {
        return cold(() -> new TimestampSearch(this, view.index, queueId).greatest());
    }

    /** When the entry that holds a position was appended, or up to a second earlier. It reads only the index. */
    public long timeAtCold(long position) throws IOException {
        return cold(() -> view.index.timeAtCold(position));
    }

    /** Null unless the bytes are in one segment, in the hot window and resident. */
    public @Nullable Lease lease(long position, int length) {
        return log.lease(position, length);
    }

    /** As {@link #lease}, for the whole entries from a position that fit in {@code maxBytes}, and at least one. */
    public @Nullable Lease leaseEntries(long position, int maxBytes) {
        return log.leaseEntries(position, maxBytes);
    }

    /** Where the segment that holds a position starts, or -1 if none does. */
    public long segmentStart(long position) {
        return log.segmentStart(position);
    }

    /** Where the segment that holds a position ends so far, or -1 if none does. */
    public long segmentEnd(long position) {
        return log.segmentEnd(position);
    }

    /** Fills what remains of a buffer, best a direct one, unverified. It leaves nothing in the page cache. */
    public void readCold(long position, ByteBuffer into) throws IOException {
        long last = position + into.remaining() - 1;
        try {
            log.readCold(position, into);
        } catch (LogDamagedException fileIsMissingOrShort) {
            // Damage is marked where an entry starts, and this position may lie within one.
            verifyCold(Math.min(last, log.segmentEnd(fileIsMissingOrShort.position()) - 1));
            throw fileIsMissingOrShort;
        }
    }

    /** Reads whole, verified entries, up to the end of their segment. Returns their length: 0 if not one fits. */
    public int readEntriesCold(long position, ByteBuffer into) throws IOException {
        return coldFromEntry(position, () -> log.readEntriesCold(position, into));
    }

    /** Walks the entries from one boundary to another. Unlike the other reads, it does not mark the damage that it meets. */
    public EntryScanner scanCold(long from, long to) {
        return log.scan(from, to);
    }

    public int entryBytesCold(long entryPosition) throws IOException {
        return coldFromEntry(entryPosition, () -> log.entryBytesCold(entryPosition));
    }

    /** Checks the entry around a position, and those before it in its segment. */
    public void verifyCold(long position) throws IOException {
        cold(() -> {
            log.verifyCold(position);
            return true;
        });
    }

    /** The position may be a peer's, and the middle of a sound entry looks just like a damaged one. */
    private <T> T coldFromEntry(long position, ColdRead<T> read) throws IOException {
        try {
            return read.run();
        } catch (LogDamagedException e) {
            if (e.position() != position) {
                throw damage.note(e);
            }
            verifyCold(position);
            throw new IOException("no entry of the log starts at position " + position, e);
        }
    }

    private <T extends @Nullable Object> T cold(ColdRead<T> read) throws IOException {
        try {
            return read.run();
        } catch (LogDamagedException e) {
            throw damage.note(e);
        }
    }

    void setCommitPosition(long position) {
        commitPosition = position;
    }

    void suspend() {
        View now = view;
        view = new View(now.state, now.index, false);
    }

    void resume(DerivedState state, ConsumeQueue index) {
        view = new View(state, index, true);
    }
}
