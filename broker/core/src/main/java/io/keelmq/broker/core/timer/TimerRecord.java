package io.keelmq.broker.core.timer;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.Schedule;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The record of one scheduled or prepared message. It has a checksum of its own, since it is read without its entry.
 *
 * <pre>
 *  0  int32  CRC32C of all that follows
 *  4  int8   1 if it is prepared
 *  5  int64  when it is due, or was prepared
 * 13  int16  length of the id, and the id in UTF-8
 *            a batch record of one message, with no offset yet
 * </pre>
 */
public record TimerRecord(Schedule schedule, ByteBuffer batch) {
    public static final int TYPE = 190;
    private static final int FIXED_BYTES = 15;

    /** The batch shares the payload's bytes. */
    static TimerRecord read(ByteBuffer payload) {
        byte[] id = new byte[payload.getShort(13)];
        payload.get(FIXED_BYTES, id);
        int batchAt = FIXED_BYTES + id.length;
        return new TimerRecord(
                new Schedule(payload.get(4) == 1, payload.getLong(5), new String(id, UTF_8)),
                payload.slice(batchAt, payload.limit() - batchAt));
    }

    /** Null unless the buffer is one whole record of this type, as it was written. */
    public static @Nullable TimerRecord readIntact(ByteBuffer record) {
        if (!LogRecord.fits(record, 0) || LogRecord.type(record, 0) != TYPE) {
            return null;
        }
        ByteBuffer payload = LogRecord.payload(record, 0);
        return payload.limit() > FIXED_BYTES && payload.getInt(0) == crc(payload) ? read(payload) : null;
    }

    public ByteBuffer encode() {
        byte[] id = schedule.id().getBytes(UTF_8);
        ByteBuffer record = LogRecord.allocate(TYPE, true, FIXED_BYTES + id.length + batch.limit())
                .putInt(0)
                .put((byte) (schedule.prepared() ? 1 : 0))
                .putLong(schedule.millis())
                .putShort((short) id.length)
                .put(id)
                .put(batch.duplicate())
                .flip();
        return record.putInt(LogRecord.HEADER_BYTES, crc(LogRecord.payload(record, 0)));
    }

    public int topicId() {
        return QueueId.topicId(BatchRecord.queueId(batch, 0));
    }

    @Nullable
    TimerId id() {
        return schedule.id().isEmpty() ? null : TimerId.of(topicId(), schedule.prepared(), schedule.id());
    }

    private static int crc(ByteBuffer payload) {
        CRC32C crc = new CRC32C();
        crc.update(payload.slice(Integer.BYTES, payload.limit() - Integer.BYTES));
        return (int) crc.getValue();
    }
}
