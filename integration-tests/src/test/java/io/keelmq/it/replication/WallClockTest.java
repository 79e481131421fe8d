package io.keelmq.it.replication;

import static io.keelmq.it.replication.Traffic.patiently;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Steps the servers' wall clock with libfaketime, which leaves the machine's own clock alone. */
@Tag("slow")
class WallClockTest {
    /** Longer than any heartbeat's timeout. */
    private static final Duration WATCH = Duration.ofSeconds(5);

    @TempDir
    Path directory;

    @Test
    void aStepOfAnHourEitherWayElectsNobodyAndTimeInTheLogNeverGoesBack() throws IOException {
        try (ProcessCluster cluster = steppable().start();
                Traffic traffic = new Traffic(cluster.client(), "clock")) {
            int epoch = cluster.status("s1").epoch();
            traffic.send("first");

            for (String step : List.of("-1h", "+1h", "+0")) {
                stepClock(step);
                patiently()
                        .during(WATCH)
                        .until(() -> cluster.status("s1").inSync().size() == 2);
                traffic.send(step);
            }
            traffic.send("end");

            assertThat(cluster.status("s1").epoch()).isEqualTo(epoch);
            assertThat(wordsSince(traffic, Duration.ofMinutes(-30))).containsExactly("first", "-1h", "+1h", "+0");
            assertThat(wordsSince(traffic, Duration.ofMinutes(30))).containsExactly("+1h", "+0");
        }
    }

    @Test
    void aClockThatIsSetYearsAheadAndBackDeletesNothing() throws IOException {
        try (ProcessCluster cluster =
                        steppable().set("store.segment-size", "1MiB").start();
                Traffic traffic = new Traffic(cluster.client(), "clock")) {
            List<String> words = new ArrayList<>();
            for (String step : List.of("+0", "+3y", "+0")) {
                stepClock(step);
                patiently()
                        .during(WATCH)
                        .until(() -> cluster.status("s1").inSync().size() == 2);
                words.addAll(Collections.nCopies(3, step + "x".repeat(500_000)));
                words.subList(words.size() - 3, words.size()).forEach(traffic::send);
                cluster.master("s1").restart();
                cluster.awaitInSync();
            }
            assertThat(traffic.readAll()).isEqualTo(words);
        }
    }

    @Test
    void aClockThatJumpsAheadDeliversNothingEarlyEvenOnABrokerThatStartsByIt() throws IOException {
        try (ProcessCluster cluster = steppable().start();
                Producer producer = cluster.client().producer().build()) {
            KeelClient keel = cluster.client();
            keel.admin().createTopic("timers", 1);
            producer.send(Message.to("timers")
                            .deliverAfter(Duration.ofMinutes(30))
                            .build())
                    .join();
            stepClock("+1h");
            Node restarted = cluster.slave("s1").restart();
            cluster.awaitInSync();
            keel.admin().handOver("s1", restarted.name());

            patiently()
                    .until(() -> cluster.brokers().stream()
                            .allMatch(broker -> broker.metrics().sum("keelmq_schedule_clock_skew_seconds") > 3_000));
            patiently()
                    .during(Duration.ofSeconds(1))
                    .until(() -> keel.schedules().count("timers") == 1);
            assertThat(cluster.master("s1")).isEqualTo(restarted);
        }
    }

    private ProcessCluster.Builder steppable() throws IOException {
        Optional<Path> library = Stream.of("x86_64", "aarch64")
                .map(machine -> Path.of("/usr/lib", machine + "-linux-gnu", "faketime", "libfaketimeMT.so.1"))
                .filter(Files::exists)
                .findFirst();
        assumeTrue(library.isPresent(), "needs the libfaketime package");
        Jvm stepped = Jvm.QUICK.withPrefix(
                "env",
                "LD_PRELOAD=" + library.orElseThrow(),
                "FAKETIME_TIMESTAMP_FILE=" + stepClock("+0"),
                "FAKETIME_CACHE_DURATION=1",
                "FAKETIME_DONT_FAKE_MONOTONIC=1",
                "FAKETIME_FORCE_MONOTONIC_FIX=0");
        return ProcessCluster.builder().beforeStart(planned -> planned.nodes().forEach(node -> node.jvm(stepped)));
    }

    private Path stepClock(String offset) throws IOException {
        Path next = Files.writeString(directory.resolve("next"), offset);
        return Files.move(next, directory.resolve("offset"), StandardCopyOption.ATOMIC_MOVE);
    }

    private static List<String> wordsSince(Traffic traffic, Duration fromNow) {
        try (Reader reader = traffic.reader(Start.at(Instant.now().plus(fromNow)))) {
            return Traffic.readUntil(reader, "end");
        }
    }
}
