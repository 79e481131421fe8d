package io.keelmq.it.replication;

import static io.keelmq.it.replication.Traffic.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.ClusterStatus;
import io.keelmq.client.Reader;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** A slave comes back with a log that cannot be continued, to a master whose own log no longer begins at 0. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RefillTest {
    private static final String BALLAST = "x".repeat(256 * 1024);

    private final ProcessCluster cluster = ProcessCluster.builder()
            .proxies()
            .set("store.segment-size", "2MiB")
            .set("store.hot-window", "2MiB")
            .set("store.retention-size", "8MiB")
            .start();

    @AfterAll
    void stopCluster() {
        cluster.close();
    }

    @Test
    @Tag("slow")
    void aSlaveBehindTheMastersRetentionRefillsAndIsNotElectedBefore() {
        try (Traffic traffic = new Traffic(cluster.client(), "absent")) {
            Node slave = cluster.slave("s1");
            assertThat(slave.terminate()).isZero();
            outrunRetention(traffic);

            assertRefillsAndThenTakesOver(slave, traffic);
        }
    }

    @Test
    @Tag("slow")
    void aWipedSlaveRefillsAndIsNotElectedBefore() {
        try (Traffic traffic = new Traffic(cluster.client(), "wiped")) {
            outrunRetention(traffic);
            cluster.awaitInSync();

            assertRefillsAndThenTakesOver(cluster.slave("s1").wipe(), traffic);
        }
    }

    private void outrunRetention(Traffic traffic) {
        Node master = cluster.master("s1");
        long pastTheSlave = status(master).logEnd() + BALLAST.length();
        patiently().pollInterval(Duration.ofMillis(10)).until(() -> {
            traffic.send(BALLAST);
            return status(master).logStart() > pastTheSlave;
        });
    }

    private void assertRefillsAndThenTakesOver(Node slave, Traffic traffic) {
        Node master = cluster.master("s1");
        long lastOffset = traffic.begin("last").join().offset();
        cluster.network().partition(master, slave);
        master.kill();
        slave.launch();
        patiently()
                .during(Duration.ofSeconds(1))
                .until(() -> status(slave).online() && cluster.status("s1").master() == null);

        cluster.network().heal();
        master.start();
        cluster.awaitInSync();
        assertThat(slave.log()).contains("to refill from");
        assertThat(master.terminate()).isZero();

        assertThat(traffic.begin("end").join().offset()).isEqualTo(lastOffset + 1);
        try (Reader reader = traffic.reader(Start.earliest())) {
            List<String> words = Traffic.readUntil(reader, "end");
            assertThat(words.getLast()).isEqualTo("last");
            assertThat(words.stream().filter(BALLAST::equals).count())
                    .isPositive()
                    .isEqualTo(words.size() - 1);
        }
        master.start();
        cluster.awaitInSync();
    }

    private ClusterStatus.Broker status(Node node) {
        return cluster.status("s1").brokers().stream()
                .filter(broker -> broker.name().equals(node.name()))
                .findFirst()
                .orElseThrow();
    }
}
