package io.keelmq.cli.bench;

import io.keelmq.client.ClosedException;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import java.time.Duration;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A KeelMQ topic under load. */
public final class KeelTarget implements Target, AutoCloseable {
    private static final Duration POLL_TIMEOUT = Duration.ofSeconds(1);

    private final KeelClient keel;
    private final Producer producer;
    private final String topic;
    private final @Nullable String group;
    private @Nullable Duration sessionTimeout;
    private Runnable stopReading = () -> {};

    /** Tails as a member of the group, or with a plain reader if that is null. */
    public KeelTarget(KeelClient keel, Producer producer, String topic, @Nullable String group) {
        this.keel = keel;
        this.producer = producer;
        this.topic = topic;
        this.group = group;
    }

    /** Sets the member's session timeout, in place of the SDK's default. Call it before {@link #tail}. */
    public KeelTarget sessionTimeout(Duration timeout) {
        sessionTimeout = timeout;
        return this;
    }

    @Override
    public void send(int queue, byte[] body, BiConsumer<@Nullable Object, @Nullable Throwable> outcome) {
        var _ = producer.send(Message.to(topic).queue(queue).body(body).build()).whenComplete(outcome);
    }

    @Override
    public void tail(Consumer<byte[]> bodies, Consumer<Throwable> failure) {
        if (group == null) {
            Reader reader = keel.reader().subscribe(topic).build();
            stopReading = reader::close;
            Thread.ofPlatform().daemon().name("keelmq-bench-reader").start(() -> poll(reader, bodies, failure));
            return;
        }
        var builder = keel.consumer(group).subscribe(topic);
        if (sessionTimeout != null) {
            builder.sessionTimeout(sessionTimeout);
        }
        var member = builder.start(message -> bodies.accept(message.body()));
        stopReading = member::close;
        var _ = member.stopped().exceptionally(cause -> {
            failure.accept(cause);
            return null;
        });
    }

    /** Closes the producer too. */
    @Override
    public void close() {
        producer.close();
        stopReading.run();
    }

    private static void poll(Reader reader, Consumer<byte[]> bodies, Consumer<Throwable> failure) {
        try {
            while (true) {
                for (ReceivedMessage message : reader.poll(POLL_TIMEOUT)) {
                    bodies.accept(message.body());
                }
            }
        } catch (RuntimeException e) {
            if (!(e instanceof ClosedException)) {
                failure.accept(e);
            }
        }
    }
}
