package io.keelmq.broker.core.fetch;

import io.keelmq.broker.core.fetch.cold.ColdSource;
import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.broker.core.lookup.OffsetLookup;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.store.StoreReader;
import io.micrometer.core.instrument.MeterRegistry;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Opens the connections' sessions, and tells them of commits and of changes to the role and the catalog. */
public final class FetchService implements LogWriter.CommitListener, AutoCloseable {
    private static final long TICK_MILLIS = 500;

    private final StoreReader store;
    private final ReplicaState replica;
    private final Catalog catalog;
    private final ColdSource cold;
    private final OffsetLookup lookup;
    private final Duration stallTimeout;
    private final boolean encrypted;
    private final FetchMetrics metrics;
    private final QueueAllowance allowance;
    private final Map<EventLoop, Loop> loops = new ConcurrentHashMap<>();

    /** The stall timeout is how long a consumer may leave a delivery untaken. */
    @SuppressWarnings("FutureReturnValueIgnored") // A session deals with its own failures.
    public FetchService(
            StoreReader store,
            ReplicaState replica,
            Catalog catalog,
            ColdSource cold,
            OffsetLookup lookup,
            Duration stallTimeout,
            boolean encrypted,
            MeterRegistry registry) {
        this.store = store;
        this.replica = replica;
        this.catalog = catalog;
        this.cold = cold;
        this.lookup = lookup;
        this.stallTimeout = stallTimeout;
        this.encrypted = encrypted;
        metrics = new FetchMetrics(registry, this::cursorCount);
        allowance = new QueueAllowance(Runtime.getRuntime().maxMemory());
        replica.onRoleChange(() -> visitSessions(Cursor.Owner::reconsiderCursors));
        catalog.onDeletion(() -> visitSessions(Cursor.Owner::reconsiderCursors));
        // A cursor's history is judged only when it subscribes, so readers must subscribe again after a cut.
        // Event loops never wait for the log thread, so it may wait for them.
        replica.beforeCut(() -> visitSessions(Cursor.Owner::closeIfReading)
                .orTimeout(30, TimeUnit.SECONDS)
                .join());
    }

    /** On the channel's event loop. The session lasts until the channel closes. */
    public FetchSession open(Channel channel, Subscriber subscriber) {
        Loop loop = loops.computeIfAbsent(channel.eventLoop(), Loop::new);
        Cursors cursors = new Cursors(loop.watchers, subscriber, metrics, allowance);
        return loop.keep(channel, new FetchSession(channel, store, replica, catalog, cursors, loop.hot, cold, lookup));
    }

    /**
     * As {@link #open}, for a client that asks for each delivery.
     *
     * @param onNews runs whenever a pull might find more than the last
     */
    public PullSession openPull(Channel channel, Runnable onNews) {
        Loop loop = loops.computeIfAbsent(channel.eventLoop(), Loop::new);
        return loop.keep(
                channel,
                new PullSession(
                        channel,
                        store,
                        replica,
                        catalog,
                        new PullSession.Shared(loop.watchers, allowance, lookup.isolation(), cold, metrics, encrypted),
                        onNews));
    }

    /** How many queues are being read now by each group whose clients name it. */
    public CompletableFuture<Map<String, Integer>> queuesByGroup() {
        Map<String, Integer> byGroup = new ConcurrentHashMap<>();
        return visitSessions(session -> {
                    if (session instanceof FetchSession pushed) {
                        pushed.countQueuesIn(byGroup);
                    }
                })
                .thenApply(_ -> byGroup);
    }

    @Override
    public void onCommit(long[] queues, int count) {
        for (Loop loop : loops.values()) {
            loop.watchers.announce(queues, count);
        }
    }

    /** After the connections have closed. */
    @Override
    public void close() {
        loops.values().forEach(loop -> loop.ticks.cancel(false));
    }

    private CompletableFuture<Void> visitSessions(Consumer<Cursor.Owner> action) {
        return CompletableFuture.allOf(
                loops.values().stream().map(loop -> loop.visit(action)).toArray(CompletableFuture<?>[]::new));
    }

    private long cursorCount() {
        return loops.values().stream()
                .mapToInt(loop -> loop.watchers.cursorCount())
                .sum();
    }

    /** The sessions of one event loop, and what they share. */
    private final class Loop {
        final Set<Cursor.Owner> sessions = new HashSet<>();
        final HotFetch hot = new HotFetch(store, lookup.isolation(), metrics, encrypted);
        final EventLoop eventLoop;
        final QueueWatchers watchers;
        final Future<?> ticks;

        Loop(EventLoop eventLoop) {
            this.eventLoop = eventLoop;
            watchers = new QueueWatchers(eventLoop);
            Runnable tick = () -> List.copyOf(sessions).forEach(session -> session.tick(stallTimeout));
            ticks = eventLoop.scheduleWithFixedDelay(tick, TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
        }

        @SuppressWarnings("FutureReturnValueIgnored")
        <T extends Cursor.Owner> T keep(Channel channel, T session) {
            sessions.add(session);
            channel.closeFuture().addListener(_ -> sessions.remove(session));
            return session;
        }

        /** From any thread. */
        CompletableFuture<Void> visit(Consumer<Cursor.Owner> action) {
            try {
                return CompletableFuture.runAsync(() -> List.copyOf(sessions).forEach(action), eventLoop);
            } catch (RejectedExecutionException e) {
                // An event loop that has stopped has closed its connections.
                return CompletableFuture.allOf();
            }
        }
    }
}
