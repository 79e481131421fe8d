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
    private final int headerAt;
    private int sizeBytes = BatchRecord.HEADER_BYTES;
    private @Nullable PendingSend first;
    private @Nullable PendingSend last;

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
        if (last == null) {
            first = send;
        } else {
            last.next = send;
        }
        last = send;
        return send.to;
    }

    /** For a batch with no other's messages between its own. */
    void finishInPlace(ByteBuffer buffer) {
        finish(buffer, headerAt, headerAt + sizeBytes, Codec.NONE);
    }

    /** Gathers the messages into a finished record in another buffer, and returns where that ends. */
    int finishInto(ByteBuffer source, ByteBuffer target, int at, Codec codec) {
        int end = at + BatchRecord.HEADER_BYTES;
        for (PendingSend send = first; send != null; send = send.next) {
            target.put(end, source, send.from, send.to - send.from);
            end += send.to - send.from;
        }
        return finish(target, at, end, codec);
    }

    private int finish(ByteBuffer buffer, int from, int to, Codec codec) {
        int end = writer.finishAt(buffer, from, to, deferred ? Codec.NONE : codec);
        if (deferred) {
            LogRecord.writeHeader(buffer, from, end - from, Schedule.REQUEST_TYPE, true);
        }
        return end;
    }

    /** Decodes the messages from the batch's finished record, and gives up their futures with them. */
    List<HeldMessage> takeBack(ByteBuffer buffer, int recordAt) {
        BatchReader reader = new BatchReader();
        reader.open(buffer, recordAt);
        List<HeldMessage> messages = new ArrayList<>();
        for (PendingSend send = first; send != null && reader.next(); send = unlink(send)) {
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
        first = null;
        last = null;
        return messages;
    }

    void complete(long baseOffset) {
        long offset = baseOffset;
        for (PendingSend send = first; send != null; send = unlink(send)) {
            send.complete(new Receipt(topic.name(), QueueId.queue(queueId), offset++));
        }
    }

    void fail(KeelException failure, UnseenFailures unseen) {
        for (PendingSend send = first; send != null; send = unlink(send)) {
            unseen.fail(send, failure);
        }
    }

    /** A future that the sender keeps must not keep the rest of its batch alive. */
    private static @Nullable PendingSend unlink(PendingSend send) {
        PendingSend next = send.next;
        send.next = null;
        return next;
    }
}
