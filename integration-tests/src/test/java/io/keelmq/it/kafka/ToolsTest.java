package io.keelmq.it.kafka;

import static io.keelmq.it.kafka.KafkaCluster.patiently;
import static io.keelmq.it.kafka.RealKafka.SECRET;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.Compression;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.Message;
import io.keelmq.client.Permission;
import io.keelmq.client.Permission.Action;
import io.keelmq.client.UnknownGroupException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Kafka's own command-line tools, on a cluster that asks for a login. */
@Tag("slow")
class ToolsTest {
    @TempDir
    static Path directory;

    @RegisterExtension
    static final KafkaCluster CLUSTER = new KafkaCluster(shape -> shape.clusterSecret(write("secret", SECRET)));

    @Test
    void topicsAreCreatedExpandedDescribedAndDeleted() {
        run("TopicCommand", "--create --topic made --partitions 2 --replication-factor 2");
        run("TopicCommand", "--alter --topic made --partitions 4");
        assertThat(CLUSTER.admin().describeTopic("made").queues()).isEqualTo(4);

        assertThat(run("TopicCommand", "--list")).contains("made");
        assertThat(run("TopicCommand", "--describe --topic made"))
                .anyMatch(line -> line.contains("PartitionCount: 4 ReplicationFactor: 2"))
                .filteredOn(line -> line.matches(".* Leader: \\d+ Replicas: \\d+,\\d+ Isr: \\d+,\\d+.*"))
                .hasSize(4);

        run("TopicCommand", "--delete --topic made");
        assertThat(CLUSTER.admin().listTopics("made")).isEmpty();
    }

    @Test
    void aTopicsSettingsAreItsRetention() {
        CLUSTER.admin().createTopic("tuned", 2);

        run("ConfigCommand", "--alter --topic tuned --add-config retention.ms=3600000,segment.ms=60000");

        assertThat(CLUSTER.admin().describeTopic("tuned").retention().age()).isEqualTo(Duration.ofHours(1));
        assertThat(run("ConfigCommand", "--describe --topic tuned"))
                .anyMatch(line -> line.startsWith("retention.ms=3600000 "))
                .anyMatch(line -> line.startsWith("segment.ms=60000 "));
    }

    @Test
    void aclsAreAUsersPermissions() {
        CLUSTER.admin().createUser("ann", SECRET);
        CLUSTER.admin().createTopic("shop.orders", 2);
        String rule = "--allow-principal User:ann --operation Write --topic shop. --resource-pattern-type prefixed";

        run("AclCommand", "--add " + rule);

        assertThat(permissionsOf("ann")).containsExactly(Permission.topics(Action.PRODUCE, "shop."));
        assertThat(run("AclCommand", "--list --principal User:ann"))
                .anyMatch(line -> line.contains("resourceType=TOPIC, name=shop., patternType=PREFIXED"))
                .anyMatch(line -> line.contains("principal=User:ann, host=*, operation=WRITE, permissionType=ALLOW"));
        assertThat(runAs(login("ann", "PLAIN", "plain.PlainLoginModule"), "TopicCommand", "--list"))
                .containsExactly("shop.orders");

        run("AclCommand", "--remove --force " + rule);
        assertThat(permissionsOf("ann")).isEmpty();
    }

    @Test
    void recordsAreMeasuredAndDeleted() {
        CLUSTER.admin().createTopic("trimmed", 1);
        CLUSTER.send(
                Compression.NONE,
                Collections.nCopies(10, Message.to("trimmed").key("k").body("v").build()));
        assertThat(run("LogDirsCommand", "--describe --topic-list trimmed"))
                .anyMatch(line -> line.matches(".*\"partition\":\"trimmed-0\",\"size\":[1-9].*"));

        Path offsets = write("offsets.json", """
                {"version": 1, "partitions": [{"topic": "trimmed", "partition": 0, "offset": 4}]}""");
        assertThat(run("DeleteRecordsCommand", "--offset-json-file " + offsets))
                .contains("partition: trimmed-0 low_watermark: 4");

        assertThat(run("GetOffsetShell", "--topic trimmed --time earliest")).containsExactly("trimmed:0:4");
        assertThat(run("GetOffsetShell", "--topic trimmed --time latest")).containsExactly("trimmed:0:10");
        assertThat(CLUSTER.read("trimmed")).extracting(Item::offset).containsExactly(4L, 5L, 6L, 7L, 8L, 9L);
    }

    @Test
    void thePerformanceToolsRunAndTheirGroupIsListedDescribedAndReset() {
        CLUSTER.admin().createTopic("load", 4);

        assertThat(run("ProducerPerformance", "--topic load --num-records 20000 --record-size 200 --throughput -1"))
                .anyMatch(line -> line.startsWith("20000 records sent"));
        assertThat(run("ConsumerPerformance", "--topic load --num-records 20000 --group meter --timeout 60000"))
                .anyMatch(line -> line.contains(", 20000, "));

        String groups = "consumer.group.ConsumerGroupCommand";
        assertThat(run(groups, "--list")).contains("meter");
        assertThat(run(groups, "--describe --group meter"))
                .containsAll(CLUSTER.admin().offsets("load").stream()
                        .filter(queue -> queue.end() > 0)
                        .map(queue -> "meter load %d %d %d 0 - - -".formatted(queue.queue(), queue.end(), queue.end()))
                        .toList());

        run(groups, "--reset-offsets --group meter --topic load --to-earliest --execute");
        patiently()
                .ignoreExceptionsInstanceOf(UnknownGroupException.class)
                .untilAsserted(
                        () -> assertThat(CLUSTER.admin().describeGroup("meter").queues())
                                .extracting(GroupStatus.Queue::offset)
                                .containsExactly(0L, 0L, 0L, 0L));
    }

    private static List<String> run(String tool, String arguments) {
        return runAs(login("admin", "SCRAM-SHA-256", "scram.ScramLoginModule"), tool, arguments);
    }

    /** Returns the lines that it printed, with single spaces between their words. */
    private static List<String> runAs(Path login, String tool, String arguments) {
        String all = "--bootstrap-server %s --command-config %s %s".formatted(CLUSTER.addresses(), login, arguments);
        try (Child child = Programs.start("org.apache.kafka.tools." + tool, all.split(" "))) {
            return child.finish().stream()
                    .map(line -> line.strip().replaceAll("\\s+", " "))
                    .toList();
        }
    }

    private static Path login(String user, String mechanism, String module) {
        return write(user + ".properties", """
                security.protocol=SASL_PLAINTEXT
                sasl.mechanism=%s
                sasl.jaas.config=org.apache.kafka.common.security.%s required username="%s" password="%s";
                """.formatted(mechanism, module, user, SECRET));
    }

    private static List<Permission> permissionsOf(String user) {
        return CLUSTER.admin().listUsers().stream()
                .filter(info -> info.name().equals(user))
                .flatMap(info -> info.permissions().stream())
                .toList();
    }

    private static Path write(String name, String text) {
        try {
            return Files.writeString(directory.resolve(name), text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
