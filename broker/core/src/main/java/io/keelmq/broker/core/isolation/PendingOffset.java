package io.keelmq.broker.core.isolation;

import io.keelmq.broker.core.log.RecordText;

/**
 * A group's offset that counts only if its transaction commits.
 *
 * @param classicGroup the name of a group of Kafka's clients, or empty for one of the SDK's
 * @param token that of the queue's owner in one of the SDK's groups
 * @param epoch with {@code metadata}, what Kafka's clients commit beside an offset
 */
public record PendingOffset(
        String classicGroup, long groupId, long token, long queue, long offset, int epoch, String metadata) {
    /** At least what it takes in the log, pending or committed. */
    public int recordBytes() {
        return 64 + RecordText.bytes(classicGroup, metadata);
    }
}
