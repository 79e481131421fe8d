package io.keelmq.broker.core.isolation;

import io.keelmq.proto.batch.QueueId;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;

/**
 * For each queue, where its open transactions start and which have aborted. The log thread writes, and any thread reads.
 *
 * <p>An aborted range is needed only while its batches are in the log, since the archive has them without their messages.
 */
final class TransactionIndex {
    /** The starts are in rising order. */
    @SuppressWarnings("ArrayRecordComponent")
    record Queue(long[] openStarts, AbortedRanges aborted) {
        static final Queue NONE = new Queue(new long[0], AbortedRanges.NONE);

        long firstOpenOffset() {
            return openStarts.length == 0 ? Long.MAX_VALUE : openStarts[0];
        }
    }

    private final Map<Long, Queue> queues = new ConcurrentHashMap<>();
    private final AtomicInteger abortedCount = new AtomicInteger();
    private final AtomicInteger clearings = new AtomicInteger();
    private volatile long forgottenBefore;

    Queue of(long queue) {
        return queues.isEmpty() ? Queue.NONE : queues.getOrDefault(queue, Queue.NONE);
    }

    /** Batches of the log before this position may be aborted without a range to say so. */
    long forgottenBefore() {
        return forgottenBefore;
    }

    /** It changes just before the index is emptied to be rebuilt. */
    int clearings() {
        return clearings.get();
    }

    int abortedCount() {
        return abortedCount.get();
    }

    void open(long queue, long firstOffset) {
        change(queue, before -> {
            long[] starts = Arrays.copyOf(before.openStarts, before.openStarts.length + 1);
            starts[starts.length - 1] = firstOffset;
            Arrays.sort(starts);
            return new Queue(starts, before.aborted);
        });
    }

    /** In one step, so that no reader finds an aborted transaction neither open nor listed. */
    void close(long queue, long producerId, long firstOffset, long markerOffset, long markerPosition, boolean commits) {
        change(queue, before -> {
            long[] starts = Arrays.stream(before.openStarts)
                    .filter(start -> start != firstOffset)
                    .toArray();
            long stable = starts.length == 0 ? markerOffset + 1 : starts[0];
            return new Queue(
                    starts,
                    commits
                            ? before.aborted
                            : before.aborted.with(new AbortedRanges.Range(
                                    producerId, firstOffset, markerOffset, stable, markerPosition)));
        });
    }

    void restore(long queue, AbortedRanges.Range range) {
        change(queue, before -> new Queue(before.openStarts, before.aborted.with(range)));
    }

    void forgetBefore(long position) {
        // First, since a reader looks at this after it has looked at its queue.
        forgottenBefore = position;
        List.copyOf(queues.keySet())
                .forEach(queue -> change(
                        queue, before -> new Queue(before.openStarts, before.aborted.withoutMarkersBefore(position))));
    }

    void removeTopic(int topicId) {
        queues.keySet().stream()
                .filter(queue -> QueueId.topicId(queue) == topicId)
                .toList()
                .forEach(queue -> change(queue, _ -> Queue.NONE));
    }

    /** The position of the oldest marker that a range is kept for. */
    long oldestAbortPosition() {
        return queues.values().stream()
                .filter(queue -> !queue.aborted.isEmpty())
                .mapToLong(queue -> queue.aborted.all().getFirst().markerPosition())
                .min()
                .orElse(Long.MAX_VALUE);
    }

    void forEachAborted(BiConsumer<Long, List<AbortedRanges.Range>> visitor) {
        new TreeMap<>(queues).forEach((queue, state) -> visitor.accept(queue, state.aborted.all()));
    }

    void clear() {
        clearings.incrementAndGet();
        queues.clear();
        abortedCount.set(0);
        forgottenBefore = 0;
    }

    private void change(long queue, UnaryOperator<Queue> change) {
        Queue before = of(queue);
        Queue after = change.apply(before);
        abortedCount.addAndGet(after.aborted.all().size() - before.aborted.all().size());
        if (after.openStarts.length == 0 && after.aborted.isEmpty()) {
            queues.remove(queue);
        } else {
            queues.put(queue, after);
        }
    }
}
