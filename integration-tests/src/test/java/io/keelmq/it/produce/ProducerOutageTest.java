package io.keelmq.it.produce;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toCollection;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Admin;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.MessageTooLargeException;
import io.keelmq.client.Producer;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Receipt;
import io.keelmq.client.UnavailableException;
import io.keelmq.proto.batch.Partitioner;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProducerOutageTest {
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    @TempDir
    Path directory;

    @Test
    void whileAShardIsLostKeysWaitForItAndUnkeyedMessagesGoElsewhere() throws IOException {
        try (LocalCluster cluster = small().shards(2).replicas(1).start()) {
            KeelClient keel = cluster.client();
            keel.admin().createTopic("orders", 8);
            List<String> shardOf = keel.admin().offsets("orders").stream()
                    .map(QueueOffsets::shard)
                    .toList();
            String key = IntStream.range(0, 100)
                    .mapToObj(n -> "key-" + n)
                    .filter(candidate -> shardOf.get(queueOf(candidate)).equals("s2"))
                    .findFirst()
                    .orElseThrow();
            Message keyed = Message.to("orders").key(key).build();
            Producer patient = keel.producer().sendTimeout(PATIENCE).build();
            patient.send(keyed).join();

            cluster.stopBroker("s2-a");
            await().atMost(PATIENCE)
                    .until(() -> keel.admin().clusterStatus().shards().get(1).master() == null);
            try (Producer hasty =
                    keel.producer().sendTimeout(Duration.ofMillis(500)).build()) {
                assertThatThrownBy(hasty.send(keyed)::join)
                        .cause()
                        .hasMessageContaining("shard 's2' has no master")
                        .isInstanceOfSatisfying(UnavailableException.class, failure -> {
                            assertThat(failure.isRetriable()).isTrue();
                            assertThat(failure.mayBeStored()).isFalse();
                        });
            }
            CompletableFuture<Receipt> waiting = patient.send(keyed);
            for (int n = 0; n < 20; n++) {
                Receipt receipt = patient.send(Message.to("orders").build()).join();
                assertThat(shardOf.get(receipt.queue())).isEqualTo("s1");
            }
            assertThat(waiting).isNotDone();

            cluster.startBroker("s2-a");
            assertThat(waiting.join()).isEqualTo(new Receipt("orders", queueOf(key), 1));
        }
    }

    @Test
    void handoversUnderLoadLeaveEachMessageStoredOnceAndInOrder() throws IOException {
        try (LocalCluster cluster = small().start();
                Producer producer = cluster.client()
                        .producer()
                        .sendTimeout(PATIENCE)
                        .bufferBytes(64 << 10)
                        .build()) {
            Admin admin = cluster.client().admin();
            admin.createTopic("orders", 1);
            List<CompletableFuture<Receipt>> sends = new ArrayList<>();
            for (int round = 0; round < 4; round++) {
                cluster.awaitInSync();
                CompletableFuture<?> handover = CompletableFuture.runAsync(() -> admin.handOver("s1", null));
                do {
                    sends.add(producer.send(Message.to("orders").body("m").build()));
                } while (!handover.isDone());
                handover.join();
            }
            producer.flush();

            for (int n = 0; n < sends.size(); n++) {
                assertThat(sends.get(n).join().offset()).isEqualTo(n);
            }
            assertThat(admin.offsets("orders").getFirst().end()).isEqualTo(sends.size());
        }
    }

    @Test
    void aForcedElectionThatLosesSendsFailsTheNextOneAndThenTheProducerGoesOn() throws IOException {
        try (LocalCluster cluster = small().start();
                Producer producer =
                        cluster.client().producer().sendTimeout(PATIENCE).build()) {
            Admin admin = cluster.client().admin();
            admin.createTopic("orders", 1);
            Message message = Message.to("orders").build();
            String master = cluster.master("s1");
            String slave = cluster.slave("s1");
            producer.send(message).join();
            cluster.stopBroker(slave);
            assertThat(producer.send(message).join().offset()).isEqualTo(1);
            cluster.stopBroker(master);
            cluster.startBroker(slave);
            await().atMost(PATIENCE)
                    .until(() -> admin.clusterStatus().shards().getFirst().master() == null);

            assertThat(admin.forceElection("s1", slave).master()).isEqualTo(slave);
            assertThatThrownBy(producer.send(message)::join)
                    .cause()
                    .isInstanceOf(UnavailableException.class)
                    .hasMessageContaining("earlier messages may be lost");
            assertThat(producer.send(message).join().offset()).isEqualTo(1);
        }
    }

    @Test
    void requestsFitABrokerWithSmallSegmentsAndAMessageThatCannotFailsAlone() throws IOException {
        try (LocalCluster cluster =
                        small().replicas(1).set("store.segment-size", "1MiB").start();
                Producer producer = cluster.client().producer().build()) {
            cluster.client().admin().createTopic("orders", 1);
            List<CompletableFuture<Receipt>> sends = IntStream.range(0, 200)
                    .mapToObj(n -> new byte[n == 100 ? 1 << 20 : 16 << 10])
                    .map(body -> producer.send(Message.to("orders").body(body).build()))
                    .collect(toCollection(ArrayList::new));

            assertThatThrownBy(sends.remove(100)::join)
                    .cause()
                    .isInstanceOf(MessageTooLargeException.class)
                    .hasMessageContaining("store.segment-size");
            assertThat(sends.stream().map(send -> send.join().offset()))
                    .isEqualTo(LongStream.range(0, 199).boxed().toList());
        }
    }

    private LocalCluster.Builder small() {
        return LocalCluster.in(directory).set("store.segment-size", "8MiB");
    }

    private static int queueOf(String key) {
        return Partitioner.queueFor(key.getBytes(UTF_8), 8);
    }
}
