package io.keelmq.it.kafka.protocol;

import static io.keelmq.it.kafka.protocol.Clients.batch;
import static io.keelmq.it.kafka.protocol.Clients.bodies;
import static io.keelmq.it.kafka.protocol.Clients.fetch;
import static io.keelmq.it.kafka.protocol.Clients.patiently;
import static io.keelmq.it.kafka.protocol.Clients.produce;
import static io.keelmq.it.kafka.protocol.Clients.toMaster;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.it.cluster.SharedCluster;
import io.keelmq.it.kafka.RawKafka;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Sessions, limits, waits and the way between master and slave, on a pair with a hot window of 1 MiB. */
class FetchTest {
    private static final String LARGE = "x".repeat(100_000);

    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster(
            shape -> shape.shards(1).set("kafka-listen", Clients.ANY_PORT).set("store.hot-window", "1MiB"));

    private final LocalCluster servers = CLUSTER.servers();
    private String topic;
    private RawKafka master;

    @BeforeEach
    void connect(TestInfo test) throws IOException {
        servers.awaitInSync();
        topic = test.getTestMethod().orElseThrow().getName();
        CLUSTER.client().admin().createTopic(topic, 3);
        master = toMaster(servers, topic);
    }

    @AfterEach
    void disconnect() {
        master.close();
    }

    @Test
    void aSessionWaitsAndTellsOnlyOfThePartitionThatHasNews() throws IOException {
        int session = master.<FetchResponseData>call(fetch(topic, 0, 0, 0).setSessionEpoch(0), 12)
                .sessionId();
        master.send(
                new FetchRequestData()
                        .setSessionId(session)
                        .setSessionEpoch(1)
                        .setMinBytes(1)
                        .setMaxWaitMs(50_000),
                12);
        try (RawKafka producer = toMaster(servers, topic)) {
            producer.call(produce(topic, 2, batch("news")), 11);
        }

        FetchResponseData answer = master.receive();
        assertThat(answer.responses().getFirst().partitions())
                .extracting(FetchResponseData.PartitionData::partitionIndex)
                .containsExactly(2);
        assertThat(bodies(answer)).containsExactly("news");
        assertThat(bodies(
                        master.call(new FetchRequestData().setSessionId(session).setSessionEpoch(2), 12)))
                .as("until the client moves on")
                .containsExactly("news");
    }

    @Test
    void aFetchWaitsForItsLeastSize() throws IOException {
        master.call(produce(topic, 0, batch("small")), 11);
        master.send(fetch(topic, 0, 0).setMinBytes(50_000).setMaxWaitMs(50_000), 12);
        try (RawKafka producer = toMaster(servers, topic)) {
            producer.call(produce(topic, 1, batch(LARGE)), 11);
        }
        assertThat(bodies(master.receive())).containsExactlyInAnyOrder("small", LARGE);
    }

    @Test
    void aBatchAboveTheLimitComesAloneAndNoPartitionStarves() {
        for (int partition = 0; partition < 3; partition++) {
            master.call(produce(topic, partition, batch(partition + LARGE)), 11);
        }
        assertThat(IntStream.range(0, 3)
                        .mapToObj(_ -> bodies(master.call(fetch(topic, 0, 0, 0).setMaxBytes(1_000), 12))))
                .containsExactlyInAnyOrder(List.of(0 + LARGE), List.of(1 + LARGE), List.of(2 + LARGE));
    }

    @Test
    void aSlaveNamesTheMasterWheneverItDoesNotServe() throws IOException {
        fillTheHotWindow();
        int slaveId = patiently().until(() -> firstOf(master, 0).preferredReadReplica(), node -> node > 0);
        try (RawKafka slave = new RawKafka(Clients.addressOf(servers, servers.slave("s1")))) {
            patiently()
                    .untilAsserted(() -> assertThat(
                                    bodies(slave.call(fetch(topic, 0).setMaxWaitMs(1_000), 11)))
                            .startsWith(LARGE));
            for (long offset : List.of(19L, 20L, 1_000L, -5L)) {
                patiently().untilAsserted(() -> {
                    FetchResponseData.PartitionData answer = firstOf(slave, offset);
                    assertThat(answer.errorCode()).isZero();
                    assertThat(answer.preferredReadReplica()).isPositive().isNotEqualTo(slaveId);
                    assertThat(answer.highWatermark()).isGreaterThan(offset);
                });
            }
        }
    }

    @Test
    void aClientThatKeepsComingBackIsServedByTheMaster() {
        fillTheHotWindow();
        patiently().until(() -> firstOf(master, 0).preferredReadReplica() > 0);

        assertThat(firstOf(master, 0).preferredReadReplica()).isPositive();
        assertThat(bodies(master.call(fetch(topic, 0).setMaxWaitMs(50_000), 11)))
                .startsWith(LARGE);
    }

    @Test
    void aMasterThatIsDeposedEndsAWaitingFetchAndItsSuccessorKnowsWhereItsEpochEnded() throws IOException {
        master.call(produce(topic, 0, batch("a", "b")), 11);
        int epoch = CLUSTER.client().admin().clusterStatus().shards().getFirst().epoch();
        master.send(fetch(topic, 2).setMaxWaitMs(59_000), 10);

        CLUSTER.client().admin().handOver("s1", null);

        assertThat(master.<FetchResponseData>receive()
                        .responses()
                        .getFirst()
                        .partitions()
                        .getFirst()
                        .errorCode())
                .isEqualTo(Errors.NOT_LEADER_OR_FOLLOWER.code());
        try (RawKafka successor = toMaster(servers, topic)) {
            successor.call(produce(topic, 0, batch("c")), 11);
            var request = new OffsetForLeaderEpochRequestData();
            request.topics()
                    .add(new OffsetForLeaderEpochRequestData.OffsetForLeaderTopic()
                            .setTopic(topic)
                            .setPartitions(List.of(new OffsetForLeaderEpochRequestData.OffsetForLeaderPartition()
                                    .setLeaderEpoch(epoch))));
            var end = successor
                    .<OffsetForLeaderEpochResponseData>call(request, 4)
                    .topics()
                    .find(topic)
                    .partitions()
                    .getFirst();
            assertThat(List.of(end.leaderEpoch(), (int) end.endOffset())).containsExactly(epoch, 2);
        }
    }

    private void fillTheHotWindow() {
        IntStream.range(0, 20).forEach(_ -> master.call(produce(topic, 0, batch(LARGE)), 11));
    }

    private FetchResponseData.PartitionData firstOf(RawKafka broker, long offset) {
        return broker.<FetchResponseData>call(fetch(topic, offset).setMaxWaitMs(200), 11)
                .responses()
                .getFirst()
                .partitions()
                .getFirst();
    }
}
