package io.keelmq.console;

import io.keelmq.client.ReceivedMessage;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a page shows of a message. It is of bounded size, and keeps none of the message's arrays. */
record Excerpt(
        String topic,
        int queue,
        long offset,
        Instant timestamp,
        @Nullable String key,
        @Nullable String tag,
        List<Header> headers,
        int headersLeftOut,
        int size,
        boolean hasBody,
        String preview,
        Body body,
        String servedBy) {
    static final int IN_A_LIST = 2 << 10;
    static final int ON_ITS_OWN = 128 << 10;

    record Header(String name, String value) {}

    /** With about this many bytes of its body, and fewer of the rest. */
    static Excerpt of(ReceivedMessage message, int maxBytes) {
        int fieldBytes = Math.min(maxBytes / 16, 1_024);
        List<Header> headers = message.headers().entrySet().stream()
                .limit(maxBytes / 128)
                .map(header ->
                        new Header(Text.line(header.getKey(), fieldBytes), Body.preview(header.getValue(), fieldBytes)))
                .toList();
        byte[] body = message.body();
        return new Excerpt(
                message.topic(),
                message.queue(),
                message.offset(),
                message.timestamp(),
                message.key() instanceof byte[] key ? Body.preview(key, fieldBytes) : null,
                message.tag() instanceof String tag ? Text.line(tag, fieldBytes) : null,
                headers,
                message.headers().size() - headers.size(),
                body.length,
                message.hasBody(),
                Body.preview(body, 160),
                Body.of(body, maxBytes),
                message.servedBy());
    }

    String url() {
        return Links.message(topic, queue, offset);
    }
}
