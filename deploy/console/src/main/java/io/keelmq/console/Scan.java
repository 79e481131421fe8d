package io.keelmq.console;

import io.keelmq.client.ClusterStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnavailableException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * One bounded read of some of a topic's queues, from a slave if there is one. It gives a page of the messages that
 * match, in order of time, says what it covered, and where the next page begins.
 */
final class Scan {
    static final int PAGE = 50;
    static final int MAX_QUEUES = 32;
    static final int MAX_MESSAGES = 100_000;

    private static final long MAX_BYTES = 64 << 20;
    private static final Duration MAX_TIME = Duration.ofSeconds(5);
    private static final Duration POLL = Duration.ofMillis(50);
    private static final int READ_AHEAD_BYTES = 1 << 20;
    private static final Semaphore RUNNING = new Semaphore(4);

    /** The offsets to read in one queue, from {@code from} until before {@code to}. */
    record Range(QueueOffsets queue, long from, long to) {}

    /**
     * What was found.
     *
     * @param next each queue's offset at which the next page goes on, or empty if there is no more
     */
    record Result(List<Excerpt> messages, String coverage, Map<Integer, Long> next) {}

    /** One queue's progress. Reading backwards it keeps the last matches, and otherwise the first. */
    private static final class Lane {
        final Range range;
        final Deque<Excerpt> matches = new ArrayDeque<>();
        long position;
        long oldestShown;
        boolean dropped;
        boolean shortened;

        Lane(Range range) {
            this.range = range;
            position = range.from();
            oldestShown = range.to();
        }
    }

    private final String topic;
    private final boolean backwards;
    private final String filter;
    private final Map<Integer, Lane> lanes = new TreeMap<>();
    private final Set<String> servers = new TreeSet<>();
    private long messages;
    private long bytes;
    private long passedOver;
    private long messageLimit;
    private long byteLimit;

    /** The filter is text that the key or the body must have; empty for all. */
    Scan(String topic, List<Range> ranges, boolean backwards, String filter) {
        this.topic = topic;
        this.backwards = backwards;
        this.filter = asBytes(filter.getBytes(StandardCharsets.UTF_8));
        ranges.forEach(range -> lanes.put(range.queue().queue(), new Lane(range)));
    }

