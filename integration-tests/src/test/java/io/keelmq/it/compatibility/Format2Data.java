package io.keelmq.it.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Admin;
import io.keelmq.client.Compression;
import io.keelmq.client.Consumer;
import io.keelmq.client.DeadLetterException;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Permission;
import io.keelmq.client.Producer;
import io.keelmq.client.Retention;
import io.keelmq.client.ScheduleOutcome;
import io.keelmq.client.Transaction;
import io.keelmq.it.cluster.Hellos;
import io.keelmq.it.protocol.RawClient;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.transaction.TransactionRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Stores what format level 2 added, for {@link FixtureRecorder}. Most of it is stored twice: one part ends up in the
 * archive and a checkpoint, and the other stays in the log. {@link Format2Checks} reads it back.
 */
final class Format2Data {
    /** Of every topic, group and user that is made here. */
    static final String PREFIX = "v2.";

    static final List<String> PARTS = List.of("archived", "logged");
    static final String LEDGER = PREFIX + "ledger";
    static final String PREPARED = PREFIX + "prepared";
    static final String SCHEDULED = PREFIX + "scheduled";
    static final String PRICES = PREFIX + "prices";
    static final String EVENTS = PREFIX + "events";
    static final String KAFKA_GROUP = PREFIX + "kafka";
    static final String PICKY_GROUP = PREFIX + "picky";
    static final String CLERK = PREFIX + "clerk";
    static final String CLERK_SECRET = "the-secret-of-the-clerk";
    static final String OPEN_TRANSACTION = PREFIX + "open";
    static final String SESSION = "keelmq-sdk." + "0123456789abcdef".repeat(2);
    /** Each part has three messages and two markers in the ledger. */
    static final long LAST_ABORT_OFFSET = 9;

    static final TopicPartition EVENTS_QUEUE = new TopicPartition(EVENTS, 0);
    static final Retention EVENTS_RETENTION =
            Retention.of(Duration.ofDays(30)).withDropUnread().withMaxBytes(1 << 30);
    static final List<Permission> CLERK_PERMISSIONS = List.of(
            Permission.topics(Permission.Action.PRODUCE, PRICES),
            Permission.topics(Permission.Action.DESCRIBE, PREFIX),
            Permission.topics(Permission.Action.CREATE, PREFIX),
            Permission.transactionalIds(Permission.Action.PRODUCE, CLERK));

    private final LocalCluster cluster;
    private final KeelClient keel;
    private final Admin admin;

    Format2Data(LocalCluster cluster) {
        this.cluster = cluster;
        keel = cluster.client();
        admin = keel.admin();
    }

    /** The administrator's, with further keys and values in turn. */
    static Map<String, Object> kafkaSettings(LocalCluster cluster, Object... more) {
        Map<String, Object> settings = new HashMap<>(Map.of(
                "bootstrap.servers",
                cluster.kafkaAddresses().getFirst().toString(),
                "security.protocol",
                "SASL_PLAINTEXT",
                "sasl.mechanism",
                "PLAIN",
                "sasl.jaas.config",
                "org.apache.kafka.common.security.plain.PlainLoginModule required username='admin' password='%s';"
                        .formatted(Fixture.CLUSTER_SECRET)));
        for (int i = 0; i < more.length; i += 2) {
            settings.put((String) more[i], more[i + 1]);
        }
        return settings;
    }

    static KafkaConsumer<String, String> kafkaConsumer(LocalCluster cluster) {
        return new KafkaConsumer<>(
                kafkaSettings(
                        cluster,
                        "group.id",
                        KAFKA_GROUP,
                        "enable.auto.commit",
                        false,
                        "isolation.level",
                        "read_committed"),
                new StringDeserializer(),
                new StringDeserializer());
    }

    void storeTheArchivedPart() throws Exception {
        admin.createTopic(LEDGER, 1, Retention.forever());
        admin.createTopic(PREPARED, 1, Retention.forever());
        admin.createTopic(SCHEDULED, 1, Retention.forever());
        admin.createTopic(PRICES, 1, Retention.forever().withCompaction());
        admin.createTopic(EVENTS, 1, EVENTS_RETENTION, List.of("s1"));
        admin.setKeyIndex(EVENTS, false);
        admin.createUser(CLERK, CLERK_SECRET);
        CLERK_PERMISSIONS.forEach(permission -> admin.grant(CLERK, permission));
        store(PARTS.getFirst());
        settleLetters();
        admin.purgeShard("s1");
    }

    /** Segments that it lets go lie before it, so that a checkpoint is taken while a transaction is open. */
    void storeTheLoggedPart() throws Exception {
        admin.createTopic(PREFIX + "scratch", 1);
        try (Producer producer = keel.producer().build()) {
            for (int i = 0; i < 21; i++) {
                producer.send(Message.to(PREFIX + "scratch")
                                .body(Fixture.BALLAST)
                                .build())
                        .join();
            }
        }
        store(PARTS.getLast());
        leaveATransactionOpen();
        long start = logStart();
        admin.deleteTopic(PREFIX + "scratch");
        await().atMost(Fixture.PATIENCE).until(() -> logStart() > start + (1 << 20));
    }

