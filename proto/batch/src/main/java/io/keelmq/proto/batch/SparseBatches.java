package io.keelmq.proto.batch;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.Predicate;

/**
 * Takes messages out of stored batches, and leaves the others their offsets. As in Kafka, a batch goes on taking the
 * offsets of the messages that it has lost. Every buffer here holds one stamped record, from 0 to its limit.
 */
public final class SparseBatches {
    private static final long NO_TIMESTAMP = -1;

    private SparseBatches() {}

    /**
     * A copy with only the messages that pass a test, which is asked once about each and in order. Its greatest
     * timestamp is that of the messages that remain, or -1.
     *
     * @param baseOffset where the copy begins; the test must drop the messages before it
     * @throws MalformedBatchException if the batch cannot be decoded
     */
    public static ByteBuffer filter(ByteBuffer batch, long baseOffset, Predicate<BatchReader> keeps) {
        BatchReader message = new BatchReader();
        message.open(batch, 0);
        ByteArrayOutputStream kept = new ByteArrayOutputStream();
        ByteBuffer head = ByteBuffer.allocate(1 + 3 * Varints.MAX_LONG_BYTES);
        int count = 0;
        long greatestTimestamp = NO_TIMESTAMP;
        while (message.next()) {
            if (keeps.test(message)) {
                long timestampDelta = message.timestampMillis() - batch.getLong(KafkaBatch.FIRST_TIMESTAMP);
                long offsetDelta = message.offset() - baseOffset;
                byte[] content = new byte[message.content().remaining()];
                message.content().get(content);
                int at = Varints.put(
                        head, 0, 1L + Varints.size(timestampDelta) + Varints.size(offsetDelta) + content.length);
                head.put(at, (byte) 0);
                kept.write(head.array(), 0, Varints.put(head, Varints.put(head, at + 1, timestampDelta), offsetDelta));
                kept.writeBytes(content);
                greatestTimestamp =
                        count == 0 ? message.timestampMillis() : Math.max(greatestTimestamp, message.timestampMillis());
                count++;
            }
        }
        int attributes = batch.getShort(KafkaBatch.ATTRIBUTES);
        Codec codec =
                count == 0 ? Codec.NONE : Objects.requireNonNull(Codec.withId(attributes & KafkaBatch.CODEC_MASK));
        byte[] messages = Compressor.compress(codec, kept.toByteArray());
        ByteBuffer copy = ByteBuffer.allocate(KafkaBatch.MESSAGES + messages.length)
                .put(0, batch, 0, KafkaBatch.MESSAGES)
                .put(KafkaBatch.MESSAGES, messages);
        BatchRecord.writeEnvelope(copy, 0, copy.limit(), BatchRecord.queueId(batch, 0), BatchRecord.tagBits(batch, 0));
        copy.putInt(KafkaBatch.LENGTH, copy.limit() - KafkaBatch.EPOCH)
                .putShort(KafkaBatch.ATTRIBUTES, (short) ((attributes & ~KafkaBatch.CODEC_MASK) | codec.id))
                .putLong(KafkaBatch.MAX_TIMESTAMP, greatestTimestamp)
                .putInt(KafkaBatch.COUNT, count);
        long end = BatchRecord.baseOffset(batch, 0) + BatchRecord.messageCount(batch, 0);
        setOffsets(copy, baseOffset, end, BatchRecord.epoch(batch, 0));
        return copy;
    }

    /** Has a batch also take the offsets of the emptied batches that followed it, the last of which had this epoch. */
    public static void extend(ByteBuffer batch, long endOffset, int epoch) {
        setOffsets(batch, BatchRecord.baseOffset(batch, 0), endOffset, epoch);
    }

    private static void setOffsets(ByteBuffer batch, long baseOffset, long endOffset, int epoch) {
        batch.putInt(KafkaBatch.LAST_OFFSET_DELTA, Math.toIntExact(endOffset - baseOffset - 1))
                .putInt(KafkaBatch.CRC, BatchRecord.crc(batch, KafkaBatch.ATTRIBUTES, batch.limit()));
        BatchRecord.stamp(batch, 0, baseOffset, epoch);
    }
}
