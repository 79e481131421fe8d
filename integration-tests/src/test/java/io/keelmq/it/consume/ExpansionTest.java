package io.keelmq.it.consume;

import static io.keelmq.it.consume.Orders.MOMENT;
import static io.keelmq.it.consume.Orders.PATIENCE;
import static io.keelmq.it.consume.Orders.eventually;
import static io.keelmq.it.consume.Orders.number;
import static io.keelmq.it.consume.Orders.numbers;
import static io.keelmq.it.consume.Orders.pollToEnd;
import static io.keelmq.it.consume.Orders.pollUntil;
import static io.keelmq.it.consume.Orders.range;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Compression;
import io.keelmq.client.Consumer;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Reader;
import io.keelmq.client.Receipt;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.SharedCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Each key keeps its order while its topic gains queues. A message's body is its number, which only grows. */
class ExpansionTest {
    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster(plan -> plan.replicas(1));

    private static final int KEYS = 100;

    private final KeelClient keel = CLUSTER.client();
    private final Queue<ReceivedMessage> handled = new ConcurrentLinkedQueue<>();
    private final AtomicInteger sent = new AtomicInteger();

    @ParameterizedTest
    @CsvSource({"2,4,8", "2,3,5", "4,6,9"})
    @Tag("slow")
    void aBacklogIsReadInKeyOrderByReadersPollersAndHandlers(int first, int second, int third) {
        String topic = new Orders(keel, first).topic;
        try (Producer producer = keel.producer().build()) {
            send(producer, topic, 1_000);
            keel.admin().expandTopic(topic, second);
            // Half of the keys have no message under the second count.
            send(producer, topic, KEYS / 2);
            keel.admin().expandTopic(topic, third);
            send(producer, topic, 500);
        }

        try (Reader reader = keel.reader()
                        .subscribe(topic)
                        .maxMessages(7)
                        .until(Start.latest())
                        .build();
                PollingConsumer poller = keel.consumer(topic + "-polls")
                        .subscribe(topic)
                        .maxMessages(7)
                        .until(Start.latest())
                        .startPolling();
                Consumer _ = member(topic).start(handled::add);
                Consumer _ = member(topic).start(handled::add)) {
            assertWholeAndInKeyOrder(pollToEnd(reader));
            reader.seek(Start.earliest());
            assertWholeAndInKeyOrder(pollToEnd(reader));
            assertWholeAndInKeyOrder(pollToEnd(poller));
            eventually().until(() -> handled.size() >= sent.get());
        }
        assertWholeAndInKeyOrder(handled);
    }

    @ParameterizedTest
    @EnumSource(
            value = Compression.class,
            names = {"NONE", "LZ4"})
    @Tag("slow")
    void liveTrafficKeepsItsOrder(Compression compression) {
        String topic = new Orders(keel, 2).topic;
        AtomicBoolean stop = new AtomicBoolean();
        Semaphore unanswered = new Semaphore(500);
        try (KeelClient other = KeelClient.connect(CLUSTER.nameserverAddress());
                Consumer _ = member(topic).tags("wanted").start(handled::add);
                Consumer _ = member(topic).tags("wanted").start(handled::add)) {
            CompletableFuture<Void> sending = CompletableFuture.runAsync(
                    () -> {
                        try (Producer producer = other.producer()
                                .compression(compression)
                                .sendTimeout(PATIENCE)
                                .build()) {
                            while (!stop.get()) {
                                unanswered.acquireUninterruptibly();
                                var _ = producer.send(next(topic)).thenRun(unanswered::release);
                                LockSupport.parkNanos(50_000);
                            }
                        }
                    },
                    Thread::startVirtualThread);
            try {
                for (int queues : new int[] {3, 7, 8}) {
                    awaitMoreSends();
                    keel.admin().expandTopic(topic, queues);
                }
                awaitMoreSends();
            } finally {
                stop.set(true);
            }
            assertThat(sending).succeedsWithin(PATIENCE);
            eventually().until(() -> handled.size() >= sent.get());
        }
        assertWholeAndInKeyOrder(handled);
    }

