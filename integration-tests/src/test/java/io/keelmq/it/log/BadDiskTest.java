package io.keelmq.it.log;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.DiskFullException;
import io.keelmq.client.KeelException;
import io.keelmq.client.Producer;
import io.keelmq.client.UnavailableException;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** A broker on a real file system that fills up or stops. */
@EnabledOnOs(OS.LINUX)
class BadDiskTest {
    @TempDir
    Path scratch;

    @Test
    @Tag("slow")
    void aFullDiskRefusesSendsServesReadsAndResumesWhenFreed() throws IOException {
        try (SmallDisk disk = new SmallDisk(scratch, 96);
                ProcessCluster cluster = start(disk);
                Producer producer = impatient(cluster)) {
            Node broker = cluster.brokers().getFirst();
            Orders orders = new Orders(cluster);
            orders.sendAll(200);

            Path ballast = disk.fill();
            List<KeelException> failures = List.of();
            for (int round = 0;
                    round < 100 && failures.stream().noneMatch(DiskFullException.class::isInstance);
                    round++) {
                failures = orders.send(producer, 64);
            }
            assertThat(failures).anySatisfy(failure -> {
                assertThat(failure).isInstanceOf(DiskFullException.class).hasMessageContaining("free disk space");
                assertThat(failure.mayBeStored()).isFalse();
            });
            orders.assertStoredAsTold();
            assertThat(broker.isAlive()).isTrue();

            broker.restart();
            orders.assertStoredAsTold();

            Files.delete(ballast);
            Awaitility.await()
                    .atMost(ProcessCluster.PATIENCE)
                    .until(() -> orders.send(producer, 1).isEmpty());
            orders.sendAll(1_000);
            orders.assertStoredAsTold();
        }
    }

    @Test
    @Tag("slow")
    void aStalledDiskHoldsSendsBackAndStoresNoneThatItRefused() throws IOException {
        try (SmallDisk disk = new SmallDisk(scratch, 512);
                ProcessCluster cluster = start(disk);
                Producer producer = impatient(cluster)) {
            Orders orders = new Orders(cluster);
            orders.sendAll(100);

            List<KeelException> failures = new ArrayList<>();
            CompletableFuture<CommandResult> stall = disk.stall(Duration.ofSeconds(2));
            try {
                for (int round = 0; round < 100 && !stall.isDone(); round++) {
                    failures.addAll(orders.send(producer, 128));
                }
            } finally {
                stall.join().succeeded();
            }
            orders.sendAll(500);

            assertThat(failures).allMatch(UnavailableException.class::isInstance);
            orders.assertStoredAsTold();
        }
    }

    @Test
    @Tag("slow")
    void aMasterWhoseDiskIsFullHandsOverToASlaveWithRoom() throws IOException {
        try (SmallDisk disk = new SmallDisk(scratch, 96);
                ProcessCluster cluster = start(disk)) {
            Node full = cluster.master("s1");
            Node roomy = cluster.addBroker("s1", "s1-b");
            roomy.set("dir", roomy.directory()).start();
            cluster.awaitInSync();
            Orders orders = new Orders(cluster);
            orders.sendAll(20);

            disk.fill();
            Awaitility.await()
                    .atMost(ProcessCluster.PATIENCE)
                    .until(() -> cluster.master("s1").equals(roomy));
            orders.sendAll(400);

            orders.assertStoredAsTold();
            assertThat(full.isAlive()).isTrue();
            assertThat(cluster.keelmq("cluster", "status")
                            .succeeded()
                            .out()
                            .lines()
                            .filter(line -> line.contains("disk-full")))
                    .singleElement()
                    .asString()
                    .contains(full.name());
        }
    }

    private static ProcessCluster start(SmallDisk disk) {
        return ProcessCluster.builder()
                .replicas(1)
                .set("dir", disk.resolve("broker"))
                .set("store.segment-size", "2MiB")
                .set("store.min-free", "8MiB")
                .start();
    }

    private static Producer impatient(ProcessCluster cluster) {
        return cluster.client().producer().sendTimeout(Duration.ofSeconds(1)).build();
    }
}
