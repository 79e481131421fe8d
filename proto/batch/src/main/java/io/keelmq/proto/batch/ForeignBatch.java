package io.keelmq.proto.batch;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Makes a {@link BatchRecord} of a batch as a Kafka client sent it. The SDK vouches for its tag bits and its compressed
 * messages, but such a client knows nothing of either, so every message is read. One thread at a time uses an instance.
 */
public final class ForeignBatch {
    /** Why a batch is refused. */
    public record Fault(Kind kind, String reason) {
        public enum Kind {
            /** It may have been damaged on its way. */
            CORRUPT,
            INVALID,
            TOO_LARGE
        }
    }

    /**
     * What a topic asks of its batches.
     *
     * @param appendTimeMillis the timestamp to give every message, or -1 to leave them their producer's
     */
    public record Rules(int maxMessageBytes, boolean needsKeys, long appendTimeMillis) {}

    private static final int LOG_APPEND_TIME = 0x08;

    private final BatchReader message = new BatchReader();
    private long decodedBytes;
    private boolean deferred;
    private boolean keyed;

    /** Whether the batch that last passed the check has a message with a key. */
    public boolean hasKeys() {
        return keyed;
    }

    /** Whether the batch that last passed the check has a scheduled or prepared message. */
    public boolean hasDeferred() {
        return deferred;
    }

    /** About how much the checks so far have had to read. */
    public long decodedBytes() {
        return decodedBytes;
    }

    /** Whether {@link #check} has to decompress, which can take long. The record may be of any shape. */
    public static boolean isCompressed(ByteBuffer record) {
        return record.limit() >= BatchRecord.HEADER_BYTES
                && (record.getShort(KafkaBatch.ATTRIBUTES) & KafkaBatch.CODEC_MASK) != 0;
    }

    /**
     * Checks a batch and, unless it returns a fault, completes the record in place.
     *
     * @param record room for the envelope, and then the client's bytes up to the limit
     */
    public @Nullable Fault check(ByteBuffer record, long queueId, Rules rules) {
        Fault inHeader = faultInHeader(record);
        if (inHeader != null) {
            return inHeader;
        }
        // It counts as having expanded to the limit, unless it turns out sound.
        long before = decodedBytes;
        decodedBytes += isCompressed(record) ? BatchReader.MAX_DECODED_BYTES : 0;
        deferred = false;
        keyed = false;
        long messageBytes = 0;
        long tagBits = 0;
        long maxTimestamp = Long.MIN_VALUE;
        short attributes = record.getShort(KafkaBatch.ATTRIBUTES);
        try {
            for (message.open(record, 0); message.next(); ) {
                if (message.contentBytes() > rules.maxMessageBytes()) {
                    return new Fault(
                            Fault.Kind.TOO_LARGE,
                            "a message of " + message.contentBytes()
                                    + " bytes is above this broker's max-message-size of " + rules.maxMessageBytes());
                }
                if (rules.needsKeys() && !message.hasKey()) {
                    return invalid("a compacted topic takes no message without a key");
                }
                deferred |= message.isDeferred();
                keyed |= message.hasKey();
                messageBytes += message.messageBytes();
                tagBits |= Tags.bit(message.tag());
                maxTimestamp = Math.max(maxTimestamp, message.timestampMillis());
            }
        } catch (MalformedBatchException e) {
            return new Fault(
                    e.isTooLarge() ? Fault.Kind.TOO_LARGE : Fault.Kind.INVALID,
                    "the batch cannot be read: " + e.getMessage());
        }
        decodedBytes = before + messageBytes;
        // Searches by time trust the header, which some clients leave unset.
        if (rules.appendTimeMillis() >= 0) {
            setTime(record, attributes | LOG_APPEND_TIME, rules.appendTimeMillis());
        } else if (record.getLong(KafkaBatch.MAX_TIMESTAMP) != maxTimestamp) {
            setTime(record, attributes, maxTimestamp);
        }
        BatchRecord.writeEnvelope(record, 0, record.limit(), queueId, tagBits);
        return null;
    }

    private static @Nullable Fault faultInHeader(ByteBuffer record) {
        if (record.limit() > KafkaBatch.MAGIC && record.get(KafkaBatch.MAGIC) != KafkaBatch.VERSION) {
            return invalid("the batch is in message format " + record.get(KafkaBatch.MAGIC) + ", and only 2 is stored");
        }
        if (record.limit() < BatchRecord.HEADER_BYTES
                || record.getInt(KafkaBatch.LENGTH) != record.limit() - KafkaBatch.EPOCH) {
            return invalid("a partition's records must be exactly one whole batch");
        }
        BatchRecord.writeEnvelope(record, 0, record.limit(), 0, 0);
        if (!BatchRecord.hasValidBatchCrc(record, 0)) {
            return new Fault(Fault.Kind.CORRUPT, "the batch's checksum does not match its bytes");
        }
        if ((record.getShort(KafkaBatch.ATTRIBUTES) & ~(KafkaBatch.CODEC_MASK | TransactionalBatch.TRANSACTIONAL))
                != 0) {
            return invalid("only a codec and the transactional bit may be set in a batch's attributes");
        }
        if (TransactionalBatch.isTransactional(record, 0) && BatchRecord.producerId(record, 0) < 0) {
            return invalid("the batch is in a transaction, but names no producer");
        }
        if (!BatchRecord.hasConsistentCount(record, 0)) {
            return invalid("the batch claims " + BatchRecord.storedCount(record, 0) + " messages and "
                    + BatchRecord.messageCount(record, 0) + " offsets");
        }
        if (BatchRecord.producerId(record, 0) >= 0
                && (BatchRecord.baseSequence(record, 0) < 0 || BatchRecord.producerEpoch(record, 0) < 0)) {
            return invalid("the batch names a producer, but has a negative sequence or epoch");
        }
        return null;
    }

    private static void setTime(ByteBuffer record, int attributes, long maxTimestamp) {
        record.putShort(KafkaBatch.ATTRIBUTES, (short) attributes)
                .putLong(KafkaBatch.MAX_TIMESTAMP, maxTimestamp)
                .putInt(KafkaBatch.CRC, BatchRecord.crc(record, KafkaBatch.ATTRIBUTES, record.limit()));
    }

    private static Fault invalid(String reason) {
        return new Fault(Fault.Kind.INVALID, reason);
    }
}
