package io.keelmq.client.internal.read;

import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.TopicQueue;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A message copied out of its batch. The last three components are its {@link MessagePlace}. */
@SuppressWarnings("ArrayRecordComponent")
record DecodedMessage(
        TopicQueue topicQueue,
        long offset,
        long timestampMillis,
        byte @Nullable [] key,
        @Nullable String tag,
        Map<String, byte[]> headers,
        byte[] body,
        boolean hasBody,
        String servedBy,
        int attempt,
        @Nullable QueueBuffer source,
        long sourceOffset,
        int epoch)
        implements ReceivedMessage {

    @Override
    public String topic() {
        return topicQueue.topic();
    }

    @Override
    public int queue() {
        return topicQueue.queue();
    }

    @Override
    public Instant timestamp() {
        return Instant.ofEpochMilli(timestampMillis);
    }

    @Override
    public String toString() {
        return "Message " + topicQueue + "@" + offset + " of " + body.length + " bytes from " + servedBy;
    }
}
