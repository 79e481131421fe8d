package io.keelmq.broker.core.retention;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.core.group.GroupActivity;
import io.keelmq.broker.core.group.GroupCoordinator;
import io.keelmq.broker.core.group.OverdueMessages;
import io.keelmq.broker.core.log.Leadership;
import io.keelmq.broker.core.log.Routine;
import io.keelmq.broker.core.lookup.QueueWalk;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.metadata.GroupListing;
import io.keelmq.broker.core.metadata.TopicLimits;
import io.keelmq.broker.core.produce.SpaceLimits;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.config.Sizes;
import io.keelmq.store.Store;
import io.keelmq.store.StoreReader;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.checkpoint.SegmentAge;
import io.keelmq.store.checkpoint.StoreRecord;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A master's rounds of retention. Each ages the log, moves the queues' starts, and lets the segments go that are dead.
 *
 * <p>Nothing expires without a listing of the groups that was made for that very round, by a nameserver that is not in
 * doubt and knows no later catalog than this broker.
 */
public final class RetentionService implements AutoCloseable {
    private static final Duration LEAST_PAUSE = Duration.ofMillis(250);

    /** A survey of very many queues is repeated less often, so that it stays a small share of one processor. */
    private static final int PAUSE_PER_WORK = 20;

    /** How often the ages are logged, and the groups are listed though nothing is due. */
    private static final long BOOKKEEPING_MILLIS = 60_000;
    /** How long a shard may wait for the upgrade of a replica before that counts as a failure. */
    private static final Duration UPGRADE_PATIENCE = Duration.ofMinutes(5);

    /** The positions before which a topic's messages are past their age, and go even if they are unread. */
    private record Cutoffs(TopicLimits limits, long due, long forced) {}

    public final ShardLimits limits;
    private final Store store;
    private final StoreReader reader;
    private final Catalog catalog;
    private final GroupCoordinator groups;
    private final RetentionClock clock;
    private final SpaceLimits space;
    private final LongSupplier nanoTime;
    private final QueueWalk walk;
    private final Routine routine = new Routine("keelmq-retention", "apply retention", this::round);
    private volatile Supplier<CompletableFuture<GroupListing>> nameserver = CompletableFuture::new;
    private volatile ArchiveWeight archiveWeight = ArchiveWeight.NONE;
    private volatile @Nullable Survey survey;
    private @Nullable Term term;
    private long ledSinceNanos;

    public RetentionService(
            ShardLimits limits,
            Store store,
            GroupCoordinator groups,
            RetentionClock clock,
            SpaceLimits space,
            LongSupplier nanoTime) {
        this.limits = limits;
        this.store = store;
        this.reader = store.reader();
        this.catalog = groups.catalog();
        this.groups = groups;
        this.clock = clock;
        this.space = space;
        this.nanoTime = nanoTime;
        this.ledSinceNanos = nanoTime.getAsLong();
        this.walk = new QueueWalk(reader);
        groups.replica().onRoleChange(routine::wake);
    }

    public void start(Supplier<CompletableFuture<GroupListing>> listGroups) {
        nameserver = listGroups;
        routine.start();
    }

    /** Null until this broker has made one as master. */
    public @Nullable Survey survey() {
        return survey;
    }

    /** Why retention stands still, or the empty string. */
    public String trouble() {
        return routine.trouble();
    }

    public void setArchiveWeight(ArchiveWeight weight) {
        archiveWeight = weight;
    }

    public void wake() {
        routine.wake();
    }

    @Override
    public void close() {
        routine.close();
    }

