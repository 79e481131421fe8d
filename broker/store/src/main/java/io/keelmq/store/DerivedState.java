package io.keelmq.store;

import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.RecordIterator;
import io.keelmq.store.archive.Manifest;
import io.keelmq.store.checkpoint.Checkpoint;
import io.keelmq.store.checkpoint.Chunks;
import io.keelmq.store.checkpoint.NextOffsetsRecord;
import io.keelmq.store.checkpoint.SegmentAges;
import io.keelmq.store.checkpoint.Snapshot;
import io.keelmq.store.checkpoint.StoreRecord;
import io.keelmq.store.index.MemoryIndex;
import io.keelmq.store.log.Entry;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * What the log adds up to. Every entry passes through here, the same way on a master, on a slave and in recovery, which
 * is why they all agree. Log thread.
 *
 * <p>A log that does not start at position 0 lacks its history, so the state is incomplete until a whole checkpoint has
 * gone by. Batches are indexed all the same, since each carries its own offset.
 */
final class DerivedState {
    private static final long NONE = -1;

    final MemoryIndex index;
    final EpochHistory epochs = new EpochHistory();
    final SegmentAges segments;
    final UnsettledHoles holes = new UnsettledHoles();
    private final LogState broker;

    private volatile int formatLevel;
    private volatile Manifest manifest = Manifest.EMPTY;

    /** What the open checkpoint has told so far. It replaces the manifest, in case a hole has taken a change of that. */
    private Manifest checkpointed = Manifest.EMPTY;

    private Checkpoint checkpoint = Checkpoint.NONE;
    private long openCheckpoint = NONE;
    /** The commit position from which the index tells readers the truth; unreachable while the state is incomplete. */
    private volatile long servesFrom;

    private long entryPosition;
    private long entryEnd;
    private long appendTime;

    /** The state before the first entry of a log. */
    DerivedState(long logStart, LogState broker) {
        this.index = new MemoryIndex(logStart);
        this.segments = new SegmentAges(List.of());
        this.broker = broker;
        this.servesFrom = logStart == 0 ? 0 : Long.MAX_VALUE;
        broker.clear();
    }

    DerivedState(Snapshot snapshot, LogState broker) {
        this.index = new MemoryIndex(snapshot.position());
        this.segments = new SegmentAges(snapshot.segments());
        this.broker = broker;
        this.servesFrom = snapshot.complete() ? snapshot.position() : Long.MAX_VALUE;
        this.checkpoint = snapshot.checkpoint();
        this.entryPosition = snapshot.position();
        this.appendTime = snapshot.appendTime();
        broker.clear();
        snapshot.chunks().forEach(this::restore);
        manifest = checkpointed;
    }

    void beginEntry(long position, long end, int epoch, long time, boolean startsSegment) {
        entryPosition = position;
        entryEnd = end;
        appendTime = time;
        epochs.observe(epoch, position);
        index.addEntry(position, time);
        if (startsSegment || segments.isEmpty()) {
            segments.startSegment(position, time);
        }
    }

    /** The entry just begun is a hole. */
    void applyHole() {
        holes.add(entryPosition, entryEnd);
        openCheckpoint = NONE;
    }

    /** Applies the records from the buffer's position to its limit, the first of which lies at {@code position}. */
    void applyRecords(ByteBuffer records, long position) {
        try {
            applyEach(records, position);
        } catch (BufferUnderflowException | IndexOutOfBoundsException | IllegalArgumentException e) {
            throw new UnsupportedLogException(entryPosition, e);
        }
    }

    private void applyEach(ByteBuffer records, long position) {
        for (RecordIterator record = new RecordIterator(records); record.next(); ) {
            int at = record.at();
            Stamps.checkRecord(records, at);
            if (record.type() == BatchRecord.TYPE) {
                index.addBatch(records, at, record.length(), position + (at - records.position()));
                segments.addBatch(appendTime);
                holes.onBatch(BatchRecord.queueId(records, at));
                if ((BatchRecord.producerId(records, at) >= 0 || BatchRecord.hasNewerCodec(records, at))
                        && formatLevel > Entry.FIRST_FORMAT_LEVEL
                        && isComplete()) {
                    broker.applyBatch(records, at, appendTime);
                }
                openCheckpoint = NONE;
            } else {
                applyControl(records, at);
            }
        }
    }

    private void applyControl(ByteBuffer records, int at) {
        ByteBuffer payload = LogRecord.payload(records, at);
        switch (LogRecord.type(records, at)) {
            // A master writes a checkpoint in one go, so a new epoch, like a batch, means that it was given up.
            case StoreRecord.EPOCH_START -> {
                openCheckpoint = NONE;
                manifest = manifest.withoutProposal();
            }
            case StoreRecord.START_OFFSETS -> NextOffsetsRecord.read(payload, this::startAt);
            case StoreRecord.ARCHIVE_PROPOSED, StoreRecord.ARCHIVE_ADOPTED -> {
                if (isComplete()) {
                    manifest = manifest.apply(LogRecord.type(records, at), payload, entryPosition);
                }
            }
            case StoreRecord.FORMAT_LEVEL -> setFormatLevel(payload.getInt());
            case StoreRecord.TOPIC_DELETED -> deleteTopic(payload.getInt());
            case StoreRecord.CHECKPOINT_BEGIN -> beginCheckpoint();
            case StoreRecord.CHECKPOINT_CHUNK -> {
                if (!isComplete() && isInCheckpoint()) {
                    restore(payload);
                } else if (isInCheckpoint()) {
                    makeUpForHoles(payload);
                }
            }
            case StoreRecord.CHECKPOINT_END -> endCheckpoint(payload.getLong());
            default -> {
                if (isComplete()) {
                    applyOther(records, at);
                }
            }
        }
    }

