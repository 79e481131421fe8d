package io.keelmq.broker.core.produce;

import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.log.Durability;
import io.keelmq.broker.core.log.LogReader;
import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.metrics.MetricSet;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.store.Store;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCountUtil;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Stores each send once, as one entry, however often it is repeated.
 *
 * <p>Only the producer's next sequence number is appended. A send that is refused takes no number, which refuses those
 * behind it too, so nothing overtakes. A lower number is a repeat, and is answered from the first entry.
 */
public final class ProduceService {
    /**
     * Who sends, and how.
     *
     * @param catalogVersion the one that the client's routes came from
     * @param routedBy by topic id, the expansions that the batches were routed by, if any; null for a producer that cannot
     *     route a batch again, and so is never fenced
     */
    public record SendHeader(
            long producerId,
            long sequence,
            Durability durability,
            long catalogVersion,
            @Nullable Map<Integer, Integer> routedBy) {}

    public record SizeLimits(int messageBytes, int batchBytes, int sendBytes) {}

    public final SpaceLimits space = new SpaceLimits();
    public final DeferredSends deferred;
    private final Store store;
    private final LogWriter writer;
    private final LogReader reader;
    private final ProducerSequences producers;
    private final FenceService fences;

    private final Catalog catalog;
    private final SizeLimits limits;
    private final Map<Durability, Timer> durations = new EnumMap<>(Durability.class);
    private final Counter sentMessages;
    private final Counter sentBytes;

    public ProduceService(
            Store store,
            LogWriter writer,
            LogReader reader,
            ProducerSequences producers,
            FenceService fences,
            Catalog catalog,
            DeferredSends deferred,
            int maxMessageBytes,
            MeterRegistry registry) {
        this.store = store;
        this.writer = writer;
        this.reader = reader;
        this.producers = producers;
        this.fences = fences;

        this.catalog = catalog;
        this.deferred = deferred;
        int batchBytes = maxMessageBytes + Limits.BATCH_EXTRA_BYTES;
        int sendBytes = Math.min(
                Math.max(Limits.MAX_SEND_BYTES, batchBytes),
                store.maxPayloadBytes() - ProducerSequences.MAX_SEND_RECORD_BYTES);
        limits = new SizeLimits(maxMessageBytes, Math.min(batchBytes, sendBytes), sendBytes);
        MetricSet metrics = new MetricSet(registry, "send");
        String about = "From a send request's arrival to its acknowledgement, for `memory`, `safe` and `disk`.";
        for (Durability durability : Durability.values()) {
            durations.put(
                    durability,
                    metrics.histogram(
                            "duration", about, "durability", durability.name().toLowerCase(Locale.ROOT)));
        }
        sentMessages = metrics.counter("messages", "Messages stored and acknowledged as master; repeats do not count.");
        sentBytes = metrics.counter("bytes", "The bytes of the send requests that were stored.");
    }

    public SizeLimits limits() {
        return limits;
    }

    /**
     * Checks a send on the caller's thread, and keeps a reference to its body until that has been appended.
     *
     * @param body batch records
     * @throws ProblemException if the send is refused at once
     */
    public CompletableFuture<SendResult> send(SendHeader header, ByteBuf body, Authorizer authorizer) {
        if (body.readableBytes() > limits.sendBytes()) {
            throw ProblemException.permanent(
                    ProblemCode.TOO_LARGE,
                    "a send of " + body.readableBytes() + " bytes is above this broker's limit of "
                            + limits.sendBytes());
        }
        SendBatches batches = new SendBatches(body.nioBuffer().slice(), limits.batchBytes(), deferred);
        return writer.submit(new PendingSend(header, body.retain(), batches, authorizer));
    }

    /**
     * Checks a transaction's batches on the caller's thread. Only the header's routes count.
     *
     * @throws ProblemException if any is refused at once
     */
    public WholeSend whole(SendHeader header, ByteBuffer body, Authorizer authorizer) {
        SendBatches batches = new SendBatches(body, limits.batchBytes(), deferred);
        if (!batches.timers.isEmpty()) {
            throw ProblemException.permanent(
                    ProblemCode.BAD_REQUEST, "a transaction may not schedule or prepare a message");
        }
        return new WholeSend(body, batches, () -> checkQueues(header, batches, authorizer), (stored, arrivalNanos) -> {
            stored.result();
            count(Durability.DISK, arrivalNanos, stored.storedMessages, stored.bytes());
        });
    }

