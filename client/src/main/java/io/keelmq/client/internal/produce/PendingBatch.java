package io.keelmq.client.internal.produce;

import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Receipt;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.QueueId;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One queue's messages in a {@link PendingRequest}, whose buffer holds their bytes. */
final class PendingBatch {
    final long queueId;

    private final String topic;
    private final BatchWriter writer = new BatchWriter();
    private final int headerAt;
    private int sizeBytes = BatchRecord.HEADER_BYTES;
    private @Nullable PendingSend first;
    private @Nullable PendingSend last;

    PendingBatch(String topic, long queueId, int headerAt) {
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
        send.to = writer.appendAt(
                buffer, at, timestampMillis, message.key(), message.tag(), message.headers(), message.body());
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
        writer.finishAt(buffer, headerAt, headerAt + sizeBytes, Codec.NONE);
    }

    /** Gathers the messages into a finished record in another buffer, and returns where that ends. */
    int finishInto(ByteBuffer source, ByteBuffer target, int at, Codec codec) {
        int end = at + BatchRecord.HEADER_BYTES;
        for (PendingSend send = first; send != null; send = send.next) {
            target.put(end, source, send.from, send.to - send.from);
            end += send.to - send.from;
        }
        return writer.finishAt(target, at, end, codec);
    }

    void complete(long baseOffset) {
        long offset = baseOffset;
        for (PendingSend send = first; send != null; send = unlink(send)) {
            send.complete(new Receipt(topic, QueueId.queue(queueId), offset++));
        }
    }

    void fail(KeelException failure) {
        for (PendingSend send = first; send != null; send = unlink(send)) {
            send.completeExceptionally(failure);
        }
    }

    /** A future that the sender keeps must not keep the rest of its batch alive. */
    private static @Nullable PendingSend unlink(PendingSend send) {
        PendingSend next = send.next;
        send.next = null;
        return next;
    }
}
