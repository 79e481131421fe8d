package io.keelmq.console;

import io.keelmq.client.Admin;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.PermissionDeniedException;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnknownTopicException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Follows one group while its page is open. Two readings tell what one cannot: how fast the group goes, and which
 * queues stand still. A reading is taken on a thread of its own, as that of a very wide group takes long.
 */
final class GroupWatch {
    /** A group whose oldest unread message is younger than this is merely busy. */
    static final Duration BEHIND = Duration.ofSeconds(10);

    private static final Duration PAGE_PATIENCE = Duration.ofMillis(700);
    private static final Duration RATE_WINDOW = Duration.ofMinutes(1);

    /** Kafka's clients commit every five seconds by default, so a shorter look would mislead. */
    private static final Duration LEAST_RATE_WINDOW = Duration.ofSeconds(6);

    private static final int MAX_POINTS = 450;
    private static final int FOLLOWED_QUEUES = 1_000;
    private static final int CHECKED_TOPICS = 5;

    /** The sums of a group's offsets, and of its queues' ends. */
    record Point(Instant time, int queues, long handled, long arrived, long lag) {}

    /** In messages a second. */
    record Rates(double arriving, double handled) {}

    /**
     * What is known of the group.
     *
     * @param queues those that are stuck first, and then by lag
     * @param rates null until it has been watched for long enough
     * @param standing for how long each owned queue with a lag has been seen at the same offset
     * @param blocked the queues in which it has read all that comes before an open transaction
     */
    record Reading(
            Instant time,
            GroupStatus status,
            List<GroupStatus.Queue> queues,
            @Nullable Rates rates,
            Map<TopicQueue, Duration> standing,
            Set<TopicQueue> blocked,
            List<Point> points) {
        long lag() {
            return queues.stream().mapToLong(GroupStatus.Queue::lagMessages).sum();
        }

        Duration age() {
            return queues.stream()
                    .map(GroupStatus.Queue::lagTime)
                    .max(Comparator.naturalOrder())
                    .orElse(Duration.ZERO);
        }
    }

    private record Stand(TopicQueue queue, long offset, String owner) {}

    private final Admin admin;
    private final String group;
    private final Deque<Point> points = new ArrayDeque<>();
    private Map<Stand, Instant> standingSince = Map.of();
    private @Nullable CompletableFuture<Reading> pending;
    private @Nullable Reading latest;
    private volatile Duration took = Duration.ZERO;

    GroupWatch(Admin admin, String group) {
        this.admin = admin;
        this.group = group;
    }

    /** A new reading if it comes soon, or else a recent one, or else null. */
    @Nullable
    Reading read() {
        CompletableFuture<Reading> reading = begin();
        try {
            return reading.get(isSlow() ? 0 : PAGE_PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
            return recent();
        } catch (ExecutionException e) {
            forget();
            throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return null;
        }
    }

    /** A failure that came too late for one page is kept for the next. */
    private synchronized CompletableFuture<Reading> begin() {
        if (pending == null || pending.state() == Future.State.SUCCESS) {
            pending = CompletableFuture.supplyAsync(this::take, Thread::startVirtualThread);
        }
        return pending;
    }

    private synchronized @Nullable Reading recent() {
        return latest == null || latest.time().isBefore(Instant.now().minus(RATE_WINDOW)) ? null : latest;
    }

    /** Whether there is a reading to show, and no hope of a newer one in time. */
    private synchronized boolean isSlow() {
        return recent() != null && took.compareTo(PAGE_PATIENCE) > 0;
    }

    private synchronized void forget() {
        pending = null;
        latest = null;
    }

    private Reading take() {
        long beganNanos = System.nanoTime();
        GroupStatus status = admin.describeGroup(group);
        Set<TopicQueue> blocked = blocked(status);
        took = Duration.ofNanos(System.nanoTime() - beganNanos);
        return record(status, blocked, Instant.now());
    }

    /** A topic's offsets end where readers must stop, while a group's lag counts an open transaction's messages too. */
    private Set<TopicQueue> blocked(GroupStatus status) {
        Map<TopicQueue, Long> late = new LinkedHashMap<>();
        status.queues().stream()
                .filter(queue -> queue.lagMessages() > 0 && queue.lagTime().compareTo(BEHIND) >= 0)
                .limit(FOLLOWED_QUEUES)
                .forEach(queue -> late.put(new TopicQueue(queue.topic(), queue.queue()), queue.offset()));
        Map<String, Integer> firstQueues = new LinkedHashMap<>();
        late.keySet().forEach(queue -> firstQueues.putIfAbsent(queue.topic(), queue.queue()));
        Set<TopicQueue> blocked = new HashSet<>();
        firstQueues.entrySet().stream().limit(CHECKED_TOPICS).forEach(topic -> {
            try {
                for (QueueOffsets readable : admin.offsets(topic.getKey(), topic.getValue(), FOLLOWED_QUEUES)) {
                    TopicQueue queue = new TopicQueue(topic.getKey(), readable.queue());
                    if (late.getOrDefault(queue, -1L) >= readable.end()) {
                        blocked.add(queue);
                    }
                }
            } catch (PermissionDeniedException | UnknownTopicException e) {
                LoggerFactory.getLogger(GroupWatch.class)
                        .debug("Cannot check topic {} for open transactions", topic.getKey(), e);
            }
        });
        return blocked;
    }

    synchronized Reading record(GroupStatus status, Set<TopicQueue> blocked, Instant now) {
        List<GroupStatus.Queue> queues = status.queues().stream()
                .sorted(Comparator.comparing((GroupStatus.Queue queue) -> queue.stuck() == null)
                        .thenComparingLong(queue -> -queue.lagMessages()))
                .toList();
        Point point = new Point(
                now,
                queues.size(),
                queues.stream().mapToLong(GroupStatus.Queue::offset).sum(),
                queues.stream().mapToLong(GroupStatus.Queue::endOffset).sum(),
                queues.stream().mapToLong(GroupStatus.Queue::lagMessages).sum());
        points.add(point);
        if (points.size() > MAX_POINTS) {
            points.removeFirst();
        }
        Map<Stand, Instant> since = new HashMap<>();
        Map<TopicQueue, Duration> standing = new HashMap<>();
        for (GroupStatus.Queue queue : queues.subList(0, Math.min(queues.size(), FOLLOWED_QUEUES))) {
            if (queue.lagMessages() > 0 && queue.owner() instanceof String owner) {
                Stand stand = new Stand(new TopicQueue(queue.topic(), queue.queue()), queue.offset(), owner);
                Instant began = standingSince.getOrDefault(stand, now);
                since.put(stand, began);
                standing.put(stand.queue(), Duration.between(began, now));
            }
        }
        standingSince = since;
        latest = new Reading(now, status, queues, ratesUntil(point), standing, blocked, List.copyOf(points));
        return latest;
    }

    /** Sums compare only over the same queues, and not across a reset. */
    private @Nullable Rates ratesUntil(Point last) {
        Point first = last;
        for (Point point : points.reversed()) {
            if (point.queues() != last.queues()
                    || point.handled() > first.handled()
                    || point.arrived() > first.arrived()
                    || point.time().isBefore(last.time().minus(RATE_WINDOW))) {
                break;
            }
            first = point;
        }
        Duration window = Duration.between(first.time(), last.time());
        double seconds = (double) window.toMillis() / 1000;
        return window.compareTo(LEAST_RATE_WINDOW) < 0
                ? null
                : new Rates(
                        (double) (last.arrived() - first.arrived()) / seconds,
                        (double) (last.handled() - first.handled()) / seconds);
    }
}
