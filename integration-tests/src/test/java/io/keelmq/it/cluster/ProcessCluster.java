package io.keelmq.it.cluster;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.ClusterStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.client.KeelException;
import io.keelmq.proto.auth.Login;
import io.keelmq.proto.auth.SecretFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.awaitility.core.ConditionFactory;

/**
 * A cluster of real processes on loopback, for tests that kill, freeze or partition them.
 *
 * <pre>{@code
 * try (ProcessCluster cluster = ProcessCluster.builder().replicas(2).start()) {
 *     cluster.client().admin().createTopic("orders", 4);
 *     cluster.master("s1").kill();
 * }
 * }</pre>
 *
 * <p>Shards are named s1, s2 and so on, and their brokers s1-a, s1-b and so on. Any of them may become the first
 * master. Closing deletes the data; the logs stay, in {@code target/cluster-logs}.
 */
public final class ProcessCluster implements AutoCloseable {
    /** Long enough for a machine that is busy with other work. */
    public static final Duration PATIENCE = Duration.ofMinutes(2);

    private final Builder plan;
    private final Scratch scratch = new Scratch();
    private final Path logs = Path.of("target", "cluster-logs")
            .resolve(callerName() + "-" + scratch.directory().getFileName())
            .toAbsolutePath();
    private final List<Node> nodes = new CopyOnWriteArrayList<>();
    private final List<Node> zookeepers = new CopyOnWriteArrayList<>();
    private final List<Node> nameservers = new CopyOnWriteArrayList<>();
    private final List<Node> brokers = new CopyOnWriteArrayList<>();
    private final Network network = new Network(nodes);
    private KeelClient client;

    private ProcessCluster(Builder plan) {
        this.plan = plan;
    }

    /** By default: one ZooKeeper, one nameserver, and one shard of two replicas with 8 MiB segments. */
    public static Builder builder() {
        return new Builder();
    }

    /** Every nameserver's address, as {@code KeelClient.connect} takes them. */
    public String nameserverAddresses() {
        return addresses(nameservers);
    }

    /** Every broker's Kafka port, as {@code bootstrap.servers} takes them. It needs {@link Builder#kafka()}. */
    public String kafkaAddresses() {
        return brokers.stream().map(Node::kafkaAddress).collect(joining(","));
    }

    /** A client that the cluster closes. */
    public synchronized KeelClient client() {
        if (client == null) {
            KeelClient.Builder connection = plan.tls == null
                    ? KeelClient.builder(nameserverAddresses())
                    : plan.tls.client(nameserverAddresses());
            if (plan.secretFile != null) {
                connection.credentials(
                        Login.ADMIN, SecretFile.read(plan.secretFile).getFirst());
            }
            client = connection.connectTimeout(Duration.ofSeconds(30)).connect();
        }
        return client;
    }

    /** The directory of the servers' logs, which outlasts the cluster. */
    public Path logs() {
        return logs;
    }

    public List<Node> nodes() {
        return List.copyOf(nodes);
    }

    /** A ZooKeeper says that it is ready once its port is open, which can be long before it has joined the others. */
    public void awaitWholeEnsemble() {
        await("every ZooKeeper is in the quorum")
                .atMost(PATIENCE)
                .until(() -> zookeepers.stream().allMatch(node -> node.metrics().sum("keelmq_zookeeper_znodes") > 0));
    }

    public List<Node> zookeepers() {
        return List.copyOf(zookeepers);
    }

    public List<Node> nameservers() {
        return List.copyOf(nameservers);
    }

    public List<Node> brokers() {
        return List.copyOf(brokers);
    }

    public List<Node> brokers(String shard) {
        return brokers.stream().filter(node -> node.shard().equals(shard)).toList();
    }

    public Node node(String name) {
        return nodes.stream()
                .filter(node -> node.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("no node " + name + " among " + nodes));
    }

    public ClusterStatus.Shard status(String shard) {
        return client().admin().clusterStatus().shards().stream()
                .filter(status -> status.name().equals(shard))
                .findFirst()
                .orElseThrow(() -> new KeelException("the nameserver knows no shard " + shard));
    }

    /** Waits until the shard has a master whose process runs. */
    public Node master(String shard) {
        return node(patiently(shard + " has a master")
                .until(() -> Objects.toString(status(shard).master(), ""), this::runs));
    }

