package io.keelmq.cli.demo;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.ReplicaSwitch;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** One of the demo's consumers: a reader with default settings, on its own thread, that notes what it was served. */
final class Follower implements AutoCloseable {
    private final Fingerprint fingerprint = new Fingerprint(Story.QUEUES);
    private final Map<String, long[]> messagesByBroker = new HashMap<>();
    private final String[] lastServedBy = new String[Story.QUEUES];
    private final Queue<ReplicaSwitch> switches = new ConcurrentLinkedQueue<>();
    private final Reader reader;

    private volatile long messages;
    private volatile long weight;
    private volatile @Nullable RuntimeException failure;

    Follower(KeelClient keel) {
        reader = keel.reader()
                .subscribe(Story.TOPIC)
                .onReplicaSwitch(switches::add)
                .build();
        Thread.ofPlatform().daemon().name("keelmq-demo-reader").start(this::read);
    }

    /** Throws what made the reader fail, if anything did. */
    long messages() {
        RuntimeException cause = failure;
        if (cause != null) {
            throw cause;
        }
        return messages;
    }

    /** The sum of {@link Story#weigh} over what it has read. */
    long weight() {
        return weight;
    }

    /** The oldest move between brokers that has not been taken yet. */
    @Nullable
    ReplicaSwitch takeSwitch() {
        return switches.poll();
    }

    synchronized long servedBy(String broker) {
        return messagesByBroker.getOrDefault(broker, new long[1])[0];
    }

    /** Whether the latest message of every queue came from this broker. */
    synchronized boolean isOn(String broker) {
        for (String last : lastServedBy) {
            if (!broker.equals(last)) {
                return false;
            }
        }
        return true;
    }

    synchronized boolean hasRead(Fingerprint sent) {
        return fingerprint.matches(sent);
    }

    @Override
    public void close() {
        reader.close();
    }

    private void read() {
        try {
            while (true) {
                note(reader.poll(Duration.ofSeconds(1)));
            }
        } catch (RuntimeException e) {
            failure = e;
        }
    }

    private synchronized void note(List<ReceivedMessage> polled) {
        long newWeight = weight;
        for (ReceivedMessage message : polled) {
            byte[] body = message.body();
            fingerprint.add(message.queue(), body);
            messagesByBroker.computeIfAbsent(message.servedBy(), _ -> new long[1])[0]++;
            lastServedBy[message.queue()] = message.servedBy();
            newWeight += Story.weigh(body);
        }
        weight = newWeight;
        messages += polled.size();
    }
}
