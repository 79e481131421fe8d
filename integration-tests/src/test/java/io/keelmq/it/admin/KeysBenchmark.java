package io.keelmq.it.admin;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.Admin;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Retention;
import io.keelmq.client.UnavailableException;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.time.Instant;
import java.util.Random;
import org.HdrHistogram.Histogram;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Measures the index of keys, on brokers with a heap of 512 MiB. Every message has a key of its own. */
@Command(name = "KeysBenchmark", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class KeysBenchmark {
    private static final int QUEUES = 16;

    @Option(names = "--replicas", defaultValue = "2")
    private int replicas;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new KeysBenchmark()).execute(arguments));
    }

    @Command(description = "The rate of keyed sends with the index and without, in turns.")
    void sends(
            @Option(names = "--messages", defaultValue = "2000000") int messages,
            @Option(names = "--bytes", defaultValue = "100") int bytes,
            @Option(names = "--turns", defaultValue = "4") int turns) {
        try (ProcessCluster cluster = start()) {
            Admin admin = cluster.client().admin();
            admin.createTopic("indexed", QUEUES);
            admin.createTopic("plain", QUEUES);
            admin.setKeyIndex("plain", false);
            double plain = 0;
            double indexed = 0;
            double caughtUp = 0;
            for (int turn = 0; turn <= turns; turn++) {
                double without = fill(cluster, "plain", 0, messages, bytes);
                double with = fill(cluster, "indexed", turn * messages, messages, bytes);
                double lag = awaitIndex(admin, "indexed");
                System.out.printf(
                        "turn %d: %,.0f msg/s without, %,.0f with; a lookup is answered %.2f s later%n",
                        turn, messages / without, messages / with, lag);
                // The first turn warms the JVMs up.
                if (turn > 0) {
                    plain += without;
                    indexed += with;
                    caughtUp += with + lag;
                }
            }
            System.out.printf(
                    "the index costs %.1f%% of the rate, or %.1f%% with the time until that lookup%n",
                    100 * (1 - plain / indexed), 100 * (1 - plain / caughtUp));
        }
    }

    @Command(description = "The time to find and read one message by its key, among those of the archive and the log.")
    void lookups(
            @Option(names = "--messages", defaultValue = "100000000") int messages,
            @Option(names = "--archived", defaultValue = "20000000", description = "How many of them.") int archived,
            @Option(names = "--bytes", defaultValue = "8") int bytes,
            @Option(names = "--lookups", defaultValue = "300") int lookups) {
        try (ProcessCluster cluster = start()) {
            Admin admin = cluster.client().admin();
            admin.createTopic("orders", QUEUES, Retention.forever());
            int first = Math.min(archived, messages);
            fill(cluster, "orders", 0, first, bytes);
            admin.purgeShard("s1");
            fill(cluster, "orders", first, messages - first, bytes);
            System.out.printf("the index is complete %.1f s after the last send%n", awaitIndex(admin, "orders"));
            Random random = new Random(1);
            Histogram micros = new Histogram(3);
            for (int i = -lookups / 10; i < lookups; i++) {
                int number = random.nextInt(messages);
                long began = System.nanoTime();
                if (count(admin, "orders", number) != 1) {
                    throw new IllegalStateException("message " + number + " was not found just once");
                }
                if (i >= 0) {
                    micros.recordValue((System.nanoTime() - began) / 1_000);
                }
            }
            System.out.printf(
                    "%,d messages, %,d of them archived: p50 %.1f ms, p99 %.1f ms, max %.1f ms%n",
                    messages,
                    first,
                    micros.getValueAtPercentile(50) / 1e3,
                    micros.getValueAtPercentile(99) / 1e3,
                    micros.getMaxValue() / 1e3);
        }
    }

    private ProcessCluster start() {
        return ProcessCluster.builder()
                .replicas(replicas)
                .brokerJvm(Jvm.of("-Xmx512m", "-XX:+UseG1GC"))
                .set("store.segment-size", "256MiB")
                .set("store.hot-window", "512MiB")
                .set("store.scrub-rate", 0)
                .start();
    }

    /** Returns the seconds that it took. */
    private static double fill(ProcessCluster cluster, String topic, int first, int count, int bytes) {
        byte[] body = new byte[bytes];
        long began = System.nanoTime();
        try (Producer producer = cluster.client().producer().build()) {
            for (int number = first; number < first + count; number++) {
                var _ = producer.send(
                        Message.to(topic).key("o-" + number).body(body).build());
            }
        }
        return (System.nanoTime() - began) / 1e9;
    }

    /** A key that nobody has sent makes a lookup go through the whole index. */
    private static double awaitIndex(Admin admin, String topic) {
        long began = System.nanoTime();
        await().atMost(Duration.ofMinutes(30))
                .pollDelay(Duration.ZERO)
                .ignoreException(UnavailableException.class)
                .until(() -> count(admin, topic, -1) == 0);
        return (System.nanoTime() - began) / 1e9;
    }

    private static int count(Admin admin, String topic, int number) {
        return admin.findMessages(topic, ("o-" + number).getBytes(UTF_8), Instant.EPOCH, Instant.MAX, 100)
                .size();
    }
}
