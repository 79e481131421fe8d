package io.keelmq.it.replication;

import static io.keelmq.it.replication.Traffic.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.Durability;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.Sabotage;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A broker's directory or ZooKeeper's comes back from a backup, or not at all. */
class RestoreTest {
    private final ProcessCluster cluster = ProcessCluster.builder().start();
    private final Node zookeeper = cluster.zookeepers().getFirst();
    private final Node nameserver = cluster.nameservers().getFirst();

    @AfterEach
    void stopCluster() {
        cluster.close();
    }

    @Test
    @Tag("slow")
    void aSlaveFromItsOwnOlderBackupIsNotElectedAndNothingIsCut() throws IOException {
        try (Traffic traffic = new Traffic(cluster.client(), "orders")) {
            Node master = cluster.master("s1");
            Node slave = cluster.slave("s1");
            traffic.send("old", Durability.DISK);
            backUp(slave);

            traffic.send("new", Durability.DISK);
            cluster.brokers().forEach(Node::freeze);
            master.kill();
            Sabotage.restore(slave, slave);

            slave.start();
            patiently().until(() -> cluster.status("s1").master() == null);
            assertThat(cluster.status("s1").inSync()).doesNotContain(slave.name());

            master.start();
            assertThat(traffic.readAll()).containsExactly("old", "new");
            assertThat(traffic.gaps).isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Tag("slow")
    void anOlderZooKeeperUsesNoIdTwiceAndGetsItsTopicsAndGroupsBack(boolean brokersStop) throws IOException {
        cluster.client().admin().createTopic("grown", 1);
        consume("grown", "auditors");
        backUp(zookeeper);
        cluster.client().admin().expandTopic("grown", 3);
        Node master = cluster.master("s1");
        Node stale = cluster.slave("s1");
        stale.terminate();
        leaveTraces();
        consume("orders", "auditors");
        // A new group has all of them logged afresh.
        consume("orders", "last-of-all");
        patiently()
                .until(() -> Files.readString(
                                Sabotage.segments(master.directory()).getFirst(), StandardCharsets.ISO_8859_1)
                        .contains("last-of-all"));
        nameserver.kill();
        if (brokersStop) {
            master.terminate();
        }

        Sabotage.restore(zookeeper, zookeeper);
        zookeeper.start();
        nameserver.start();
        stale.start();
        if (brokersStop) {
            patiently()
                    .untilAsserted(() ->
                            assertThat(cluster.status("s1").noMasterReason()).contains(master.name()));
            master.start();
        }

        assertNothingIsLostOrMixed();
        assertThat(cluster.client().admin().describeTopic("grown").queues()).isEqualTo(3);
        patiently()
                .untilAsserted(() -> assertThat(cluster.client()
                                .admin()
                                .describeGroup("auditors")
                                .group()
                                .topics())
                        .as("a subscription from after the backup")
                        .contains("orders"));
        cluster.awaitInSync();
    }

    @Test
    @Tag("slow")
    void aLostZooKeeperIsRebuiltFromTheLogsOfBrokersThatKeptServing() {
        String clusterId = cluster.client().admin().clusterStatus().clusterId();
        leaveTraces();
        try (Traffic traffic = new Traffic(cluster.client(), "running")) {
            traffic.send("before");
            nameserver.kill();
            zookeeper.wipe().start();
            nameserver.start();
            for (Node broker : cluster.brokers()) {
                patiently().until(() -> broker.log().contains("--recover " + clusterId));
            }
            traffic.send("meanwhile");

            nameserver.set("recover", clusterId).restart();

            assertNothingIsLostOrMixed();
            assertThat(traffic.readAll()).containsExactly("before", "meanwhile");
        }
    }

    @Test
    @Tag("slow")
    void aWholeClusterComesBackFromTheManualsBackup() throws IOException {
        Node copied = cluster.slave("s1");
        leaveTraces();
        backUp(copied);

        backUp(zookeeper);
        cluster.nodes().reversed().forEach(Node::wipe);

        Sabotage.restore(zookeeper, zookeeper);
        Sabotage.restore(copied, copied);
        cluster.nodes().forEach(Node::launch);
        cluster.nodes().forEach(Node::awaitReady);

        assertNothingIsLostOrMixed();
        assertThat(cluster.master("s1")).isEqualTo(copied);
    }

    private void backUp(Node node) throws IOException {
        node.terminate();
        Sabotage.backUp(node);
        node.start();
        cluster.awaitInSync();
        if (node != zookeeper) {
            // The status may still speak of its last process. It can take over only once this one is in sync.
            String master = cluster.master("s1").name();
            patiently().until(() -> cluster.client().admin().handOver("s1", node.name()) != null);
            patiently().until(() -> cluster.client().admin().handOver("s1", master) != null);
        }
    }

    /** A topic with two messages, and a group that has read the first. */
    private void leaveTraces() {
        Node master = cluster.master("s1");
        try (Traffic traffic = new Traffic(cluster.client(), "orders")) {
            traffic.send("read", Durability.DISK);
            assertThat(consume("orders", "billing")).isEqualTo("read\n");
            patiently()
                    .until(() -> Files.readString(
                                    Sabotage.segments(master.directory()).getFirst(), StandardCharsets.ISO_8859_1)
                            .contains("billing"));
            traffic.send("unread", Durability.DISK);
        }
    }

    private void assertNothingIsLostOrMixed() {
        cluster.keelmq("topic", "create", "fresh", "--queues", "1").succeeded();
        CommandResult.run(cluster.command("produce", "fresh"), "its own\n".getBytes(StandardCharsets.UTF_8))
                .succeeded();

        assertThat(consume("fresh", "newcomers")).isEqualTo("its own\n");
        assertThat(consume("orders", "others")).isEqualTo("read\nunread\n");
        assertThat(consume("orders", "billing")).isEqualTo("unread\n");
    }

    private String consume(String topic, String group) {
        return cluster.keelmq("consume", topic, "--group", group, "--from", "earliest", "--until-end")
                .succeeded()
                .out();
    }
}
