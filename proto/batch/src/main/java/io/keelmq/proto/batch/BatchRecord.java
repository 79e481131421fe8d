package io.keelmq.proto.batch;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * A {@link LogRecord} that holds one batch for one queue.
 *
 * <pre>
 *  0         record header, type 1
 *  8  int32  envelope CRC32C of bytes 12 to 48, stamped by the broker
 * 12  int64  queue id
 * 20  int64  tag bits
 * 28         a Kafka record batch, version 2, which begins:
 * 28  int64    base offset, stamped by the broker
 * 36  int32    length of what follows
 * 40  int32    epoch, stamped by the broker
 * 44  int8     magic
 * 45  int32    CRC32C of all that follows
 * 49  int16    attributes
 * 51  int32    last offset delta
 * </pre>
 *
 * Kafka's checksum leaves out the offset, and knows nothing of the queue. The envelope CRC covers both, so a consumer
 * can verify a batch that reached it by {@code sendfile}, without the entry around it.
 */
public final class BatchRecord {
    public static final int TYPE = 1;
    /** Where the Kafka batch starts. */
    public static final int ENVELOPE_BYTES = 28;
    /** The envelope and Kafka's batch header. */
    public static final int HEADER_BYTES = ENVELOPE_BYTES + 61;

    private static final int ENVELOPE_CRC = 8;
    private static final int QUEUE_ID = 12;
    private static final int TAG_BITS = 20;
    private static final int BASE_OFFSET = 28;
    private static final int BATCH_LENGTH = 36;
    private static final int EPOCH = 40;
    private static final int BATCH_CRC = 45;
    private static final int ATTRIBUTES = 49;
    private static final int LAST_OFFSET_DELTA = 51;

    private BatchRecord() {}

    /** Writes the producer's part of the envelope, for a record of {@code length} bytes in all. */
    public static void writeEnvelope(ByteBuffer buffer, int at, int length, long queueId, long tagBits) {
        LogRecord.writeHeader(buffer, at, length, TYPE, true);
        buffer.putInt(at + ENVELOPE_CRC, 0);
        buffer.putLong(at + QUEUE_ID, queueId);
        buffer.putLong(at + TAG_BITS, tagBits);
    }

    /** Writes the broker's part: offset, epoch and the envelope CRC. */
    public static void stamp(ByteBuffer buffer, int at, long baseOffset, int epoch) {
        buffer.putLong(at + BASE_OFFSET, baseOffset);
        buffer.putInt(at + EPOCH, epoch);
        buffer.putInt(at + ENVELOPE_CRC, crc(buffer, at + QUEUE_ID, at + ATTRIBUTES));
    }

    /** Whether a batch record whose two lengths agree lies between {@code at} and the buffer's limit. */
    public static boolean isFramed(ByteBuffer buffer, int at) {
        return LogRecord.fits(buffer, at)
                && LogRecord.type(buffer, at) == TYPE
                && LogRecord.length(buffer, at) >= HEADER_BYTES
                && buffer.getInt(at + BATCH_LENGTH) == LogRecord.length(buffer, at) - EPOCH;
    }

    /** Whether the producer's checksum holds, in a record that {@link #isFramed}. */
    public static boolean hasValidBatchCrc(ByteBuffer buffer, int at) {
        return buffer.getInt(at + BATCH_CRC) == crc(buffer, at + ATTRIBUTES, at + LogRecord.length(buffer, at));
    }

    /** Whether these bytes are a stamped batch record, just as the broker stored it. */
    public static boolean isIntact(ByteBuffer buffer, int at) {
        return hasValidEnvelope(buffer, at) && hasValidBatchCrc(buffer, at);
    }

    /** Whether these bytes are a stamped batch record whose length, queue and offset can be trusted. */
    public static boolean hasValidEnvelope(ByteBuffer buffer, int at) {
        return isFramed(buffer, at) && buffer.getInt(at + ENVELOPE_CRC) == crc(buffer, at + QUEUE_ID, at + ATTRIBUTES);
    }

    public static long queueId(ByteBuffer buffer, int at) {
        return buffer.getLong(at + QUEUE_ID);
    }

    public static long tagBits(ByteBuffer buffer, int at) {
        return buffer.getLong(at + TAG_BITS);
    }

    public static long baseOffset(ByteBuffer buffer, int at) {
        return buffer.getLong(at + BASE_OFFSET);
    }

    public static int epoch(ByteBuffer buffer, int at) {
        return buffer.getInt(at + EPOCH);
    }

    /** Of an idempotent Kafka producer, and otherwise negative. */
    public static long producerId(ByteBuffer buffer, int at) {
        return buffer.getLong(at + KafkaBatch.PRODUCER_ID);
    }

    public static short producerEpoch(ByteBuffer buffer, int at) {
        return buffer.getShort(at + KafkaBatch.PRODUCER_EPOCH);
    }

    /** That producer's number for the batch's first message. It counts in each queue, and wraps to 0. */
    public static int baseSequence(ByteBuffer buffer, int at) {
        return buffer.getInt(at + KafkaBatch.BASE_SEQUENCE);
    }

    /** Whether it is compressed by gzip or snappy, which release 1 did not know. */
    public static boolean hasNewerCodec(ByteBuffer buffer, int at) {
        int codec = buffer.getShort(at + ATTRIBUTES) & KafkaBatch.CODEC_MASK;
        return codec == 1 || codec == 2;
    }

    /** How many offsets the batch takes. */
    public static int messageCount(ByteBuffer buffer, int at) {
        return buffer.getInt(at + LAST_OFFSET_DELTA) + 1;
    }

    /** How many messages the batch holds, which is fewer than its offsets once compaction has taken some. */
    public static int storedCount(ByteBuffer buffer, int at) {
        return buffer.getInt(at + KafkaBatch.COUNT);
    }

    /** Whether the two fields that tell the number of messages agree. */
    public static boolean hasConsistentCount(ByteBuffer buffer, int at) {
        return messageCount(buffer, at) > 0 && storedCount(buffer, at) == messageCount(buffer, at);
    }

    static int crc(ByteBuffer buffer, int from, int to) {
        CRC32C crc = new CRC32C();
        crc.update(buffer.slice(from, to - from));
        return (int) crc.getValue();
    }
}
