package io.keelmq.it.compare.report;

import java.util.Locale;

/**
 * One run, from the first send until the last message was acknowledged and read. Of a restart only the time counts.
 *
 * @param serverCpuSeconds of all the system's servers, but only of the broker while a consumer idles
 * @param othersCpuSeconds what the idle systems took meanwhile
 * @param p50Micros end to end; at top speed that is mostly queueing
 */
public record Run(
        double seconds,
        long messages,
        double serverCpuSeconds,
        double clientCpuSeconds,
        double othersCpuSeconds,
        long p50Micros,
        long p99Micros) {

    public double messagesPerSecond() {
        return messages / seconds;
    }

    public String describe() {
        return String.format(
                Locale.ROOT,
                "%,9.0f msg/s for %4.1f s, CPU us/msg: servers %.2f, client %.2f; p50 %.2f ms, p99 %.2f ms; others %.0f%%",
                messagesPerSecond(),
                seconds,
                serverMicrosPerMessage(),
                1e6 * clientCpuSeconds / messages,
                p50Micros / 1e3,
                p99Micros / 1e3,
                othersPercent());
    }

    public String describeIdle() {
        return String.format(Locale.ROOT, "idle for %4.1f s, broker %.1f%% of a core", seconds, serverPercent());
    }

    /** Of one core. */
    double serverPercent() {
        return 100 * serverCpuSeconds / seconds;
    }

    double serverMicrosPerMessage() {
        return 1e6 * serverCpuSeconds / messages;
    }

    /** Of one core. */
    double othersPercent() {
        return 100 * othersCpuSeconds / seconds;
    }
}
