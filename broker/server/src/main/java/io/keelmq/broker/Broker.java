package io.keelmq.broker;

import io.keelmq.broker.access.AccessList;
import io.keelmq.broker.cluster.Registration;
import io.keelmq.broker.cluster.ShardMember;
import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.archive.BucketPolicy;
import io.keelmq.broker.core.group.LagMonitor;
import io.keelmq.broker.core.log.LogThread;
import io.keelmq.broker.core.retention.ShardLimits;
import io.keelmq.broker.core.schedule.Scheduler;
import io.keelmq.broker.kafka.KafkaProtocol;
import io.keelmq.broker.kafka.KafkaSettings;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.network.ClientPort;
import io.keelmq.broker.protocol.keel.ClientConnection;
import io.keelmq.broker.protocol.keel.RequestDispatcher;
import io.keelmq.broker.s3.S3ObjectStore;
import io.keelmq.proto.auth.AuthSettings;
import io.keelmq.proto.auth.Authenticator;
import io.keelmq.proto.config.Listeners;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.config.TlsSettings;
import io.keelmq.proto.http.Readiness;
import io.keelmq.proto.http.StatusServer;
import io.keelmq.proto.wire.Address;
import io.keelmq.replication.net.ReplicationPort;
import io.keelmq.store.Store;
import io.keelmq.store.StoreConfig;
import io.keelmq.store.StoreListener;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One replica of a shard. It starts its parts in order, and stops them in the reverse. */
public final class Broker implements AutoCloseable {
    public static final List<Setting<?>> SETTINGS = Stream.of(
                    MemberSettings.ALL,
                    KafkaSettings.ALL,
                    List.<Setting<?>>of(StatusServer.LISTEN, BrokerCore.MAX_MESSAGE_SIZE, Scheduler.MAX_RATE),
                    AuthSettings.ALL,
                    TlsSettings.ALL,
                    StoreSettings.ALL,
                    ShardLimits.SETTINGS,
                    S3ObjectStore.SETTINGS,
                    BucketPolicy.SETTINGS,
                    BrokerCore.READ_SETTINGS)
            .flatMap(List::stream)
            .toList();

    private static final Logger LOG = LoggerFactory.getLogger(Broker.class);
    private static final long STOP_STEP_SECONDS = 10;

    private final Deque<AutoCloseable> started;
    private final CompletableFuture<Void> ready = new CompletableFuture<>();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private final StatusServer status;
    private final LogThread logThread;
    private final Registration registration;
    private volatile @Nullable ShardMember member;
    private volatile boolean logThreadUsesStore;

    @SuppressWarnings("FutureReturnValueIgnored")
    private Broker(Settings settings, Consumer<StoreConfig.Builder> storeChange, Deque<AutoCloseable> started)
            throws IOException {
        this.started = started;
        MemberSettings place = new MemberSettings(settings);
        StoreConfig.Builder storeConfig = StoreSettings.read(settings);
        S3ObjectStore.open(settings).map(this::keep).ifPresent(storeConfig::objectStore);
        storeChange.accept(storeConfig);

        ClientPort clients = keep(new ClientPort(place.tls()));
        ClientPort.Listener keelPort = clients.bind(place.listen(), "listen");
        Map<String, ClientPort.Listener> kafkaPorts = place.kafka().bind(clients);
        logThread = keep(new LogThread(this::fail));
        ReplicationPort replicationPort = new ReplicationPort(
                logThread.loop(), place.replicationListen(), place.secret(), place.tls(), this::fail);
        registration = place.registration(keelPort.port(), kafkaPorts, replicationPort.address());
        status = keep(StatusServer.start(
                settings, place.listen(), "broker", "shard", place.shard(), "broker", registration.name()));

        BrokerCore.Machines machines = new BrokerCore.Machines();
        Store store = Store.open(storeConfig.build(), machines.all, new FromStore());
        started.push(() -> closeStore(store));
        StoreSettings.makePrivate(settings);
        if (store.clusterId() instanceof String clusterId) {
            store.joinCluster(clusterId, place.shard());
        }

        store.scrubber().start(settings.get(BrokerCore.SCRUB_RATE));
        AccessList access = new AccessList();
        Authenticator authenticator = keep(Authenticator.of(settings));
        authenticator.reportTo(metrics());
        BrokerCore core = keep(new BrokerCore(logThread, store, machines, settings, metrics(), System::nanoTime));
        ExecutorService decompression = KafkaProtocol.newDecompressionPool();
        started.push(decompression::shutdown);
        started.push(clients::disconnect);
        ShardMember joining =
                new ShardMember(registration, store, core, access, replicationPort, metrics(), this::onRefused);
        member = joining;
        started.push(joining::detach);
        logThreadUsesStore = true;
        started.push(() -> {
            await(CompletableFuture.runAsync(joining::stop, logThread));
            logThreadUsesStore = false;
        });
        started.push(() -> await(joining.leave()));
        started.push(core.retention);
        started.push(core.archiver);
        started.push(core.scheduler);
        LagMonitor lags = keep(new LagMonitor(logThread, core.groups, joining::listGroups));
        BrokerMetrics meters = new BrokerMetrics(status, store, core, joining, lags);
        core.retention.start(joining::listGroups);
        core.archiver.start();
        core.keys.start();
        core.scheduler.start();
        RequestDispatcher requests = new RequestDispatcher(
                registration.name(),
                core,
                joining.transactions(),
                joining.nameservers().directory(),
                access,
                meters::figures,
                metrics());
        KafkaProtocol kafka = new KafkaProtocol(
                place.kafka(),
                new Cluster(
                        place.shard(),
                        registration.name(),
                        core,
                        access,
                        joining.nameservers(),
                        joining.peers(),
                        joining.transactions()),
                authenticator,
                decompression,
                metrics());
        joining.tell(kafka.groupListener());
        clients.reportTo(metrics());
        status.readyWhen(() -> readiness(joining));
        joining.start()
                .thenAccept(clusterId -> {
                    keelPort.accept(ClientConnection.protocol(clusterId, authenticator, requests));
                    kafkaPorts.forEach((listener, port) -> port.accept(kafka.on(listener, clusterId)));
                })
                .runAfterBoth(joining.inRole(), () -> ready.complete(null));
    }

