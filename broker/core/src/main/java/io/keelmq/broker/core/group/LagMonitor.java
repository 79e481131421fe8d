package io.keelmq.broker.core.group;

import io.keelmq.broker.core.lookup.OffsetLookup;
import io.keelmq.broker.core.lookup.OffsetSpec;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.metadata.GroupListing;
import io.keelmq.broker.core.metadata.GroupListing.Group;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.Names;
import io.keelmq.store.StoreReader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Measures every group's lag on a thread of its own, so that neither a scrape nor a client has to wait for that. It
 * walks the queues that a group subscribes to, not those it has claimed, so that it counts the topics and queues that
 * were added while the group had no member.
 */
public final class LagMonitor implements AutoCloseable {
    /** A group's lag, with the age of the next message in the queue that lags by the most messages, and that message's distance from the
     * log's end. What it holds is past its age. */
    public record Backlog(
            Group group,
            long messages,
            long millis,
            long bytes,
            long heldMessages,
            long heldBytes,
            long missedMessages,
            long deadLetters) {}

    /** The groups that are listed, with the greatest lag first, and the lag of all the others. */
    public record Result(List<Backlog> worst, long unlistedMessages) {}

    /** Bounds the number of series, however many groups there are. */
    public static final int LISTED_GROUPS = 100;

    private static final Logger LOG = LoggerFactory.getLogger(LagMonitor.class);
    private static final Result NONE = new Result(List.of(), 0);
    private static final long LEAST_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long LONGEST_PAUSE_NANOS = TimeUnit.MINUTES.toNanos(1);
    /** A survey of very many queues is repeated less often, so that it stays a small share of one processor. */
    private static final int PAUSE_PER_WORK = 50;
    /** Bounds each turn on the log thread, for which sends wait. */
    private static final int QUEUES_PER_TURN = 1_000;

    private static final class Tally {
        final Group group;
        long messages;
        long heldMessages;
        long heldBytes;
        long missedMessages;
        long deadLetters;
        long worstMessages;
        long worstQueue;
        long worstOffset;
        /** Where the log stood when a Kafka group subscribed, once that has been looked up. */
        long subscribedPosition = GroupOffsets.NONE;

        Tally(Group group) {
            this.group = group;
        }

        void add(long queue, long offset, long end) {
            messages += Math.max(0, end - offset);
            if (end - offset > worstMessages) {
                worstMessages = end - offset;
                worstQueue = queue;
                worstOffset = offset;
            }
        }
    }

    private record Place(Tally tally, long queue, long end) {}

    private final Executor logThread;
    private final GroupCoordinator groups;
    private final Supplier<CompletableFuture<GroupListing>> nameserver;
    private final Thread thread;
    private volatile Result latest = NONE;
    private List<Group> knownGroups = List.of();

    public LagMonitor(
            Executor logThread, GroupCoordinator groups, Supplier<CompletableFuture<GroupListing>> nameserver) {
        this.logThread = logThread;
        this.groups = groups;
        this.nameserver = nameserver;
        thread = Thread.ofPlatform().name("keelmq-group-lag").daemon().start(this::run);
    }

    /** From any thread. It is empty on a slave. */
    public Result latest() {
        return groups.replica().isMaster() ? latest : NONE;
    }

    /** The thread touches no file, so it is safe to interrupt. */
    @Override
    public void close() {
        thread.interrupt();
    }

    private void run() {
        try {
            for (long pauseNanos = LEAST_PAUSE_NANOS; ; ) {
                TimeUnit.NANOSECONDS.sleep(pauseNanos);
                long startNanos = System.nanoTime();
                latest = groups.replica().isMaster() ? trySurvey() : NONE;
                long workNanos = System.nanoTime() - startNanos;
                pauseNanos = Math.clamp(PAUSE_PER_WORK * workNanos, LEAST_PAUSE_NANOS, LONGEST_PAUSE_NANOS);
            }
        } catch (InterruptedException e) {
            LOG.debug("No longer measuring the groups' lag");
        }
    }

    private Result trySurvey() {
        try {
            knownGroups = await(nameserver.get()).groups();
        } catch (CompletionException e) {
            // Without a nameserver no group can change what it reads, so the last listing serves.
            LOG.debug("Cannot list the groups", e);
        }
        try {
            return knownGroups.isEmpty() ? NONE : rank(survey(groups.catalog().view()));
        } catch (RuntimeException e) {
            if (groups.replica().isMaster() && !Thread.currentThread().isInterrupted()) {
                LOG.warn("Cannot measure the groups' lag this time: {}", e.toString());
            }
            return NONE;
        }
    }

