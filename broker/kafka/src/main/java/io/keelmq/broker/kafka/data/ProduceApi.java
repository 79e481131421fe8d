package io.keelmq.broker.kafka.data;

import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.log.Durability;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.produce.DeferredSends;
import io.keelmq.broker.core.produce.ProduceService;
import io.keelmq.broker.core.produce.QueueSend;
import io.keelmq.broker.kafka.admin.TopicSettings;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.broker.network.RequestGate;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.ForeignBatch;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.metrics.Refusals;
import io.keelmq.proto.wire.LargeBuffers;
import io.keelmq.proto.wire.ProblemException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.jspecify.annotations.Nullable;

/**
 * One connection's Produce requests. Those that arrive together share an entry of the log, since librdkafka sends each partition in a
 * request of its own. Their batches are copied once, from buffer to buffer off the heap, to give each its envelope.
 */
public final class ProduceApi {
    /** Requests are merged up to this size. */
    private static final int MERGED_BYTES = 1024 * 1024;

    /** Decompression lets other connections have a turn this often. */
    private static final long SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

    /** Once the batches of one write have expanded to this much, the rest are to be sent again. */
    private static final long MAX_DECODED_BYTES = 256L << 20;

    @SuppressWarnings("StaticAssignmentOfThrowable") // Only its code and message are read.
    private static final ProblemException UNCHECKED = ProblemException.retriable(
            ProblemCode.UNAVAILABLE, "the batches before this one expanded to too much; send it again");

    @SuppressWarnings("StaticAssignmentOfThrowable") // Only its code and message are read.
    private static final ProblemException NOT_HERE =
            ProblemException.retriable(ProblemCode.NOT_MASTER, "this broker does not hold the partition");

    /** In one request. A partition takes far more heap than the few bytes for which the request is charged. */
    private static final int MAX_PARTITIONS = 100_000;

    /** One partition of a request. Its bytes lie in the request's frame until they are copied. */
    private record Part(
            ProduceAnswer answer,
            PartitionProduceResponse response,
            long queue,
            ByteBuffer source,
            ForeignBatch.Rules rules,
            QueueSend send) {}

    /** The parts that go to the log as one write. */
    private static final class Merged {
        final Durability durability;
        final Authorizer authorizer;
        final List<Part> parts = new ArrayList<>();

        final List<ByteBuf> frames = new ArrayList<>();
        final ForeignBatch checker = new ForeignBatch();

        /** One for each part that has been checked, which is null if that is sound. */
        final List<ForeignBatch.@Nullable Fault> faults = new ArrayList<>();

        int bytes;

        /** What its batches have grown by on the heap, as their scheduled messages were split off. */
        int expandedBytes;

        /** The broker had no memory to split the next batch. */
        boolean isPutOff;

        ByteBuf buffer = Unpooled.EMPTY_BUFFER;
        ByteBuffer records = Unpooled.EMPTY_BUFFER.nioBuffer();

        Merged(Durability durability, Authorizer authorizer) {
            this.durability = durability;
            this.authorizer = authorizer;
        }

        boolean hasMoreToCheck() {
            return faults.size() < parts.size() && checker.decodedBytes() < MAX_DECODED_BYTES && !isPutOff;
        }
    }

    private final Cluster cluster;
    private final Channel channel;
    private final RequestGate gate;
    private final Executor decompression;
    private final Refusals refusals;
    private final ProduceService.SizeLimits limits;
    private @Nullable Merged open;
    private boolean lastWriteFailed;

    /** Completes once all earlier writes are in the log thread's line, so that none overtakes one that is being decompressed. */
    private CompletableFuture<?> submitted = CompletableFuture.completedFuture(true);

    public ProduceApi(Cluster cluster, Channel channel, RequestGate gate, Executor decompression, Refusals refusals) {
        this.cluster = cluster;
        this.channel = channel;
        this.gate = gate;
        this.decompression = decompression;
        this.refusals = refusals;
        this.limits = cluster.core().produce.limits();
    }

