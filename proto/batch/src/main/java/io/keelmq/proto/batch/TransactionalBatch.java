package io.keelmq.proto.batch;

import java.nio.ByteBuffer;
import java.util.Map;

/**
 * The batches of a transaction, in Kafka's format. Its messages have attribute bit 4 and name their producer. In each queue
 * that it wrote, it ends with a marker: a control batch, with bit 5 as well, whose one message says commit or abort.
 */
public final class TransactionalBatch {
    static final int TRANSACTIONAL = 0x10;
    private static final int CONTROL = 0x20;

    private TransactionalBatch() {}

    /** Whether the record holds a transaction's messages or its marker. */
    public static boolean isTransactional(ByteBuffer buffer, int at) {
        return (buffer.getShort(at + KafkaBatch.ATTRIBUTES) & TRANSACTIONAL) != 0;
    }

    public static boolean isMarker(ByteBuffer buffer, int at) {
        return (buffer.getShort(at + KafkaBatch.ATTRIBUTES) & CONTROL) != 0;
    }

    /** Makes a plain batch, in place, a part of a producer's transaction. It gets no sequence number. */
    public static void enlist(ByteBuffer buffer, int at, long producerId, short producerEpoch) {
        rewrite(buffer, at, buffer.getShort(at + KafkaBatch.ATTRIBUTES) | TRANSACTIONAL, producerId, producerEpoch);
    }

    public static ByteBuffer marker(
            long queueId, long producerId, short producerEpoch, boolean commits, long timestampMillis) {
        BatchWriter writer = new BatchWriter();
        writer.begin(queueId);
        // The key is an int16 version and an int16 type. The body is a version and an int32 that clients do not read.
        writer.append(timestampMillis, new byte[] {0, 0, 0, (byte) (commits ? 1 : 0)}, null, Map.of(), new byte[6]);
        ByteBuffer marker = writer.finish(Codec.NONE);
        rewrite(marker, 0, TRANSACTIONAL | CONTROL, producerId, producerEpoch);
        return marker;
    }

    /** A plain batch with no messages, which takes the offsets of the stamped record that fills a buffer. */
    public static ByteBuffer emptied(ByteBuffer batch) {
        // From the header alone, since a broker stores the SDK's compressed messages without having decoded them.
        ByteBuffer empty = ByteBuffer.allocate(KafkaBatch.MESSAGES).put(0, batch, 0, KafkaBatch.MESSAGES);
        BatchRecord.writeEnvelope(
                empty, 0, empty.limit(), BatchRecord.queueId(batch, 0), BatchRecord.tagBits(batch, 0));
        empty.putInt(KafkaBatch.LENGTH, empty.limit() - KafkaBatch.EPOCH)
                .putLong(KafkaBatch.MAX_TIMESTAMP, -1)
                .putInt(KafkaBatch.BASE_SEQUENCE, -1)
                .putInt(KafkaBatch.COUNT, 0);
        rewrite(empty, 0, 0, -1, (short) -1);
        BatchRecord.stamp(empty, 0, BatchRecord.baseOffset(batch, 0), BatchRecord.epoch(batch, 0));
        return empty;
    }

    /** A marker of no transaction, at the last offset of a stamped record. A reader passes over it, and so over all of those offsets. */
    public static ByteBuffer markerInPlaceOf(ByteBuffer buffer, int at) {
        ByteBuffer marker = marker(BatchRecord.queueId(buffer, at), -1, (short) -1, true, -1);
        BatchRecord.stamp(
                marker,
                0,
                BatchRecord.baseOffset(buffer, at) + BatchRecord.messageCount(buffer, at) - 1,
                BatchRecord.epoch(buffer, at));
        return marker;
    }

    private static void rewrite(ByteBuffer buffer, int at, int attributes, long producerId, short producerEpoch) {
        buffer.putShort(at + KafkaBatch.ATTRIBUTES, (short) attributes)
                .putLong(at + KafkaBatch.PRODUCER_ID, producerId)
                .putShort(at + KafkaBatch.PRODUCER_EPOCH, producerEpoch)
                .putInt(
                        at + KafkaBatch.CRC,
                        BatchRecord.crc(buffer, at + KafkaBatch.ATTRIBUTES, at + LogRecord.length(buffer, at)));
    }
}
