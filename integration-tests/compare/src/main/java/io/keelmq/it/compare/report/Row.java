package io.keelmq.it.compare.report;

import io.keelmq.client.Durability;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The loads, in the order in which they run: neighbours share warmed processes, and a restart follows its queues. */
public enum Row {
    Q16("16 queues", Durability.MEMORY, 16, 1024),
    SMALL("100 B, 16 queues", Durability.MEMORY, 16, 100),
    Q1000("1,000 queues", Durability.MEMORY, 1_000, 1024),
    Q10000("10,000 queues", Durability.MEMORY, 10_000, 1024),
    RESTART("restart after `kill -9`, 10,000 queues", Durability.MEMORY, 10_000, 1024),
    Q100000("100,000 queues", Durability.MEMORY, 100_000, 1024),
    Q1000000("1,000,000 queues", Durability.MEMORY, 1_000_000, 1024),
    DISK("`DISK` on a pair, 1,000 queues; peers without fsync", Durability.DISK, 1_000, 1024),
    LATENCY("`DISK` on a pair, 10,000 msg/s; peers without fsync", Durability.DISK, 16, 1024),
    K16("Kafka's client, 16 partitions", Durability.MEMORY, 16, 1024),
    K10000("Kafka's client, 10,000 partitions", Durability.MEMORY, 10_000, 1024),
    KLATENCY("Kafka's client, 10,000 msg/s on a pair, `acks=all`", Durability.DISK, 16, 1024),
    K100000("Kafka's client, 100,000 partitions, 1,024 open files", Durability.MEMORY, 100_000, 1024),
    KIDLE("Kafka's client, idle on 100,000 partitions", Durability.MEMORY, 100_000, 1024);

    public static final int LATENCY_RATE = 10_000;

    private final String title;
    private final Durability durability;
    private final int queues;
    private final int messageBytes;

    Row(String title, Durability durability, int queues, int messageBytes) {
        this.title = title;
        this.durability = durability;
        this.queues = queues;
        this.messageBytes = messageBytes;
    }

    public Durability durability() {
        return durability;
    }

    public int queues() {
        return queues;
    }

    public int messageBytes() {
        return messageBytes;
    }

    /** Whether KeelMQ is given the client and the settings that Kafka is given. */
    public boolean usesKafkaClient() {
        return compareTo(K16) >= 0;
    }

    public boolean isPaced() {
        return this == LATENCY || this == KLATENCY;
    }

    /** Those that take part. The bare pipeline does wherever a rate is measured. */
    public List<Contender> systems() {
        return isPaced() || this == RESTART || this == KIDLE
                ? brokers()
                : Stream.concat(brokers().stream(), Stream.of(Contender.BARE)).toList();
    }

    /** Kafka needs several open files for each partition, so it cannot take part where they are few. */
    List<Contender> brokers() {
        return switch (this) {
            case K16, K10000, KLATENCY -> List.of(Contender.KEELMQ, Contender.KAFKA);
            case Q1000000, K100000, KIDLE -> List.of(Contender.KEELMQ);
            default -> Contender.BROKERS;
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }

    String title() {
        return title;
    }
}
