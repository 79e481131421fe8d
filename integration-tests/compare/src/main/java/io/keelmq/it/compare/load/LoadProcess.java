package io.keelmq.it.compare.load;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.keelmq.cli.bench.LoadGenerator;
import io.keelmq.cli.bench.Measurement;
import io.keelmq.cli.bench.Target;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Takes an {@link Order} from each line of its input and prints a {@link Reply}. It lives through many rows, so that its
 * compiled code does. Whoever gives the orders bounds every wait, by ending the process.
 */
public final class LoadProcess {
    public enum Verb {
        /** Connects, after replacing the last topic if the workload needs another. */
        OPEN,
        /** Sends for the workload's time, and waits until all is acknowledged and read. An idle workload only waits. */
        RUN,
        CLOSE,
        /** Tries until a new producer has had one message acknowledged on every queue. */
        PROBE
    }

    public record Order(Verb verb, Workload workload) {}

    public record Reply(
            double seconds,
            long messages,
            long p50Micros,
            long p99Micros,
            @Nullable String failure) {}

    private static final Duration PROBE_PAUSE = Duration.ofMillis(50);

    private final Driver driver;
    private @Nullable Workload created;
    private Driver.@Nullable Connection connection;
    private @Nullable LoadGenerator generator;
    private @Nullable IdleConsumer idleConsumer;
    private long sent;

    private LoadProcess(Driver driver) {
        this.driver = driver;
    }

    /** Takes the system's name and the address to connect to. */
    public static void main(String[] arguments) throws IOException {
        LoadProcess process = new LoadProcess(
                switch (arguments[0]) {
                    case "keelmq" -> new KeelDriver(arguments[1]);
                    case "kafka" -> new KafkaDriver(arguments[1], true);
                    case "kafka-client-on-keelmq" -> new KafkaDriver(arguments[1], false);
                    case "rocketmq" -> new RocketDriver(arguments[1]);
                    default -> throw new IllegalArgumentException("no system is called " + arguments[0]);
                });
        serve(process::answer);
    }

    interface Worker {
        Reply answer(Order order) throws Exception;
    }

    /** Ends the process when its input does. */
    static void serve(Worker worker) throws IOException {
        PrintStream replies = System.out;
        System.setOut(System.err); // where the libraries log
        ObjectMapper json = new ObjectMapper();
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = orders.readLine(); line != null; line = orders.readLine()) {
            Order order = json.readValue(line, Order.class);
            Reply reply;
            try {
                reply = worker.answer(order);
            } catch (Exception e) {
                System.getLogger(LoadProcess.class.getName()).log(System.Logger.Level.ERROR, order + " failed", e);
                reply = new Reply(0, 0, 0, 0, e.toString());
            }
            replies.println(json.writeValueAsString(reply));
        }
        System.exit(0);
    }

    private Reply answer(Order order) throws Exception {
        long startNanos = System.nanoTime();
        Measurement.Latency latency = null;
        long sentBefore = sent;
        switch (order.verb()) {
            case OPEN -> open(order.workload());
            case RUN -> {
                if (order.workload().idle()) {
                    idle();
                } else {
                    latency = run().endToEndMicros();
                }
            }
            case CLOSE -> requireNonNull(connection).clients().close();
            case PROBE -> probe(order.workload());
        }
        return new Reply(
                (System.nanoTime() - startNanos) / 1e9,
                Math.max(0, sent - sentBefore),
                latency == null ? 0 : latency.p50(),
                latency == null ? 0 : latency.p99(),
                null);
    }

    private void open(Workload workload) throws Exception {
        if (created == null || !created.topic().equals(workload.topic())) {
            if (created != null) {
                driver.deleteTopic(created);
            }
            driver.createTopic(workload);
            created = workload;
        }
        connection = driver.connect(workload);
        generator = new LoadGenerator(workload.load(), connection.target(), (_, _) -> {});
        idleConsumer = workload.idle() ? new IdleConsumer(connection.target(), workload) : null;
        sent = 0;
        System.gc(); // the last row's buffers must not cost this row a long pause
    }

    private Measurement run() {
        Measurement result = requireNonNull(generator).run();
        if (result.acknowledged() != result.sent()
                || (result.endToEndMicros() != null && result.received() != result.sent())) {
            throw new IllegalStateException("the counts differ: " + result);
        }
        sent = result.sent();
        return result;
    }

    private void idle() throws InterruptedException {
        requireNonNull(idleConsumer).run();
        sent++;
    }

    private void probe(Workload workload) throws Exception {
        connection = driver.connect(workload);
        byte[] body = new byte[workload.messageBytes()];
        // One queue first, so that the tries take little CPU from the broker while it starts.
        sendUntilAcknowledged(connection.target(), List.of(0), body);
        sendUntilAcknowledged(
                connection.target(),
                IntStream.range(1, workload.queues()).boxed().toList(),
                body);
    }

    private static void sendUntilAcknowledged(Target target, List<Integer> queues, byte[] body)
            throws InterruptedException {
        List<Integer> left = queues;
        while (!left.isEmpty()) {
            Queue<Integer> refused = new ConcurrentLinkedQueue<>();
            CountDownLatch answered = new CountDownLatch(left.size());
            for (int queue : left) {
                target.send(queue, body, (_, cause) -> {
                    if (cause != null) {
                        refused.add(queue);
                    }
                    answered.countDown();
                });
            }
            answered.await();
            left = List.copyOf(refused);
            if (!left.isEmpty()) {
                Thread.sleep(PROBE_PAUSE);
            }
        }
    }
}
