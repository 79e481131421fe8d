package io.keelmq.it.container;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.ReceivedMessage;
import io.keelmq.testcontainers.KeelCluster;
import io.keelmq.testcontainers.KeelServer;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.testcontainers.containers.Network;

/** The tests share one cluster, which each finds whole. */
@ContainerTest
@Timeout(360)
class KeelClusterTest {
    private static Network network;
    private static KeelCluster cluster;
    private static List<KeelServer> servers;

    @BeforeAll
    @Timeout(600)
    static void start() {
        network = Network.newNetwork();
        cluster = new KeelCluster(Image.name()).withNetwork(network);
        cluster.start();
        servers = List.of(cluster.zookeeper(), cluster.nameserver(), cluster.master(), cluster.slave());
    }

    @BeforeEach
    void mend() {
        servers.forEach(KeelServer::reconnect);
        servers.forEach(KeelServer::start);
        cluster.awaitInSync();
    }

    @AfterAll
    static void stop() {
        try (var _ = network;
                var _ = cluster) {
            if (servers != null) {
                servers.forEach(server -> System.out.println("The log of " + server + ":\n" + server.logs()));
            }
        }
    }

    @Test
    void aLaggingConsumerOnTheHostIsServedByTheSlave() {
        try (Numbers numbers = new Numbers(cluster.nameserverAddress(), "history")) {
            numbers.send(4_000);

            List<ReceivedMessage> replay = numbers.readAll(numbers.reader().lagThresholdBytes(1 << 20));

            assertThat(replay.getFirst().servedBy()).isEqualTo(cluster.slave().name());
        }
    }

    @Test
    void aClientInTheNetworkReadsWhatOneOnTheHostSent() {
        try (Numbers numbers = new Numbers(cluster.nameserverAddress(), "shared")) {
            numbers.send(5);

            assertThat(NetworkClient.read(network, cluster.networkAddress(), "shared"))
                    .isEqualTo(numbers.all());
        }
    }

    @Test
    void kafkaClientsWorkFromTheHostAndInTheNetwork() throws Exception {
        KafkaApplication.run(cluster.kafkaBootstrapServers(), "kafka-outside", 2);
        NetworkClient.runKafkaApplication(network, cluster.kafkaNetworkBootstrapServers(), "kafka-inside");
    }

    @Test
    void theSlaveTakesOverFromAKilledMaster() {
        try (Load load = new Load(cluster.nameserverAddress(), "killed")) {
            KeelServer first = cluster.master();
            KeelServer second = cluster.slave();
            load.awaitProgress();

            first.kill();

            assertThat(cluster.master()).isSameAs(second);
            load.awaitProgress();
            first.start();
            cluster.awaitInSync();
            load.assertNothingLostOrRepeated();
        }
    }

    @Test
    void aMasterThatIsCutOffIsReplacedAndCanLeadAgainOnceItIsBack() {
        try (Load load = new Load(cluster.nameserverAddress(), "disconnected")) {
            KeelServer first = cluster.master();
            KeelServer second = cluster.slave();
            load.awaitProgress();

            first.disconnect();

            assertThat(cluster.master()).isSameAs(second);
            load.awaitProgress();
            first.reconnect();
            cluster.awaitInSync();
            second.stop();
            assertThat(cluster.master()).isSameAs(first);
            load.assertNothingLostOrRepeated();
        }
    }

    @Test
    void aRollingRestartUnderLoadLosesAndRepeatsNothing() {
        try (Load load = new Load(cluster.nameserverAddress(), "rolled")) {
            for (KeelServer server :
                    List.of(cluster.zookeeper(), cluster.nameserver(), cluster.slave(), cluster.master())) {
                load.awaitProgress();
                server.stop();
                load.awaitProgress();
                server.start();
                cluster.awaitInSync();
            }

            load.assertNothingLostOrRepeated();
        }
    }

    @Test
    void dataSurvivesTheDeathOfEveryContainer() {
        try (Numbers numbers = new Numbers(cluster.nameserverAddress(), "kept")) {
            numbers.send(1_000);

            servers.forEach(KeelServer::kill);
            mend();

            assertThat(numbers.readAll(numbers.reader())).hasSize(1_001);
        }
    }

    @Test
    void aSecondClusterRunsBesideTheFirst() {
        try (KeelCluster other = new KeelCluster(Image.name())) {
            other.start();
            try (Numbers few = new Numbers(cluster.nameserverAddress(), "orders");
                    Numbers many = new Numbers(other.nameserverAddress(), "orders")) {
                few.send(10);
                many.send(100);

                assertThat(few.readAll(few.reader())).hasSize(11);
                assertThat(many.readAll(many.reader())).hasSize(101);
            }
        }
    }
}
