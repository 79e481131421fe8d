package io.keelmq.it.consume;

import static io.keelmq.it.consume.Orders.eventually;
import static io.keelmq.it.consume.Orders.number;
import static io.keelmq.it.consume.Orders.numbers;
import static io.keelmq.it.consume.Orders.poll;
import static io.keelmq.it.consume.Orders.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.keelmq.client.Consumer;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.client.MessageHandler;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.client.UnavailableException;
import io.keelmq.it.cli.Shell;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.SharedCluster;
import java.io.IOException;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ShardOutageTest {
    @RegisterExtension
    static final SharedCluster CLUSTER =
            new SharedCluster(plan -> plan.replicas(1).set("store.segment-size", "1MiB"));

    private final KeelClient keel = CLUSTER.client();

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
        try (KeelClient hasty = KeelClient.builder(CLUSTER.nameserverAddress())
                .requestTimeout(Duration.ofSeconds(2))
                .connect()) {
            assertThatThrownBy(hasty.reader().subscribe(orders.topic).until(Start.latest())::build)
                    .hasMessageContaining("shard 's2' has no master");
        }

        // The new master gets these sends and the waiting claims at about the same time.
        try (Producer producer = keel.producer().sendTimeout(Orders.PATIENCE).build()) {
            CompletableFuture<?> sent = CompletableFuture.runAsync(() -> orders.send(producer, 10, 0));
            CLUSTER.servers().startBroker("s2-a");
            sent.join();
        }
        eventually().until(() -> all.size() == 20 && fresh.size() == 10);
        Orders.assertExactly(all, 20);
        assertThat(numbers(fresh)).containsExactlyInAnyOrderElementsOf(range(10, 20));
        assertThat(numbers(poll(reader, 10))).containsExactlyInAnyOrderElementsOf(range(10, 20));
    }

    @Test
    @Tag("slow")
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

            CLUSTER.servers().startBroker(lettersShard + "-a");
            eventually().until(() -> handled.size() == 3);
        }
        assertThat(keel.admin().deadLetters("billing", 10))
                .extracting(letter -> number(letter.message()))
                .containsExactly(queue);
    }

    @Test
    @Tag("slow")
    void aGroupIsDescribedWithoutAShardButNotHalfReset() throws IOException {
        Orders orders = new Orders(keel, 2).send(10);
        try (PollingConsumer member =
                keel.consumer("audit").subscribe(orders.topic).startPolling()) {
            poll(member, 10);
            member.commit();
        }
        String down = keel.admin().offsets(orders.topic).getLast().shard();
        stopShard(down);

        try (KeelClient hasty = KeelClient.builder(CLUSTER.nameserverAddress())
                .requestTimeout(Duration.ofSeconds(3))
                .connect()) {
            assertThatThrownBy(() -> hasty.admin().resetGroup("audit", null, Start.earliest()))
                    .hasMessageContainingAll("no offset of group 'audit' was moved", down);
            GroupStatus status = keel.admin().describeGroup("audit");
            assertThat(status.queues())
                    .extracting(GroupStatus.Queue::queue, GroupStatus.Queue::offset)
                    .containsExactly(tuple(0, 5L));
            assertThat(status.unavailable())
                    .extracting(GroupStatus.UnavailableShard::name, GroupStatus.UnavailableShard::queues)
                    .containsExactly(tuple(down, 1));

            CommandResult described = new Shell(CLUSTER.nameserverAddress()).run("group describe audit --json");
            assertThat(described.exitCode()).isOne();
            assertThat(described.json().get("queues")).hasSize(1);
            assertThat(described.json().at("/unavailable/0/name").asText()).isEqualTo(down);
            assertThat(described.err()).contains("left out 1 queue of shard " + down);
        } finally {
            CLUSTER.servers().startBroker(down + "-a");
            CLUSTER.servers().awaitInSync();
        }
    }

    private void stopShard(String name) {
        CLUSTER.servers().stopBroker(name + "-a");
        eventually()
                .until(() -> keel.admin().clusterStatus().shards().stream()
                        .anyMatch(shard -> shard.name().equals(name) && shard.master() == null));
    }
}
