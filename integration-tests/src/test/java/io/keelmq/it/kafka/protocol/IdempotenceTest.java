package io.keelmq.it.kafka.protocol;

import static io.keelmq.it.kafka.protocol.Clients.batch;
import static io.keelmq.it.kafka.protocol.Clients.bodies;
import static io.keelmq.it.kafka.protocol.Clients.fetch;
import static io.keelmq.it.kafka.protocol.Clients.outcome;
import static io.keelmq.it.kafka.protocol.Clients.produce;
import static io.keelmq.it.kafka.protocol.Clients.toMaster;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.it.cluster.SharedCluster;
import io.keelmq.it.kafka.RawKafka;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.FetchResponseData;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A producer's batches are stored once and in order, whatever becomes of the broker in between. */
class IdempotenceTest {
    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster(
            shape -> shape.shards(1).set("kafka-listen", Clients.ANY_PORT).set("store.segment-size", "1MiB"));

    private final LocalCluster servers = CLUSTER.servers();
    private final long producer = ThreadLocalRandom.current().nextLong(1L << 60);
    private final String topic = "orders-" + producer;
    private RawKafka master;

    @BeforeEach
    void connect() throws IOException {
        servers.awaitInSync();
        CLUSTER.client().admin().createTopic(topic, 1);
        master = toMaster(servers, topic);
    }

    @AfterEach
    void disconnect() {
        master.close();
    }

    @Test
    void aRepeatGetsItsOriginalsOffsetFromTheNextMasterToo() throws IOException {
        assertThat(List.of(send(0, 0, "a", "b"), send(0, 2, "c"), send(0, 0, "a", "b")))
                .containsExactly("0", "2", "0");

        String first = servers.master("s1");
        servers.stopBroker(first);
        servers.startBroker(first);
        master.close();
        master = toMaster(servers, topic);

        assertThat(List.of(send(0, 2, "c"), send(0, 3, "d"))).containsExactly("2", "3");
        assertThat(stored()).containsExactly("a", "b", "c", "d");
    }

    @Test
    void aGapIsRefusedOnceItPersistsAndAnOlderEpochIsFenced() {
        assertThat(List.of(send(0, 0, "a"), send(0, 2, "c"), send(0, 2, "c")))
                .containsExactly("0", "NOT_LEADER_OR_FOLLOWER", "OUT_OF_ORDER_SEQUENCE_NUMBER");
        assertThat(List.of(send(1, 0, "b"), send(0, 1, "late"))).containsExactly("1", "INVALID_PRODUCER_EPOCH");
        assertThat(stored()).containsExactly("a", "b");
    }

    @Test
    void aBatchDoesNotOvertakeTheFirstOfItsProducer() {
        assertThat(List.of(send(0, 1, "b"), send(0, 0, "a"), send(0, 1, "b")))
                .containsExactly("NOT_LEADER_OR_FOLLOWER", "0", "1");
    }

    @Test
    void aProducerGoesOnInATopicThatWasDeletedAndMadeAgain() throws IOException {
        send(0, 0, "a", "b");
        CLUSTER.client().admin().deleteTopic(topic);
        CLUSTER.client().admin().createTopic(topic, 1);
        Clients.patiently()
                .until(() -> master.<FetchResponseData>call(fetch(topic, 0), 10)
                                .responses()
                                .getFirst()
                                .partitions()
                                .getFirst()
                                .highWatermark()
                        == 0);

        assertThat(List.of(send(0, 2, "c"), send(0, 3, "d"), send(0, 2, "c"), send(0, 3, "d")))
                .containsExactly("NOT_LEADER_OR_FOLLOWER", "NOT_LEADER_OR_FOLLOWER", "0", "1");
        assertThat(List.of(send(0, 0, "a", "b"), send(0, 0, "a", "b")))
                .as("what this log never held is no duplicate")
                .endsWith("OUT_OF_ORDER_SEQUENCE_NUMBER");
    }

    @Test
    void sequencesWrap() {
        int last = Integer.MAX_VALUE;
        send(0, last - 1, "a");
        assertThat(List.of(send(0, last - 1, "a"), send(0, last, "b", "c"), send(0, 1, "d"), send(0, last, "b", "c")))
                .containsExactly("0", "1", "3", "1");
    }

    @Test
    void pipelinedRequestsKeepTheirOrderPastOnesThatAreBeingDecompressed() {
        List<String> sent = IntStream.range(0, 200).mapToObj(i -> "m" + i).toList();
        for (int i = 0; i < sent.size(); i++) {
            master.send(
                    produce(
                            topic,
                            0,
                            batch(
                                    i % 7 == 0 ? Compression.gzip().build() : Compression.NONE,
                                    producer,
                                    0,
                                    i,
                                    sent.get(i))),
                    11);
        }
        master.send(produce(topic, 0, batch(Compression.NONE, producer, 0, 199, "m199")), 11);

        assertThat(IntStream.rangeClosed(0, 200).mapToObj(_ -> outcome(master.receive())))
                .containsExactlyElementsOf(IntStream.rangeClosed(0, 200)
                        .mapToObj(i -> String.valueOf(Math.min(i, 199)))
                        .toList());
        assertThat(stored()).isEqualTo(sent);
    }

    @Test
    void whatIsSentWithoutAcknowledgementIsStoredThoughTheClientHangsUp() throws IOException {
        try (RawKafka hasty = new RawKafka(Clients.addressOf(servers, servers.master("s1")))) {
            hasty.send(produce(topic, 0, batch("a")).setAcks((short) 0), 11);
            hasty.send(
                    produce(topic, 0, batch(Compression.zstd().build(), -1, -1, -1, "b"))
                            .setAcks((short) 0),
                    11);
        }
        Clients.patiently().untilAsserted(() -> assertThat(stored()).containsExactly("a", "b"));
    }

    private String send(int epoch, int sequence, String... values) {
        return outcome(master.call(produce(topic, 0, batch(Compression.NONE, producer, epoch, sequence, values)), 11));
    }

    private List<String> stored() {
        return bodies(master.call(fetch(topic, 0).setMaxWaitMs(500), 10));
    }
}
