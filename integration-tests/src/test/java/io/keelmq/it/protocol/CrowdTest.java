package io.keelmq.it.protocol;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.protocol.Crowd.Habit;
import io.keelmq.proto.base.Hello;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.Credit;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Send;
import io.keelmq.proto.data.Subscribe;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Limits;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A small broker among connections that would, unchecked, take many times its memory. */
class CrowdTest {
    private static final int DIRECT_MEMORY_BYTES = 128 << 20;
    private static final int ALL_AT_ONCE = 64 * 1024;
    private static final byte[] HELLO =
            frame(Request.newBuilder().setHello(Hello.newBuilder().setProtocolVersion(1)), 0);

    private final Random random = new Random(1);

    @Test
    @Tag("slow")
    void aGoodClientIsServedBesideTwoThousandBadOnes() throws Exception {
        Jvm small = Jvm.QUICK.withOptions("-Xmx256m", "-XX:MaxDirectMemorySize=" + DIRECT_MEMORY_BYTES);
        try (ProcessCluster cluster = ProcessCluster.builder()
                .replicas(1)
                .set("store.segment-size", "16MiB")
                .brokerJvm(small)
                .start()) {
            Node broker = cluster.master("s1");
            cluster.client().admin().createTopic("orders", 1);
            sendAndRead(cluster.client(), 0);

            try (Crowd crowd = new Crowd()) {
                gather(crowd, broker);
                crowd.start();
                await().atMost(ProcessCluster.PATIENCE)
                        .pollInterval(Duration.ofMillis(250))
                        .until(() -> broker.metrics().sum("keelmq_connections") >= 1_800);

                // A client that has to connect through the crowd, too.
                try (KeelClient newcomer = KeelClient.connect(cluster.nameserverAddresses())) {
                    for (int round = 1; round <= 3; round++) {
                        sendAndRead(newcomer, round);
                        assertThat(requestMemory(broker)).isLessThanOrEqualTo(DIRECT_MEMORY_BYTES / 4.0);
                    }
                }
                assertThat(crowd.isPlaying()).isTrue();
            }

            await().atMost(ProcessCluster.PATIENCE).until(() -> requestMemory(broker) == 0);
            assertThat(broker.metrics().sum("keelmq_refusals_total", "cause", "too_large"))
                    .isPositive();
            assertThat(broker.log()).doesNotContain("ERROR", "OutOf", "LEAK");
        }
    }

    private void gather(Crowd crowd, Node broker) throws IOException {
        Address port = Address.parse(broker.address());
        byte[] longHello =
                ByteBuffer.allocate(8_000).putInt(Limits.MAX_HELLO_BYTES).array();
        byte[] largestSend = frame(Request.newBuilder().setSend(Send.getDefaultInstance()), Limits.MAX_SEND_BYTES);
        byte[] neverFinished = join(List.of(HELLO, largestSend, new byte[Limits.MAX_SEND_BYTES - 1]));
        Subscribe all =
                Subscribe.newBuilder().addQueues(QueueId.of(1, 0)).addOffsets(0).build();
        byte[] subscription = join(List.of(
                HELLO,
                frame(Request.newBuilder().setSubscribe(all), 0),
                frame(Request.newBuilder().setCredit(Credit.newBuilder().setBytes(1L << 40)), 0)));
        byte[] questions = join(Collections.nCopies(200_000, frame(Request.newBuilder(), 0)));

        crowd.add(600, new Habit(port, new byte[0], 0, true))
                .add(500, new Habit(port, HELLO, ALL_AT_ONCE, true))
                .add(300, new Habit(port, longHello, 3, true))
                .add(400, new Habit(port, neverFinished, ALL_AT_ONCE, true))
                .add(45, new Habit(port, subscription, ALL_AT_ONCE, false))
                .add(5, new Habit(port, join(List.of(HELLO, questions)), ALL_AT_ONCE, false))
                .add(100, new Habit(port, noise(100), ALL_AT_ONCE, true))
                .add(50, new Habit(port, join(List.of(HELLO, noise(100))), ALL_AT_ONCE, true));
        byte[] longRequest = ("GET /metrics HTTP/1.1\r\nX: " + "x".repeat(4_000)).getBytes(US_ASCII);
        crowd.add(50, new Habit(Address.parse(broker.setting("http.listen")), longRequest, 3, true))
                .add(50, new Habit(Address.parse(broker.setting("replication.listen")), longHello, 3, true));
    }

    /** A hundred small messages and one of the largest, which has to compete with the crowd for memory. */
    private void sendAndRead(KeelClient client, int round) throws Exception {
        List<byte[]> bodies = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            bodies.add(noise(1_000));
        }
        bodies.add(noise(4 << 20));
        try (Producer producer = client.producer().build();
                Reader reader = client.reader()
                        .subscribe("orders")
                        .startFrom(Start.earliest())
                        .build()) {
            var receipts = bodies.stream()
                    .map(body -> producer.send(Message.to("orders").body(body).build()))
                    .toList();
            for (var receipt : receipts) {
                receipt.get(ProcessCluster.PATIENCE.toSeconds(), TimeUnit.SECONDS);
            }
            int total = (round + 1) * bodies.size();
            List<ReceivedMessage> read = new ArrayList<>();
            await().atMost(ProcessCluster.PATIENCE).pollInSameThread().until(() -> {
                read.addAll(reader.poll(Duration.ofMillis(200)));
                return read.size() >= total;
            });
            assertThat(read).hasSize(total);
            assertThat(read.subList(total - bodies.size(), total))
                    .extracting(ReceivedMessage::body)
                    .containsExactlyElementsOf(bodies);
        }
    }

    private static double requestMemory(Node broker) {
        return broker.metrics().sum("keelmq_request_memory_bytes");
    }

    private byte[] noise(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    /** Without its body. */
    private static byte[] frame(Request.Builder request, int bodyBytes) {
        byte[] header = request.setId(1).build().toByteArray();
        return ByteBuffer.allocate(8 + header.length)
                .putInt(header.length)
                .putInt(bodyBytes)
                .put(header)
                .array();
    }

    private static byte[] join(List<byte[]> parts) {
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        parts.forEach(joined::writeBytes);
        return joined.toByteArray();
    }
}
