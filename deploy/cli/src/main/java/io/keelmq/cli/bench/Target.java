package io.keelmq.cli.bench;

import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An empty topic under load. Another broker's client can stand behind it, to be measured in the same way. */
public interface Target {
    /**
     * Sends a copy of the body, blocking while the client's buffer is full.
     *
     * @param outcome is given any receipt, and a failure or null
     */
    void send(int queue, byte[] body, BiConsumer<@Nullable Object, @Nullable Throwable> outcome);

    /** Starts reading in the background. Each queue's bodies must come in order, on one thread at a time. */
    void tail(Consumer<byte[]> bodies, Consumer<Throwable> failure);
}
