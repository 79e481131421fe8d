package io.keelmq.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.keelmq.proto.batch.Schedule;
import io.keelmq.proto.batch.Tags;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * A message to send: {@code Message.to("orders").key("o-17").tag("paid").body(bytes).build()}.
 *
 * <p>A message holds the arrays it was given, not copies. {@link Producer#send} copies them, so they may be reused as
 * soon as it returns.
 */
public final class Message {
    private static final int ANY_QUEUE = -1;
    private static final byte[] EMPTY = {};

    private final String topic;
    private final int queue;
    private final byte @Nullable [] key;
    private final @Nullable String tag;
    private final Map<String, byte[]> headers;
    private final byte @Nullable [] body;
    private final boolean deferred;

    private Message(Builder builder) {
        topic = builder.topic;
        queue = builder.queue;
        key = builder.key;
        tag = builder.tag;
        headers =
                builder.headers == null ? Map.of() : Collections.unmodifiableMap(new LinkedHashMap<>(builder.headers));
        body = builder.body;
        deferred = Schedule.isAskedBy(headers);
    }

    /** Starts a message to this topic. */
    public static Builder to(String topic) {
        return new Builder(requireNonNull(topic, "topic"));
    }

    public String topic() {
        return topic;
    }

    /** The queue that the sender chose, if any. */
    public OptionalInt queue() {
        return queue == ANY_QUEUE ? OptionalInt.empty() : OptionalInt.of(queue);
    }

    public byte @Nullable [] key() {
        return key;
    }

    public @Nullable String tag() {
        return tag;
    }

    /** In the order they were added. */
    public Map<String, byte[]> headers() {
        return headers;
    }

    /** Empty if there is none. */
    public byte[] body() {
        return body == null ? EMPTY : body;
    }

    /** False if none was given. In a compacted topic such a message is a tombstone, and deletes its key. */
    public boolean hasBody() {
        return body != null;
    }

    /** Whether it is scheduled or prepared. Its {@link #headers} then say how; they are gone on delivery. */
    public boolean isDeferred() {
        return deferred;
    }

    /** A builder that starts from this message, and shares its arrays. */
    public Builder toBuilder() {
        Builder copy = new Builder(topic);
        copy.queue = queue;
        copy.key = key;
        copy.tag = tag;
        copy.headers = headers.isEmpty() ? null : new LinkedHashMap<>(headers);
        copy.body = body;
        return copy;
    }

    @Override
    public String toString() {
        return "Message to " + topic + " of " + body().length + " bytes";
    }

    /** Builds a {@link Message}. Everything but the topic is optional, and text is encoded as UTF-8. */
    public static final class Builder {
        private final String topic;
        private int queue = ANY_QUEUE;
        private byte @Nullable [] key;
        private @Nullable String tag;
        private @Nullable Map<String, byte[]> headers;
        private byte @Nullable [] body;

        private Builder(String topic) {
            this.topic = topic;
        }

        /** Messages with equal keys go to one queue, and keep their order even when an expansion moves them. */
        public Builder key(String key) {
            return key(key.getBytes(UTF_8));
        }

        /** As {@link #key(String)}. */
        public Builder key(byte[] key) {
            this.key = requireNonNull(key, "key");
            return this;
        }

        /** Chooses the queue, counted from 0, whatever the key. */
        public Builder queue(int queue) {
            if (queue < 0) {
                throw new IllegalArgumentException("queue " + queue + " is negative; queues are counted from 0");
            }
            this.queue = queue;
            return this;
        }

        /** A label that consumers can filter by. */
        public Builder tag(String tag) {
            if (tag.isEmpty()) {
                throw new IllegalArgumentException("the tag is empty; leave it out instead");
            }
            this.tag = tag;
            return this;
        }

        /** Sets a header, replacing any of that name. Names that start with {@code keelmq.} are kept for KeelMQ. */
        public Builder header(String name, String value) {
            return header(name, value.getBytes(UTF_8));
        }

        /** As {@link #header(String, String)}. */
        public Builder header(String name, byte[] value) {
            if (name.equals(Tags.HEADER)) {
                throw new IllegalArgumentException("the header '" + name + "' is reserved; set the tag instead");
            }
            if (headers == null) {
                headers = new LinkedHashMap<>();
            }
            headers.put(name, requireNonNull(value, "value"));
            return this;
        }

        /** Hides the message for this long, up to 366 days, counted from its arrival at the broker. */
        public Builder deliverAfter(Duration delay) {
            return due(Schedule.DELIVER_AFTER, Schedule.millis(delay), Schedule.DELIVER_AT);
        }

        /** Hides the message until this time, at most 366 days ahead. One that has passed means at once. */
        public Builder deliverAt(Instant time) {
            return due(Schedule.DELIVER_AT, Schedule.millis(time), Schedule.DELIVER_AFTER);
        }

        /**
         * Names a scheduled message, in up to 256 bytes, so that {@link Schedules} can cancel or move it. It replaces a
         * pending message of the same topic, key and id.
         */
        public Builder scheduleId(String id) {
            return header(Schedule.SCHEDULE_ID, id);
        }

        private Builder due(String header, long millis, String replaced) {
            if (headers != null) {
                headers.remove(replaced);
            }
            return header(header, Long.toString(millis));
        }

        public Builder body(String body) {
            return body(body.getBytes(UTF_8));
        }

        public Builder body(byte[] body) {
            this.body = requireNonNull(body, "body");
            return this;
        }

        public Message build() {
            return new Message(this);
        }
    }
}
