package io.keelmq.broker.core.log;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * State that is derived from the log. It changes only by applying records, in the same way on a master, on a slave and
 * in recovery. It has no thread, socket or clock: the log thread makes every call, and passes the time in.
 */
public interface StateMachine {
    /** A type of record, and the least format level of a log that may hold it. */
    record RecordType(int id, int formatLevel) {}

    /** The types that this machine alone applies, those of its snapshot included. */
    List<RecordType> recordTypes();

    /** The payload is valid only during the call. A snapshot's record comes with its checkpoint's position and time. */
    void apply(int type, ByteBuffer payload, long entryPosition, long appendTime);

    /** Hears of each stamped batch that names a Kafka producer or has a codec of format level 2. */
    default void applyBatch(ByteBuffer records, int at, long appendTime) {}

    /** Gives whole records, of at most 256 KiB each, that rebuild the state when applied after {@link #clear}. */
    void snapshot(Consumer<ByteBuffer> records);

    void clear();

    /** The topics that the state names, repeats allowed. The master logs the deletion of those that are gone. */
    default IntStream topicIds() {
        return IntStream.empty();
    }

    default void topicDeleted(int topicId) {}

    /** This replica has begun to serve as master. It comes before the first {@link #tick} of that epoch. */
    default void onBecomeMaster(long nowMillis) {}

    /**
     * Runs about every 100 ms on a master that takes writes.
     *
     * @param log appends records as one entry and applies them, or returns false if it cannot take them yet
     */
    default void tick(long nowMillis, Predicate<ByteBuffer> log) {}

    /** Retention keeps the log from this position on. */
    default long oldestNeededPosition() {
        return Long.MAX_VALUE;
    }
}
