package io.keelmq.it.kafka.protocol;

import static io.keelmq.it.kafka.protocol.Clients.patiently;
import static io.keelmq.it.kafka.protocol.Clients.poll;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.keelmq.client.Admin;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Retention;
import io.keelmq.client.Start;
import io.keelmq.client.TransactionInfo;
import io.keelmq.it.cluster.SharedCluster;
import io.keelmq.it.kafka.RawKafka;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ProducerFencedException;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Kafka's transactional producers, with readers of both kinds. Partition 0 is on one shard, and partition 1 on the other. */
class KafkaTransactionTest {
    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster(shape -> shape.set("kafka-listen", Clients.ANY_PORT)
            .set("store.segment-size", "1MiB")
            .set("store.hot-window", "1MiB"));

    private static final AtomicInteger NAMES = new AtomicInteger();

    private final String topic = "ledger-" + NAMES.incrementAndGet();
    private final Admin admin = CLUSTER.client().admin();
    private final Clients clients = Clients.of(CLUSTER.servers());
    private final Clients committed = clients.with("isolation.level", "read_committed");

    @BeforeEach
    void createTopic() {
        admin.createTopic(topic, 2);
    }

    @Test
    void aGroupThatStartsAtTheLatestGetsTheWholeOfAnOpenTransaction() throws Exception {
        clients.send(topic, "before");
        try (var producer = write(producer(), topic, "a");
                PollingConsumer group = CLUSTER.client()
                        .consumer(topic)
                        .subscribe(topic)
                        .startFrom(Start.latest())
                        .startPolling()) {
            patiently()
                    .until(() -> group.poll(Duration.ofMillis(50)).isEmpty()
                            && group.assignment().size() == 2);
            producer.send(new ProducerRecord<>(topic, 0, null, "last")).get();
            producer.commitTransaction();

            List<String> bodies = new ArrayList<>();
            patiently().until(() -> {
                group.poll(Duration.ofMillis(50)).forEach(message -> bodies.add(message.bodyText()));
                return bodies.size() >= 3;
            });
            assertThat(bodies).containsExactlyInAnyOrder("a0", "a1", "last");
        }
    }

    @Test
    void readersWaitForAnOpenTransactionAndPassOverAnAbortedOne() throws Exception {
        try (var producer = producer();
                var reader = committed.consumer(topic, topic);
                var dirty = clients.consumer(topic + "-dirty", topic)) {
            write(producer, topic, "a").commitTransaction();
            write(producer, topic, "b");
            clients.send(topic, "plain");

            assertThat(poll(dirty, 5)).containsExactlyInAnyOrder("a0", "a1", "b0", "b1", "plain");
            assertThat(poll(reader, 2)).containsExactlyInAnyOrder("a0", "a1");
            assertThat(reader.endOffsets(List.of(new TopicPartition(topic, 0))).values())
                    .containsExactly(2L);
            assertThat(readBySdk(topic)).extracting(ReceivedMessage::bodyText).containsExactlyInAnyOrder("a0", "a1");
            assertThat(admin.listTransactions())
                    .extracting(
                            TransactionInfo::id,
                            TransactionInfo::state,
                            open -> open.shards().stream().sorted().toList())
                    .contains(tuple(topic, TransactionInfo.State.OPEN, List.of("s1", "s2")));

            producer.abortTransaction();
            write(producer, topic, "c").commitTransaction();
            assertThat(poll(reader, 3)).containsExactlyInAnyOrder("plain", "c0", "c1");
            patiently()
                    .untilAsserted(() -> assertThat(readBySdk(topic))
                            .extracting(ReceivedMessage::bodyText)
                            .containsExactlyInAnyOrder("a0", "a1", "plain", "c0", "c1"));
        }
    }

    @Test
    void aSuccessorATimeoutAndAnOperatorEachAbortAndFence() throws Exception {
        try (var zombie = write(producer(), topic, "zombie");
                var successor = producer()) {
            assertThatThrownBy(zombie::commitTransaction).isInstanceOf(ProducerFencedException.class);
            write(successor, topic, "unwanted");
            admin.abortTransaction(topic);
            assertThatThrownBy(successor::commitTransaction).isInstanceOf(ProducerFencedException.class);
        }
        try (var slow = producer("transaction.timeout.ms", 500);
                var kafkaAdmin = clients.admin()) {
            slow.beginTransaction();
            var _ = slow.send(new ProducerRecord<>(topic, 0, null, "slow"));
            patiently()
                    .until(() -> kafkaAdmin
                                    .describeTransactions(List.of(topic))
                                    .description(topic)
                                    .get()
                                    .state()
                            == TransactionState.COMPLETE_ABORT);
            assertThatThrownBy(slow::commitTransaction).isInstanceOf(KafkaException.class);
            assertThat(kafkaAdmin.listTransactions().all().get())
                    .anyMatch(listed -> listed.transactionalId().equals(topic));
        }
        assertThatThrownBy(() -> admin.abortTransaction(topic)).hasMessageContaining("no transaction");
        clients.send(topic, "x", "y");
        try (var reader = committed.consumer(topic, topic)) {
            assertThat(poll(reader, 2)).containsExactlyInAnyOrder("x", "y");
        }
    }

