package io.keelmq.testcontainers;

import static io.keelmq.testcontainers.Launch.HOST_LISTENER_PORT;
import static io.keelmq.testcontainers.Launch.KAFKA_HOST_LISTENER_PORT;
import static io.keelmq.testcontainers.Launch.KAFKA_PORT;
import static io.keelmq.testcontainers.Launch.NAMESERVER_PORT;

import io.keelmq.client.ClusterStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.client.UnavailableException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.testcontainers.containers.Network;
import org.testcontainers.lifecycle.Startable;
import org.testcontainers.utility.DockerImageName;

/**
 * ZooKeeper, a nameserver, a master and a slave, each in a container of its own, for tests of what an application does
 * when one fails. Any number can run at once.
 *
 * <pre>{@code
 * try (KeelCluster cluster = new KeelCluster("keelmq")) {
 *     cluster.start();
 *     startTheApplication(cluster.nameserverAddress());
 *     cluster.master().kill();
 * }
 * }</pre>
 *
 * <p>A method that waits gives up after two minutes, with an {@link IllegalStateException} that says why.
 */
public final class KeelCluster implements Startable {
    private static final int ZOOKEEPER_PORT = 2181;
    private static final int BROKER_PORT = 10_911;
    private static final List<String> BROKERS = List.of("s1-a", "s1-b");

    private record Running(
            KeelServer zookeeper,
            KeelServer nameserver,
            List<KeelServer> brokers,
            String address,
            String kafkaAddresses,
            KeelClient client) {}

    private final DockerImageName image;
    private final String hostPrefix = Launch.uniqueHost();
    private final Map<String, String> brokerSettings = new LinkedHashMap<>(Launch.BROKER_DEFAULTS);
    private final Deque<Runnable> undoing = new ArrayDeque<>();
    private @Nullable Network sharedNetwork;
    private @Nullable Running running;

    /** Takes the name of a KeelMQ image. */
    public KeelCluster(String image) {
        this(DockerImageName.parse(image));
    }

    /** Takes the name of a KeelMQ image. */
    public KeelCluster(DockerImageName image) {
        this.image = image;
    }

    /** Gives both brokers a setting, such as {@code min-in-sync}. Call it before {@link #start}. */
    public KeelCluster withSetting(String key, String value) {
        requireNotStarted("withSetting");
        brokerSettings.put(key, value);
        return this;
    }

    /** Joins a network that the caller shares with other containers, and closes. By default it makes its own. */
    public KeelCluster withNetwork(Network network) {
        requireNotStarted("withNetwork");
        sharedNetwork = network;
        return this;
    }

    /** Returns once the master and its slave are in sync. */
    @Override
    public void start() {
        if (running != null) {
            return;
        }
        try {
            running = launch(sharedNetwork != null ? sharedNetwork : ownNetwork());
            awaitInSync();
        } catch (RuntimeException e) {
            stop();
            throw e;
        }
    }

    /** Removes the containers with their data. */
    @Override
    public void stop() {
        running = null;
        while (!undoing.isEmpty()) {
            undoing.pop().run();
        }
    }

    /** What a client on this machine connects to. It holds until {@link #stop}, through any restart. */
    public String nameserverAddress() {
        return running().address();
    }

    /** What a client in another container of the same network connects to. */
    public String networkAddress() {
        return inNetwork("nameserver", NAMESERVER_PORT);
    }

    /** The {@code bootstrap.servers} of a Kafka client on this machine. They hold as {@link #nameserverAddress} does. */
    public String kafkaBootstrapServers() {
        return running().kafkaAddresses();
    }

    /** The {@code bootstrap.servers} of a Kafka client in another container of the same network. */
    public String kafkaNetworkBootstrapServers() {
        return BROKERS.stream().map(broker -> inNetwork(broker, KAFKA_PORT)).collect(Collectors.joining(","));
    }

    /** The only ZooKeeper. */
    public KeelServer zookeeper() {
        return running().zookeeper();
    }

    /** The only nameserver. */
    public KeelServer nameserver() {
        return running().nameserver();
    }

    /** Waits until a broker that is neither stopped nor disconnected is the master, and returns it. */
    public KeelServer master() {
        return leader(awaitShard("a master", shard -> leader(shard).isPresent()))
                .orElseThrow();
    }

    /** The broker that is not the {@link #master}, whether or not it runs. */
    public KeelServer slave() {
        KeelServer master = master();
        return running().brokers().stream()
                .filter(broker -> !broker.equals(master))
                .findFirst()
                .orElseThrow();
    }

