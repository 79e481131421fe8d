package io.keelmq.broker.core.schedule;

import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.timer.Decision;
import io.keelmq.broker.core.timer.ShardClock;
import io.keelmq.broker.core.timer.Timer;
import io.keelmq.broker.core.timer.TimerIndex;
import io.keelmq.broker.core.timer.TimerRecord;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Appends the messages that are due to their queues, in order of time, and no faster than a rate. The scheduler's thread. */
final class Delivery {
    private static final long LOOK_AHEAD_MILLIS = 100;
    private static final int USUAL_TIMERS = 256;
    private static final int MAX_TIMERS = 4_096;

    /** A message counts against the rate once more for each so many bytes. */
    private static final int BYTES_PER_MESSAGE = 4 << 10;

    private final DecisionLog log;
    private final Catalog catalog;
    private final ShardClock clock;
    private final ReadAhead bodies;
    private final int maxRate;
    private long nextAtNanos = System.nanoTime();
    private long addedBefore;
    private long commitNanos;

    Delivery(DecisionLog log, Catalog catalog, ShardClock clock, ReadAhead bodies, int maxRate) {
        this.log = log;
        this.catalog = catalog;
        this.clock = clock;
        this.bodies = bodies;
        this.maxRate = maxRate;
    }

    /** Appends one entry and returns zero, or returns how long there is nothing to do. */
    Duration step(TimerIndex index) throws IOException, InterruptedException {
        long startNanos = System.nanoTime();
        long now = clock.dueMillis();
        bodies.advance(index, now);
        if (nextAtNanos - startNanos > 0) {
            return Duration.ofNanos(nextAtNanos - startNanos);
        }
        List<Timer> first = index.first(false, now + LOOK_AHEAD_MILLIS, 1);
        long waitMillis = first.isEmpty() ? LOOK_AHEAD_MILLIS : first.getFirst().millis() - now;
        log.metrics()
                .overdueSince(
                        first.isEmpty() ? Long.MAX_VALUE : first.getFirst().millis());
        if (waitMillis > 0) {
            return Duration.ofMillis(waitMillis);
        }
        // One entry is under way at a time, so it takes what the rate allows for a commit's duration. Reading new
        // timers also takes time between two entries, so these grow to keep up with them.
        long perCommit = TimeUnit.NANOSECONDS.toMillis(commitNanos) * maxRate / 1000;
        int max = Math.clamp(perCommit + index.added() - addedBefore, USUAL_TIMERS, MAX_TIMERS);
        addedBefore = index.added();
        List<Timer> due = TimerReader.upTo(log.entryBytes(), index.first(false, now, Math.min(max, maxRate)));
        Map<Timer, TimerRecord> records = bodies.take(due);
        List<Decision> decisions = new ArrayList<>();
        long cost = 0;
        for (Timer timer : due) {
            cost += 1 + timer.length() / BYTES_PER_MESSAGE;
            if (catalog.view().isDeleted(timer.topicId())) {
                decisions.add(Decision.drop(timer));
            } else {
                TimerRecord record = records.get(timer);
                decisions.add(record == null ? log.giveUp(timer) : Decision.deliver(timer, record, now));
            }
        }
        log.append(decisions, index, true).stream()
                .filter(i -> decisions.get(i).message() != null)
                .forEach(i -> log.metrics()
                        .lateness
                        .record(clock.nowMillis() - due.get(i).millis(), TimeUnit.MILLISECONDS));
        commitNanos = System.nanoTime() - startNanos;
        nextAtNanos = startNanos + TimeUnit.SECONDS.toNanos(cost) / maxRate;
        return Duration.ZERO;
    }
}
