package io.keelmq.broker.core.schedule;

import io.keelmq.broker.core.timer.ShardClock;
import io.keelmq.broker.core.timer.TimerIndex;
import io.keelmq.proto.metrics.MetricSet;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The figures of a master's scheduler. They are 0 on a slave. */
final class ScheduleMetrics {
    final Timer lateness;
    final Counter carriedBytes;
    final Counter lost;
    private volatile long scheduled;
    private volatile long prepared;
    private volatile long firstDueMillis = Long.MAX_VALUE;
    private volatile long firstPreparedMillis = Long.MAX_VALUE;

    ScheduleMetrics(MeterRegistry registry, ShardClock clock) {
        MetricSet metrics = new MetricSet(registry, "schedule");
        lateness = metrics.histogram("lateness", "From a scheduled message's time until it is committed to its queue.");
        carriedBytes = metrics.counter("carried.bytes", "Pending messages written again so that old segments can go.");
        lost = metrics.counter("lost.messages", "Pending messages that were damaged in every copy.");
        metrics.gauge("pending.messages", "On a master: scheduled messages that wait for their time.", () -> scheduled);
        metrics.gauge("prepared.messages", "On a master: prepared messages that wait for a decision.", () -> prepared);
        metrics.gauge(
                "overdue.seconds",
                "On a master: how long the first scheduled message has been due.",
                () -> Math.max(0, clock.nowMillis() - firstDueMillis) / 1000);
        metrics.gauge(
                "prepared.age.seconds",
                "On a master: how long the oldest prepared message has waited.",
                () -> Math.max(0, clock.nowMillis() - firstPreparedMillis) / 1000);
        metrics.gauge(
                "clock.skew.seconds",
                "How far the time by which messages fall due is from this broker's wall clock.",
                () -> clock.skewMillis() / 1000);
    }

    void overdueSince(long millis) {
        firstDueMillis = millis;
    }

    /** With null, for a broker that is not the master. */
    void measure(@Nullable TimerIndex index) {
        scheduled = index == null ? 0 : index.count(false);
        prepared = index == null ? 0 : index.count(true);
        List<io.keelmq.broker.core.timer.Timer> oldest =
                index == null ? List.of() : index.first(true, Long.MAX_VALUE, 1);
        firstPreparedMillis =
                oldest.isEmpty() ? Long.MAX_VALUE : oldest.getFirst().millis();
        if (index == null) {
            firstDueMillis = Long.MAX_VALUE;
        }
    }
}