    private Duration round() throws IOException, InterruptedException {
        Leadership master = Leadership.current(groups.writer(), groups.replica());
        if (term != null && !term.master.equals(master)) {
            term = null;
            space.set(null, Map.of());
            groups.overdue().set(Map.of());
        }
        if (master == null || catalog.view().version() == 0) {
            ledSinceNanos = nanoTime.getAsLong();
            return LEAST_PAUSE;
        }
        if (store.formatLevel() < StoreRecord.RETENTION_LEVEL) {
            if (nanoTime.getAsLong() - ledSinceNanos > UPGRADE_PATIENCE.toNanos()) {
                master.read(() -> {
                    master.writer().requireFormatLevel(StoreRecord.RETENTION_LEVEL);
                    return true;
                });
            }
            return LEAST_PAUSE;
        }
        Term current = term == null ? new Term(master) : term;
        term = current;
        long startNanos = System.nanoTime();
        long cpuNanos = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        survey = current.survey(startNanos);
        Duration work = Duration.ofNanos(ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - cpuNanos);
        return Collections.max(List.of(LEAST_PAUSE, work.multipliedBy(PAUSE_PER_WORK)));
    }

    /** What lasts from round to round within one epoch. */
    private final class Term {
        final Leadership master;
        final SegmentRelease release = new SegmentRelease(store);

        /** For the topics in which nothing was held back. */
        final Map<Integer, Cutoffs> applied = new HashMap<>();

        final Map<Integer, TopicSize> sizes = new HashMap<>();
        final Map<Integer, QueueSizes> queueSizes = new HashMap<>();
        LogAges ages;
        long agedAtNanos = nanoTime.getAsLong();
        long loggedAtMillis;
        long listedAtMillis;
        long releasedTo;
        long expiredEarlyTo;
        long compactedTo;

        @Nullable
        GroupHolds holds;

        Term(Leadership master) throws IOException, InterruptedException {
            this.master = master;
            ages = master.read(() -> clock.logged().marks().isEmpty() ? LogAges.of(store.segments()) : clock.logged());
            loggedAtMillis =
                    master.read(() -> clock.logged().marks().isEmpty()) ? -BOOKKEEPING_MILLIS : ages.nowMillis();
            listedAtMillis = ages.nowMillis();
            if (loggedAtMillis == -BOOKKEEPING_MILLIS && store.startPosition() > 0) {
                StartOffsetLogger.logInherited(master, store);
            }
        }

        Survey survey(long startNanos) throws IOException, InterruptedException {
            advanceAges();
            List<SegmentAge> segments = master.read(store::segments);
            long capped = capCutoff(segments);
            long overdue = Math.max(capped, ages.olderThan(limits.ageMillis()));
            moveStarts(capped, overdue);
            limitSends();
            long needed = release.firstNeeded(segments);
            if (needed > Math.max(releasedTo, segments.getFirst().start())) {
                // The records that made the segments dead must be on every disk first: starts, deletions and adoptions.
                master.write(1, () -> true);
                master.read(() -> {
                    store.retainFrom(needed);
                    return true;
                });
                releasedTo = needed;
            }
            return new Survey(master.epoch(), startNanos, ages, overdue, needed, expiredEarlyTo > needed, holds);
        }

        private void advanceAges() throws IOException, InterruptedException {
            long committed = reader.commitPosition();
            long elapsedMillis = TimeUnit.NANOSECONDS.toMillis(nanoTime.getAsLong() - agedAtNanos);
            agedAtNanos += TimeUnit.MILLISECONDS.toNanos(elapsedMillis);
            long now = ages.nowMillis() + elapsedMillis;
            LogAges later = ages.with(now, List.of(new LogAges.Mark(committed, now)));
            ages = later;
            if (now - loggedAtMillis >= BOOKKEEPING_MILLIS) {
                loggedAtMillis = now;
                ByteBuffer record = master.read(() -> clock.record(later));
                // Skipped on a full disk, whose reserve is for the records that free space.
                master.write(
                        record.remaining(),
                        () -> store.controlRefusal(record.remaining()) == null && store.append(record) > 0);
            }
        }

