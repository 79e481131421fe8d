package io.keelmq.broker.core.schedule;

import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.timer.Timer;
import io.keelmq.broker.core.timer.TimerIndex;
import io.keelmq.broker.core.timer.TimerRecord;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Has the cold pool read the messages that are about to fall due and have left the hot window. The scheduler's thread. */
final class ReadAhead {
    private static final long AHEAD_MILLIS = 2_000;
    private static final long MAX_BYTES = 16 << 20;
    private static final long BYTES_PER_READ = 1 << 20;
    private static final int TIMERS_PER_READ = 2_048;
    private static final int HEAP_BYTES_PER_TIMER = 256;
    private static final Comparator<Timer> BY_TIME =
            Comparator.comparingLong(Timer::millis).thenComparingLong(Timer::position);

    private final TimerReader reader;
    private final ColdPool pool;
    private final NavigableMap<Timer, TimerRecord> ready = new TreeMap<>(BY_TIME);
    private @Nullable CompletableFuture<Map<Timer, TimerRecord>> reading;
    private long bytes;
    private long nextMillis;
    private long nextPosition;

    ReadAhead(TimerReader reader, ColdPool pool) {
        this.reader = reader;
        this.pool = pool;
    }

    /** Starts the next read, if the last has ended and there is room. */
    void advance(TimerIndex index, long nowMillis) {
        collect();
        long floor = index.floorMillis(false);
        while (!ready.isEmpty() && ready.firstKey().millis() < floor) {
            bytes -= weightOf(ready.pollFirstEntry().getKey());
        }
        if (reading != null || bytes >= MAX_BYTES) {
            return;
        }
        long to = nowMillis + AHEAD_MILLIS;
        List<Timer> next = TimerReader.upTo(
                BYTES_PER_READ,
                index.due(Math.max(nextMillis, floor), nextMillis < floor ? 0 : nextPosition, to, TIMERS_PER_READ));
        nextMillis = next.isEmpty() ? to : next.getLast().millis();
        nextPosition = next.isEmpty() ? Long.MAX_VALUE : next.getLast().position() + 1;
        long hotStart = reader.store().hotWindowStart();
        List<Timer> cold =
                next.stream().filter(timer -> timer.position() < hotStart).toList();
        if (!cold.isEmpty()) {
            reading = pool.submit(() -> reader.read(cold));
        }
    }

    /** As {@link TimerReader#read}, for the first timers that are due. What was not read ahead is read now. */
    Map<Timer, TimerRecord> take(List<Timer> timers) throws IOException {
        collect();
        Map<Timer, TimerRecord> records = new HashMap<>();
        List<Timer> missing = new ArrayList<>();
        for (Timer timer : timers) {
            if (ready.get(timer) instanceof TimerRecord record) {
                records.put(timer, record);
            } else {
                missing.add(timer);
            }
        }
        Map<Timer, TimerRecord> passed = ready.headMap(timers.getLast(), true);
        bytes -= passed.keySet().stream().mapToLong(ReadAhead::weightOf).sum();
        passed.clear();
        records.putAll(reader.read(missing));
        return records;
    }

    /** A read that failed is made again, and reported, when its messages are due. */
    private void collect() {
        if (reading != null && reading.isDone()) {
            reading.exceptionally(_ -> Map.of())
                    .join()
                    .forEach((timer, record) -> bytes += ready.put(timer, record) == null ? weightOf(timer) : 0);
            reading = null;
        }
    }

    private static long weightOf(Timer timer) {
        return (long) timer.length() + HEAP_BYTES_PER_TIMER;
    }
}
