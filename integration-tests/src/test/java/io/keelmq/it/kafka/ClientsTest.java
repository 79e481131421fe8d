package io.keelmq.it.kafka;

import static io.keelmq.it.kafka.KafkaCluster.patiently;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.keelmq.client.Compression;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.Message;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Retention;
import io.keelmq.client.UnknownGroupException;
import io.keelmq.it.tools.NeedsTools;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.serialization.StringSerializer;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What each of Kafka's clients and the SDK read of each other's messages. */
@Tag("slow")
@NeedsTools({"kcat", "kcat-2.14", "node-kafkajs", "python3-kafka"})
class ClientsTest {
    @RegisterExtension
    static final KafkaCluster CLUSTER = new KafkaCluster(shape -> shape);

    private static final int QUEUES = 4;
    private static final String TABLE = "table";

    /** What compaction has left of {@link #TABLE}. */
    private static List<Item> newest;

    /** Both have aborted transactions between committed ones. The first has left the log. */
    private static final List<String> LEDGERS = List.of("archived-ledger", "ledger");

    @BeforeAll
    static void compactATable() {
        CLUSTER.admin().createTopic(TABLE, QUEUES, Retention.DEFAULT.withCompaction());
        List<Message> messages = new ArrayList<>();
        for (int i = 0; i < 2_000; i++) {
            // Keys that are written once leave holes within batches, and the others empty whole batches.
            String key = i % 97 == 3 && i < 1_000 ? "once-" + i : "key-" + i % 16;
            messages.add(Message.to(TABLE).key(key).body(text(i)).build());
        }
        messages.add(Message.to(TABLE).key("key-1").build());
        Map<String, Item> table = new HashMap<>();
        for (int from = 0; from < messages.size(); from += 500) {
            CLUSTER.send(Compression.NONE, messages.subList(from, Math.min(from + 500, messages.size())))
                    .forEach(item -> table.put(item.key(), item));
        }
        newest = List.copyOf(table.values());
        transact(LEDGERS.getFirst());
        CLUSTER.discardSegments();
        transact(LEDGERS.getLast());
        // Behind a marker, which for the first is the end of an archive file.
        LEDGERS.forEach(topic -> CLUSTER.send(
                Compression.NONE, List.of(Message.to(topic).key("key").body("5").build())));
    }

    @ParameterizedTest
    @EnumSource
    void theSdkReadsWhatItWritesInEachCodec(StockClient client) {
        String topic = "from-" + client;
        CLUSTER.admin().createTopic(topic, QUEUES);
        List<Tuple> written = new ArrayList<>();
        for (String codec : client.codecs()) {
            Map<String, String> values = new LinkedHashMap<>();
            for (int i = 0; i < 40; i++) {
                values.put(codec + "-" + i, i % 10 == 5 ? null : text(i));
            }
            client.produce(CLUSTER.addresses(), topic, codec, values);
            values.forEach((key, value) -> written.add(tuple(key, "codec=" + codec, value)));
        }

        assertThat(CLUSTER.read(topic))
                .extracting(Item::key, Item::headers, Item::value)
                .containsExactlyInAnyOrderElementsOf(written);
        // A client that doubts the broker silently sends its batches uncompressed.
        assertThat(storedCodecs(topic)).containsExactlyInAnyOrderElementsOf(client.codecs());
    }

    @ParameterizedTest
    @EnumSource
    void itReadsWhatTheSdkWritesInEachCodecAndItsGroupGoesOnFromThere(StockClient client) {
        String topic = "to-" + client;
        String group = "readers-" + client;
        CLUSTER.admin().createTopic(topic, QUEUES);
        List<Item> first = Stream.of(Compression.values())
                .filter(codec -> client.codecs().contains(codec.name().toLowerCase(Locale.ROOT)))
                .flatMap(codec -> send(topic, codec).stream())
                .toList();

        assertSameQueues(client.consume(CLUSTER.addresses(), topic, group, first.size()), first);
        awaitCommittedToTheEnd(group, topic);

        List<Item> second = send(topic, Compression.NONE);
        assertSameQueues(client.consume(CLUSTER.addresses(), topic, group, second.size()), second);
    }

    @ParameterizedTest
    @EnumSource
    void itReadsToTheEndOfACompactedTopicWhoseSegmentsAreGone(StockClient client) {
        String group = "table-" + client;
        assertSameQueues(client.consume(CLUSTER.addresses(), TABLE, group, newest.size()), newest);
        awaitCommittedToTheEnd(group, TABLE);
    }

