package io.keelmq.it.faults;

import io.keelmq.it.faults.History.Outcome;
import io.keelmq.it.faults.History.Place;
import java.time.Duration;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's Java producer. It is replaced after so many messages, so that producer ids are given out during faults too. */
final class JavaSender implements KafkaSender {
    private final Map<String, Object> settings;
    private final long messagesPerProducer;
    private KafkaProducer<byte[], byte[]> producer;
    private long sent;
    private long earlierRequests;

    JavaSender(String bootstrap, String name, String compression, long messagesPerProducer) {
        this.messagesPerProducer = messagesPerProducer;
        settings = Map.of(
                "bootstrap.servers", bootstrap,
                "client.id", name,
                "enable.idempotence", true,
                "acks", "all",
                "compression.type", compression);
        producer = open();
    }

    @Override
    public void send(int partition, byte[] body, Consumer<Outcome> outcome) {
        if (++sent % messagesPerProducer == 0) {
            producer.flush();
            replaceProducer();
        }
        var _ = producer.send(
                new ProducerRecord<>(KafkaWorkload.TOPIC, partition, null, body),
                (stored, failure) -> outcome.accept(
                        failure == null
                                ? new History.Acknowledged(new Place(stored.partition(), stored.offset()))
                                : new History.Failed(true, failure.toString())));
    }

    @Override
    public synchronized long requests() {
        return earlierRequests + Watchdog.requests(producer.metrics());
    }

    @Override
    public synchronized void close() {
        producer.close(Duration.ZERO);
    }

    private synchronized void replaceProducer() {
        earlierRequests = requests();
        close();
        producer = open();
    }

    private KafkaProducer<byte[], byte[]> open() {
        return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    }
}
