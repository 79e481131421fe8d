package io.keelmq.it.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Admin;
import io.keelmq.client.Compression;
import io.keelmq.client.Consumer;
import io.keelmq.client.DeadLetterException;
import io.keelmq.client.KeyMatch;
import io.keelmq.client.KeyMatch.State;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Retention;
import io.keelmq.client.Start;
import io.keelmq.client.UnknownTopicException;
import io.keelmq.it.cli.Shell;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.SharedCluster;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("slow")
class KeyLookupTest {
    @RegisterExtension
    static final SharedCluster CLUSTER =
            new SharedCluster(shape -> shape.set("kafka-listen", "127.0.0.1:0").set("store.segment-size", "1MiB"));

    private Admin admin;

    @BeforeEach
    void connect() throws IOException {
        CLUSTER.servers().awaitInSync();
        admin = CLUSTER.client().admin();
    }

    @Test
    void findsKafkasCompressedMessagesInAnyQueueOfAnyShard() throws Exception {
        admin.createTopic("mixed", 4);
        List<String> codecs = List.of("gzip", "snappy", "lz4", "zstd");
        String bootstrap = CLUSTER.servers().kafkaAddresses().getFirst().toString();
        for (String codec : codecs) {
            try (var kafka = new KafkaProducer<>(
                    Map.of("bootstrap.servers", bootstrap, "compression.type", codec),
                    new StringSerializer(),
                    new StringSerializer())) {
                var _ = kafka.send(new ProducerRecord<>("mixed", codecs.indexOf(codec), "other", "noise"));
                kafka.send(new ProducerRecord<>("mixed", codecs.indexOf(codec), "o-17", codec))
                        .get();
            }
        }

        assertThat(bodies("mixed", "o-17", 10)).containsExactlyInAnyOrderElementsOf(codecs);
        assertThat(bodies("mixed", "o-18", 10)).isEmpty();
    }

    /** A send with no key at all is marked so, and the index passes over it. */
    @Test
    void findsTheFewKeysAmongLargeSendsWithNone() throws Exception {
        admin.createTopic("sparse", 2);
        String large = " ".repeat(20_000);
        List<String> keyed = new ArrayList<>();
        for (Compression codec : Compression.values()) {
            try (Producer producer =
                    CLUSTER.client().producer().compression(codec).build()) {
                for (int i = 0; i < 100; i++) {
                    Message.Builder message = Message.to("sparse").queue(i % 2).body(codec + "-" + i + large);
                    if (i % 33 == 32) {
                        message.key("rare");
                        keyed.add(codec + "-" + i);
                    }
                    var _ = producer.send(message.build());
                }
            }
        }
        String bootstrap = CLUSTER.servers().kafkaAddresses().getFirst().toString();
        try (var kafka = new KafkaProducer<>(
                Map.of("bootstrap.servers", bootstrap, "batch.size", 100_000),
                new StringSerializer(),
                new StringSerializer())) {
            for (int i = 0; i < 100; i++) {
                String key = i % 33 == 32 ? "rare" : null;
                if (key != null) {
                    keyed.add("kafka-" + i);
                }
                var _ = kafka.send(new ProducerRecord<>("sparse", i % 2, key, "kafka-" + i + large));
            }
        }

        assertThat(bodies("sparse", "rare", 100)).containsExactlyInAnyOrderElementsOf(keyed);
    }

    @Test
    void aKeyWithTheSameChecksumIsNotShownAndAFrequentKeyComesInOrder() {
        admin.createTopic("twins", 1);
        // These two have one CRC32C.
        String key = "c6844c95a1a6";
        String twin = "bb933bf21b74";
        send(IntStream.range(0, 2_400)
                .mapToObj(i -> Message.to("twins").key(i % 2 == 0 ? twin : key).body(String.valueOf(i)))
                .toList());

        assertThat(bodies("twins", key, 1_100))
                .isEqualTo(IntStream.range(0, 1_100)
                        .mapToObj(i -> String.valueOf(2 * i + 1))
                        .toList());
    }

    @Test
    void followsArchivingCompactionAndDeletion() {
        admin.createTopic("table", 1, Retention.forever());
        String shard = admin.describeTopic("table").placements().getFirst().shard();
        send(IntStream.range(0, 3_000)
                .mapToObj(i -> Message.to("table").key("k" + i % 1_000).body("%-1000d".formatted(i)))
                .toList());
        assertThat(bodies("table", "k7", 10)).containsExactly("7", "1007", "2007");

        admin.purgeShard(shard);
        send(List.of(Message.to("table").key("k7").body("new")));
        assertThat(bodies("table", "k7", 10)).containsExactly("7", "1007", "2007", "new");

        admin.setRetention("table", Retention.DEFAULT.withCompaction());
        eventually().untilAsserted(() -> {
            admin.purgeShard(shard);
            assertThat(bodies("table", "k7", 10)).containsExactly("new");
        });
        assertThat(bodies("table", "k8", 10)).containsExactly("2008");

        admin.deleteTopic("table");
        assertThatThrownBy(() -> bodies("table", "k8", 10)).isInstanceOf(UnknownTopicException.class);
        admin.createTopic("table", 1);
        assertThat(bodies("table", "k8", 10)).isEmpty();
    }

