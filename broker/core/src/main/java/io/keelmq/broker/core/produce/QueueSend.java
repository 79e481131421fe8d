package io.keelmq.broker.core.produce;

import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.wire.ProblemException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One batch for {@link QueueSendService}, and what became of it. */
public final class QueueSend {
    /** Where its record lies in the send's buffer. */
    public final int at;

    public final int length;

    /** How many replicas must be in sync for it to be stored. */
    final int minInSync;

    /** False once it is known that none of its messages has a key. */
    public boolean mayHaveKeys = true;

    /** Why it was not stored, or null. */
    public @Nullable ProblemException refusal;

    /** Its first offset, or -1 for a duplicate whose original's is no longer known. */
    public long baseOffset;

    /** The records that are stored in its place if it has scheduled messages. It then gets no offset. */
    public @Nullable List<ByteBuffer> parts;

    /** What it takes in the log. */
    public int storedBytes() {
        return parts == null ? length : bytesOf(parts) + 2 * BatchRecord.HEADER_BYTES;
    }

    public QueueSend(int at, int length, int minInSync) {
        this.at = at;
        this.length = length;
        this.minInSync = minInSync;
    }

    static int bytesOf(List<ByteBuffer> records) {
        return records.stream().mapToInt(ByteBuffer::remaining).sum();
    }
}
