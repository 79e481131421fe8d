package io.keelmq.it.store;

import io.keelmq.cli.bench.Load;
import io.keelmq.cli.bench.LoadGenerator;
import io.keelmq.cli.bench.Measurement;
import io.keelmq.client.Durability;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.log.AppendBenchmark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * What queues cost one broker process that may open 1,024 files. It writes to and reads from every queue, grows the log
 * tenfold, kills the broker at both sizes, and times sends across a segment roll and after a restart. One run is one
 * case; compare runs. The device's counter is shared, so run it alone.
 */
@Command(name = "ScaleBenchmark", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class ScaleBenchmark implements Callable<Integer> {
    private static final int GROWTH = 10;
    /** A lone 1 KiB message with its batch header, which is the most log that one takes. */
    private static final int LOG_BYTES_PER_MESSAGE = 1160;

    @Option(names = "--queues", description = "In all.")
    int queues = 100_000;

    @Option(names = "--topics", description = "The queues are shared equally among so many topics.")
    int topics = 1;

    @Option(names = "--heap", description = "The broker's.")
    String heap = "512m";

    @Option(names = "--mib", description = "Payload of the first round; the second sends nine times as much.")
    long mib = 400;

    @Option(names = "--segment-mib")
    long segmentMib = 1024;

    @Option(names = "--hot-window", description = "Mappings grow with the log up to this, and no further.")
    String hotWindow = "2GiB";

    @Option(names = "--durability")
    Durability durability = Durability.SAFE;

    @Option(names = "--roll-rate", description = "Messages a second while sends are timed.")
    int rollRate = 10_000;

    @Option(names = "--roll-seconds", description = "For each timed run; 0 leaves them out.")
    int rollSeconds = 5;

    @Option(names = "--launcher", description = "A bin/keelmq to start the broker with, for its JVM options and cache.")
    Path launcher;

    public static void main(String[] args) {
        System.exit(new CommandLine(new ScaleBenchmark())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(args));
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (topics < 1 || queues % topics != 0 || GROWTH * messages() < queues) {
            System.err.println("--topics must divide --queues, and ten times --mib must give each queue a message");
            return 2;
        }
        Jvm jvm = brokerJvm();
        try (ProcessCluster cluster = ProcessCluster.builder()
                        .replicas(1)
                        .brokerJvm(jvm)
                        .set("store.segment-size", segmentMib + "MiB")
                        .set("store.hot-window", hotWindow)
                        .beforeStart(plan -> plan.nameservers().forEach(node -> node.jvm(Jvm.of("-Xmx512m"))))
                        .start();
                Producer producer = cluster.client()
                        .producer()
                        .durability(durability)
                        .sendTimeout(ProcessCluster.PATIENCE)
                        .build()) {
            Node broker = cluster.master("s1");
            Spray spray = new Spray(cluster.client(), producer, topics, queues);
            System.out.printf("%d queues in %d topics, %s heap, %s%n", queues, topics, heap, durability);
            long startNanos = System.nanoTime();
            spray.createTopics();
            System.out.printf("create: %.2f s%n", secondsSince(startNanos));

            round(spray, broker, messages());
            round(spray, broker, (GROWTH - 1) * messages());
            if (rollSeconds > 0) {
                timeRoll(spray, broker);
                broker.kill();
                broker.launch();
                spray.send(1, null);
                report("after a restart", spray, broker);
            }
        }
        return 0;
    }

    private Jvm brokerJvm() {
        if (launcher == null) {
            return Jvm.of("-Xmx" + heap).withPrefix("prlimit", "--nofile=1024:1024");
        }
        // Drops the words that would start the JVM, and gives the launcher the rest.
        String script =
                "while [ \"$1\" != broker ]; do shift; done; KEELMQ_JAVA_OPTS=-Xmx" + heap + " exec \"$0\" \"$@\"";
        return Jvm.of()
                .withPrefix(
                        "prlimit",
                        "--nofile=1024:1024",
                        "sh",
                        "-c",
                        script,
                        launcher.toAbsolutePath().toString());
    }

    private long messages() {
        return (mib << 20) / Spray.MESSAGE_BYTES;
    }

    private void round(Spray spray, Node broker, long messages) throws IOException, InterruptedException {
        try (Reader reader = spray.reader()) {
            long deviceBytes = syncedDeviceBytes(broker);
            long startNanos = System.nanoTime();
            spray.send(messages, reader);
            double rate = messages / secondsSince(startNanos);
            double amplification =
                    (double) (syncedDeviceBytes(broker) - deviceBytes) / (messages * Spray.MESSAGE_BYTES);
            System.out.printf("%d messages written and read: %.0f a second%n", messages, rate);
            System.out.printf(
                    "  device bytes per payload byte: %s%n",
                    deviceBytes < 0 ? "unknown" : "%.3f".formatted(amplification));
            System.out.printf("  %s%n", Footprint.of(broker));
        }
        long killNanos = System.nanoTime();
        broker.kill();
        broker.launch();
        spray.send(1, null);
        System.out.printf("  kill -9 to the first acknowledged send: %.2f s%n", secondsSince(killNanos));
    }

    /** Times three runs: one within a segment, one that rolls halfway through, and one while the next is warmed. */
    private void timeRoll(Spray spray, Node broker) throws IOException {
        long runBytes = (long) rollRate * rollSeconds * Spray.MESSAGE_BYTES;
        if (2 * runBytes > segmentMib << 20) {
            throw new IllegalArgumentException(
                    "two timed runs must fit in a segment: lower --roll-rate or --roll-seconds");
        }
        paced(spray);
        if (roomBytes(broker) < 2 * runBytes) {
            spray.send(roomBytes(broker) / Spray.MESSAGE_BYTES + 1, null);
        }
        report("before a roll", spray, broker);
        for (long excess; (excess = roomBytes(broker) - runBytes / 2) > runBytes / 10; ) {
            spray.send(excess / LOG_BYTES_PER_MESSAGE + 1, null);
        }
        report("across a roll", spray, broker);
        report("after a roll", spray, broker);
    }

    private void report(String name, Spray spray, Node broker) throws IOException {
        long segment = openSegmentStart(broker);
        Measurement.Latency micros = paced(spray);
        System.out.printf(
                "sends %s (%s): p50 %d µs, p99 %d µs, p99.9 %d µs, max %d µs%n",
                name,
                openSegmentStart(broker) == segment ? "no roll seen" : "roll seen",
                micros.p50(),
                micros.p99(),
                micros.p999(),
                micros.max());
    }

    private Measurement.Latency paced(Spray spray) {
        Load load = new Load(
                rollRate, Spray.MESSAGE_BYTES, queues, Duration.ZERO, Duration.ofSeconds(rollSeconds), false, 0);
        return new LoadGenerator(load, spray, (_, _) -> {}).run().acknowledgeMicros();
    }

    private long roomBytes(Node broker) throws IOException {
        long end = (long) broker.metrics().sum("keelmq_log_end_bytes");
        return (segmentMib << 20) - (end - openSegmentStart(broker));
    }

    private static long openSegmentStart(Node broker) throws IOException {
        try (Stream<Path> files = Files.list(broker.directory().resolve("commitlog"))) {
            return files.mapToLong(
                            file -> Long.parseLong(file.getFileName().toString().replaceAll("\\D", "")))
                    .max()
                    .orElse(0);
        }
    }

    private static long syncedDeviceBytes(Node broker) throws IOException, InterruptedException {
        new ProcessBuilder("sync", "--file-system", broker.directory().toString())
                .inheritIO()
                .start()
                .waitFor();
        return AppendBenchmark.deviceBytesWritten(broker.directory());
    }

    private static double secondsSince(long startNanos) {
        return (System.nanoTime() - startNanos) / 1e9;
    }
}
