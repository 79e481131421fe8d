package io.keelmq.it.kafka;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Kafka's clients, each in a process of its own, with default settings but for starting at the earliest offset.
 *
 * <p>Every one but kcat runs a small program that takes the same arguments and prints what kcat does:
 *
 * <ul>
 *   <li>{@code produce ADDRESSES TOPIC CODEC} sends each line {@code KEY<tab>VALUE} of its input with the header
 *       {@code codec=CODEC}. An empty value stands for null.
 *   <li>{@code consume ADDRESSES TOPIC GROUP COUNT} prints partition, offset, key, headers and value, with tabs
 *       between, and leaves the group after so many messages. The client's own defaults commit the offsets.
 * </ul>
 *
 * <p>{@code .ci/run} installs the programs that are not Java.
 */
enum StockClient {
    JAVA_4_4(Programs.javaClient()),
    JAVA_3_0(Programs.oldJavaClient()),
    LIBRDKAFKA_2_0(List.of("kcat")),
    LIBRDKAFKA_2_14(List.of("kcat-2.14")),
    KAFKAJS(List.of("node-kafkajs", Programs.resource("kafkajs-client.js").toString())),
    CONFLUENT_PYTHON(
            List.of("python3-kafka", Programs.resource("confluent_client.py").toString())),
    KAFKA_PYTHON(
            List.of("python3-kafka", Programs.resource("kafka_python_client.py").toString()));

    @SuppressWarnings("ImmutableEnumChecker")
    private final List<String> program;

    StockClient(List<String> program) {
        this.program = program;
    }

    /** Those that it both writes and reads, by Kafka's names. kafkajs leaves the others to plug-ins. */
    List<String> codecs() {
        return this == KAFKAJS ? List.of("none", "gzip") : List.of("none", "gzip", "snappy", "lz4", "zstd");
    }

    /** Returns once the broker has acknowledged them all. A value may be null. */
    void produce(String addresses, String topic, String codec, Map<String, String> valuesByKey) {
        List<String> lines = new ArrayList<>();
        valuesByKey.forEach((key, value) -> lines.add(key + "\t" + Objects.toString(value, "")));
        try (Child producer = isKcat()
                ? start("-P", "-b", addresses, "-t", topic, "-z", codec, "-H", "codec=" + codec, "-K", "\t", "-Z")
                : start("produce", addresses, topic, codec)) {
            producer.input(lines).finish();
        }
    }

    /** A member of the group, whose lines are for {@link Item#parse}. */
    Child consumer(String addresses, String topic, String group, int count) {
        String limit = Integer.toString(count);
        String format = "%p\\t%o\\t%k\\t%h\\t%s\\n";
        String start = "auto.offset.reset=earliest";
        return isKcat()
                ? start("-b", addresses, "-X", start, "-c", limit, "-f", format, "-Z", "-u", "-G", group, topic)
                : start("consume", addresses, topic, group, limit);
    }

    /** Runs a member of the group until it has read so many messages, committed and left. */
    List<Item> consume(String addresses, String topic, String group, int count) {
        try (Child consumer = consumer(addresses, topic, group, count)) {
            return consumer.finish().stream().map(Item::parse).toList();
        }
    }

    private boolean isKcat() {
        return program.getFirst().startsWith("kcat");
    }

    Child start(String... arguments) {
        return new Child(
                name(), Stream.concat(program.stream(), Stream.of(arguments)).toList());
    }
}
