package io.keelmq.it.simulation;

import static io.keelmq.it.simulation.Invariants.require;

import io.keelmq.broker.core.produce.SequenceGate;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.QueueId;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.jspecify.annotations.Nullable;

/**
 * An idempotent Kafka producer of one queue. It sends a few batches at a time to one master, and then starts again from the first
 * that has no acknowledgement. It draws from a generator of its own, so that a seed tells the same story with or without it.
 */
final class KafkaProducer {
    private static final long QUEUE = QueueId.of(1, 0);

    /** The sequences in a history, newest first. */
    record Stored(int sequence, @Nullable Stored before) {
        static boolean has(@Nullable Stored history, int sequence) {
            Stored next = history;
            while (next != null && next.sequence > sequence) {
                next = next.before;
            }
            return next != null && next.sequence == sequence;
        }
    }

    /** What became of one batch: its record if it is to be appended, and what acknowledges it. */
    record Attempt(@Nullable ByteBuffer record, @Nullable Stored history, Runnable acknowledge) {}

    private final World world;
    private final Random random;
    private final Deque<Integer> inFlight = new ArrayDeque<>();
    private @Nullable SequenceGate connectedTo;
    private int acknowledged;

    KafkaProducer(World world, long seed) {
        this.world = world;
        this.random = new Random(seed);
    }

    /** Every history counts as lossy, which leaves the most to the gate. */
    Attempt send(SequenceGate master, int epoch, @Nullable Stored history) {
        if (inFlight.isEmpty() || !master.equals(connectedTo)) {
            connectedTo = master;
            inFlight.clear();
            IntStream.range(acknowledged, acknowledged + 1 + random.nextInt(5)).forEach(inFlight::add);
        }
        int sequence = inFlight.remove();
        ByteBuffer batch = batch(sequence, epoch);
        Attempt refused = new Attempt(null, history, () -> {});
        if (random.nextInt(5) == 0) {
            master.onRefused(batch);
            return refused;
        }
        Runnable acknowledge = () -> acknowledged += sequence == acknowledged && random.nextInt(5) > 0 ? 1 : 0;
        return switch (master.admit(batch, Integer.MAX_VALUE)) {
            case NEXT -> {
                int last = history == null ? -1 : history.sequence;
                require(sequence > last, "a log holds a Kafka producer's batch once, and in order");
                require(
                        sequence == last + 1 || sequence <= acknowledged,
                        "a Kafka producer's batch overtakes none that it has yet to repeat");
                yield new Attempt(batch, new Stored(sequence, history), acknowledge);
            }
            case DUPLICATE -> {
                require(
                        Stored.has(history, sequence),
                        "only a batch that the log holds is acknowledged as a duplicate");
                world.count("repeated Kafka batches");
                yield new Attempt(null, history, acknowledge);
            }
            default -> {
                require(
                        history == null || sequence != history.sequence,
                        "a repeat of the last batch is recognised, by whichever master");
                yield refused;
            }
        };
    }

    private static ByteBuffer batch(int sequence, int epoch) {
        ByteBuffer sent = MemoryRecords.withIdempotentRecords(
                        Compression.NONE, 7, (short) 0, sequence, new SimpleRecord(new byte[0]))
                .buffer();
        ByteBuffer record = ByteBuffer.allocate(BatchRecord.ENVELOPE_BYTES + sent.remaining())
                .put(BatchRecord.ENVELOPE_BYTES, sent, 0, sent.remaining());
        BatchRecord.writeEnvelope(record, 0, record.limit(), QUEUE, 1);
        BatchRecord.stamp(record, 0, sequence, epoch);
        return record;
    }
}
