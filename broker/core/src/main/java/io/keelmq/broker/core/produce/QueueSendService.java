package io.keelmq.broker.core.produce;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.core.isolation.OpenTransactions;
import io.keelmq.broker.core.log.Durability;
import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.TransactionalBatch;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.store.Store;
import io.keelmq.store.checkpoint.StoreRecord;
import io.keelmq.store.log.Entry;
import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCountUtil;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.agrona.collections.LongHashSet;
import org.jspecify.annotations.Nullable;

/** Stores batches that are numbered queue by queue, as Kafka's producers number theirs. Each stands or falls by itself. */
public final class QueueSendService {
    private final Store store;
    private final LogWriter writer;
    private final ReplicaState replica;
    private final QueueSequences sequences;
    private final OpenTransactions transactions;
    private final FenceService fences;
    private final Catalog catalog;
    private final ProduceService produce;

    private final SequenceGate gate;

    public QueueSendService(
            Store store,
            LogWriter writer,
            ReplicaState replica,
            QueueSequences sequences,
            OpenTransactions transactions,
            FenceService fences,
            Catalog catalog,
            ProduceService produce) {
        this.store = store;
        this.writer = writer;
        this.replica = replica;
        this.sequences = sequences;
        this.transactions = transactions;
        this.fences = fences;
        this.catalog = catalog;
        this.produce = produce;
        gate = new SequenceGate(sequences);
        replica.onRoleChange(gate::reset);
    }

    /**
     * From any thread. It completes once each batch has its outcome, or fails for all of them. A duplicate is answered only when
     * its original is as durable as it asks.
     *
     * @param records checked batch records, at most a send's limit of them; the buffer is released once they are appended
     */
    public CompletableFuture<?> send(
            ByteBuf records, List<QueueSend> batches, Durability durability, Authorizer authorizer) {
        return writer.submit(new PendingSend(records, batches, durability, authorizer));
    }

    /** From any thread: the caller has asked a producer to repeat batches that it did not pass on. It takes its turn among the sends. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public void onRefusedUnseen() {
        writer.write(0, () -> {
                    gate.reset();
                    return true;
                })
                .exceptionally(_ -> {
                    gate.reset();
                    return false;
                });
    }

    private final class PendingSend extends LogWriter.Write<Boolean> {
        private final List<QueueSend> batches;
        private final Authorizer authorizer;
        private final List<QueueSend> entry = new ArrayList<>();
        private LongHashSet queuesInEntry;
        private @Nullable ByteBuf records;
        private long storedMessages;
        private int storedBytes;

        PendingSend(ByteBuf records, List<QueueSend> batches, Durability durability, Authorizer authorizer) {
            super(
                    batches.stream()
                            .mapToInt(batch -> batch.storedBytes() + Entry.MAX_OVERHEAD_BYTES)
                            .sum(),
                    true,
                    durability);
            this.records = records;
            this.batches = batches;
            queuesInEntry = new LongHashSet(2 * batches.size());
            this.authorizer = authorizer;
        }

        @Override
        protected void append() {
            writer.requireFormatLevel(QueueSequences.FORMAT_LEVEL);
            if (produce.space.shardRefusal() instanceof String reason) {
                throw ProblemException.retriable(ProblemCode.DISK_FULL, reason);
            }
            ByteBuffer bytes =
                    requireNonNull(records).nioBuffer(0, records.capacity()).slice();
            if (batches.stream().anyMatch(batch -> batch.parts != null)) {
                produce.deferred.admit();
            }
            fences.beginPlainHeaders();
            batches.forEach(batch -> fences.fence(QueueId.topicId(BatchRecord.queueId(bytes, batch.at))));
            for (QueueSend batch : batches) {
                ByteBuffer record = bytes.slice(batch.at, batch.length);
                long queue = BatchRecord.queueId(record, 0);
                // A batch is judged by what the log holds, so the one before it in its queue goes in first.
                if (BatchRecord.producerId(record, 0) >= 0 && !queuesInEntry.add(queue)) {
                    appendEntry(bytes);
                    // Clearing would cost as much as the set has room for.
                    queuesInEntry = new LongHashSet();
                    queuesInEntry.add(queue);
                }
                batch.refusal = refusal(queue, batch.minInSync);
                if (batch.refusal == null && TransactionalBatch.isTransactional(record, 0)) {
                    batch.refusal = transactionRefusal(record);
                }
                if (BatchRecord.producerId(record, 0) < 0 ? batch.refusal == null : isNext(batch, record)) {
                    if (batch.parts == null) {
                        entry.add(batch);
                    } else {
                        appendEntry(bytes);
                        produce.deferred.append(batch, record, batch.parts);
                    }
                }
            }
            appendEntry(bytes);
            release();
        }

        private @Nullable ProblemException refusal(long queue, int minInSync) {
            if (catalog.view().status(queue) != Catalog.QueueStatus.PRESENT) {
                return ProblemException.retriable(ProblemCode.CATALOG_BEHIND, "this shard does not hold that queue");
            }
            if (authorizer.refusal(Action.PRODUCE, queue) instanceof ProblemException denial) {
                return denial;
            }
            if (produce.space.topicRefusal(QueueId.topicId(queue)) instanceof String reason) {
                return ProblemException.retriable(ProblemCode.DISK_FULL, reason);
            }
            return minInSync <= 1 || minInSync <= replica.replicator().inSyncCount()
                    ? null
                    : ProblemException.retriable(
                            ProblemCode.TOO_FEW_IN_SYNC,
                            "the topic's min.insync.replicas is " + minInSync + ", and fewer are in sync");
        }

        /** A producer commits once its batches are acknowledged, so a power cut must not be able to take one of those. */
        private @Nullable ProblemException transactionRefusal(ByteBuffer record) {
            return durability == Durability.DISK
                    ? transactions.writeRefusal(
                            BatchRecord.producerId(record, 0), BatchRecord.producerEpoch(record, 0), authorizer.user())
                    : ProblemException.permanent(ProblemCode.TRANSACTION_STATE, "a transaction needs acks=all");
        }

