package io.keelmq.it.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** The program of {@link StockClient} for kafka-clients. It may call only what 3.0 has too. */
final class JavaClient {
    private JavaClient() {}

    public static void main(String[] arguments) throws Exception {
        PrintStream out = System.out;
        System.setOut(System.err);
        if (arguments[0].equals("produce")) {
            produce(arguments[1], arguments[2], arguments[3]);
        } else {
            consume(arguments[1], arguments[2], arguments[3], Integer.parseInt(arguments[4]), out);
        }
    }

    private static void produce(String addresses, String topic, String codec) throws Exception {
        Map<String, Object> settings = Map.of("bootstrap.servers", addresses, "compression.type", codec);
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
                var input = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
            List<Future<?>> sends = new ArrayList<>();
            for (String line : input.lines().toList()) {
                String[] fields = line.split("\t", 2);
                var record = new ProducerRecord<>(topic, fields[0], fields[1].isEmpty() ? null : fields[1]);
                record.headers().add("codec", codec.getBytes(UTF_8));
                sends.add(producer.send(record));
            }
            for (Future<?> send : sends) {
                send.get();
            }
        }
    }

    private static void consume(String addresses, String topic, String group, int count, PrintStream out) {
        Map<String, Object> settings =
                Map.of("bootstrap.servers", addresses, "group.id", group, "auto.offset.reset", "earliest");
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(topic));
            for (int seen = 0; seen < count; ) {
                for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1))) {
                    String headers = Stream.of(record.headers().toArray())
                            .map(header -> header.key() + "=" + new String(header.value(), UTF_8))
                            .collect(joining(","));
                    String value = Objects.toString(record.value(), "NULL");
                    out.println(record.partition() + "\t" + record.offset() + "\t" + record.key() + "\t" + headers
                            + "\t" + value);
                    seen++;
                }
            }
        }
    }
}
