package io.keelmq.it.kafka.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.kafka.RawKafka;
import io.keelmq.proto.wire.Address;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.AdminClient;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.awaitility.core.ConditionFactory;

/** Kafka's Java clients in this process, and the raw requests that several tests make. */
record Clients(String bootstrap, Map<String, Object> common) {
    static final String ANY_PORT = "127.0.0.1:0";

    static Clients of(LocalCluster cluster) {
        return new Clients(
                cluster.kafkaAddresses().stream().map(Address::toString).collect(Collectors.joining(",")), Map.of());
    }

    static String addressOf(LocalCluster cluster, String broker) {
        return cluster.broker(broker).kafkaAddress().orElseThrow().toString();
    }

    static ConditionFactory patiently() {
        return await().atMost(ProcessCluster.PATIENCE)
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10));
    }

    /** Settings, as keys and values in turn. */
    Clients with(Object... settings) {
        Map<String, Object> more = new HashMap<>(common);
        for (int i = 0; i < settings.length; i += 2) {
            more.put((String) settings[i], settings[i + 1]);
        }
        return new Clients(bootstrap, more);
    }

    Clients loggedIn(String mechanism, String user, String secret) {
        String module = mechanism.equals("PLAIN") ? "plain.PlainLoginModule" : "scram.ScramLoginModule";
        return with(
                "security.protocol",
                "SSL".equals(common.get("security.protocol")) ? "SASL_SSL" : "SASL_PLAINTEXT",
                "sasl.mechanism",
                mechanism,
                "sasl.jaas.config",
                "org.apache.kafka.common.security.%s required username='%s' password='%s';"
                        .formatted(module, user, secret));
    }

    AdminClient admin() {
        return AdminClient.create(with("bootstrap.servers", bootstrap).common);
    }

    KafkaProducer<String, String> producer() {
        return new KafkaProducer<>(
                with("bootstrap.servers", bootstrap).common, new StringSerializer(), new StringSerializer());
    }

    /** It starts at the earliest offset, and commits only when told to. */
    KafkaConsumer<String, String> consumer(String group, String... topics) {
        var consumer = new KafkaConsumer<>(
                with(
                                "bootstrap.servers",
                                bootstrap,
                                "group.id",
                                group,
                                "auto.offset.reset",
                                "earliest",
                                "enable.auto.commit",
                                false,
                                "heartbeat.interval.ms",
                                100)
                        .common,
                new StringDeserializer(),
                new StringDeserializer());
        consumer.subscribe(List.of(topics));
        return consumer;
    }

    /** One to each partition in turn. */
    void send(String topic, String... values) throws Exception {
        try (var producer = producer()) {
            int partitions = producer.partitionsFor(topic).size();
            for (int i = 0; i < values.length; i++) {
                producer.send(new ProducerRecord<>(topic, i % partitions, null, values[i]))
                        .get();
            }
        }
    }

    /** Polls until at least so many have come. */
    static List<String> poll(KafkaConsumer<String, String> consumer, int count) {
        List<String> values = new ArrayList<>();
        patiently().until(() -> {
            consumer.poll(Duration.ofMillis(50)).forEach(record -> values.add(record.value()));
            return values.size() >= count;
        });
        return values;
    }

    static MemoryRecords batch(Compression codec, long producerId, int epoch, int sequence, String... values) {
        return MemoryRecords.withIdempotentRecords(
                codec,
                producerId,
                (short) epoch,
                sequence,
                Stream.of(values)
                        .map(value -> new SimpleRecord(1, value.getBytes(UTF_8)))
                        .toArray(SimpleRecord[]::new));
    }

    static MemoryRecords batch(String... values) {
        return batch(Compression.NONE, -1, -1, -1, values);
    }

    static ProduceRequestData produce(String topic, int partition, MemoryRecords batch) {
        ProduceRequestData request =
                new ProduceRequestData().setAcks((short) -1).setTimeoutMs(30_000);
        request.topicData()
                .add(new ProduceRequestData.TopicProduceData()
                        .setName(topic)
                        .setPartitionData(List.of(new ProduceRequestData.PartitionProduceData()
                                .setIndex(partition)
                                .setRecords(batch))));
        return request;
    }

    /** The first offset, or the name of the error. */
    static String outcome(ProduceResponseData response) {
        var partition =
                response.responses().iterator().next().partitionResponses().getFirst();
        return partition.errorCode() == 0
                ? String.valueOf(partition.baseOffset())
                : Errors.forCode(partition.errorCode()).name();
    }

    /** With an offset for each partition from 0 on, and no wait. */
    static FetchRequestData fetch(String topic, long... offsets) {
        var wanted = new FetchRequestData.FetchTopic().setTopic(topic);
        for (long offset : offsets) {
            wanted.partitions()
                    .add(new FetchRequestData.FetchPartition()
                            .setPartition(wanted.partitions().size())
                            .setFetchOffset(offset)
                            .setPartitionMaxBytes(1 << 20));
        }
        return new FetchRequestData().setMinBytes(1).setTopics(List.of(wanted));
    }

    static List<String> bodies(FetchResponseData response) {
        List<String> values = new ArrayList<>();
        response.responses()
                .forEach(topic -> topic.partitions()
                        .forEach(partition -> ((MemoryRecords) partition.records())
                                .records()
                                .forEach(record ->
                                        values.add(UTF_8.decode(record.value()).toString()))));
        return values;
    }

    /** Connects to a shard's master, and returns once that serves the topic. */
    static RawKafka toMaster(LocalCluster cluster, String topic) throws IOException {
        RawKafka master = new RawKafka(addressOf(cluster, cluster.master("s1")));
        patiently()
                .until(() -> master.<FetchResponseData>call(fetch(topic, 0), 10)
                                .responses()
                                .getFirst()
                                .partitions()
                                .getFirst()
                                .errorCode()
                        != Errors.NOT_LEADER_OR_FOLLOWER.code());
        return master;
    }
}