    /** With {@code acks=0}, the answer fails if any partition does. */
    public CompletableFuture<ProduceResponseData> produce(Call call, ProduceRequestData data, ByteBuf frame) {
        if (data.topicData().stream()
                        .mapToInt(topic -> Math.max(1, topic.partitionData().size()))
                        .sum()
                > MAX_PARTITIONS) {
            throw ProblemException.permanent(
                    ProblemCode.TOO_LARGE, "a Produce request names more than " + MAX_PARTITIONS + " partitions");
        }
        if (data.acks() < -1 || data.acks() > 1) {
            throw Errors.INVALID_REQUIRED_ACKS.exception();
        }
        ProduceAnswer answer = new ProduceAnswer(call.version(), data.acks() == 0, gate, refusals);
        for (ProduceRequestData.TopicProduceData topic : data.topicData()) {
            ProduceResponseData.TopicProduceResponse results =
                    new ProduceResponseData.TopicProduceResponse().setName(topic.name());
            answer.response.responses().add(results);
            addTopic(call, topic, data.acks() == -1, frame, answer, results.partitionResponses());
        }
        answer.closePart();
        return answer.done;
    }

    private void addTopic(
            Call call,
            ProduceRequestData.TopicProduceData data,
            boolean toDisk,
            ByteBuf frame,
            ProduceAnswer answer,
            List<PartitionProduceResponse> results) {
        ProblemException denial = call.permissions().allowsTopic(Action.PRODUCE, data.name())
                ? null
                : call.permissions().topicDenial(Action.PRODUCE, data.name());
        Topic topic = cluster.topicOrEmpty(data.name());
        TopicSettings.ForProduce settings = TopicSettings.forProduce(topic);
        ForeignBatch.Rules rules = new ForeignBatch.Rules(
                limits.messageBytes(),
                topic.getRetention().getCompact(),
                settings.stampsTime() ? System.currentTimeMillis() : -1);
        int maxBytes = Math.min(settings.maxBatchBytes(), limits.batchBytes() - BatchRecord.ENVELOPE_BYTES);
        Catalog.View catalog = cluster.core().catalog.view();
        for (ProduceRequestData.PartitionProduceData partition : data.partitionData()) {
            PartitionProduceResponse result = new PartitionProduceResponse().setIndex(partition.index());
            results.add(result);
            long queue = QueueId.of(topic.getId(), partition.index());
            ByteBuffer batch =
                    (partition.records() instanceof MemoryRecords given ? given : MemoryRecords.EMPTY).buffer();
            if (denial != null) {
                answer.refuse(result, denial);
            } else if (catalog.status(queue) != Catalog.QueueStatus.PRESENT) {
                answer.refuse(result, NOT_HERE);
            } else if (batch.remaining() > maxBytes) {
                answer.refuse(
                        result,
                        new ForeignBatch.Fault(
                                ForeignBatch.Fault.Kind.TOO_LARGE,
                                "a batch of " + batch.remaining() + " bytes is above the topic's limit of "
                                        + maxBytes));
            } else {
                int length = BatchRecord.ENVELOPE_BYTES + batch.remaining();
                Merged merged = roomFor(length, toDisk ? Durability.DISK : Durability.SAFE, call.authorizer());
                merged.parts.add(new Part(
                        answer,
                        result,
                        queue,
                        batch,
                        rules,
                        new QueueSend(merged.bytes, length, toDisk ? settings.minInSync() : 1)));

                merged.bytes += length;
                if (merged.frames.isEmpty() || merged.parts.get(merged.parts.size() - 2).answer != answer) {
                    merged.frames.add(frame.retain());
                }
                answer.openPart();
            }
        }
    }

    @SuppressWarnings("ReferenceEquality")
    private Merged roomFor(int bytes, Durability durability, Authorizer authorizer) {
        if (open == null) {
            // A task runs once the event loop has read all that has arrived.
            channel.eventLoop().execute(this::flush);
        } else if (open.durability == durability
                && open.authorizer == authorizer
                && open.bytes + bytes <= Math.min(MERGED_BYTES, limits.sendBytes())) {
            return open;
        }
        flush();
        open = new Merged(durability, authorizer);
        return open;
    }

    private void flush() {
        Merged merged = open;
        if (merged == null) {
            return;
        }
        open = null;
        CompletableFuture<Boolean> copied =
                CompletableFuture.completedFuture(merged).thenApply(this::copy);
        merged.frames.forEach(ByteBuf::release);
        submitted = submitted
                .thenCompose(_ -> copied)
                .thenCompose(compressed -> check(merged, compressed ? decompression : null))
                .handle((_, failure) -> submit(merged, failure));
    }

    /** Returns whether any batch is compressed. */
    private boolean copy(Merged merged) {
        merged.buffer = LargeBuffers.allocate(merged.bytes, channel.alloc());
        merged.records = merged.buffer.nioBuffer(0, merged.bytes).slice();
        boolean compressed = false;
        for (Part part : merged.parts) {
            merged.records.put(
                    part.send.at + BatchRecord.ENVELOPE_BYTES,
                    part.source,
                    part.source.position(),
                    part.source.remaining());
            compressed |= ForeignBatch.isCompressed(merged.records.slice(part.send.at, part.send.length));
        }
        return compressed;
    }

