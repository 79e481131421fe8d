package io.keelmq.cli.bench;

import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/**
 * The result of a run, in the shape of {@code bench --json}. Rates and latencies leave out the warm-up; counts do not.
 *
 * @param messagesPerSecond read, or acknowledged if nothing tails
 * @param acknowledgeMicros from when a message was due to be sent
 * @param endToEndMicros likewise; null if nothing tails
 */
public record Measurement(
        double seconds,
        double messagesPerSecond,
        double bytesPerSecond,
        long sent,
        long acknowledged,
        long received,
        Latency acknowledgeMicros,
        @Nullable Latency endToEndMicros) {

    /** Percentiles in microseconds. */
    public record Latency(long samples, long p50, long p90, long p99, long p999, long max) {
        Latency(Histogram micros) {
            this(
                    micros.getTotalCount(),
                    micros.getValueAtPercentile(50),
                    micros.getValueAtPercentile(90),
                    micros.getValueAtPercentile(99),
                    micros.getValueAtPercentile(99.9),
                    micros.getMaxValue());
        }
    }
}
