package io.keelmq.client.internal.produce;

import io.keelmq.client.Message;
import io.keelmq.client.MessageTooLargeException;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.MessagePlace;
import io.keelmq.client.internal.read.TransactionalProgress;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.data.Welcome;
import io.keelmq.proto.transaction.Consumed;
import io.keelmq.proto.transaction.TransactionRequest;
import io.keelmq.proto.wire.Limits;
import io.netty.buffer.ByteBuf;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** What a transaction has for one shard: messages, and what it has consumed from the shard's queues. */
final class TransactionPart {
    /** Growing a buffer costs a copy, and a pooled one of this size costs next to nothing. */
    private static final int EXPECTED_BYTES = 64 << 10;

    final String shard;

    private final PendingRequest batches = new PendingRequest(0, Limits.MAX_SEND_BYTES, EXPECTED_BYTES, 0);
    private final Map<TransactionalProgress, Consumed.Builder> consumed = new LinkedHashMap<>();
    private final Map<TransactionalProgress, Long> resetsAtFirst = new HashMap<>();

    TransactionPart(String shard) {
        this.shard = shard;
    }

    void add(TopicRoute topic, int queue, Message message) {
        int messageBytes = MessageSize.check(message);
        if (batches.batchCount() > 0
                && (batches.sizeBytes() + BatchRecord.HEADER_BYTES + messageBytes > Limits.MAX_SEND_BYTES
                        || batches.batchCount() == Limits.MAX_QUEUES_PER_REQUEST)) {
            throw new MessageTooLargeException("a transaction may have "
                    + (Limits.MAX_SEND_BYTES >> 20) + " MiB in " + Limits.MAX_QUEUES_PER_REQUEST
                    + " batches for each shard, and this has more for '" + shard + "'; split it");
        }
        batches.reliesOn(topic.placementOf(queue).getSinceVersion());
        batches.add(topic, topic.queueId(queue), message, messageBytes, System.currentTimeMillis(), new PendingSend());
    }

    void add(MessagePlace message) {
        resetsAtFirst.computeIfAbsent(message.progress(), TransactionalProgress::resets);
        Consumed.Builder stretch = consumed.computeIfAbsent(
                message.progress(),
                queue -> Consumed.newBuilder()
                        .setGroupId(queue.groupId)
                        .setQueue(queue.queueId)
                        .setToken(queue.token)
                        .setFirstOffset(message.offset()));
        stretch.setFirstOffset(Math.min(stretch.getFirstOffset(), message.offset()));
        if (message.offset() >= stretch.getNextOffset()) {
            stretch.setNextOffset(message.offset() + 1).setEpoch(message.epoch());
        }
    }

    boolean consumes() {
        return !consumed.isEmpty();
    }

    Set<TransactionalProgress> consumedQueues() {
        return consumed.keySet();
    }

    boolean consumesInOrder() {
        return resetsAtFirst.entrySet().stream()
                        .allMatch(queue -> queue.getKey().resets() == queue.getValue())
                && consumed.entrySet().stream()
                        .allMatch(
                                queue -> queue.getKey().isNext(queue.getValue().getFirstOffset()));
    }

    void seal(Codec codec) {
        batches.seal(codec);
    }

    /** The broker measures only whole batches. */
    void requireFit(Welcome limits) {
        if (batches.largeMessageBytes() > limits.getMaxMessageBytes()) {
            throw MessageSize.tooLargeFor(shard, batches.largeMessageBytes(), limits.getMaxMessageBytes());
        }
    }

    TransactionRequest.Write write(boolean commits) {
        TransactionRequest.Write.Builder write =
                TransactionRequest.Write.newBuilder().setCommits(commits).setCatalogVersion(batches.catalogVersion());
        batches.expansions().forEach(topic -> write.putExpansionsByTopic(topic.getTopicId(), topic.getCount()));
        consumed.forEach((queue, stretch) -> write.addConsumed(
                stretch.clone().setFirstOffset(Math.min(stretch.getFirstOffset(), queue.uncoveredFrom()))));
        return write.build();
    }

    /** For one attempt to release. */
    ByteBuf body() {
        return batches.body();
    }

    void doubt(BooleanSupplier hasCommitted) {
        consumed.forEach((queue, stretch) -> queue.doubt(stretch.getNextOffset(), hasCommitted));
    }

    /** If the outcome is unknown, the messages come again, and the shard refuses to have them consumed twice. */
    void end(boolean committed) {
        batches.releaseBytes();
        consumed.forEach((queue, stretch) -> {
            if (committed) {
                queue.committed(stretch.getNextOffset());
            } else {
                queue.aborted();
            }
        });
    }
}