    /** Bounds how many pages read messages at once, and so the memory that they take. */
    static <T> T inTurn(Supplier<T> read) {
        try {
            if (!RUNNING.tryAcquire(MAX_TIME.toMillis(), TimeUnit.MILLISECONDS)) {
                throw new UnavailableException("too many pages are reading messages at once; try again");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new UnavailableException("the console is stopping");
        }
        try {
            return read.get();
        } finally {
            RUNNING.release();
        }
    }

    Result run(KeelClient client) {
        Set<String> shards =
                lanes.values().stream().map(lane -> lane.range.queue().shard()).collect(Collectors.toSet());
        Map<Boolean, List<String>> bySlave = client.admin().clusterStatus().shards().stream()
                .filter(shard -> shards.contains(shard.name()))
                .collect(Collectors.partitioningBy(
                        Snapshot::hasSlave, Collectors.mapping(ClusterStatus.Shard::name, Collectors.toList())));
        List<String> slaveless = bySlave.getOrDefault(false, List.of());
        return inTurn(() -> {
            attempt(client, slaveless);
            if (backwards) {
                // What an unfinished queue lacks is its newest part. So its end is read again: half as much as there
                // was room for, then a single message, and failing that the queue is left whole to the next page.
                if (messages > 0) {
                    shortenUnfinished(Math.max(1, messages / 2 / lanes.size()));
                    attempt(client, slaveless);
                    shortenUnfinished(1);
                    attempt(client, slaveless);
                }
                shortenUnfinished(0);
            }
            String coverage = coverage(slaveless);
            List<Excerpt> page = merge();
            return new Result(page, coverage, next());
        });
    }

    /** Reads the unfinished queues until they are done or a limit is reached. */
    private void attempt(KeelClient client, List<String> slaveless) {
        messageLimit = messages + MAX_MESSAGES;
        byteLimit = bytes + MAX_BYTES;
        read(client, ReplicaPolicy.SLAVE_ONLY, shard -> !slaveless.contains(shard));
        read(client, ReplicaPolicy.AUTOMATIC, slaveless::contains);
    }

    /** Starts each unfinished queue afresh, with at most so many offsets at its end. */
    private void shortenUnfinished(long stretch) {
        lanes.replaceAll((_, lane) -> {
            if (isDone(lane)) {
                return lane;
            }
            Range range = lane.range;
            Lane shorter = new Lane(new Range(range.queue(), Math.max(range.from(), range.to() - stretch), range.to()));
            shorter.shortened = true;
            return shorter;
        });
    }

    private void read(KeelClient client, ReplicaPolicy policy, Predicate<String> shards) {
        Map<TopicQueue, Lane> open = new HashMap<>();
        lanes.forEach((queue, lane) -> {
            if (shards.test(lane.range.queue().shard()) && !isDone(lane)) {
                open.put(new TopicQueue(topic, queue), lane);
            }
        });
        if (open.isEmpty()) {
            return;
        }
        Reader.Builder builder = client.reader()
                .replicaPolicy(policy)
                .bufferBytes(READ_AHEAD_BYTES)
                .onGap(gap -> passedOver += gap.missed());
        open.forEach((queue, lane) -> builder.assign(queue, lane.position));
        try (Reader reader = builder.until(Start.latest()).build()) {
            long deadlineNanos = System.nanoTime() + MAX_TIME.toNanos();
            while (!open.isEmpty()
                    && messages < messageLimit
                    && bytes < byteLimit
                    && System.nanoTime() - deadlineNanos < 0) {
                reader.poll(POLL).forEach(this::take);
                // Offsets may be missing, as after compaction, so the reader knows best how far a queue has come.
                open.forEach((queue, lane) -> {
                    if (!isDone(lane)) {
                        lane.position =
                                reader.isAtEnd() ? lane.range.to() : Math.min(lane.range.to(), reader.position(queue));
                    }
                });
                List<TopicQueue> done = open.entrySet().stream()
                        .filter(queue -> isDone(queue.getValue()))
                        .map(Map.Entry::getKey)
                        .toList();
                reader.pause(done);
                done.forEach(open::remove);
            }
        }
    }

    private boolean isDone(Lane lane) {
        return lane.position >= lane.range.to() || (!backwards && lane.matches.size() == PAGE);
    }

    private void take(ReceivedMessage message) {
        Lane lane = Objects.requireNonNull(lanes.get(message.queue()));
        if (isDone(lane) || message.offset() >= lane.range.to()) {
            return;
        }
        lane.position = message.offset() + 1;
        messages++;
        bytes += message.body().length;
        servers.add(message.servedBy());
        if (filter.isEmpty()
                || asBytes(message.body()).contains(filter)
                || (message.key() instanceof byte[] key && asBytes(key).contains(filter))) {
            lane.matches.add(Excerpt.of(message, Excerpt.IN_A_LIST));
            if (lane.matches.size() > PAGE) {
                lane.matches.removeFirst();
                lane.dropped = true;
            }
        }
    }

    /** One character for each byte, so that text can be found in a body that is not all text. */
    private static String asBytes(byte[] bytes) {
        return new String(bytes, StandardCharsets.ISO_8859_1);
    }

    /** Takes from one end of each queue only, so that what is left of it is one stretch. */
    private List<Excerpt> merge() {
        Comparator<Lane> first = backwards
                ? Comparator.comparing((Lane lane) -> lane.matches.getLast().timestamp())
                        .reversed()
                : Comparator.comparing(lane -> lane.matches.getFirst().timestamp());
        List<Excerpt> page = new ArrayList<>();
        while (page.size() < PAGE
                && lanes.values().stream()
                                .filter(it -> !it.matches.isEmpty())
                                .min(first)
                                .orElse(null)
                        instanceof Lane lane) {
            page.add(backwards ? lane.matches.removeLast() : lane.matches.removeFirst());
            lane.oldestShown = page.getLast().offset();
            if (filter.isEmpty()
                    && lane.shortened
                    && lane.matches.isEmpty()
                    && lane.range.from() > lane.range.queue().earliest()) {
                // Its unread messages may be newer than what the other queues have left.
                break;
            }
        }
        return page;
    }

    private Map<Integer, Long> next() {
        Map<Integer, Long> next = new TreeMap<>();
        lanes.forEach((queue, lane) -> {
            if (backwards) {
                long before = lane.matches.isEmpty() && !lane.dropped ? lane.range.from() : lane.oldestShown;
                if (before > lane.range.queue().earliest()) {
                    next.put(queue, before);
                }
            } else {
                long from = lane.matches.isEmpty()
                        ? lane.position
                        : lane.matches.getFirst().offset();
                if (from < lane.range.queue().end()) {
                    next.put(queue, from);
                }
            }
        });
        return next;
    }

    private String coverage(List<String> slaveless) {
        List<String> stretches = lanes.values().stream()
                .filter(lane -> lane.position > lane.range.from())
                .map(lane -> "queue " + lane.range.queue().queue() + " from " + Text.number(lane.range.from()) + " to "
                        + Text.number(lane.position - 1))
                .toList();
        long unfinished = lanes.values().stream()
                .filter(lane -> lane.shortened || !isDone(lane))
                .count();
        return (messages == 0
                        ? "Read no message."
                        : "Read " + Text.count(messages, "message") + " (" + Text.bytes((double) bytes) + ") from "
                                + String.join(", ", servers) + ": " + Text.some(stretches, 4) + ".")
                + (slaveless.isEmpty()
                        ? ""
                        : " The master was used where there is no slave in sync: " + Text.some(slaveless, 4) + ".")
                + (passedOver == 0
                        ? ""
                        : " " + Text.count(passedOver, "message") + " had expired or could not be read.")
                + (unfinished == 0
                        ? ""
                        : " It reached its limit of " + Text.count(MAX_MESSAGES, "message") + ", "
                                + Text.bytes(MAX_BYTES) + " or " + Text.duration(MAX_TIME)
                                + (backwards
                                        ? ", and so went less far back in " + Text.count(unfinished, "queue") + "."
                                        : " with " + Text.count(unfinished, "queue") + " unfinished."));
    }
}
