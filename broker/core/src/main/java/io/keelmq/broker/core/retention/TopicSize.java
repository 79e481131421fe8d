package io.keelmq.broker.core.retention;

import io.keelmq.broker.core.lookup.QueueWalk;
import io.keelmq.store.StoreReader;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Where in the log one topic's bytes lie, so that the oldest can go when it is too large. */
final class TopicSize {
    private static final int MAX_BUCKETS = 2_048;

    /** A count that may be too high is made again only this far past the size, so that each row is read a bounded number of times. */
    private static final double SLACK = 0.1;

    /** By the position of each bucket's first batch. */
    private final NavigableMap<Long, Long> buckets = new TreeMap<>();

    private final Map<Long, Long> countedTo = new HashMap<>();

    /** Each queue's start as the count has it. One that has moved further, by age or on request, makes the count too high. */
    private final Map<Long, Long> countedFrom = new HashMap<>();

    private final StoreReader store;
    final long maxBytes;
    private long bytes;
    private long bucketWidth = 1;
    private long cutoff;

    TopicSize(StoreReader store, long maxBytes) {
        this.store = store;
        this.maxBytes = maxBytes;
    }

    /** The position before which the batches of the topic's queues must go for it to fit. The newest stays, whatever its size. */
    long cutoff(long[] queues, QueueWalk walk) throws IOException {
        for (long queue : queues) {
            count(queue, walk);
        }
        if (bytes <= maxBytes) {
            return cutoff;
        }
        if (Arrays.stream(queues).anyMatch(this::hasShrunk)) {
            if (bytes <= maxBytes * (1 + SLACK)) {
                return cutoff;
            }
            countAfresh(queues, walk);
        }
        while (bytes > maxBytes && buckets.size() > 1) {
            bytes -= buckets.pollFirstEntry().getValue();
            cutoff = buckets.firstKey();
        }
        for (long queue : queues) {
            long start = store.offsetAtCold(queue, cutoff);
            if (!hasShrunk(queue)) {
                countedFrom.merge(queue, start, Math::max);
            }
        }
        return cutoff;
    }

    private boolean hasShrunk(long queue) {
        return store.startOffset(queue) > countedFrom.getOrDefault(queue, 0L);
    }

    private void countAfresh(long[] queues, QueueWalk walk) throws IOException {
        buckets.clear();
        countedTo.clear();
        countedFrom.clear();
        bytes = 0;
        cutoff = 0;
        for (long queue : queues) {
            count(queue, walk);
        }
    }

    /** Takes in what the queue has gained. */
    private void count(long queue, QueueWalk walk) throws IOException {
        countedFrom.putIfAbsent(queue, store.startOffset(queue));
        walk.from(queue, countedTo.getOrDefault(queue, 0L), (position, length, endOffset) -> {
            countedTo.put(queue, endOffset);
            Long before = buckets.floorKey(position);
            buckets.merge(
                    before != null && position - before < bucketWidth ? before : position, (long) length, Long::sum);
            bytes += length;
            if (buckets.size() > MAX_BUCKETS) {
                widen();
            }
            return true;
        });
    }

    private void widen() {
        bucketWidth = Math.max(1, 2 * (buckets.lastKey() - buckets.firstKey()) / MAX_BUCKETS);
        NavigableMap<Long, Long> narrow = new TreeMap<>(buckets);
        buckets.clear();
        narrow.forEach((position, size) -> buckets.merge(
                !buckets.isEmpty() && position - buckets.lastKey() <= bucketWidth ? buckets.lastKey() : position,
                size,
                Long::sum));
    }
}
