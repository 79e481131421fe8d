package io.keelmq.store;

import io.keelmq.proto.batch.LogRecord;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/** A {@link LogState} in which a record that is lost, repeated or out of order shows: a running hash per topic. */
final class Ledger implements LogState {
    private static final int ADD = LogRecord.FIRST_BROKER_TYPE;
    private static final int SET = ADD + 1;

    final Map<Integer, Long> totals = new TreeMap<>();
    /** How many records have been applied, snapshots aside. */
    int added;

    static ByteBuffer add(int topicId, long value) {
        return LogRecord.allocate(ADD, true, 12).putInt(topicId).putLong(value).flip();
    }

    static long combine(long total, long value) {
        return total * 31 + value;
    }

    @Override
    public boolean apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        if (type == ADD) {
            totals.merge(payload.getInt(), payload.getLong(), Ledger::combine);
            added++;
        } else if (type == SET) {
            totals.put(payload.getInt(), payload.getLong());
        }
        return type == ADD || type == SET;
    }

    @Override
    public void topicDeleted(int topicId) {
        totals.remove(topicId);
    }

    @Override
    public void clear() {
        totals.clear();
    }

    @Override
    public void snapshot(Consumer<ByteBuffer> records) {
        totals.forEach((topicId, total) -> records.accept(
                LogRecord.allocate(SET, true, 12).putInt(topicId).putLong(total).flip()));
    }
}
