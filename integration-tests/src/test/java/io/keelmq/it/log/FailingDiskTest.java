package io.keelmq.it.log;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.broker.Broker;
import io.keelmq.client.KeelException;
import io.keelmq.client.Producer;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.proto.config.Settings;
import io.keelmq.store.StoreConfig;
import io.keelmq.store.log.DiskFaults;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A broker in this JVM, so that single calls to its disk can be made to hang or fail. */
class FailingDiskTest {
    @TempDir
    Path dir;

    private volatile CompletableFuture<Void> allocation = CompletableFuture.completedFuture(null);
    private volatile boolean syncFails;

    private final DiskFaults faults = new DiskFaults() {
        @Override
        public void beforeAllocate(Path file) {
            allocation.join();
        }

        @Override
        public void beforeSync(Path file) throws IOException {
            if (syncFails) {
                throw new IOException("Input/output error");
            }
        }
    };

    @Test
    @Tag("slow")
    void aHangingAllocationIsANamedRefusalAndAFailedFsyncIsTheEnd() throws IOException {
        try (ProcessCluster cluster = ProcessCluster.builder().shards(0).start();
                Broker broker = start(cluster, store -> store.log(log -> log.faults(faults)));
                Producer producer = cluster.client()
                        .producer()
                        .sendTimeout(Duration.ofSeconds(3))
                        .build()) {
            Orders orders = new Orders(cluster);
            orders.sendAll(10);

            List<KeelException> failures = List.of();
            allocation = new CompletableFuture<>();
            try {
                for (int round = 0; round < 100 && failures.isEmpty(); round++) {
                    failures = orders.send(producer, 32);
                }
            } finally {
                allocation.complete(null);
            }
            assertThat(failures)
                    .anySatisfy(failure -> assertThat(failure).hasMessageContaining("disk is not keeping up"));
            orders.sendAll(200);
            orders.assertStoredAsTold();

            syncFails = true;
            assertThat(orders.send(producer, 1)).hasSize(1);
            assertThat(broker.stopped())
                    .failsWithin(ProcessCluster.PATIENCE)
                    .withThrowableThat()
                    .withMessageContaining("Input/output error");
        }
    }

    @Test
    @Tag("long")
    void aStopThatTheLogThreadNeverAnswersIsNotMarkedClean() throws IOException {
        AtomicBoolean hangs = new AtomicBoolean();
        CompletableFuture<Void> hung = new CompletableFuture<>();
        CompletableFuture<Void> released = new CompletableFuture<>();
        Consumer<StoreConfig.Builder> hangingGauge = store -> store.freeSpace(_ -> {
            if (hangs.get()) {
                hung.complete(null);
                released.join();
            }
            return 1L << 40;
        });
        try (ProcessCluster cluster = ProcessCluster.builder().shards(0).start();
                Broker _ = start(cluster, hangingGauge)) {
            hangs.set(true);
            assertThat(hung).succeedsWithin(ProcessCluster.PATIENCE);
        } finally {
            released.complete(null);
        }

        assertThat(dir.resolve("identity")).exists();
        assertThat(dir.resolve("clean-stop")).doesNotExist();
    }

    private Broker start(ProcessCluster cluster, Consumer<StoreConfig.Builder> storeChange) throws IOException {
        Settings settings = Settings.of(Map.of(
                "nameserver", cluster.nameserverAddresses(),
                "shard", "s1",
                "name", "s1-a",
                "dir", dir.toString(),
                "listen", "127.0.0.1:0",
                "store.segment-size", "2MiB"));
        Broker broker = Broker.start(settings, storeChange);
        assertThat(broker.ready()).succeedsWithin(ProcessCluster.PATIENCE);
        return broker;
    }
}
