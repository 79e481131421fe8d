package io.keelmq.client.internal.read;

import static java.util.Objects.requireNonNull;

import io.keelmq.client.DamagedDataException;
import io.keelmq.client.Gap;
import io.keelmq.client.KeelException;
import io.keelmq.client.PermissionDeniedException;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.ReplicaSwitch;
import io.keelmq.client.internal.cluster.Failures;
import io.keelmq.client.internal.cluster.OwnerThread;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.data.Expansions;
import io.keelmq.proto.data.QueuesStopped;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps each cursor of one shard subscribed where the {@link ReplicaChooser} wants it. Whatever goes wrong with a
 * cursor, the cure is to place it again, now or later, from the offset that it has reached.
 */
final class ShardFetcher implements BrokerSubscription.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(ShardFetcher.class);
    private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
    private static final long SLOW_RETRY_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long WARNING_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(30);

    final EpochOrigins origins = new EpochOrigins();

    private final FetchContext context;
    private final Map<QueueBuffer, FetchCursor> cursors = new HashMap<>();
    private final ReplicaChooser chooser;
    private final Map<String, BrokerSubscription> subscriptions = new HashMap<>();
    /** By topic id, how many expansions the shard is known to have fenced. */
    private final Map<Integer, Integer> fenced = new HashMap<>();

    private ShardRoute route;
    private Set<FetchCursor> unplaced = new LinkedHashSet<>();
    /** Cursors with a due time: to try again if they have no subscription, and to review their choice if they have. */
    private final Set<FetchCursor> waiting = new LinkedHashSet<>();

    private long nextDueNanos;
    private long warnedAtNanos = System.nanoTime() - WARNING_INTERVAL_NANOS;
    private boolean flushScheduled;

    ShardFetcher(FetchContext context, String shard) {
        this.context = context;
        chooser = new ReplicaChooser(
                context.config().replicaPolicy(), ThreadLocalRandom.current().nextLong());
        ShardRoute known = context.cluster().routes().shard(shard);
        route = known != null ? known : ShardRoute.newBuilder().setName(shard).build();
        chooser.routeChanged(route);
    }

    Collection<BrokerSubscription> subscriptions() {
        return subscriptions.values();
    }

    /** Fetches the queue from this offset, whether or not it was being fetched. */
    void seek(QueueBuffer queue, long offset, int epoch) {
        FetchCursor cursor = cursors.computeIfAbsent(queue, FetchCursor::new);
        cursor.parked = false;
        move(cursor, offset, epoch);
        context.barriers().release(queue);
        holdAtFences(cursor, fenced);
    }

    @Override
    public void fenced(List<Expansions> fences) {
        Map<Integer, Integer> news = new HashMap<>();
        fences.stream()
                .filter(topic -> topic.getCount() > fenced.getOrDefault(topic.getTopicId(), 0))
                .forEach(topic -> news.put(topic.getTopicId(), topic.getCount()));
        if (!news.isEmpty()) {
            fenced.putAll(news);
            cursors.values().forEach(cursor -> holdAtFences(cursor, news));
        }
    }

    void holdAgain(Set<Integer> topicIds) {
        for (QueueBuffer queue : cursors.keySet()) {
            int topicId = QueueId.topicId(queue.id());
            if (topicIds.contains(topicId) && fenced.containsKey(topicId)) {
                context.barriers().release(queue);
                context.barriers().hold(queue, queue.position, fenced.get(topicId));
            }
        }
    }

    /** What the cursor has fetched so far lies before any fence that was not known. */
    private void holdAtFences(FetchCursor cursor, Map<Integer, Integer> expansionsByTopic) {
        Integer expansions = expansionsByTopic.get(QueueId.topicId(cursor.queue.id()));
        if (expansions != null) {
            context.barriers().hold(cursor.queue, cursor.offset, expansions);
        }
    }

    /** For a queue that has been closed. */
    void remove(QueueBuffer queue) {
        context.barriers().release(queue);
        FetchCursor cursor = cursors.remove(queue);
        if (cursor != null) {
            place(cursor);
        }
    }

    /** The buffer has dropped this range and all after it. They are fetched again once the queue is unparked. */
    void evicted(FetchBuffer.Fetched dropped) {
        FetchCursor cursor = cursors.get(dropped.queue());
        if (cursor != null) {
            cursor.parked = true;
            move(cursor, dropped.range().from, dropped.range().epochBefore);
        }
    }

    void unpark(QueueBuffer queue) {
        FetchCursor cursor = cursors.get(queue);
        if (cursor != null) {
            cursor.parked = false;
            place(cursor);
        }
    }

    /** Takes nothing more for the cursor until it has been subscribed afresh, if it wants data at all. */
    private void place(FetchCursor cursor) {
        OwnerThread.check(context.loop());
        cursor.live = false;
        cursor.subscribeNumber = 0;
        waiting.remove(cursor);
        unplaced.add(cursor);
        scheduleFlush();
    }

    /** Places a cursor whose offset has jumped. */
    private void move(FetchCursor cursor, long offset, int epoch) {
        if (offset <= cursor.offset) {
            chooser.movedBack(cursor.history);
        } else {
            // Only the master is sure to have an offset further on.
            chooser.startOver(cursor.history);
            cursor.leftBecause = ReplicaSwitch.Reason.CAUGHT_UP;
        }
        cursor.offset = offset;
        cursor.epoch = epoch;
        cursor.damagedCopies = 0;
        place(cursor);
    }

    @Override
    public void ended(FetchCursor cursor) {
        place(cursor);
    }

    @Override
    public void deliver(List<FetchBuffer.Fetched> ranges) {
        context.buffer().add(ranges).forEach(full -> park(cursors.get(full)));
    }

    private void park(@Nullable FetchCursor cursor) {
        if (cursor == null) {
            return;
        }
        cursor.parked = true;
        if (cursor.broker != null) {
            subscriptionOf(cursor).windDown(cursor);
            scheduleFlush();
        }
    }

    void routeChanged(ShardRoute changed) {
        route = changed;
        chooser.routeChanged(changed);
        for (BrokerSubscription subscription : List.copyOf(subscriptions.values())) {
            BrokerRoute now = broker(subscription.broker.getName());
            if (now == null
                    || !now.getAddress().equals(subscription.broker.getAddress())
                    || subscription.toMaster != now.getName().equals(changed.getMaster())
                    || (!subscription.toMaster && !now.getOnline())) {
                drop(subscription);
            }
        }
        waiting.stream().filter(cursor -> cursor.broker == null).toList().forEach(this::place);
    }

    void tick(long nowNanos) {
        List.copyOf(subscriptions.values()).forEach(BrokerSubscription::tick);
        if (waiting.isEmpty() || nowNanos - nextDueNanos < 0) {
            return;
        }
        nextDueNanos = nowNanos + SLOW_RETRY_NANOS;
        for (FetchCursor cursor : List.copyOf(waiting)) {
            if (nowNanos - cursor.dueNanos < 0) {
                noteDue(cursor);
                continue;
            }
            if (cursor.broker != null) {
                chooser.review(cursor.history);
                boolean stoodInForSlave = subscriptionOf(cursor).toMaster;
                cursor.leftBecause = stoodInForSlave ? ReplicaSwitch.Reason.LAGGING : ReplicaSwitch.Reason.CAUGHT_UP;
            }
            place(cursor);
        }
    }

    void close() {
        subscriptions.values().forEach(BrokerSubscription::close);
        subscriptions.clear();
        unplaced.clear();
        waiting.clear();
    }

    @Override
    public void drop(BrokerSubscription subscription) {
        subscriptions.remove(subscription.broker.getName());
        subscription.close().forEach(this::place);
    }

    @Override
    public void lost(BrokerSubscription subscription, String why) {
        subscriptions.remove(subscription.broker.getName());
        chooser.unreachable(subscription.broker.getName(), System.nanoTime());
        List<FetchCursor> orphans = subscription.close();
        if (!orphans.isEmpty()) {
            warn("broker " + subscription.broker.getName() + " failed: " + why);
        }
        orphans.forEach(cursor -> retry(cursor, RETRY_NANOS));
    }

    /** Every replica would say the same of this login. */
    @Override
    public void refused(BrokerSubscription subscription, Problem problem) {
        subscriptions.remove(subscription.broker.getName());
        subscription.close().forEach(cursor -> fail(cursor, Failures.of(problem)));
    }

    @Override
    public void subscribed(BrokerSubscription subscription, List<FetchCursor> cursors) {
        List<FetchCursor> served =
                cursors.stream().filter(cursor -> !cursor.choice().probe()).toList();
        context.switches().taken(served, subscription.broker.getName());
    }

    @Override
    public void subscribeFailed(BrokerSubscription subscription, List<FetchCursor> cursors, Problem problem) {
        if (subscription.toMaster && !problem.getRetriable()) {
            cursors.forEach(cursor -> fail(cursor, Failures.of(problem)));
        } else {
            LOG.debug("Broker {} refused to subscribe: {}", subscription.broker.getName(), problem.getMessage());
            if (subscription.toMaster && problem.getCode() == ProblemCode.UNAVAILABLE) {
                warn(problem.getMessage());
            }
            cursors.forEach(cursor -> notHere(subscription, cursor));
        }
    }

    @Override
    public void stopped(BrokerSubscription subscription, FetchCursor cursor, QueuesStopped stop, int index) {
        switch (stop.getReason()) {
            case LAGGING -> {
                chooser.lagging(cursor.history, stop.getSlavesList(), System.nanoTime());
                leave(cursor, ReplicaSwitch.Reason.LAGGING);
            }
            case CAUGHT_UP -> {
                chooser.caughtUp(cursor.history, System.nanoTime());
                leave(cursor, ReplicaSwitch.Reason.CAUGHT_UP);
            }
            case EXPIRED ->
                gap(
                        subscription,
                        cursor,
                        stop.getLost() ? Gap.Reason.LOST : Gap.Reason.EXPIRED,
                        stop.getOffsets(index),
                        stop.getEpoch());
            case TRUNCATED -> gap(subscription, cursor, Gap.Reason.TRUNCATED, stop.getOffsets(index), stop.getEpoch());
            case DAMAGED ->
                damaged(
                        subscription,
                        cursor,
                        "broker " + subscription.broker.getName() + " says: " + stop.getMessage());
            case DENIED -> fail(cursor, new PermissionDeniedException(stop.getMessage()));
            // The routes, or the group, will close the queue.
            case TOPIC_DELETED -> retry(cursor, SLOW_RETRY_NANOS);
            case NOT_HERE, UNRECOGNIZED -> notHere(subscription, cursor);
        }
    }

    @Override
    public void damaged(BrokerSubscription subscription, FetchCursor cursor, String damage) {
        cursor.damagedCopies++;
        cursor.damage = damage;
        chooser.refused(cursor.history, subscription.broker.getName());
        leave(cursor, ReplicaSwitch.Reason.DAMAGED);
    }

    /** The master has the offset that the slaves refused, so they may yet get it. */
    @Override
    public void probed(FetchCursor cursor) {
        chooser.startOver(cursor.history);
        warn("no slave has " + cursor.queue.name() + " at offset " + cursor.offset + ", and the policy is SLAVE_ONLY");
        retry(cursor, ReplicaChooser.PROBE_NANOS);
    }

    /** Tells the application. If it reads on, the queue resumes once an operator has removed the cause. */
    private void fail(FetchCursor cursor, KeelException failure) {
        context.onFailure().accept(cursor.queue, failure);
        retry(cursor, SLOW_RETRY_NANOS);
    }

    private void notHere(BrokerSubscription subscription, FetchCursor cursor) {
        if (subscription.toMaster) {
            // Either it or this client has yet to hear of an election.
            retry(cursor, RETRY_NANOS);
        } else {
            chooser.refused(cursor.history, subscription.broker.getName());
            leave(cursor, ReplicaSwitch.Reason.UNAVAILABLE);
        }
    }

    private void gap(
            BrokerSubscription subscription, FetchCursor cursor, Gap.Reason reason, long resumeOffset, int epoch) {
        String detail = switch (reason) {
            case EXPIRED -> "retention has deleted it";
            case LOST -> "it was damaged on every replica";
            default -> "it is past the queue's end, or follows messages that an election cut";
        };
        Gap gap = new Gap(cursor.queue.name(), reason, cursor.offset, resumeOffset, detail);
        FetchBuffer.Fetched fetched = cursor.rangeTo(resumeOffset, null, gap, subscription.broker.getName());
        fetched.range().epochAfter = epoch;
        deliver(List.of(fetched));
        // A slave that held the queue may still hold what an election has cut.
        chooser.startOver(cursor.history);
        move(cursor, resumeOffset, epoch);
    }

    private void leave(FetchCursor cursor, ReplicaSwitch.Reason reason) {
        cursor.leftBecause = reason;
        place(cursor);
    }

    private void retry(FetchCursor cursor, long afterNanos) {
        detach(cursor);
        await(cursor, System.nanoTime() + afterNanos);
        scheduleFlush();
    }

    private BrokerSubscription subscriptionOf(FetchCursor cursor) {
        return requireNonNull(subscriptions.get(cursor.broker));
    }

    private void detach(FetchCursor cursor) {
        if (cursor.broker != null) {
            subscriptionOf(cursor).detach(cursor);
        }
    }

    private void await(FetchCursor cursor, long dueNanos) {
        cursor.dueNanos = dueNanos;
        waiting.add(cursor);
        noteDue(cursor);
    }

    private void noteDue(FetchCursor cursor) {
        if (waiting.size() == 1 || cursor.dueNanos - nextDueNanos < 0) {
            nextDueNanos = cursor.dueNanos;
        }
    }

    private void scheduleFlush() {
        if (!flushScheduled) {
            flushScheduled = true;
            context.executor().execute(this::flush);
        }
    }

    private void flush() {
        Set<FetchCursor> due = unplaced;
        unplaced = new LinkedHashSet<>();
        long nowNanos = System.nanoTime();
        for (FetchCursor cursor : due) {
            waiting.remove(cursor);
            if (cursor.wantsData()) {
                choose(cursor, nowNanos);
            } else {
                detach(cursor);
            }
        }
        flushScheduled = false;
        List.copyOf(subscriptions.values()).forEach(BrokerSubscription::flush);
    }

    private void choose(FetchCursor cursor, long nowNanos) {
        ReplicaChooser.Choice choice = chooser.choose(cursor.history, nowNanos);
        BrokerRoute broker = choice == null ? null : broker(choice.broker());
        if (choice == null || broker == null) {
            nowhere(cursor);
            return;
        }
        BrokerSubscription subscription = subscriptions.computeIfAbsent(
                choice.broker(),
                name -> new BrokerSubscription(context, origins, this, broker, name.equals(route.getMaster())));
        if (!choice.broker().equals(cursor.broker)) {
            detach(cursor);
        }
        cursor.choice = choice;
        subscription.attach(cursor);
        if (choice.reviewAfterNanos() > 0) {
            await(cursor, nowNanos + choice.reviewAfterNanos());
        }
    }

    private void nowhere(FetchCursor cursor) {
        chooser.startOver(cursor.history);
        // One bad copy may have been spoilt on its way, so it is worth a second look.
        if (cursor.damagedCopies > 1) {
            cursor.damagedCopies = 1;
            context.onFailure()
                    .accept(
                            cursor.queue,
                            new DamagedDataException("no replica has a good copy of " + cursor.queue.name()
                                    + " at offset " + cursor.offset + " (" + cursor.damage
                                    + "); repair the broker, or seek past it"));
            retry(cursor, SLOW_RETRY_NANOS);
        } else if (cursor.damagedCopies == 1 && !route.getMaster().isEmpty()) {
            retry(cursor, RETRY_NANOS);
        } else {
            boolean needsSlave = context.config().replicaPolicy() == ReplicaPolicy.SLAVE_ONLY;
            warn(needsSlave ? "no slave can serve, and the policy is SLAVE_ONLY" : "it has no master");
            // A change of route ends this wait early.
            retry(cursor, SLOW_RETRY_NANOS);
        }
    }

    private @Nullable BrokerRoute broker(String name) {
        for (BrokerRoute broker : route.getBrokersList()) {
            if (broker.getName().equals(name)) {
                return broker;
            }
        }
        return null;
    }

    private void warn(String why) {
        long nowNanos = System.nanoTime();
        if (nowNanos - warnedAtNanos >= WARNING_INTERVAL_NANOS) {
            warnedAtNanos = nowNanos;
            LOG.warn("Reading from shard {} is interrupted, and will go on by itself: {}", route.getName(), why);
        }
    }
}
