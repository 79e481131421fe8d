package io.keelmq.it.tls;

import io.keelmq.cli.bench.KeelTarget;
import io.keelmq.cli.bench.Load;
import io.keelmq.cli.bench.LoadGenerator;
import io.keelmq.client.Durability;
import io.keelmq.client.KeelClient;
import io.keelmq.it.cluster.Authority;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.Scratch;
import java.time.Duration;
import java.util.Arrays;

/**
 * The rate of 1 KiB MEMORY messages through one broker to a reader, with TLS and without. The two take turns, so that
 * the machine's moods fall on both alike.
 *
 * <p>Arguments: {@code [seconds of a turn = 5] [turns to warm up = 4]}.
 */
public final class TlsBenchmark {
    private static final String TOPIC = "rate";
    private static final int QUEUES = 16;
    private static final int TURNS = 3;

    private TlsBenchmark() {}

    public static void main(String[] arguments) throws Exception {
        Duration turn = Duration.ofSeconds(arguments.length > 0 ? Long.parseLong(arguments[0]) : 5);
        int warmUpTurns = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 4;
        Load load = new Load(0, 1024, QUEUES, Duration.ZERO, turn, true, 64 << 20);
        try (Scratch scratch = new Scratch();
                ProcessCluster plainCluster = lone().start();
                ProcessCluster tlsCluster = lone().tls(new Authority(scratch.directory(), "ca").server("server"))
                        .start();
                KeelTarget plainTarget = target(plainCluster.client());
                KeelTarget tlsTarget = target(tlsCluster.client())) {
            LoadGenerator plain = new LoadGenerator(load, plainTarget, (_, _) -> {});
            LoadGenerator tls = new LoadGenerator(load, tlsTarget, (_, _) -> {});
            double[] shares = new double[TURNS];
            for (int i = -warmUpTurns; i < TURNS; i++) {
                double plainRate = plain.run().messagesPerSecond();
                double tlsRate = tls.run().messagesPerSecond();
                System.out.printf("%-7s plain %,.0f msg/s, TLS %,.0f%n", i < 0 ? "warm-up" : "run", plainRate, tlsRate);
                if (i >= 0) {
                    shares[i] = 100 * tlsRate / plainRate;
                }
            }
            Arrays.sort(shares);
            System.out.printf(
                    "TLS is %.0f%% of plain (%.0f to %.0f)%n", shares[TURNS / 2], shares[0], shares[TURNS - 1]);
        }
    }

    private static ProcessCluster.Builder lone() {
        return ProcessCluster.builder()
                .replicas(1)
                .set("store.segment-size", "1GiB")
                .set("store.retention-size", "4GiB")
                .brokerJvm(Jvm.of("-Xmx512m", "-XX:+UseG1GC"));
    }

    private static KeelTarget target(KeelClient keel) {
        keel.admin().createTopic(TOPIC, QUEUES);
        return new KeelTarget(
                keel, keel.producer().durability(Durability.MEMORY).build(), TOPIC, null);
    }
}
