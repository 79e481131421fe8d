package io.keelmq.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.keelmq.client.Compression;
import io.keelmq.client.Message;
import io.keelmq.it.cluster.Ports;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Spring Kafka, Streams, Connect and MirrorMaker 2, unchanged. */
@Tag("slow")
class FrameworksTest {
    @RegisterExtension
    static final KafkaCluster CLUSTER = new KafkaCluster(shape -> shape);

    @TempDir
    Path directory;

    @Test
    void springRetriesThroughTopicsOfItsOwnAndThenGivesUp() {
        CLUSTER.admin().createTopic("orders", 2);
        send("orders", "good", "flaky", "poisoned");

        List<String> attempts = new ArrayList<>();
        try (Child spring = Programs.start("RetryingListener.java", CLUSTER.addresses())) {
            spring.read(7, attempts::add);
            attempts.addAll(spring.input(List.of()).finish());
        }

        assertThat(attempts)
                .containsExactlyInAnyOrder(
                        "good from orders",
                        "flaky from orders",
                        "flaky from orders-retry-100",
                        "poisoned from orders",
                        "poisoned from orders-retry-100",
                        "poisoned from orders-retry-200",
                        "poisoned from orders-dlt");
        assertThat(CLUSTER.read("orders-dlt")).singleElement().satisfies(letter -> {
            assertThat(letter.value()).isEqualTo("poisoned");
            assertThat(letter.headers()).contains("no such customer");
        });
    }

    @Test
    void streamsRestoresItsCountsAfterTheSegmentsAreGone() {
        CLUSTER.admin().createTopic("lines", 2);
        CLUSTER.admin().createTopic("counts", 2);
        send("lines", "keel mast keel", "sail keel mast", "rudder");
        count("first", "exactly_once_v2", Map.of("keel", "3", "mast", "2", "sail", "1", "rudder", "1"));
        assertThat(CLUSTER.admin()
                        .describeTopic("count-totals-changelog")
                        .retention()
                        .compact())
                .isTrue();

        CLUSTER.discardSegments();

        send("lines", "keel sail", "mast anchor");
        count("second", "exactly_once_v2", Map.of("keel", "4", "mast", "3", "sail", "2", "rudder", "1", "anchor", "1"));
        send("lines", "anchor keel");
        count("third", "at_least_once", Map.of("keel", "5", "mast", "3", "sail", "2", "rudder", "1", "anchor", "2"));
    }

    @Test
    void connectRestoresItsConnectorAndItsPositionAfterTheSegmentsAreGone() throws Exception {
        CLUSTER.admin().createTopic("file", 1);
        Path file = Files.write(directory.resolve("input.txt"), List.of("one", "two"));
        String rest = "http://127.0.0.1:" + Ports.free();
        String connector = """
                {"connector.class": "FileStreamSource", "file": "%s", "topic": "file"}""".formatted(file);
        try (Child worker = connectWorker(rest);
                var http = HttpClient.newHttpClient()) {
            HttpRequest create = HttpRequest.newBuilder(URI.create(rest + "/connectors/tail/config"))
                    .header("Content-Type", "application/json")
                    .PUT(HttpRequest.BodyPublishers.ofString(connector))
                    .build();
            worker.awaitThat("it takes the connector")
                    .untilAsserted(() -> assertThat(http.send(create, HttpResponse.BodyHandlers.ofString())
                                    .statusCode())
                            .isIn(200, 201));
            worker.awaitThat("it has stored its position")
                    .until(() -> !CLUSTER.read("connect-offsets").isEmpty()
                            && CLUSTER.read("file").size() == 2);
            worker.terminate();
        }

        CLUSTER.discardSegments();

        Files.write(file, List.of("three"), StandardOpenOption.APPEND);
        try (Child worker = connectWorker(rest)) {
            worker.awaitThat("it goes on").until(() -> CLUSTER.read("file").size() > 2);
        }
        assertThat(CLUSTER.read("file")).extracting(Item::value).containsExactly("one", "two", "three");
    }

    @Test
    void mirrorMakerBringsATopicFromKafka() throws IOException {
        Map<String, String> values = new LinkedHashMap<>();
        IntStream.range(0, 100).forEach(i -> values.put("key-" + i, i % 10 == 5 ? null : "value-" + i));
        try (var kafka = new RealKafka(directory)) {
            StockClient.JAVA_4_4.produce(kafka.address(), "payments", "lz4", values);
            Path settings = Files.writeString(
                    directory.resolve("mirror.properties"), """
                    clusters=kafka,keelmq
                    kafka.bootstrap.servers=%s
                    keelmq.bootstrap.servers=%s
                    kafka->keelmq.enabled=true
                    kafka->keelmq.topics=payments
                    replication.policy.class=org.apache.kafka.connect.mirror.IdentityReplicationPolicy
                    # This topic is on the source, which has one broker.
                    offset-syncs.topic.replication.factor=1
                    # For a quick start.
                    keelmq->kafka.emit.heartbeats.enabled=false
                    plugin.discovery=service_load
                    """.formatted(kafka.address(), CLUSTER.addresses()));
            try (Child mirror = Programs.startConnect(
                    "org.apache.kafka.connect.mirror.MirrorMaker", settings.toString(), "--clusters", "keelmq")) {
                mirror.awaitThat("the topic has come")
                        .until(() -> CLUSTER.read("payments").size() >= values.size());
            }
        }

        assertThat(CLUSTER.read("payments"))
                .extracting(Item::key, Item::headers, Item::value)
                .containsExactlyElementsOf(values.entrySet().stream()
                        .map(entry -> tuple(entry.getKey(), "codec=lz4", entry.getValue()))
                        .toList());
    }

    private static void send(String topic, String... values) {
        CLUSTER.send(
                Compression.NONE,
                Stream.of(values)
                        .map(value -> Message.to(topic).key(value).body(value).build())
                        .toList());
    }

    /** Runs the application with an empty state directory, until it has arrived at these counts. */
    private void count(String run, String guarantee, Map<String, String> expected) {
        try (Child streams = Programs.start(
                "WordCount.java", CLUSTER.addresses(), directory.resolve(run).toString(), guarantee)) {
            streams.awaitThat("the words are counted").untilAsserted(() -> {
                Map<String, String> counts = new HashMap<>();
                CLUSTER.read("counts").forEach(item -> counts.put(item.key(), item.value()));
                assertThat(counts).isEqualTo(expected);
            });
            streams.awaitThat("it deletes what it has repartitioned and counted")
                    .untilAsserted(() ->
                            assertThat(CLUSTER.read("count-words-repartition")).isEmpty());
            streams.input(List.of()).finish();
        }
    }

    /** A distributed worker keeps nothing on its own disk. */
    private Child connectWorker(String rest) throws IOException {
        Path settings =
                Files.writeString(directory.resolve("worker.properties"), """
                bootstrap.servers=%s
                listeners=%s
                group.id=connect
                config.storage.topic=connect-configs
                offset.storage.topic=connect-offsets
                status.storage.topic=connect-status
                key.converter=org.apache.kafka.connect.storage.StringConverter
                value.converter=org.apache.kafka.connect.storage.StringConverter
                offset.flush.interval.ms=200
                plugin.discovery=service_load
                """.formatted(CLUSTER.addresses(), rest));
        return Programs.startConnect("org.apache.kafka.connect.cli.ConnectDistributed", settings.toString());
    }
}
