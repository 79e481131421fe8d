package io.keelmq.broker.core.timer;

import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.Schedule;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a master means to do with a pending timer: a mark that ends it, and whatever takes its place. They go into one
 * entry, so no failover can part them. The mark is:
 *
 * <pre>
 *  0  int64  position of the timer's record
 *            only if its id is to remember the outcome:
 *  8  int8   1 if it was delivered, 0 if it was cancelled
 *  9  int64  when
 * 17  int32  topic id, and 16 bytes of the id's hash
 * </pre>
 *
 * @param message the timer's record, unless the decision holds whatever that says
 */
public record Decision(@Nullable TimerRecord message, List<ByteBuffer> records) {
    static final int MARK = 191;
    private static final int OUTCOME_BYTES = 29;

    public static Decision deliver(Timer timer, TimerRecord message, long nowMillis) {
        return new Decision(message, List.of(mark(timer, message.id(), true, nowMillis), message.batch()));
    }

    public static Decision cancel(Timer timer, TimerRecord message, long nowMillis) {
        return new Decision(message, List.of(mark(timer, message.id(), false, nowMillis)));
    }

    /** Writes it again at the log's end, for another time or the same. */
    public static Decision move(Timer timer, TimerRecord message, long millis) {
        Schedule schedule =
                new Schedule(timer.prepared(), millis, message.schedule().id());
        return new Decision(
                message, List.of(mark(timer, null, false, 0), new TimerRecord(schedule, message.batch()).encode()));
    }

    /** For one whose topic is deleted, or whose record is lost. */
    public static Decision drop(Timer timer) {
        return new Decision(null, List.of(mark(timer, null, false, 0)));
    }

    public int bytes() {
        return records.stream().mapToInt(ByteBuffer::remaining).sum();
    }

    private static ByteBuffer mark(Timer timer, @Nullable TimerId id, boolean delivered, long nowMillis) {
        ByteBuffer mark = LogRecord.allocate(MARK, true, Long.BYTES + (id == null ? 0 : OUTCOME_BYTES))
                .putLong(timer.position());
        if (id != null) {
            mark.put((byte) (delivered ? 1 : 0))
                    .putLong(nowMillis)
                    .putInt(id.topicId())
                    .putLong(id.high())
                    .putLong(id.low());
        }
        return mark.flip();
    }
}
