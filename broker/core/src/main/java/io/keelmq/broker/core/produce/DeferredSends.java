package io.keelmq.broker.core.produce;

import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.broker.core.timer.ShardClock;
import io.keelmq.broker.core.timer.TimerRecord;
import io.keelmq.broker.core.timer.Timers;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.BatchCheck;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.ForeignBatch;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.MalformedBatchException;
import io.keelmq.proto.batch.SplitBatch;
import io.keelmq.proto.batch.TransactionalBatch;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.store.Store;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Turns the messages of a send that are scheduled or prepared into timers' records. That is done off the log thread. */
public final class DeferredSends {
    /** Sends wait while the index is this many timers behind, since nothing is delivered before it has read them. */
    private static final int MAX_BACKLOG = 50_000;

    /** Of the heap, for each byte of a Kafka batch. Tiny messages that compress well expand most. */
    private static final int MAX_EXPANSION = 64;

    /** What a timer grows by when it is moved or delivered, with its mark. */
    private static final int MARK_BYTES = 64;

    /** What split batches have grown by, and hold of the heap until they are answered. */
    private final AtomicLong expandedBytes = new AtomicLong();

    private final Store store;
    private final LogWriter writer;
    private final Timers timers;
    private final ShardClock clock;

    public DeferredSends(Store store, LogWriter writer, Timers timers, ShardClock clock) {
        this.store = store;
        this.writer = writer;
        this.timers = timers;
        this.clock = clock;
    }

    /** Whether another batch may be split now. A few compressed bytes can expand to a megabyte, which no connection is charged for. */
    public boolean hasMemory() {
        return expandedBytes.get() < Runtime.getRuntime().maxMemory() / 16;
    }

    /** Notes what a split has added, or with a negative number, gives it back. */
    public void hold(int bytes) {
        expandedBytes.addAndGet(bytes);
    }

    /** Gives a checked Kafka batch that has such messages its parts, or returns why it is refused. */
    public ForeignBatch.@Nullable Fault split(QueueSend send, ByteBuffer record) {
        if (TransactionalBatch.isTransactional(record, 0)) {
            return new ForeignBatch.Fault(
                    ForeignBatch.Fault.Kind.INVALID,
                    "a transaction may not schedule; send the message outside it, or without keelmq.deliver-at");
        }
        try {
            int room = store.maxPayloadBytes() - BatchRecord.HEADER_BYTES - MARK_BYTES;
            SplitBatch split = SplitBatch.of(
                    record, clock.nowMillis(), (int) Math.min(room, (1 << 20) + (long) MAX_EXPANSION * record.limit()));
            List<ByteBuffer> parts = new ArrayList<>();
            Optional.ofNullable(split.immediate()).ifPresent(parts::add);
            split.deferred().forEach(part -> parts.add(new TimerRecord(part.schedule(), part.batch()).encode()));
            if (QueueSend.bytesOf(parts) > room) {
                return new ForeignBatch.Fault(
                        ForeignBatch.Fault.Kind.TOO_LARGE, "the batch is more than one entry of this log holds");
            }
            send.parts = parts;
            return null;
        } catch (MalformedBatchException e) {
            return new ForeignBatch.Fault(
                    ForeignBatch.Fault.Kind.TOO_LARGE, "the batch is too large: " + e.getMessage());
        } catch (IllegalArgumentException e) {
            return new ForeignBatch.Fault(ForeignBatch.Fault.Kind.INVALID, String.valueOf(e.getMessage()));
        }
    }

    /** Within a write: appends the parts of a Kafka batch and its range of sequences, as an entry of their own. */
    void append(QueueSend send, ByteBuffer record, List<ByteBuffer> parts) {
        List<ByteBuffer> entry = new ArrayList<>(parts);
        if (BatchRecord.producerId(record, 0) >= 0) {
            entry.add(QueueSequences.rangeOf(record, store.reader().lastEpoch()));
        }
        store.append(entry.toArray(ByteBuffer[]::new));
        send.baseOffset = -1;
    }

    /**
     * The record for a batch of the native protocol, which is sent as a {@code Schedule.REQUEST_TYPE}.
     *
     * @throws ProblemException if it is refused for good
     */
    ByteBuffer timerOf(ByteBuffer record) {
        LogRecord.writeHeader(record, 0, record.limit(), BatchRecord.TYPE, true);
        if (new BatchCheck().problem(record, 0) instanceof String reason) {
            throw ProblemException.permanent(ProblemCode.MALFORMED_BATCH, "the batch is malformed: " + reason);
        }
        try {
            List<SplitBatch.Deferred> parts =
                    BatchRecord.messageCount(record, 0) == 1 && !ForeignBatch.isCompressed(record)
                            ? SplitBatch.of(record, clock.nowMillis(), Integer.MAX_VALUE)
                                    .deferred()
                            : List.of();
            if (parts.isEmpty()) {
                throw new IllegalArgumentException("a deferred batch must be one uncompressed message with a schedule");
            }
            return new TimerRecord(parts.getFirst().schedule(), parts.getFirst().batch()).encode();
        } catch (IllegalArgumentException e) {
            throw ProblemException.permanent(ProblemCode.BAD_REQUEST, String.valueOf(e.getMessage()));
        }
    }

    /** Within a write that has timers: throws unless they may be appended now. */
    void admit() {
        writer.requireFormatLevel(Timers.FORMAT_LEVEL);
        if (timers.backlog() > MAX_BACKLOG) {
            throw ProblemException.retriable(
                    ProblemCode.DISK_STALLED, "the index of scheduled messages is not keeping up; try again shortly");
        }
    }
}
