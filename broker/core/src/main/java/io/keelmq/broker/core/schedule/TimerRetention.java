package io.keelmq.broker.core.schedule;

import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.log.Routine;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.timer.Decision;
import io.keelmq.broker.core.timer.Timer;
import io.keelmq.broker.core.timer.TimerIndex;
import io.keelmq.broker.core.timer.TimerRecord;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps pending messages from holding the log: it ends those of deleted topics, carries others forward to the log's end,
 * and tells retention which segments they still need. The scheduler's thread.
 */
final class TimerRetention {
    private static final int TIMERS_PER_ENTRY = 512;
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long IDLE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(5);

    private final DecisionLog log;
    private final Catalog catalog;
    private final TimerReader reader;
    private final ColdPool pool;
    private final Deque<Integer> deletedTopics = new ArrayDeque<>();
    private Catalog.@Nullable View searched;
    private @Nullable Timer lastDropped;
    private @Nullable CompletableFuture<Map<Timer, TimerRecord>> reading;
    private List<Timer> beingRead = List.of();

    /** No pending timer lies before this. */
    private long carriedTo;

    private volatile long releasedTo;
    private CompletableFuture<?> releasing = CompletableFuture.completedFuture(true);
    private long nextAtNanos = System.nanoTime();

    TimerRetention(DecisionLog log, Catalog catalog, TimerReader reader, ColdPool pool) {
        this.log = log;
        this.catalog = catalog;
        this.reader = reader;
        this.pool = pool;
    }

    /**
     * The end of the longest stretch from the log's start that is worth emptying of timers: at least half of it is then
     * freed for good, which bounds the copying. It is 0 if there is none.
     *
     * @param unneededBefore nothing but timers needs the log before this
     */
    static long worthCarryingTo(NavigableMap<Long, Long> liveBytes, long unneededBefore) {
        long worth = 0;
        long live = 0;
        for (Map.Entry<Long, Long> segment : liveBytes.headMap(unneededBefore).entrySet()) {
            live += segment.getValue();
            Long next = liveBytes.higherKey(segment.getKey());
            long end = next == null ? unneededBefore : Math.min(next, unneededBefore);
            worth = 2 * live <= end - liveBytes.firstKey() ? end : worth;
        }
        return worth;
    }

    /** Appends at most one entry, and returns how many nanoseconds there is nothing to do. */
    long step(TimerIndex index, long unneededBefore, long purgedBefore) throws IOException, InterruptedException {
        if (nextAtNanos - System.nanoTime() <= 0) {
            // If this step fails, deliveries get their turn before it is tried again.
            nextAtNanos = System.nanoTime() + RETRY_NANOS;
            release(index);
            long to = Math.max(
                    worthCarryingTo(index.liveBytes(), unneededBefore), Math.min(purgedBefore, unneededBefore));
            boolean busy = dropDeleted(index) || carry(index, to);
            nextAtNanos = System.nanoTime() + (busy ? PAUSE_NANOS : IDLE_NANOS);
        }
        return Math.max(0, nextAtNanos - System.nanoTime());
    }

    private void release(TimerIndex index) {
        long needed = Math.min(
                index.storedPosition(),
                index.liveBytes().isEmpty() ? Long.MAX_VALUE : index.liveBytes().firstKey() + 1);
        long segment = reader.store().segmentStart(needed - 1);
        if (segment > releasedTo && releasing.isDone()) {
            releasing = log.onDisk().thenRun(() -> {
                log.timers().releaseBefore(segment);
                releasedTo = segment;
            });
        }
    }

    private boolean dropDeleted(TimerIndex index) throws IOException, InterruptedException {
        Catalog.View topics = catalog.view();
        if (deletedTopics.isEmpty() && !topics.equals(searched)) {

            index.topicIds().filter(topics::isDeleted).distinct().forEach(deletedTopics::add);
            // Timers that the index has yet to read may be of such a topic too.
            searched = log.timers().backlog() == 0 ? topics : null;
        }
        if (deletedTopics.isEmpty()) {
            return false;
        }
        int topicId = deletedTopics.getFirst();
        boolean prepared = index.count(topicId, true) > 0;
        long fromMillis = lastDropped != null && lastDropped.prepared() == prepared ? lastDropped.millis() : 0;
        List<Timer> timers = topics.isDeleted(topicId) && index.count(topicId, prepared) > 0
                ? index.ofTopic(topicId, prepared, fromMillis, 0, Long.MAX_VALUE, TIMERS_PER_ENTRY)
                : List.of();
        if (timers.isEmpty()) {
            deletedTopics.removeFirst();
            lastDropped = null;
            searched = null;
        } else if (!log.append(timers.stream().map(Decision::drop).toList(), index, false)
                .isEmpty()) {
            lastDropped = timers.getLast();
        }
        return true;
    }

    private boolean carry(TimerIndex index, long to) throws IOException, InterruptedException {
        if (reading == null) {
            if (index.liveBytes().isEmpty() || index.liveBytes().firstKey() >= to) {
                return false;
            }
            List<Timer> oldest = TimerReader.upTo(
                    log.entryBytes(),
                    index.inLog(Math.max(carriedTo, index.liveBytes().firstKey()), to, TIMERS_PER_ENTRY));
            if (oldest.isEmpty()) {
                return false;
            }
            carriedTo = oldest.getFirst().position();
            beingRead = oldest;
            reading = pool.submit(() -> reader.read(oldest));
        } else if (reading.isDone()) {
            CompletableFuture<Map<Timer, TimerRecord>> read = reading;
            reading = null;
            Map<Timer, TimerRecord> records = Routine.await(read);
            List<Decision> decisions = new ArrayList<>();
            // Some may have ended while they were being read.
            for (Timer timer : index.inLog(carriedTo, beingRead.getLast().position() + 1, TIMERS_PER_ENTRY)) {
                TimerRecord record = records.get(timer);
                if (catalog.view().isDeleted(timer.topicId())) {
                    decisions.add(Decision.drop(timer));
                } else {
                    decisions.add(record == null ? log.giveUp(timer) : Decision.move(timer, record, timer.millis()));
                }
            }
            log.append(decisions, index, false).stream()
                    .forEach(i -> log.metrics()
                            .carriedBytes
                            .increment(decisions.get(i).bytes()));
        }
        return true;
    }
}
