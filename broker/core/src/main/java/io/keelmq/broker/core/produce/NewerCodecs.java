package io.keelmq.broker.core.produce;

import io.keelmq.broker.core.log.StateMachine;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.TransactionalBatch;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import org.agrona.collections.IntHashSet;

/**
 * The topics that have had a gzip or snappy batch, which release 1's SDK would take for damaged and might skip, or a
 * transactional one, which it would show though it aborts. It is told to upgrade. Unlike other machines' state, it may be read from any thread.
 *
 * <pre>
 * 137  newer codec  int32 topic id; in snapshots only
 * </pre>
 */
public final class NewerCodecs implements StateMachine {
    static final int FORMAT_LEVEL = 2;

    private static final int TOPIC = 137;

    private final IntHashSet topics = new IntHashSet();

    public synchronized boolean areIn(int topicId) {
        return topics.contains(topicId);
    }

    @Override
    public List<RecordType> recordTypes() {
        return List.of(new RecordType(TOPIC, FORMAT_LEVEL));
    }

    @Override
    public void apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        add(payload.getInt());
    }

    @Override
    public void applyBatch(ByteBuffer records, int at, long appendTime) {
        if (BatchRecord.hasNewerCodec(records, at) || TransactionalBatch.isTransactional(records, at)) {
            add(QueueId.topicId(BatchRecord.queueId(records, at)));
        }
    }

    private synchronized void add(int topicId) {
        topics.add(topicId);
    }

    @Override
    public synchronized void topicDeleted(int topicId) {
        topics.remove(topicId);
    }

    @Override
    public synchronized void snapshot(Consumer<ByteBuffer> records) {
        topics.stream()
                .sorted()
                .forEach(topicId -> records.accept(LogRecord.allocate(TOPIC, true, Integer.BYTES)
                        .putInt(topicId)
                        .flip()));
    }

    @Override
    public synchronized void clear() {
        topics.clear();
    }
}