    /** Waits until there is a master, and each broker that is neither stopped nor disconnected serves and is in sync. */
    public void awaitInSync() {
        List<KeelServer> expected = expectedBrokers();
        // Until a restarted broker is ready, the nameserver may still be speaking of its previous run.
        expected.forEach(broker -> Patience.DEFAULT.await(broker + " to be ready", broker::whyNotReady));
        List<String> names = expected.stream().map(KeelServer::name).toList();
        // A nameserver that has just started lists the stored in-sync set before it has heard from any of them.
        awaitShard(
                names + " to be online and in sync",
                shard -> leader(shard).isPresent()
                        && shard.brokers().stream()
                                .filter(broker -> broker.online() && broker.inSync())
                                .map(ClusterStatus.Broker::name)
                                .toList()
                                .containsAll(names));
    }

    private Running launch(Network network) {
        KeelServer zookeeper = server("zookeeper", network);
        zookeeper.launch("zookeeper", Map.of("listen", "0.0.0.0:" + ZOOKEEPER_PORT), Map.of());

        KeelServer nameserver = server("nameserver", network);
        Relay entrance = relay(nameserver, HOST_LISTENER_PORT);
        nameserver.launch(
                "nameserver",
                Launch.nameserverAddresses(nameserver.host(), entrance),
                Map.of("zookeeper", zookeeper.host() + ":" + ZOOKEEPER_PORT));

        List<KeelServer> brokers = new ArrayList<>();
        List<String> kafkaAddresses = new ArrayList<>();
        for (String name : BROKERS) {
            KeelServer broker = server(name, network);
            Relay kafkaEntrance = relay(broker, KAFKA_HOST_LISTENER_PORT);
            launchBroker(broker, kafkaEntrance);
            brokers.add(broker);
            kafkaAddresses.add(kafkaEntrance.address());
        }
        KeelClient client = KeelClient.builder(entrance.address())
                .connectTimeout(Patience.DEFAULT.limit())
                .connect();
        undoing.push(client::close);
        return new Running(
                zookeeper, nameserver, brokers, entrance.address(), String.join(",", kafkaAddresses), client);
    }

    private void launchBroker(KeelServer broker, Relay kafkaEntrance) {
        Map<String, String> placement = new LinkedHashMap<>(Launch.kafkaAddresses(broker.host(), kafkaEntrance));
        placement.putAll(Map.of(
                "nameserver", hostOf("nameserver") + ":" + NAMESERVER_PORT,
                "shard", "s1",
                "name", broker.name(),
                "listen", "0.0.0.0:" + BROKER_PORT,
                "advertise", broker.host() + ":" + BROKER_PORT,
                "listeners.advertise", "host=" + relay(broker, BROKER_PORT).address()));
        broker.launch("broker", placement, brokerSettings);
    }

    private Network ownNetwork() {
        Network network = Network.newNetwork();
        undoing.push(network::close);
        return network;
    }

    private KeelServer server(String name, Network network) {
        KeelServer server = new KeelServer(name, hostOf(name), image, network);
        undoing.push(server::remove);
        return server;
    }

    private Relay relay(KeelServer server, int port) {
        Relay relay = server.relay(port);
        undoing.push(relay::close);
        return relay;
    }

    private String inNetwork(String server, int port) {
        if (sharedNetwork == null) {
            throw new IllegalStateException("the cluster shares no network; call withNetwork() before start()");
        }
        return hostOf(server) + ":" + port;
    }

    private String hostOf(String server) {
        return hostPrefix + "-" + server;
    }

    private ClusterStatus.Shard awaitShard(String goal, Predicate<ClusterStatus.Shard> reached) {
        List<ClusterStatus.Shard> found = new ArrayList<>();
        Patience.DEFAULT.await(goal, () -> {
            try {
                List<ClusterStatus.Shard> shards =
                        running().client().admin().clusterStatus().shards();
                shards.stream().filter(reached).forEach(found::add);
                return found.isEmpty() ? Optional.of("the status is " + shards) : Optional.empty();
            } catch (UnavailableException e) {
                return Optional.of(String.valueOf(e.getMessage()));
            }
        });
        return found.get(0);
    }

    private Optional<KeelServer> leader(ClusterStatus.Shard shard) {
        return expectedBrokers().stream()
                .filter(broker -> broker.name().equals(shard.master()))
                .findFirst();
    }

    private List<KeelServer> expectedBrokers() {
        return running().brokers().stream().filter(KeelServer::isExpected).toList();
    }

    private Running running() {
        if (running == null) {
            throw new IllegalStateException("the cluster is not running; call start() first");
        }
        return running;
    }

    private void requireNotStarted(String method) {
        if (running != null) {
            throw new IllegalStateException("the cluster has started; call " + method + "() before start()");
        }
    }
}
