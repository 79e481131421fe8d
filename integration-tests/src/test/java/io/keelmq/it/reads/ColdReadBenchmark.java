package io.keelmq.it.reads;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.Receipt;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.MemoryCgroup;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.proto.config.Sizes;
import io.keelmq.store.log.LogCache;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.HdrHistogram.Histogram;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Measures what a replay costs live traffic, and how fast it can go. {@code docs/cold-reads.md} has the method. */
@Command(name = "ColdReadBenchmark", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class ColdReadBenchmark implements Callable<Integer> {
    private static final int BODY_BYTES = 1024;
    private static final double MIB = 1 << 20;
    private static final String NARROW = "narrow";
    private static final String WIDE = "wide";

    @Option(names = "--log", defaultValue = "8GiB", description = "How much history to write first.")
    private long logBytes;

    @Option(names = "--memory", defaultValue = "1GiB", description = "Each broker's limit, page cache included.")
    private long memoryBytes;

    @Option(names = "--cgroup", description = "The cgroup to make the brokers' cgroups in; by default this process's.")
    private Path parentCgroup;

    @Option(names = "--no-limit", description = "Size the brokers for --memory, but do not enforce it.")
    private boolean noLimit;

    @Option(names = "--replay-rate", defaultValue = "64MiB", description = "Bytes a second, in every latency case.")
    private long replayRate;

    @Option(names = "--rate", defaultValue = "2000", description = "Live messages a second.")
    private int liveRate;

    @Option(names = "--seconds", defaultValue = "20", description = "How long each latency case is measured.")
    private int seconds;

    @Option(names = "--queues", defaultValue = "10000", description = "The queues of the wide topic.")
    private int wideQueues;

    @Option(names = "--chart", defaultValue = "target/cold-reads.svg", description = "Where to draw the chart.")
    private Path chart;

    private final Map<String, List<Double>> p99BySecond = new LinkedHashMap<>();
    private final List<String> latencyRows = new ArrayList<>();
    private final List<String> speedRows = new ArrayList<>();
    private ProcessCluster cluster;
    private double quietP99Millis;

    public static void main(String[] arguments) {
        CommandLine command = new CommandLine(new ColdReadBenchmark());
        System.exit(command.registerConverter(long.class, Sizes::parse).execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        if (logBytes < 2 * memoryBytes) {
            System.err.println("--log must be at least twice --memory, or the replay is not cold");
            return 2;
        }
        try (MemoryCgroup first = limit("a");
                MemoryCgroup second = limit("b");
                ProcessCluster started = start(first, second)) {
            cluster = started;
            writeHistory();
            measureUncachedCases();
            measureTopSpeeds();
            measureCachedCase();
        }
        report();
        return 0;
    }

    private MemoryCgroup limit(String name) throws IOException {
        try {
            return noLimit
                    ? null
                    : MemoryCgroup.create(parentCgroup != null ? parentCgroup : MemoryCgroup.own(), name, memoryBytes);
        } catch (IOException e) {
            throw new IOException("cannot limit a broker's memory; give a delegated --cgroup, or --no-limit", e);
        }
    }

    private ProcessCluster start(MemoryCgroup first, MemoryCgroup second) {
        Jvm jvm = Jvm.of("-Xmx" + memoryBytes / 4 / 1024 + "k", "-XX:+UseG1GC");
        return ProcessCluster.builder()
                .set("store.segment-size", memoryBytes / 16)
                .set("store.hot-window", memoryBytes * 2 / 5)
                .set("read.master-cold-rate", replayRate)
                .set("read.slave-cold-rate", replayRate)
                .beforeStart(laidOut -> {
                    laidOut.brokers().getFirst().jvm(noLimit ? jvm : first.confine(jvm));
                    laidOut.brokers().getLast().jvm(noLimit ? jvm : second.confine(jvm));
                })
                .start();
    }

    private void writeHistory() {
        progress("Writing the history");
        cluster.client().admin().createTopic(LiveTraffic.TOPIC, 16);
        fill(WIDE, wideQueues, logBytes / 4);
        fill(NARROW, 16, logBytes * 3 / 4);
    }

    private void fill(String topic, int queues, long bytes) {
        cluster.client().admin().createTopic(topic, queues);
        byte[] body = new byte[BODY_BYTES];
        new SplittableRandom(1).nextBytes(body);
        Queue<CompletableFuture<Receipt>> unanswered = new ArrayDeque<>();
        try (Producer producer = cluster.client().producer().build()) {
            for (long i = 0; i < bytes / BODY_BYTES; i++) {
                unanswered.add(producer.send(
                        Message.to(topic).queue((int) (i % queues)).body(body).build()));
                if (unanswered.size() > 8192) {
                    unanswered.remove().join();
                }
            }
            unanswered.forEach(CompletableFuture::join);
        }
    }

    private void measureUncachedCases() throws Exception {
        try (LiveTraffic live = warmedUpTraffic()) {
            measureQuiet("no replay", live);
            measureReplay("replay routed to the slave", live, ReplicaPolicy.AUTOMATIC);
            measureReplay("replay on the master, uncached", live, ReplicaPolicy.MASTER_ONLY);
        }
    }

    private void measureCachedCase() throws Exception {
        restartBrokers("cached", replayRate);
        try (LiveTraffic live = warmedUpTraffic()) {
            measureReplay("replay on the master, through the page cache", live, ReplicaPolicy.MASTER_ONLY);
        }
    }

    private LiveTraffic warmedUpTraffic() throws InterruptedException {
        progress("Warming up");
        LiveTraffic live = new LiveTraffic(cluster.client(), liveRate, BODY_BYTES);
        Thread.sleep(Duration.ofSeconds(seconds));
        return live;
    }

    private void measureQuiet(String name, LiveTraffic live) throws Exception {
        progress("Measuring: " + name);
        Node master = cluster.master("s1");
        MasterUse before = masterUse(master);
        Histogram latency = watch(name, live);
        quietP99Millis = millis(latency, 99);
        addRow(name, latency, masterUse(master).minus(before), 0, 0);
    }

    private void measureReplay(String name, LiveTraffic live, ReplicaPolicy policy) throws Exception {
        progress("Measuring: " + name);
        Node master = cluster.master("s1");
        MasterUse before = masterUse(master);
        try (ReplayProcess replay = warmedUpReplay(NARROW, policy)) {
            long startBytes = replay.bytesRead();
            long startNanos = System.nanoTime();
            Histogram latency = watch(name, live);
            long replayed = replay.bytesRead();
            double rate = (replayed - startBytes) * 1e9 / (System.nanoTime() - startNanos);
            addRow(name, latency, masterUse(master).minus(before), replayed, rate);
        }
    }

    /** A JVM that is starting takes both cores, which says nothing about the broker. */
    private ReplayProcess warmedUpReplay(String topic, ReplicaPolicy policy) throws Exception {
        ReplayProcess replay = new ReplayProcess(cluster.nameserverAddresses(), topic, policy);
        while (replay.bytesRead() == 0) {
            Thread.sleep(100);
        }
        Thread.sleep(Duration.ofSeconds(seconds).dividedBy(4));
        return replay;
    }

    private Histogram watch(String name, LiveTraffic live) throws InterruptedException {
        Histogram whole = new Histogram(3);
        List<Double> p99s = new ArrayList<>();
        live.takeLatencies();
        for (int second = 0; second < seconds; second++) {
            Thread.sleep(Duration.ofSeconds(1));
            Histogram latest = live.takeLatencies();
            whole.add(latest);
            // A second in which nothing arrived is a stall of at least that long.
            p99s.add(latest.getTotalCount() == 0 ? 1000 : millis(latest, 99));
        }
        p99BySecond.put(name, p99s);
        return whole;
    }

    private void measureTopSpeeds() throws Exception {
        restartBrokers("uncached", 0);
        progress("Measuring top speeds");
        Node slave = cluster.slave("s1");
        List<Path> segments = DiskUse.segments(slave);
        List<Path> old = segments.subList(0, Math.max(1, segments.size() / 4));
        addSpeed("the disk, sequential, O_DIRECT", DiskUse.sequentialRate(old, true));
        addSpeed("the disk, sequential, with read-ahead", DiskUse.sequentialRate(old, false));
        addSpeed("replay of 16 queues", topSpeed(NARROW));
        addSpeed("replay of " + wideQueues + " queues", topSpeed(WIDE));
        speedRows.add(
                format("| bytes read from disk per byte of one queue of %d | %.1f |", wideQueues, oneQueue(slave)));
    }

    private double topSpeed(String topic) throws Exception {
        try (ReplayProcess replay = warmedUpReplay(topic, ReplicaPolicy.SLAVE_ONLY)) {
            long startBytes = replay.bytesRead();
            long startNanos = System.nanoTime();
            Thread.sleep(Duration.ofSeconds(seconds).dividedBy(3));
            return (replay.bytesRead() - startBytes) * 1e9 / (System.nanoTime() - startNanos);
        }
    }

    private double oneQueue(Node slave) throws IOException {
        KeelClient keel = cluster.client();
        long before = DiskUse.bytesRead(slave);
        long bytes = 0;
        try (Reader reader = keel.reader()
                .assign(new TopicQueue(WIDE, wideQueues / 2), 0)
                .replicaPolicy(ReplicaPolicy.SLAVE_ONLY)
                .until(Start.latest())
                .build()) {
            while (!reader.isAtEnd()) {
                for (ReceivedMessage message : reader.poll(Duration.ofSeconds(1))) {
                    bytes += message.body().length;
                }
            }
        }
        return (double) (DiskUse.bytesRead(slave) - before) / bytes;
    }

    private void restartBrokers(String coldReadMode, long coldRate) {
        progress("Restarting the brokers");
        cluster.slave("s1").terminate();
        cluster.master("s1").terminate();
        for (Node broker : cluster.brokers()) {
            broker.set("store.cold-read-mode", coldReadMode)
                    .set("read.master-cold-rate", coldRate)
                    .set("read.slave-cold-rate", coldRate)
                    .launch();
        }
        cluster.brokers().forEach(Node::awaitReady);
        cluster.awaitInSync();
    }

    private record MasterUse(long diskBytes, long cachedColdBytes) {
        MasterUse minus(MasterUse earlier) {
            return new MasterUse(diskBytes - earlier.diskBytes, Math.max(0, cachedColdBytes - earlier.cachedColdBytes));
        }
    }

    private MasterUse masterUse(Node master) throws IOException {
        if (cluster.master("s1") != master) {
            throw new IllegalStateException("the master changed during a case, so its figures mean nothing");
        }
        return new MasterUse(
                DiskUse.bytesRead(master), LogCache.residentBytesBelow(master.directory(), logBytes - memoryBytes));
    }

    private void addRow(String name, Histogram latency, MasterUse use, long replayedBytes, double replayRate) {
        latencyRows.add(format(
                "| %s | %.2f | %.2f | %.2f | %s | %s | %.0f |",
                name,
                millis(latency, 50),
                millis(latency, 99),
                millis(latency, 99) / quietP99Millis,
                share(use.diskBytes, replayedBytes),
                share(use.cachedColdBytes, replayedBytes),
                replayRate / MIB));
    }

    private void addSpeed(String name, double bytesPerSecond) {
        speedRows.add(format("| %s | %.0f MiB/s |", name, bytesPerSecond / MIB));
    }

    private void report() throws IOException {
        System.out.println("| case | p50, ms | p99, ms | p99 against no replay | master's disk reads"
                + " | cold log it cached | replay, MiB/s |");
        System.out.println("| --- | --- | --- | --- | --- | --- | --- |");
        latencyRows.forEach(System.out::println);
        System.out.println("\n| with no rate limit, on the slave | |\n| --- | --- |");
        speedRows.forEach(System.out::println);
        Files.createDirectories(chart.toAbsolutePath().getParent());
        Files.writeString(chart, LatencyChart.draw(p99BySecond));
        progress("The chart is " + chart.toAbsolutePath());
    }

    private static String share(long bytes, long replayedBytes) {
        String amount = format("%.1f MiB", bytes / MIB);
        return replayedBytes == 0 ? amount : format("%s (%.2f%%)", amount, 100.0 * bytes / replayedBytes);
    }

    private static double millis(Histogram micros, double percentile) {
        return micros.getValueAtPercentile(percentile) / 1000.0;
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private static String format(String format, Object... values) {
        return String.format(Locale.ROOT, format, values);
    }

    private static void progress(String step) {
        System.err.println(step);
    }
}
