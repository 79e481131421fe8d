package io.keelmq.client.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.keelmq.client.DeadLetter;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.Producer;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.proto.data.OffsetRange;
import io.keelmq.proto.data.Offsets;
import io.keelmq.proto.wire.Names;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A group's dead letters. One is settled once it has been redriven or discarded: it then lies below the group's own
 * offset in its dead-letter queue, or in one of the ranges that the shard keeps beside that offset.
 */
final class DeadLetters {
    private static final Logger LOG = LoggerFactory.getLogger(DeadLetters.class);
    /** On a stand-in, which release 1 wrote for a letter that it could not redrive: that letter's offset. */
    private static final String STANDS_FOR_HEADER = DeadLetter.HEADER_PREFIX + "stands-for";

    /** A message in the dead-letter queue that is not settled, and its letter if it is one. */
    private record Entry(long offset, @Nullable DeadLetter letter) {}

    private final Cluster cluster;
    private final Groups groups;
    private final StoredMessages messages;
    private final RedriveTopics redrives;

    DeadLetters(Cluster cluster, Groups groups, StoredMessages messages, RedriveTopics redrives) {
        this.cluster = cluster;
        this.groups = groups;
        this.messages = messages;
        this.redrives = redrives;
    }

    List<DeadLetter> list(String group, int max, long maxBytes) {
        AtomicLong bytes = new AtomicLong();
        List<DeadLetter> letters = new ArrayList<>();
        try (Session session = new Session(group)) {
            session.scan(page -> {
                for (DeadLetter letter : lettersOf(page)) {
                    letters.add(letter);
                    if (letters.size() == max || bytes.addAndGet(sizeOf(letter.message())) >= maxBytes) {
                        return false;
                    }
                }
                return true;
            });
        }
        return letters;
    }

    private static long sizeOf(ReceivedMessage message) {
        byte[] key = message.key();
        return message.headers().entrySet().stream()
                        .mapToLong(header -> (long) header.getKey().length() + header.getValue().length)
                        .sum()
                + (key == null ? 0 : key.length)
                + message.body().length;
    }

    int redrive(String group, int max, long before) {
        try (Producer producer = redrives.newProducer()) {
            return settleOldest(group, max, before, letters -> redrives.send(producer, group, letters));
        }
    }

    int redrive(String group, Set<Long> ids) {
        try (Producer producer = redrives.newProducer()) {
            return settleChosen(group, ids, letters -> redrives.send(producer, group, letters));
        }
    }

    int discard(String group, int max, long before) {
        return settleOldest(group, max, before, letters -> letters);
    }

    int discard(String group, Set<Long> ids) {
        return settleChosen(group, ids, letters -> letters);
    }

    /** {@code action} returns the letters that it has dealt with. Letters that fail again meanwhile are not reached. */
    private int settleOldest(String group, int max, long before, UnaryOperator<List<DeadLetter>> action) {
        AtomicInteger settled = new AtomicInteger();
        try (Session session = new Session(group)) {
            session.requireSettling();
            session.scan(read -> {
                List<Entry> page =
                        read.stream().filter(entry -> entry.offset() < before).toList();
                for (int from = 0, to; from < page.size() && settled.get() < max; from = to) {
                    to = from + Math.min(page.size() - from, max - settled.get());
                    settled.addAndGet(session.settle(page.subList(from, to), action));
                }
                return settled.get() < max && page.size() == read.size();
            });
        }
        return settled.get();
    }

    private int settleChosen(String group, Set<Long> ids, UnaryOperator<List<DeadLetter>> action) {
        AtomicInteger settled = new AtomicInteger();
        try (Session session = new Session(group)) {
            session.requireSettling();
            Set<Long> missing = session.scanFor(ids, chosen -> {});
            if (!missing.isEmpty()) {
                throw new InvalidRequestException("group '" + group + "' has no dead letter " + Collections.min(missing)
                        + ", so nothing was changed; 'keelmq dlq list' shows those there are");
            }
            session.scanFor(ids, chosen -> settled.addAndGet(session.settle(chosen, action)));
        }
        return settled.get();
    }

    private static List<DeadLetter> lettersOf(List<Entry> entries) {
        return entries.stream()
                .flatMap(entry -> Stream.ofNullable(entry.letter()))
                .toList();
    }

    /** One operation's view of the dead-letter queue, which is missing until the group has given up on a message. */
    private final class Session implements AutoCloseable {
        private final MasterConnections masters = new MasterConnections(cluster);
        private final String group;
        private final long groupId;
        private final @Nullable QueuePage queue;

