package io.keelmq.it.consume;

import static io.keelmq.it.consume.Orders.eventually;
import static io.keelmq.it.consume.Orders.number;
import static io.keelmq.it.consume.Orders.numbers;
import static io.keelmq.it.consume.Orders.poll;
import static io.keelmq.it.consume.Orders.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Consumer;
import io.keelmq.client.KeelClient;
import io.keelmq.client.MessageHandler;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.client.UnavailableException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ShardOutageTest {
    private static LocalCluster cluster;
    private static KeelClient keel;

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        cluster = LocalCluster.in(directory)
                .shards(2)
                .replicas(1)
                .set("store.segment-size", "1MiB")
                .start();
        keel = cluster.client();
    }

    @AfterAll
    static void stop() throws IOException {
        cluster.close();
    }

    @Test
    void membersAndReadersStartWithoutAShardAndMissNothingWhenItReturns() throws IOException {
        Orders orders = new Orders(keel, 2).send(10);
        stopShard("s2");

        Queue<ReceivedMessage> all = new ConcurrentLinkedQueue<>();
        Queue<ReceivedMessage> fresh = new ConcurrentLinkedQueue<>();
        keel.consumer("all").subscribe(orders.topic).start(all::add);
        keel.consumer("fresh").subscribe(orders.topic).startFrom(Start.latest()).start(fresh::add);
        Reader reader =
                keel.reader().subscribe(orders.topic).startFrom(Start.latest()).build();
        eventually().until(() -> all.size() == 5);
        assertThat(reader.positions()).hasSize(1);
        assertThatThrownBy(() -> reader.seek(Start.earliest())).isInstanceOf(UnavailableException.class);
        try (KeelClient hasty = KeelClient.builder(cluster.nameserverAddress())
                .requestTimeout(Duration.ofSeconds(2))
                .connect()) {
            assertThatThrownBy(hasty.reader().subscribe(orders.topic).until(Start.latest())::build)
                    .hasMessageContaining("shard 's2' has no master");
        }

        // The new master gets these sends and the waiting claims at about the same time.
        try (Producer producer = keel.producer().sendTimeout(Orders.PATIENCE).build()) {
            CompletableFuture<?> sent = CompletableFuture.runAsync(() -> orders.send(producer, 10, 0));
            cluster.startBroker("s2-a");
            sent.join();
        }
        eventually().until(() -> all.size() == 20 && fresh.size() == 10);
        Orders.assertExactly(all, 20);
        assertThat(numbers(fresh)).containsExactlyInAnyOrderElementsOf(range(10, 20));
        assertThat(numbers(poll(reader, 10))).containsExactlyInAnyOrderElementsOf(range(10, 20));
    }

    @Test
    void aMessageStaysInItsQueueUntilItsDeadLetterIsStored() throws IOException {
        Orders orders = new Orders(keel, 2).send(4);
        keel.admin().createTopic("dlq.billing", 1);
        String lettersShard = keel.admin().offsets("dlq.billing").getFirst().shard();
        int queue = keel.admin().offsets(orders.topic).getFirst().shard().equals(lettersShard) ? 1 : 0;
        stopShard(lettersShard);

        Queue<ReceivedMessage> handled = new ConcurrentLinkedQueue<>();
        AtomicInteger attempts = new AtomicInteger();
        MessageHandler handler = message -> {
            if (number(message) == queue) {
                attempts.incrementAndGet();
                throw new IOException("no such account");
            }
            handled.add(message);
        };
        try (Consumer member =
                keel.consumer("billing").subscribe(orders.topic).maxAttempts(1).start(handler)) {
            eventually().until(() -> attempts.get() == 2);
            assertThat(handled).isEmpty();

            cluster.startBroker(lettersShard + "-a");
            eventually().until(() -> handled.size() == 3);
        }
        assertThat(keel.admin().deadLetters("billing", 10))
                .extracting(letter -> number(letter.message()))
                .containsExactly(queue);
    }

    private static void stopShard(String name) {
        cluster.stopBroker(name + "-a");
        eventually()
                .until(() -> keel.admin().clusterStatus().shards().stream()
                        .anyMatch(shard -> shard.name().equals(name) && shard.master() == null));
    }
}
