package io.keelmq.client.internal.read;

import static java.util.Objects.requireNonNull;

import io.keelmq.client.DamagedDataException;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.ReplicaSwitch;
import io.keelmq.client.internal.cluster.OwnerThread;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.control.ShardRoute;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps each cursor of one shard subscribed where the {@link ReplicaChooser} wants it. It holds the subscriptions, and
 * the cursors that are to be placed now or later. Changes are gathered, and sent in one task of the event loop.
 */
final class CursorPlacer {
    private static final Logger LOG = LoggerFactory.getLogger(CursorPlacer.class);
    static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
    static final long SLOW_RETRY_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long WARNING_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(30);

    private final FetchContext context;
    private final ReplicaChooser chooser;
    private final EpochOrigins origins;
    private final BrokerSubscription.Listener listener;
    private final Map<String, BrokerSubscription> subscriptions = new HashMap<>();

    private ShardRoute route;
    private Set<FetchCursor> unplaced = new LinkedHashSet<>();
    /** Cursors with a due time: to try again if they have no subscription, and to review their choice if they have. */
    private final Set<FetchCursor> waiting = new LinkedHashSet<>();

    private long nextDueNanos;
    private long warnedAtNanos = System.nanoTime() - WARNING_INTERVAL_NANOS;
    private boolean flushScheduled;

    CursorPlacer(
            FetchContext context,
            String shard,
            ReplicaChooser chooser,
            EpochOrigins origins,
            BrokerSubscription.Listener listener) {
        this.context = context;
        this.chooser = chooser;
        this.origins = origins;
        this.listener = listener;
        ShardRoute known = context.cluster().routes().shard(shard);
        route = known != null ? known : ShardRoute.newBuilder().setName(shard).build();
        chooser.routeChanged(route);
    }

    Collection<BrokerSubscription> subscriptions() {
        return subscriptions.values();
    }

    /** Takes nothing more for the cursor until it has been subscribed afresh, if it wants data at all. */
    void place(FetchCursor cursor) {
        OwnerThread.check(context.loop());
        cursor.live = false;
        cursor.subscribeNumber = 0;
        waiting.remove(cursor);
        unplaced.add(cursor);
        scheduleFlush();
    }

    void leave(FetchCursor cursor, ReplicaSwitch.Reason reason) {
        cursor.leftBecause = reason;
        place(cursor);
    }

    void retry(FetchCursor cursor, long afterNanos) {
        detach(cursor);
        await(cursor, System.nanoTime() + afterNanos);
        scheduleFlush();
    }

    /** Stops fetching for a cursor whose buffer is full. */
    void park(FetchCursor cursor) {
        cursor.parked = true;
        if (cursor.broker != null) {
            subscriptionOf(cursor).windDown(cursor);
            scheduleFlush();
        }
    }

    /** Closes a subscription, and returns the cursors that it had. */
    List<FetchCursor> end(BrokerSubscription subscription) {
        subscriptions.remove(subscription.broker.getName());
        return subscription.close();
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
                end(subscription).forEach(this::place);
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

    void warn(String why) {
        long nowNanos = System.nanoTime();
        if (nowNanos - warnedAtNanos >= WARNING_INTERVAL_NANOS) {
            warnedAtNanos = nowNanos;
            LOG.warn("Reading from shard {} is interrupted, and will go on by itself: {}", route.getName(), why);
        }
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
                name -> new BrokerSubscription(context, origins, listener, broker, name.equals(route.getMaster())));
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
}