    @Test
    void aSlaveAnswersAndTheMasterOnlyWithoutOne() throws IOException {
        LocalCluster servers = CLUSTER.servers();
        String shard = admin.createTopic("served", 1).placements().getFirst().shard();
        String slave = servers.slave(shard);
        String master = servers.master(shard);
        send(List.of(Message.to("served").key("k").body("v")));
        // A slave that is slow on a busy machine is rightly passed over.
        eventually().until(() -> {
            long byMaster = lookups(master);
            long bySlave = lookups(slave);
            assertThat(bodies("served", "k", 10)).containsExactly("v");
            return lookups(master) == byMaster && lookups(slave) == bySlave + 1;
        });

        servers.stopBroker(slave);
        try {
            assertThat(bodies("served", "k", 10)).containsExactly("v");
        } finally {
            servers.startBroker(slave);
        }
    }

    @Test
    void aTopicWithoutAnIndexIsScannedAndIsIndexedOnceItHasOneAgain() {
        Shell keelmq = new Shell(CLUSTER.nameserverAddress());
        keelmq.run("topic create plain --queues 2 --no-key-index").succeeded();
        assertThat(keelmq.run("topic describe plain").out()).contains("no key index");
        send(List.of(
                Message.to("plain").key("k").queue(0).body("first"),
                Message.to("plain").key("k").queue(1).body("second")));
        assertThat(bodies("plain", "k", 10)).hasSize(1);

        keelmq.run("topic set plain --key-index").succeeded();
        assertThat(bodies("plain", "k", 10)).containsExactlyInAnyOrder("first", "second");
        keelmq.run("topic set plain --no-key-index").succeeded();
        assertThat(admin.describeTopic("plain").keyIndex()).isFalse();
    }

    @Test
    void showsOnlyWhatTransactionsHaveCommitted() throws Exception {
        admin.createTopic("ledger", 1);
        try (var kafka = new KafkaProducer<>(
                Map.of(
                        "bootstrap.servers",
                        CLUSTER.servers().kafkaAddresses().getFirst().toString(),
                        "transactional.id",
                        "keys"),
                new StringSerializer(),
                new StringSerializer())) {
            kafka.initTransactions();
            kafka.beginTransaction();
            kafka.send(new ProducerRecord<>("ledger", "k", "aborted")).get();
            kafka.abortTransaction();
            kafka.beginTransaction();
            kafka.send(new ProducerRecord<>("ledger", "k", "committed")).get();
            assertThat(bodies("ledger", "k", 10)).isEmpty();
            kafka.commitTransaction();
        }
        eventually().untilAsserted(() -> assertThat(bodies("ledger", "k", 1)).containsExactly("committed"));
    }

    @Test
    void saysWhatEachGroupDid() {
        admin.createTopic("orders", 1);
        send(List.of(
                Message.to("orders").key("o-17").tag("placed").body("placed"),
                Message.to("orders").key("o-17").tag("paid").body("paid")));
        try (Consumer _ = group("billing").start(message -> {
                    if (message.bodyText().equals("placed")) {
                        throw new DeadLetterException("no such customer");
                    }
                });
                Consumer _ = group("mail").tags("paid").start(_ -> {});
                Consumer _ = group("stock").start(_ -> {
                    throw new IllegalStateException("the warehouse is closed");
                })) {
            eventually()
                    .untilAsserted(() -> assertThat(matches())
                            .map(match -> match.groups().stream()
                                    .map(KeyMatch.Outcome::state)
                                    .toList())
                            .containsExactly(
                                    List.of(State.DEAD_LETTERED, State.FILTERED, State.STUCK),
                                    List.of(State.HANDLED, State.HANDLED, State.WAITING)));
            assertThat(matches().getFirst().groups().getFirst().detail()).contains("no such customer");
            eventually()
                    .untilAsserted(() -> assertThat(new Shell(CLUSTER.nameserverAddress())
                                    .run("message find orders --key o-17")
                                    .out())
                            .contains("billing:dead-lettered,mail:filtered,stock:stuck"));
        }
    }

    private List<KeyMatch> matches() {
        return admin.findByKey("orders", "o-17".getBytes(UTF_8), Instant.MIN, Instant.MAX, 10);
    }

    private static Consumer.Builder group(String name) {
        return CLUSTER.client().consumer(name).subscribe("orders").startFrom(Start.earliest());
    }

    private static long lookups(String broker) {
        return CLUSTER.servers()
                .broker(broker)
                .metrics()
                .get("keelmq.keys.lookup.duration")
                .timer()
                .count();
    }

    private List<String> bodies(String topic, String key, int max) {
        return admin.findMessages(topic, key.getBytes(UTF_8), Instant.EPOCH, Instant.MAX, max).stream()
                .map(ReceivedMessage::bodyText)
                .map(String::strip)
                .toList();
    }

    private static void send(List<Message.Builder> messages) {
        try (Producer producer = CLUSTER.client().producer().build()) {
            messages.forEach(message -> {
                var _ = producer.send(message.build());
            });
        }
    }

    private static ConditionFactory eventually() {
        return await().atMost(ProcessCluster.PATIENCE).pollInSameThread();
    }
}
