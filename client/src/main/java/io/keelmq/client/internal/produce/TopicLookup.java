package io.keelmq.client.internal.produce;

import io.keelmq.client.Message;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The messages that wait, in order, while the nameserver is asked about their topic. */
final class TopicLookup {
    record Waiting(Message message, int messageBytes, long timestampMillis, PendingSend send) {}

    final List<Waiting> waiting = new ArrayList<>();
    /** Completes once each of them has joined a request or has been failed. */
    final CompletableFuture<Void> finished = new CompletableFuture<>();

    /** Keeps a copy, because the sender may reuse its arrays. */
    void add(Message message, int messageBytes, long timestampMillis, PendingSend send) {
        Message.Builder copy = Message.to(message.topic()).body(message.body().clone());
        message.queue().ifPresent(copy::queue);
        message.headers().forEach((name, value) -> copy.header(name, value.clone()));
        byte[] key = message.key();
        if (key != null) {
            copy.key(key.clone());
        }
        String tag = message.tag();
        if (tag != null) {
            copy.tag(tag);
        }
        waiting.add(new Waiting(copy.build(), messageBytes, timestampMillis, send));
    }
}
