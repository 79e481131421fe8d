package io.keelmq.it.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.Consumer;
import io.keelmq.client.KeelClient;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Retention;
import io.keelmq.client.ScheduleOutcome;
import io.keelmq.client.Start;
import io.keelmq.client.Transaction;
import io.keelmq.client.TransactionAbortedException;
import io.keelmq.client.TransactionUnknownException;
import io.keelmq.client.UnavailableException;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What becomes of a client's calls while it does not hear from a server. */
@Tag("slow")
class CutOffClientTest {
    private static final Duration SHORT = Duration.ofSeconds(1);
    private static ProcessCluster cluster;

    private final KeelClient keel = cluster.client();
    private final Producer producer = keel.producer().build();

    @BeforeAll
    static void start() {
        cluster = ProcessCluster.builder().shards(2).replicas(1).proxies().start();
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @AfterEach
    void heal() {
        cluster.network().heal();
        producer.close();
    }

    @Test
    void aTransactionThatNamesOnlyItsLastMessageDoesNotRepeatAnUnknownOne() {
        keel.admin().createTopic("polled", 1);
        send("polled", 2);
        try (PollingConsumer consumer = member("polled").startPolling()) {
            ReceivedMessage second = pollUpTo(consumer, 1).getLast();
            assertThatThrownBy(() -> consumeUnheard(second)).isInstanceOf(TransactionUnknownException.class);

            send("polled", 2);
            List<ReceivedMessage> again = pollUpTo(consumer, 3);
            assertThat(again).hasSize(4);
            assertThatThrownBy(() -> consume(producer, again.getLast()))
                    .isInstanceOf(TransactionAbortedException.class)
                    .hasMessageContaining("already consumed");

            List<ReceivedMessage> rest = pollUpTo(consumer, 3);
            assertThat(rest).extracting(ReceivedMessage::offset).containsExactly(2L, 3L);
            consume(producer, rest.getLast());
        }
    }

    @Test
    void aMessageThatAnUnknownTransactionConsumedIsNoDeadLetter() {
        keel.admin().createTopic("handled", 1);
        send("handled", 2);
        AtomicInteger commits = new AtomicInteger();
        try (Consumer _ = member("handled").maxAttempts(2).start(message -> {
            if (message.offset() == 0) {
                if (message.attempt() == 1) {
                    consumeUnheard(message);
                }
                throw new IllegalStateException("its work is done already");
            }
            consume(producer, message);
            commits.incrementAndGet();
        })) {
            patiently().until(() -> commits.get() == 1);
        }
        assertThat(keel.admin().describeGroup("handled").deadLetters()).isZero();
    }

    @Test
    void aCancellationDoesNotMissAShardThatItsClientHasYetToHearOf() {
        Node nameserver = cluster.activeNameserver();
        keel.admin().createTopic("timeouts", 1);
        try (KeelClient behind = KeelClient.builder(nameserver.address())
                        .requestTimeout(SHORT.multipliedBy(2))
                        .connect();
                KeelClient direct = KeelClient.connect(nameserver.setting("listen"));
                Producer scheduler = direct.producer().build()) {
            patiently()
                    .ignoreException(UnavailableException.class)
                    .until(() -> behind.schedules().count("timeouts") == 0);
            cluster.network().isolateFromClients(nameserver);
            direct.admin().expandTopic("timeouts", 2);
            assertThat(direct.admin().offsets("timeouts"))
                    .extracting(QueueOffsets::shard)
                    .doesNotHaveDuplicates();
            scheduler
                    .send(Message.to("timeouts")
                            .queue(1)
                            .deliverAfter(Duration.ofDays(1))
                            .scheduleId("o-17")
                            .build())
                    .join();

            assertThatThrownBy(() -> behind.schedules().cancel("timeouts", "o-17"))
                    .isInstanceOf(UnavailableException.class);

            cluster.network().heal();
            patiently()
                    .ignoreException(UnavailableException.class)
                    .untilAsserted(() -> assertThat(behind.schedules().cancel("timeouts", "o-17"))
                            .isEqualTo(ScheduleOutcome.DONE));
        }
    }

    /** The broker commits the transaction, and its answers are held back. */
    private void consumeUnheard(ReceivedMessage message) {
        String topic = message.topic();
        String shard = keel.admin().offsets(topic).getFirst().shard();
        try (Producer impatient = keel.producer().sendTimeout(SHORT).build()) {
            openSession(impatient, shard, topic + "-results");
            cluster.network().blockToClients(cluster.master(shard));
            consume(impatient, message);
        } finally {
            cluster.network().heal();
            patiently()
                    .until(() -> keel.admin()
                                    .describeGroup(topic)
                                    .queues()
                                    .getFirst()
                                    .offset()
                            > message.offset());
        }
    }

    /** A producer's first transaction on a shard needs answers before it can be sent. */
    private void openSession(Producer opener, String shard, String topic) {
        keel.admin().createTopic(topic, 1, Retention.DEFAULT, List.of(shard));
        patiently().ignoreExceptionsInstanceOf(KeelException.class).untilAsserted(() -> {
            try (Transaction transaction = opener.beginTransaction()) {
                transaction.send(Message.to(topic).build());
                transaction.commit();
            }
        });
    }

    private static void consume(Producer producer, ReceivedMessage message) {
        try (Transaction transaction = producer.beginTransaction()) {
            transaction.consumed(message);
            transaction.commit();
        }
    }

    /** The group is named after its topic. */
    private Consumer.Builder member(String topic) {
        return keel.consumer(topic).subscribe(topic).startFrom(Start.earliest());
    }

    private void send(String topic, int count) {
        for (int i = 0; i < count; i++) {
            producer.send(Message.to(topic).build()).join();
        }
    }

    private static List<ReceivedMessage> pollUpTo(PollingConsumer consumer, long offset) {
        List<ReceivedMessage> messages = new ArrayList<>();
        patiently().until(() -> {
            messages.addAll(consumer.poll(Duration.ofMillis(50)));
            return !messages.isEmpty() && messages.getLast().offset() == offset;
        });
        return messages;
    }

    private static ConditionFactory patiently() {
        return await().atMost(ProcessCluster.PATIENCE).pollInSameThread().pollDelay(Duration.ZERO);
    }
}
