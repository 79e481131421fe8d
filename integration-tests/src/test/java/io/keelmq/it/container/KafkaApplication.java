package io.keelmq.it.container;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** A stock Kafka client that needs every broker's address. It uses no library that the image lacks, so it can run there. */
public final class KafkaApplication {
    private static final int PARTITIONS = 4;
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private KafkaApplication() {}

    /** Takes the bootstrap servers, a new topic, the number of brokers, and then Kafka's settings as {@code key=value}. */
    public static void main(String[] arguments) throws ExecutionException, InterruptedException {
        Map<String, Object> settings = new HashMap<>(Map.of("bootstrap.servers", arguments[0]));
        for (String setting : List.of(arguments).subList(3, arguments.length)) {
            String[] parts = setting.split("=", 2);
            settings.put(parts[0], parts[1]);
        }
        run(settings, arguments[1], Integer.parseInt(arguments[2]));
    }

    /** Creates a topic, writes to each partition, and throws unless a group of the same name reads just that. */
    public static void run(String bootstrapServers, String topic, int brokers)
            throws ExecutionException, InterruptedException {
        main(new String[] {bootstrapServers, topic, Integer.toString(brokers)});
    }

    private static void run(Map<String, Object> settings, String topic, int brokers)
            throws ExecutionException, InterruptedException {
        try (Admin admin = Admin.create(settings)) {
            admin.createTopics(List.of(new NewTopic(topic, PARTITIONS, (short) 1)))
                    .all()
                    .get();
            var nodes = admin.describeCluster().nodes().get();
            if (nodes.size() != brokers) {
                throw new AssertionError("expected " + brokers + " brokers, but was given " + nodes);
            }
            // This asks every broker, so it fails if even a slave's address leads nowhere.
            admin.listGroups().all().get();
        }
        List<String> sent = produce(settings, topic);
        List<String> read = consume(settings, topic);
        if (!read.equals(sent)) {
            throw new AssertionError("sent " + sent + ", but read " + read);
        }
    }

    private static List<String> produce(Map<String, Object> settings, String topic)
            throws ExecutionException, InterruptedException {
        List<String> sent = new ArrayList<>();
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            for (int partition = 0; partition < PARTITIONS; partition++) {
                sent.add("order-" + partition);
                producer.send(new ProducerRecord<>(topic, partition, "key", sent.getLast()))
                        .get();
            }
        }
        return sent;
    }

    private static List<String> consume(Map<String, Object> settings, String topic) {
        Map<String, Object> member = new HashMap<>(settings);
        member.putAll(Map.of("group.id", topic, "auto.offset.reset", "earliest"));
        List<String> read = new ArrayList<>();
        try (var consumer = new KafkaConsumer<>(member, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(topic));
            Instant deadline = Instant.now().plus(PATIENCE);
            while (read.size() < PARTITIONS && Instant.now().isBefore(deadline)) {
                consumer.poll(Duration.ofMillis(200)).forEach(record -> read.add(record.value()));
            }
        }
        return read.stream().sorted().toList();
    }
}
