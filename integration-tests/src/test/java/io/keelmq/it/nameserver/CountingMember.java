package io.keelmq.it.nameserver;

import io.keelmq.client.Consumer;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.RebalanceListener;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.TopicQueue;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** A member of a group, on its own thread, that commits all it is given and counts the queues it gives up. */
final class CountingMember implements RebalanceListener, AutoCloseable {
    private final Set<TopicQueue> queues = ConcurrentHashMap.newKeySet();
    private final Set<TopicQueue> givenUp = ConcurrentHashMap.newKeySet();
    private final CompletableFuture<Void> polling;
    private volatile boolean closing;

    CountingMember(Consumer.Builder builder, java.util.function.Consumer<ReceivedMessage> handler) {
        polling = CompletableFuture.runAsync(
                () -> poll(builder, handler),
                task -> Thread.ofPlatform().daemon().start(task));
    }

    int queueCount() {
        if (polling.isCompletedExceptionally()) {
            polling.join();
        }
        return queues.size();
    }

    Set<TopicQueue> queues() {
        return new HashSet<>(queues);
    }

    /** The queues that were revoked or lost since this was last called. */
    Set<TopicQueue> takeGivenUp() {
        Set<TopicQueue> taken = new HashSet<>(givenUp);
        givenUp.removeAll(taken);
        return taken;
    }

    private void poll(Consumer.Builder builder, java.util.function.Consumer<ReceivedMessage> handler) {
        try (PollingConsumer consumer = builder.startPolling(this)) {
            while (!closing) {
                List<ReceivedMessage> messages = consumer.poll(Duration.ofMillis(50));
                messages.forEach(handler);
                if (!messages.isEmpty()) {
                    consumer.commit();
                }
            }
        }
    }

    @Override
    public void onAssigned(Set<TopicQueue> assigned) {
        queues.addAll(assigned);
    }

    @Override
    public void onRevoked(Set<TopicQueue> revoked) {
        givenUp.addAll(revoked);
        revoked.forEach(queues::remove);
    }

    @Override
    public void onLost(Set<TopicQueue> lost) {
        onRevoked(lost);
    }

    @Override
    public void close() {
        closing = true;
        polling.join();
    }
}
