package io.keelmq.it.faults;

import static org.awaitility.Awaitility.await;

import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.awaitility.core.ConditionTimeoutException;

/** Notices a Kafka client that fails, hangs or spins. Any thread may call it. */
final class Watchdog {
    /**
     * A client that backs off between its tries stays well below this many requests a second, beyond one for each message
     * that it moves. One that tries again at once makes thousands.
     */
    private static final int MAX_FRUITLESS_REQUESTS = 400;

    private static final long SECOND_NANOS = 1_000_000_000;
    private static final Set<String> CLIENT_WIDE_METRICS = Set.of("producer-metrics", "consumer-metrics");
    private static final Set<String> REQUEST_METRICS = Set.of("request-total", "connection-creation-total");

    private final Map<String, Long> lastDoneNanos = new ConcurrentHashMap<>();
    private final Map<String, Long> mostFruitless = new ConcurrentHashMap<>();
    private final AtomicReference<AssertionError> failure = new AtomicReference<>();

    /** Names something that must go on happening, and returns what to call whenever it does. */
    Runnable expect(String activity) {
        Runnable done = () -> lastDoneNanos.put(activity, System.nanoTime());
        done.run();
        return done;
    }

    /** Waits until everything that is expected has happened once more, and names what was last if that took long. */
    void awaitProgress() {
        long startNanos = System.nanoTime();
        AtomicReference<List<String>> last = new AtomicReference<>(List.of());
        try {
            await().atMost(ProcessCluster.PATIENCE)
                    .pollInterval(Duration.ofMillis(20))
                    .until(() -> {
                        List<String> waiting = idleSince(startNanos);
                        if (!waiting.isEmpty()) {
                            last.set(waiting);
                        }
                        return waiting.isEmpty() || failure.get() != null;
                    });
        } catch (ConditionTimeoutException e) {
            fail(
                    "a client hangs; these have not happened in " + ProcessCluster.PATIENCE + ": "
                            + idleSince(startNanos),
                    e);
        }
        requireNoFailure();
        if (System.nanoTime() - startNanos > 2 * SECOND_NANOS) {
            System.err.println(
                    Instant.now() + " last to happen again: " + last.get().getFirst());
        }
    }

    /** The first failure is kept, as the likely cause of the others. */
    void fail(String what, Throwable cause) {
        failure.compareAndSet(null, new AssertionError(Instant.now() + " " + what, cause));
    }

    void requireNoFailure() {
        if (failure.get() != null) {
            throw failure.get();
        }
    }

    /** For each client, the most fruitless requests that it made in a second. */
    Map<String, Long> mostFruitlessRequests() {
        return new TreeMap<>(mostFruitless);
    }

    /** A Java client's requests and new connections so far. */
    static long requests(Map<MetricName, ? extends Metric> metrics) {
        return metrics.values().stream()
                .filter(metric ->
                        CLIENT_WIDE_METRICS.contains(metric.metricName().group())
                                && REQUEST_METRICS.contains(metric.metricName().name()))
                .mapToLong(metric -> ((Number) metric.metricValue()).longValue())
                .sum();
    }

    private List<String> idleSince(long nanos) {
        return lastDoneNanos.entrySet().stream()
                .filter(activity -> activity.getValue() - nanos < 0)
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
    }

    /** Holds one client's requests against the messages that they moved. */
    final class RequestMeter {
        private final String client;
        private final AtomicLong messages = new AtomicLong();
        private long sampledNanos = System.nanoTime();
        private long sampledRequests;

        RequestMeter(String client) {
            this.client = client;
        }

        void moved(int count) {
            messages.addAndGet(count);
        }

        /** Takes the client's requests so far, as often as the caller likes. */
        synchronized void sample(long requests) {
            long elapsedNanos = System.nanoTime() - sampledNanos;
            if (elapsedNanos >= SECOND_NANOS) {
                long fruitless = (requests - sampledRequests - messages.getAndSet(0)) * SECOND_NANOS / elapsedNanos;
                sampledNanos += elapsedNanos;
                sampledRequests = requests;
                mostFruitless.merge(client, Math.max(0, fruitless), Math::max);
                if (fruitless > MAX_FRUITLESS_REQUESTS) {
                    fail(client + " spins: " + fruitless + " requests a second moved no message", null);
                }
            }
        }
    }
}
