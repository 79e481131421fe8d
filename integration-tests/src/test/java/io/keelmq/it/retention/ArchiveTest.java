package io.keelmq.it.retention;

import static io.keelmq.it.retention.Topics.patiently;
import static io.keelmq.it.retention.Topics.words;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.Gap;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Retention;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.Sabotage;
import io.keelmq.store.archive.Pages;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Messages that have left the log, on a pair of real processes. */
@Tag("slow")
class ArchiveTest {
    private static final int MESSAGES = 600;

    static ProcessCluster.Builder pair() {
        return ProcessCluster.builder()
                .set("store.segment-size", "1MiB")
                .set("store.hot-window", "1MiB")
                .set("store.retention-age", "2s");
    }

    @Test
    void everyWayToReadReachesTheArchiveOnANewSlaveAndAfterARestore() throws IOException {
        try (ProcessCluster cluster = pair().start();
                Topics topics = new Topics(cluster.client())) {
            Instant middle = archive(cluster, topics);
            checkEveryWayToRead(cluster, topics, middle);
            assertThat(Topics.drain(topics.reader("kept")).subList(0, 100))
                    .extracting(ReceivedMessage::servedBy)
                    .containsOnly(cluster.slave("s1").name());

            cluster.slave("s1").wipe().start();
            patiently().until(() -> cluster.slave("s1").metrics().sum("keelmq_archive_local_bytes") > 0);
            patiently().untilAsserted(() -> topics.admin.handOver("s1", null));
            cluster.slave("s1").kill();
            checkEveryWayToRead(cluster, topics, middle);

            Node last = cluster.master("s1");
            last.terminate();
            Sabotage.backUp(last);
            Sabotage.restore(last, last);
            verify(last).succeeded();
            last.start();
            checkEveryWayToRead(cluster, topics, middle);
        }
    }

    @Test
    void damageIsMendedFromTheOtherReplicaAndOnlyWhatNeitherHasIsLost() throws IOException {
        try (ProcessCluster cluster = pair().start();
                Topics topics = new Topics(cluster.client())) {
            archive(cluster, topics);
            topics.admin.purgeShard("s1");
            Node first = cluster.brokers().getFirst();
            Node second = cluster.brokers().getLast();
            cluster.brokers().forEach(Node::terminate);
            flipBit(first, 10);
            assertThat(verify(first).exitCode()).isOne();
            // The two messages may share a file, and the same page must not go from both replicas.
            Path batches = flipBit(second, 500);
            Files.delete(batches.resolveSibling(batches.getFileName().toString().replace(".batches", ".index")));
            cluster.brokers().forEach(Node::launch);
            cluster.brokers().forEach(Node::awaitReady);
            patiently().untilAsserted(() -> assertThat(contentsOf(first)).isEqualTo(contentsOf(second)));
            assertThat(topics.read("kept")).isEqualTo(words("kept", 0, MESSAGES));

            second.terminate();
            Files.delete(Topics.filesWith(second.directory().resolve("archive"), Topics.word("kept", 500))
                    .getFirst());
            second.launch();
            second.awaitReady();
            patiently().untilAsserted(() -> assertThat(contentsOf(second)).isEqualTo(contentsOf(first)));

            flipBit(first, 305);
            flipBit(second, 305);
            // Until both replicas have been asked, a reader is told of damage and not of a gap.
            List<String> left = patiently().until(() -> topics.read("kept"), _ -> true);
            assertThat(topics.gaps).isNotEmpty().allMatch(gap -> gap.reason() == Gap.Reason.LOST);
            assertThat(left)
                    .containsAll(words("kept", 0, 290))
                    .containsAll(words("kept", 320, MESSAGES))
                    .hasSize(MESSAGES
                            - (int) topics.gaps.stream().mapToLong(Gap::missed).sum());
        }
    }

