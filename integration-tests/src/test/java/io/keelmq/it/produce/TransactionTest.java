package io.keelmq.it.produce;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.Admin;
import io.keelmq.client.ClosedException;
import io.keelmq.client.Compression;
import io.keelmq.client.Consumer;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.MessageSource;
import io.keelmq.client.MessageTooLargeException;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.Transaction;
import io.keelmq.client.TransactionAbortedException;
import io.keelmq.client.UnknownTopicException;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.SharedCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The SDK's transactions. Queue 0 of each topic is on one shard, and queue 1 on the other. */
class TransactionTest {
    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster();

    private static final AtomicInteger NAMES = new AtomicInteger();

    private final KeelClient keel = CLUSTER.client();
    private final Admin admin = keel.admin();
    private final String in = "in-" + NAMES.incrementAndGet();
    private final String out = "out-" + NAMES.get();
    private final String group = "group-" + NAMES.get();
    private final Producer producer =
            keel.producer().compression(Compression.LZ4).build();

    @BeforeEach
    void createTopics() {
        admin.createTopic(in, 1);
        admin.createTopic(out, 2);
        assertThat(admin.offsets(out)).extracting(QueueOffsets::shard).doesNotHaveDuplicates();
    }

    @AfterEach
    void closeProducer() {
        producer.close();
    }

    @Test
    void whatIsCommittedIsReadAndWhatIsClosedIsNot() {
        try (Transaction across = producer.beginTransaction();
                Transaction abandoned = producer.beginTransaction();
                Transaction single = producer.beginTransaction()) {
            toBothShards(across, "a");
            toBothShards(abandoned, "b");
            single.send(Message.to(out).body("c").build());
            single.send(Message.to(out).body("d").build());
            across.commit();
            single.commit();
            assertThatThrownBy(() -> single.send(Message.to(out).build())).isInstanceOf(ClosedException.class);
        }

        assertThat(stored()).containsExactlyInAnyOrder("a0", "a1", "c", "d");
        assertThat(admin.listTransactions()).isEmpty();
    }

    @Test
    void aRefusalOnOneShardAbortsWhatTheOtherHasStored() {
        Transaction transaction = producer.beginTransaction();
        transaction.send(Message.to(out).queue(0).body("stored first").build());
        transaction.send(Message.to(out).queue(1).body(new byte[5 << 20]).build());

        assertThatThrownBy(transaction::commit)
                .isInstanceOf(TransactionAbortedException.class)
                .hasMessageContaining("too large");

        producer.send(Message.to(out).queue(0).body("later").build()).join();
        patiently().untilAsserted(() -> assertThat(stored()).containsExactly("later"));
        assertThat(admin.offsets(out).getFirst().end())
                .as("the aborted message, its marker and the later one")
                .isEqualTo(3);
        assertThat(admin.getMessage(out, 0, 0)).isEmpty();
    }