        Session(String group) {
            this.group = group;
            groupId = groups.idOf(group);
            String name = Names.deadLetterTopic(group);
            cluster.watchAndWait(List.of(name), List.of());
            TopicRoute topic = cluster.routes().topic(name);
            queue = topic == null ? null : QueuePage.of(topic, 0);
        }

        /** The broker would refuse only the record of progress, after the letters had been sent. */
        void requireSettling() {
            cluster.routes().requireAdministrationOf(group);
            if (queue != null) {
                masters.requireLevelTwo(queue.shard);
            }
        }

        void scan(Predicate<List<Entry>> wantsMore) {
            if (queue == null) {
                return;
            }
            Offsets state = queue.groupState(masters, groupId);
            NavigableMap<Long, Long> settled = new TreeMap<>(Map.of(-1L, 0L));
            state.getSettledList().forEach(range -> settled.put(range.getStart(), range.getEnd()));
            messages.scan(
                    new TopicQueue(Names.deadLetterTopic(group), 0),
                    state.getOffsets(0),
                    page -> wantsMore.test(page.stream()
                            .filter(message -> message.offset()
                                    >= settled.floorEntry(message.offset()).getValue())
                            .map(DeadLetters.this::entryOf)
                            .toList()));
        }

        /** Returns the ids that it did not find. */
        Set<Long> scanFor(Set<Long> ids, Consumer<List<Entry>> found) {
            Set<Long> missing = new HashSet<>(ids);
            scan(page -> {
                found.accept(page.stream()
                        .filter(entry -> entry.letter() != null
                                && missing.remove(entry.letter().id()))
                        .toList());
                return !missing.isEmpty();
            });
            return missing;
        }

        /** Settles what is no letter too, and returns the number of letters. */
        int settle(List<Entry> entries, UnaryOperator<List<DeadLetter>> action) {
            Set<Long> done = action.apply(lettersOf(entries)).stream()
                    .map(DeadLetter::id)
                    .collect(Collectors.toSet());
            List<OffsetRange> ranges = entries.stream()
                    .filter(entry -> entry.letter() == null
                            || done.contains(entry.letter().id()))
                    .map(entry -> OffsetRange.newBuilder()
                            .setStart(entry.offset())
                            .setEnd(entry.offset() + 1)
                            .build())
                    .toList();
            if (!ranges.isEmpty()) {
                requireNonNull(queue).settle(masters, groupId, ranges);
            }
            return done.size();
        }

        @Override
        public void close() {
            masters.close();
        }
    }

    /** Anyone who may produce to the topic can put something else there, which must not block the letters behind it. */
    private Entry entryOf(ReceivedMessage message) {
        try {
            return new Entry(message.offset(), parse(resolve(message)));
        } catch (IllegalArgumentException e) {
            LOG.warn(
                    "Passing over offset {} of {}, which is not a dead letter: {}",
                    message.offset(),
                    message.topic(),
                    e.getMessage());
            return new Entry(message.offset(), null);
        }
    }

    /** The letter that a stand-in stands for, while retention keeps it, and otherwise the message itself. */
    private ReceivedMessage resolve(ReceivedMessage message) {
        if (!message.headers().containsKey(STANDS_FOR_HEADER)) {
            return message;
        }
        return messages.get(message.topic(), message.queue(), Long.parseLong(header(message, STANDS_FOR_HEADER)))
                .orElse(message);
    }

    /** Throws {@link IllegalArgumentException} if the message is no letter. */
    static DeadLetter parse(ReceivedMessage message) {
        TopicQueue origin = new TopicQueue(
                Names.topic(header(message, DeadLetter.TOPIC_HEADER)),
                Integer.parseInt(header(message, DeadLetter.QUEUE_HEADER)));
        return new DeadLetter(
                message,
                origin.topic(),
                origin.queue(),
                Long.parseLong(header(message, DeadLetter.OFFSET_HEADER)),
                Integer.parseInt(header(message, DeadLetter.ATTEMPTS_HEADER)),
                header(message, DeadLetter.ERROR_HEADER));
    }

    private static String header(ReceivedMessage message, String name) {
        byte[] value = message.headers().get(name);
        if (value == null) {
            throw new IllegalArgumentException("it has no header " + name);
        }
        return new String(value, UTF_8);
    }
}