    /** On the log thread, just before the append. It throws to refuse the whole send, and otherwise notes the batches' refusals. */
    private void checkQueues(SendHeader header, SendBatches batches, Authorizer authorizer) {
        if (space.shardRefusal() instanceof String reason && !batches.hasOnlyLetters(catalog.view())) {
            throw ProblemException.retriable(ProblemCode.DISK_FULL, reason);
        }
        if (batches.hasNewerCodec) {
            writer.requireFormatLevel(NewerCodecs.FORMAT_LEVEL);
        }
        long admittedAt = store.endPosition();
        fences.beginPlainHeaders();
        fenceNamedTopics(header);
        batches.checkQueues(
                catalog.view(),
                header.catalogVersion(),
                authorizer,
                topicId -> isRoutedTooEarly(header, topicId),
                space);
        if (store.endPosition() != admittedAt) {
            writer.requireRoom(batches.bytes() + ProducerSequences.MAX_SEND_RECORD_BYTES);
        }
    }

    /** A send may name a topic of which it has no batch, just to have it fenced. */
    private void fenceNamedTopics(SendHeader header) {
        if (header.routedBy() != null) {
            header.routedBy().forEach((topicId, expansions) -> {
                fences.requireKnown(topicId, expansions);
                fences.fence(topicId);
            });
        }
    }

    private boolean isRoutedTooEarly(SendHeader header, int topicId) {
        int fenced = fences.fence(topicId);
        return fenced > 0 && header.routedBy() != null && header.routedBy().getOrDefault(topicId, 0) < fenced;
    }

    /** Notes an acknowledged send in the metrics. */
    void count(Durability durability, long arrivalNanos, long messages, int bytes) {
        Objects.requireNonNull(durations.get(durability))
                .record(System.nanoTime() - arrivalNanos, TimeUnit.NANOSECONDS);
        sentMessages.increment((double) messages);
        sentBytes.increment(bytes);
    }

    private final class PendingSend extends LogWriter.Write<SendResult> {
        private final SendHeader header;
        private final SendBatches batches;
        private final Authorizer authorizer;
        private @Nullable ByteBuf body;
        private @Nullable SendResult stored;
        private long originalPosition;

        PendingSend(SendHeader header, ByteBuf body, SendBatches batches, Authorizer authorizer) {
            super(batches.bytes() + ProducerSequences.MAX_SEND_RECORD_BYTES, true, header.durability());
            this.header = header;
            this.body = body;
            this.batches = batches;
            this.authorizer = authorizer;
        }

        @Override
        protected void append() {
            if (header.sequence() == producers.nextSequence(header.producerId())) {

                if (!batches.timers.isEmpty()) {
                    deferred.admit();
                }
                checkQueues(header, batches, authorizer);
                ByteBuffer owner = producers.ownerRecord(header.producerId(), authorizer.user(), store.formatLevel());
                store.append(batches.entry(header.producerId(), header.sequence(), owner));
                stored = batches.result();
            } else {
                originalPosition = producers.originalOf(header.producerId(), header.sequence(), store.startPosition());
            }
            releaseBody();
        }

        @Override
        @SuppressWarnings("FutureReturnValueIgnored")
        protected void acknowledge() {
            if (stored == null) {
                ColdPool.orUnknownOutcome(reader.recordsAt(originalPosition).thenApply(SendBatches::resultIn))
                        .handle((result, failure) ->
                                failure == null ? answer.complete(result) : answer.completeExceptionally(failure));
                return;
            }
            answer.complete(stored);
            count(durability, arrivalNanos, batches.storedMessages, batches.bytes());
        }

        @Override
        protected boolean hasOnlyLetters() {
            return batches.hasOnlyLetters(catalog.view());
        }

        @Override
        protected void refuse(ProblemException problem) {
            releaseBody();
            super.refuse(problem);
        }

        private void releaseBody() {
            ReferenceCountUtil.release(body);
            body = null;
        }
    }
}