    @Test
    void offsetsCountOnlyWithTheirTransactionAndAreUnstableUntilThen() throws Exception {
        clients.send(topic, "a", "b");
        TopicPartition partition = new TopicPartition(topic, 0);
        try (var producer = producer();
                var consumer = committed.consumer(topic, topic)) {
            poll(consumer, 2);
            producer.beginTransaction();
            producer.sendOffsetsToTransaction(Map.of(partition, new OffsetAndMetadata(7)), consumer.groupMetadata());
            assertThatThrownBy(() -> consumer.committed(Set.of(partition), Duration.ofMillis(300)))
                    .isInstanceOf(org.apache.kafka.common.errors.TimeoutException.class);
            producer.abortTransaction();
            assertThat(consumer.committed(Set.of(partition)).get(partition)).isNull();

            producer.beginTransaction();
            producer.sendOffsetsToTransaction(
                    Map.of(partition, new OffsetAndMetadata(1, "note")), consumer.groupMetadata());
            producer.commitTransaction();
            assertThat(consumer.committed(Set.of(partition)).get(partition))
                    .isEqualTo(new OffsetAndMetadata(1, "note"));
            patiently()
                    .ignoreExceptions()
                    .until(() -> admin.describeGroup(topic).queues().stream()
                            .anyMatch(queue -> queue.queue() == 0 && queue.offset() == 1));

            var formerMember = consumer.groupMetadata();
            consumer.unsubscribe();
            consumer.subscribe(List.of(topic));
            poll(consumer, 1);
            producer.beginTransaction();
            assertThatThrownBy(() -> producer.sendOffsetsToTransaction(
                            Map.of(partition, new OffsetAndMetadata(9)), formerMember))
                    .isInstanceOf(org.apache.kafka.clients.consumer.CommitFailedException.class);
            producer.abortTransaction();
        }
    }

    @Test
    void aDelayedCommitEndsNoLaterTransactionAndALateWriteOpensNone() throws IOException {
        String shard = admin.offsets(topic).getFirst().shard();
        String address = Clients.addressOf(CLUSTER.servers(), CLUSTER.servers().master(shard));
        try (RawKafka old = new RawKafka(address)) {
            // Names are tried until one falls to this broker.
            int[] tries = {0};
            InitProducerIdResponseData given = patiently()
                    .until(
                            () -> old.<InitProducerIdResponseData>call(
                                    new InitProducerIdRequestData()
                                            .setTransactionalId(topic + "-" + ++tries[0])
                                            .setTransactionTimeoutMs(60_000),
                                    4),
                            answer -> answer.errorCode() == 0);
            String id = topic + "-" + tries[0];
            var add = new AddPartitionsToTxnRequestData()
                    .setV3AndBelowTransactionalId(id)
                    .setV3AndBelowProducerId(given.producerId());
            add.v3AndBelowTopics()
                    .add(new AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic()
                            .setName(topic)
                            .setPartitions(List.of(0)));
            var commit = new EndTxnRequestData()
                    .setTransactionalId(id)
                    .setProducerId(given.producerId())
                    .setCommitted(true);

            assertThat(produce(old, id, given, 0, "early")).isEqualTo("INVALID_TXN_STATE");
            try (RawKafka newer = new RawKafka(address)) {
                newer.call(add, 3);
                assertThat(produce(newer, id, given, 0, "first")).isEqualTo("0");
                assertThat(newer.<EndTxnResponseData>call(commit, 3).errorCode())
                        .isZero();
                assertThat(newer.<EndTxnResponseData>call(commit, 3).errorCode())
                        .as("a repeat")
                        .isZero();
                newer.call(add, 3);
                assertThat(produce(newer, id, given, 1, "second")).isEqualTo("2");

                // The broker refuses and hangs up, and the refusal may or may not leave first.
                assertThatThrownBy(() -> {
                            for (int i = 0; i < 10; i++) {
                                assertThat(old.<EndTxnResponseData>call(commit, 3)
                                                .errorCode())
                                        .isEqualTo(Errors.NOT_COORDINATOR.code());
                            }
                        })
                        .isInstanceOf(UncheckedIOException.class);
                assertThat(newer.<EndTxnResponseData>call(commit.setCommitted(false), 3)
                                .errorCode())
                        .isZero();
                patiently().until(() -> admin.listTransactions().isEmpty());
                assertThat(produce(newer, id, given, 2, "late")).isEqualTo("INVALID_TXN_STATE");
            }
        }
        assertThat(readBySdk(topic)).extracting(ReceivedMessage::bodyText).containsExactly("first");
    }

