package io.keelmq.broker.core.retention;

import io.keelmq.broker.core.log.StateMachine;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.store.checkpoint.StoreRecord;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * The {@link LogAges} as far as masters have logged them. What one had not logged makes its successor's ages lower.
 *
 * <pre>
 * 180  ages  int64 now, then for each new mark: int64 position, int64 time
 * </pre>
 */
public final class RetentionClock implements StateMachine {
    private static final int AGES = 180;

    private LogAges logged = LogAges.NONE;

    /** The shard's own clock, which only runs while it has a master and never jumps. It is logged every minute. */
    public long nowMillis() {
        return logged.nowMillis();
    }

    LogAges logged() {
        return logged;
    }

    /** The record that brings the log up to date with a master's own ages. */
    ByteBuffer record(LogAges ages) {
        long known = logged.marks().isEmpty() ? -1 : logged.marks().getLast().position();
        return record(
                ages.nowMillis(),
                ages.marks().stream().filter(mark -> mark.position() > known).toList());
    }

    @Override
    public List<RecordType> recordTypes() {
        return List.of(new RecordType(AGES, StoreRecord.RETENTION_LEVEL));
    }

    @Override
    public void apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        long now = payload.getLong();
        List<LogAges.Mark> marks = new ArrayList<>();
        while (payload.hasRemaining()) {
            marks.add(new LogAges.Mark(payload.getLong(), payload.getLong()));
        }
        logged = logged.with(now, marks);
    }

    @Override
    public void snapshot(Consumer<ByteBuffer> records) {
        if (!logged.marks().isEmpty()) {
            records.accept(record(logged.nowMillis(), logged.marks()));
        }
    }

    @Override
    public void clear() {
        logged = LogAges.NONE;
    }

    private static ByteBuffer record(long now, List<LogAges.Mark> marks) {
        ByteBuffer record = LogRecord.allocate(AGES, true, Long.BYTES * (1 + 2 * marks.size()))
                .putLong(now);
        marks.forEach(mark -> record.putLong(mark.position()).putLong(mark.millis()));
        return record.flip();
    }
}
