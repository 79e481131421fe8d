package io.keelmq.broker.core.produce;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.core.log.StateMachine;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.QueueMap;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * How far each idempotent Kafka producer has got in each queue. Every replica derives it from the batches' headers, so a
 * failover needs nothing more. Producers are forgotten in the order of their last batches, by the log's own time.
 *
 * <pre>
 * 138  sequences  int64 producer id, int64 time of its last batch, then for each queue: int64 queue id, int16 producer's
 *                 epoch, int32 last sequence, int32 how many up to it are stored, int32 shard's epoch; in snapshots only
 * 193  range      the header of a batch that was split, since it had scheduled messages
 * </pre>
 */
public final class QueueSequences implements StateMachine {
    static final int FORMAT_LEVEL = 2;

    /** Of all producers together. A producer counts as a few rows itself. */
    static final int MAX_ROWS = 1_000_000;

    static final Duration MAX_IDLE = Duration.ofDays(1);

    private static final int SEQUENCES = 138;
    private static final int RANGE = 193;
    private static final int ROW_BYTES = 22;
    private static final int ROWS_PER_PRODUCER = 4;
    private static final int ROWS_PER_RECORD = 10_000;

    /** Sequences wrap at 2^31, so only half of them can be told to lie behind. */
    private static final int MAX_RUN = 1 << 30;

    /** What a batch is to its producer's others in its queue. */
    public enum Verdict {
        NEXT,
        DUPLICATE,
        OUT_OF_ORDER,
        OLD_EPOCH,
        /** It follows batches that this log has forgotten or lost, or else that have yet to be stored. */
        UNKNOWN
    }

    /** The time is that of the producer's last batch in any queue. */
    public record Standing(long queue, long producerId, short producerEpoch, int lastSequence, long lastMillis) {}

    private static final class Row {
        final long queue;
        short producerEpoch;
        int lastSequence;

        /** How many sequences up to the last are surely stored. None before them is a duplicate. */
        int run;

        int shardEpoch;
        long lastRecent = RecentBatches.NONE;

        Row(long queue) {
            this.queue = queue;
        }
    }

    private static final class Producer {
        final long id;
        final QueueMap<Row> rows = new QueueMap<>();
        long lastMillis;

        Producer(long id) {
            this.id = id;
        }
    }

    private final SequencedMap<Long, Producer> byLastBatch = new LinkedHashMap<>();
    private final RecentBatches recent = new RecentBatches();

    /** The one that wrote last, since a request's batches have one producer. */
    private @Nullable Producer latest;

    private volatile int rowCount;
    private volatile long evictedEarly;

    /** Any thread. */
    public int rowCount() {
        return rowCount;
    }

    /** Producers that were forgotten for lack of room, whose repeats would be stored again. Any thread. */
    public long evictedEarly() {
        return evictedEarly;
    }

    /** For a batch that names a producer. The epoch is the last whose master may have lacked committed entries. */
    Verdict judge(ByteBuffer batch, int lastLossyEpoch) {
        Row row = find(batch);
        short epoch = BatchRecord.producerEpoch(batch, 0);
        int first = BatchRecord.baseSequence(batch, 0);
        if (row == null || epoch > row.producerEpoch) {
            return first == 0 ? Verdict.NEXT : Verdict.UNKNOWN;
        }
        if (epoch < row.producerEpoch) {
            return Verdict.OLD_EPOCH;
        }
        if (distance(row.lastSequence, first) == 1) {
            return Verdict.NEXT;
        }
        int behind = distance(first, row.lastSequence);
        if (behind < row.run && behind >= BatchRecord.messageCount(batch, 0) - 1) {
            return Verdict.DUPLICATE;
        }
        return behind >= MAX_RUN && row.shardEpoch < lastLossyEpoch ? Verdict.UNKNOWN : Verdict.OUT_OF_ORDER;
    }

    /** The first offset that a duplicate's original got, or -1 if that is no longer remembered. */
    long offsetOfOriginal(ByteBuffer batch) {
        return recent.offsetOf(requireNonNull(find(batch)).lastRecent, BatchRecord.baseSequence(batch, 0));
    }

    /** Where each producer that is remembered stands in some queues. */
    public List<Standing> standings(Set<Long> queues) {
        return byLastBatch.values().stream()
                .flatMap(producer -> (queues.size() < producer.rows.size()
                                ? queues.stream().map(producer.rows::get).filter(Objects::nonNull)
                                : producer.rows.values().stream().filter(row -> queues.contains(row.queue)))
                        .map(row -> new Standing(
                                row.queue, producer.id, row.producerEpoch, row.lastSequence, producer.lastMillis)))
                .toList();
    }

    /** How many steps lead from one sequence to another. */
    static int distance(int from, int to) {
        return (to - from) & Integer.MAX_VALUE;
    }

    @Override
    public List<RecordType> recordTypes() {
        return List.of(new RecordType(SEQUENCES, FORMAT_LEVEL), new RecordType(RANGE, FORMAT_LEVEL));
    }

    /** The record that counts a batch's sequences as stored, though with no offset. */
    static ByteBuffer rangeOf(ByteBuffer batch, int epoch) {
        ByteBuffer range = LogRecord.allocate(RANGE, true, BatchRecord.HEADER_BYTES)
                .put(batch.slice(0, BatchRecord.HEADER_BYTES))
                .flip();
        BatchRecord.stamp(range, LogRecord.HEADER_BYTES, -1, epoch);
        return range;
    }

