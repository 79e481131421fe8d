package io.keelmq.it.compare;

import io.keelmq.it.compare.load.Workload;
import io.keelmq.it.compare.report.Contender;
import io.keelmq.it.compare.report.Row;
import io.keelmq.it.compare.servers.Site;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What to run, and for how long. */
final class Plan {
    private static final Path CHECKOUT =
            Path.of(System.getProperty("keelmq.checkout", "")).toAbsolutePath();
    private static final List<Row> USUAL_ROWS =
            List.of(Row.Q16, Row.SMALL, Row.Q10000, Row.Q1000000, Row.DISK, Row.LATENCY);
    private static final int RUNS = 3;
    private static final int SECONDS = 5;
    /** Kafka's consumer commits this often even when idle, so an idle run lasts a whole number of such periods. */
    private static final int AUTO_COMMIT_SECONDS = 5;

    @Option(
            names = "--rows",
            split = ",",
            paramLabel = "ROW",
            description = "Of ${COMPLETION-CANDIDATES}. Default: ${DEFAULT-VALUE}.")
    List<Row> rows = new ArrayList<>(USUAL_ROWS);

    @Option(
            names = "--kafka-client",
            description = "In place of --rows, those in which every system serves Kafka's client: k*.")
    boolean kafkaClientOnly;

    @Option(
            names = "--systems",
            split = ",",
            paramLabel = "SYSTEM",
            description = "Of keelmq, kafka, rocketmq, bare. Default: all.")
    List<Contender> systems = new ArrayList<>(List.of(Contender.values()));

    @Option(names = "--out", paramLabel = "DIR", description = "Also holds the brokers' data. Default: target/compare.")
    Path out = CHECKOUT.resolve("target/compare");

    @Option(names = "--runs", paramLabel = "N", description = "Default: " + RUNS + ".")
    int runs = RUNS;

    @Option(names = "--seconds", paramLabel = "N", description = "How long a run sends. Default: " + SECONDS + ".")
    int seconds = SECONDS;

    @Option(names = "--warm-up", paramLabel = "DURATION", description = "Default: until the figures settle.")
    @Nullable
    Duration warmUp;

    @Option(
            names = "--patience",
            paramLabel = "DURATION",
            description = "How long creating queues, draining a run or a restart may take. Default: 150s.")
    Duration patience = Duration.ofSeconds(150);

    @Option(names = "--max-queues", paramLabel = "N", description = "Shrinks the rows, to try the setup.")
    int maxQueues = Integer.MAX_VALUE;

    @Option(
            names = "--broker-jvm",
            paramLabel = "OPTION",
            description = "A JVM option for brokers, such as a profiler.")
    List<String> brokerOptions = new ArrayList<>();

    @Option(names = "--client-jvm", paramLabel = "OPTION", description = "A JVM option for producers and consumers.")
    List<String> clientOptions = new ArrayList<>();

    void validate() {
        if (runs < 1 || seconds < 1 || maxQueues < 1) {
            throw new IllegalArgumentException("--runs, --seconds and --max-queues must be at least 1");
        }
    }

    boolean isWhole() {
        return USUAL_ROWS.stream().allMatch(this::includes);
    }

    boolean includes(Row row) {
        return kafkaClientOnly ? row.usesKafkaClient() : rows.contains(row);
    }

    Workload workload(Row row) {
        boolean restart = row == Row.RESTART;
        boolean idle = row == Row.KIDLE;
        int length = idle ? Math.ceilDiv(seconds, AUTO_COMMIT_SECONDS) * AUTO_COMMIT_SECONDS : seconds;
        return new Workload(
                row.durability(),
                Math.min(row.queues(), maxQueues),
                row.messageBytes(),
                row.isPaced() ? Row.LATENCY_RATE : 0,
                restart ? 1 : length,
                !restart,
                row.usesKafkaClient(),
                idle);
    }

    Site site(Contender system, Path data) {
        return new Site(
                CHECKOUT,
                data.resolve(system.name()).toAbsolutePath(),
                out.resolve("logs"),
                brokerOptions,
                clientOptions);
    }

    /** How a row departs from the standard method, for the report to say. */
    List<String> departures(Row row) {
        List<String> departures = new ArrayList<>();
        if (maxQueues < row.queues()) {
            departures.add("only " + maxQueues + " queues");
        }
        if (runs < RUNS || seconds < SECONDS) {
            departures.add(runs + " × " + seconds + " s");
        }
        if (warmUp != null) {
            departures.add("a fixed warm-up");
        }
        departures.addAll(brokerOptions);
        departures.addAll(clientOptions);
        return departures;
    }
}