    @Test
    void aStuckQueueDelaysOnlyThoseThatGetItsKeysAndOnlyInItsOwnGroup() {
        String topic = new Orders(keel, 2).topic;
        AtomicBoolean stuck = new AtomicBoolean(true);
        try (Producer producer = keel.producer().build()) {
            send(producer, topic, KEYS);
            keel.admin().expandTopic(topic, 4);
            send(producer, topic, KEYS);
        }
        List<QueueOffsets> ends = keel.admin().offsets(topic);

        try (Consumer _ = member(topic).retryBackoff(MOMENT, MOMENT).start(message -> {
                    if (message.queue() == 0 && stuck.get()) {
                        throw new IOException("not yet");
                    }
                    handled.add(message);
                });
                Reader ofOneQueue = keel.reader()
                        .assign(new TopicQueue(topic, 2))
                        .until(Start.latest())
                        .build()) {
            eventually()
                    .until(() ->
                            handled.size() >= ends.get(1).end() + ends.get(3).end());
            assertThat(pollToEnd(ofOneQueue)).hasSize((int) ends.get(2).end());
            assertThat(handled).extracting(ReceivedMessage::queue).containsOnly(1, 3);

            stuck.set(false);
            eventually().until(() -> handled.size() >= sent.get());
        }
        assertWholeAndInKeyOrder(handled);
    }

    @Test
    @Tag("slow")
    void clientsThatHearOfAnExpansionLateNeitherSendNorReadOutOfOrder() throws IOException {
        try (ProcessCluster cluster =
                        ProcessCluster.builder().shards(2).replicas(1).proxies().start();
                KeelClient direct =
                        KeelClient.connect(cluster.activeNameserver().setting("listen"))) {
            String topic = new Orders(cluster.client(), 2).topic;
            Producer late = cluster.client().producer().sendTimeout(PATIENCE).build();
            Producer informed = direct.producer().sendTimeout(PATIENCE).build();
            Reader reader = cluster.client().reader().subscribe(topic).build();
            send(late, topic, KEYS);
            cluster.network().isolateFromClients(cluster.activeNameserver());
            direct.admin().expandTopic(topic, 3);
            send(informed, topic, KEYS);

            List<CompletableFuture<Receipt>> refused = Stream.generate(() -> late.send(next(topic)))
                    .limit(3 * KEYS)
                    .toList();
            CompletableFuture<Receipt> chosen = late.send(Message.to(topic)
                    .queue(1)
                    .key("chosen")
                    .body(Integer.toString(sent.getAndIncrement()))
                    .build());
            List<ReceivedMessage> read = new ArrayList<>(reader.poll(Duration.ofSeconds(1)));
            assertThat(refused).noneMatch(CompletableFuture::isDone);
            cluster.network().heal();
            late.flush();

            assertThat(chosen.join().queue()).isEqualTo(1);
            assertThat(refused).extracting(send -> send.join().queue()).contains(2);
            pollUntil(reader, read, () -> read.size() >= sent.get());
            assertWholeAndInKeyOrder(read);
        }
    }

    @Test
    @Tag("slow")
    void theFencesOutliveTheirMasterAndASlaveNamesThem(@TempDir Path directory) throws IOException {
        try (LocalCluster cluster =
                LocalCluster.in(directory).set("store.segment-size", "8MiB").start()) {
            KeelClient client = cluster.client();
            String topic = new Orders(client, 2).topic;
            Producer producer = client.producer().sendTimeout(PATIENCE).build();
            send(producer, topic, 1_000);
            client.admin().expandTopic(topic, 3);
            send(producer, topic, KEYS);
            String first = cluster.master("s1");
            cluster.stopBroker(first);
            send(producer, topic, KEYS);
            cluster.startBroker(first);
            cluster.awaitInSync();

            try (Reader reader = client.reader()
                    .subscribe(topic)
                    .maxMessages(7)
                    .replicaPolicy(ReplicaPolicy.SLAVE_ONLY)
                    .until(Start.latest())
                    .build()) {
                assertWholeAndInKeyOrder(pollToEnd(reader));
            }
        }
    }