    @Test
    void oneThatIsTooLargeOrTooLateStoresNothing() {
        Transaction large = producer.beginTransaction();
        Message megabyte = Message.to(out).queue(0).body(new byte[1 << 20]).build();
        IntStream.range(0, 9).forEach(_ -> large.send(megabyte));
        assertThatThrownBy(large::commit)
                .isInstanceOf(TransactionAbortedException.class)
                .hasCauseInstanceOf(MessageTooLargeException.class)
                .hasMessageContaining("8 MiB");

        Transaction scheduling = producer.beginTransaction();
        toBothShards(scheduling, "now");
        scheduling.send(Message.to(out).deliverAfter(Duration.ofMillis(1)).build());
        assertThatThrownBy(scheduling::commit)
                .isInstanceOf(TransactionAbortedException.class)
                .hasMessageContaining("schedule");

        Transaction late = producer.beginTransaction(Duration.ofMillis(1));
        toBothShards(late, "late");
        long sentNanos = System.nanoTime();
        patiently().until(() -> System.nanoTime() - sentNanos > 2_000_000);
        assertThatThrownBy(late::commit)
                .isInstanceOf(TransactionAbortedException.class)
                .hasMessageContaining("within 1 ms");

        assertThatThrownBy(() -> producer.beginTransaction(Duration.ofHours(1))).hasMessageContaining("15 minutes");
        assertThatThrownBy(() -> producer.outcomeOf("nonsense")).isInstanceOf(InvalidRequestException.class);
        assertThat(admin.offsets(out)).extracting(QueueOffsets::end).containsOnly(0L);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aHandlerIsCalledAgainUntilItsTransactionCommitsAndNeverAfter(boolean acrossShards) {
        send("forgets", "throws", "plain");
        List<String> calls = new CopyOnWriteArrayList<>();
        int nearQueue = admin.offsets(out).stream()
                .filter(queue ->
                        queue.shard().equals(admin.offsets(in).getFirst().shard()))
                .findFirst()
                .orElseThrow()
                .queue();

        try (Consumer _ = member().start(message -> {
            calls.add(message.bodyText());
            try (Transaction transaction = producer.beginTransaction()) {
                transaction.send(Message.to(out)
                        .queue(acrossShards ? 1 - nearQueue : nearQueue)
                        .body(message.body())
                        .build());
                transaction.consumed(message);
                if (!message.bodyText().equals("forgets") || message.attempt() > 1) {
                    transaction.commit();
                }
            }
            if (message.bodyText().equals("throws")) {
                throw new IllegalStateException("after the commit");
            }
        })) {
            patiently().until(() -> stored().size() >= 3);
        }

        assertThat(calls).containsExactly("forgets", "forgets", "throws", "plain");
        assertThat(stored()).containsExactly("forgets", "throws", "plain");
        assertThat(groupOffset()).isEqualTo(3);
    }

    @Test
    void aPollingConsumerGoesBackToAnAbortedMessageAndCommitsNothingPastIt() {
        send("a", "b");
        try (PollingConsumer consumer = member().startPolling()) {
            List<ReceivedMessage> first = poll(consumer, 2);
            try (Transaction aborted = producer.beginTransaction()) {
                aborted.consumed(first.get(0));
            }
            assertThatThrownBy(() -> copy(first.get(1)))
                    .isInstanceOf(TransactionAbortedException.class)
                    .hasMessageContaining("earlier message");
            consumer.commit();
            assertThat(groupOffset()).isZero();

            poll(consumer, 2).forEach(this::copy);
        }

        assertThat(stored()).containsExactlyInAnyOrder("a0", "a1", "b0", "b1");
        assertThat(groupOffset()).isEqualTo(2);
    }

    @Test
    void aMessageIsConsumedOnceThoughItIsDeliveredAgainOrToItsQueuesNextOwner() {
        send("a", "b");
        ReceivedMessage zombies;
        try (PollingConsumer consumer = member().startPolling()) {
            copy(poll(consumer, 2).getFirst());
            consumer.seek(new TopicQueue(in, 0), 0);
            ReceivedMessage again = poll(consumer, 2).getFirst();
            assertThatThrownBy(() -> copy(again))
                    .isInstanceOf(TransactionAbortedException.class)
                    .hasMessageContaining("already consumed");
            zombies = poll(consumer, 1).getFirst();
            assertThat(zombies.bodyText()).isEqualTo("b");
        }
        try (PollingConsumer successor = member().startPolling()) {
            ReceivedMessage own = poll(successor, 1).getFirst();
            assertThatThrownBy(() -> copy(zombies))
                    .isInstanceOf(TransactionAbortedException.class)
                    .hasMessageContaining("lost a queue");
            copy(own);
        }

        patiently().untilAsserted(() -> assertThat(stored()).containsExactlyInAnyOrder("a0", "a1", "b0", "b1"));
    }

    @Test
    void aRefusedSendHasTheWholePollDeliveredAgain() {
        IntStream.range(0, 2)
                .forEach(queue -> producer.send(
                                Message.to(out).queue(queue).body("m" + queue).build())
                        .join());
        try (PollingConsumer consumer = keel.consumer(group)
                        .subscribe(out)
                        .startFrom(Start.earliest())
                        .startPolling();
                Transaction transaction = producer.beginTransaction()) {
            ReceivedMessage first = poll(consumer, 2).getFirst();
            transaction.send(Message.to("missing").build());
            transaction.consumed(first);
            assertThatThrownBy(transaction::commit).hasCauseInstanceOf(UnknownTopicException.class);

            assertThat(poll(consumer, 2)).extracting(ReceivedMessage::bodyText).containsExactlyInAnyOrder("m0", "m1");
        }
    }

    @Test
    void aCommitAfterAnAbortPassesNothingOfThePoll() {
        IntStream.range(0, 4)
                .forEach(i -> producer.send(
                                Message.to(out).queue(i % 2).body("m" + i).build())
                        .join());
        try (PollingConsumer consumer =
                keel.consumer(group).subscribe(out).startFrom(Start.earliest()).startPolling()) {
            try (Transaction aborted = producer.beginTransaction()) {
                aborted.consumed(poll(consumer, 4).getLast());
            }
            consumer.commit();

            assertThat(admin.describeGroup(group).queues())
                    .extracting(GroupStatus.Queue::offset)
                    .containsOnly(0L);
            assertThat(poll(consumer, 4)).hasSize(4);
        }
    }

    @Test
    void anAbortInAQueueThatIsGoneHasTheOthersDeliveredAgain() {
        IntStream.range(0, 2)
                .forEach(queue ->
                        producer.send(Message.to(out).queue(queue).build()).join());
        Consumer.Builder member = keel.consumer(group).subscribe(out).startFrom(Start.earliest());
        try (PollingConsumer consumer = member.startPolling()) {
            List<ReceivedMessage> both = poll(consumer, 2);
            try (PollingConsumer _ = member.startPolling()) {
                pollUntil(consumer, _ -> consumer.assignment().size() == 1);
                int kept = consumer.assignment().iterator().next().queue();
                try (Transaction aborted = producer.beginTransaction()) {
                    both.stream().filter(message -> message.queue() != kept).forEach(aborted::consumed);
                }

                assertThat(poll(consumer, 1)).extracting(ReceivedMessage::queue).containsExactly(kept);
            }
        }
    }

    @Test
    void aReadersMessageCannotBeConsumed() {
        send("a");
        try (Reader reader =
                        keel.reader().subscribe(in).startFrom(Start.earliest()).build();
                Transaction transaction = producer.beginTransaction()) {
            ReceivedMessage message = poll(reader, 1).getFirst();
            assertThatThrownBy(() -> transaction.consumed(message))
                    .isInstanceOf(InvalidRequestException.class)
                    .hasMessageContaining("no group");
        }
    }

    private Consumer.Builder member() {
        return keel.consumer(group).subscribe(in).startFrom(Start.earliest());
    }

    private long groupOffset() {
        return admin.describeGroup(group).queues().getFirst().offset();
    }

    private void send(String... bodies) {
        Stream.of(bodies)
                .forEach(
                        body -> producer.send(Message.to(in).body(body).build()).join());
    }

    private void copy(ReceivedMessage message) {
        try (Transaction transaction = producer.beginTransaction()) {
            toBothShards(transaction, message.bodyText());
            transaction.consumed(message);
            transaction.commit();
        }
    }

    private void toBothShards(Transaction transaction, String text) {
        IntStream.range(0, 2)
                .forEach(queue -> transaction.send(
                        Message.to(out).queue(queue).body(text + queue).build()));
    }

    private List<String> stored() {
        try (Reader reader = keel.reader()
                .subscribe(out)
                .startFrom(Start.earliest())
                .until(Start.latest())
                .build()) {
            return pollUntil(reader, _ -> reader.isAtEnd()).stream()
                    .map(ReceivedMessage::bodyText)
                    .toList();
        }
    }

    private static List<ReceivedMessage> poll(MessageSource source, int count) {
        return pollUntil(source, messages -> messages.size() >= count);
    }

    private static List<ReceivedMessage> pollUntil(MessageSource source, Predicate<List<ReceivedMessage>> isEnough) {
        List<ReceivedMessage> messages = new ArrayList<>();
        patiently().until(() -> {
            messages.addAll(source.poll(Duration.ofMillis(50)));
            return isEnough.test(messages);
        });
        return messages;
    }

    private static ConditionFactory patiently() {
        return await().atMost(ProcessCluster.PATIENCE)
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10));
    }
}
