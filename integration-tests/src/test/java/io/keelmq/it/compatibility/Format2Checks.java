package io.keelmq.it.compatibility;

import static io.keelmq.it.compatibility.Format2Data.CLERK;
import static io.keelmq.it.compatibility.Format2Data.EVENTS;
import static io.keelmq.it.compatibility.Format2Data.EVENTS_QUEUE;
import static io.keelmq.it.compatibility.Format2Data.LEDGER;
import static io.keelmq.it.compatibility.Format2Data.OPEN_TRANSACTION;
import static io.keelmq.it.compatibility.Format2Data.PARTS;
import static io.keelmq.it.compatibility.Format2Data.PICKY_GROUP;
import static io.keelmq.it.compatibility.Format2Data.PREFIX;
import static io.keelmq.it.compatibility.Format2Data.PREPARED;
import static io.keelmq.it.compatibility.Format2Data.PRICES;
import static io.keelmq.it.compatibility.Format2Data.SCHEDULED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.produce.QueueSequences;
import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Admin;
import io.keelmq.client.DeadLetter;
import io.keelmq.client.KeelClient;
import io.keelmq.client.PendingMessage;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Retention;
import io.keelmq.client.ScheduleOutcome;
import io.keelmq.client.Schedules;
import io.keelmq.client.ShardInfo;
import io.keelmq.client.Start;
import io.keelmq.client.TopicInfo;
import io.keelmq.client.TransactionInfo;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.Store;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** Reads back what {@link Format2Data} stored, on any later date. */
final class Format2Checks {
    private static final List<String> COMMITTED =
            List.of("archived by the SDK", "archived by Kafka", "logged by the SDK", "logged by Kafka");

    private final LocalCluster cluster;
    private final KeelClient keel;
    private final Admin admin;

    Format2Checks(LocalCluster cluster) {
        this.cluster = cluster;
        keel = cluster.client();
        admin = keel.admin();
    }

    /** What no client can see, or what a running broker forgets once it is old enough. */
    static void checkState(Store store, BrokerCore.Machines state) {
        assertThat(store.formatLevel()).isEqualTo(2);
        assertThat(store.archive().manifest().files()).isNotEmpty();
        assertThat(store.archive().findMissing()).isEmpty();
        assertThat(state.names.hasTopic(Fixture.LEDGER_TOPIC)).isTrue();
        assertThat(state.names.hasTopic(Fixture.DELETED_TOPIC)).isFalse();
        assertThat(state.names.groups()).isNotEmpty();
        assertThat(state.fences.count(Fixture.ORDERS_TOPIC)).isOne();
        assertThat(state.sequences.standings(Set.of(QueueId.of(Fixture.LEDGER_TOPIC, 0))))
                .extracting(QueueSequences.Standing::lastSequence)
                .containsExactly(1, 1, 0);
        assertThat(state.classicGroups.find(Format2Data.KAFKA_GROUP).generation())
                .isNotEmpty();
        assertThat(state.transactionalIds.find(PREFIX + PARTS.getFirst())).isNotNull();
        assertThat(state.transactionalIds.unfinished()).hasSize(1);
        assertThat(state.transactions.all()).hasSize(1);
        assertThat(state.transactions.pendingOffsets()).hasSize(1);
        assertThat(state.transactions.abortedCount()).isOne();
    }

    /** It also ends the open transaction, delivers what is pending and lifts the cordon. */
    void checkAndSettle() {
        checkSettings();
        checkMessagesAndKeys();
        checkDeadLetters();
        checkTransactionsAndKafkasGroup();
        checkPreparedMessages();
        checkScheduledMessages();
        admin.uncordonShard("s1");
    }

    private void checkSettings() {
        assertThat(admin.listShards()).extracting(ShardInfo::state).containsExactly(ShardInfo.State.CORDONED);
        assertThat(admin.listTopics(PREFIX))
                .extracting(TopicInfo::name, TopicInfo::retention, TopicInfo::keyIndex)
                .containsExactly(
                        tuple(EVENTS, Format2Data.EVENTS_RETENTION, false),
                        tuple(LEDGER, Retention.forever(), true),
                        tuple(PREPARED, Retention.forever(), true),
                        tuple(PRICES, Retention.forever().withCompaction(), true),
                        tuple(SCHEDULED, Retention.forever(), true));
        assertThat(admin.listUsers())
                .filteredOn(user -> user.name().equals(CLERK))
                .flatMap(user -> user.permissions())
                .containsExactlyInAnyOrderElementsOf(Format2Data.CLERK_PERMISSIONS);
        cluster.connection()
                .connectTimeout(Fixture.PATIENCE)
                .credentials(CLERK, Format2Data.CLERK_SECRET)
                .connect()
                .close();
    }