        private long capCutoff(List<SegmentAge> segments) {
            ArchiveWeight archive = archiveWeight;
            if (archive.archivedTo() != store.archive().manifest().marks().archivedTo()) {
                // Files that are not weighed yet would go all at once, with the first segment.
                return 0;
            }
            List<ShardCap.Part> parts = new ArrayList<>(archive.sheddable());
            // What is archived already counts as part of the archive.
            long from = Math.max(segments.getFirst().start(), archive.archivedTo());
            long total = parts.stream().mapToLong(ShardCap.Part::bytes).sum()
                    + archive.protectedBytes()
                    + store.endPosition()
                    - from;
            for (int i = 1; i < segments.size(); i++) {
                long end = segments.get(i).start();
                parts.add(new ShardCap.Part(
                        end,
                        Math.max(0, end - Math.max(from, segments.get(i - 1).start()))));
            }
            return new ShardCap(limits.maxBytes(), limits.deletesWhenFull() && store.isDiskFull()).cutoff(parts, total);
        }

        private void moveStarts(long capped, long overdue) throws IOException, InterruptedException {
            Catalog.View topics = catalog.view();
            applied.keySet().removeIf(topicId -> topics.limits(topicId) == null);
            sizes.entrySet()
                    .removeIf(size -> !(topics.limits(size.getKey()) instanceof TopicLimits topic)
                            || topic.maxBytes() != size.getValue().maxBytes);
            queueSizes
                    .entrySet()
                    .removeIf(size -> !(topics.limits(size.getKey()) instanceof TopicLimits topic)
                            || topic.queueBytes() != size.getValue().bytes);
            forgetSizesAfterCompaction(topics);
            StartOffsetLogger logger =
                    ages.nowMillis() - listedAtMillis >= BOOKKEEPING_MILLIS ? listGroups(topics) : null;
            Map<Integer, Cutoffs> attempted = new HashMap<>();
            for (int topicId : store.topicIds()) {
                Cutoffs cutoffs = topics.name(topicId) == null ? null : cutoffsOf(topicId, topics, capped);
                if (cutoffs == null
                        || (cutoffs.limits.queueBytes() == 0
                                && (cutoffs.due == 0 || cutoffs.equals(applied.get(topicId))))) {
                    continue;
                }
                attempted.put(topicId, cutoffs);
                for (int number : store.queueNumbers(topicId)) {
                    long queue = QueueId.of(topicId, number);
                    long start = reader.startOffset(queue);
                    long due = start < reader.endOffset(queue) ? reader.offsetAtCold(queue, cutoffs.due) : 0;
                    long oversize = oversizeBefore(queue, cutoffs.limits);
                    if (Math.max(due, oversize) > start) {
                        logger = logger == null ? listGroups(topics) : logger;
                        long forced = cutoffs.forced == 0 ? 0 : reader.offsetAtCold(queue, cutoffs.forced);
                        logger.add(new StartOffsetLogger.Candidate(
                                queue, cutoffs.limits, Math.max(due, oversize), Math.max(forced, oversize)));
                    }
                }
                if (cutoffs.due > overdue) {
                    expiredEarlyTo = Math.max(expiredEarlyTo, cutoffs.due);
                }
            }
            Map<Long, OverdueMessages.Stretch> held = new HashMap<>();
            if (logger != null) {
                logger.flush();
                for (Map.Entry<Long, Long> queue : logger.heldBack.entrySet()) {
                    attempted.remove(QueueId.topicId(queue.getKey()));
                    long start = reader.startOffset(queue.getKey());
                    held.put(
                            queue.getKey(),
                            new OverdueMessages.Stretch(
                                    start,
                                    queue.getValue(),
                                    walk.bytesBetween(queue.getKey(), start, queue.getValue())));
                }
            }
            applied.putAll(attempted);
            groups.overdue().set(held);
        }

        /** The offset before which a queue has more than its own size. */
        private long oversizeBefore(long queue, TopicLimits topic) throws IOException {
            if (topic.queueBytes() == 0) {
                return 0;
            }
            long start = reader.startOffset(queue);
            List<ArchiveFile> files = store.archive().manifest().files();
            QueueSizes.Start kept = queueSizes
                    .computeIfAbsent(QueueId.topicId(queue), _ -> new QueueSizes(topic.queueBytes()))
                    .startOf(queue, start, reader.endOffset(queue), walk);
            // The count is void if the queue has shrunk meanwhile, by a deletion or a compaction.
            if (kept.offset() > 0
                    && (start != reader.startOffset(queue)
                            || !files.equals(store.archive().manifest().files()))) {
                return 0;
            }
            expiredEarlyTo = Math.max(expiredEarlyTo, kept.offset() > 0 ? kept.position() : 0);
            return kept.offset();
        }

