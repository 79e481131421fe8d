package io.keelmq.spring;

import io.keelmq.client.Admin;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Receipt;
import io.keelmq.client.Schedules;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Sends through one shared {@link Producer}. A payload is bytes, text, or whatever the {@link KeelConverter} takes. It is
 * safe for many threads. While the client has never connected, a call tries to, and throws if it cannot.
 */
public class KeelTemplate {
    private final KeelConnection connection;
    private final KeelProperties.Sending settings;
    private final @Nullable KeelConverter converter;
    private volatile @Nullable Producer producer;

    public KeelTemplate(KeelConnection connection, KeelProperties.Sending settings, @Nullable KeelConverter converter) {
        this.connection = connection;
        this.settings = settings;
        this.converter = converter;
    }

    public CompletableFuture<Receipt> send(String topic, Object payload) {
        return send(message(topic, payload).build());
    }

    /** Messages with one key stay in order. */
    public CompletableFuture<Receipt> send(String topic, String key, Object payload) {
        return send(message(topic, payload).key(key).build());
    }

    public CompletableFuture<Receipt> send(Message message) {
        return producer().send(message);
    }

    /** Starts a message with this payload, to be given a tag, headers or a delay. */
    public Message.Builder message(String topic, Object payload) {
        if (payload instanceof byte[] bytes) {
            return Message.to(topic).body(bytes);
        }
        if (payload instanceof String text) {
            return Message.to(topic).body(text);
        }
        try {
            return Message.to(topic)
                    .body(require(converter, payload.getClass().getName()).write(payload));
        } catch (IOException e) {
            throw new IllegalArgumentException(
                    "cannot write a " + payload.getClass().getName() + ": " + e.getMessage(), e);
        }
    }

    /** The producer, for transactions and prepared messages. It is closed with the application. */
    public Producer producer() {
        Producer known = producer;
        return known != null ? known : producerOf(connection.client());
    }

    public Schedules schedules() {
        return connection.client().schedules();
    }

    public Admin admin() {
        return connection.client().admin();
    }

    private synchronized Producer producerOf(KeelClient client) {
        Producer known = producer;
        if (known == null) {
            Producer.Builder builder = client.producer();
            settings.applyTo(builder);
            known = builder.build();
            producer = known;
        }
        return known;
    }

    static KeelConverter require(@Nullable KeelConverter converter, String type) {
        if (converter == null) {
            throw new IllegalArgumentException(
                    type + " is neither text nor bytes; add Jackson to the application, or a KeelConverter bean");
        }
        return converter;
    }
}
