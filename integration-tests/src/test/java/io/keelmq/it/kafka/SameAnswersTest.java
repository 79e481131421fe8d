package io.keelmq.it.kafka;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.keelmq.it.cluster.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** One script of requests, played to a real Kafka and to KeelMQ. Only the listed answers may differ. */
@Tag("slow")
class SameAnswersTest {
    private static final String LIST = "differences.txt";

    @Test
    @Timeout(value = 10, unit = TimeUnit.MINUTES)
    void everyDifferenceFromKafkaIsListedWithItsReason(@TempDir Path directory) throws IOException {
        Map<Script.Step, JsonNode> kafka;
        try (var broker = new RealKafka(directory)) {
            kafka = Script.play(broker.loginAddress());
        }
        save("kafka", kafka);
        Map<Script.Step, JsonNode> keelmq;
        try (ProcessCluster cluster = ProcessCluster.builder()
                .replicas(1)
                .kafka()
                .clusterSecret(Files.writeString(directory.resolve("secret"), RealKafka.SECRET))
                .set("kafka.auto-create-queues", 1)
                .start()) {
            cluster.client().admin().createUser("ann", RealKafka.SECRET);
            keelmq = Script.play(cluster.kafkaAddresses());
        }
        save("keelmq", keelmq);

        List<String> found = differences(kafka, keelmq);
        List<String> listed = listed();
        String unlisted = linesOnlyIn(found, listed);
        String gone = linesOnlyIn(listed, found);
        if (!unlisted.isEmpty() || !gone.isEmpty()) {
            String report = "Mend these, or add them to %s under a reason:%n%s%nRemove these, which are gone:%n%s"
                    .formatted(LIST, unlisted, gone);
            Files.writeString(Path.of("target", "kafka", "report.txt"), report);
            throw new AssertionError("target/kafka has this report and all the answers. " + report);
        }
    }

    /** A difference that several versions of a request share is one line. */
    private static List<String> differences(Map<Script.Step, JsonNode> kafka, Map<Script.Step, JsonNode> keelmq) {
        record Difference(String api, String text) {}
        Map<Difference, List<String>> versions = new LinkedHashMap<>();
        kafka.forEach((step, answer) -> {
            for (String text : Answers.differences("", answer, keelmq.get(step))) {
                versions.computeIfAbsent(
                                new Difference(step.api(), step.title() + " | " + text), _ -> new ArrayList<>())
                        .add(Integer.toString(step.version()));
            }
        });
        return versions.entrySet().stream()
                .map(entry -> entry.getKey().api() + " " + String.join(",", entry.getValue()) + " "
                        + entry.getKey().text())
                .toList();
    }

    private static List<String> listed() throws IOException {
        List<String> listed = new ArrayList<>();
        for (String paragraph :
                Files.readString(Programs.resource(LIST)).strip().split("\n\n+", -1)) {
            assertThat(paragraph)
                    .as("a paragraph of %s starts with its reason", LIST)
                    .startsWith("# ");
            paragraph.lines().filter(line -> !line.startsWith("#")).forEach(listed::add);
        }
        return listed;
    }

    private static String linesOnlyIn(List<String> one, List<String> other) {
        return one.stream()
                .filter(line -> !other.contains(line))
                .map(line -> line + "\n")
                .collect(joining());
    }

    private static void save(String broker, Map<Script.Step, JsonNode> answers) throws IOException {
        List<String> lines = new ArrayList<>();
        answers.forEach((step, answer) ->
                lines.add("%s %d %s: %s".formatted(step.api(), step.version(), step.title(), answer)));
        Files.write(Path.of("target", "kafka", "answers-of-" + broker + ".txt"), lines);
    }
}
