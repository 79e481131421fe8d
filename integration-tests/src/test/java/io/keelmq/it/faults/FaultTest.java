package io.keelmq.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.tools.NeedsTools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Kills, freezes and partitions of every role, flipped bits and restores, under load, with real processes. Its size is set by the system
 * properties {@code faults}, {@code faults.rate}, {@code faults.replicas} and {@code faults.zookeepers}; {@code seed} repeats the draw.
 */
@Timeout(value = 2, unit = TimeUnit.HOURS)
class FaultTest {
    private static final int QUEUES = 16;
    private static final int MOST_REPORTED = 20;

    private final long seed = Long.getLong("seed", System.nanoTime());

    @Test
    @Tag("slow")
    void nothingIsLostDuplicatedReorderedOrMadeUp() throws Exception {
        int faults = Integer.getInteger("faults", 8);
        try (ProcessCluster cluster = start(ProcessCluster.builder());
                Workload workload = new Workload(
                        cluster.client(), QUEUES, Integer.getInteger("faults.rate", 1_000), Duration.ofMillis(10))) {
            workload.resume();
            inflict(faults, cluster, workload);
            check(workload.pause(), faults, cluster);
        }
    }

    @Test
    @Tag("slow")
    @NeedsTools(LibrdkafkaSender.PYTHON)
    void kafkaClientsAreKeptTheSamePromisesAndNeitherHangNorSpin() throws Exception {
        int faults = Integer.getInteger("faults", 6);
        try (ProcessCluster cluster = start(ProcessCluster.builder().kafka());
                KafkaWorkload workload = new KafkaWorkload(
                        cluster.kafkaAddresses(), QUEUES, Integer.getInteger("faults.rate", 600), cluster.logs())) {
            inflict(faults, cluster, workload);
            check(workload.finish(), faults, cluster);
            assertThat(cluster.brokers().stream().flatMap(broker -> broker.log().lines()))
                    .noneMatch(line -> line.contains(" ERROR ") && line.contains("Kafka client"));
        }
    }

    @Test
    @Tag("slow")
    void transfersAreAllOrNothingAndTheirTotalHolds() throws Exception {
        int faults = Integer.getInteger("faults", 4);
        try (ProcessCluster cluster = start(ProcessCluster.builder().shards(2).kafka());
                Transfers transfers = new Transfers(cluster, seed)) {
            inflict(faults, cluster, transfers);
            assertThat(transfers.finish().stream().limit(MOST_REPORTED))
                    .as("seed %d", seed)
                    .isEmpty();
            System.out.println(faults + " faults; " + transfers.progress());
        }
    }

    private ProcessCluster start(ProcessCluster.Builder builder) {
        ProcessCluster cluster = builder.zookeepers(Integer.getInteger("faults.zookeepers", 1))
                .nameservers(2)
                .replicas(Integer.getInteger("faults.replicas", 2))
                .proxies()
                .start();
        System.out.println("seed " + seed + "; the logs are in " + cluster.logs());
        return cluster;
    }

    private void inflict(int faults, ProcessCluster cluster, Nemesis.Clients clients) throws Exception {
        clients.awaitProgress();
        new Nemesis(cluster, clients, Set.of(), seed).inflict(faults);
        cluster.awaitInSync();
    }

    private void check(History history, int faults, ProcessCluster cluster) throws IOException {
        List<HistoryChecker.Violation> violations = HistoryChecker.check(history);
        System.out.printf(
                "%d faults, epoch %d, %d messages, %d repeated to the group, %d violations%n",
                faults,
                cluster.status("s1").epoch(),
                history.log().size(),
                history.group().size() - history.log().size(),
                violations.size());
        Path all = Files.write(
                cluster.logs().resolve("violations.txt"),
                violations.stream().map(Object::toString).toList());
        assertThat(violations.stream().limit(MOST_REPORTED))
                .as("seed %d; all are in %s", seed, all)
                .isEmpty();
        assertThat(history.failures().stream().limit(MOST_REPORTED))
                .as("sends that failed, though every fault was shorter than their deadline; seed %d", seed)
                .isEmpty();
    }
}
