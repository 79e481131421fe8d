package io.keelmq.client.internal.admin;

import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnavailableException;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.ReaderBuilder;
import io.keelmq.client.internal.read.StartPoints;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Looks messages up by reading them, so that old ones come by the cold path like any replay. */
final class StoredMessages {
    /** A lookup of a few messages should not make a broker read far ahead. */
    private static final int READ_AHEAD_BYTES = 1 << 20;

    private static final int SPOT_READ_BYTES = 64 << 10;

    /** A message this near is reached sooner by reading on. */
    private static final int SEEK_DISTANCE = 16;

    private final Cluster cluster;
    private final Topics topics;

    StoredMessages(Cluster cluster, Topics topics) {
        this.cluster = cluster;
        this.topics = topics;
    }

    Optional<ReceivedMessage> get(String topic, int queue, long offset) {
        if (offset < 0) {
            throw new IllegalArgumentException("offset " + offset + " is negative; offsets are counted from 0");
        }
        TopicRoute route = TopicRoute.of(topics.fetch(topic));
        QueuePage page = QueuePage.of(route, queue);
        try (MasterConnections masters = new MasterConnections(cluster)) {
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
                new ReaderBuilder(cluster)
                        .assign(queue, offset)
                        .until(Start.latest())
                        .bufferBytes(READ_AHEAD_BYTES),
                message -> true,
                max);
    }

    /** Gives out the messages that a queue holds now, from an offset and a page at a time, until told to stop. */
    void scan(TopicQueue queue, long offset, Predicate<List<ReceivedMessage>> wantsMore) {
        scan(
                new ReaderBuilder(cluster)
                        .assign(queue, offset)
                        .until(Start.latest())
                        .bufferBytes(READ_AHEAD_BYTES),
                wantsMore);
    }

    /** Those of a queue's messages at some rising offsets that a reader is shown. */
    List<ReceivedMessage> readAt(TopicQueue queue, List<Long> offsets, Predicate<ReceivedMessage> wanted) {
        List<ReceivedMessage> found = new ArrayList<>();
        Set<Long> chosen = Set.copyOf(offsets);
        try (Reader reader = new ReaderBuilder(cluster)
                .assign(queue, offsets.get(0))
                .until(Start.latest())
                .bufferBytes(SPOT_READ_BYTES)
                .build()) {
            for (long offset : offsets) {
                if (offset > reader.position(queue) + SEEK_DISTANCE && !reader.isAtEnd()) {
                    reader.seek(queue, offset);
                }
                while (reader.position(queue) <= offset && !reader.isAtEnd()) {
                    poll(reader).stream()
                            .filter(message -> chosen.contains(message.offset()) && wanted.test(message))
                            .forEach(found::add);
                }
            }
        }
        return found;
    }

    /** Reads a stretch of each of some queues in turn. */
    List<ReceivedMessage> scanFor(String name, List<Integer> queues, byte[] key, Instant from, Instant to, int max) {
        List<ReceivedMessage> found = new ArrayList<>();
        for (int i = 0; i < queues.size() && found.size() < max; i++) {
            Reader.Builder reader = new ReaderBuilder(cluster)
                    .assign(new TopicQueue(name, queues.get(i)))
                    .startFrom(Start.at(from))
                    .until(Start.at(to));
            found.addAll(collect(reader, message -> Arrays.equals(message.key(), key), max - found.size()));
        }
        return found;
    }

    private List<ReceivedMessage> collect(Reader.Builder builder, Predicate<ReceivedMessage> wanted, int max) {
        List<ReceivedMessage> found = new ArrayList<>();
        scan(builder, page -> {
            page.stream().filter(wanted).limit(max - found.size()).forEach(found::add);
            return found.size() < max;
        });
        return found;
    }

    private void scan(Reader.Builder builder, Predicate<List<ReceivedMessage>> wantsMore) {
        try (Reader reader = builder.build()) {
            for (boolean more = true; more && !reader.isAtEnd(); ) {
                List<ReceivedMessage> polled = poll(reader);
                more = polled.isEmpty() || wantsMore.test(polled);
            }
        }
    }

    private List<ReceivedMessage> poll(Reader reader) {
        List<ReceivedMessage> polled = reader.poll(cluster.requestTimeout());
        if (polled.isEmpty() && !reader.isAtEnd()) {
            throw new UnavailableException("no broker served the messages within "
                    + Deadline.describe(cluster.requestTimeout()) + "; see 'keelmq cluster status'");
        }
        return polled;
    }
}
