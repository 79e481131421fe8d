package io.keelmq.broker.protocol.keel;

import io.keelmq.broker.access.AccessList;
import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.log.LogThread;
import io.keelmq.broker.core.metadata.Catalog.TopicInfo;
import io.keelmq.broker.core.metadata.TopicLimits;
import io.keelmq.broker.core.replica.ReplicaState.Role;
import io.keelmq.broker.core.replica.Replicator;
import io.keelmq.broker.network.RequestMemory;
import io.keelmq.proto.auth.Authenticator;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.ConnectionLimit;
import io.keelmq.proto.wire.Transport;
import io.keelmq.store.Store;
import io.keelmq.store.StoreConfig;
import io.keelmq.store.StoreListener;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import org.awaitility.Awaitility;
import org.jspecify.annotations.Nullable;

/** A real store and core behind a socket, with one event loop. The test's thread appends to the store. */
final class TestReplica implements Replicator, AutoCloseable {
    static final int KIB = 1024;
    static final int MIB = 1024 * KIB;

    final Store store;
    final BrokerCore core;
    final List<String> damage = new CopyOnWriteArrayList<>();

    volatile List<String> slaves = List.of();
    volatile long masterEnd;
    /** How much of the log is kept. */
    long keptBytes = Long.MAX_VALUE;

    private final MeterRegistry metrics = new SimpleMeterRegistry();
    private final EventLoopGroup loops = Transport.eventLoops("test-replica", 1);
    private final Authenticator authenticator = new Authenticator(ClusterSecret.NONE, false);
    private final List<TestReader> readers = new ArrayList<>();
    private final Map<Long, Long> nextOffsets = new ConcurrentHashMap<>();
    private final LogThread logThread = new LogThread(Throwable::printStackTrace);
    private final Channel listener;

    TestReplica(Path dir, int hotWindowBytes) throws IOException {
        this(dir, config -> config.hotWindowBytes(hotWindowBytes), Map.of());
    }

    TestReplica(Path dir, UnaryOperator<StoreConfig.Builder> choices, Map<String, String> settings) throws IOException {
        StoreConfig.Builder config =
                StoreConfig.builder(dir).segmentBytes(4 * MIB).minFreeBytes(0);
        BrokerCore.Machines machines = new BrokerCore.Machines();
        store = Store.open(choices.apply(config).build(), machines.all, new Listener());
        store.beginEpoch(store.epochs().size() + 1);
        core = new BrokerCore(logThread, store, machines, Settings.of(settings), metrics, System::nanoTime);
        core.replica.replicateWith(this);
        int[] everyQueue = {0, Integer.MAX_VALUE};
        core.catalog.update(
                List.of(
                        new TopicInfo(1, "one", everyQueue, 0, TopicLimits.NONE),
                        new TopicInfo(2, "two", everyQueue, 0, TopicLimits.NONE)),
                List.of(),
                1,
                2);
        take(Role.MASTER);
        commit();
        RequestDispatcher dispatcher =
                new RequestDispatcher("a", core, null, null, new AccessList(), _ -> null, metrics);
        listener = Transport.server(loops)
                .childOption(ChannelOption.SO_SNDBUF, 64 * KIB)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        ConnectionLimit limit = ConnectionLimit.forThisProcess();
                        limit.enter(channel);
                        ClientConnection.protocol("cluster", authenticator, dispatcher)
                                .serve(channel, limit, new RequestMemory(64 * MIB));
                    }
                })
                .bind(InetAddress.getLoopbackAddress(), 0)
                .syncUninterruptibly()
                .channel();
    }

    static long queue(int number) {
        return QueueId.of(1, number);
    }

    static long[] queues(int count) {
        long[] queues = new long[count];
        Arrays.setAll(queues, TestReplica::queue);
        return queues;
    }

    /** Every body follows from its queue and offset, so that a reader can check it without keeping a copy. */
    static byte[] body(long queue, long offset, int bytes) {
        byte[] body = new byte[bytes];
        new SplittableRandom(queue * 1_000_003 + offset).nextBytes(body);
        return body;
    }

    /** Appends one entry with one message for each queue, and does not commit it. Returns its position. */
    long append(int bodyBytes, @Nullable String tag, long... queues) {
        ByteBuffer[] batches = new ByteBuffer[queues.length];
        for (int i = 0; i < queues.length; i++) {
            long offset = nextOffsets.merge(queues[i], 1L, Long::sum) - 1;
            BatchWriter batch = new BatchWriter();
            batch.begin(queues[i]);
            batch.append(0, null, tag, Map.of(), body(queues[i], offset, bodyBytes));
            batches[i] = batch.finish(Codec.NONE);
        }
        return store.append(batches);
    }

    /** Appends and commits so many messages to each queue. */
    void send(int messages, int bodyBytes, long... queues) {
        for (int i = 0; i < messages; i++) {
            append(bodyBytes, null, queues);
            commit();
            maintain();
        }
    }

    private void maintain() {
        store.retainFrom(Math.max(0, store.endPosition() - keptBytes));
        store.maintain(true);
    }

    void commit() {
        onLogThread(() -> core.writer.commit(store.endPosition()));
    }

    void take(Role role) {
        onLogThread(() -> core.replica.take(role, store.reader().lastEpoch()));
    }

    /** As after a forced election. */
    void beginLossyEpoch(int epoch) {
        store.beginEpoch(epoch);
        core.replica.noteLossyEpoch(epoch);
        take(Role.MASTER);
    }

    private void onLogThread(Runnable task) {
        CompletableFuture.runAsync(task, logThread).join();
    }

    /** Flushes, seals and applies retention until the condition holds. */
    void maintainUntil(Callable<Boolean> condition) {
        Awaitility.await().pollInSameThread().atMost(TestReader.PATIENCE).until(() -> {
            store.requestFlush();
            maintain();
            commit();
            return condition.call();
        });
    }

    void flush() {
        maintainUntil(() -> store.flushedPosition() == store.endPosition());
    }

    TestReader connect() throws IOException {
        TestReader reader = new TestReader((InetSocketAddress) listener.localAddress());
        readers.add(reader);
        return reader;
    }

    long count(String counter, String... tags) {
        return (long) metrics.get(counter).tags(tags).counters().stream()
                .mapToDouble(Counter::count)
                .sum();
    }

    long served(String path) {
        return count("keelmq.read.bytes", "path", path);
    }

    long bufferedBytes() {
        return (long) metrics.get("keelmq.read.buffered.bytes").gauge().value();
    }

    int cursors() {
        return (int) metrics.get("keelmq.read.cursors").gauge().value();
    }

    @Override
    public List<String> slavesHolding(long position) {
        return slaves;
    }

    @Override
    public long masterEnd() {
        return masterEnd;
    }

    @Override
    public void close() throws IOException {
        for (TestReader reader : readers) {
            reader.close();
        }
        Transport.shutDown(loops);
        core.close();
        logThread.close();
        authenticator.close();
        store.close();
    }

    private final class Listener implements StoreListener {
        @Override
        public void onFlushed() {}

        @Override
        public void onDamage(String fileAndPosition) {
            damage.add(fileAndPosition);
        }

        @Override
        public void onFatal(Throwable cause) {
            throw new AssertionError(cause);
        }
    }
}
