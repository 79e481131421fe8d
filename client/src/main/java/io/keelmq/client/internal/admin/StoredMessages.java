package io.keelmq.client.internal.admin;

import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnavailableException;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.StartPoints;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.Partitioner;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Looks messages up by reading them, so that old ones come by the cold path like any replay. */
final class StoredMessages {
    /** A lookup of a few messages should not make a broker read far ahead. */
    private static final int READ_AHEAD_BYTES = 1 << 20;

    private final Cluster cluster;
    private final Topics topics;
    private final Supplier<Reader.Builder> readers;

    StoredMessages(Cluster cluster, Topics topics, Supplier<Reader.Builder> readers) {
        this.cluster = cluster;
        this.topics = topics;
        this.readers = readers;
    }

    Optional<ReceivedMessage> get(String topic, int queue, long offset) {
        if (offset < 0) {
            throw new IllegalArgumentException("offset " + offset + " is negative; offsets are counted from 0");
        }
        TopicRoute route = TopicRoute.of(topics.fetch(topic));
        QueuePage page = QueuePage.split(List.of(new QueuePage.Queue(route, queue, StartPoints.of(Start.earliest()))))
                .get(0);
        try (Masters masters = new Masters(cluster)) {
            if (offset < page.find(masters, StartPoints.of(Start.earliest())).get(0)
                    || offset
                            >= page.find(masters, StartPoints.of(Start.latest()))
                                    .get(0)) {
                return Optional.empty();
            }
        }
        return read(new TopicQueue(topic, queue), offset, 1).stream()
                .filter(message -> message.offset() == offset)
                .findFirst();
    }

    /** Up to {@code max} of the messages that a queue holds now, from an offset. */
    List<ReceivedMessage> read(TopicQueue queue, long offset, int max) {
        return collect(
                readers.get().assign(queue, offset).until(Start.latest()).bufferBytes(READ_AHEAD_BYTES),
                message -> true,
                max);
    }

    List<ReceivedMessage> find(String name, byte[] key, Instant from, Instant to, int max) {
        if (to.isBefore(from)) {
            throw new IllegalArgumentException("the time range ends at " + to + ", before it starts at " + from);
        }
        Topic topic = topics.fetch(name);
        List<Integer> queues = Stream.concat(topic.getEarlierQueueCountsList().stream(), Stream.of(topic.getQueues()))
                .map(count -> Partitioner.queueFor(key, count))
                .distinct()
                .toList();
        List<ReceivedMessage> found = new ArrayList<>();
        for (int i = 0; i < queues.size() && found.size() < max; i++) {
            Reader.Builder reader = readers.get()
                    .assign(new TopicQueue(name, queues.get(i)))
                    .startFrom(Start.at(from))
                    .until(Start.at(to));
            found.addAll(collect(reader, message -> Arrays.equals(message.key(), key), max - found.size()));
        }
        return found;
    }

    private List<ReceivedMessage> collect(Reader.Builder builder, Predicate<ReceivedMessage> wanted, int max) {
        List<ReceivedMessage> found = new ArrayList<>();
        try (Reader reader = builder.build()) {
            while (found.size() < max && !reader.isAtEnd()) {
                List<ReceivedMessage> polled = reader.poll(cluster.requestTimeout());
                if (polled.isEmpty() && !reader.isAtEnd()) {
                    throw new UnavailableException("no broker served the messages within "
                            + Deadline.describe(cluster.requestTimeout()) + "; see 'keelmq cluster status'");
                }
                polled.stream().filter(wanted).limit(max - found.size()).forEach(found::add);
            }
        }
        return found;
    }
}
