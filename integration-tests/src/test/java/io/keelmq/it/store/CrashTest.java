package io.keelmq.it.store;

import static io.keelmq.it.store.Numbered.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Producer;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Receipt;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A lone broker is killed while it appends, seals, rolls and expires, and loses files while it is down. */
class CrashTest {
    private static final String TOPIC = "orders";
    private static final int QUEUES = 4;
    private static final int BYTES = 16 << 10;
    private static final int PER_ROUND = 250;

    @Test
    @Tag("slow")
    void everyRestartKeepsWhatWasAcknowledgedAndGoesOnAtTheNextOffset() throws IOException {
        long seed = Long.getLong("keelmq.seed", new Random().nextLong());
        System.out.println("seed " + seed);
        Random random = new Random(seed);
        int rounds = Integer.getInteger("keelmq.kills", 3);
        try (ProcessCluster cluster = ProcessCluster.builder()
                .replicas(1)
                .set("store.retention-size", "16MiB")
                .start()) {
            KeelClient keel = cluster.client();
            Node broker = cluster.master("s1");
            keel.admin().createTopic("quiet", 1);
            keel.admin().createTopic(TOPIC, QUEUES);
            Numbered.send(keel, "quiet", 0, 0, 3, 100);

            for (int round = 0; round < rounds; round++) {
                sendThroughAKill(keel, broker, (long) round * PER_ROUND, round == rounds - 1, random);
            }
            patiently().until(() -> keel.admin().offsets("quiet").getFirst().earliest() == 3);
            Numbered.send(keel, "quiet", 0, 3, 4, 100);
            patiently().untilAsserted(() -> assertRetainedIsWhole(keel, (long) rounds * PER_ROUND));

            broker.set("store.retention-age", "1s").restart();
            patiently()
                    .until(() ->
                            keel.admin().offsets(TOPIC).stream().allMatch(queue -> queue.earliest() == queue.end()));
            Numbered.send(keel, "quiet", 0, 4, 5, 100);
        }
    }

    private static void sendThroughAKill(
            KeelClient keel, Node broker, long firstOffset, boolean loseIndex, Random random) throws IOException {
        List<CompletableFuture<Receipt>> sent = new ArrayList<>();
        try (Producer producer = keel.producer()
                .bufferBytes(64 << 20)
                .sendTimeout(ProcessCluster.PATIENCE)
                .build()) {
            for (int i = 0; i < PER_ROUND * QUEUES; i++) {
                sent.add(producer.send(Numbered.message(TOPIC, i % QUEUES, firstOffset + i / QUEUES, BYTES)));
            }
            sent.get(random.nextInt(sent.size())).join();
            broker.kill();
            if (loseIndex) {
                deleteDerivedFiles(broker);
            }
            broker.start();
            for (int i = 0; i < sent.size(); i++) {
                assertThat(sent.get(i).join().offset()).isEqualTo(firstOffset + i / QUEUES);
            }
        }
    }

    private static void deleteDerivedFiles(Node broker) throws IOException {
        try (Stream<Path> files = Files.list(broker.directory().resolve("consumequeue"))) {
            for (Path file : files.toList()) {
                Files.delete(file);
            }
        }
    }

    /** Retention may still be moving the start, so the caller repeats this until the two views meet. */
    private static void assertRetainedIsWhole(KeelClient keel, long end) {
        List<Long> expected = new ArrayList<>();
        for (QueueOffsets queue : keel.admin().offsets(TOPIC)) {
            assertThat(queue.end()).isEqualTo(end);
            LongStream.range(queue.earliest(), end).forEach(expected::add);
        }
        assertThat(expected).isNotEmpty();
        assertThat(Numbered.read(keel, TOPIC, Start.earliest()).stream()
                        .sorted()
                        .toList())
                .isEqualTo(expected.stream().sorted().toList());
    }
}
