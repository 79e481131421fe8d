package io.keelmq.it.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.MemoryCgroup;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class LockedMemoryTest {
    private static final long MIB = 1 << 20;
    private static final long SEGMENT_BYTES = 2 * MIB;
    private static final String REFUSAL = "not locked in memory";
    private static final String NOBODY = "65534";

    @Test
    @Tag("slow")
    void staysBoundedOverFiftyRollsInEachRole() {
        try (ProcessCluster cluster =
                ProcessCluster.builder().set("store.segment-size", "2MiB").start()) {
            Orders orders = new Orders(cluster);
            Node first = cluster.master("s1");
            rollFiftySegments(cluster, orders);

            first.terminate();
            assertThat(cluster.master("s1")).isNotSameAs(first);
            first.start();
            cluster.awaitInSync();
            rollFiftySegments(cluster, orders);

            orders.assertStoredAsTold();
        }
    }

    @Test
    @Tag("slow")
    void anUnprivilegedBrokerInASmallCgroupWarnsOnceAndFitsItself() throws IOException {
        assumeTrue(Commands.isRootWith("setpriv", "prlimit"), "changing user needs root and util-linux");
        try (MemoryCgroup cgroup = cgroupOrSkip(1024 * MIB);
                ProcessCluster cluster = ProcessCluster.builder()
                        .replicas(1)
                        .set("store.segment-size", "1GiB")
                        .brokerJvm(cgroup.confine(unprivileged()))
                        .beforeStart(planned -> giveAway(planned.brokers().getFirst()))
                        .start()) {
            Node broker = cluster.brokers().getFirst();
            Orders orders = new Orders(cluster);
            orders.sendAll(2_000);
            orders.assertStoredAsTold();

            assertThat(status(broker, "Uid")).startsWith(NOBODY);
            assertThat(broker.log().lines())
                    .filteredOn(line -> line.contains(REFUSAL))
                    .hasSize(1);
            assertThat(lockedBytes(broker)).isLessThanOrEqualTo(8 * MIB);
            assertThat(broker.log()).contains("hot window is 409 MiB");
            assertThat(broker.metrics().sum("jvm_memory_max_bytes", "area=\"heap\""))
                    .isBetween(1.0 * MIB, 512.0 * MIB);
        }
    }

    private static void rollFiftySegments(ProcessCluster cluster, Orders orders) {
        for (int round = 0; round < 10; round++) {
            orders.sendAll((int) (5 * SEGMENT_BYTES / Orders.BODY_BYTES));
            for (Node broker : cluster.brokers()) {
                assumeTrue(!broker.log().contains(REFUSAL), "this user may not lock memory");
                Awaitility.await()
                        .atMost(ProcessCluster.PATIENCE)
                        .pollInterval(Duration.ofMillis(10))
                        .untilAsserted(
                                () -> assertThat(lockedBytes(broker)).isBetween(SEGMENT_BYTES, 2 * SEGMENT_BYTES));
            }
        }
    }

    private static MemoryCgroup cgroupOrSkip(long limitBytes) {
        try {
            return MemoryCgroup.create(MemoryCgroup.own(), "small", limitBytes);
        } catch (IOException e) {
            return abort("cannot make a memory cgroup: " + e);
        }
    }

    /** The one capability lets it read the class path, which may lie in root's home. */
    private static Jvm unprivileged() {
        List<String> prefix = new ArrayList<>();
        prefix.addAll(List.of("prlimit", "--memlock=" + 8 * MIB));
        prefix.addAll(List.of("setpriv", "--reuid=" + NOBODY, "--regid=" + NOBODY, "--clear-groups"));
        prefix.addAll(List.of("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"));
        return new Jvm(prefix, List.of("-XX:TieredStopAtLevel=1"));
    }

    private static void giveAway(Node broker) {
        Commands.run("chown", NOBODY, broker.directory().toString()).succeeded();
    }

    private static long lockedBytes(Node broker) throws IOException {
        return 1024 * Long.parseLong(status(broker, "VmLck").replace(" kB", ""));
    }

    private static String status(Node broker, String field) throws IOException {
        return Files.readAllLines(Path.of("/proc/" + broker.pid() + "/status")).stream()
                .filter(line -> line.startsWith(field + ":"))
                .map(line -> line.substring(field.length() + 1).strip())
                .findFirst()
                .orElseThrow();
    }
}
