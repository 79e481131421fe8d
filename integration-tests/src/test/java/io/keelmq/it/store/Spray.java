package io.keelmq.it.store;

import io.keelmq.cli.bench.Target;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Sends 1 KiB messages to many queues in turn, whether they are one topic or many. */
final class Spray implements Target {
    static final int MESSAGE_BYTES = 1024;
    private static final String PREFIX = "scale-";
    private static final int MAX_LAG_MESSAGES = 64 * 1024;

    private final KeelClient keel;
    private final Producer producer;
    private final String[] topics;
    private final int queues;
    private final byte[] body = new byte[MESSAGE_BYTES];
    private int nextQueue;

    Spray(KeelClient keel, Producer producer, int topicCount, int queues) {
        this.keel = keel;
        this.producer = producer;
        this.queues = queues;
        topics = new String[topicCount];
        for (int i = 0; i < topicCount; i++) {
            topics[i] = PREFIX + i;
        }
        new SplittableRandom(1).nextBytes(body);
    }

    void createTopics() {
        Map<String, Integer> queuesByTopic = new HashMap<>();
        for (String topic : topics) {
            queuesByTopic.put(topic, queues / topics.length);
        }
        keel.admin().createTopics(queuesByTopic);
    }

    /** A reader of every queue, from now on. */
    Reader reader() {
        return keel.reader()
                .subscribePrefix(PREFIX)
                .startFrom(Start.latest())
                .maxMessages(10_000)
                .build();
    }

    /** Returns once all are acknowledged and, unless the reader is null, read. */
    void send(long messages, Reader reader) {
        CompletableFuture<Throwable> failure = new CompletableFuture<>();
        BiConsumer<Object, Throwable> outcome = (_, cause) -> {
            if (cause != null) {
                failure.complete(cause);
            }
        };
        long read = 0;
        for (long sent = 1; sent <= messages && !failure.isDone(); sent++) {
            send(nextQueue, body, outcome);
            nextQueue = (nextQueue + 1) % queues;
            if (reader != null && sent % 1024 == 0) {
                read += reader.poll(Duration.ZERO).size();
                read = readUpTo(reader, read, sent - MAX_LAG_MESSAGES);
            }
        }
        producer.flush();
        if (failure.isDone()) {
            throw new IllegalStateException("a send failed", failure.join());
        }
        if (reader != null && readUpTo(reader, read, messages) != messages) {
            throw new IllegalStateException("more messages were read than sent");
        }
    }

    private static long readUpTo(Reader reader, long alreadyRead, long goal) {
        long read = alreadyRead;
        while (read < goal) {
            int more = reader.poll(ProcessCluster.PATIENCE).size();
            if (more == 0) {
                throw new IllegalStateException("only " + read + " of " + goal + " messages arrived");
            }
            read += more;
        }
        return read;
    }

    @Override
    public void send(int queue, byte[] bytes, BiConsumer<Object, Throwable> outcome) {
        Message message = Message.to(topics[queue % topics.length])
                .queue(queue / topics.length)
                .body(bytes)
                .build();
        var _ = producer.send(message).whenComplete(outcome);
    }

    @Override
    public void tail(Consumer<byte[]> bodies, Consumer<Throwable> failure) {
        throw new UnsupportedOperationException("paced runs measure sends alone");
    }
}