    private List<Tally> survey(Catalog.View catalog) {
        NavigableMap<String, Integer> topicIds = catalog.idsByName();
        List<Tally> tallies = new ArrayList<>();
        List<Place> turn = new ArrayList<>();
        for (Group group : knownGroups) {
            Tally tally = new Tally(group);
            Set<Integer> topics = group.topicsAmong(topicIds);
            if (!topics.isEmpty() || topicIds.containsKey(Names.deadLetterTopic(group.name()))) {
                tallies.add(tally);
            }
            topics.stream().flatMapToLong(catalog::queues).forEach(queue -> {
                long end = groups.store().reader().endOffset(queue);
                if (end > 0) {
                    turn.add(new Place(tally, queue, end));
                }
                if (turn.size() == QUEUES_PER_TURN) {
                    takeTurn(turn);
                }
            });
        }
        takeTurn(turn);
        tallies.stream()
                .gather(Gatherers.windowFixed(QUEUES_PER_TURN))
                .forEach(page -> await(CompletableFuture.runAsync(
                        () -> page.forEach(tally -> countLosses(tally, topicIds)), logThread)));
        return tallies;
    }

    private void countLosses(Tally tally, Map<String, Integer> topicIds) {
        tally.missedMessages = groups.activity().of(tally.group.id()).missed();
        if (topicIds.get(Names.deadLetterTopic(tally.group.name())) instanceof Integer topicId) {
            long queue = QueueId.of(topicId, 0);
            StoreReader store = groups.store().reader();
            tally.deadLetters = groups.offsets()
                    .unsettled(tally.group.id(), queue, store.startOffset(queue), store.endOffset(queue));
        }
    }

    /** Counts and clears some places. Where a group has no offset, it is counted from where it will start. */
    private void takeTurn(List<Place> turn) {
        List<Place> unstarted = new ArrayList<>();
        List<Long> positions = new ArrayList<>();
        Consumer<Place> count = place -> {
            long groupId = place.tally().group.id();
            long offset = groups.offsets().offset(groupId, place.queue());
            place.tally().heldMessages += groups.overdue().messagesFrom(place.queue(), offset);
            place.tally().heldBytes += groups.overdue().bytesFrom(place.queue(), offset);
            if (offset == GroupOffsets.NONE) {
                unstarted.add(place);
                positions.add(groups.offsets().startPosition(groupId, QueueId.topicId(place.queue())));
            } else {
                place.tally().add(place.queue(), offset, place.end());
            }
        };
        await(CompletableFuture.runAsync(() -> turn.forEach(count), logThread));
        for (int i = 0; i < unstarted.size(); i++) {
            Tally tally = unstarted.get(i).tally();
            if (tally.group.subscribedMillis() > 0) {
                positions.set(i, subscribedPosition(tally));
            }
        }
        List<Long> queues = unstarted.stream().map(Place::queue).toList();
        Iterator<Long> starts =
                await(groups.lookup().offsetsAt(queues, positions)).iterator();
        unstarted.forEach(place -> place.tally().add(place.queue(), starts.next(), place.end()));
        turn.clear();
    }

    private long subscribedPosition(Tally tally) {
        if (tally.subscribedPosition == GroupOffsets.NONE) {
            tally.subscribedPosition =
                    await(groups.lookup().positionOf(new OffsetSpec.AtTime(tally.group.subscribedMillis())));
        }
        return tally.subscribedPosition;
    }

    private Result rank(List<Tally> tallies) {
        Comparator<Tally> byLag = Comparator.comparingLong(tally -> -tally.messages);
        // A group that an alert is about is listed, however little it lags.
        tallies.sort(Comparator.<Tally, Boolean>comparing(
                        tally -> tally.heldMessages + tally.missedMessages + tally.deadLetters == 0)
                .thenComparing(byLag));
        List<Tally> worst = tallies.stream().limit(LISTED_GROUPS).sorted(byLag).toList();
        List<Tally> behind = worst.stream().filter(tally -> tally.messages > 0).toList();
        List<Long> queues = behind.stream().map(tally -> tally.worstQueue).toList();
        List<Long> offsets = behind.stream().map(tally -> tally.worstOffset).toList();
        List<OffsetLookup.QueueLag> ages = await(groups.lookup().lag(queues, offsets));
        List<Backlog> backlogs = new ArrayList<>();
        for (Tally tally : worst) {
            OffsetLookup.QueueLag next =
                    tally.messages > 0 ? ages.get(backlogs.size()) : new OffsetLookup.QueueLag(0, 0, 0);
            backlogs.add(new Backlog(
                    tally.group,
                    tally.messages,
                    next.millis(),
                    next.bytes(),
                    tally.heldMessages,
                    tally.heldBytes,
                    tally.missedMessages,
                    tally.deadLetters));
        }
        Stream<Tally> others = tallies.stream().skip(LISTED_GROUPS);
        return new Result(backlogs, others.mapToLong(tally -> tally.messages).sum());
    }

    private static <T> T await(CompletableFuture<T> step) {
        return step.copy().orTimeout(10, TimeUnit.SECONDS).join();
    }
}
