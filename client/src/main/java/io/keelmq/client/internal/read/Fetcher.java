package io.keelmq.client.internal.read;

import io.keelmq.client.ClosedException;
import io.keelmq.client.KeelException;
import io.keelmq.client.ReplicaSwitch;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Failures;
import io.keelmq.client.internal.cluster.OwnerThread;
import io.keelmq.client.internal.cluster.RouteTable;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.data.EpochOrigin;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Fills an {@link FetchBuffer} with the queues that it is given, from whichever brokers should serve them. Unless a method
 * says otherwise, it is called on the fetcher's event loop.
 *
 * <p>An eighth of the buffer is credit that brokers have not used yet, and the rest is the buffer. No credit is given
 * while the buffer is full, so together they stay within the buffer, however many queues there are.
 */
@SuppressWarnings("FutureReturnValueIgnored")
public final class Fetcher {

    private static final int CREDIT_FRACTION = 8;

    /** The side that consumes. Its methods must not block. */
    public interface Sink extends SourceProgress {
        /** There may be a queue to take. Called on any thread. */
        void onReady();

        /** The queue cannot be fetched for now. It will be tried again. */
        void onFailure(QueueBuffer queue, KeelException failure);

        /** Queues whose turn has lasted so long that they should give up their share of a full buffer. */
        default Collection<? extends QueueBuffer> hungQueues() {
            return List.of();
        }
    }

    private final Cluster cluster;
    private final ReadConfig config;
    private final ReplicaSwitchReporter switches;
    private final FetchContext context;

    private final EventLoop loop;
    private final Sink sink;
    private final FetchBuffer buffer;
    private final OffsetClient offsets;
    private final Map<String, ShardFetcher> shards = new HashMap<>();
    private final RouteTable.Listener routeListener = new RouteTable.Listener() {
        @Override
        public void shardChanged(ShardRoute shard) {
            execute(() -> routeChanged(shard.getName()));
        }

        @Override
        public void clusterReplaced() {
            sink.onReady();
        }
    };
    private final Future<?> ticker;
    private volatile boolean closed;

    /** Any thread may create one. {@code consumers} is how many threads take turns at once. */
    public Fetcher(Cluster cluster, ReadConfig config, int consumers, Sink sink) {
        this.cluster = cluster;
        this.config = config;
        this.sink = sink;
        loop = cluster.nextLoop();
        switches = new ReplicaSwitchReporter(config, cluster.meters());
        offsets = new OffsetClient(cluster, loop);
        int bufferBytes = config.bufferBytes();
        // Queues in turns may fill half the buffer between them. A lone consumer has no other thread to starve.
        long queueLimitBytes = consumers == 1 ? Long.MAX_VALUE : bufferBytes / (2L * consumers);
        buffer = new FetchBuffer(
                bufferBytes - bufferBytes / CREDIT_FRACTION,
                queueLimitBytes,
                () -> execute(this::refill),
                sink::onReady);
        Barriers barriers =
                new Barriers(topicId -> new TopicBarriers(topicId, cluster, buffer, offsets, sink), this::execute);
        context = new FetchContext(
                cluster,
                config,
                loop,
                this::execute,
                buffer,
                barriers,
                switches,
                sink::onFailure,
                this::creditShareBytes);
        cluster.routes().addListener(routeListener);
        long tickMillis = FetchContext.TICK.toMillis();
        ticker = loop.scheduleWithFixedDelay(this::tick, tickMillis, tickMillis, TimeUnit.MILLISECONDS);
    }

    public EventLoop loop() {
        return loop;
    }

    public FetchBuffer buffer() {
        return buffer;
    }

    public OffsetClient offsets() {
        return offsets;
    }

    /** Any thread may ask. */
    public Map<ReplicaSwitch.Reason, Long> replicaSwitches() {
        return switches.counts();
    }

