package io.keelmq.it.kafka.protocol;

import static io.keelmq.it.kafka.protocol.Clients.batch;
import static io.keelmq.it.kafka.protocol.Clients.bodies;
import static io.keelmq.it.kafka.protocol.Clients.fetch;
import static io.keelmq.it.kafka.protocol.Clients.outcome;
import static io.keelmq.it.kafka.protocol.Clients.patiently;
import static io.keelmq.it.kafka.protocol.Clients.produce;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.kafka.RawKafka;
import io.keelmq.proto.wire.Address;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Bad bytes get Kafka's own error or lose their connection, and the broker, which has a small heap, serves everyone else. */
class BadInputTest {
    private static final String TOPIC = "orders";

    private static ProcessCluster cluster;
    private static Node broker;

    @BeforeAll
    static void start() throws Exception {
        cluster = ProcessCluster.builder()
                .replicas(1)
                .kafka()
                .set("store.segment-size", "32MiB")
                .brokerJvm(Jvm.QUICK.withOptions("-Xmx128m", "-ea", "-Dio.netty.leakDetection.level=paranoid"))
                .start();
        broker = cluster.brokers().getFirst();
        new Clients(broker.kafkaAddress(), Map.of()).send(TOPIC, "first");
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @AfterEach
    void theBrokerIsUnharmed() throws Exception {
        new Clients(broker.kafkaAddress(), Map.of()).send("bystanders-" + System.nanoTime(), "still here");
        assertThat(broker.log()).doesNotContain("ERROR");
        patiently()
                .untilAsserted(() -> assertThat(broker.metrics().sum("keelmq_request_memory_bytes"))
                        .isZero());
    }

    @Test
    void aBadBatchIsRefusedByNameAndItsNeighbourIsStored() {
        MemoryRecords flipped = batch("damaged");
        flipped.buffer().put(flipped.sizeInBytes() - 2, (byte) 'x');
        String[] zeros = Collections.nCopies(17, "0".repeat(1 << 20)).toArray(String[]::new);
        try (RawKafka client = new RawKafka(broker.kafkaAddress())) {
            Stream.of(
                            flipped,
                            batch(Compression.zstd().build(), -1, -1, -1, zeros),
                            batch(Compression.gzip().build(), -1, -1, -1, zeros),
                            batch(Compression.lz4().build(), -1, -1, -1, "0".repeat(5 << 20)),
                            batch("0".repeat(5 << 20)),
                            MemoryRecords.EMPTY,
                            batch("sound"))
                    .forEach(batch -> client.send(produce(TOPIC, 0, batch), 11));

            List<String> outcomes =
                    Stream.generate(() -> outcome(client.receive())).limit(7).toList();

            assertThat(outcomes)
                    .startsWith(
                            "CORRUPT_MESSAGE",
                            "MESSAGE_TOO_LARGE",
                            "MESSAGE_TOO_LARGE",
                            "MESSAGE_TOO_LARGE",
                            "MESSAGE_TOO_LARGE",
                            "INVALID_RECORD");
            assertThat(bodies(client.call(fetch(TOPIC, Long.parseLong(outcomes.getLast())), 12)))
                    .containsExactly("sound");
        }
    }

    @Test
    @Tag("slow")
    void wideFetchesThatTogetherLackMemoryAreAllAnswered() throws IOException {
        int partitions = 20_000;
        cluster.client().admin().createTopic("wide", partitions);
        List<RawKafka> readers = new ArrayList<>();
        try {
            while (readers.size() < 10) {
                readers.add(new RawKafka(broker.kafkaAddress()));
            }
            readers.forEach(reader -> reader.call(new MetadataRequestData(), 12));
            for (RawKafka reader : readers) {
                reader.send(fetch("wide", new long[partitions]).setMaxWaitMs(1_000), 12);
            }
            for (RawKafka reader : readers) {
                assertThat(reader.<FetchResponseData>receive()
                                .responses()
                                .getFirst()
                                .partitions())
                        .hasSize(partitions);
            }
        } finally {
            readers.forEach(RawKafka::close);
        }
    }

    @Test
    void aKnownRequestThatIsNotServedIsToldSo() {
        try (RawKafka client = new RawKafka(broker.kafkaAddress())) {
            assertThat(client.<EndTxnResponseData>call(new EndTxnRequestData().setTransactionalId("t"), 4)
                            .errorCode())
                    .isEqualTo(Errors.UNSUPPORTED_VERSION.code());
            assertThat(client.<FetchResponseData>call(new FetchRequestData(), 17)
                            .errorCode())
                    .isEqualTo(Errors.UNSUPPORTED_VERSION.code());
            assertThat(client.<ApiVersionsResponseData>call(new ApiVersionsRequestData(), 5)
                            .errorCode())
                    .isEqualTo(Errors.UNSUPPORTED_VERSION.code());
            assertThat(client.<MetadataResponseData>call(new MetadataRequestData(), 12)
                            .brokers())
                    .hasSize(1);
        }
    }

    static Stream<byte[]> unreadableFrames() {
        // Each has a header of API, version, correlation id and no client id.
        ByteBuffer manyTopics = ByteBuffer.allocate(2_000_018)
                .putInt(2_000_014)
                .putShort((short) 3)
                .putShort((short) 1)
                .putInt(0)
                .putShort((short) -1)
                .putInt(1_000_000);
        // A Produce that names the topic "" over and over.
        ByteBuffer oneTopicOften = ByteBuffer.allocate(600_026)
                .putInt(600_022)
                .putShort((short) 0)
                .putShort((short) 3)
                .putInt(0)
                .putShort((short) -1)
                .putShort((short) -1)
                .putShort((short) 1)
                .putInt(0)
                .putInt(100_000);
        return Stream.concat(
                Stream.of(
                                "7fffffff 0000 0003",
                                "ffffffff 0000 0003",
                                "00000000 0000 0003",
                                "0000000a 7000 0000 00000000 ffff",
                                "0000000a 0003 7000 00000000 ffff",
                                "0000000e 0003 0001 00000000 ffff 7fffffff",
                                "00000006 0012 7000 0000",
                                "47455420 2f20 4854")
                        .map(hex -> HexFormat.of().parseHex(hex.replace(" ", ""))),
                Stream.of(manyTopics.array(), oneTopicOften.array()));
    }

    @ParameterizedTest
    @MethodSource("unreadableFrames")
    void aFrameThatCannotBeReadLosesItsConnection(byte[] frame) {
        try (RawKafka client = new RawKafka(broker.kafkaAddress())) {
            client.sendBytes(frame);
            patiently().until(client::isClosedByPeer);
        }
    }

    /** {@code -Dframes} sets how many are sent, and {@code -Dseed} which. */
    @Test
    @Tag("slow")
    @Timeout(value = 30, unit = TimeUnit.MINUTES)
    void everyFuzzedRequestIsAnsweredOrLosesItsConnection() throws IOException {
        long seed = Long.getLong("seed", 1);
        System.out.println("seed " + seed);
        FuzzedRequests requests = new FuzzedRequests(new Random(seed));
        Address address = Address.parse(broker.kafkaAddress());
        int answered = 0;
        int frames = Integer.getInteger("frames", 5_000);
        for (int sent = 0; sent < frames; ) {
            try (Socket socket = new Socket(address.host(), address.port())) {
                socket.setSoTimeout(1_500);
                socket.setSoLinger(true, 0);
                socket.setTcpNoDelay(true);
                DataInputStream in = new DataInputStream(socket.getInputStream());
                while (sent++ < frames) {
                    socket.getOutputStream().write(requests.next());
                    in.skipNBytes(in.readInt());
                    answered++;
                }
            } catch (IOException closedOrWaiting) {
                // A fetch or a join may rightly wait, and acks=0 gets no answer. What is held for them must still be
                // freed.
                assertThat(broker.isAlive()).as(broker::log).isTrue();
            }
        }
        System.out.println(answered + " of " + frames + " were answered");
        assertThat(answered).isGreaterThan(frames / 2);
    }
}
