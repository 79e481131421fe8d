package io.keelmq.it.reads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.KeelClient;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.reads.History.Reading;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A lone broker with one event loop and little memory, which its clients reach through a tiny socket buffer. */
@EnabledOnOs(OS.LINUX)
class SlowReaderScenariosTest {
    private static final int KIB = 1024;
    private static final int MIB = 1024 * KIB;

    private static NarrowRelay relay;
    private static ProcessCluster cluster;
    private static KeelClient keel;
    private static Node broker;

    @BeforeAll
    static void start() throws IOException {
        relay = new NarrowRelay();
        cluster = ProcessCluster.builder()
                // Its reads would count as the readers'.
                .set("store.scrub-rate", 0)
                .replicas(1)
                .set("store.segment-size", "16MiB")
                .set("store.hot-window", "16MiB")
                .set("store.retention-size", "80MiB")
                .brokerJvm(
                        Jvm.QUICK.withOptions("-XX:ActiveProcessorCount=1", "-Xmx64m", "-XX:MaxDirectMemorySize=96m"))
                .beforeStart(laidOut -> {
                    Node only = laidOut.brokers().getFirst();
                    only.set("advertise", relay.relayTo(only.setting("listen")));
                })
                .start();
        keel = cluster.client();
        broker = cluster.master("s1");
    }

    @AfterAll
    static void stop() throws IOException {
        try (var _ = relay;
                var _ = cluster) {}
    }

    @Test
    void mixedSizesReachSlowReadersIntactInBoundedMemory() {
        try (History mixed = new History(keel, "mixed", 3, 0, 100, 40 * KIB, 7, 3 * KIB, MIB, 31 * KIB, 1)) {
            mixed.send(3 * 8 * 12);
            // Between them they are owed several times the broker's memory.
            List<Reading> readers = Stream.generate(() ->
                            mixed.reading(keel.reader().subscribe(mixed.topic).bufferBytes(2 * MIB)))
                    .limit(8)
                    .toList();
            try {
                readers.forEach(reading -> reading.readTo(1));
                readers.getFirst().readTo(mixed.sent());
                readers.getLast().readTo(mixed.sent());
                assertThat(readers).allMatch(reading -> reading.missed == 0);
            } finally {
                readers.forEach(Reading::close);
            }
        }
        for (String path : List.of("cold", "sendfile")) {
            assertThat(broker.metrics().sum("keelmq_read_bytes_total", "path=\"" + path + "\""))
                    .isPositive();
        }
        assertThat(broker.log()).doesNotContain("OutOfMemory", "ERROR");
    }

    @Test
    @Tag("slow")
    void aSegmentExpiresUnderASlowReaderWithNoWrongByteAndNoLeak() throws IOException {
        try (History doomed = new History(keel, "doomed", 1, 64 * KIB).send(128);
                Reading slow =
                        doomed.reading(keel.reader().subscribe(doomed.topic).bufferBytes(MIB))) {
            slow.readTo(1);
            Path beingRead = DiskUse.segments(broker).getLast();

            await().atMost(ProcessCluster.PATIENCE).pollInSameThread().until(() -> {
                doomed.send(256);
                return !Files.exists(beingRead);
            });
            slow.readTo(doomed.sent());

            assertThat(slow.missed).isPositive();
        }
        await("no deleted file is mapped or open")
                .atMost(ProcessCluster.PATIENCE)
                .ignoreExceptionsInstanceOf(IOException.class)
                .untilAsserted(() -> assertThat(filesHeld())
                        .noneMatch(file -> file.contains(broker.directory().toString()) && file.endsWith("(deleted)")));
        assertThat(broker.log()).doesNotContain("ERROR");
    }

    /** Opening a named pipe waits for a writer, so a pipe in a segment's place is a disk that does not answer. */
    @Test
    void aProducerOnTheSameEventLoopNeverWaitsForAColdRead() throws Exception {
        try (History cold = new History(keel, "cold", 1, 64 * KIB).send(256);
                History live = new History(keel, "live", 1, 100)) {
            List<Path> segments = DiskUse.segments(broker);
            Path segment = segments.getLast();
            cold.send(560);
            Path aside = broker.directory().resolve("segment-aside");
            Path pipe = broker.directory().resolve("pipe");
            assertThat(new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor())
                    .isZero();
            Files.move(segment, aside);
            Files.createLink(segment, pipe);

            try (Reading replay = cold.reading(keel.reader().subscribe(cold.topic));
                    Reading tail = live.reading(keel.reader().subscribe(live.topic))) {
                await("a cold thread waits").atMost(ProcessCluster.PATIENCE).until(() -> coldThreadWaitsForPipe());
                for (int i = 0; i < 50; i++) {
                    tail.readTo(live.send(1).sent());
                }
                replay.poll(Duration.ZERO);
                assertThat(replay.messages).isLessThan(256);
                assertThat(coldThreadWaitsForPipe()).isTrue();
            } finally {
                Files.move(aside, segment, StandardCopyOption.ATOMIC_MOVE);
                new RandomAccessFile(pipe.toFile(), "rw").close();
            }
        }
    }

    private static boolean coldThreadWaitsForPipe() throws IOException {
        for (File thread : new File("/proc/" + broker.pid() + "/task").listFiles()) {
            if (Files.readString(thread.toPath().resolve("comm")).startsWith("keelmq-cold")
                    && Files.readString(thread.toPath().resolve("wchan")).matches("wait_for_partner|fifo_open")) {
                return true;
            }
        }
        return false;
    }

    private static List<String> filesHeld() throws IOException {
        Path process = Path.of("/proc/" + broker.pid());
        List<String> files = new ArrayList<>(Files.readAllLines(process.resolve("maps")));
        for (File descriptor : process.resolve("fd").toFile().listFiles()) {
            files.add(Files.readSymbolicLink(descriptor.toPath()).toString());
        }
        return files;
    }
}
