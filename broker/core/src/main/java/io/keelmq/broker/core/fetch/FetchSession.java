package io.keelmq.broker.core.fetch;

import io.keelmq.broker.core.fetch.Cursor.State;
import io.keelmq.broker.core.fetch.StopCause.Reason;
import io.keelmq.broker.core.fetch.cold.ColdSource;
import io.keelmq.broker.core.lookup.OffsetLookup;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.replica.LogHistory;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.store.StoreReader;
import io.netty.channel.Channel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The reading side of one connection. Every method runs on that connection's event loop. */
public final class FetchSession extends Cursor.Owner {
    private static final Logger LOG = LoggerFactory.getLogger(FetchSession.class);
    private static final int SOURCES = 3;
    private static final int MAX_CURSORS = 1_000_000;

    private final Channel channel;
    private final Subscriber subscriber;
    private final StoreReader store;
    private final Cursors cursors;
    private String group = "";
    private final ReplicaSelector selector;
    private final HotFetch hot;
    private final ColdTasks tasks;
    private final ReplicaState replica;
    private final OffsetLookup lookup;
    private final ColdFetch recent;
    private final ColdFetch replay;

    private @Nullable Authorizer authorizer;
    private int firstSource;
    private boolean turnScheduled;
    private boolean closed;

    FetchSession(
            Channel channel,
            StoreReader store,
            ReplicaState replica,
            Catalog catalog,
            Cursors cursors,
            HotFetch hot,
            ColdSource cold,
            OffsetLookup lookup) {
        this.channel = channel;
        this.subscriber = cursors.subscriber;
        this.store = store;
        this.cursors = cursors;
        this.hot = hot;
        this.replica = replica;
        this.lookup = lookup;
        selector = new ReplicaSelector(store, replica, catalog, cursors);
        tasks = new ColdTasks(channel, cursors, this::takeTurn, this::fail);

        recent = new ColdFetch(cold, tasks, cursors, selector, false);
        replay = new ColdFetch(cold, tasks, cursors, selector, true);
    }

    /** Sets which queues the connection may read, and stops those that it may no longer. It comes before all else. */
    public void restrictTo(Authorizer user) {
        authorizer = user;
        cursors.all().forEach(this::stopsNow);
        takeTurn();
    }

    /** Starts or moves cursors, or throws {@link ProblemException}. Nothing of them leaves before {@link #takeTurn}. */
    public void subscribe(SubscribeRequest request) {
        List<Long> queues = request.queues();
        checkRoom(queues);
        LogHistory history = replica.history();
        if (request.epochs().stream().anyMatch(history::mayBeCut)) {
            tasks.checkRoom(0);
        }
        // Cursors that last read before a lossy election, each with the end of what its log shares with this one.
        List<Cursor> suspects = new ArrayList<>();
        List<Long> sharedEnds = new ArrayList<>();
        for (int i = 0; i < queues.size(); i++) {
            Cursor cursor = new Cursor(this, queues.get(i), request.offsets().get(i), request.options());
            int epoch = request.epochs().isEmpty() ? 0 : request.epochs().get(i);
            cursors.add(cursor);
            if (stopsNow(cursor)) {
                continue;
            }
            if (cursor.options.isForMaster() && epoch > replica.epoch()) {
                cursors.stop(cursor, StopCause.OLD_EPOCH);
            } else if (history.mayBeCut(epoch)) {
                cursor.state = State.AWAY;
                suspects.add(cursor);
                sharedEnds.add(history.sharedEnd(epoch, request.origins()));
            } else {
                cursors.makeReady(cursor);
            }
        }
        if (!suspects.isEmpty()) {
            judgeHistory(suspects, sharedEnds);
        }

        // A client that subscribes over and over without credit must not fill the lists with its old cursors.
        if (cursors.readyCount() + recent.waitingCount() + replay.waitingCount() > 2 * cursors.size() + 1000) {
            cursors.forgetDropped();
            recent.forgetDropped();
            replay.forgetDropped();
        }
    }

    public void unsubscribe(List<Long> queues) {
        queues.forEach(cursors::remove);
    }

    /**
     * Starts a lookup of so many queues, or throws {@link ProblemException} if the connection or the broker has too
     * many under way. It calls back on the event loop.
     */
    public <T> void lookUp(
            int queues, Supplier<CompletableFuture<T>> work, Consumer<T> onResult, Consumer<Throwable> onFailure) {
        tasks.checkRoom(queues);
        tasks.lookUp(queues, work.get(), onResult, onFailure);
    }