        /** Whether an idempotent producer's batch is to be stored. If not, it is given its outcome. */
        private boolean isNext(QueueSend batch, ByteBuffer record) {
            if (batch.refusal != null) {
                gate.onRefused(record);
                return false;
            }
            switch (gate.admit(record, replica.lastLossyEpoch())) {
                case NEXT -> {
                    return true;
                }
                case DUPLICATE -> batch.baseOffset = sequences.offsetOfOriginal(record);
                case OLD_EPOCH ->
                    batch.refusal = ProblemException.permanent(
                            ProblemCode.FENCED, "the producer has since written in a later epoch");
                case OUT_OF_ORDER ->
                    batch.refusal = ProblemException.permanent(
                            ProblemCode.OUT_OF_SEQUENCE,
                            "sequence " + BatchRecord.baseSequence(record, 0) + " does not follow the producer's last");
                case UNKNOWN ->
                    batch.refusal = ProblemException.retriable(
                            ProblemCode.UNAVAILABLE,
                            "the batch before sequence " + BatchRecord.baseSequence(record, 0)
                                    + " is not known here; send again, in order");
            }
            return false;
        }

        private void appendEntry(ByteBuffer bytes) {
            List<ByteBuffer> runs = new ArrayList<>();
            if (entry.stream().noneMatch(batch -> batch.mayHaveKeys)
                    && entry.stream().mapToInt(batch -> batch.length).sum() >= StoreRecord.MIN_KEYLESS_BYTES) {
                runs.add(StoreRecord.keyless());
            }
            for (int first = 0, end; first < entry.size(); first = end) {
                int length = entry.get(first).length;
                for (end = first + 1; end < entry.size() && entry.get(end).at == entry.get(first).at + length; end++) {
                    length += entry.get(end).length;
                }
                runs.add(bytes.slice(entry.get(first).at, length));
                storedBytes += length;
            }
            if (!runs.isEmpty()) {
                store.append(runs.toArray(ByteBuffer[]::new));
            }
            for (QueueSend batch : entry) {
                batch.baseOffset = BatchRecord.baseOffset(bytes, batch.at);
                storedMessages += BatchRecord.messageCount(bytes, batch.at);
            }
            entry.clear();
        }

        @Override
        protected void acknowledge() {
            answer.complete(true);
            produce.count(durability, arrivalNanos, storedMessages, storedBytes);
        }

        @Override
        protected void refuse(ProblemException problem) {
            gate.reset();
            release();
            super.refuse(problem);
        }

        private void release() {
            ReferenceCountUtil.release(records);
            records = null;
        }
    }
}
