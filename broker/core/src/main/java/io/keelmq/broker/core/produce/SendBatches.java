package io.keelmq.broker.core.produce;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.metadata.Catalog.QueueStatus;
import io.keelmq.broker.core.timer.TimerRecord;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.BatchCheck;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.RecordIterator;
import io.keelmq.proto.batch.Schedule;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.store.checkpoint.StoreRecord;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The body of a send, and which of its batches are refused for good. The bytes stay where the socket put them. */
final class SendBatches {
    private final ByteBuffer body;
    private final SortedMap<Integer, ProblemException> refusals = new TreeMap<>();
    private final int count;
    private final boolean mayHaveKeys;

    /** By index, the records that are stored in the place of scheduled and prepared batches. */
    final Map<Integer, ByteBuffer> timers = new HashMap<>();

    /** As counted by {@link #result}. */
    long storedMessages;

    boolean hasNewerCodec;

    /**
     * Checks each batch, on the event loop, so that the log thread need not.
     *
     * @throws ProblemException if the body cannot even be cut into batches
     */
    SendBatches(ByteBuffer body, int maxBatchBytes, DeferredSends deferred) {
        this.body = body;
        BatchCheck check = new BatchCheck();
        RecordIterator batch = new RecordIterator(body);
        while (batch.nextIfWhole() && batch.index() < Limits.MAX_QUEUES_PER_REQUEST) {
            if (batch.length() > maxBatchBytes) {
                refuse(
                        batch,
                        ProblemCode.TOO_LARGE,
                        "a batch of " + batch.length() + " bytes is above this broker's limit of " + maxBatchBytes);
            } else if (batch.type() == Schedule.REQUEST_TYPE) {
                try {
                    timers.put(batch.index(), deferred.timerOf(body.slice(batch.at(), batch.length())));
                } catch (ProblemException refusal) {
                    refusals.put(batch.index(), refusal);
                }
            } else if (check.problem(body, batch.at()) instanceof String reason) {
                refuse(batch, ProblemCode.MALFORMED_BATCH, "the batch is malformed: " + reason);
            } else {
                hasNewerCodec |= BatchRecord.hasNewerCodec(body, batch.at());
            }
        }
        if (batch.at() < body.limit()) {
            throw ProblemException.permanent(
                    ProblemCode.BAD_REQUEST,
                    "a send must be at most " + Limits.MAX_QUEUES_PER_REQUEST
                            + " whole batch records, and this one is not from byte " + batch.at() + " on");
        }
        count = batch.index();
        mayHaveKeys = check.mayHaveKeys();
    }

    int bytes() {
        return body.limit();
    }

    /**
     * Refuses the batches of queues that are not here or not for this user, and those from before an expansion.
     *
     * @throws ProblemException if the client knows of a topic change that this broker does not know of yet
     */
    void checkQueues(
            Catalog.View topics,
            long clientVersion,
            Authorizer authorizer,
            IntPredicate routedTooEarly,
            SpaceLimits space) {
        for (RecordIterator batch = new RecordIterator(body); batch.next(); ) {
            if (isRefused(batch)) {
                continue;
            }
            long queueId = BatchRecord.queueId(body, batch.at());
            QueueStatus status = topics.status(queueId);
            if (status == QueueStatus.UNKNOWN && topics.version() < clientVersion) {
                throw ProblemException.retriable(
                        ProblemCode.CATALOG_BEHIND,
                        "this broker has not heard of " + QueueId.describe(queueId) + " yet");
            }
            if (status != QueueStatus.PRESENT) {
                refuse(batch, ProblemCode.UNKNOWN_TOPIC, "the topic was deleted, or this shard has no such queue");
            } else if (authorizer.refusal(Action.PRODUCE, queueId) instanceof ProblemException denial) {
                refusals.put(batch.index(), denial);
            } else if (routedTooEarly.test(QueueId.topicId(queueId))) {
                refuse(batch, ProblemCode.TOPIC_EXPANDED, "the topic has been expanded; route the messages again");
            } else if (space.topicRefusal(QueueId.topicId(queueId)) instanceof String reason) {
                // Only the batch, so that the producer's other topics go on.
                refuse(batch, ProblemCode.DISK_FULL, reason);
            }
        }
    }

