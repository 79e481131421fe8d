package io.keelmq.it.kafka;

import static io.keelmq.it.kafka.KafkaCluster.SHARDS;
import static io.keelmq.it.kafka.KafkaCluster.patiently;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.EnumSource.Mode.EXCLUDE;

import io.keelmq.client.ClusterStatus;
import io.keelmq.client.Compression;
import io.keelmq.client.Message;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.TopicInfo;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.reads.DiskUse;
import io.keelmq.it.tools.NeedsTools;
import io.keelmq.store.log.LogCache;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Which replica serves each of Kafka's clients, none of which is told that there is a choice. */
@Tag("slow")
@EnabledOnOs(OS.LINUX)
@NeedsTools({"kcat", "kcat-2.14", "node-kafkajs", "python3-kafka"})
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class LagRoutingTest {
    private static final int MIB = 1 << 20;
    private static final int HOT_WINDOW = 4 * MIB;
    private static final int BODY_BYTES = 16 << 10;
    private static final int QUEUES = 4;
    /** librdkafka fetches 64 MiB ahead, and must still have some to fetch when the slaves die. */
    private static final int HISTORY_BYTES = 96 * MIB;

    @RegisterExtension
    static final KafkaCluster CLUSTER = new KafkaCluster(shape -> shape.set("store.hot-window", HOT_WINDOW)
            // Its reads would count as the consumers'.
            .set("store.scrub-rate", 0));

    /** For each master, a position below which the log holds the topics to replay and has left the cache. */
    private static final Map<Node, Long> COLD_ENDS = new HashMap<>();

    private List<Node> masters;
    private List<Node> slaves;

    @BeforeAll
    static void writeHistory() {
        write("short", MIB);
        write("history", HISTORY_BYTES);
        for (String shard : SHARDS) {
            Node master = CLUSTER.servers().master(shard);
            COLD_ENDS.put(
                    master,
                    CLUSTER.admin().clusterStatus().shards().stream()
                            .flatMap(status -> status.brokers().stream())
                            .filter(broker -> broker.name().equals(master.name()))
                            .mapToLong(ClusterStatus.Broker::logEnd)
                            .sum());
        }
        write("ballast", SHARDS.size() * 4 * HOT_WINDOW);
        patiently().alias("the history has left the masters' caches").until(() -> cachedBytes() == 0);
    }

    @BeforeEach
    void awaitRoutesToTheSlaves() {
        CLUSTER.servers().awaitInSync();
        masters = SHARDS.stream().map(CLUSTER.servers()::master).toList();
        slaves = SHARDS.stream().map(CLUSTER.servers()::slave).toList();
        for (QueueOffsets queue : CLUSTER.admin().offsets("history")) {
            patiently()
                    .alias("the master of " + queue + " names its slave")
                    .until(() -> CLUSTER.fetchFromMaster("history", queue).preferredReadReplica() >= 0);
        }
    }

    /** First, since the kernel's count of disk reads includes the classes that a master loads for its first group. */
    @Test
    @Order(1)
    void aClientThatCannotBeSentElsewhereGetsEverythingFromTheMasters() {
        double mastersBefore = served(masters);
        double slavesBefore = served(slaves);
        try (var replay = new Replay(StockClient.KAFKA_PYTHON, "short", "old", 0)) {
            replay.read(replay.backlog);
            replay.finish();
        }
        assertThat(served(masters) - mastersBefore).isGreaterThanOrEqualTo(MIB);
        assertThat(served(slaves)).isEqualTo(slavesBefore);
    }

    @ParameterizedTest
    @EnumSource(mode = EXCLUDE, names = "KAFKA_PYTHON")
    @Order(2)
    void aReplayIsServedByTheSlavesAndWhatFollowsByTheMasters(StockClient client) throws IOException {
        double mastersBefore = served(masters);
        double slavesBefore = served(slaves);
        long diskBefore = diskBytes();
        try (var replay = new Replay(client, "history", "replay", QUEUES)) {
            replay.read(replay.backlog);

            assertThat(served(slaves) - slavesBefore).as("served by the slaves").isGreaterThan(HISTORY_BYTES * 0.99);
            assertThat(served(masters) - mastersBefore)
                    .as("served by the masters")
                    .isLessThan(HISTORY_BYTES * 0.01);
            assertThat(diskBytes() - diskBefore).as("read by the masters").isLessThan(HISTORY_BYTES / 100);
            assertThat(cachedBytes()).as("cached by the masters").isLessThan(HISTORY_BYTES / 100);

            double mastersAfter = served(masters);
            double slavesAfter = served(slaves);
            append("history", QUEUES);
            replay.read(QUEUES);
            replay.finish();

            assertThat(served(masters) - mastersAfter).isGreaterThanOrEqualTo(QUEUES * BODY_BYTES);
            assertThat(served(slaves)).isEqualTo(slavesAfter);
        }
    }

    /** A client that stalled for five minutes would run out of {@link ProcessCluster#PATIENCE}. */
    @ParameterizedTest
    @EnumSource(mode = EXCLUDE, names = "KAFKA_PYTHON")
    @Order(3)
    void aReplayOutlivesTheSlavesWithNoGapOrRepeat(StockClient client) {
        double mastersBefore = served(masters);
        try (var replay = new Replay(client, "history", "survivor", 0)) {
            int early = replay.backlog / 16;
            replay.read(early);
            assertThat(served(masters) - mastersBefore).isLessThan(HISTORY_BYTES * 0.01);

            slaves.forEach(Node::kill);
            Duration pause = replay.read(replay.backlog - early);
            System.out.printf("%s paused for %d ms when the slaves were killed%n", client, pause.toMillis());
            replay.finish();

            assertThat(served(masters) - mastersBefore).isGreaterThan(HISTORY_BYTES * 0.1);
        } finally {
            slaves.stream().filter(slave -> !slave.isAlive()).forEach(Node::launch);
            slaves.forEach(Node::awaitReady);
        }
    }

    private static void write(String topic, int bytes) {
        assertThat(CLUSTER.admin().createTopic(topic, QUEUES).placements())
                .extracting(TopicInfo.Placement::shard)
                .containsAll(SHARDS);
        for (int written = 0; written < bytes; written += MIB) {
            append(topic, MIB / BODY_BYTES);
        }
    }

    /** As many to each queue. */
    private static void append(String topic, int count) {
        long end = CLUSTER.admin().offsets(topic).getFirst().end();
        CLUSTER.send(
                Compression.NONE,
                IntStream.range(0, count)
                        .mapToObj(i -> Message.to(topic)
                                .queue(i % QUEUES)
                                .key("k")
                                .body(body(i % QUEUES, end + i / QUEUES))
                                .build())
                        .toList());
    }

    private static String body(int queue, long offset) {
        return "%3d/%-12d".formatted(queue, offset).repeat(BODY_BYTES / 16);
    }

    private static double served(List<Node> brokers) {
        return brokers.stream()
                .mapToDouble(broker -> broker.metrics().sum("keelmq_read_bytes_total"))
                .sum();
    }

    private long diskBytes() throws IOException {
        long bytes = 0;
        for (Node master : masters) {
            bytes += DiskUse.bytesRead(master);
        }
        return bytes;
    }

    private static long cachedBytes() throws IOException {
        long bytes = 0;
        for (Map.Entry<Node, Long> cold : COLD_ENDS.entrySet()) {
            bytes += LogCache.residentBytesBelow(cold.getKey().directory(), cold.getValue());
        }
        return bytes;
    }

    /** A new group's only member, which fails on a gap, a repeat or a wrong byte. */
    private static final class Replay implements AutoCloseable {
        /** How many messages the topic had at the start. */
        final int backlog;

        private final Child consumer;
        private final long[] nextOffsets = new long[QUEUES];
        private long lastNanos;
        private long longestPauseNanos;

        Replay(StockClient client, String topic, String purpose, int messagesToCome) {
            backlog = (int) CLUSTER.admin().offsets(topic).stream()
                    .mapToLong(QueueOffsets::end)
                    .sum();
            consumer = client.consumer(CLUSTER.addresses(), topic, purpose + "-" + client, backlog + messagesToCome);
        }

        /** Returns the longest wait for one of these messages. */
        Duration read(int count) {
            lastNanos = System.nanoTime();
            longestPauseNanos = 0;
            consumer.read(count, line -> {
                long now = System.nanoTime();
                longestPauseNanos = Math.max(longestPauseNanos, now - lastNanos);
                lastNanos = now;
                Item item = Item.parse(line);
                assertThat(item.offset())
                        .as("the next offset of queue %d", item.partition())
                        .isEqualTo(nextOffsets[item.partition()]++);
                assertThat(item.value()).isEqualTo(body(item.partition(), item.offset()));
            });
            return Duration.ofNanos(longestPauseNanos);
        }

        void finish() {
            assertThat(consumer.finish()).isEmpty();
        }

        @Override
        public void close() {
            consumer.close();
        }
    }
}
