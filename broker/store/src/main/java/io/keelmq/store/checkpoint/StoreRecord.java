package io.keelmq.store.checkpoint;

import io.keelmq.proto.batch.LogRecord;
import java.nio.ByteBuffer;

/**
 * The store's control records. A reader must understand all but the last.
 *
 * <pre>
 * type                 payload
 * 2  epoch start       int32 epoch
 * 3  format level      int32 level
 * 4  topic deleted     int32 topic id
 * 5  checkpoint begin  nothing
 * 6  checkpoint chunk  whole records: types 3, 8, 9, 11, 12 and 14, and the broker's
 * 7  checkpoint end    int64 position of the entry that began it
 * 8  epochs            (int32 epoch, int64 position of its first entry) ...
 * 9  next offsets      (varint queue id less the one before, varint next offset) ...
 * 10 unsettled hole    int64 start, int64 end; in a replica's own snapshots only
 * 11 start offsets     as type 9: each queue's first offset that has not expired
 * 12 archive proposed  a manifest change
 * 13 archive adopted   a manifest change
 * 14 manifest          a manifest change, int64 position of the last adoption; in checkpoints only
 * 15 keyless           nothing: no message in the rest of the entry has a key
 * </pre>
 *
 * Those from 11 to 14 need format level 2.
 */
public final class StoreRecord {
    public static final int EPOCH_START = 2;
    public static final int FORMAT_LEVEL = 3;
    public static final int TOPIC_DELETED = 4;
    public static final int CHECKPOINT_BEGIN = 5;
    public static final int CHECKPOINT_CHUNK = 6;
    public static final int CHECKPOINT_END = 7;
    public static final int EPOCHS = 8;
    public static final int NEXT_OFFSETS = 9;
    public static final int UNSETTLED_HOLE = 10;
    public static final int START_OFFSETS = 11;
    public static final int ARCHIVE_PROPOSED = 12;
    public static final int ARCHIVE_ADOPTED = 13;
    public static final int MANIFEST = 14;
    public static final int KEYLESS = 15;

    /** For fewer bytes of batches, {@link #keyless} would not repay its own. */
    public static final int MIN_KEYLESS_BYTES = 16 << 10;

    /** The least format level of a log that may hold start offsets or an archive. */
    public static final int RETENTION_LEVEL = 2;

    private StoreRecord() {}

    public static ByteBuffer epochStart(int epoch) {
        return ofInt(EPOCH_START, epoch);
    }

    public static ByteBuffer formatLevel(int level) {
        return ofInt(FORMAT_LEVEL, level);
    }

    public static ByteBuffer topicDeleted(int topicId) {
        return ofInt(TOPIC_DELETED, topicId);
    }

    public static ByteBuffer checkpointBegin() {
        return LogRecord.allocate(CHECKPOINT_BEGIN, true, 0).flip();
    }

    public static ByteBuffer checkpointChunk(ByteBuffer records) {
        return LogRecord.allocate(CHECKPOINT_CHUNK, true, records.remaining())
                .put(records.duplicate())
                .flip();
    }

    public static ByteBuffer checkpointEnd(long beginPosition) {
        return LogRecord.allocate(CHECKPOINT_END, true, Long.BYTES)
                .putLong(beginPosition)
                .flip();
    }

    public static ByteBuffer unsettledHole(long start, long end) {
        return LogRecord.allocate(UNSETTLED_HOLE, true, 2 * Long.BYTES)
                .putLong(start)
                .putLong(end)
                .flip();
    }

    /** Spares the index of keys on every replica from reading the entry. */
    public static ByteBuffer keyless() {
        return LogRecord.allocate(KEYLESS, false, 0).flip();
    }

    private static ByteBuffer ofInt(int type, int value) {
        return LogRecord.allocate(type, true, Integer.BYTES).putInt(value).flip();
    }
}
