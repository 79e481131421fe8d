package io.keelmq.client.internal.produce;

import static java.util.Objects.requireNonNull;

import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.internal.cluster.Failures;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.data.BatchRefusal;
import io.keelmq.proto.data.Expansions;
import io.keelmq.proto.data.Stored;
import io.keelmq.proto.wire.LargeBuffers;
import io.keelmq.proto.wire.Limits;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.util.collection.LongObjectHashMap;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The messages that go to a shard as one send, in one pooled buffer for all their queues.
 *
 * <p>Messages are encoded in the order they arrive, each batch's first after a gap for the header. If no batch was
 * interrupted by another, sealing only fills in the headers, and the socket reads the one copy ever made. Otherwise
 * sealing first gathers the batches into a second buffer. It then never changes, so a retry is identical.
 *
 * <p>It passes from thread to thread, and is never used by two at once.
 */
final class PendingRequest {
    /** What a request of small batches grows to, since most of a batch's cost is the same whatever it holds. */
    static final int FULL_BYTES = 4 << 20;

    /** What a request grows to in any case. A longer one keeps other producers waiting at the broker. */
    private static final int USUAL_FULL_BYTES = 1 << 20;

    private static final int SMALL_BATCH_BYTES = 16 << 10;
    /** A reader takes whole batches, so they are kept well below its buffer. */
    static final int FULL_BATCH_BYTES = 256 << 10;

    private static final int MIN_CAPACITY = 4 << 10;
    /** Gathering is worth its copy once there is a repeated queue for this many batches. */
    private static final int BATCHES_PER_REPEAT = 8;
    /** Odd, so that it permutes queue ids. Netty's map would put neighbouring ids in long runs. */
    private static final long SCATTER = 0x9E3779B97F4A7C15L;

    final long createdNanos;
    /** Completes once the outcome has been handed to the callback thread. */
    final CompletableFuture<Void> settled = new CompletableFuture<>();

    private final int fullBytes;
    private final List<PendingBatch> batches = new ArrayList<>();

    /** In the order of their arrival, which is also their order in memory, and so the fastest to walk. */
    private final List<PendingSend> sends = new ArrayList<>();

    private final LongObjectHashMap<PendingBatch> newestByQueue;
    /** By topic id, for the topics that have been expanded. */
    private Map<Integer, Expansions> expansions = Map.of();

    private @Nullable PendingBatch current;
    private ByteBuf bytes;
    private ByteBuffer view;
    private int end;
    private int repeats;
    private boolean interleaved;
    private boolean sealed;
    private long catalogVersion;
    private long chargedBytes;
    private long largeMessageBytes;

    /** Only a request of one message passes {@code fullBytes}. The other sizes are a guess, from the one before. */
    PendingRequest(long createdNanos, int fullBytes, int expectedBytes, int expectedBatches) {
        this.createdNanos = createdNanos;
        this.fullBytes = fullBytes;
        newestByQueue = new LongObjectHashMap<>(Math.max(8, 4 * expectedBatches));
        bytes = allocate(Math.max(MIN_CAPACITY, Math.min(fullBytes, roomFor(expectedBytes))));
        view = bytes.nioBuffer(0, bytes.capacity());
    }

    boolean hasRoom(int messageBytes) {
        int after = end + BatchRecord.HEADER_BYTES + messageBytes;
        return after <= fullBytes
                && (after <= USUAL_FULL_BYTES || after < batches.size() * SMALL_BATCH_BYTES)
                && batches.size() < Limits.MAX_QUEUES_PER_REQUEST;
    }

    /** Adds a message that takes at most {@code messageBytes}, and has been charged for them. */
    void add(
            TopicRoute topic, long queueId, Message message, int messageBytes, long timestampMillis, PendingSend send) {
        reserve(BatchRecord.HEADER_BYTES + messageBytes);
        current = message.isDeferred() ? newBatch(topic, queueId, true) : batchFor(topic, queueId, messageBytes);
        end = current.append(view, end, message, timestampMillis, send);
        sends.add(send);
        chargedBytes += SendBuffer.charge(messageBytes);
        if (messageBytes > Limits.SMALL_MESSAGE_BYTES) {
            largeMessageBytes = Math.max(largeMessageBytes, MessageSize.ownBytes(message));
        }
    }

    /** Notes the catalog version that created one of its queues. */
    void reliesOn(long version) {
        catalogVersion = Math.max(catalogVersion, version);
    }

    /** Has the shard fence the topic's expansions before it takes this request. A request knows one route of a topic. */
    void routedBy(TopicRoute topic) {
        if (topic.expansions() > 0 && !expansions.containsKey(topic.id())) {
            expansions = expansions.isEmpty() ? new HashMap<>() : expansions;
            expansions.put(
                    topic.id(),
                    Expansions.newBuilder()
                            .setTopicId(topic.id())
                            .setCount(topic.expansions())
                            .build());
            reliesOn(topic.placementOf(topic.queues() - 1).getSinceVersion());
        }
    }

    Collection<Expansions> expansions() {
        return expansions.values();
    }