    @Override
    public void applyBatch(ByteBuffer records, int at, long appendTime) {
        long producerId = BatchRecord.producerId(records, at);
        // Markers and the SDK's transactions name a producer, but are not numbered.
        if (producerId < 0 || BatchRecord.baseSequence(records, at) < 0) {
            return;
        }
        Row row = touch(producerId, appendTime, BatchRecord.queueId(records, at));
        short epoch = BatchRecord.producerEpoch(records, at);
        int first = BatchRecord.baseSequence(records, at);
        int count = BatchRecord.messageCount(records, at);
        if (epoch != row.producerEpoch || distance(row.lastSequence, first) != 1) {
            row.run = 0;
            row.lastRecent = RecentBatches.NONE;
        }
        row.producerEpoch = epoch;
        row.lastSequence = (first + count - 1) & Integer.MAX_VALUE;
        row.run = (int) Math.min(MAX_RUN, (long) row.run + count);
        row.shardEpoch = BatchRecord.epoch(records, at);
        row.lastRecent = recent.add(row.lastRecent, first, BatchRecord.baseOffset(records, at));
    }

    @Override
    public void apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        if (type == RANGE) {
            applyBatch(payload, 0, appendTime);
            return;
        }
        long producerId = payload.getLong();
        long lastMillis = payload.getLong();
        while (payload.hasRemaining()) {
            Row row = touch(producerId, lastMillis, payload.getLong());
            row.producerEpoch = payload.getShort();
            row.lastSequence = payload.getInt();
            row.run = payload.getInt();
            row.shardEpoch = payload.getInt();
        }
    }

    /** Makes this the producer that wrote last, gives it a row for the queue, and keeps the bounds. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // Only the log thread writes.
    private Row touch(long producerId, long nowMillis, long queue) {
        Producer producer = latest;
        if (producer == null || producer.id != producerId) {
            producer = byLastBatch.get(producerId);
            if (producer == null) {
                producer = new Producer(producerId);
                rowCount += ROWS_PER_PRODUCER;
            }
            byLastBatch.putLast(producerId, producer);
            latest = producer;
        }
        Row row = producer.rows.get(queue);
        if (row != null && producer.lastMillis == nowMillis) {
            return row;
        }
        producer.lastMillis = nowMillis;
        if (row == null) {
            row = new Row(queue);
            producer.rows.put(queue, row);
            rowCount++;
        }
        while (byLastBatch.size() > 1) {
            Producer oldest = byLastBatch.sequencedValues().getFirst();
            boolean idle = oldest.lastMillis < nowMillis - MAX_IDLE.toMillis();
            if (!idle && rowCount <= MAX_ROWS) {
                break;
            }
            evictedEarly += idle ? 0 : 1;
            forget(oldest);
        }
        return row;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate")
    private void forget(Producer producer) {
        byLastBatch.remove(producer.id);
        rowCount -= ROWS_PER_PRODUCER + producer.rows.size();
    }

    private @Nullable Row find(ByteBuffer batch) {
        long producerId = BatchRecord.producerId(batch, 0);
        Producer producer = latest != null && latest.id == producerId ? latest : byLastBatch.get(producerId);
        return producer == null ? null : producer.rows.get(BatchRecord.queueId(batch, 0));
    }

    @Override
    @SuppressWarnings("NonAtomicVolatileUpdate")
    public void topicDeleted(int topicId) {
        latest = null;
        for (Producer producer : List.copyOf(byLastBatch.values())) {
            for (Row row : producer.rows.values()) {
                if (QueueId.topicId(row.queue) == topicId) {
                    producer.rows.remove(row.queue);
                    rowCount--;
                }
            }
            if (producer.rows.isEmpty()) {
                forget(producer);
            }
        }
    }

    @Override
    public void snapshot(Consumer<ByteBuffer> records) {
        for (Producer producer : byLastBatch.values()) {
            List<Row> rows = producer.rows.values();
            for (int from = 0; from < rows.size(); from += ROWS_PER_RECORD) {
                List<Row> page = rows.subList(from, Math.min(rows.size(), from + ROWS_PER_RECORD));
                ByteBuffer record = LogRecord.allocate(SEQUENCES, true, 2 * Long.BYTES + ROW_BYTES * page.size())
                        .putLong(producer.id)
                        .putLong(producer.lastMillis);
                page.forEach(row -> record.putLong(row.queue)
                        .putShort(row.producerEpoch)
                        .putInt(row.lastSequence)
                        .putInt(row.run)
                        .putInt(row.shardEpoch));
                records.accept(record.flip());
            }
        }
    }

    @Override
    public void clear() {
        byLastBatch.clear();
        latest = null;
        rowCount = 0;
    }

    /** A ring of all producers' latest batches, chained by row. It only improves the answer to a duplicate, so no snapshot has it. */
    private static final class RecentBatches {
        static final long NONE = -1;

        private static final int SIZE = 1 << 16;
        private static final int COLUMNS = 3;

        /** Clients repeat at most their last five batches. */
        private static final int MAX_STEPS = 16;

        private long[] cells = {};
        private long next;

        /** Returns the batch's number. */
        long add(long previous, int sequence, long offset) {
            if (cells.length == 0) {
                cells = new long[SIZE * COLUMNS];
            }
            cells[cell(next)] = previous;
            cells[cell(next) + 1] = sequence;
            cells[cell(next) + 2] = offset;
            return next++;
        }

        long offsetOf(long last, int sequence) {
            long batch = last;
            for (int step = 0; step < MAX_STEPS && batch != NONE && batch >= next - SIZE; step++) {
                if (cells[cell(batch) + 1] == sequence) {
                    return cells[cell(batch) + 2];
                }
                batch = cells[cell(batch)];
            }
            return -1;
        }

        private static int cell(long batch) {
            return (int) (batch % SIZE) * COLUMNS;
        }
    }
}