    /** Checks the parts that are left: at once, or else in slices on a pool. */
    private CompletableFuture<Boolean> check(Merged merged, @Nullable Executor pool) {
        return CompletableFuture.supplyAsync(
                        () -> {
                            long startNanos = System.nanoTime();
                            while (merged.hasMoreToCheck()
                                    && (pool == null || System.nanoTime() - startNanos < SLICE_NANOS)) {
                                checkNext(merged);
                            }
                            return merged.hasMoreToCheck();
                        },
                        pool == null ? Runnable::run : pool)
                .thenCompose(more -> more ? check(merged, pool) : CompletableFuture.completedFuture(true));
    }

    private void checkNext(Merged merged) {
        Part part = merged.parts.get(merged.faults.size());
        ByteBuffer record = merged.records.slice(part.send.at, part.send.length);
        ForeignBatch.Fault fault = merged.checker.check(record, part.queue, part.rules);
        part.send.mayHaveKeys = merged.checker.hasKeys();
        DeferredSends deferred = cluster.core().produce.deferred;
        if (fault != null || !merged.checker.hasDeferred()) {
            merged.faults.add(fault);
        } else if (merged.expandedBytes < 8 * MERGED_BYTES && deferred.hasMemory()) {
            merged.faults.add(deferred.split(part.send, record));
            int growth = Math.max(0, part.send.storedBytes() - part.send.length);
            merged.expandedBytes += growth;
            deferred.hold(growth);
        } else {
            merged.isPutOff = true;
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private boolean submit(Merged merged, @Nullable Throwable checkFailure) {
        List<QueueSend> sound = new ArrayList<>(merged.faults.size());
        for (int i = 0; i < merged.faults.size() && checkFailure == null; i++) {
            if (merged.faults.get(i) == null) {
                sound.add(merged.parts.get(i).send);
            }
        }
        CompletableFuture<?> stored;
        if (sound.isEmpty()) {
            merged.buffer.release();
            stored = checkFailure == null
                    ? CompletableFuture.completedFuture(true)
                    : CompletableFuture.failedFuture(checkFailure);
        } else {
            stored = cluster.core().queueSends.send(merged.buffer, sound, merged.durability, merged.authorizer);
        }
        if (merged.faults.size() < merged.parts.size()) {
            cluster.core().queueSends.onRefusedUnseen();
        }
        if (merged.expandedBytes > 0) {
            stored.whenComplete((_, _) -> cluster.core().produce.deferred.hold(-merged.expandedBytes));
        }
        stored.whenCompleteAsync(
                (_, failure) -> {
                    if (failure != null && lastWriteFailed) {
                        channel.eventLoop()
                                .schedule(
                                        () -> conclude(merged, failure),
                                        Failures.REFUSAL_PAUSE_MILLIS,
                                        TimeUnit.MILLISECONDS);
                    } else {
                        conclude(merged, failure);
                    }
                    lastWriteFailed = failure != null;
                },
                channel.eventLoop());
        return true;
    }

    private void conclude(Merged merged, @Nullable Throwable failure) {
        for (int i = 0; i < merged.parts.size(); i++) {
            boolean checked = i < merged.faults.size();
            conclude(
                    merged.parts.get(i),
                    checked ? merged.faults.get(i) : null,
                    checked || failure != null ? failure : UNCHECKED);
        }
    }

    private void conclude(Part part, ForeignBatch.@Nullable Fault fault, @Nullable Throwable failure) {
        Throwable refusal = failure != null ? ColdPool.causeOf(failure) : part.send.refusal;
        if (fault != null) {
            part.answer.refuse(part.response, fault);
        } else if (refusal != null) {
            part.answer.refuse(part.response, refusal);
        } else if (part.send.baseOffset < 0 && part.send.parts == null) {
            part.response.setErrorCode(Errors.DUPLICATE_SEQUENCE_NUMBER.code()).setBaseOffset(-1);
        } else {
            part.response
                    .setBaseOffset(part.send.baseOffset)
                    .setLogAppendTimeMs(part.rules.appendTimeMillis())
                    .setLogStartOffset(cluster.startOffset(part.queue));
        }
        part.answer.closePart();
    }
}