    private PendingBatch batchFor(TopicRoute topic, long queueId, int messageBytes) {
        if (current != null && current.queueId == queueId && !current.deferred) {
            if (current.sizeBytes() + messageBytes <= FULL_BATCH_BYTES) {
                return current;
            }
        } else {
            PendingBatch earlier = newestByQueue.get(queueId * SCATTER);
            if (earlier != null
                    && earlier.sizeBytes() + messageBytes <= FULL_BATCH_BYTES
                    && ++repeats * BATCHES_PER_REPEAT >= batches.size()) {
                interleaved = true;
                return earlier;
            }
        }
        PendingBatch batch = newBatch(topic, queueId, false);
        newestByQueue.put(queueId * SCATTER, batch);
        return batch;
    }

    private PendingBatch newBatch(TopicRoute topic, long queueId, boolean deferred) {
        routedBy(topic);
        PendingBatch batch = new PendingBatch(topic, queueId, end, deferred);
        end += BatchRecord.HEADER_BYTES;
        batches.add(batch);
        return batch;
    }

    private void reserve(int more) {
        if (end + more > view.limit()) {
            ByteBuf outgrown = bytes;
            bytes = allocate(Math.max(end + more, Math.min(fullBytes, 2 * view.limit())));
            bytes.setBytes(0, outgrown, 0, end);
            outgrown.release();
            view = bytes.nioBuffer(0, bytes.capacity());
        }
    }

    /** Does nothing the second time. */
    void seal(Codec codec) {
        if (sealed) {
            return;
        }
        if (interleaved) {
            gather();
        }
        end = 0;
        for (PendingBatch batch : batches) {
            end = batch.finish(view, end, codec);
        }
        sealed = true;
    }

    private void gather() {
        ByteBuf scattered = bytes;
        ByteBuffer source = view;
        bytes = allocate(end);
        try {
            view = bytes.nioBuffer(0, end);
            int at = 0;
            for (PendingBatch batch : batches) {
                at = batch.moveTo(at);
            }
            for (PendingSend send : sends) {
                requireNonNull(send.batch).gather(send, source, view);
            }
        } finally {
            scattered.release();
        }
    }

    /** The sealed bytes, for one attempt to release. */
    ByteBuf body() {
        return bytes.retainedSlice(0, end);
    }

    void releaseBytes() {
        bytes.release();
    }

    /** Hands over the batches that were refused for their route, in order, with their share of the buffer. */
    void takeBackRefused(Stored answer, BiConsumer<TopicRoute, List<HeldMessage>> reroute) {
        if (answer.getRefusalsCount() == 0) {
            return;
        }
        Map<PendingBatch, List<PendingSend>> refused = new LinkedHashMap<>();
        answer.getRefusalsList().stream()
                .filter(refusal -> refusal.getProblem().getCode() == ProblemCode.TOPIC_EXPANDED)
                .mapToInt(BatchRefusal::getBatchIndex)
                .filter(index -> index >= 0 && index < batches.size())
                .sorted()
                .forEach(index -> refused.put(batches.get(index), new ArrayList<>()));
        for (PendingSend send : sends) {
            List<PendingSend> ofBatch = refused.get(send.batch);
            if (ofBatch != null) {
                ofBatch.add(send);
            }
        }
        sends.removeIf(send -> refused.containsKey(send.batch));
        refused.forEach((batch, ofBatch) -> {
            List<HeldMessage> messages = batch.takeBack(view, ofBatch);
            chargedBytes -=
                    messages.stream().mapToLong(HeldMessage::chargedBytes).sum();
            reroute.accept(batch.topic, messages);
        });
    }

    /** Completes the futures, and returns how many succeeded. */
    int complete(Stored answer, UnseenFailures unseen) {
        if (answer.getBaseOffsetsCount() + answer.getRefusalsCount() != batches.size()) {
            fail(
                    new KeelException(
                            "the broker's answer does not account for the " + batches.size()
                                    + " batches that were sent",
                            false,
                            true,
                            null),
                    unseen);
            return 0;
        }
        BatchRefusal[] refusals = new BatchRefusal[batches.size()];
        answer.getRefusalsList().forEach(refusal -> refusals[refusal.getBatchIndex()] = refusal);
        int storedBatches = 0;
        int storedMessages = 0;
        for (int i = 0; i < batches.size(); i++) {
            if (refusals[i] != null) {
                batches.get(i).failWith(Failures.of(refusals[i].getProblem()));
            } else {
                batches.get(i).storedAt(answer.getBaseOffsets(storedBatches++));
                storedMessages += batches.get(i).messageCount();
            }
        }
        completeSends(unseen);
        return storedMessages;
    }

    void fail(KeelException failure, UnseenFailures unseen) {
        batches.forEach(batch -> batch.failWith(failure));
        completeSends(unseen);
    }

    private void completeSends(UnseenFailures unseen) {
        for (PendingSend send : sends) {
            requireNonNull(send.batch).complete(send, unseen);
        }
    }

    int sizeBytes() {
        return end;
    }

    int batchCount() {
        return batches.size();
    }

    int messageCount() {
        return sends.size();
    }

    long catalogVersion() {
        return catalogVersion;
    }

    /** The size of its message, if that is large enough for some broker to refuse; otherwise 0. */
    long largeMessageBytes() {
        return largeMessageBytes;
    }

    long chargedBytes() {
        return chargedBytes;
    }

    private static int roomFor(int expectedBytes) {
        return Math.min(2 * expectedBytes, expectedBytes <= USUAL_FULL_BYTES ? USUAL_FULL_BYTES : FULL_BYTES);
    }

    private static ByteBuf allocate(int capacity) {
        return LargeBuffers.allocate(capacity, PooledByteBufAllocator.DEFAULT);
    }
}