    /** After this the shard takes no new topic. */
    void finish() throws Exception {
        try (RawClient client = new RawClient(cluster.broker(Fixture.BROKER).address())) {
            client.hello(Hellos.loggingInAs("admin", Fixture.CLUSTER_SECRET));
            TransactionRequest.Builder init = TransactionRequest.newBuilder()
                    .setSession(SESSION)
                    .setInit(TransactionRequest.Init.getDefaultInstance());
            assertThat(client.call(Request.newBuilder().setTransaction(init)).hasTransaction())
                    .isTrue();
        }
        // A lookup completes the index of keys.
        assertThat(admin.findMessages("orders", "order-3".getBytes(UTF_8), Instant.EPOCH, Instant.MAX, 10))
                .hasSize(3);
        admin.cordonShard("s1");
    }

    long logStart() {
        return admin.clusterStatus().shards().getFirst().brokers().getFirst().logStart();
    }

    private void store(String part) throws Exception {
        changePrices(part);
        sendEvents(part);
        transact(part);
        schedule(part);
    }

    /** In one batch if the producer can, which compaction then leaves sparse. */
    private void changePrices(String part) {
        try (KeelClient clerk =
                        cluster.connection().credentials(CLERK, CLERK_SECRET).connect();
                Producer producer = clerk.producer().build()) {
            for (Message.Builder change : List.of(
                    Message.to(PRICES).key(part).body("old"),
                    Message.to(PRICES).key(part + " deleted").body("old"),
                    Message.to(PRICES).key(part).body("new"),
                    Message.to(PRICES).key(part + " deleted"))) {
                var _ = producer.send(change.build());
            }
        }
    }

    private void sendEvents(String part) throws Exception {
        try (Producer producer = keel.producer().compression(Compression.SNAPPY).build()) {
            producer.send(Message.to(EVENTS)
                            .body((part + " snappy;").repeat(40))
                            .build())
                    .join();
        }
        try (var producer = kafkaProducer("compression.type", "gzip")) {
            producer.send(new ProducerRecord<>(EVENTS, "key", (part + " gzip;").repeat(40)))
                    .get();
            ProducerRecord<String, String> prepared = new ProducerRecord<>(PREPARED, part);
            prepared.headers().add("keelmq.prepared-id", part.getBytes(UTF_8));
            producer.send(prepared).get();
        }
        try (var consumer = kafkaConsumer(cluster)) {
            consumer.subscribe(List.of(EVENTS));
            await().atMost(Fixture.PATIENCE).pollInSameThread().until(() -> {
                consumer.poll(Duration.ofMillis(100));
                return !consumer.assignment().isEmpty();
            });
            consumer.commitSync(Map.of(EVENTS_QUEUE, new OffsetAndMetadata(1 + PARTS.indexOf(part), part)));
        }
    }

    private void transact(String part) throws Exception {
        try (Producer producer = keel.producer().build();
                Transaction transaction = producer.beginTransaction()) {
            transaction.send(
                    Message.to(LEDGER).key("entry").body(part + " by the SDK").build());
            transaction.commit();
        }
        try (var producer = kafkaProducer("transactional.id", PREFIX + part)) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(LEDGER, "entry", part + " by Kafka"))
                    .get();
            producer.commitTransaction();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(LEDGER, "entry", "aborted")).get();
            producer.abortTransaction();
        }
        await().atMost(Fixture.PATIENCE).until(() -> admin.listTransactions().isEmpty());
    }

    /** Its timeout starts again whenever the cluster does. */
    private void leaveATransactionOpen() throws Exception {
        var producer = kafkaProducer("transactional.id", OPEN_TRANSACTION, "transaction.timeout.ms", 900_000);
        try {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(LEDGER, "entry", "open")).get();
            ConsumerGroupMetadata group;
            try (var consumer = kafkaConsumer(cluster)) {
                group = consumer.groupMetadata();
            }
            producer.sendOffsetsToTransaction(Map.of(EVENTS_QUEUE, new OffsetAndMetadata(4)), group);
        } finally {
            producer.close(Duration.ZERO);
        }
    }

    /** The body of a message that stays pending is its time. */
    private void schedule(String part) {
        Instant due =
                Instant.ofEpochSecond(Instant.now().plus(Duration.ofDays(365)).getEpochSecond());
        try (Producer producer = keel.producer().build()) {
            for (String id : List.of(part, part + " cancelled")) {
                producer.send(Message.to(SCHEDULED)
                                .key(id)
                                .body(due.toString())
                                .scheduleId(id)
                                .deliverAt(due)
                                .build())
                        .join();
            }
        }
        assertThat(keel.schedules().cancel(SCHEDULED, part + " cancelled")).isEqualTo(ScheduleOutcome.DONE);
    }

    /** Of the group's four dead letters, the second is redriven and the last discarded. */
    private void settleLetters() {
        try (Consumer _ = keel.consumer(PICKY_GROUP).subscribe(PRICES).start(_ -> {
            throw new DeadLetterException("unwanted");
        })) {
            await().atMost(Fixture.PATIENCE)
                    .until(() ->
                            admin.describeGroup(PICKY_GROUP).queues().stream().anyMatch(queue -> queue.offset() == 4));
        }
        assertThat(admin.redrive(PICKY_GROUP, Set.of(1L))).isOne();
        assertThat(admin.discard(PICKY_GROUP, Set.of(3L))).isOne();
    }

    private KafkaProducer<String, String> kafkaProducer(Object... settings) {
        return new KafkaProducer<>(kafkaSettings(cluster, settings), new StringSerializer(), new StringSerializer());
    }
}
