package io.keelmq.testcontainers;

import static io.keelmq.testcontainers.Launch.HOST_LISTENER_PORT;
import static io.keelmq.testcontainers.Launch.KAFKA_HOST_LISTENER_PORT;
import static io.keelmq.testcontainers.Launch.KAFKA_PORT;
import static io.keelmq.testcontainers.Launch.NAMESERVER_PORT;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.utility.DockerImageName;

/**
 * ZooKeeper, a nameserver, a master and a slave in one container. Any number can run at once.
 *
 * <pre>{@code
 * try (KeelContainer keelmq = new KeelContainer("keelmq")) {
 *     keelmq.start();
 *     try (KeelClient keel = KeelClient.connect(keelmq.nameserverAddress())) {
 *         keel.admin().createTopic("orders", 4);
 *     }
 * }
 * }</pre>
 */
public final class KeelContainer extends GenericContainer<KeelContainer> {
    /** In the order in which {@code keelmq dev} advertises them: the nameserver, its two brokers, and their Kafka ports. */
    private static final List<Integer> CLIENT_PORTS = List.of(
            HOST_LISTENER_PORT,
            NAMESERVER_PORT + 1,
            NAMESERVER_PORT + 2,
            KAFKA_HOST_LISTENER_PORT,
            KAFKA_HOST_LISTENER_PORT + 1);

    private static final int FIRST_KAFKA_RELAY = CLIENT_PORTS.indexOf(KAFKA_HOST_LISTENER_PORT);

    private final Map<String, String> settings = new LinkedHashMap<>(Launch.BROKER_DEFAULTS);
    private List<Relay> relays = List.of();

    /** Takes the name of a KeelMQ image. */
    public KeelContainer(String image) {
        this(DockerImageName.parse(image));
    }

    /** Takes the name of a KeelMQ image. */
    public KeelContainer(DockerImageName image) {
        super(image);
        CLIENT_PORTS.forEach(this::addExposedPort);
        addExposedPort(Inspector.HTTP_PORT);
        withNetworkAliases(Launch.uniqueHost());
        waitingFor(new Readiness());
    }

    /** Gives both brokers a setting, such as {@code store.retention-age}. Call it before {@link #start}. */
    public KeelContainer withSetting(String key, String value) {
        if (!relays.isEmpty()) {
            throw new IllegalStateException("the container has started; give '" + key + "' before start()");
        }
        settings.put(key, value);
        return this;
    }

    /** What a client on this machine connects to. It holds until {@link #stop}, through any restart. */
    public String nameserverAddress() {
        return relayed(0);
    }

    /** The {@code bootstrap.servers} of a Kafka client on this machine. They hold as {@link #nameserverAddress} does. */
    public String kafkaBootstrapServers() {
        return relayed(FIRST_KAFKA_RELAY) + "," + relayed(FIRST_KAFKA_RELAY + 1);
    }

    /** What a client in another container of the same network connects to. Its host is the last network alias. */
    public String networkAddress() {
        return inNetwork(NAMESERVER_PORT);
    }

    /** The {@code bootstrap.servers} of a Kafka client in another container of the same network. */
    public String kafkaNetworkBootstrapServers() {
        return inNetwork(KAFKA_PORT) + "," + inNetwork(KAFKA_PORT + 1);
    }

    /** Stops the servers gracefully, starts them on the same data, and returns once they serve. */
    public void restart() {
        if (relays.isEmpty()) {
            throw new IllegalStateException("the container has not started; call start() first");
        }
        getDockerClient()
                .stopContainerCmd(getContainerId())
                .withTimeout(Launch.STOP_SECONDS)
                .exec();
        getDockerClient().startContainerCmd(getContainerId()).exec();
        waitUntilContainerStarted();
    }

    /** Returns once the master and its slave are in sync. */
    @Override
    public void start() {
        if (!relays.isEmpty()) {
            return;
        }
        Inspector inspector = new Inspector(this);
        Stream<Relay.Destination> ports = CLIENT_PORTS.stream().map(port -> () -> inspector.published(port));
        relays = Relay.openInARow(ports.toList());
        try {
            Map<String, String> placement =
                    new LinkedHashMap<>(Launch.nameserverAddresses(advertisedHost(), relays.get(0)));
            placement.putAll(Launch.kafkaAddresses(advertisedHost(), relays.get(FIRST_KAFKA_RELAY)));
            setCommand(Launch.command("dev", placement, settings));
            super.start();
        } catch (RuntimeException e) {
            stop();
            throw e;
        }
    }

    /** Removes the container with its data. */
    @Override
    public void stop() {
        relays.forEach(Relay::close);
        relays = List.of();
        super.stop();
    }

    private String relayed(int index) {
        if (relays.isEmpty()) {
            throw new IllegalStateException("the container has no address yet; call start() first");
        }
        return relays.get(index).address();
    }

    private String inNetwork(int port) {
        if (getNetwork() == null) {
            throw new IllegalStateException("the container shares no network; call withNetwork() before start()");
        }
        return advertisedHost() + ":" + port;
    }

    private String advertisedHost() {
        List<String> aliases = getNetworkAliases();
        return getNetwork() == null ? "127.0.0.1" : aliases.get(aliases.size() - 1);
    }
}
