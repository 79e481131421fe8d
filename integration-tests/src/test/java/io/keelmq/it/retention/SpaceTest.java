package io.keelmq.it.retention;

import static io.keelmq.it.retention.Topics.patiently;
import static io.keelmq.it.retention.Topics.words;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.broker.Broker;
import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Retention;
import io.keelmq.client.Start;
import io.keelmq.it.cli.Shell;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.proto.config.Settings;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Space comes back, and a shard's limits take only from the topics that set none. */
class SpaceTest {
    @TempDir
    Path directory;

    @Test
    @Tag("slow")
    void aDeletedTopicsSpaceReturnsByItselfIfItIsMostOfTheLogAndElseByAPurge() throws IOException {
        try (LocalCluster cluster = shard().replicas(2).start();
                Topics topics = new Topics(cluster.client())) {
            List.of("quiet", "large", "secret").forEach(topic -> topics.admin.createTopic(topic, 1));
            for (int i = 0; i < 10; i++) {
                topics.send("quiet", 10);
                topics.send("secret", 1);
                topics.send("large", 200);
            }
            assertThat(cluster.directory("s1-a").resolve("archive")).doesNotExist();

            topics.admin.deleteTopic("large");
            patiently()
                    .untilAsserted(() ->
                            assertThat(Topics.filesWith(directory, "<large#")).isEmpty());

            topics.send("secret", 1);
            topics.admin.deleteTopic("secret");
            assertThat(Topics.filesWith(directory, "<secret#")).isNotEmpty();
            Shell.runAsGiven("shard purge s1 --yes --nameserver " + cluster.nameserverAddress(), new byte[0])
                    .succeeded();

            assertThat(Topics.filesWith(directory, "<secret#")).isEmpty();
            assertThat(topics.read("quiet")).isEqualTo(words("quiet", 0, 100));
        }
    }

    @Test
    @Tag("slow")
    void theShardsSizeTakesFromTopicsThatSetNothingAndThenRefusesSends() throws IOException {
        try (LocalCluster cluster =
                        shard().replicas(1).set("store.retention-size", "4MiB").start();
                Topics topics = new Topics(cluster.client())) {
            topics.admin.createTopic("busy", 1);
            topics.admin.createTopic("kept", 1, Retention.forever());
            cluster.client().consumer("asleep").subscribe("busy").startPolling().close();
            topics.send("kept", 100);
            topics.send("busy", 3_000);

            patiently().until(() -> topics.earliest("busy") > 1_000);
            assertThat(topics.read("busy")).hasSizeGreaterThan(500);
            assertThat(topics.read("kept")).isEqualTo(words("kept", 0, 100));

            assertThat(topics.sendUntilRefused("kept")).hasMessageContaining("store.retention-size");
            assertThat(topics.earliest("kept")).isZero();
            topics.admin.deleteTopic("kept");
            patiently().untilAsserted(() -> topics.send("busy", 1));
        }
    }

    @Test
    @Tag("slow")
    void aShardWhoseTopicsSetNothingCopiesNothing() throws IOException {
        try (LocalCluster cluster =
                        shard().replicas(1).set("store.retention-age", "1s").start();
                Topics topics = new Topics(cluster.client())) {
            topics.admin.createTopic("plain", 1);
            patiently().until(() -> {
                topics.send("plain", 50);
                return topics.earliest("plain") > 1_000;
            });
            patiently().until(() -> Topics.filesWith(directory, "<plain#").isEmpty());
            assertThat(cluster.directory("s1-a").resolve("archive")).doesNotExist();
        }
    }

    private LocalCluster.Builder shard() {
        return LocalCluster.in(directory).shards(1).set("store.segment-size", "1MiB");
    }

    @Test
    @Tag("slow")
    void nearAFullDiskOnlyTheTopicOfAStuckGroupIsRefused() throws IOException {
        try (ProcessCluster cluster = ProcessCluster.builder().shards(0).start();
                Broker _ = brokerOnADiskOf(24, cluster, Map.of("store.retention-age", "1s"));
                Topics topics = new Topics(cluster.client())) {
            List.of("stuck", "healthy").forEach(topic -> topics.admin.createTopic(topic, 1));
            cluster.client()
                    .consumer("asleep")
                    .subscribe("stuck")
                    .startFrom(Start.earliest())
                    .startPolling()
                    .close();

            assertThat(topics.sendUntilRefused("stuck")).hasMessageContainingAll("'stuck'", "group has not read");
            topics.send("healthy", 100);
            assertThat(topics.earliest("stuck")).isZero();

            topics.admin.resetGroup("asleep", null, Start.latest());
            patiently().untilAsserted(() -> topics.send("stuck", 1));
        }
    }

    @Test
    @Tag("slow")
    void aFullDiskShedsOnlyTopicsThatSetNothingIfTheOperatorChoseSo() throws IOException {
        try (ProcessCluster cluster = ProcessCluster.builder().shards(0).start();
                Broker _ = brokerOnADiskOf(16, cluster, Map.of("store.delete-when-full", "true"));
                Topics topics = new Topics(cluster.client())) {
            topics.admin.createTopic("busy", 1);
            topics.admin.createTopic("kept", 1, Retention.forever());
            topics.send("kept", 50);

            patiently().until(() -> {
                topics.send("busy", 100);
                return topics.earliest("busy") > 1_000;
            });

            assertThat(topics.read("kept")).isEqualTo(words("kept", 0, 50));
            assertThat(topics.admin.offsets("busy").getFirst())
                    .matches(queue -> queue.end() - queue.earliest() > 1_000);
        }
    }

    /** Its gauge shows so many MiB, beyond the reserve, less the log and the archive. */
    private Broker brokerOnADiskOf(int mib, ProcessCluster cluster, Map<String, String> choices) throws IOException {
        Map<String, String> settings = new HashMap<>(choices);
        settings.putAll(Map.of(
                "nameserver",
                cluster.nameserverAddresses(),
                "shard",
                "s1",
                "name",
                "a",
                "dir",
                directory.toString(),
                "listen",
                "127.0.0.1:0",
                "store.segment-size",
                "1MiB"));
        long reserve = 8 << 20;
        Broker broker = Broker.start(
                Settings.of(settings),
                store -> store.minFreeBytes(reserve)
                        .freeSpace(_ -> reserve
                                + ((long) mib << 20)
                                - Stream.of("commitlog", "archive")
                                        .map(folder -> directory
                                                .resolve(folder)
                                                .toFile()
                                                .listFiles())
                                        .filter(Objects::nonNull)
                                        .flatMap(Stream::of)
                                        .mapToLong(File::length)
                                        .sum()));
        assertThat(broker.ready()).succeedsWithin(ProcessCluster.PATIENCE);
        return broker;
    }
}
