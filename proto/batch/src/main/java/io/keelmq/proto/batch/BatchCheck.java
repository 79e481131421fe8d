package io.keelmq.proto.batch;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** What a broker checks before it stores a batch. It reads in place, and never decompresses. One thread at a time. */
public final class BatchCheck {
    /** A message with no key, body or header. */
    private static final int MIN_MESSAGE_BYTES = 7;

    private final BatchReader reader = new BatchReader();
    private boolean mayHaveKeys;

    /** False if no batch that has passed this check has a key. A compressed one may. */
    public boolean mayHaveKeys() {
        return mayHaveKeys;
    }

    /** Why the record between {@code at} and the buffer's limit cannot be stored, or null if it can. */
    public @Nullable String problem(ByteBuffer buffer, int at) {
        if (!BatchRecord.isFramed(buffer, at)) {
            return "it is not a batch record whose lengths agree";
        }
        if (buffer.get(at + KafkaBatch.MAGIC) != KafkaBatch.VERSION) {
            return "its format version is " + buffer.get(at + KafkaBatch.MAGIC) + ", not " + KafkaBatch.VERSION;
        }
        if (!BatchRecord.hasValidBatchCrc(buffer, at)) {
            return "its checksum does not match its bytes";
        }
        if (BatchRecord.tagBits(buffer, at) == 0) {
            return "it has no tag bits, though even an untagged message sets one";
        }
        int attributes = Short.toUnsignedInt(buffer.getShort(at + KafkaBatch.ATTRIBUTES));
        Codec codec = Codec.withId(attributes);
        if (codec == null) {
            return "its attributes are " + attributes
                    + ", but only a codec may be set: none (0), gzip (1), snappy (2), lz4 (3) or zstd (4)";
        }
        if (BatchRecord.producerId(buffer, at) >= 0) {
            return "it names a Kafka producer, which only Kafka's protocol may";
        }
        int count = buffer.getInt(at + KafkaBatch.COUNT);
        if (count < 1 || count > BatchReader.MAX_DECODED_BYTES / MIN_MESSAGE_BYTES) {
            return "it claims " + count + " messages";
        }
        if (count != BatchRecord.messageCount(buffer, at)) {
            return "it claims " + count + " messages but " + BatchRecord.messageCount(buffer, at) + " offsets";
        }
        mayHaveKeys |= codec != Codec.NONE;
        return codec == Codec.NONE ? problemInMessages(buffer, at) : null;
    }

    private @Nullable String problemInMessages(ByteBuffer buffer, int at) {
        try {
            reader.open(buffer, at);
            while (reader.next()) {
                // Stepping is the check.
                mayHaveKeys |= reader.hasKey();
            }
            return null;
        } catch (MalformedBatchException e) {
            return e.getMessage();
        }
    }
}
