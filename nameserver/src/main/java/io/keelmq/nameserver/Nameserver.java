package io.keelmq.nameserver;

import static java.util.Objects.requireNonNull;

import io.grpc.Codec;
import io.grpc.DecompressorRegistry;
import io.grpc.Server;
import io.keelmq.nameserver.stream.HeapBudget;
import io.keelmq.nameserver.zookeeper.Candidacy;
import io.keelmq.nameserver.zookeeper.ZooKeeperLocation;
import io.keelmq.proto.auth.AuthSettings;
import io.keelmq.proto.auth.Authenticator;
import io.keelmq.proto.config.Listeners;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.config.TlsSettings;
import io.keelmq.proto.http.Readiness;
import io.keelmq.proto.http.StatusServer;
import io.keelmq.proto.metrics.Refusals;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.ConnectionLimit;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.Transport;
import io.micrometer.core.instrument.MeterRegistry;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One nameserver. Of those that share a ZooKeeper one is active, and the others send callers to it. */
public final class Nameserver implements AutoCloseable {
    private static final Setting<ZooKeeperLocation> ZOOKEEPER = new Setting<>(
            "zookeeper",
            "host:port,...[/chroot]",
            "127.0.0.1:2181",
            "The ZooKeeper ensemble that holds the cluster's state.",
            ZooKeeperLocation::parse);
    private static final Setting<Duration> SESSION_TIMEOUT = Setting.duration(
                    "zookeeper.session-timeout",
                    "6s",
                    "How long after the active nameserver falls silent another takes over.")
            .between("1s", "60s");
    private static final Setting<Boolean> ZOOKEEPER_TLS =
            Setting.flag("zookeeper.tls", "true", "Whether a nameserver that has TLS on uses it with ZooKeeper too.");
    private static final Setting<Duration> RELEASE_TIMEOUT = Setting.duration(
                    "group.release-timeout",
                    "60s",
                    "How long a consumer may take to give up a queue before it goes to its next owner anyway.")
            .between("100ms", "1h");
    private static final Setting<String> RECOVER = new Setting<>(
            "recover",
            "cluster id",
            null,
            "The id of a cluster whose ZooKeeper was lost, to rebuild its topics and groups from the brokers' logs.",
            id -> UUID.fromString(id).toString());

    public static final List<Setting<?>> SETTINGS = Stream.of(
                    List.<Setting<?>>of(ZOOKEEPER),
                    AddressSettings.ALL,
                    List.<Setting<?>>of(SESSION_TIMEOUT, ZOOKEEPER_TLS, RELEASE_TIMEOUT, RECOVER),
                    AuthSettings.ALL,
                    TlsSettings.ALL)
            .flatMap(List::stream)
            .toList();

    private static final Logger LOG = LoggerFactory.getLogger(Nameserver.class);
    private static final int MAX_CALLS_PER_CONNECTION = 1_024;
    private static final int MAX_MESSAGE_BYTES = 1 << 20;

    /** What a connection may send ahead of being read. */
    private static final int WINDOW_BYTES = 64 << 10;

    private static final int KEEP_ALIVE_SECONDS = 30;
    private static final Duration ROLE_DEADLINE = Duration.ofSeconds(10);

    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final StateThread state = new StateThread();
    private final CallAccounts accounts =
            new CallAccounts(HeapBudget.forCalls(Runtime.getRuntime().maxMemory() / 4));
    private final ClusterSecret secret;
    private final Tls tls;
    private final Authenticator authenticator;
    private final StatusServer status;
    private final Listeners advertised;

