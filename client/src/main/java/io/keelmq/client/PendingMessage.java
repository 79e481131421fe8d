package io.keelmq.client;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A scheduled or prepared message, as it is listed. Its key, tag and body are shown only to a user who may consume the
 * topic, and only their first 1,024 bytes or so.
 *
 * @param id its schedule id or prepared id, if it has one
 * @param time when it is due, or when it was prepared
 * @param bodyBytes the length of its whole body
 */
@SuppressWarnings("ArrayRecordComponent")
public record PendingMessage(
        String topic,
        int queue,
        @Nullable String id,
        Instant time,
        byte @Nullable [] key,
        @Nullable String tag,
        byte[] bodyStart,
        int bodyBytes) {}
