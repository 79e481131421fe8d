package io.keelmq.it.reads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.KeelClient;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.ReplicaSwitch;
import io.keelmq.client.TopicQueue;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.reads.History.Reading;
import io.keelmq.store.log.LogCache;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A master and a slave whose hot window is a small part of their log. */
@EnabledOnOs(OS.LINUX)
class ColdReadScenariosTest {
    private static final int KIB = 1024;
    private static final int MIB = 1024 * KIB;
    private static final int HOT_WINDOW = 8 * MIB;

    private static ProcessCluster cluster;
    private static KeelClient keel;
    private static History old;
    private static History probe;

    private Node master;
    private Node slave;

    @BeforeAll
    static void writeHistory() {
        cluster = ProcessCluster.builder()
                // Its reads would count as the readers'.
                .set("store.scrub-rate", 0)
                .set("store.hot-window", HOT_WINDOW)
                .start();
        keel = cluster.client();
        probe = new History(keel, "probe", 1, KIB).send(4);
        old = new History(keel, "old", 64, 4 * KIB).send(20_000);
    }

    @AfterAll
    static void stop() {
        try (var _ = cluster;
                var _ = old;
                var _ = probe) {}
    }

    @BeforeEach
    void findRoles() {
        cluster.awaitInSync();
        master = cluster.master("s1");
        slave = cluster.slave("s1");
        awaitRouteToTheSlave();
    }

    /** After a test has frozen or killed the slave, the status can be ahead of the master and the client, or behind. */
    private void awaitRouteToTheSlave() {
        await("a reader that lags is sent to the slave")
                .atMost(ProcessCluster.PATIENCE)
                .until(() -> {
                    long from = probe.sent();
                    try (Reading reading = probe.send(4)
                            .reading(keel.reader()
                                    .assign(new TopicQueue(probe.topic, 0), from)
                                    .lagThresholdMessages(2))) {
                        reading.expectNext(0, from);
                        reading.readTo(1);
                        return reading.bytesFrom(slave.name()) > 0;
                    }
                });
    }

    @Test
    void aReplayCostsTheMasterNoDiskReadsAndLeavesNothingCached() throws IOException {
        long coldEnd = 48 * MIB;
        for (Node broker : cluster.brokers()) {
            await("the cold log has left the cache")
                    .atMost(ProcessCluster.PATIENCE)
                    .until(() -> LogCache.residentBytesBelow(broker.directory(), coldEnd) == 0);
        }
        // The kernel's count includes loading classes, so the master first sees a replay of another topic.
        try (Reading rehearsal = probe.reading(keel.reader().subscribe(probe.topic))) {
            rehearsal.readTo(probe.sent());
        }
        double coldBefore = coldBytes(master);
        long diskBefore = DiskUse.bytesRead(master);

        try (Reading replay = old.reading(keel.reader().subscribe(old.topic))) {
            replay.readTo(old.sent());

            assertThat(replay.bytesFrom(slave.name())).isGreaterThan(replay.bytes - HOT_WINDOW);
            assertThat(DiskUse.bytesRead(master) - diskBefore).isLessThan(replay.bytes / 1000);
            assertThat(coldBytes(master)).isEqualTo(coldBefore);
            for (Node broker : cluster.brokers()) {
                assertThat(LogCache.residentBytesBelow(broker.directory(), coldEnd))
                        .isLessThan(replay.bytes / 1000);
            }
        }
    }

    @Test
    @Tag("slow")
    void aReaderLeavesAKilledSlaveWithNoGapOrRepeat() {
        try (Reading replay = replayInProgress()) {
            slave.kill();
            assertFinishesOnTheMaster(replay);
        } finally {
            slave.restart();
        }
    }

    @Test
    @Tag("slow")
    void aReaderLeavesAFrozenSlaveWithNoGapOrRepeat() {
        try (Reading replay = replayInProgress()) {
            slave.freeze();
            assertFinishesOnTheMaster(replay);
        } finally {
            slave.thaw();
        }
    }

    @Test
    @Tag("slow")
    void aPausedSlaveAskedForMoreThanItHasNeverResetsTheOffset() {
        try (History fresh = new History(keel, "fresh", 1, KIB).send(10)) {
            slave.freeze();
            try (Reading reading = fresh.send(90)
                    .reading(keel.reader()
                            .assign(new TopicQueue(fresh.topic, 0), 95)
                            .replicaPolicy(ReplicaPolicy.SLAVE_ONLY))) {
                reading.expectNext(0, 95);
                reading.poll(Duration.ofMillis(500));
                assertThat(reading.messages).isZero();

                slave.thaw();
                reading.readTo(5);
                assertThat(reading.missed).isZero();
                assertThat(reading.bytesFrom(slave.name())).isEqualTo(5 * KIB);
            } finally {
                slave.thaw();
            }
        }
    }

    @Test
    void aLagHeldNearTheThresholdCausesFewSwitches() {
        int threshold = 2 * MIB;
        int step = 32;
        try (History edge = new History(keel, "edge", 1, 4 * KIB).send(threshold / (4 * KIB) + 2 * step);
                Reading reading = edge.reading(keel.reader()
                        .subscribe(edge.topic)
                        .lagThresholdBytes(threshold)
                        .bufferBytes(128 * KIB)
                        .maxMessages(step))) {
            // The lag crosses the threshold twice in every round.
            for (int round = 0; round < 30; round++) {
                reading.readTo(reading.messages + 4L * step);
                edge.send(4 * step);
            }

            var switches = reading.reader.replicaSwitches();
            assertThat(switches.get(ReplicaSwitch.Reason.LAGGING)).isPositive();
            assertThat(switches.values().stream().mapToLong(n -> n).sum()).isLessThanOrEqualTo(4);

            reading.readTo(edge.sent());
            await("the reader is back on the master")
                    .atMost(ProcessCluster.PATIENCE)
                    .pollInSameThread()
                    .until(() -> {
                        long before = reading.bytesFrom(master.name());
                        reading.readTo(edge.send(1).sent());
                        return reading.bytesFrom(master.name()) > before;
                    });
        }
    }

    private Reading replayInProgress() {
        Reading replay = old.reading(keel.reader().subscribe(old.topic).bufferBytes(MIB));
        replay.readTo(old.sent() / 4);
        assertThat(replay.bytesFrom(slave.name())).isEqualTo(replay.bytes);
        return replay;
    }

    private void assertFinishesOnTheMaster(Reading replay) {
        double fallbackBefore = master.metrics().sum("keelmq_read_fallback_bytes_total");
        replay.readTo(old.sent());
        assertThat(replay.missed).isZero();
        assertThat(replay.bytesFrom(master.name())).isGreaterThan(replay.bytes / 2);
        assertThat(master.metrics().sum("keelmq_read_fallback_bytes_total")).isGreaterThan(fallbackBefore);
    }

    private static double coldBytes(Node broker) {
        return broker.metrics().sum("keelmq_read_bytes_total", "data=\"cold\"");
    }
}
