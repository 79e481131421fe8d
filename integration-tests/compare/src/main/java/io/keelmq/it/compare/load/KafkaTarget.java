package io.keelmq.it.compare.load;

import io.keelmq.cli.bench.Target;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/** Kafka's producer and group consumer, tuned for a workload. */
final class KafkaTarget implements Target, AutoCloseable {
    private static final int KIB = 1024;
    private static final int MIB = 1024 * KIB;

    private final String address;
    private final Workload workload;
    private final List<TopicPartition> partitions;
    private final KafkaProducer<byte[], byte[]> producer;
    private @Nullable Thread reader;
    private volatile boolean closed;

    KafkaTarget(String address, Workload workload, List<TopicPartition> partitions) {
        this.address = address;
        this.workload = workload;
        this.partitions = partitions;
        producer = new KafkaProducer<>(producerSettings(), new ByteArraySerializer(), new ByteArraySerializer());
    }

    @Override
    public void send(int queue, byte[] body, BiConsumer<@Nullable Object, @Nullable Throwable> outcome) {
        TopicPartition partition = partitions.get(queue);
        var record = new ProducerRecord<byte[], byte[]>(partition.topic(), partition.partition(), null, body);
        var _ = producer.send(record, outcome::accept);
    }

    @Override
    public void tail(Consumer<byte[]> bodies, Consumer<Throwable> failure) {
        reader = Thread.ofPlatform()
                .name("kafka-reader")
                .uncaughtExceptionHandler((_, cause) -> failure.accept(cause))
                .start(() -> poll(bodies));
    }

    @Override
    public void close() throws InterruptedException {
        closed = true;
        producer.close();
        if (reader != null) {
            reader.join();
        }
    }

    private void poll(Consumer<byte[]> bodies) {
        try (var consumer =
                new KafkaConsumer<>(consumerSettings(), new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(
                    partitions.stream().map(TopicPartition::topic).distinct().toList());
            while (!closed) {
                consumer.poll(Duration.ofMillis(500)).forEach(record -> bodies.accept(record.value()));
            }
        }
    }

    private Map<String, Object> producerSettings() {
        Map<String, Object> settings = connectionSettings();
        settings.put("acks", workload.replicas() > 1 ? "all" : "1");
        settings.put("enable.idempotence", false);
        settings.put("linger.ms", workload.lingerMillis());
        settings.put("batch.size", batchBytes());
        settings.put("buffer.memory", 512L * MIB);
        settings.put("max.request.size", 8 * MIB);
        settings.put("max.block.ms", 600_000);
        settings.put("delivery.timeout.ms", 600_000);
        return settings;
    }

    /** A batch for every partition must fit the buffer, with room to spare. */
    private int batchBytes() {
        if (workload.queues() < 1_000) {
            return workload.paced() ? 16 * KIB : 256 * KIB;
        }
        return Math.max(4 * KIB, 160 * MIB / workload.queues());
    }

    private Map<String, Object> consumerSettings() {
        Map<String, Object> settings = connectionSettings();
        settings.put("group.id", workload.topic());
        settings.put("auto.offset.reset", "earliest");
        settings.put("session.timeout.ms", (int) Workload.SESSION_TIMEOUT.toMillis());
        settings.put("max.poll.interval.ms", (int) Workload.SESSION_TIMEOUT.toMillis());
        settings.put("max.poll.records", 10_000);
        settings.put("max.partition.fetch.bytes", 4 * MIB);
        if (!workload.paced() && !workload.idle()) {
            settings.put("fetch.min.bytes", MIB);
            settings.put("fetch.max.wait.ms", 50);
        }
        return settings;
    }

    private Map<String, Object> connectionSettings() {
        Map<String, Object> settings = new HashMap<>();
        settings.put("bootstrap.servers", address);
        settings.put("send.buffer.bytes", -1); // the kernel sizes them
        settings.put("receive.buffer.bytes", -1);
        settings.put("request.timeout.ms", 120_000);
        settings.put("reconnect.backoff.max.ms", 100);
        settings.put("enable.metrics.push", false);
        return settings;
    }
}