    /** Opens the store and binds the ports. The broker then keeps trying to register: see {@link #ready}. */
    public static Broker start(Settings settings) throws IOException {
        return start(settings, _ -> {});
    }

    /** With a change to the store that no setting offers, such as a clock or a disk that stalls. */
    public static Broker start(Settings settings, Consumer<StoreConfig.Builder> storeChange) throws IOException {
        Deque<AutoCloseable> started = new ArrayDeque<>();
        try {
            return new Broker(settings.check(SETTINGS), storeChange, started);
        } catch (IOException | RuntimeException e) {
            stopAll(started);
            throw e;
        }
    }

    /** Throws if a broker could not start with these settings, as far as that shows without its ports and its directory. */
    public static void check(Settings settings) throws IOException {
        var _ = new MemberSettings(settings.check(SETTINGS));
        var _ = StoreSettings.read(settings).build();
        var _ = ShardLimits.of(settings);
        var _ = BucketPolicy.of(settings);
        S3ObjectStore.check(settings);
    }

    /** The address that clients are given. */
    public Address address() {
        return registration.address();
    }

    /** The address that Kafka's clients are given, if it serves them. */
    public Optional<Address> kafkaAddress() {
        return registration.kafkaListeners().find(Listeners.DEFAULT);
    }

    public Address httpAddress() {
        return status.address();
    }

    public MeterRegistry metrics() {
        return status.metrics();
    }

    /** Completes once the broker is registered and in its role, and fails if it stops first. */
    public CompletableFuture<Void> ready() {
        return ready;
    }

    /** Completes after {@link #close}, and fails at once on an error after which the process must end. */
    public CompletableFuture<Void> stopped() {
        return stopped;
    }

    /** A master first drains and hands over. */
    @Override
    public void close() {
        stopParts();
        ready.completeExceptionally(new IOException("the broker was stopped before it was ready"));
        stopped.complete(null);
    }

    private Readiness readiness(ShardMember current) {
        if (stopped.isDone()) {
            return Readiness.STOPPING;
        }
        return ready.isDone() ? current.readiness() : Readiness.notReady("waiting for a nameserver to give it a role");
    }

    private synchronized void stopParts() {
        status.readyWhen(() -> Readiness.STOPPING);
        stopAll(started);
    }

    /** A broker that was never let in leaves its directory as it found it, since that may be another cluster's. */
    @SuppressWarnings("FutureReturnValueIgnored")
    private void onRefused(Throwable refusal) {
        if (member instanceof ShardMember current && current.isRegistered()) {
            fail(refusal);
            return;
        }
        CompletableFuture.runAsync(this::stopParts, Thread::startVirtualThread)
                .orTimeout(STOP_STEP_SECONDS, TimeUnit.SECONDS)
                .whenComplete((_, _) -> fail(refusal));
    }

    private void fail(Throwable cause) {
        if (stopped.isDone()) {
            return;
        }
        if (!(cause instanceof IOException || cause instanceof UncheckedIOException)) {
            LOG.error("The broker cannot go on", cause);
        }
        if (member instanceof ShardMember current) {
            logThread.execute(current::stop);
        }
        ready.completeExceptionally(cause);
        stopped.completeExceptionally(cause);
    }

    /** An unclean stop stays on record until a nameserver has heard of it: elections depend on that. */
    private void closeStore(Store store) throws IOException {
        boolean reported = member instanceof ShardMember current && current.isRegistered();
        boolean broken = stopped.isCompletedExceptionally() && reported;
        if (broken || logThreadUsesStore || !(reported || store.stoppedCleanly())) {
            store.abandon();
        } else {
            store.close();
        }
    }

    private <T extends AutoCloseable> T keep(T part) {
        started.push(part);
        return part;
    }

    private static void await(CompletableFuture<Void> step) {
        // A copy, because a task whose own future has timed out is never run.
        step.copy().orTimeout(STOP_STEP_SECONDS, TimeUnit.SECONDS).join();
    }

    private static void stopAll(Deque<AutoCloseable> started) {
        while (started.poll() instanceof AutoCloseable part) {
            try {
                part.close();
            } catch (Exception e) {
                LOG.warn("A part of the broker did not stop cleanly", e);
            }
        }
    }

    private final class FromStore implements StoreListener {
        private final Timer flushes = BrokerMetrics.flushDurations(metrics());

        @Override
        public void onSynced(long nanos) {
            flushes.record(nanos, TimeUnit.NANOSECONDS);
        }

        @Override
        public void onFlushed() {
            if (member instanceof ShardMember current) {
                current.onFlushed();
            }
        }

        @Override
        public void onDamage(String fileAndPosition) {
            LOG.error("The log is damaged: {}", fileAndPosition);
        }

        @Override
        public void onFatal(Throwable cause) {
            fail(cause);
        }
    }
}