    private void restore(ByteBuffer records) {
        for (RecordIterator record = new RecordIterator(records); record.next(); ) {
            ByteBuffer payload = record.payload();
            switch (record.type()) {
                case StoreRecord.FORMAT_LEVEL -> setFormatLevel(payload.getInt());
                case StoreRecord.UNSETTLED_HOLE -> holes.add(payload.getLong(), payload.getLong());
                case StoreRecord.EPOCHS -> epochs.restore(payload);
                case StoreRecord.NEXT_OFFSETS -> NextOffsetsRecord.read(payload, index::restore);
                case StoreRecord.START_OFFSETS -> NextOffsetsRecord.read(payload, index::restoreStart);
                case StoreRecord.MANIFEST, StoreRecord.ARCHIVE_PROPOSED -> restoreManifest(record);
                default -> applyOther(records, record.at());
            }
        }
    }

    /** A checkpoint is ahead of a replica's own state only after a hole. */
    private void makeUpForHoles(ByteBuffer records) {
        for (RecordIterator record = new RecordIterator(records); record.next(); ) {
            switch (record.type()) {
                case StoreRecord.NEXT_OFFSETS ->
                    NextOffsetsRecord.read(
                            record.payload(), (queue, offset) -> index.skipTo(queue, offset, entryPosition));
                case StoreRecord.START_OFFSETS -> NextOffsetsRecord.read(record.payload(), this::startAt);
                case StoreRecord.MANIFEST, StoreRecord.ARCHIVE_PROPOSED -> restoreManifest(record);
                default -> {}
            }
        }
    }

    private void restoreManifest(RecordIterator record) {
        checkpointed = checkpointed.apply(record.type(), record.payload(), entryPosition);
    }

    private void startAt(long queue, long offset) {
        index.startAt(queue, offset, entryPosition);
    }

    private void applyOther(ByteBuffer records, int at) {
        int type = LogRecord.type(records, at);
        boolean known = type >= LogRecord.FIRST_BROKER_TYPE
                && broker.apply(type, LogRecord.payload(records, at), entryPosition, appendTime);
        if (!known && LogRecord.mustUnderstand(records, at)) {
            throw new UnsupportedLogException("a record of type " + type, entryPosition);
        }
    }

    private void setFormatLevel(int level) {
        if (level > Entry.SUPPORTED_FORMAT_LEVEL) {
            throw new UnsupportedLogException("format level " + level, entryPosition);
        }
        formatLevel = level;
    }

    private void deleteTopic(int topicId) {
        index.deleteTopic(topicId);
        if (isComplete()) {
            broker.topicDeleted(topicId);
            if (formatLevel >= StoreRecord.RETENTION_LEVEL) {
                manifest = manifest.withTopicDeletedAt(entryPosition);
            }
        }
    }

    private void beginCheckpoint() {
        openCheckpoint = entryPosition;
        checkpointed = Manifest.EMPTY;
        if (!isComplete()) {
            broker.clear();
        }
    }

    private void endCheckpoint(long begin) {
        if (begin == openCheckpoint) {
            checkpoint = new Checkpoint(begin, entryEnd);
            holes.clear();
            manifest = checkpointed;
            if (!isComplete()) {
                servesFrom = entryEnd;
            }
        }
        openCheckpoint = NONE;
    }

    /** The records that rebuild this state, for a checkpoint or a snapshot. */
    Chunks describe() {
        Chunks chunks = new Chunks();
        chunks.accept(StoreRecord.formatLevel(formatLevel));
        epochs.snapshot(chunks);
        NextOffsetsRecord offsets = new NextOffsetsRecord(StoreRecord.NEXT_OFFSETS, chunks);
        index.forEachQueue(offsets);
        offsets.finish();
        NextOffsetsRecord starts = new NextOffsetsRecord(StoreRecord.START_OFFSETS, chunks);
        index.forEachStart(starts);
        starts.finish();
        manifest.snapshot(chunks);
        if (isComplete()) {
            broker.snapshot(chunks);
        }
        return chunks;
    }

    /** The state after the last entry, which must not be inside a checkpoint. */
    Snapshot snapshot(long commitPosition) {
        Chunks described = describe();
        holes.snapshot(described);
        List<ByteBuffer> chunks = described.toList();
        return new Snapshot(entryEnd, appendTime, commitPosition, isComplete(), checkpoint, segments.toList(), chunks);
    }

    /** For recovery, which frees rows before they are known to be committed. */
    void withholdUntil(long commitPosition) {
        servesFrom = Math.max(servesFrom, commitPosition);
    }

    /** Any thread. */
    boolean servesAt(long commitPosition) {
        return commitPosition >= servesFrom;
    }

    /** Any thread. */
    boolean isComplete() {
        return servesFrom != Long.MAX_VALUE;
    }

    boolean isInCheckpoint() {
        return openCheckpoint != NONE;
    }

    long oldestNeededPosition() {
        return broker.oldestNeededPosition();
    }

    /** Any thread. */
    Manifest manifest() {
        return manifest;
    }

    Checkpoint latestCheckpoint() {
        return checkpoint;
    }

    int formatLevel() {
        return formatLevel;
    }
}
