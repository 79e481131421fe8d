package io.keelmq.it.replication;

import static io.keelmq.it.replication.Traffic.patiently;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.Durability;
import io.keelmq.client.Gap;
import io.keelmq.client.Reader;
import io.keelmq.client.Receipt;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.TestInstance;

/** One pair of real brokers, made whole again before each test. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class FailoverTest {
    private final ProcessCluster cluster = ProcessCluster.builder().proxies().start();
    private Node master;
    private Node slave;
    private Traffic traffic;

    @BeforeEach
    void makeWhole(TestInfo test) {
        cluster.network().heal();
        cluster.brokers().stream().filter(node -> !node.isAlive()).forEach(Node::launch);
        traffic =
                new Traffic(cluster.client(), test.getTestMethod().orElseThrow().getName());
        // Once this is acknowledged, the in-sync set names no process that an earlier test has ended.
        traffic.send("before");
        cluster.awaitInSync();
        master = cluster.master("s1");
        slave = cluster.slave("s1");
    }

    @AfterEach
    void closeTraffic() {
        traffic.close();
    }

    @AfterAll
    void stopCluster() {
        cluster.close();
    }

    @Test
    @Tag("slow")
    void aPartitionedMasterCommitsNothingAndItsTailIsCut() {
        try (Reader tailing = traffic.reader(Start.earliest())) {
            Traffic.readUntil(tailing, "before");
            cluster.network().isolateFromServers(master);

            traffic.send("orphan", Durability.MEMORY);
            traffic.send("safe");
            assertThat(cluster.status("s1").master())
                    .as("the master when the send was acknowledged")
                    .isEqualTo(slave.name());
            cluster.network().heal();
            cluster.awaitInSync();

            assertThat(master.log()).contains("Cutting the log");
            cluster.client().admin().handOver("s1", master.name());
            assertThat(traffic.readAll()).containsExactly("before", "safe");
            assertThat(Traffic.readUntil(tailing, "end")).containsExactly("safe");
        }
    }

    @Test
    @Tag("slow")
    void aBrokerThatWasFrozenDoesNotTakeItsLogThreadForStuck() {
        slave.freeze();
        // Longer than a log thread may stand still.
        patiently().during(Duration.ofSeconds(11)).until(slave::isAlive);
        slave.thaw();
        traffic.send("after");
        cluster.awaitInSync();

        assertThat(slave.log()).doesNotContain("log thread is stuck");
    }

    @Test
    @Tag("slow")
    void aMasterThatNeverHearsThatASlaveJoinedStillWaitsForIt() {
        List<String> sent = new ArrayList<>(List.of("before"));
        do {
            cluster.network().heal();
            cluster.awaitInSync();
            master = cluster.master("s1");
            slave = cluster.slave("s1");
            slave.freeze();
            traffic.send("alone");
            sent.add("alone");
            cluster.network().block(cluster.nameservers().getFirst(), master);
            slave.thaw();
        } while (!slaveJoinsWhileTheMasterIsStillAttached());

        cluster.network().partition(master, slave);
        CompletableFuture<Receipt> pending = traffic.begin("pending");
        patiently()
                .during(Duration.ofSeconds(1))
                .until(() -> !pending.isDone()
                        || slave.name().equals(cluster.status("s1").master()));
        master.kill();

        sent.add("pending");
        assertThat(traffic.readAll()).isEqualTo(sent);
    }

    /** A master that hears nothing soon drops its stream. On a busy machine that may come before its proposal. */
    private boolean slaveJoinsWhileTheMasterIsStillAttached() {
        return patiently()
                .until(() -> cluster.status("s1"), shard -> shard.inSync().size() == 2 || shard.master() == null)
                .inSync()
                .contains(slave.name());
    }

    @Test
    @Tag("slow")
    void aSlaveThatMissedSendsIsNotElectedAndStatusSaysWhy() {
        slave.kill();
        traffic.send("alone");
        master.kill();
        slave.launch();
        awaitRefusalToElect();

        assertThat(cluster.keelmq("cluster", "status").out()).contains(master.name() + " is offline");

        master.start();
        assertThat(traffic.readAll()).containsExactly("before", "alone");
    }

    @Test
    @Tag("slow")
    void aForcedElectionLosesWhatOnlyTheOldMasterHeld() {
        cluster.network().partition(master, slave);
        traffic.send("lost");
        master.kill();
        cluster.network().disconnect(slave);
        awaitRefusalToElect();

        cluster.client().admin().forceElection("s1", slave.name());
        assertThatThrownBy(() -> traffic.send("refused")).hasMessageContaining("earlier messages may be lost");
        traffic.send("after");
        cluster.network().heal();
        master.start();
        cluster.awaitInSync();
        cluster.client().admin().handOver("s1", master.name());

        assertThat(traffic.readAll()).containsExactly("before", "after");
    }

    @Test
    @Tag("slow")
    void aReaderOfWhatAForcedElectionCutIsToldAndReadsWhatTookItsPlace() {
        try (Reader tailing = traffic.reader(Start.earliest())) {
            cluster.network().partition(master, slave);
            traffic.send("lost");
            Traffic.readUntil(tailing, "lost");
            master.kill();
            cluster.network().disconnect(slave);
            awaitRefusalToElect();

            cluster.client().admin().forceElection("s1", slave.name());
            traffic.send("one", Durability.SAFE);
            traffic.send("two", Durability.SAFE);

            assertThat(Traffic.readUntil(tailing, "two")).containsExactly("one");
            assertThat(traffic.gaps).singleElement().satisfies(gap -> {
                assertThat(gap.reason()).isEqualTo(Gap.Reason.TRUNCATED);
                assertThat(gap.offset()).isEqualTo(2);
                assertThat(gap.resumeOffset()).isEqualTo(1);
            });
        }
    }

    private void awaitRefusalToElect() {
        patiently().during(Duration.ofSeconds(1)).untilAsserted(() -> {
            var shard = cluster.status("s1");
            assertThat(shard.brokers()).anyMatch(broker -> broker.name().equals(slave.name()) && broker.online());
            assertThat(shard.master()).isNull();
            assertThat(shard.inSync()).isEqualTo(List.of(master.name()));
        });
    }
}