    private void checkMessagesAndKeys() {
        assertThat(read(EVENTS))
                .map(ReceivedMessage::bodyText)
                .containsExactly(
                        "archived snappy;".repeat(40),
                        "archived gzip;".repeat(40),
                        "logged snappy;".repeat(40),
                        "logged gzip;".repeat(40));
        assertThat(read(PRICES))
                .map(it -> it.offset() + " " + it.keyText() + (it.hasBody() ? "=" + it.bodyText() : ""))
                .containsExactly(
                        "2 archived=new",
                        "3 archived deleted",
                        "4 logged=old",
                        "5 logged deleted=old",
                        "6 logged=new",
                        "7 logged deleted");
        assertThat(find(PRICES, "archived")).containsExactly("new");
        assertThat(find(LEDGER, "entry")).containsExactlyInAnyOrderElementsOf(COMMITTED);
        assertThat(find("orders", "order-13")).hasSize(3);
    }

    private void checkDeadLetters() {
        assertThat(admin.deadLetters(PICKY_GROUP, 10))
                .extracting(DeadLetter::offset)
                .containsExactly(0L, 2L);
        List<Long> offsets = new ArrayList<>();
        try (PollingConsumer member =
                keel.consumer(PICKY_GROUP).subscribe(PRICES).startPolling()) {
            await().atMost(Fixture.PATIENCE).pollInSameThread().until(() -> {
                member.poll(Duration.ofMillis(100)).forEach(message -> offsets.add(message.offset()));
                return offsets.size() >= 5;
            });
        }
        assertThat(offsets).as("the redriven letter, and what followed").containsExactlyInAnyOrder(1L, 4L, 5L, 6L, 7L);
    }

    private void checkTransactionsAndKafkasGroup() {
        assertThat(admin.listTransactions())
                .extracting(TransactionInfo::id, TransactionInfo::state)
                .containsExactly(tuple(OPEN_TRANSACTION, TransactionInfo.State.OPEN));
        assertThat(read(LEDGER)).map(ReceivedMessage::bodyText).isEqualTo(COMMITTED);
        admin.abortTransaction(OPEN_TRANSACTION);
        await().atMost(Fixture.PATIENCE).until(() -> admin.listTransactions().isEmpty());

        try (var consumer = Format2Data.kafkaConsumer(cluster)) {
            assertThat(consumer.committed(Set.of(EVENTS_QUEUE)))
                    .containsEntry(EVENTS_QUEUE, new OffsetAndMetadata(2, "logged"));
            TopicPartition ledger = new TopicPartition(LEDGER, 0);
            consumer.assign(Set.of(ledger));
            consumer.seek(ledger, 0);
            List<String> entries = new ArrayList<>();
            await().atMost(Fixture.PATIENCE).pollInSameThread().until(() -> {
                consumer.poll(Duration.ofMillis(100)).forEach(record -> entries.add(record.value()));
                return consumer.position(ledger) > Format2Data.LAST_ABORT_OFFSET + 2;
            });
            assertThat(entries).isEqualTo(COMMITTED);
        }
    }

    private void checkPreparedMessages() {
        assertThat(keel.schedules().listPrepared(PREPARED, 10))
                .map(PendingMessage::id)
                .isEqualTo(PARTS);
        PARTS.forEach(id -> assertThat(keel.schedules().commit(PREPARED, id)).isEqualTo(ScheduleOutcome.DONE));
        assertThat(read(PREPARED)).map(ReceivedMessage::bodyText).isEqualTo(PARTS);
    }

    /** They were due a year after the recording. From then on the broker delivers them as soon as it has started. */
    private void checkScheduledMessages() {
        Schedules schedules = keel.schedules();
        List<PendingMessage> pending = schedules.list(SCHEDULED, 10);
        Instant listed = Instant.now();
        pending.forEach(message -> assertThat(message.time()).hasToString(new String(message.bodyStart(), UTF_8)));
        for (String id : PARTS) {
            // An outcome is remembered for a week, and by a new index only if the log still has it.
            assertThat(schedules.reschedule(SCHEDULED, id + " cancelled", Duration.ZERO))
                    .isIn(ScheduleOutcome.ALREADY_CANCELLED, ScheduleOutcome.UNKNOWN);
            assertThat(schedules.reschedule(SCHEDULED, id, Duration.ZERO))
                    .isIn(ScheduleOutcome.DONE, ScheduleOutcome.ALREADY_DELIVERED);
        }
        await().atMost(Fixture.PATIENCE).until(() -> schedules.count(SCHEDULED) == 0);
        List<ReceivedMessage> delivered = read(SCHEDULED);
        assertThat(delivered).map(ReceivedMessage::keyText).containsExactlyInAnyOrderElementsOf(PARTS);
        assertThat(pending)
                .map(PendingMessage::id)
                .containsAll(delivered.stream()
                        .filter(message -> Instant.parse(message.bodyText()).isAfter(listed))
                        .map(ReceivedMessage::keyText)
                        .toList());
    }

    private List<ReceivedMessage> read(String topic) {
        return StoredDataTest.readAll(keel.reader().subscribe(topic).startFrom(Start.earliest()));
    }

    private List<String> find(String topic, String key) {
        return admin.findMessages(topic, key.getBytes(UTF_8), Instant.EPOCH, Instant.MAX, 10).stream()
                .map(ReceivedMessage::bodyText)
                .toList();
    }
}
