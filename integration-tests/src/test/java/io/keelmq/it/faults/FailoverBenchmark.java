package io.keelmq.it.faults;

import io.keelmq.client.Durability;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * The longest gap between acknowledgements that a SAFE producer sees when its master is lost, on a pair.
 *
 * <p>Arguments: {@code [queue counts = 16,100000] [rounds = 3] [losses = kill,freeze,...]}. Or {@code steady
 * [seconds = 600]}, which counts the elections during full load with no fault.
 */
public final class FailoverBenchmark {
    private static final String SHARD = "s1";
    private static final String TOPIC = "failover";
    private static final int PACED_PER_MILLI = 10;
    private static final Duration SETTLE = Duration.ofSeconds(1);

    private enum Loss {
        KILL(300),
        FREEZE(5_000),
        PARTITION(5_000),
        HANDOVER(500),
        SIGTERM(500);

        final long targetMillis;

        Loss(long targetMillis) {
            this.targetMillis = targetMillis;
        }
    }

    private FailoverBenchmark() {}

    public static void main(String[] arguments) throws InterruptedException {
        if (arguments.length > 0 && arguments[0].equals("steady")) {
            steady(Duration.ofSeconds(arguments.length > 1 ? Long.parseLong(arguments[1]) : 600));
            return;
        }
        int rounds = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 3;
        List<Loss> losses = arguments.length > 2
                ? Arrays.stream(arguments[2].toUpperCase(Locale.ROOT).split(",", -1))
                        .map(Loss::valueOf)
                        .toList()
                : List.of(Loss.values());
        System.out.printf("%8s  %-10s %10s %10s  %s%n", "queues", "loss", "worst ms", "target ms", "each round");
        for (String queues : (arguments.length > 0 ? arguments[0] : "16,100000").split(",", -1)) {
            measure(Integer.parseInt(queues), rounds, losses);
        }
    }

    private static void measure(int queues, int rounds, List<Loss> losses) throws InterruptedException {
        try (ProcessCluster cluster = pair().proxies().start();
                Load load = new Load(cluster, queues, true)) {
            for (Loss loss : losses) {
                List<Long> gaps = new ArrayList<>();
                for (int round = 0; round < rounds; round++) {
                    gaps.add(gapMillis(cluster, load, loss));
                }
                long worst = gaps.stream().mapToLong(Long::longValue).max().orElseThrow();
                System.out.printf("%8d  %-10s %10d %10d  %s%n", queues, loss, worst, loss.targetMillis, gaps);
            }
        }
    }

    private static long gapMillis(ProcessCluster cluster, Load load, Loss loss) throws InterruptedException {
        cluster.awaitInSync();
        Thread.sleep(SETTLE);
        Node master = cluster.master(SHARD);
        load.longestGapNanos.set(0);
        switch (loss) {
            case KILL -> master.kill();
            case FREEZE -> master.freeze();
            case PARTITION -> cluster.network().isolate(master);
            case HANDOVER -> cluster.client().admin().handOver(SHARD, null);
            case SIGTERM -> master.terminate();
        }
        // What was sent after the fault can only be acknowledged by the next master.
        load.producer.send(Message.to(TOPIC).build()).join();
        Thread.sleep(SETTLE);
        long gapNanos = load.longestGapNanos.get();
        switch (loss) {
            case KILL, SIGTERM -> master.start();
            case FREEZE -> master.thaw();
            case PARTITION -> cluster.network().heal();
            case HANDOVER -> {}
        }
        return Duration.ofNanos(gapNanos).toMillis();
    }

    private static void steady(Duration length) throws InterruptedException {
        try (ProcessCluster cluster = pair().set("store.retention-size", "2GiB").start();
                Load load = new Load(cluster, 16, false)) {
            int epoch = cluster.status(SHARD).epoch();
            long before = load.acknowledged.get();
            Thread.sleep(length);
            System.out.printf(
                    "%d s at %d msg/s: %d elections, longest gap %d ms%n",
                    length.toSeconds(),
                    (load.acknowledged.get() - before) / length.toSeconds(),
                    cluster.status(SHARD).epoch() - epoch,
                    Duration.ofNanos(load.longestGapNanos.get()).toMillis());
        }
    }

    private static ProcessCluster.Builder pair() {
        return ProcessCluster.builder().set("store.segment-size", "256MiB").brokerJvm(Jvm.of("-Xmx512m"));
    }

    /** Sends 1 KiB messages to every queue in turn: about 10,000 a second if paced, else as many as it can. */
    private static final class Load implements AutoCloseable {
        final Producer producer;
        final AtomicLong longestGapNanos = new AtomicLong();
        final AtomicLong acknowledged = new AtomicLong();

        private final int queues;
        private final byte[] body = new byte[1024];
        private final Thread thread;
        private long sent;
        private volatile long lastNanos = System.nanoTime();
        private volatile Throwable failure;
        private volatile boolean running = true;

        Load(ProcessCluster cluster, int queues, boolean paced) {
            this.queues = queues;
            Arrays.fill(body, (byte) 'k');
            cluster.client().admin().createTopic(TOPIC, queues);
            producer = cluster.client().producer().durability(Durability.SAFE).build();
            // Every queue must hold data, or it would cost the failover nothing.
            while (sent < queues) {
                send();
            }
            producer.flush();
            longestGapNanos.set(0);
            thread = Thread.ofPlatform().name("load").start(() -> {
                while (running) {
                    send();
                    if (paced && sent % PACED_PER_MILLI == 0) {
                        LockSupport.parkNanos(1_000_000);
                    }
                }
            });
        }

        private void send() {
            Message message =
                    Message.to(TOPIC).queue((int) (sent++ % queues)).body(body).build();
            var _ = producer.send(message).whenComplete((_, failed) -> {
                if (failed != null) {
                    failure = failed;
                    return;
                }
                long now = System.nanoTime();
                longestGapNanos.accumulateAndGet(now - lastNanos, Math::max);
                lastNanos = now;
                acknowledged.incrementAndGet();
            });
        }

        @Override
        public void close() throws InterruptedException {
            running = false;
            thread.join();
            producer.close();
            if (failure != null) {
                throw new IllegalStateException("a send failed, so the figures above do not count", failure);
            }
        }
    }
}