    /** The others do not ask for {@code read_committed} by default, or cannot. */
    @ParameterizedTest
    @EnumSource(names = {"LIBRDKAFKA_2_0", "LIBRDKAFKA_2_14", "KAFKAJS"})
    void itReadsOnlyWhatIsCommittedInTheLogAndInTheArchive(StockClient client) {
        for (String topic : LEDGERS) {
            assertThat(client.consume(CLUSTER.addresses(), topic, topic + "-" + client, 4))
                    .extracting(Item::value)
                    .containsExactly("0", "2", "4", "5");
        }
    }

    /** The archive has emptied the aborted batches, and the limit makes each of them an answer of its own. */
    @Test
    void kafkajsReadsPastAnAnswerOfEmptyBatchesWhenItReadsUncommitted() {
        String settings = "{\"readUncommitted\": true, \"maxBytesPerPartition\": 1}";
        try (Child consumer = StockClient.KAFKAJS.start(
                "consume", CLUSTER.addresses(), LEDGERS.getFirst(), "uncommitted", "4", settings)) {
            assertThat(consumer.finish()).map(line -> Item.parse(line).value()).containsExactly("0", "2", "4", "5");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"kcat", "kcat-2.14"})
    void librdkafkaCommitsATransaction(String kcat) {
        CLUSTER.admin().createTopic(kcat, QUEUES);
        List<String> lines =
                IntStream.range(0, 20).mapToObj(i -> "k" + i + ":" + i).toList();
        try (Child producer = new Child(
                kcat,
                List.of(kcat, "-P", "-b", CLUSTER.addresses(), "-t", kcat, "-K:", "-X", "transactional.id=" + kcat))) {
            producer.input(lines).finish();
        }
        patiently()
                .untilAsserted(() -> assertThat(CLUSTER.read(kcat))
                        .map(item -> item.key() + ":" + item.value())
                        .containsExactlyInAnyOrderElementsOf(lines));
    }

    private static void transact(String topic) {
        CLUSTER.admin().createTopic(topic, 1);
        try (var producer = new KafkaProducer<>(
                Map.<String, Object>of("bootstrap.servers", CLUSTER.addresses(), "transactional.id", topic),
                new StringSerializer(),
                new StringSerializer())) {
            producer.initTransactions();
            for (int i = 0; i < 5; i++) {
                producer.beginTransaction();
                var _ = producer.send(new ProducerRecord<>(topic, "key", Integer.toString(i)));
                producer.flush();
                if (i % 2 == 0) {
                    producer.commitTransaction();
                } else {
                    producer.abortTransaction();
                }
            }
        }
        patiently().until(() -> CLUSTER.admin().listTransactions().isEmpty());
    }

    /** Repetitive, since some clients compress only what becomes smaller. */
    private static String text(int number) {
        return ("<" + number + ">").repeat(100);
    }

    private static List<Item> send(String topic, Compression codec) {
        List<Message> messages = new ArrayList<>();
        for (int i = 0; i < 40; i++) {
            Message.Builder message = Message.to(topic).key(codec + "-" + i).header("number", "n" + i);
            messages.add((i % 10 == 5 ? message : message.body(text(i))).build());
        }
        return CLUSTER.send(codec, messages);
    }

    private static Set<String> storedCodecs(String topic) {
        Set<String> codecs = new HashSet<>();
        for (QueueOffsets queue : CLUSTER.admin().offsets(topic)) {
            var records = (MemoryRecords) CLUSTER.fetchFromMaster(topic, queue).records();
            records.batches().forEach(batch -> codecs.add(batch.compressionType().name));
        }
        return codecs;
    }

    /** The same messages, and each queue's in the order of their offsets. */
    private static void assertSameQueues(List<Item> read, List<Item> expected) {
        Comparator<Item> byQueue = Comparator.comparingInt(Item::partition);
        assertThat(read.stream().sorted(byQueue))
                .containsExactlyElementsOf(expected.stream()
                        .sorted(byQueue.thenComparingLong(Item::offset))
                        .toList());
    }

    private static void awaitCommittedToTheEnd(String group, String topic) {
        List<Tuple> ends = CLUSTER.admin().offsets(topic).stream()
                .map(queue -> tuple(queue.queue(), queue.end()))
                .toList();
        patiently()
                .ignoreExceptionsInstanceOf(UnknownGroupException.class)
                .untilAsserted(
                        () -> assertThat(CLUSTER.admin().describeGroup(group).queues())
                                .extracting(GroupStatus.Queue::queue, GroupStatus.Queue::offset)
                                .containsExactlyInAnyOrderElementsOf(ends));
    }
}