    private Nameserver(Settings settings, BooleanSupplier companionsReady) throws IOException {
        AddressSettings place = new AddressSettings(settings);
        secret = AuthSettings.clusterSecret(settings);
        tls = TlsSettings.read(settings, place.advertised().addresses());
        authenticator = Authenticator.of(settings);
        parts.push(authenticator);
        try {
            status = StatusServer.start(settings, settings.get(AddressSettings.LISTEN), "nameserver");
            parts.push(status);
            Map<String, Integer> ports = serve(place.listen());
            advertised = place.advertised()
                    .map((name, given) -> given.port() == 0 ? given.withPort(requireNonNull(ports.get(name))) : given);
            authenticator.reportTo(status.metrics());
            stand(settings, companionsReady);
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    /** Returns once it is active or knows who is. */
    public static Nameserver start(Settings settings) throws IOException {
        return start(settings, () -> true);
    }

    /** For a nameserver whose readiness route speaks for the other servers of its process too. */
    public static Nameserver start(Settings settings, BooleanSupplier companionsReady) throws IOException {
        return new Nameserver(settings.check(SETTINGS), companionsReady);
    }

    /** Throws if a nameserver could not start with these settings, as far as that shows without its ports and ZooKeeper. */
    public static void check(Settings settings) throws IOException {
        AddressSettings place = new AddressSettings(settings.check(SETTINGS));
        var _ = AuthSettings.clusterSecret(settings);
        var _ = TlsSettings.read(settings, place.advertised().addresses());
    }

    /** The address that it advertises on the default listener. */
    public Address address() {
        return address(Listeners.DEFAULT);
    }

    public Address address(String listener) {
        return advertised
                .find(listener)
                .orElseThrow(() -> new IllegalArgumentException("no listener " + listener + " among " + advertised));
    }

    public Address httpAddress() {
        return status.address();
    }

    public boolean isActive() {
        return state.isActive();
    }

    public MeterRegistry metrics() {
        return status.metrics();
    }

    /** Completes after {@link #close()}, or exceptionally on a fatal error. */
    public CompletableFuture<Void> stopped() {
        return state.stopped();
    }

    /** Returns the port of each listener. */
    private Map<String, Integer> serve(Listeners listeners) throws IOException {
        EventLoopGroup loops = Transport.eventLoops("keelmq-nameserver-io", 1);
        parts.push(() -> Transport.shutDown(loops));
        Calls calls = new Calls(state);
        Connections connections = new Connections(ConnectionLimit.forThisProcess());
        UnfinishedMessages unfinished =
                new UnfinishedMessages(connections, Runtime.getRuntime().maxMemory() / 8);
        Map<String, Integer> ports = new HashMap<>();
        for (Map.Entry<String, Address> listener : listeners.byName().entrySet()) {
            ports.put(
                    listener.getKey(),
                    serve(listener.getKey(), listener.getValue(), loops, connections, unfinished, calls));
        }
        return ports;
    }

    private int serve(
            String listener,
            Address listen,
            EventLoopGroup loops,
            Connections connections,
            UnfinishedMessages unfinished,
            Calls calls)
            throws IOException {
        Server server = tls.grpcServer(listen.resolve())
                .bossEventLoopGroup(loops)
                .workerEventLoopGroup(loops)
                .channelFactory(() -> tls.grpcListener(connections.newListener()))
                .withOption(ChannelOption.SO_REUSEADDR, true)
                .directExecutor()
                .handshakeTimeout(Handshake.DEADLINE.toSeconds(), TimeUnit.SECONDS)
                .maxConcurrentCallsPerConnection(MAX_CALLS_PER_CONNECTION)
                .maxInboundMessageSize(MAX_MESSAGE_BYTES)
                .flowControlWindow(WINDOW_BYTES)
                .decompressorRegistry(DecompressorRegistry.emptyInstance().with(Codec.Identity.NONE, false))
                .addStreamTracerFactory(unfinished)
                .keepAliveTime(KEEP_ALIVE_SECONDS, TimeUnit.SECONDS)
                .permitKeepAliveTime(1, TimeUnit.SECONDS)
                .permitKeepAliveWithoutCalls(true)
                .intercept(accounts)
                .intercept(new HelloCheck(state, secret, authenticator, connections))
                .intercept(new Redirection(state, listener))
                .intercept(new RefusalCount(new Refusals(status.metrics())))
                .addService(new LoginEndpoint(state, authenticator, connections))
                .addService(new ClientEndpoint(calls, listener))
                .addService(new BrokerEndpoint(calls))
                .addService(new GroupEndpoint(calls))
                .build();
        try {
            server.start();
        } catch (IOException e) {
            throw Transport.cannotListen(listen, AddressSettings.keyOf(listener), e);
        }
        parts.push(() -> {
            server.shutdown().awaitTermination(200, TimeUnit.MILLISECONDS);
            server.shutdownNow();
        });
        return server.getPort();
    }

    private void stand(Settings settings, BooleanSupplier companionsReady) throws IOException {
        Candidacy candidacy = Candidacy.enter(
                settings.get(ZOOKEEPER),
                settings.get(SESSION_TIMEOUT),
                advertised.toString(),
                secret,
                settings.get(ZOOKEEPER_TLS) ? tls : Tls.OFF,
                settings.get(AuthSettings.INSECURE),
                settings.find(RECOVER).orElse(null));
        parts.push(candidacy);
        Term.Config config = new Term.Config(
                candidacy.clusterId(),
                settings.find(RECOVER).isPresent(),
                advertised,
                settings.get(RELEASE_TIMEOUT),
                new Meters(status),
                secret,
                authenticator);
        state.start(candidacy, config, ROLE_DEADLINE);
        status.readyWhen(() -> {
            if (!candidacy.isConnected()) {
                return Readiness.notReady("not connected to ZooKeeper");
            }
            if (state.expectsBrokers()) {
                return Readiness.notReady("ZooKeeper has been restarted, and the brokers have yet to register");
            }
            return companionsReady.getAsBoolean()
                    ? Readiness.ready(isActive() ? "active" : "standby")
                    : Readiness.notReady("waiting for the brokers in this process");
        });
    }

    /** Ends the term before the streams close, so that no broker is taken for dead because of it. */
    @Override
    public synchronized void close() {
        state.stop();
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (Exception e) {
                LOG.warn("The nameserver did not stop cleanly", e);
            }
        }
        state.stopped().complete(null);
    }
}
