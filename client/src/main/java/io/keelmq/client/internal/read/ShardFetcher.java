package io.keelmq.client.internal.read;

import static io.keelmq.client.internal.read.CursorPlacer.RETRY_NANOS;
import static io.keelmq.client.internal.read.CursorPlacer.SLOW_RETRY_NANOS;

import io.keelmq.client.Gap;
import io.keelmq.client.KeelException;
import io.keelmq.client.PermissionDeniedException;
import io.keelmq.client.ReplicaSwitch;
import io.keelmq.client.internal.cluster.Failures;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.Expansions;
import io.keelmq.proto.data.QueuesStopped;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The cursors of one shard, and what to do about each thing that the application or a broker says of them. Whatever goes
 * wrong with a cursor, the cure is to have the {@link CursorPlacer} place it again, now or later, from the offset that
 * it has reached.
 */
final class ShardFetcher implements BrokerSubscription.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(ShardFetcher.class);

    final EpochOrigins origins = new EpochOrigins();
    final CursorPlacer placer;

    private final FetchContext context;
    private final Map<QueueBuffer, FetchCursor> cursors = new HashMap<>();
    private final ReplicaChooser chooser;
    /** By topic id, how many expansions the shard is known to have fenced. */
    private final Map<Integer, Integer> fenced = new HashMap<>();

    ShardFetcher(FetchContext context, String shard) {
        this.context = context;
        chooser = new ReplicaChooser(
                context.config().replicaPolicy(), ThreadLocalRandom.current().nextLong());
        placer = new CursorPlacer(context, shard, chooser, origins, this);
    }

    /** Fetches the queue from this offset, whether or not it was being fetched. */
    void seek(QueueBuffer queue, long offset, int epoch) {
        FetchCursor cursor = cursors.computeIfAbsent(queue, FetchCursor::new);
        cursor.parked = false;
        if (offset > cursor.offset) {
            cursor.leftBecause = ReplicaSwitch.Reason.SEEK;
        }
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
            placer.place(cursor);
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
            placer.place(cursor);
        }
    }

    /** Places a cursor whose offset has jumped. */
    private void move(FetchCursor cursor, long offset, int epoch) {
        if (offset <= cursor.offset) {
            chooser.movedBack(cursor.history);
        } else {
            // Only the master is sure to have an offset further on.
            chooser.startOver(cursor.history);
        }
        cursor.offset = offset;
        cursor.epoch = epoch;
        cursor.damagedCopies = 0;
        placer.place(cursor);
    }

    @Override
    public void ended(FetchCursor cursor) {
        placer.place(cursor);
    }

    @Override
    public void deliver(List<FetchBuffer.Fetched> ranges) {
        for (QueueBuffer full : context.buffer().add(ranges)) {
            FetchCursor cursor = cursors.get(full);
            if (cursor != null) {
                placer.park(cursor);
            }
        }
    }

    @Override
    public void drop(BrokerSubscription subscription) {
        placer.end(subscription).forEach(placer::place);
    }

    @Override
    public void lost(BrokerSubscription subscription, String why) {
        chooser.unreachable(subscription.broker.getName(), System.nanoTime());
        List<FetchCursor> orphans = placer.end(subscription);
        if (!orphans.isEmpty()) {
            placer.warn("broker " + subscription.broker.getName() + " failed: " + why);
        }
        orphans.forEach(cursor -> placer.retry(cursor, RETRY_NANOS));
    }

    /** Every replica would say the same of this login. */
    @Override
    public void refused(BrokerSubscription subscription, Problem problem) {
        placer.end(subscription).forEach(cursor -> fail(cursor, Failures.of(problem)));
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
                placer.warn(problem.getMessage());
            }
            cursors.forEach(cursor -> notHere(subscription, cursor));
        }
    }

    @Override
    public void stopped(BrokerSubscription subscription, FetchCursor cursor, QueuesStopped stop, int index) {
        switch (stop.getReason()) {
            case LAGGING -> {
                chooser.lagging(cursor.history, stop.getSlavesList(), System.nanoTime());
                placer.leave(cursor, ReplicaSwitch.Reason.LAGGING);
            }
            case CAUGHT_UP -> {
                chooser.caughtUp(cursor.history, System.nanoTime());
                placer.leave(cursor, ReplicaSwitch.Reason.CAUGHT_UP);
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
            case TOPIC_DELETED -> placer.retry(cursor, SLOW_RETRY_NANOS);
            case NOT_HERE, UNRECOGNIZED -> notHere(subscription, cursor);
        }
    }

    @Override
    public void damaged(BrokerSubscription subscription, FetchCursor cursor, String damage) {
        cursor.damagedCopies++;
        cursor.damage = damage;
        chooser.refused(cursor.history, subscription.broker.getName());
        placer.leave(cursor, ReplicaSwitch.Reason.DAMAGED);
    }

    /** The master has the offset that the slaves refused, so they may yet get it. */
    @Override
    public void probed(FetchCursor cursor) {
        chooser.startOver(cursor.history);
        placer.warn("no slave has " + cursor.queue.name() + " at offset " + cursor.offset
                + ", and the policy is SLAVE_ONLY");
        placer.retry(cursor, ReplicaChooser.PROBE_NANOS);
    }

    /** Tells the application. If it reads on, the queue resumes once an operator has removed the cause. */
    private void fail(FetchCursor cursor, KeelException failure) {
        context.onFailure().accept(cursor.queue, failure);
        placer.retry(cursor, SLOW_RETRY_NANOS);
    }

    private void notHere(BrokerSubscription subscription, FetchCursor cursor) {
        if (subscription.toMaster) {
            // Either it or this client has yet to hear of an election.
            placer.retry(cursor, RETRY_NANOS);
        } else {
            chooser.refused(cursor.history, subscription.broker.getName());
            placer.leave(cursor, ReplicaSwitch.Reason.UNAVAILABLE);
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
}
