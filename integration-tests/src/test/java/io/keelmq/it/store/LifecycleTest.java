package io.keelmq.it.store;

import static io.keelmq.it.store.Numbered.patiently;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.Gap;
import io.keelmq.client.GapException;
import io.keelmq.client.GapPolicy;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Reader;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnknownTopicException;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What users see of retention, of topics that grow and go, and of time, on a master and a slave. */
class LifecycleTest {
    private static final int LARGE_BYTES = 64 << 10;
    /** So many large messages are more than the log retains. */
    private static final int FLOOD = 520;

    private static ProcessCluster cluster;
    private static KeelClient keel;

    @BeforeAll
    static void start() {
        cluster = ProcessCluster.builder().set("store.retention-size", "16MiB").start();
        keel = cluster.client();
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @Test
    void aReaderOfExpiredOffsetsIsToldHowManyItMissedAndFollowsItsPolicy() {
        TopicQueue quiet = new TopicQueue("quiet", 0);
        keel.admin().createTopic("quiet", 1);
        Numbered.send(keel, "quiet", 0, 0, 10, 100);
        flood("flood");
        patiently().until(() -> earliest("quiet") == 10);
        Numbered.send(keel, "quiet", 0, 10, 12, 100);

        List<Gap> gaps = new ArrayList<>();
        try (Reader skipping = keel.reader()
                .assign(quiet, 3)
                .until(Start.latest())
                .onGap(gaps::add)
                .build()) {
            assertThat(Numbered.drain(skipping)).containsExactly(10L, 11L);
        }
        assertThat(gaps).singleElement().satisfies(gap -> {
            assertThat(gap.reason()).isEqualTo(Gap.Reason.EXPIRED);
            assertThat(gap.missed()).isEqualTo(7);
        });

        try (Reader stopping = keel.reader()
                .assign(quiet, 3)
                .until(Start.latest())
                .gapPolicy(GapPolicy.STOP)
                .build()) {
            assertThatThrownBy(() -> stopping.poll(ProcessCluster.PATIENCE)).isInstanceOf(GapException.class);
            stopping.seek(quiet, 10);
            assertThat(Numbered.drain(stopping)).containsExactly(10L, 11L);
        }
        patiently()
                .untilAsserted(() -> assertThat(segments(cluster.slave("s1")))
                        .hasSizeLessThanOrEqualTo(4)
                        .isEqualTo(segments(cluster.master("s1"))));
    }

    @Test
    void segmentsExpireUnderASlowReaderWithoutAWrongByteOrALeak() {
        keel.admin().createTopic("slow", 1);
        Numbered.send(keel, "slow", 0, 0, 200, LARGE_BYTES);
        List<Gap> gaps = new ArrayList<>();
        List<Long> offsets = new ArrayList<>();
        try (Reader reader = keel.reader()
                .subscribe("slow")
                .bufferBytes(1 << 20)
                .maxMessages(1)
                .onGap(gaps::add)
                .build()) {
            patiently().until(() -> offsets.addAll(Numbered.poll(reader)));
            Numbered.send(keel, "slow", 0, 200, 200 + FLOOD, LARGE_BYTES);
            patiently().until(() -> earliest("slow") >= 200);
            patiently().pollInterval(Duration.ofNanos(1)).until(() -> {
                offsets.addAll(Numbered.poll(reader));
                return offsets.getLast() == 199 + FLOOD;
            });
        }

        assertThat(gaps).isNotEmpty();
        assertThat(offsets).isSorted().doesNotHaveDuplicates();
        assertThat(offsets.size() + gaps.stream().mapToLong(Gap::missed).sum()).isEqualTo(200 + FLOOD);
        for (Node broker : cluster.brokers()) {
            patiently()
                    .untilAsserted(() -> assertThat(Files.readAllLines(Path.of("/proc", "" + broker.pid(), "maps")))
                            .noneMatch(line ->
                                    line.contains(broker.directory().toString()) && line.endsWith("(deleted)")));
        }
    }

    @Test
    void anExpandedTopicKeepsItsOffsetsAndARunningReaderGetsTheNewQueues() {
        keel.admin().createTopic("growing", 1);
        Numbered.send(keel, "growing", 0, 0, 2, 100);
        try (Reader reader = keel.reader().subscribe("growing").build()) {
            keel.admin().expandTopic("growing", 3);
            Numbered.send(keel, "growing", 0, 2, 3, 100);
            Numbered.send(keel, "growing", 2, 0, 1, 100);

            List<Long> offsets = new ArrayList<>();
            patiently().until(() -> offsets.addAll(Numbered.poll(reader)) && offsets.size() >= 4);
            assertThat(offsets).containsExactlyInAnyOrder(0L, 1L, 2L, 0L);
        }
    }

    @Test
    void aDeletedTopicEndsItsReadersAndItsNameStartsAfresh() {
        keel.admin().createTopic("doomed", 1);
        Numbered.send(keel, "doomed", 0, 0, 5, 100);
        try (Reader reader =
                keel.reader().subscribe("doomed").startFrom(Start.latest()).build()) {
            keel.admin().deleteTopic("doomed");
            assertThatThrownBy(() -> reader.poll(ProcessCluster.PATIENCE)).isInstanceOf(UnknownTopicException.class);
        }

        keel.admin().createTopic("doomed", 1);
        Numbered.send(keel, "doomed", 0, 0, 2, 100);
        assertThat(Numbered.read(keel, "doomed", Start.earliest())).containsExactly(0L, 1L);
    }

    @Test
    void seekingByTimeFindsTheFirstMessageAppendedSince() {
        keel.admin().createTopic("timed", 1);
        Numbered.send(keel, "timed", 0, 0, 20, LARGE_BYTES);
        Instant between = nextMillisecond();
        Numbered.send(keel, "timed", 0, 20, 150, LARGE_BYTES);
        Instant after = nextMillisecond();

        assertThat(Numbered.read(keel, "timed", Start.at(between)))
                .isEqualTo(LongStream.range(20, 150).boxed().toList());
        assertThat(Numbered.read(keel, "timed", Start.at(Instant.EPOCH))).hasSize(150);
        assertThat(Numbered.read(keel, "timed", Start.at(after))).isEmpty();
    }

    private static Instant nextMillisecond() {
        long next = System.currentTimeMillis() + 1;
        patiently().until(() -> System.currentTimeMillis() >= next);
        return Instant.ofEpochMilli(next);
    }

    private static void flood(String topic) {
        keel.admin().createTopic(topic, 1);
        Numbered.send(keel, topic, 0, 0, FLOOD, LARGE_BYTES);
    }

    private static long earliest(String topic) {
        return keel.admin().offsets(topic).getFirst().earliest();
    }

    private static List<Path> segments(Node broker) throws IOException {
        try (Stream<Path> files = Files.list(broker.directory().resolve("commitlog"))) {
            return files.map(Path::getFileName).sorted().toList();
        }
    }
}