        private Cutoffs cutoffsOf(int topicId, Catalog.View topics, long capped) throws IOException {
            TopicLimits topic = requireNonNull(topics.limits(topicId));
            long due = ages.olderThan(topic.ageMillisOr(limits.ageMillis()));
            long forced = topic.dropsUnread() ? due : 0;
            if (topic.maxBytes() > 0) {
                TopicSize size = sizes.computeIfAbsent(topicId, _ -> new TopicSize(reader, topic.maxBytes()));
                long[] queues = Arrays.stream(store.queueNumbers(topicId))
                        .mapToLong(number -> QueueId.of(topicId, number))
                        .toArray();
                forced = Math.max(forced, size.cutoff(queues, walk));
            } else if (topic.followsShard() && !topics.holdsLetters(topicId)) {
                forced = Math.max(forced, capped);
            }
            return new Cutoffs(topic, Math.max(due, forced), forced);
        }

        private void forgetSizesAfterCompaction(Catalog.View topics) {
            long compacted = store.archive().manifest().marks().compactedTo();
            if (compacted != compactedTo) {
                compactedTo = compacted;
                sizes.keySet()
                        .removeIf(topicId ->
                                requireNonNull(topics.limits(topicId)).compacts());
            }
        }

        private StartOffsetLogger listGroups(Catalog.View topics) throws IOException, InterruptedException {
            GroupListing listing = Routine.await(nameserver.get());
            if (listing.catalogVersion() < 0 || catalog.view().isInDoubt()) {
                throw new IOException(
                        "nothing expires while the nameserver is of release 1, or may have been restored");
            }
            for (int tries = 0; catalog.view().version() < listing.catalogVersion(); tries++) {
                if (tries == 100) {
                    throw new IOException(
                            "nothing expires until this broker has heard of the latest change to the topics");
                }
                Thread.sleep(10);
            }
            listedAtMillis = ages.nowMillis();
            GroupHolds fresh = new GroupHolds(listing, topics, ages, groups.offsets(), groups.activity());
            List<GroupActivity.Activity> news = master.read(() -> fresh.news(store.endPosition()));
            if (!news.isEmpty()) {
                ByteBuffer record = GroupActivity.record(news);
                master.write(record.remaining(), () -> store.append(record));
            }
            holds = fresh;
            return new StartOffsetLogger(master, store, groups, fresh);
        }

        /** Near a full disk, a topic is refused once it holds more overdue bytes than there is room left. */
        private void limitSends() {
            long room = store.stats().diskHeadroomBytes();
            long used = store.endPosition()
                    - store.startPosition()
                    + store.archive().manifest().localBytes();
            Catalog.View topics = catalog.view();
            Map<Integer, String> full = new HashMap<>();
            groups.overdue().bytesByTopic().forEach((topicId, bytes) -> {
                if (room < used / 4 && bytes > room && !topics.holdsLetters(topicId)) {
                    full.put(
                            topicId,
                            "the disk is nearly full, and topic '" + topics.name(topicId) + "' holds "
                                    + Sizes.format(bytes)
                                    + " past its retention that a group has not read; see 'keelmq group describe', and"
                                    + " mend, reset or delete that group");
                }
            });
            long kept = archiveWeight.protectedBytes();
            space.set(
                    kept < limits.maxBytes()
                            ? null
                            : "topics with a retention of their own, and dead letters, hold " + Sizes.format(kept)
                                    + ", and store.retention-size is " + Sizes.format(limits.maxBytes())
                                    + "; raise that, or shorten their retention",
                    full);
        }
    }
}