    @Test
    void aMasterThatLacksAFileLosesOnlyThePagesThatAreBadOnItsSlave() throws IOException {
        try (ProcessCluster cluster = pair().start();
                Topics topics = new Topics(cluster.client())) {
            archive(cluster, topics);
            topics.admin.purgeShard("s1");
            Node master = cluster.master("s1");
            Node slave = cluster.slave("s1");
            Path largest = Collections.max(
                    Topics.filesWith(master.directory().resolve("archive"), "<kept#"),
                    Comparator.comparingLong(file -> file.toFile().length()));
            // The two pages are too far apart to be mended in one step.
            assertThat(Files.size(largest)).isGreaterThan((Pages.PER_CHUNK + 1L) * Pages.BYTES);
            Path copy = slave.directory().resolve("archive").resolve(largest.getFileName());
            // So that neither replica mends itself halfway.
            slave.freeze();
            Sabotage.flipBit(copy, 100);
            Sabotage.flipBit(copy, Pages.PER_CHUNK * Pages.BYTES + 100);
            Files.delete(largest);
            slave.thaw();

            patiently().until(() -> master.log().contains("damaged or missing in every copy"));
            // The file may hold the queue's first messages, and the earliest offset then lies past their gap.
            Reader.Builder fromZero = cluster.client()
                    .reader()
                    .assign(new TopicQueue("kept", 0), 0)
                    .until(Start.latest())
                    .onGap(topics.gaps::add);
            List<ReceivedMessage> left = patiently().until(() -> Topics.drain(fromZero), _ -> true);

            assertThat(topics.gaps).isNotEmpty().allMatch(gap -> gap.reason() == Gap.Reason.LOST);
            assertThat(left)
                    .hasSizeGreaterThan(MESSAGES - 60)
                    .hasSize(MESSAGES
                            - (int) topics.gaps.stream().mapToLong(Gap::missed).sum());
            patiently().untilAsserted(() -> assertThat(contentsOf(slave)).isEqualTo(contentsOf(master)));
        }
    }

    /** Fills the topic "kept", waits until it has left every log, and returns a time between its halves. */
    static Instant archive(ProcessCluster cluster, Topics topics) {
        topics.admin.createTopic("kept", 1, Retention.forever());
        cluster.client()
                .consumer("lagging")
                .subscribe("kept")
                .startFrom(Start.earliest())
                .startPolling()
                .close();
        topics.send("kept", MESSAGES / 2);
        Instant middle = Instant.now().plusMillis(5);
        patiently().until(() -> Instant.now().isAfter(middle));
        topics.producer.send(topics.next("kept").key("needle").build()).join();
        topics.send("kept", MESSAGES / 2 - 1);
        for (Node broker : cluster.brokers()) {
            patiently()
                    .until(() -> Topics.filesWith(broker.directory().resolve("commitlog"), "<kept#")
                            .isEmpty());
        }
        return middle;
    }

    static void checkEveryWayToRead(ProcessCluster cluster, Topics topics, Instant middle) {
        assertThat(topics.read("kept")).isEqualTo(words("kept", 0, MESSAGES));
        assertThat(Topics.drain(topics.reader("kept").startFrom(Start.at(middle))))
                .map(Topics::wordOf)
                .isEqualTo(words("kept", MESSAGES / 2, MESSAGES));
        assertThat(Topics.drain(topics.reader("kept").tags("odd")))
                .hasSize(MESSAGES / 2)
                .allMatch(message -> message.offset() % 2 == 1);
        assertThat(topics.admin.getMessage("kept", 0, 17).map(Topics::wordOf)).contains("<kept#17>");
        assertThat(topics.admin.findMessages("kept", "needle".getBytes(UTF_8), Instant.EPOCH, Instant.now(), 10))
                .extracting(ReceivedMessage::offset)
                .containsExactly(MESSAGES / 2L);
        GroupStatus.Queue lag =
                cluster.client().admin().describeGroup("lagging").queues().getFirst();
        assertThat(lag.lagMessages()).isEqualTo(MESSAGES);
        assertThat(lag.lagTime()).isGreaterThan(Duration.ofSeconds(1));
        assertThat(topics.gaps).isEmpty();
    }

    private static CommandResult verify(Node broker) {
        return CommandResult.run("store", "verify", "--dir", broker.directory().toString());
    }

    private static Path flipBit(Node broker, int number) throws IOException {
        String word = Topics.word("kept", number);
        Path file =
                Topics.filesWith(broker.directory().resolve("archive"), word).getFirst();
        Sabotage.flipBit(
                file, Files.readString(file, StandardCharsets.ISO_8859_1).indexOf(word));
        return file;
    }

    private static Map<Path, Integer> contentsOf(Node broker) throws IOException {
        Map<Path, Integer> hashes = new HashMap<>();
        for (Path file : Topics.filesIn(broker.directory().resolve("archive"))) {
            hashes.put(file.getFileName(), Arrays.hashCode(Files.readAllBytes(file)));
        }
        return hashes;
    }
}
