package io.keelmq.broker.core.produce;

import io.keelmq.proto.wire.ProblemException;
import org.jspecify.annotations.Nullable;

/** One batch for {@link QueueSendService}, and what became of it. */
public final class QueueSend {
    /** Where its record lies in the send's buffer. */
    public final int at;

    public final int length;

    /** How many replicas must be in sync for it to be stored. */
    final int minInSync;

    /** Why it was not stored, or null. */
    public @Nullable ProblemException refusal;

    /** Its first offset, or -1 for a duplicate whose original's is no longer known. */
    public long baseOffset;

    public QueueSend(int at, int length, int minInSync) {
        this.at = at;
        this.length = length;
        this.minInSync = minInSync;
    }
}
