package io.keelmq.console;

import io.keelmq.client.BrokerDescription;
import io.keelmq.client.BrokerStats;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/**
 * What happened between two snapshots. Rates are for a second, and a latency is NaN if nothing was sent.
 *
 * @param lagByGroup in messages
 */
record Traffic(
        Instant time,
        double messagesIn,
        double bytesIn,
        double hotBytesOut,
        double coldBytesOut,
        double medianMillis,
        double p99Millis,
        Map<String, Long> lagByGroup) {

    /** A broker's readings, which are of one run of its process. */
    private record Interval(BrokerDescription before, BrokerDescription after) {
        double seconds() {
            return (double) after.stats()
                            .uptime()
                            .minus(before.stats().uptime())
                            .toMillis()
                    / 1000;
        }

        double growth(ToLongFunction<BrokerStats> count) {
            return (double) Math.max(0, count.applyAsLong(after.stats()) - count.applyAsLong(before.stats()));
        }
    }

    static Traffic between(Snapshot before, Snapshot after) {
        List<Interval> intervals = new ArrayList<>();
        after.answers().forEach((replica, answer) -> {
            if (before.answers().get(replica) instanceof BrokerDescription earlier) {
                intervals.add(new Interval(earlier, answer));
            }
        });
        intervals.removeIf(interval -> interval.seconds() <= 0);
        NavigableMap<Duration, Long> sendsWithin = new TreeMap<>();
        for (Interval interval : intervals) {
            interval.after()
                    .sendLatency()
                    .forEach(bucket -> sendsWithin.merge(bucket.bound(), bucket.count(), Long::sum));
            interval.before()
                    .sendLatency()
                    .forEach(bucket -> sendsWithin.merge(bucket.bound(), -bucket.count(), Long::sum));
        }
        double sends = sends(intervals, sendsWithin);
        return new Traffic(
                after.time(),
                rate(intervals, BrokerStats::sentMessages),
                rate(intervals, BrokerStats::sentBytes),
                rate(intervals, BrokerStats::hotBytes),
                rate(intervals, BrokerStats::coldBytes),
                millisOfRank(sendsWithin, 0.5 * sends),
                millisOfRank(sendsWithin, 0.99 * sends),
                // Hundreds of these are kept, with the same names.
                after.groups().entrySet().stream()
                        .collect(Collectors.toUnmodifiableMap(
                                group -> group.getKey().intern(),
                                group -> group.getValue().lag())));
    }

    long lag() {
        return lagByGroup.values().stream().mapToLong(lag -> lag).sum();
    }

    /** Interpolates within the bucket that holds the rank, as Prometheus does. */
    static double millisOfRank(NavigableMap<Duration, Long> countWithin, double rank) {
        if (rank <= 0 || countWithin.isEmpty()) {
            return Double.NaN;
        }
        double lowerMillis = 0;
        double below = 0;
        for (Map.Entry<Duration, Long> bucket : countWithin.entrySet()) {
            double upperMillis = (double) bucket.getKey().toNanos() / 1e6;
            double within = bucket.getValue().doubleValue();
            if (within >= rank) {
                return lowerMillis + (upperMillis - lowerMillis) * (rank - below) / (within - below);
            }
            lowerMillis = upperMillis;
            below = within;
        }
        return lowerMillis;
    }

    /**
     * Those in the buckets, and those that took longer. A broker reads its counts one by one, so a send that no bucket
     * has may also just have come in between; only as many were slow as the total time allows.
     */
    private static double sends(List<Interval> intervals, NavigableMap<Duration, Long> sendsWithin) {
        if (sendsWithin.isEmpty()) {
            return 0;
        }
        double within = sendsWithin.lastEntry().getValue().doubleValue();
        double all = intervals.stream()
                .mapToDouble(interval -> interval.growth(BrokerStats::sends))
                .sum();
        double millis = intervals.stream()
                .mapToDouble(
                        interval -> interval.growth(stats -> stats.sendTime().toMillis()))
                .sum();
        return within
                + Math.clamp(
                        all - within,
                        0,
                        Math.floor(millis / (double) sendsWithin.lastKey().toMillis()));
    }

    private static double rate(List<Interval> intervals, ToLongFunction<BrokerStats> count) {
        return intervals.stream()
                .mapToDouble(interval -> interval.growth(count) / interval.seconds())
                .sum();
    }
}
