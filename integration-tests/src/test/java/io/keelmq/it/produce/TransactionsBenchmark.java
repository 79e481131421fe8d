package io.keelmq.it.produce;

import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Transaction;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.ProcessCluster;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Threads that each send some messages and wait for them: plainly, in a transaction on one shard, and in one across two. */
@Command(name = "TransactionsBenchmark", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class TransactionsBenchmark implements Callable<Integer> {
    private enum Kind {
        PLAIN,
        ONE_SHARD,
        TWO_SHARDS
    }

    @Option(names = "--threads", defaultValue = "16")
    private int threads;

    @Option(names = "--messages", defaultValue = "100", description = "In each transaction.")
    private int messages;

    @Option(names = "--bytes", defaultValue = "1024")
    private int bytes;

    @Option(names = "--seconds", defaultValue = "3", description = "Of each turn.")
    private int seconds;

    @Option(names = "--turns", defaultValue = "5", description = "As many go before them, to warm the JVMs up.")
    private int turns;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new TransactionsBenchmark()).execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        try (ProcessCluster cluster = ProcessCluster.builder()
                        .shards(2)
                        .brokerJvm(Jvm.of("-Xmx512m", "-XX:+UseG1GC"))
                        .set("store.segment-size", "256MiB")
                        .set("store.hot-window", "512MiB")
                        .set("store.scrub-rate", 0)
                        .start();
                Producer producer = cluster.client().producer().build()) {
            cluster.client().admin().createTopic("orders", 2);
            Map<Kind, Long> totals = new EnumMap<>(Kind.class);
            for (int turn = 1 - turns; turn <= turns; turn++) {
                for (Kind kind : Kind.values()) {
                    long rate = measure(producer, kind);
                    System.out.printf("turn %d, %s: %,d msg/s%n", turn, kind, rate);
                    totals.merge(kind, turn > 0 ? rate : 0, Long::sum);
                }
            }
            totals.forEach((kind, total) -> System.out.printf(
                    "%s: %,d msg/s, %.0f%% of plain%n", kind, total / turns, 100.0 * total / totals.get(Kind.PLAIN)));
        }
        return 0;
    }

    private long measure(Producer producer, Kind kind) throws Exception {
        long beganNanos = System.nanoTime();
        Callable<Long> sender = () -> {
            long sent = 0;
            for (byte[] body = new byte[bytes]; System.nanoTime() - beganNanos < seconds * 1e9; sent += messages) {
                send(producer, kind, body);
            }
            return sent;
        };
        long sent = 0;
        try (ExecutorService pool = Executors.newFixedThreadPool(threads)) {
            for (Future<Long> each : pool.invokeAll(Collections.nCopies(threads, sender))) {
                sent += each.get();
            }
        }
        return Math.round(sent * 1e9 / (System.nanoTime() - beganNanos));
    }

    private void send(Producer producer, Kind kind, byte[] body) {
        IntFunction<Message> message = number -> Message.to("orders")
                .queue(kind == Kind.TWO_SHARDS ? 2 * number / messages : 0)
                .body(body)
                .build();
        if (kind == Kind.PLAIN) {
            IntStream.range(0, messages)
                    .mapToObj(message)
                    .map(producer::send)
                    .toList()
                    .getLast()
                    .join();
            return;
        }
        try (Transaction transaction = producer.beginTransaction()) {
            IntStream.range(0, messages).mapToObj(message).forEach(transaction::send);
            transaction.commit();
        }
    }
}
