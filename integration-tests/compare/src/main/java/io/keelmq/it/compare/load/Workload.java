package io.keelmq.it.compare.load;

import io.keelmq.cli.bench.Load;
import io.keelmq.client.Durability;
import java.time.Duration;
import java.util.Locale;

/**
 * What every system is given in one row.
 *
 * @param durability KeelMQ's. {@code MEMORY} means one broker, and the others a pair. The peers never fsync.
 * @param ratePerSecond 0 for as fast as possible
 * @param seconds how long one run sends
 * @param kafkaClient whether KeelMQ too is reached with Kafka's client
 * @param idle whether a run leaves the consumer waiting, in place of sending
 */
public record Workload(
        Durability durability,
        int queues,
        int messageBytes,
        long ratePerSecond,
        int seconds,
        boolean tails,
        boolean kafkaClient,
        boolean idle) {

    /** Enough for a peer to fill batches at 10,000 queues. */
    static final int MAX_LAG_MESSAGES = 256 * 1024;

    /** A system is stopped while the others have their turns, and its consumer must stay in its group meanwhile. */
    static final Duration SESSION_TIMEOUT = Duration.ofMinutes(10);

    public int replicas() {
        return durability == Durability.MEMORY ? 1 : 2;
    }

    /** More queues than a process can have open files for, on many machines. */
    public boolean huge() {
        return queues > 10_000;
    }

    /** Rows that differ in nothing stored share their topic. Its group has the same name. */
    String topic() {
        return durability.name().toLowerCase(Locale.ROOT) + "-" + queues + "x" + messageBytes;
    }

    public boolean paced() {
        return ratePerSecond > 0;
    }

    /** How long a peer's producer waits for a batch to fill. The more queues, the longer that takes. */
    int lingerMillis() {
        if (paced()) {
            return 0;
        }
        return queues < 1_000 ? 5 : 100;
    }

    Load load() {
        Duration leadIn = paced() ? Duration.ofSeconds(1) : Duration.ZERO; // wakes the idle connections
        long maxLagBytes = (long) MAX_LAG_MESSAGES * messageBytes;
        return new Load(ratePerSecond, messageBytes, queues, leadIn, Duration.ofSeconds(seconds), tails, maxLagBytes);
    }
}
