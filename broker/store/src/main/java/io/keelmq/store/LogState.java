package io.keelmq.store;

import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** What the broker derives from its own control records. The store calls it on the log thread, or while opening. */
public interface LogState {
    /**
     * Applies one record, whose payload is valid only during the call. A record from {@link #snapshot} comes with the
     * position and time of the checkpoint that held it.
     *
     * @return false if the type is unknown
     */
    boolean apply(int type, ByteBuffer payload, long entryPosition, long appendTime);

    /** Hears of a stamped batch that names a Kafka producer or has a codec of format level 2. It is valid only during the call. */
    default void applyBatch(ByteBuffer records, int at, long appendTime) {}

    void topicDeleted(int topicId);

    void clear();

    /**
     * Gives whole control records, each from its buffer's position to its limit and at most 256 KiB, that rebuild the
     * state when applied after {@link #clear}. They are copied at once.
     */
    void snapshot(Consumer<ByteBuffer> records);

    /** A master's retention keeps the log from this position on. */
    default long oldestNeededPosition() {
        return Long.MAX_VALUE;
    }
}
