package io.keelmq.cli.dev;

import static io.keelmq.cli.dev.Placement.ANY_PORT;

import io.keelmq.broker.Broker;
import io.keelmq.client.ClusterStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.nameserver.Nameserver;
import io.keelmq.nameserver.zookeeper.EmbeddedZooKeeper;
import io.keelmq.proto.auth.AuthSettings;
import io.keelmq.proto.auth.Login;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.config.TlsSettings;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ClusterSecret;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * ZooKeeper, a nameserver and brokers in this process, by default on loopback. Started again on the same directory, it
 * has the same data.
 *
 * <p>Shards are named s1, s2 and so on, and their brokers s1-a, s1-b and so on. In a new directory, each shard's "a"
 * is its master.
 */
public final class LocalCluster implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(20);

    /** Each broker keeps two segments allocated and in memory: too much for a laptop at the production size. */
    private static final Setting<String> SEGMENT_SIZE =
            Setting.text("store.segment-size", "64MiB", "The segment size of a local cluster.");

    private final Builder plan;
    private final Map<String, Settings> brokerSettings = new ConcurrentSkipListMap<>();
    private final Map<String, Broker> running = new ConcurrentSkipListMap<>();
    private final CompletableFuture<Void> started = new CompletableFuture<>();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();

    private @Nullable DirectoryLock lock;
    private @Nullable EmbeddedZooKeeper zookeeper;
    private @Nullable Nameserver nameserver;
    private @Nullable KeelClient client;

    private LocalCluster(Builder plan) {
        this.plan = plan;
    }

    /** By default: one shard of a master and a slave, all on free ports. */
    public static Builder in(Path directory) {
        return new Builder(directory);
    }

    /** As {@code KeelClient.connect} takes it. */
    public String nameserverAddress() {
        return Objects.requireNonNull(nameserver).address().toString();
    }

    /** Those of the running brokers that serve Kafka's clients, the first broker's first. */
    public List<Address> kafkaAddresses() {
        return running.values().stream()
                .flatMap(broker -> broker.kafkaAddress().stream())
                .toList();
    }

    /** Where the nameserver and each running broker answer HTTP, by name. */
    SequencedMap<String, Address> httpAddresses() {
        SequencedMap<String, Address> addresses = new LinkedHashMap<>();
        addresses.put("the nameserver", Objects.requireNonNull(nameserver).httpAddress());
        running.forEach((name, broker) -> addresses.put(name, broker.httpAddress()));
        return addresses;
    }

    /** A client that the cluster closes. If the brokers were given a cluster secret, it is the administrator's. */
    public KeelClient client() {
        return Objects.requireNonNull(client);
    }

    /** Of every broker, running or not. */
    public List<String> brokerNames() {
        return List.copyOf(brokerSettings.keySet());
    }

    public Broker broker(String name) {
        Broker broker = running.get(name);
        if (broker == null) {
            throw new IllegalArgumentException(name + " is not one of the running brokers, " + running.keySet());
        }
        return broker;
    }

    public Path directory(String broker) {
        return plan.directory.resolve(broker);
    }

    /** Waits until the shard has a master that runs, and returns its name. */
    public String master(String shard) throws IOException {
        Predicate<ClusterStatus.Shard> led = status ->
                status.name().equals(shard) && status.master() != null && running.containsKey(status.master());
        return await("a master for " + shard, shards -> shards.stream().anyMatch(led)).stream()
                .filter(led)
                .map(status -> Objects.requireNonNull(status.master()))
                .findFirst()
                .orElseThrow();
    }

    /** The name of the shard's first running broker that is not its master. */
    public String slave(String shard) throws IOException {
        String master = master(shard);
        return running.keySet().stream()
                .filter(name -> name.startsWith(shard + "-") && !name.equals(master))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(shard + " has no running slave"));
    }

    /** Stops a broker gracefully, so a master hands over. */
    public void stopBroker(String name) {
        Broker broker = broker(name);
        running.remove(name);
        broker.close();
    }

    /** Starts a stopped broker, and returns once it has registered. */
    public Broker startBroker(String name) throws IOException {
        Settings settings = brokerSettings.get(name);
        if (settings == null || running.containsKey(name)) {
            throw new IllegalArgumentException(name + " is not a stopped broker of " + brokerNames());
        }
        Broker broker = Broker.start(settings);
        running.put(name, broker);
        watch(broker.stopped());
        await(name + " to register", shards -> reports(shards, name, ClusterStatus.Broker::online));
        return broker;
    }

    /** Waits until every running broker serves and is in sync. */
    public void awaitInSync() throws IOException {
        for (String name : running.keySet()) {
            await(
                    name + " to be in sync",
                    shards -> broker(name).ready().isDone() && reports(shards, name, ClusterStatus.Broker::inSync));
        }
    }

    /** Completes when the cluster is closed, or exceptionally when one of its servers fails. */
    public CompletableFuture<Void> stopped() {
        return stopped;
    }

    @Override
    public void close() throws IOException {
        try (var _ = lock;
                var _ = zookeeper;
                var _ = nameserver) {
            try {
                if (client != null) {
                    client.close();
                }
            } finally {
                // Backwards, so that slaves usually go first and no master hands over to one that is about to stop.
                new ArrayList<>(running.keySet()).reversed().forEach(this::stopBroker);
            }
        } finally {
            stopped.complete(null);
        }
    }

    private void start() throws IOException {
        plan.brokerSettings.check(Broker.SETTINGS);
        lock = DirectoryLock.take(Files.createDirectories(plan.directory));
        Settings tls = plan.brokerSettings.only(TlsSettings.ALL);
        zookeeper = EmbeddedZooKeeper.start(
                tls.with("dir", plan.directory.resolve("zookeeper").toString()).with("listen", ANY_PORT));
        watch(zookeeper.stopped());
        nameserver = Nameserver.start(
                tls.with(plan.nameserverSettings)
                        .with(plan.brokerSettings.only(AuthSettings.ALL))
                        .with("zookeeper", zookeeper.address().toString())
                        .with("http.listen", ANY_PORT)
                        .with(plan.placement.nameserver()),
                started::isDone);
        watch(nameserver.stopped());
        client = connect(plan.brokerSettings);
        for (int shard = 1; shard <= plan.shards; shard++) {
            for (int i = 0; i < plan.replicas; i++) {
                String name = "s" + shard + "-" + (char) ('a' + i);
                brokerSettings.put(name, settingsOf("s" + shard, name));
                startBroker(name);
            }
        }
        awaitInSync();
        started.complete(null);
    }

    private String insideAddress() {
        return plan.placement
                .inside(Objects.requireNonNull(nameserver).address())
                .toString();
    }

    private KeelClient connect(Settings settings) {
        KeelClient.Builder connection = connection().connectTimeout(PATIENCE);
        ClusterSecret secret = AuthSettings.clusterSecret(settings);
        if (secret.isSet()) {
            connection.credentials(Login.ADMIN, secret.reveal());
        }
        return connection.connect();
    }

    /** A new builder of a client without credentials. */
    public KeelClient.Builder connection() {
        Settings settings = plan.brokerSettings;
        KeelClient.Builder connection = KeelClient.builder(insideAddress());
        settings.find(TlsSettings.CA).ifPresent(connection::tls);
        if (TlsSettings.isMutual(settings)) {
            connection.certificate(settings.get(TlsSettings.CERTIFICATE), settings.get(TlsSettings.KEY));
        }
        return connection;
    }

    private Settings settingsOf(String shard, String name) {
        return plan.brokerSettings
                .with(Map.of(
                        SEGMENT_SIZE.key(),
                        plan.brokerSettings.get(SEGMENT_SIZE),
                        "nameserver",
                        insideAddress(),
                        "shard",
                        shard,
                        "name",
                        name,
                        "dir",
                        directory(name).toString(),
                        "read-only",
                        "false",
                        "replication.listen",
                        ANY_PORT,
                        "http.listen",
                        ANY_PORT))
                .with(plan.placement.broker(brokerSettings.size()))
                .with(Objects.requireNonNullElse(plan.kafkaPorts, KafkaPorts.from(plan.brokerSettings))
                        .broker(brokerSettings.size()));
    }

    private void watch(CompletableFuture<Void> server) {
        var _ = server.exceptionally(failure -> {
            stopped.completeExceptionally(failure);
            return null;
        });
    }

    private List<ClusterStatus.Shard> await(String goal, Predicate<List<ClusterStatus.Shard>> reached)
            throws IOException {
        long began = System.nanoTime();
        while (true) {
            List<ClusterStatus.Shard> shards = client().admin().clusterStatus().shards();
            if (reached.test(shards)) {
                return shards;
            }
            if (stopped.isCompletedExceptionally()) {
                throw new IOException(stopped.exceptionNow().getMessage(), stopped.exceptionNow());
            }
            if (System.nanoTime() - began > PATIENCE.toNanos()) {
                throw new IOException("waited " + PATIENCE.toSeconds() + " s for " + goal + "; status: " + shards);
            }
            try {
                Thread.sleep(POLL_INTERVAL);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException("interrupted while waiting for " + goal);
            }
        }
    }

    /** The address tells this run of the broker from an earlier one that the nameserver may still remember. */
    private boolean reports(List<ClusterStatus.Shard> shards, String name, Predicate<ClusterStatus.Broker> state) {
        String address = broker(name).address().toString();
        return shards.stream()
                .flatMap(shard -> shard.brokers().stream())
                .anyMatch(it -> it.name().equals(name) && it.address().equals(address) && state.test(it));
    }

    /** The shape and the settings of a local cluster. */
    public static final class Builder {
        private final Path directory;
        private Settings brokerSettings = Settings.of(Map.of());
        private Settings nameserverSettings = Settings.of(Map.of());
        private Placement placement = new Placement.Loopback(0, Settings.of(Map.of()));
        private @Nullable KafkaPorts kafkaPorts;
        private int shards = 1;
        private int replicas = 2;

        private Builder(Path directory) {
            this.directory = directory;
        }

        Builder placement(Placement placement) {
            this.placement = placement;
            return this;
        }

        /** In place of those that the settings give. */
        Builder kafkaPorts(KafkaPorts ports) {
            kafkaPorts = ports;
            return this;
        }

        /** The nameserver's, on loopback. By default it takes a free one. */
        public Builder port(int port) {
            return placement(new Placement.Loopback(port, Settings.of(Map.of())));
        }

        public Builder shards(int count) {
            shards = count;
            return this;
        }

        /** In each shard, the master included. */
        public Builder replicas(int count) {
            replicas = count;
            return this;
        }

        /** Every broker's settings, in place of any set so far. */
        public Builder settings(Settings settings) {
            brokerSettings = settings;
            return this;
        }

        /** A setting of every broker. */
        public Builder set(String key, Object value) {
            return settings(brokerSettings.with(key, value.toString()));
        }

        public Builder setOnNameserver(String key, Object value) {
            nameserverSettings = nameserverSettings.with(key, value.toString());
            return this;
        }

        /** Returns once each shard's replicas are in sync. */
        public LocalCluster start() throws IOException {
            LocalCluster cluster = new LocalCluster(this);
            try {
                cluster.start();
                return cluster;
            } catch (IOException | RuntimeException failure) {
                try (cluster) {
                    throw failure;
                }
            }
        }
    }
}
