package io.keelmq.broker.core.isolation;

import io.keelmq.broker.core.log.RecordText;
import io.keelmq.proto.batch.LogRecord;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.stream.Gatherers;

/**
 * The records of {@link OpenTransactions}.
 *
 * <pre>
 * The first five start with int64 producer id, int64 serial.
 * 210  opened     int16 producer's epoch, int64 position and int64 time or -1 for the entry's own; name, user, coordinator
 * 211  offsets    for each: int64 group id, int64 token, int64 queue id, int64 offset, int32 epoch; Kafka group, note
 * 212  deciding   int8 whether it commits; it heads each entry of markers
 * 213  ended      int16 producer's epoch
 * 214  queues     for each: int64 queue id, int64 first offset; in snapshots only
 * 215  aborted    int64 queue id, then for each range its five int64; in snapshots only
 * 216  forgotten  int64 position before which aborted ranges are dropped
 * </pre>
 */
public final class ParticipantRecords {
    static final int OPENED = 210;
    static final int OFFSETS = 211;
    static final int DECIDING = 212;
    static final int ENDED = 213;
    static final int QUEUES = 214;
    static final int ABORTED = 215;
    static final int FORGOTTEN = 216;

    static final long OF_THE_ENTRY = -1;

    private static final int OFFSET_BYTES = 36;

    private ParticipantRecords() {}

    public static ByteBuffer opened(TransactionId id) {
        return opened(id, OF_THE_ENTRY, OF_THE_ENTRY);
    }

    static ByteBuffer opened(TransactionId id, long position, long millis) {
        String[] texts = {id.name(), id.user(), id.coordinator()};
        ByteBuffer record = begin(OPENED, id, Short.BYTES + 2 * Long.BYTES + RecordText.bytes(texts));
        return RecordText.put(
                        record.putShort(id.producerEpoch()).putLong(position).putLong(millis), texts)
                .flip();
    }

    /** The records belong in one entry. */
    public static List<ByteBuffer> offsets(TransactionId id, List<PendingOffset> offsets) {
        // Sixteen with the longest notes fit a snapshot's record.
        return offsets.stream()
                .gather(Gatherers.windowFixed(16))
                .map(page -> {
                    ByteBuffer record = begin(
                            OFFSETS,
                            id,
                            page.stream().mapToInt(ParticipantRecords::bytesOf).sum());
                    page.forEach(each -> RecordText.put(
                            record.putLong(each.groupId())
                                    .putLong(each.token())
                                    .putLong(each.queue())
                                    .putLong(each.offset())
                                    .putInt(each.epoch()),
                            each.classicGroup(),
                            each.metadata()));
                    return record.flip();
                })
                .toList();
    }

    static int bytesOf(PendingOffset offset) {
        return OFFSET_BYTES + RecordText.bytes(offset.classicGroup(), offset.metadata());
    }

    static PendingOffset readOffset(ByteBuffer payload) {
        long groupId = payload.getLong();
        long token = payload.getLong();
        long queue = payload.getLong();
        long offset = payload.getLong();
        int epoch = payload.getInt();
        return new PendingOffset(
                RecordText.get(payload), groupId, token, queue, offset, epoch, RecordText.get(payload));
    }

    public static ByteBuffer deciding(TransactionId id, boolean commits) {
        return begin(DECIDING, id, 1).put((byte) (commits ? 1 : 0)).flip();
    }

    public static ByteBuffer ended(long producerId, long serial, short producerEpoch) {
        return LogRecord.allocate(ENDED, true, 2 * Long.BYTES + Short.BYTES)
                .putLong(producerId)
                .putLong(serial)
                .putShort(producerEpoch)
                .flip();
    }

    static ByteBuffer queues(TransactionId id, List<Map.Entry<Long, Long>> firstOffsets) {
        ByteBuffer record = begin(QUEUES, id, 2 * Long.BYTES * firstOffsets.size());
        firstOffsets.forEach(queue -> record.putLong(queue.getKey()).putLong(queue.getValue()));
        return record.flip();
    }

    static ByteBuffer aborted(long queue, List<AbortedRanges.Range> ranges) {
        ByteBuffer record = LogRecord.allocate(ABORTED, true, Long.BYTES * (1 + 5 * ranges.size()))
                .putLong(queue);
        ranges.forEach(range -> record.putLong(range.producerId())
                .putLong(range.firstOffset())
                .putLong(range.markerOffset())
                .putLong(range.stableOffset())
                .putLong(range.markerPosition()));
        return record.flip();
    }

    public static ByteBuffer forgotten(long position) {
        return LogRecord.allocate(FORGOTTEN, true, Long.BYTES).putLong(position).flip();
    }

    private static ByteBuffer begin(int type, TransactionId id, int moreBytes) {
        return LogRecord.allocate(type, true, 2 * Long.BYTES + moreBytes)
                .putLong(id.producerId())
                .putLong(id.serial());
    }
}