    @Test
    @Tag("slow")
    void aShardThatIsDownHoldsUpOnlyItsOwnKeys(@TempDir Path directory) throws IOException {
        try (LocalCluster cluster = LocalCluster.in(directory)
                .shards(2)
                .replicas(1)
                .set("store.segment-size", "8MiB")
                .start()) {
            KeelClient client = cluster.client();
            String topic = new Orders(client, 2).topic;
            Producer producer = client.producer().build();
            send(producer, topic, KEYS);
            client.admin().expandTopic(topic, 8);
            send(producer, topic, KEYS);
            List<QueueOffsets> queues = client.admin().offsets(topic);
            String down = queues.getFirst().shard();
            String broker = cluster.master(down);
            cluster.stopBroker(broker);
            eventually()
                    .until(() ->
                            client.admin().clusterStatus().shards().stream().anyMatch(shard -> shard.master() == null));
            Message toTheOtherShard = Message.to(topic)
                    .queue(1)
                    .key("chosen")
                    .body(Integer.toString(sent.getAndIncrement()))
                    .build();
            client.producer()
                    .sendTimeout(PATIENCE)
                    .build()
                    .send(toTheOtherShard)
                    .join();
            long free = 1
                    + queues.stream()
                            .filter(queue ->
                                    queue.queue() % 2 == 1 && !queue.shard().equals(down))
                            .mapToLong(QueueOffsets::end)
                            .sum();

            try (Consumer _ = client.consumer(topic).subscribe(topic).start(handled::add)) {
                eventually().until(() -> handled.size() >= free);
                assertThat(handled).allMatch(message -> message.queue() % 2 == 1);
                cluster.startBroker(broker);
                eventually().until(() -> handled.size() >= sent.get());
            }
            assertWholeAndInKeyOrder(handled);
        }
    }

    @Test
    void seekingQueueByQueueKeepsTheOrder() {
        String topic = new Orders(keel, 1).topic;
        try (Producer producer = keel.producer().build()) {
            send(producer, topic, KEYS);
            keel.admin().expandTopic(topic, 2);
            send(producer, topic, KEYS);
        }
        try (Reader reader =
                keel.reader().subscribe(topic).until(Start.latest()).build()) {
            pollToEnd(reader);
            reader.seek(new TopicQueue(topic, 1), 0);
            // A round trip, in which the reader may find that the other queue is at its end.
            keel.admin().offsets(topic);
            reader.seek(new TopicQueue(topic, 0), 0);

            assertWholeAndInKeyOrder(pollToEnd(reader));
        }
    }

    @Test
    void aMemberThatCommitsItsMessagesOffsetsAlsoPassesTheFilteredOnesAfterThem() {
        Orders orders = new Orders(keel, 1).send(10);
        try (PollingConsumer member =
                member(orders.topic).tags("tag-3").until(Start.latest()).startPolling()) {
            assertThat(numbers(pollToEnd(member))).containsExactly(3);
            member.commit(Map.of(orders.queue(0), 4L));

            eventually()
                    .until(() -> keel.admin()
                                    .describeGroup(orders.topic)
                                    .queues()
                                    .getFirst()
                                    .offset()
                            == 10);
        }
    }

    private void awaitMoreSends() {
        int before = sent.get();
        eventually().until(() -> sent.get() > before + 1_000);
    }

    private void send(Producer producer, String topic, int count) {
        Stream.generate(() -> producer.send(next(topic))).limit(count).toList().forEach(CompletableFuture::join);
    }

    private Message next(String topic) {
        int number = sent.getAndIncrement();
        return Message.to(topic)
                .key("k-" + number % KEYS)
                .tag("wanted")
                .body(Integer.toString(number))
                .build();
    }

    private void assertWholeAndInKeyOrder(Collection<ReceivedMessage> messages) {
        assertThat(numbers(messages).stream().sorted().toList()).isEqualTo(range(0, sent.get()));
        messages.stream()
                .collect(Collectors.groupingBy(ReceivedMessage::keyText))
                .forEach((key, ofKey) -> assertThat(numbers(ofKey)).as(key).isSorted());
    }

    private Consumer.Builder member(String topic) {
        return keel.consumer(topic).subscribe(topic).sessionTimeout(PATIENCE);
    }
}