    /** The shard's brokers other than its master, running or not. */
    public List<Node> slaves(String shard) {
        Node master = master(shard);
        return brokers(shard).stream().filter(node -> node != master).toList();
    }

    public Node slave(String shard) {
        return slaves(shard).getFirst();
    }

    public Node activeNameserver() {
        String active = client().admin().clusterStatus().activeNameserver();
        return nameservers.stream()
                .filter(node -> node.address().equals(active))
                .findFirst()
                .orElseThrow(() -> new AssertionError("no nameserver has the active one's address, " + active));
    }

    /** Waits until every running broker is online and has a master, and is in sync unless it is read-only. */
    public void awaitInSync() {
        patiently("the brokers are in sync").untilAsserted(() -> {
            for (Node node : brokers.stream().filter(Node::isAlive).toList()) {
                ClusterStatus.Shard shard = status(node.shard());
                assertThat(shard.master()).as("the master in %s", shard).isNotNull();
                assertThat(shard.brokers())
                        .anyMatch(broker -> broker.name().equals(node.name())
                                && broker.online()
                                && (broker.inSync() || broker.role() == ClusterStatus.Role.READ_ONLY));
            }
        });
    }

    public Network network() {
        if (!plan.proxies) {
            throw new IllegalStateException("build the cluster with proxies() to cut its links");
        }
        return network;
    }

    /** One more broker, not yet started, with the same settings as the others. */
    public Node addBroker(String shard, String name) {
        Node broker = add("broker", name, plan.brokerJvm);
        broker.set("nameserver", nameserverAddresses())
                .set("shard", shard)
                .set("name", name)
                .set("dir", broker.directory())
                .set("http.listen", Ports.address(Ports.free()));
        listen(broker, "");
        listen(broker, "replication.");
        if (plan.kafka) {
            listen(broker, "kafka-");
        }
        plan.brokerSettings.forEach(broker::set);
        brokers.add(broker);
        return broker;
    }

    /** Runs a client command, such as {@code keelmq("topic", "list")}, to its end. */
    public CommandResult keelmq(String... arguments) {
        return CommandResult.run(command(arguments), new byte[0]);
    }

    /** A client command for this cluster, to give to {@link CommandResult#run} or {@link Jvm#start}. */
    public ProcessBuilder command(String... arguments) {
        ProcessBuilder command = Jvm.QUICK.keelmq(List.of(arguments));
        command.environment().put("KEELMQ_NAMESERVER", nameserverAddresses());
        return command;
    }

