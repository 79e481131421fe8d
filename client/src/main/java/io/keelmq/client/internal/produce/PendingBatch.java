package io.keelmq.client.internal.produce;

import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Receipt;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.Schedule;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One queue's messages in a {@link PendingRequest}, whose buffer holds their bytes. */
final class PendingBatch {
    final long queueId;

    final TopicRoute topic;

    /** It holds one scheduled or prepared message, uncompressed, so that the broker can judge that alone. */
    final boolean deferred;

    private final BatchWriter writer = new BatchWriter();
    private int headerAt;
    private int sizeBytes = BatchRecord.HEADER_BYTES;
    private int gatheredTo;
    private long nextOffset;
    private @Nullable KeelException failure;

    PendingBatch(TopicRoute topic, long queueId, int headerAt, boolean deferred) {
        this.deferred = deferred;
        this.topic = topic;
        this.queueId = queueId;
        this.headerAt = headerAt;
        writer.begin(queueId);
    }

    int sizeBytes() {
        return sizeBytes;
    }

    int messageCount() {
        return writer.messageCount();
    }

    /** Encodes a message, and returns where it ends. */
    int append(ByteBuffer buffer, int at, Message message, long timestampMillis, PendingSend send) {
        send.from = at;
        send.hasChosenQueue = message.queue().isPresent();
        send.to = writer.appendAt(
                buffer,
                at,
                timestampMillis,
                message.key(),
                message.tag(),
                message.headers(),
                message.hasBody() ? message.body() : null);
        sizeBytes += send.to - at;
        send.batch = this;
        return send.to;
    }

    /** Gives the batch a place in another buffer, which {@link #gather} then fills, and returns where that ends. */
    int moveTo(int at) {
        headerAt = at;
        gatheredTo = at + BatchRecord.HEADER_BYTES;
        return at + sizeBytes;
    }

    void gather(PendingSend send, ByteBuffer source, ByteBuffer target) {
        target.put(gatheredTo, source, send.from, send.to - send.from);
        gatheredTo += send.to - send.from;
    }

    /**
     * Makes a record of messages that lie together, and returns where it ends.
     *
     * @param at where it is to start, which is before its place if earlier batches have been compressed
     */
    int finish(ByteBuffer buffer, int at, Codec codec) {
        int length = writer.finishAt(buffer, headerAt, headerAt + sizeBytes, deferred ? Codec.NONE : codec) - headerAt;
        if (deferred) {
            LogRecord.writeHeader(buffer, headerAt, length, Schedule.REQUEST_TYPE, true);
        }
        if (at != headerAt) {
            buffer.put(at, buffer, headerAt, length);
            headerAt = at;
        }
        return at + length;
    }

    /** Decodes the messages from the batch's finished record, and pairs them with its futures. */
    List<HeldMessage> takeBack(ByteBuffer buffer, List<PendingSend> sends) {
        BatchReader reader = new BatchReader();
        reader.open(buffer, headerAt);
        List<HeldMessage> messages = new ArrayList<>();
        for (int i = 0; reader.next(); i++) {
            PendingSend send = sends.get(i);
            send.batch = null;
            Message.Builder message = Message.to(topic.name());
            if (reader.hasBody()) {
                message.body(reader.body());
            }
            reader.headers().forEach(message::header);
            Optional.ofNullable(reader.key()).ifPresent(message::key);
            Optional.ofNullable(reader.tag()).ifPresent(message::tag);
            if (send.hasChosenQueue) {
                message.queue(QueueId.queue(queueId));
            }
            Message decoded = message.build();
            messages.add(new HeldMessage(decoded, MessageSize.check(decoded), reader.timestampMillis(), send));
        }
        return messages;
    }

    void storedAt(long baseOffset) {
        nextOffset = baseOffset;
    }

    void failWith(KeelException cause) {
        failure = cause;
    }

    /** Gives the next of its futures the batch's outcome. */
    void complete(PendingSend send, UnseenFailures unseen) {
        send.batch = null;
        if (failure == null) {
            send.complete(new Receipt(topic.name(), QueueId.queue(queueId), nextOffset++));
        } else {
            unseen.fail(send, failure);
        }
    }
}
