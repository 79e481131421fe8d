package io.keelmq.proto.batch;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A batch taken apart: each message with a {@link Schedule} in a batch of its own, without those headers, and the rest
 * together. None of the parts names a Kafka producer.
 */
public record SplitBatch(@Nullable ByteBuffer immediate, List<Deferred> deferred) {
    public record Deferred(Schedule schedule, ByteBuffer batch) {}

    /**
     * Splits a sound batch record that arrives now.
     *
     * @throws IllegalArgumentException if a schedule is not valid
     * @throws MalformedBatchException if the deferred parts would take more than {@code maxBytes}
     */
    public static SplitBatch of(ByteBuffer record, long nowMillis, int maxBytes) {
        long queueId = BatchRecord.queueId(record, 0);
        BatchReader message = new BatchReader();
        BatchWriter immediate = new BatchWriter();
        immediate.begin(queueId);
        List<Deferred> deferred = new ArrayList<>();
        long bytes = 0;
        for (message.open(record, 0); message.next(); ) {
            if (!message.isDeferred()) {
                immediate.appendEncoded(message.timestampMillis(), message.tag(), message.content());
                continue;
            }
            Map<String, byte[]> headers = new HashMap<>();
            BatchWriter alone = new BatchWriter();
            alone.begin(queueId);
            alone.appendEncoded(
                    message.timestampMillis(), message.tag(), message.contentWithout(Schedule.HEADERS, headers));
            bytes += alone.sizeBytes();
            if (bytes > maxBytes) {
                throw new MalformedBatchException(
                        "its scheduled messages take more than " + maxBytes + " bytes once each is stored alone", true);
            }
            deferred.add(new Deferred(Schedule.of(headers, nowMillis), alone.finish(Codec.NONE)));
        }
        Codec codec =
                Objects.requireNonNull(Codec.withId(record.getShort(KafkaBatch.ATTRIBUTES) & KafkaBatch.CODEC_MASK));
        return new SplitBatch(immediate.messageCount() == 0 ? null : immediate.finish(codec), deferred);
    }
}
