package io.keelmq.it.log;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.DamagedDataException;
import io.keelmq.client.Gap;
import io.keelmq.client.Reader;
import io.keelmq.client.TopicQueue;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A broker's directory in the wrong hands, or damaged. */
class DirectoryTest {
    private static final int DAMAGED = 100;
    private static final int COUNT = 400;

    @Test
    @Tag("slow")
    void aSecondBrokerAndAnotherClusterAreRefusedAndTouchNothing() throws IOException {
        try (ProcessCluster home = lone()) {
            Node owner = home.brokers().getFirst();
            Orders orders = new Orders(home);
            orders.sendAll(100);

            Node second = home.addBroker("s2", "second").set("dir", owner.directory());
            assertRefused(second, "in use by another broker");
            orders.sendAll(100);

            assertThat(owner.terminate()).isIn(0, 143);
            Map<Path, Integer> before = contents(owner.directory());
            try (ProcessCluster other = ProcessCluster.builder().shards(0).start()) {
                assertRefused(other.addBroker("s1", "s1-a").set("dir", owner.directory()), "cluster");
                assertThat(other.client().admin().clusterStatus().shards()).isEmpty();
            }
            assertThat(contents(owner.directory())).isEqualTo(before);

            owner.start();
            orders.assertStoredAsTold();
        }
    }

    @Test
    @Tag("slow")
    void aFlippedBitOfALoneBrokerIsNamedNeverDeliveredAndCostsOnlyItsEntry() throws IOException {
        try (ProcessCluster cluster = lone()) {
            Node broker = cluster.brokers().getFirst();
            String dir = broker.directory().toString();
            Orders orders = new Orders(cluster);
            for (int sent = 0; sent < COUNT; sent += 20) {
                orders.sendAll(20);
            }
            broker.terminate();
            CommandResult.run("store", "verify", "--dir", dir).succeeded();
            Path file = flipBitOfOrder(broker.directory(), DAMAGED);
            CommandResult verify = CommandResult.run("store", "verify", "--dir", dir);
            assertThat(verify.exitCode()).isNotZero();
            assertThat(verify.out() + verify.err()).contains(file + " at position");
            Map<Path, Integer> before = contents(broker.directory());
            assertThat(CommandResult.run("store", "repair", "--dir", dir).exitCode())
                    .isNotZero();
            assertThat(contents(broker.directory())).isEqualTo(before);

            CommandResult.run("store", "repair", "--dir", dir, "--yes").succeeded();
            broker.start();
            assertOnlyDamagedEntriesAreMissing(cluster, DAMAGED);

            // A running broker finds it by itself, and with no peer to ask gives it up.
            broker.terminate();
            flipBitOfOrder(broker.directory(), DAMAGED - 40);
            broker.start();
            assertOnlyDamagedEntriesAreMissing(cluster, DAMAGED - 40);
            assertThat(broker.log()).contains(file + " at position", "LOST");
        }
    }

    private static ProcessCluster lone() {
        return ProcessCluster.builder()
                .replicas(1)
                .set("store.segment-size", "2MiB")
                .start();
    }

    private static void assertRefused(Node broker, String reason) {
        assertThat(broker.launch().awaitExit()).isNotZero();
        assertThat(broker.log()).contains(reason).doesNotContain("\tat ");
    }

    /** Orders were sent twenty at a time, so an entry holds no more than that. */
    private static void assertOnlyDamagedEntriesAreMissing(ProcessCluster cluster, int damaged) {
        List<Integer> numbers = new ArrayList<>();
        List<Gap> gaps = new ArrayList<>();
        try (Reader reader = cluster.client()
                .reader()
                .assign(new TopicQueue(Orders.TOPIC, 0), damaged)
                .onGap(gaps::add)
                .build()) {
            Awaitility.await()
                    .atMost(ProcessCluster.PATIENCE)
                    .pollInSameThread()
                    .ignoreException(DamagedDataException.class)
                    .until(() -> {
                        reader.poll(Duration.ofMillis(200)).forEach(message -> numbers.add(Orders.numberOf(message)));
                        return numbers.contains(COUNT - 1);
                    });
        }
        assertThat(gaps.getFirst().offset()).isEqualTo(damaged);
        assertThat(gaps).allMatch(gap -> gap.reason() == Gap.Reason.LOST && gap.missed() <= 20);
        assertThat(numbers)
                .isEqualTo(IntStream.range(damaged, COUNT)
                        .filter(number ->
                                gaps.stream().noneMatch(gap -> gap.offset() <= number && number < gap.resumeOffset()))
                        .boxed()
                        .toList());
    }

    private static Path flipBitOfOrder(Path dir, int number) throws IOException {
        for (Path file : contents(dir.resolve("commitlog")).keySet()) {
            byte[] bytes = Files.readAllBytes(file);
            int at = new String(bytes, ISO_8859_1).indexOf(Orders.label(number));
            if (at >= 0) {
                bytes[at + 1_000] ^= 1;
                return Files.write(file, bytes);
            }
        }
        throw new AssertionError("no segment holds " + Orders.label(number));
    }

    private static Map<Path, Integer> contents(Path dir) throws IOException {
        Map<Path, Integer> hashes = new TreeMap<>();
        try (Stream<Path> tree = Files.walk(dir)) {
            for (Path file : tree.filter(Files::isRegularFile).toList()) {
                hashes.put(file, Arrays.hashCode(Files.readAllBytes(file)));
            }
        }
        return hashes;
    }
}