    /** Sends at most one delivery from each source, and lets the event loop's other work in before the next turn. */
    @Override
    public void takeTurn() {
        assert channel.eventLoop().inEventLoop();
        if (closed) {
            return;
        }
        try {
            deliverFromEachSource();
            recent.advance();
            replay.advance();
            subscriber.flush();
        } catch (RuntimeException e) {
            fail(e);
            return;
        }
        if (subscriber.hasRoom() && (cursors.readyCount() > 0 || recent.canDeliver() || replay.canDeliver())) {
            scheduleTurn();
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    public void scheduleTurn() {
        if (!turnScheduled && !closed && !channel.eventLoop().isShuttingDown()) {
            turnScheduled = true;
            // Unlike an executed task, a scheduled one runs only after the event loop has polled its sockets.
            channel.eventLoop().schedule(this::takeScheduledTurn, 0, TimeUnit.NANOSECONDS);
        }
    }

    /** Ends the session and its connection. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public void close() {
        if (!closed) {
            closed = true;
            channel.close();
            cursors.all().forEach(cursor -> cursors.remove(cursor.queue));
            recent.close();
            replay.close();
        }
    }

    @Override
    void wake(Cursor cursor) {
        cursors.makeReady(cursor);
    }

    @Override
    void sendCold(Cursor cursor, long position) {
        (position < store.hotWindowStart() ? replay : recent).add(cursor);
    }

    @Override
    public void tick(Duration stallTimeout) {
        if (subscriber.stalledNanos(System.nanoTime()) > stallTimeout.toNanos()) {
            LOG.warn(
                    "Disconnecting {}: it has not taken a delivery for {} ms, and holds memory of the log; see"
                            + " read.stall-timeout",
                    channel.remoteAddress(),
                    stallTimeout.toMillis());
            cursors.metrics.stalledReaders.increment();
            close();
        } else if (cursors.size() > 0 || recent.isActive() || replay.isActive()) {
            selector.tick();
            recent.tick();
            replay.tick();
            takeTurn();
        }
    }

    @Override
    public void reconsiderCursors() {
        cursors.all().forEach(selector::refuses);
        takeTurn();
    }

    @Override
    void closeIfReading() {
        if (cursors.size() > 0 || subscriber.hasUnsent()) {
            close();
        }
    }

    /** Cursors may have moved past what was sent, so the client must subscribe again from what it has. */
    private void fail(Throwable failure) {
        if (!closed && !(failure instanceof ProblemException)) {
            LOG.error("Disconnecting {} after a failure in the read path", channel.remoteAddress(), failure);
        }
        close();
    }

    private boolean stopsNow(Cursor cursor) {
        if (!selector.refuses(cursor)
                && Objects.requireNonNull(authorizer).refusal(Action.CONSUME, cursor.queue)
                        instanceof ProblemException refusal) {
            boolean deleted = refusal.code() == ProblemCode.UNKNOWN_TOPIC;
            cursors.stop(cursor, deleted ? StopCause.TOPIC_DELETED : StopCause.of(Reason.DENIED, refusal.getMessage()));
        }
        return cursor.isDropped();
    }

    private void checkRoom(List<Long> queues) {
        long added = queues.stream().filter(queue -> cursors.get(queue) == null).count();
        if (cursors.size() + added > MAX_CURSORS) {
            throw ProblemException.permanent(
                    ProblemCode.TOO_LARGE,
                    "one connection may read at most " + MAX_CURSORS + " queues; share them among more consumers");
        }
        cursors.allowance.check(cursors.size(), added);
    }

    /**
     * An offset beyond what the two logs share was read from a history that no longer exists. Once retention has
     * dropped that place, the earliest offset stands in for it.
     */
    private void judgeHistory(List<Cursor> suspects, List<Long> sharedEnds) {
        CompletableFuture<List<Long>> lastShared =
                lookup.offsetsAt(suspects.stream().map(cursor -> cursor.queue).toList(), sharedEnds);
        tasks.lookUp(
                0, lastShared, found -> judge(suspects, found), failure -> tasks.onIndexFailure(suspects, failure));
    }

    private void judge(List<Cursor> suspects, List<Long> lastSharedOffsets) {
        for (int i = 0; i < suspects.size(); i++) {
            Cursor cursor = suspects.get(i);
            if (cursor.offset <= lastSharedOffsets.get(i)) {
                cursors.makeReady(cursor);
            } else if (cursor.options.isForMaster()) {
                cursors.stop(cursor, StopCause.CUT, lastSharedOffsets.get(i), 0);
            } else {
                cursors.stop(cursor, StopCause.ASK_THE_MASTER);
            }
        }
    }

    private void deliverFromEachSource() {
        // Starting with another source each time shares out scarce credit.
        int first = firstSource;
        for (int i = 0; i < SOURCES && subscriber.hasRoom(); i++) {
            int source = (first + i) % SOURCES;
            boolean delivered = switch (source) {
                case 0 -> deliverHot();
                case 1 -> recent.deliver();
                default -> replay.deliver();
            };
            if (delivered) {
                firstSource = source + 1;
            }
        }
    }

    private boolean deliverHot() {
        if (cursors.readyCount() == 0) {
            return false;
        }
        if (store.isServing()) {
            hot.run(cursors, selector, subscriber);
        } else {
            cursors.all().forEach(selector::refuses);
        }
        return true;
    }

    private void takeScheduledTurn() {
        turnScheduled = false;
        takeTurn();
    }

    /** Notes which group the client says that it reads for, to show to operators. */
    public void readsFor(String group) {
        this.group = group;
    }

    void countQueuesIn(Map<String, Integer> byGroup) {
        if (!group.isEmpty() && cursors.size() > 0) {
            byGroup.merge(group, cursors.size(), Integer::sum);
        }
    }
}
