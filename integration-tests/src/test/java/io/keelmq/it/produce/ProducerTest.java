package io.keelmq.it.produce;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.BufferFullException;
import io.keelmq.client.ClosedException;
import io.keelmq.client.Compression;
import io.keelmq.client.Durability;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelClient;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.MessageTooLargeException;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.Receipt;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.client.UnknownTopicException;
import io.keelmq.it.cluster.SharedCluster;
import io.keelmq.proto.batch.Partitioner;
import io.keelmq.proto.wire.Limits;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProducerTest {
    private static final AtomicInteger TOPICS = new AtomicInteger();

    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster();

    private final KeelClient keel = CLUSTER.client();

    @ParameterizedTest
    @CsvSource({
        "MEMORY,NONE,4",
        "SAFE,NONE,16",
        "DISK,NONE,16",
        "SAFE,LZ4,16",
        "SAFE,ZSTD,16",
        "SAFE,GZIP,16",
        "SAFE,SNAPPY,16",
        "SAFE,NONE,20000"
    })
    void everyMessageIsWhereItsReceiptSays(Durability durability, Compression compression, int queues) {
        String topic = newTopic(queues);
        IntFunction<Message> nth = n -> Message.to(topic)
                .key("key-" + n)
                .tag("tag-" + n % 3)
                .header("n", Integer.toString(n))
                .body(("body " + n).repeat(n % 50))
                .build();
        List<Receipt> receipts;
        try (Producer producer =
                keel.producer().durability(durability).compression(compression).build()) {
            receipts = sendAll(producer, 5_000, nth);
        }

        Map<Receipt, ReceivedMessage> stored = read(topic, receipts.size());
        for (int n = 0; n < receipts.size(); n++) {
            Message sent = nth.apply(n);
            ReceivedMessage got = stored.get(receipts.get(n));
            assertThat(got.queue()).isEqualTo(Partitioner.queueFor(sent.key(), queues));
            assertThat(got.key()).isEqualTo(sent.key());
            assertThat(got.tag()).isEqualTo(sent.tag());
            assertThat(got.headers().get("n")).isEqualTo(sent.headers().get("n"));
            assertThat(got.body()).isEqualTo(sent.body());
        }
    }

    @Test
    void threadsShareASmallBufferAndMayReuseTheirArrays() {
        String topic = newTopic(4);
        Map<Receipt, Integer> numbers = new ConcurrentHashMap<>();
        try (Producer producer = keel.producer().bufferBytes(64 << 10).build();
                ExecutorService threads = Executors.newFixedThreadPool(4)) {
            IntStream.range(0, 4)
                    .forEach(queue -> threads.execute(() -> {
                        ByteBuffer reused = ByteBuffer.allocate(500);
                        for (int n = 0; n < 1_000; n++) {
                            int number = n;
                            byte[] body = reused.putInt(0, n).array();
                            var _ = producer.send(Message.to(topic)
                                            .queue(queue)
                                            .body(body)
                                            .build())
                                    .thenAccept(receipt -> numbers.put(receipt, number));
                        }
                    }));
        }

        assertThat(numbers).hasSize(4_000);
        read(topic, 4_000)
                .forEach((place, message) -> assertThat(
                                ByteBuffer.wrap(message.body()).getInt())
                        .isEqualTo(numbers.get(place))
                        .isEqualTo(place.offset()));
    }

    @Test
    void aFewUnkeyedMessagesAreSpreadOverEveryQueue() {
        String topic = newTopic(8);
        try (Producer producer = keel.producer().build()) {
            assertThat(sendAll(producer, 40, _ -> Message.to(topic).build()).stream()
                            .map(Receipt::queue)
                            .distinct())
                    .hasSize(8);
        }
    }

    @Test
    void oneProducerReachesManyTopics() {
        Map<String, Integer> topics = new HashMap<>();
        IntStream.range(0, 2_500).forEach(n -> topics.put("many-" + n, 1));
        keel.admin().createTopics(topics);
        try (Producer producer = keel.producer().build()) {
            List<Receipt> receipts = sendAll(
                    producer, 5_000, n -> Message.to("many-" + n % 2_500).build());
            assertThat(receipts)
                    .isEqualTo(IntStream.range(0, 5_000)
                            .mapToObj(n -> new Receipt("many-" + n % 2_500, 0, n / 2_500))
                            .toList());
        }
    }

    @Test
    void theLargestMessagePassesASmallerBufferAndOneByteMoreIsRefused() {
        String topic = newTopic(1);
        try (Producer producer = keel.producer().bufferBytes(1 << 20).build()) {
            Message.Builder largest = Message.to(topic).body(new byte[4 << 20]);
            Receipt receipt = producer.send(largest.build()).join();
            assertThat(read(topic, 1).get(receipt).body()).hasSize(4 << 20);

            assertRefused(producer.send(largest.key("k").build()), MessageTooLargeException.class, "4194305 bytes");

            Message.Builder labelled = Message.to(topic);
            for (int i = 0; i < Limits.MAX_MESSAGE_HEADERS; i++) {
                labelled.header("h" + i, "");
            }
            producer.send(labelled.build()).join();
            assertRefused(
                    producer.send(labelled.header("h", "").build()), MessageTooLargeException.class, "1001 headers");
        }
    }

    @Test
    void aBadDestinationFailsOnlyItsOwnMessage() {
        String topic = newTopic(2);
        try (Producer producer = keel.producer().sendTimeout(Duration.ofDays(1)).build()) {
            CompletableFuture<Receipt> noQueue =
                    producer.send(Message.to(topic).queue(2).build());
            CompletableFuture<Receipt> good =
                    producer.send(Message.to(topic).queue(1).build());

            assertRefused(noQueue, InvalidRequestException.class, "no queue 2");
            assertRefused(producer.send(Message.to("missing").build()), UnknownTopicException.class, "'missing'");
            assertRefused(producer.send(Message.to("a/b").build()), InvalidRequestException.class, "'a/b'");
            assertThat(good.join()).isEqualTo(new Receipt(topic, 1, 0));
        }
    }

    @Test
    void aProducerFollowsATopicThroughExpansionDeletionAndRecreation() {
        String topic = newTopic(1);
        try (Producer producer = keel.producer().build()) {
            Message first = Message.to(topic).queue(0).build();
            producer.send(first).join();
            keel.admin().expandTopic(topic, 6);
            assertThat(producer.send(Message.to(topic).queue(5).build()).join()).isEqualTo(new Receipt(topic, 5, 0));

            keel.admin().deleteTopic(topic);
            assertRefused(producer.send(first), UnknownTopicException.class, topic);
            keel.admin().createTopic(topic, 1);
            assertThat(producer.send(first).join()).isEqualTo(new Receipt(topic, 0, 0));
        }
    }

    @Test
    @Tag("slow")
    void aBlockedCallbackFillsTheBufferButStopsNoOtherProducer() {
        String topic = newTopic(1);
        Message large = Message.to(topic).body(new byte[40 << 10]).build();
        CompletableFuture<Void> release = new CompletableFuture<>();
        try (Producer blocked = keel.producer()
                        .bufferBytes(64 << 10)
                        .sendTimeout(Duration.ofSeconds(3))
                        .build();
                Producer other = keel.producer().build()) {
            try {
                blockCallbackThread(blocked, large, release);
                assertThatThrownBy(blocked.send(large)::join).hasCauseInstanceOf(BufferFullException.class);
                assertThat(other.send(large).join().topic()).isEqualTo(topic);
            } finally {
                release.complete(null);
            }
        }
    }

    @Test
    void aCallbackMaySendMoreThanTheBufferHoldsAndThenCloseTheProducer() {
        String topic = newTopic(1);
        Message large = Message.to(topic).body(new byte[40 << 10]).build();
        Producer producer = keel.producer().bufferBytes(64 << 10).build();
        CompletableFuture<Receipt> last = producer.send(large).thenCompose(_ -> {
            var _ = producer.send(large);
            CompletableFuture<Receipt> third = producer.send(large);
            producer.close();
            return third;
        });
        assertThat(last.join().offset()).isEqualTo(2);
    }

    @Test
    void closingTheClientDrainsItsProducersWhoseMetricsCountEveryMessage() {
        String topic = newTopic(4);
        SimpleMeterRegistry registry = new SimpleMeterRegistry();
        List<CompletableFuture<Receipt>> sends = new ArrayList<>();
        Producer producer;
        try (KeelClient brief = KeelClient.builder(CLUSTER.nameserverAddress())
                .meterRegistry(registry)
                .connect()) {
            producer = brief.producer().build();
            for (int n = 0; n < 1_000; n++) {
                sends.add(producer.send(Message.to(topic).body("m").build()));
            }
        }

        assertThat(sends).allMatch(send -> send.state() == CompletableFuture.State.SUCCESS);
        assertThat(registry.counter("keelmq.client.send.messages", "outcome", "stored")
                        .count())
                .isEqualTo(1_000);
        assertRefused(producer.send(Message.to(topic).build()), ClosedException.class, "closed");
    }

    /** A callback runs on the sender's own thread if the future is complete already, so this may take several tries. */
    private static void blockCallbackThread(Producer producer, Message message, CompletableFuture<Void> release) {
        Thread sender = Thread.currentThread();
        CompletableFuture<Thread> ranOn = new CompletableFuture<>();
        var _ = producer.send(message).whenComplete((_, _) -> {
            ranOn.complete(Thread.currentThread());
            if (!Thread.currentThread().equals(sender)) {
                release.join();
            }
        });
        if (ranOn.join().equals(sender)) {
            blockCallbackThread(producer, message, release);
        }
    }

    private static void assertRefused(CompletableFuture<?> send, Class<? extends KeelException> type, String text) {
        assertThatThrownBy(send::join).cause().hasMessageContaining(text).isInstanceOfSatisfying(type, failure -> {
            assertThat(failure.isRetriable()).isFalse();
            assertThat(failure.mayBeStored()).isFalse();
        });
    }

    private String newTopic(int queues) {
        return keel.admin()
                .createTopic("topic-" + TOPICS.incrementAndGet(), queues)
                .name();
    }

    private static List<Receipt> sendAll(Producer producer, int count, IntFunction<Message> nth) {
        List<CompletableFuture<Receipt>> sends =
                IntStream.range(0, count).mapToObj(nth).map(producer::send).toList();
        producer.flush();
        assertThat(sends).allMatch(CompletableFuture::isDone);
        return sends.stream().map(CompletableFuture::join).toList();
    }

    /** It counts, and does not read to the end, because a MEMORY send is acknowledged before it can be seen. */
    private Map<Receipt, ReceivedMessage> read(String topic, int count) {
        Map<Receipt, ReceivedMessage> stored = new HashMap<>();
        try (Reader reader =
                keel.reader().subscribe(topic).startFrom(Start.earliest()).build()) {
            while (stored.size() < count) {
                reader.poll(Duration.ofSeconds(1))
                        .forEach(message -> stored.put(new Receipt(topic, message.queue(), message.offset()), message));
            }
        }
        assertThat(stored).hasSize(count);
        return stored;
    }
}