    /** From any thread: runs a task on the event loop, unless this has been closed by then. */
    public void execute(Runnable task) {
        if (!closed) {
            loop.execute(() -> {
                if (!closed) {
                    task.run();
                }
            });
        }
    }

    /** From an application thread: starts something on the event loop, and waits for its end. It must have one. */
    public void await(Supplier<CompletableFuture<?>> work) {
        if (closed) {
            throw new ClosedException("the reader or consumer is closed");
        }
        if (loop.inEventLoop()) {
            throw new IllegalStateException("this call waits for the network, so a network thread cannot make it");
        }
        try {
            CompletableFuture.supplyAsync(work, loop).get().get();
        } catch (ExecutionException e) {
            throw Failures.of(e);
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        }
    }

    /** As {@link #await}, for a task that ends at once. */
    public void run(Runnable task) {
        await(() -> {
            if (!closed) {
                task.run();
            }
            return CompletableFuture.completedFuture(null);
        });
    }

    /** Starts fetching from the queue's position. */
    public void add(QueueBuffer queue) {
        seek(queue, queue.position, queue.epoch);
    }

    /** Stops fetching, and gives the queue no more turns. One that has begun may finish. */
    public void remove(QueueBuffer queue) {
        OwnerThread.check(loop);
        buffer.close(queue);
        shardOf(queue).remove(queue);
    }

    /** What goes with offsets that were fetched from this shard. */
    public Collection<EpochOrigin> origins(String shard) {
        ShardFetcher fetcher = shards.get(shard);
        return fetcher == null ? List.of() : fetcher.origins.newestFirst();
    }

    public void close() {
        closed = true;
        ticker.cancel(false);
        cluster.routes().removeListener(routeListener);
        shards.values().forEach(fetcher -> fetcher.placer.close());
        offsets.close();
        switches.log();
    }

    void seek(QueueBuffer queue, long offset, int epoch) {
        OwnerThread.check(loop);
        buffer.reset(queue, offset);
        queue.epoch = epoch;
        // A queue that is being revoked is no longer fetched, but its position may yet be committed.
        if (!queue.closed) {
            shardOf(queue).seek(queue, offset, epoch);
        }
    }

    /** Judges afresh, from their positions, which of these topics' queues must wait at a fence. */
    void holdAgain(Set<Integer> topicIds) {
        shards.values().forEach(shard -> shard.holdAgain(topicIds));
    }

    /** The queues that have long been waiting at a fence. */
    public Stream<QueueBuffer> longWithheld() {
        return context.barriers().longWithheld();
    }

    private ShardFetcher shardOf(QueueBuffer queue) {
        return shards.computeIfAbsent(queue.shard(), shard -> new ShardFetcher(context, shard));
    }

    private long creditShareBytes() {
        int subscriptions = 0;
        for (ShardFetcher fetcher : shards.values()) {
            subscriptions += fetcher.placer.subscriptions().size();
        }
        return Math.max(1, config.bufferBytes() / CREDIT_FRACTION / Math.max(1, subscriptions));
    }

    private void refill() {
        buffer.takeUnparked().forEach(queue -> shardOf(queue).unpark(queue));
        shards.values().forEach(fetcher -> fetcher.placer.subscriptions().forEach(BrokerSubscription::topUpCredit));
    }

    private void routeChanged(String shard) {
        ShardRoute route = cluster.routes().shard(shard);
        ShardFetcher fetcher = shards.get(shard);
        if (fetcher != null && route != null) {
            fetcher.placer.routeChanged(route);
        }
        offsets.routeChanged(shard);
    }

    private void tick() {
        // Until there is a queue, the sink may still be under construction.
        if (shards.isEmpty()) {
            return;
        }
        buffer.evict(sink.hungQueues())
                .forEach(dropped -> shardOf(dropped.queue()).evicted(dropped));
        long nowNanos = System.nanoTime();
        shards.values().forEach(fetcher -> fetcher.placer.tick(nowNanos));
        context.barriers().tick();
        switches.logIfDue();
    }
}
