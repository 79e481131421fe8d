package io.keelmq.broker.core.transaction;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.broker.core.isolation.OpenTransactions;
import io.keelmq.broker.core.log.StateMachines;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.TransactionalBatch;
import io.keelmq.proto.wire.ProblemException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The production coordinator, participant and state machines, on a log that keeps only replication's promises: a failover
 * may cut what is not committed, and a power cut what is not durable.
 */
final class SimulatedShard implements TransactionLog {
    static final int QUEUES = 3;

    /** A committed offset shows as a message here, so that it is checked as one. */
    private static final long OFFSETS_QUEUE = QueueId.of(1, QUEUES);

    private record Write(Runnable append, CompletableFuture<?> answer) {}

    private record Waiting(int entries, boolean toDisk, Runnable acknowledge, CompletableFuture<?> answer) {}

    final OpenTransactions open = new OpenTransactions();
    final TransactionalIds ids = new TransactionalIds();
    TransactionCoordinator coordinator;
    TransactionParticipant participant;

    private final StateMachines machines = new StateMachines(open, ids);
    private final TransactionPeers peers;
    private final Random random;
    private final List<List<ByteBuffer>> log = new ArrayList<>();
    private final Queue<Write> queued = new ArrayDeque<>();
    private final List<Waiting> waiting = new ArrayList<>();
    private int committed;
    private int durable;
    private int epoch;

    SimulatedShard(TransactionPeers peers, Random random) {
        this.peers = peers;
        this.random = random;
        restartFrom(0);
    }

    static ByteBuffer batch(long queue, String text) {
        BatchWriter writer = new BatchWriter();
        writer.begin(queue);
        writer.append(0, null, null, Map.of(), text.getBytes(UTF_8));
        return writer.finish(Codec.NONE);
    }

    @Override
    public <T> CompletableFuture<T> write(Purpose purpose, int bytes, Function<Consumer<List<ByteBuffer>>, T> step) {
        CompletableFuture<T> answer = new CompletableFuture<>();
        queued.add(new Write(
                () -> {
                    T result = step.apply(this::append);
                    waiting.add(new Waiting(
                            purpose == Purpose.NOTE ? 0 : log.size(),
                            purpose != Purpose.OPEN,
                            () -> answer.complete(result),
                            answer));
                },
                answer));
        return answer;
    }

    /** So small that each marker takes an entry, and a failover can come between them. */
    @Override
    public int maxEntryBytes() {
        return 1;
    }

    @Override
    public int epoch() {
        return epoch;
    }

    /** Appends a write, or lets the commit or the fsync catch up a little. */
    void step() {
        switch (random.nextInt(4)) {
            case 0 -> committed = random.nextInt(committed, log.size() + 1);
            case 1 -> durable = random.nextInt(durable, committed + 1);
            default -> {
                if (queued.poll() instanceof Write write) {
                    try {
                        write.append.run();
                    } catch (ProblemException refusal) {
                        write.answer.completeExceptionally(refusal);
                    }
                }
            }
        }
        for (Waiting each : List.copyOf(waiting)) {
            if (each.entries <= (each.toDisk ? durable : committed) && waiting.remove(each)) {
                each.acknowledge.run();
            }
        }
    }

    void tick(long nowMillis) {
        coordinator.tick(nowMillis);
        participant.tick(nowMillis);
    }

    boolean isQuiet() {
        return open.all().isEmpty() && ids.unfinished().isEmpty() && queued.isEmpty() && durable == log.size();
    }

    /** Returns whether it cut anything. */
    boolean failOver(boolean losesPower) {
        int before = log.size();
        restartFrom(random.nextInt(losesPower ? durable : committed, before + 1));
        return log.size() < before;
    }

    /** Keeps so many entries, and derives the state again, through a snapshot at one of them. */
    void restartFrom(int entries) {
        List<CompletableFuture<?>> lost = Stream.concat(
                        queued.stream().map(Write::answer), waiting.stream().map(Waiting::answer))
                .toList();
        queued.clear();
        waiting.clear();
        log.subList(entries, log.size()).clear();
        committed = Math.min(committed, entries);
        durable = Math.min(durable, entries);
        epoch++;
        machines.clear();
        int checkpoint = random.nextInt(entries + 1);
        for (int position = 0; position < entries; position++) {
            if (position == checkpoint) {
                List<ByteBuffer> snapshot = new ArrayList<>();
                machines.snapshot(snapshot::add);
                machines.clear();
                apply(snapshot, position);
            }
            apply(log.get(position), position);
        }
        coordinator = new TransactionCoordinator(ids, this, peers, () -> 0, () -> random.nextLong(1L << 60));
        participant = new TransactionParticipant(
                open,
                this,
                peers,
                offsets -> offsets.stream()
                        .map(each -> batch(OFFSETS_QUEUE, each.metadata()))
                        .toList(),
                () -> 0);
        lost.forEach(
                answer -> answer.completeExceptionally(ProblemException.uncertain(ProblemCode.NOT_MASTER, "failover")));
    }

    /**
     * What a reader of committed messages is given. A transaction of one entry counts once it is durable: like any message, it
     * is delivered before its fsync, and a reader is told of a gap if every replica then loses power.
     */
    List<String> read() {
        List<String> texts = new ArrayList<>();
        BatchReader reader = new BatchReader();
        Stream.concat(
                        batches(durable),
                        batches(committed)
                                .skip(batches(durable).count())
                                .filter(batch -> TransactionalBatch.isTransactional(batch, 0)))
                .forEach(batch -> {
                    long queue = BatchRecord.queueId(batch, 0);
                    long offset = BatchRecord.baseOffset(batch, 0);
                    boolean isStable = open.all().stream()
                            .noneMatch(each -> each.queues().contains(queue) && each.firstOffset(queue) <= offset);
                    if (isStable
                            && !TransactionalBatch.isMarker(batch, 0)
                            && !open.isAborted(queue, BatchRecord.producerId(batch, 0), offset)) {
                        reader.open(batch, 0);
                        reader.next();
                        texts.add(new String(reader.body(), UTF_8));
                    }
                });
        return texts;
    }

    private Stream<ByteBuffer> batches(int entries) {
        return log.subList(0, entries).stream()
                .flatMap(List::stream)
                .filter(record -> LogRecord.type(record, 0) == BatchRecord.TYPE);
    }

    private void append(List<ByteBuffer> entry) {
        List<ByteBuffer> stored = new ArrayList<>();
        log.add(stored);
        for (ByteBuffer record : entry) {
            if (LogRecord.type(record, 0) == BatchRecord.TYPE) {
                long queue = BatchRecord.queueId(record, 0);
                BatchRecord.stamp(
                        record,
                        0,
                        batches(log.size())
                                .filter(batch -> BatchRecord.queueId(batch, 0) == queue)
                                .count(),
                        epoch);
            }
            stored.add(record);
        }
        apply(stored, log.size() - 1);
    }

    private void apply(List<ByteBuffer> entry, long position) {
        for (ByteBuffer record : entry) {
            if (LogRecord.type(record, 0) == BatchRecord.TYPE) {
                machines.applyBatch(record, 0, 0);
            } else {
                machines.apply(LogRecord.type(record, 0), LogRecord.payload(record, 0), position, 0);
            }
        }
    }
}
