package io.keelmq.it.consume;

import static io.keelmq.client.ReplicaSwitch.Reason.LAGGING;
import static io.keelmq.client.ReplicaSwitch.Reason.SEEK;
import static io.keelmq.it.consume.Orders.MOMENT;
import static io.keelmq.it.consume.Orders.PATIENCE;
import static io.keelmq.it.consume.Orders.assertExactly;
import static io.keelmq.it.consume.Orders.eventually;
import static io.keelmq.it.consume.Orders.numbers;
import static io.keelmq.it.consume.Orders.poll;
import static io.keelmq.it.consume.Orders.pollToEnd;
import static io.keelmq.it.consume.Orders.range;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.ClosedException;
import io.keelmq.client.Compression;
import io.keelmq.client.Gap;
import io.keelmq.client.GapException;
import io.keelmq.client.GapPolicy;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.ReplicaSwitch;
import io.keelmq.client.Start;
import io.keelmq.client.UnknownTopicException;
import io.keelmq.it.cluster.SharedCluster;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ReaderTest {
    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster();

    private final KeelClient keel = CLUSTER.client();

    @ParameterizedTest
    @EnumSource
    void aMessageArrivesAsItWasSent(Compression compression) {
        Orders orders = new Orders(keel, 1);
        String body = "größe ".repeat(500);
        try (Producer producer = keel.producer().compression(compression).build();
                Reader reader = keel.reader().subscribe(orders.topic).build()) {
            producer.send(Message.to(orders.topic)
                            .key("k")
                            .tag("paid")
                            .header("h", "v")
                            .body(body)
                            .build())
                    .join();

            ReceivedMessage message = poll(reader, 1).getFirst();
            assertThat(List.of(message.keyText(), message.tag(), message.bodyText()))
                    .containsExactly("k", "paid", body);
            assertThat(message.headers()).containsOnlyKeys("h").containsEntry("h", "v".getBytes(UTF_8));
            assertThat(message.servedBy()).endsWith("-a");
        }
    }

    @Test
    void startAndEndAreFixedByTheTimeBuildReturns() {
        Orders orders = new Orders(keel, 4).send(40);
        try (Reader past = keel.reader()
                        .subscribe(orders.topic)
                        .until(Start.latest())
                        .build();
                Reader future = keel.reader()
                        .subscribe(orders.topic)
                        .startFrom(Start.latest())
                        .build()) {
            orders.send(40);

            assertExactly(pollToEnd(past), 40);
            assertThat(numbers(poll(future, 40))).containsExactlyInAnyOrderElementsOf(range(40, 80));
        }
    }

    @Test
    void seeksByOffsetAndByTime() {
        Orders orders = new Orders(keel, 1).send(10);
        Instant between = Instant.now().plusMillis(5);
        eventually().until(() -> Instant.now().isAfter(between.plusMillis(5)));
        orders.send(10);
        try (Reader reader =
                keel.reader().assign(orders.queue(0), 17).maxMessages(1).build()) {
            assertThat(numbers(poll(reader, 1))).containsExactly(17);
            assertThat(reader.positions()).isEqualTo(Map.of(orders.queue(0), 18L));

            reader.seek(orders.queue(0), 3);
            assertThat(numbers(poll(reader, 2))).containsExactly(3, 4);

            reader.seek(Start.at(between));
            assertThat(numbers(poll(reader, 10))).isEqualTo(range(10, 20));
        }
    }

    @Test
    void aTagFilterIsExactAndStillReachesTheEnd() {
        Orders orders = new Orders(keel, 3).send(300);
        for (int i = 0; i < 5; i++) {
            orders.send(1);
        }
        try (Reader reader = keel.reader()
                .subscribe(orders.topic)
                .tags("tag-7", "tag-8")
                .until(Start.latest())
                .build()) {
            assertThat(numbers(pollToEnd(reader))).containsExactlyInAnyOrder(7, 8, 107, 108, 207, 208);
            assertThat(reader.position(orders.queue(0))).isEqualTo(102);
        }
    }

    @Test
    void followsNewTopicsAndNewQueuesFromTheirBeginning() {
        try (Reader reader = keel.reader()
                        .subscribePrefix("shop.")
                        .startFrom(Start.latest())
                        .build();
                Producer producer = keel.producer().build()) {
            Orders orders = new Orders(keel, "shop.orders", 2).send(10);
            assertExactly(poll(reader, 10), 10);

            keel.admin().expandTopic(orders.topic, 5);
            eventually()
                    .ignoreExceptions()
                    .until(() -> producer.send(Message.to(orders.topic)
                                            .queue(4)
                                            .body("10")
                                            .build())
                                    .join()
                            != null);
            assertThat(poll(reader, 1)).extracting(ReceivedMessage::queue).containsExactly(4);
        }
    }

    @Test
    void aPausedQueueDoesNotStarveTheOthersOfASmallBuffer() {
        Orders orders = new Orders(keel, 4).send(2_000, 1_000);
        try (Reader reader =
                keel.reader().subscribe(orders.topic).bufferBytes(64 << 10).build()) {
            reader.pause(List.of(orders.queue(0)));
            List<ReceivedMessage> messages = poll(reader, 1_500);
            assertThat(messages).noneMatch(message -> message.queue() == 0);

            reader.resume(List.of(orders.queue(0)));
            messages.addAll(poll(reader, 500));
            assertExactly(messages, 2_000);
        }
    }

    @Test
    void aLaggingQueueMovesToTheSlaveAndBackUnlessThePolicyPinsIt() {
        Orders orders = new Orders(keel, 1);
        for (int i = 0; i < 20; i++) {
            orders.send(100, 1_000);
        }
        List<ReplicaSwitch> switches = new CopyOnWriteArrayList<>();
        Reader.Builder lagging = keel.reader().subscribe(orders.topic).lagThresholdBytes(500_000);
        try (Reader master = lagging.replicaPolicy(ReplicaPolicy.MASTER_ONLY).build();
                Reader slave = lagging.replicaPolicy(ReplicaPolicy.SLAVE_ONLY).build();
                Reader automatic = lagging.replicaPolicy(ReplicaPolicy.AUTOMATIC)
                        .onReplicaSwitch(switches::add)
                        .build()) {
            List<ReceivedMessage> messages = poll(automatic, 2_000);
            eventually().until(() -> switches.size() == 2);
            orders.send(1);
            messages.addAll(poll(automatic, 1));

            assertExactly(messages, 2_001);
            assertThat(messages.getFirst().servedBy()).endsWith("-b");
            assertThat(messages.getLast().servedBy()).endsWith("-a");
            assertThat(switches)
                    .extracting(ReplicaSwitch::reason)
                    .containsExactly(ReplicaSwitch.Reason.LAGGING, ReplicaSwitch.Reason.CAUGHT_UP);
            assertThat(automatic.replicaSwitches()).containsEntry(ReplicaSwitch.Reason.LAGGING, 1L);
            assertThat(poll(master, 2_001))
                    .allMatch(message -> message.servedBy().endsWith("-a"));
            assertThat(poll(slave, 2_001))
                    .allMatch(message -> message.servedBy().endsWith("-b"));
        }
    }

    @Test
    void aSeekForwardLeavesTheSlaveAndOnlyAQueueThatStillLagsReturnsThere() {
        Orders orders = new Orders(keel, 1);
        for (int i = 0; i < 20; i++) {
            orders.send(100, 1_000);
        }
        List<ReplicaSwitch.Reason> reasons = new CopyOnWriteArrayList<>();
        // The small buffer keeps the reader from catching up by itself.
        try (Reader reader = keel.reader()
                .subscribe(orders.topic)
                .lagThresholdBytes(500_000)
                .bufferBytes(64 << 10)
                .maxMessages(1)
                .onReplicaSwitch(move -> reasons.add(move.reason()))
                .build()) {
            assertNext(reader, 0, "-b");
            assertThat(reasons).containsExactly(LAGGING);

            reader.seek(orders.queue(0), 1_050);
            assertNext(reader, 1_050, "-b");
            reader.seek(orders.queue(0), 150);
            assertNext(reader, 150, "-b");
            assertThat(reasons).containsExactly(LAGGING, SEEK, LAGGING);

            reader.seek(Start.latest());
            orders.send(3);
            assertNext(reader, 2_000, "-a");
            assertThat(reasons).containsExactly(LAGGING, SEEK, LAGGING, SEEK);

            reader.seek(orders.queue(0), 7);
            assertNext(reader, 7, "-b");
            assertThat(numbers(poll(reader, 1_993))).isEqualTo(range(10, 2_003));
        }
    }

    private static void assertNext(Reader reader, int first, String brokerSuffix) {
        List<ReceivedMessage> messages = poll(reader, 3);
        assertThat(numbers(messages)).isEqualTo(range(first, first + 3));
        assertThat(messages).allMatch(message -> message.servedBy().endsWith(brokerSuffix));
    }

    @Test
    void aQueueTooManyMessagesBehindIsReadFromTheSlave() {
        Orders orders = new Orders(keel, 1).send(100);
        Reader.Builder builder = keel.reader().subscribe(orders.topic);
        try (Reader within = builder.lagThresholdMessages(100).build();
                Reader beyond = builder.lagThresholdMessages(99).build()) {
            assertThat(poll(within, 100)).allMatch(message -> message.servedBy().endsWith("-a"));
            List<ReceivedMessage> messages = poll(beyond, 100);
            eventually().until(() -> beyond.replicaSwitches().get(ReplicaSwitch.Reason.CAUGHT_UP) > 0);

            assertExactly(messages, 100);
            assertThat(beyond.replicaSwitches().get(ReplicaSwitch.Reason.LAGGING))
                    .isPositive();
        }
    }

    @Test
    void anOffsetPastTheEndIsToldAsATruncation() {
        Orders orders = new Orders(keel, 1).send(5);
        try (Reader reader = keel.reader()
                .assign(orders.queue(0), 99)
                .gapPolicy(GapPolicy.STOP)
                .build()) {
            assertThatThrownBy(() -> poll(reader, 1)).isInstanceOfSatisfying(GapException.class, e -> {
                assertThat(e.gap().reason()).isEqualTo(Gap.Reason.TRUNCATED);
                assertThat(e.gap().resumeOffset()).isEqualTo(5);
            });
            assertThatThrownBy(() -> reader.poll(MOMENT)).isInstanceOf(GapException.class);

            reader.seek(orders.queue(0), 4);
            assertThat(numbers(poll(reader, 1))).containsExactly(4);
        }
    }

    @Test
    void missingTopicsAndQueuesAreNamed() {
        Orders orders = new Orders(keel, 2);
        assertThatThrownBy(() -> keel.reader().subscribe("absent").build())
                .isInstanceOf(UnknownTopicException.class)
                .hasMessageContaining("absent");
        assertThatThrownBy(() -> keel.reader().assign(orders.queue(2)).build())
                .isInstanceOf(InvalidRequestException.class)
                .hasMessageContaining("no queue 2");
        try (Reader reader = keel.reader().subscribe(orders.topic).build()) {
            keel.admin().deleteTopic(orders.topic);
            assertThatThrownBy(() -> poll(reader, 1)).isInstanceOf(UnknownTopicException.class);
            assertThat(reader.positions()).isEmpty();
        }
    }

    @Test
    void closingEndsAWaitingPoll() throws Exception {
        Reader reader = keel.reader().subscribe(new Orders(keel, 1).topic).build();
        CompletableFuture<List<ReceivedMessage>> polled = new CompletableFuture<>();
        Thread poller = Thread.ofPlatform().start(() -> polled.complete(reader.poll(Duration.ofDays(1))));
        eventually().until(() -> poller.getState() == Thread.State.TIMED_WAITING);

        reader.close();

        assertThat(polled).succeedsWithin(PATIENCE).isEqualTo(List.of());
        assertThatThrownBy(() -> reader.poll(MOMENT)).isInstanceOf(ClosedException.class);
    }
}