    @Test
    @Tag("slow")
    void abortedMessagesStayHiddenOnASlaveAfterARestartInTheArchiveAndFromCompaction() throws Exception {
        String table = topic + "-table";
        admin.createTopic(table, 2, Retention.DEFAULT.withCompaction());
        admin.createTopic(topic + "-filler", 2);
        try (var producer = producer()) {
            for (String text : List.of("a", "aborted", "b", "aborted")) {
                write(producer, topic, text);
                producer.send(new ProducerRecord<>(table, "key", text)).get();
                if (text.equals("aborted")) {
                    producer.abortTransaction();
                } else {
                    producer.commitTransaction();
                }
            }
        }
        clients.send(topic, "x", "y");
        clients.send(
                topic + "-filler", Collections.nCopies(16, "f".repeat(400_000)).toArray(String[]::new));
        List<String> slaves =
                List.of(CLUSTER.servers().slave("s1"), CLUSTER.servers().slave("s2"));
        for (String slave : slaves) {
            CLUSTER.servers().stopBroker(slave);
            CLUSTER.servers().startBroker(slave);
        }
        CLUSTER.servers().awaitInSync();

        patiently()
                .untilAsserted(() -> assertThat(readBySdk(topic))
                        .extracting(ReceivedMessage::servedBy)
                        .isSubsetOf(slaves));
        checkBothKindsOfReader("-log");

        List.of("s1", "s2").forEach(admin::purgeShard);
        checkBothKindsOfReader("-archive");
        assertThat(readBySdk(table)).extracting(ReceivedMessage::bodyText).containsExactly("b");
        for (String broker : CLUSTER.servers().brokerNames()) {
            patiently()
                    .until(() -> CLUSTER.servers()
                                    .broker(broker)
                                    .metrics()
                                    .get("keelmq.transactions.aborted.ranges")
                                    .gauge()
                                    .value()
                            == 0);
        }
    }

    private void checkBothKindsOfReader(String group) {
        List<String> expected = List.of("a0", "a1", "b0", "b1", "x", "y");
        assertThat(readBySdk(topic))
                .extracting(ReceivedMessage::bodyText)
                .containsExactlyInAnyOrderElementsOf(expected);
        try (var reader = Clients.of(CLUSTER.servers())
                .with("isolation.level", "read_committed")
                .consumer(topic + group, topic)) {
            assertThat(poll(reader, 6)).containsExactlyInAnyOrderElementsOf(expected);
        }
    }

    private String produce(
            RawKafka broker, String id, InitProducerIdResponseData producer, int sequence, String value) {
        var batch = MemoryRecords.withTransactionalRecords(
                org.apache.kafka.common.compress.Compression.NONE,
                producer.producerId(),
                producer.producerEpoch(),
                sequence,
                new SimpleRecord(1, value.getBytes(UTF_8)));
        return patiently()
                .until(
                        () -> Clients.outcome(
                                broker.call(Clients.produce(topic, 0, batch).setTransactionalId(id), 11)),
                        outcome -> !outcome.equals("NOT_LEADER_OR_FOLLOWER"));
    }

    private KafkaProducer<String, String> producer(Object... settings) {
        var producer = clients.with("transactional.id", topic).with(settings).producer();
        producer.initTransactions();
        return producer;
    }

    /** Begins a transaction, and stores a message in each partition. */
    private static KafkaProducer<String, String> write(
            KafkaProducer<String, String> producer, String topic, String text) throws Exception {
        producer.beginTransaction();
        for (int partition = 0; partition < 2; partition++) {
            producer.send(new ProducerRecord<>(topic, partition, null, text + partition))
                    .get();
        }
        return producer;
    }

    private static List<ReceivedMessage> readBySdk(String topic) {
        List<ReceivedMessage> messages = new ArrayList<>();
        try (Reader reader = CLUSTER.client()
                .reader()
                .subscribe(topic)
                .startFrom(Start.earliest())
                .until(Start.latest())
                .build()) {
            patiently().until(() -> {
                messages.addAll(reader.poll(Duration.ofMillis(50)));
                return reader.isAtEnd();
            });
        }
        return messages;
    }
}
