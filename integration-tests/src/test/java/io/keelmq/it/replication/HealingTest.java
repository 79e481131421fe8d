package io.keelmq.it.replication;

import static io.keelmq.it.replication.Traffic.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.ClusterStatus;
import io.keelmq.client.Durability;
import io.keelmq.client.Gap;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.Sabotage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Bits flip and files vanish on a pair of real brokers. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class HealingTest {
    private static final String BALLAST = "x".repeat(256 * 1024);

    private final ProcessCluster cluster = ProcessCluster.builder()
            .set("store.segment-size", "1MiB")
            .set("store.hot-window", "1MiB")
            .start();

    @AfterAll
    void stopCluster() {
        cluster.close();
    }

    @AfterEach
    void theLogsAreSoundAndTheSame() {
        cluster.awaitInSync();
        patiently().untilAsserted(() -> {
            assertThat(cluster.status("s1").brokers()).noneMatch(ClusterStatus.Broker::damaged);
            assertThat(logOf(cluster.brokers().getFirst()))
                    .isEqualTo(logOf(cluster.brokers().getLast()));
        });
    }

    @Test
    @Tag("slow")
    void replicasWithDifferentOldDamageMendEachOtherWhileTheMasterStays() throws IOException {
        try (Traffic traffic = new Traffic(cluster.client(), "old")) {
            List<String> words = sendAndBury(traffic, "first-rotten", "second-rotten");
            int epoch = cluster.status("s1").epoch();
            Sabotage.flipBitIn(cluster.master("s1").directory(), "first-rotten");
            Sabotage.flipBitIn(cluster.slave("s1").directory(), "second-rotten");

            assertThat(traffic.readAll()).isEqualTo(words);

            // The reader is sent to the slave, so only the scrub need meet the master's.
            theLogsAreSoundAndTheSame();
            assertThat(traffic.gaps).isEmpty();
            assertThat(cluster.status("s1").epoch()).isEqualTo(epoch);
            for (Node broker : cluster.brokers()) {
                patiently().until(() -> broker.metrics().sum("keelmq_log_mended_bytes_total") > 0);
                assertThat(broker.log()).doesNotContain("to refill");
            }
        }
    }

    @Test
    @Tag("slow")
    void brokersThatBothStartDamagedMendEachOther() throws IOException {
        try (Traffic traffic = new Traffic(cluster.client(), "recent")) {
            List<String> words = new ArrayList<>(sendAndBury(traffic, "in-the-lost-file"));
            for (String word : List.of("nearly-last", "very-last")) {
                traffic.send(word, Durability.DISK);
                words.add(word);
            }
            cluster.brokers().forEach(Node::kill);
            Path first = cluster.brokers().getFirst().directory();
            Path second = cluster.brokers().getLast().directory();
            Files.delete(Sabotage.flipBitIn(first, "in-the-lost-file"));
            Sabotage.flipBitIn(first, "nearly-last");
            Sabotage.flipBitIn(second, "very-last");

            cluster.brokers().forEach(Node::launch);

            assertThat(traffic.readAll()).isEqualTo(words);
            assertThat(traffic.gaps).isEmpty();
        }
    }

    @Test
    @Tag("slow")
    void anEntryThatIsDamagedEverywhereIsTheOnlyLossAndItsOffsetIsNotUsedAgain() throws IOException {
        try (Traffic traffic = new Traffic(cluster.client(), "lost")) {
            for (String word : List.of("before", "doomed-in-the-middle", "between", "doomed-at-the-end")) {
                traffic.send(word, Durability.DISK);
            }
            for (Node broker : cluster.brokers()) {
                broker.kill();
                Sabotage.flipBitIn(broker.directory(), "doomed-in-the-middle");
                Sabotage.flipBitIn(broker.directory(), "doomed-at-the-end");
            }
            Node first = cluster.brokers().getFirst().launch();
            patiently().until(() -> first.log().contains("which may have a copy"));
            assertThat(first.directory().resolve("set-aside")).doesNotExist();

            cluster.brokers().getLast().launch();

            assertThat(traffic.begin("after").join().offset()).isEqualTo(4);
            assertThat(traffic.readAll()).containsExactly("before", "between", "after");
            assertThat(traffic.gaps)
                    .extracting(Gap::reason, Gap::offset, Gap::missed)
                    .containsExactly(Tuple.tuple(Gap.Reason.LOST, 1L, 1L), Tuple.tuple(Gap.Reason.LOST, 3L, 1L));
        }
    }

    /** Sends each word in an entry of its own, and then enough to put them in a closed segment. Returns all of it. */
    private static List<String> sendAndBury(Traffic traffic, String... first) {
        List<String> words = new ArrayList<>(List.of(first));
        words.addAll(Collections.nCopies(12, BALLAST));
        words.forEach(word -> traffic.send(word, Durability.DISK));
        return words;
    }

    private static List<Integer> logOf(Node broker) throws IOException {
        List<Integer> hashes = new ArrayList<>();
        for (Path segment : Sabotage.segments(broker.directory())) {
            hashes.add(Arrays.hashCode(Files.readAllBytes(segment)));
        }
        return hashes;
    }
}