    void throwAnyRefusal() {
        if (!refusals.isEmpty()) {
            throw refusals.firstEntry().getValue();
        }
    }

    boolean hasOnlyLetters(Catalog.View topics) {
        for (RecordIterator batch = new RecordIterator(body); batch.next(); ) {
            if (isRefused(batch) || !topics.holdsLetters(QueueId.topicId(BatchRecord.queueId(body, batch.at())))) {
                return false;
            }
        }
        return count > 0;
    }

    /** The records of the send's entry: its send record, any owner record, and the batches that were not refused. */
    ByteBuffer[] entry(long producerId, long sequence, @Nullable ByteBuffer owner) {
        List<ByteBuffer> records = new ArrayList<>();
        records.add(ProducerSequences.sendRecord(producerId, sequence, refusals));
        if (owner != null) {
            records.add(owner);
        }
        // With no refusals, it fits in the room that is kept for them.
        if (!mayHaveKeys && refusals.isEmpty() && bytes() >= StoreRecord.MIN_KEYLESS_BYTES) {
            records.add(StoreRecord.keyless());
        }
        int runStart = 0;
        for (RecordIterator batch = new RecordIterator(body);
                !(refusals.isEmpty() && timers.isEmpty()) && batch.next(); ) {
            if (isRefused(batch) || isDeferred(batch)) {
                records.add(body.slice(runStart, batch.at() - runStart));
                if (!isRefused(batch)) {
                    records.add(requireNonNull(timers.get(batch.index())));
                }
                runStart = batch.at() + batch.length();
            }
        }
        records.add(body.slice(runStart, body.limit() - runStart));
        records.removeIf(run -> !run.hasRemaining());
        return records.toArray(ByteBuffer[]::new);
    }

    /** The answer, once the store has stamped the batches. */
    SendResult result() {
        long[] baseOffsets = new long[count - refusals.size()];
        int stored = 0;
        for (RecordIterator batch = new RecordIterator(body); batch.next(); ) {
            if (!isRefused(batch)) {
                baseOffsets[stored++] = isDeferred(batch) ? -1 : BatchRecord.baseOffset(body, batch.at());
                storedMessages += BatchRecord.messageCount(body, batch.at());
            }
        }
        return new SendResult(baseOffsets, refusals);
    }

    /** The answer that a send got, worked out again from the records of its entry. */
    static SendResult resultIn(ByteBuffer entry) {
        LongStream.Builder baseOffsets = LongStream.builder();
        SortedMap<Integer, ProblemException> refusals = new TreeMap<>();
        for (RecordIterator record = new RecordIterator(entry); record.next(); ) {
            if (record.type() == BatchRecord.TYPE) {
                baseOffsets.add(BatchRecord.baseOffset(entry, record.at()));
            } else if (record.type() == TimerRecord.TYPE) {
                baseOffsets.add(-1);
            } else if (record.type() == ProducerSequences.SEND) {
                ProducerSequences.readRefusals(record.payload(), refusals);
            }
        }
        return new SendResult(baseOffsets.build().toArray(), refusals);
    }

    private boolean isDeferred(RecordIterator batch) {
        return !timers.isEmpty() && timers.containsKey(batch.index());
    }

    /** Boxes no index in the usual case. */
    private boolean isRefused(RecordIterator batch) {
        return !refusals.isEmpty() && refusals.containsKey(batch.index());
    }

    private void refuse(RecordIterator batch, ProblemCode code, String message) {
        refusals.put(batch.index(), ProblemException.permanent(code, message));
    }
}