    @Override
    public void close() {
        try (scratch;
                network;
                var _ = client) {
            nodes.reversed().forEach(Node::kill);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void layOut() {
        addZooKeepers();
        for (int i = 1; i <= plan.nameservers; i++) {
            Node nameserver = add("nameserver", "ns" + i, Jvm.QUICK);
            nameserver.set("zookeeper", addresses(zookeepers)).set("http.listen", Ports.address(Ports.free()));
            listen(nameserver, "");
            plan.nameserverSettings.forEach(nameserver::set);
            nameservers.add(nameserver);
        }
        for (int shard = 1; shard <= plan.shards; shard++) {
            for (int i = 0; i < plan.replicas + plan.readOnlySlaves; i++) {
                addBroker("s" + shard, "s" + shard + "-" + (char) ('a' + i)).set("read-only", i >= plan.replicas);
            }
        }
    }

    private void addZooKeepers() {
        int[] ports = IntStream.generate(() -> Ports.freeRun(4))
                .limit(plan.zookeepers)
                .toArray();
        String ensemble = IntStream.of(ports).mapToObj(Ports::address).collect(joining(","));
        for (int id = 1; id <= plan.zookeepers; id++) {
            Node zookeeper = add("zookeeper", "zk" + id, Jvm.QUICK);
            int port = ports[id - 1];
            zookeeper.set("dir", zookeeper.directory()).set("listen", Ports.address(port));
            zookeeper.set("http.listen", Ports.address(port + 2));
            zookeeper.reachedAt(plan.proxies ? network.proxy(zookeeper, port) : Ports.address(port));
            if (plan.zookeepers > 1) {
                zookeeper.set("ensemble", ensemble);
            }
            zookeepers.add(zookeeper);
        }
    }

    private void listen(Node node, String prefix) {
        int port = Ports.free();
        node.set(prefix + "listen", Ports.address(port));
        if (plan.proxies) {
            node.set(prefix + "advertise", network.proxy(node, port));
        }
    }

    private Node add(String role, String name, Jvm jvm) {
        try {
            Path directory = Files.createDirectory(scratch.directory().resolve(name));
            Node node = new Node(
                    role, name, directory, Files.createDirectories(logs).resolve(name + ".log"), jvm);
            if (plan.secretFile != null) {
                node.set("cluster-secret-file", plan.secretFile);
            }
            if (plan.tls != null) {
                plan.tls.settings().forEach(node::set);
            }
            nodes.add(node);
            return node;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private boolean runs(String name) {
        return !name.isEmpty() && node(name).isAlive();
    }

    private ConditionFactory patiently(String goal) {
        return await(goal + "; the logs are in " + logs)
                .atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(50))
                .ignoreExceptionsInstanceOf(KeelException.class);
    }

    private static String addresses(List<Node> nodes) {
        return nodes.stream().map(Node::address).collect(joining(","));
    }

    /** The test that is starting the cluster, to name its logs. */
    private static String callerName() {
        return StackWalker.getInstance()
                .walk(frames -> frames.filter(frame -> !frame.getClassName().startsWith(ProcessCluster.class.getName()))
                        .findFirst())
                .map(frame -> frame.getClassName().replaceAll(".*\\.", "") + "." + frame.getMethodName())
                .orElse("cluster");
    }

    /** The shape and the settings of a cluster. */
    public static final class Builder {
        private final Map<String, Object> brokerSettings = new LinkedHashMap<>(Map.of("store.segment-size", "8MiB"));
        private final Map<String, Object> nameserverSettings = new LinkedHashMap<>();
        private final List<Consumer<ProcessCluster>> preparations = new ArrayList<>();
        private int zookeepers = 1;
        private int nameservers = 1;
        private int shards = 1;
        private int replicas = 2;
        private int readOnlySlaves;
        private boolean proxies;
        private boolean kafka;
        private Path secretFile;
        private Authority.Issued tls;
        private Jvm brokerJvm = Jvm.QUICK;

        private Builder() {}

        public Builder zookeepers(int count) {
            zookeepers = count;
            return this;
        }

        public Builder nameservers(int count) {
            nameservers = count;
            return this;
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

        /** In each shard, beside the replicas. */
        public Builder readOnlySlaves(int count) {
            readOnlySlaves = count;
            return this;
        }

        /** Puts every server behind a proxy, so that {@link ProcessCluster#network()} can cut links. */
        public Builder proxies() {
            proxies = true;
            return this;
        }

        /** Gives every broker a port for Kafka's clients. */
        public Builder kafka() {
            kafka = true;
            return this;
        }

        /** Turns authentication on. {@link ProcessCluster#client()} is then the administrator's. */
        public Builder clusterSecret(Path file) {
            secretFile = file;
            return this;
        }

        /** Mutual TLS on every connection, with one certificate for the servers and {@link ProcessCluster#client()}. */
        public Builder tls(Authority.Issued certificate) {
            tls = certificate;
            return this;
        }

        /** A setting of every broker. */
        public Builder set(String key, Object value) {
            brokerSettings.put(key, value);
            return this;
        }

        public Builder setOnNameservers(String key, Object value) {
            nameserverSettings.put(key, value);
            return this;
        }

        public Builder brokerJvm(Jvm jvm) {
            brokerJvm = jvm;
            return this;
        }

        /** Runs before any process starts, to give single nodes their own settings, JVM or directory owner. */
        public Builder beforeStart(Consumer<ProcessCluster> preparation) {
            preparations.add(preparation);
            return this;
        }

        /** Starts every process at once, and waits until each shard's replicas are in sync. */
        public ProcessCluster start() {
            ProcessCluster cluster = new ProcessCluster(this);
            try {
                cluster.layOut();
                preparations.forEach(preparation -> preparation.accept(cluster));
                cluster.nodes.forEach(Node::launch);
                cluster.nodes.forEach(Node::awaitReady);
                cluster.awaitInSync();
                return cluster;
            } catch (RuntimeException | Error failure) {
                cluster.close();
                throw failure;
            }
        }
    }
}
