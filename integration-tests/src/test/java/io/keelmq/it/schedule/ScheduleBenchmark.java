package io.keelmq.it.schedule;

import static io.keelmq.it.schedule.Inbox.patiently;

import io.keelmq.client.Durability;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.reads.LiveTraffic;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Measures scheduled messages. Each case has a shard of its own, whose brokers have a heap of 512 MiB. */
@Command(name = "ScheduleBenchmark", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class ScheduleBenchmark {
    private static final String TOPIC = "timers";

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new ScheduleBenchmark()).execute(arguments));
    }

    @Command(description = "Restart, checkpoint and cancellation with a tenth of the messages pending, and with all.")
    void pending(@Option(names = "--messages", defaultValue = "10000000") int messages) throws IOException {
        try (ProcessCluster cluster = shard(1)) {
            KeelClient keel = cluster.client();
            Node broker = cluster.master("s1");
            int sent = 0;
            for (int target : new int[] {messages / 10, messages}) {
                long start = System.nanoTime();
                int count = target - sent;
                try (Producer producer = producer(keel)) {
                    for (; sent < target; sent++) {
                        Duration delay = Duration.ofDays(1).plusSeconds(sent * 7919L % 30_000_000);
                        var _ = producer.send(Message.to(TOPIC)
                                .body(new byte[32])
                                .deliverAfter(delay)
                                .scheduleId("order-" + sent)
                                .build());
                    }
                }
                long known = keel.schedules().count(TOPIC);
                double rate = count / secondsSince(start);
                broker.kill();
                start = System.nanoTime();
                broker.start();
                if (keel.schedules().count(TOPIC) != known) {
                    throw new IllegalStateException("the restart changed the number pending");
                }
                double restart = secondsSince(start);
                start = System.nanoTime();
                var outcome = keel.schedules().cancel(TOPIC, "order-" + target / 2);
                Path derived = broker.directory().resolve("consumequeue");
                System.out.printf(
                        "%,d pending, taken at %,.0f/s; serving %.1f s after kill -9; a cancel is %s in %.0f ms; snapshots %,d bytes; index %,d MiB%n",
                        known,
                        rate,
                        restart,
                        outcome,
                        1e3 * secondsSince(start),
                        bytes(derived, ".snapshot"),
                        bytes(derived.resolve("timers"), ".rows") >> 20);
            }
        }
    }

    @Command(description = "How late messages reach a reader, while they are scheduled and fall due at one rate.")
    void lateness(
            @Option(names = "--rate", defaultValue = "10000") int rate,
            @Option(names = "--seconds", defaultValue = "60", description = "The first half warms the JVMs up.")
                    int seconds,
            @Option(names = "--replicas", defaultValue = "2") int replicas) {
        try (ProcessCluster cluster = shard(replicas);
                Producer producer = producer(cluster.client());
                Reader reader = cluster.client()
                        .reader()
                        .subscribe(TOPIC)
                        .startFrom(Start.earliest())
                        .build()) {
            long total = (long) rate * seconds;
            long first = System.currentTimeMillis() + 3_000;
            CompletableFuture<?> sending = CompletableFuture.runAsync(() -> {
                for (long i = 0; i < total; i++) {
                    long due = first + i * 1000 / rate;
                    while (due - System.currentTimeMillis() > 3_000) {
                        LockSupport.parkNanos(1_000_000);
                    }
                    byte[] body = ByteBuffer.allocate(100).putLong(due).array();
                    var _ = producer.send(Message.to(TOPIC)
                            .body(body)
                            .deliverAt(Instant.ofEpochMilli(due))
                            .build());
                }
                producer.flush();
            });
            Histogram late = new Histogram(3);
            long early = 0;
            for (long seen = 0; seen < total && !sending.isCompletedExceptionally(); ) {
                for (ReceivedMessage message : reader.poll(Duration.ofMillis(100))) {
                    long millis = System.currentTimeMillis()
                            - ByteBuffer.wrap(message.body()).getLong();
                    early += millis < 0 ? 1 : 0;
                    if (++seen > total / 2) {
                        late.recordValue(Math.max(0, millis));
                    }
                }
            }
            sending.join();
            System.out.printf(
                    "late by %d ms at p50, %d ms at p99, %d ms at most; %d early%n",
                    late.getValueAtPercentile(50), late.getValueAtPercentile(99), late.getMaxValue(), early);
        }
    }

    @Command(description = "Live latency, quiet and while messages that fell due in one instant are delivered.")
    void burst(
            @Option(names = "--messages", defaultValue = "1000000") int messages,
            @Option(names = "--lead", defaultValue = "60", description = "Seconds until they are due.") int lead,
            @Option(names = "--rounds", defaultValue = "2", description = "The first also waits for the JIT compiler.")
                    int rounds,
            @Option(names = "--replicas", defaultValue = "2") int replicas)
            throws InterruptedException {
        try (ProcessCluster cluster = shard(replicas)) {
            KeelClient keel = cluster.client();
            keel.admin().createTopic(LiveTraffic.TOPIC, 16);
            try (LiveTraffic traffic = new LiveTraffic(keel, 2_000, 1024)) {
                for (int round = 0; round < rounds; round++) {
                    measureBurst(keel, traffic, messages, Instant.now().plusSeconds(lead));
                }
            }
        }
    }

    private static void measureBurst(KeelClient keel, LiveTraffic traffic, int messages, Instant due)
            throws InterruptedException {
        try (Producer producer = producer(keel)) {
            for (int i = 0; i < messages; i++) {
                var _ = producer.send(
                        Message.to(TOPIC).body(new byte[100]).deliverAt(due).build());
            }
        }
        Duration left = Duration.between(Instant.now(), due);
        if (left.toSeconds() < 2) {
            throw new IllegalStateException("scheduling left no quiet time; raise --lead");
        }
        Thread.sleep(left.dividedBy(2));
        traffic.takeLatencies();
        Thread.sleep(Duration.between(Instant.now(), due));
        long quiet = traffic.takeLatencies().getValueAtPercentile(99);
        long start = System.nanoTime();
        patiently()
                .atMost(Duration.ofHours(1))
                .pollInterval(Duration.ofMillis(500))
                .until(() -> keel.schedules().count(TOPIC) == 0);
        long busy = traffic.takeLatencies().getValueAtPercentile(99);
        System.out.printf(
                "%,d delivered in %.1f s; live p99 %d us quiet, %d us meanwhile: %.2f times%n",
                messages, secondsSince(start), quiet, busy, (double) busy / quiet);
    }

    private static ProcessCluster shard(int replicas) {
        ProcessCluster cluster = ProcessCluster.builder()
                .replicas(replicas)
                .brokerJvm(Jvm.of("-Xmx512m", "-XX:+UseG1GC"))
                .set("store.segment-size", "128MiB")
                .start();
        cluster.client().admin().createTopic(TOPIC, 16);
        return cluster;
    }

    private static Producer producer(KeelClient keel) {
        return keel.producer()
                .durability(Durability.SAFE)
                .sendTimeout(ProcessCluster.PATIENCE)
                .build();
    }

    private static long bytes(Path directory, String suffix) throws IOException {
        try (Stream<Path> files = Files.list(Files.createDirectories(directory))) {
            return files.filter(file -> file.toString().endsWith(suffix))
                    .mapToLong(file -> file.toFile().length())
                    .sum();
        }
    }

    private static double secondsSince(long startNanos) {
        return (System.nanoTime() - startNanos) / 1e9;
    }
}
