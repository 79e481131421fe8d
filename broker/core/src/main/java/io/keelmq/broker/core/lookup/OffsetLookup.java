package io.keelmq.broker.core.lookup;

import io.keelmq.broker.core.isolation.Isolation;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.store.StoreReader;
import io.keelmq.store.archive.ArchiveReader;
import io.keelmq.store.index.BatchList;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Answers questions about offsets, times and lag. They may reach far back in the index, so the cold pool does it. */
public record OffsetLookup(StoreReader store, Isolation isolation, ReplicaState replica, ColdPool pool) {
    /** The bytes from a queue's next batch to the log's end, and that batch's age. Both are 0 with no next batch. */
    public record QueueLag(long endOffset, long bytes, long millis) {}

    public CompletableFuture<Long> positionOf(OffsetSpec spec) {
        return switch (spec) {
            case OffsetSpec.Earliest _ -> CompletableFuture.completedFuture(0L);
            case OffsetSpec.Latest latest -> CompletableFuture.completedFuture(latestPosition(latest));
            case OffsetSpec.AtTime time -> pool.submit(() -> store.positionAtTimeCold(time.millis()));
        };
    }

    /** As {@link #positionOf}, for the one kind that never needs the disk. */
    public long latestPosition(OffsetSpec.Latest latest) {
        int epoch = latest.askedInEpoch();
        return Math.min(
                store.commitPosition(),
                epoch == 0 ? Long.MAX_VALUE : replica.history().epochEnd(epoch));
    }

    /** For each queue, the offset of its first retained message at or after the position that is given for it. */
    public CompletableFuture<List<Long>> offsetsAt(List<Long> queues, List<Long> positions) {
        return forEach(queues, i -> store.offsetAtCold(queues.get(i), Math.max(positions.get(i), 0)));
    }

    /** The latest offset is the stable one. Throws {@link ProblemException} unless this is the master. */
    public CompletableFuture<List<Long>> find(List<Long> queues, OffsetSpec spec) {
        checkMaster();
        return spec.equals(new OffsetSpec.Latest(0))
                ? CompletableFuture.completedFuture(
                        queues.stream().map(isolation::stableOffset).toList())
                : positionOf(spec)
                        .thenCompose(position -> offsetsAt(queues, Collections.nCopies(queues.size(), position)))
                        .thenApply(offsets -> IntStream.range(0, queues.size())
                                .mapToObj(i -> spec instanceof OffsetSpec.Latest
                                        ? Math.min(offsets.get(i), isolation.firstOpenOffset(queues.get(i)))
                                        : offsets.get(i))
                                .toList());
    }

    /**
     * For each queue, its first message whose producer's timestamp is at or after the one given for it. {@code Long.MAX_VALUE} asks
     * for the greatest.
     */
    public CompletableFuture<List<Optional<StoreReader.Timestamped>>> atTimestamps(
            List<Long> queues, List<Long> millis) {
        return forEach(
                queues,
                i -> Optional.ofNullable(
                        millis.get(i) == Long.MAX_VALUE
                                ? store.greatestTimestampCold(queues.get(i))
                                : store.firstAtTimestampCold(queues.get(i), millis.get(i))));
    }

    /** About how many bytes each queue holds. */
    public CompletableFuture<List<Long>> sizes(List<Long> queues) {
        QueueWalk walk = new QueueWalk(store);
        return forEach(
                queues,
                i -> walk.bytesBetween(
                        queues.get(i), store.startOffset(queues.get(i)), store.endOffset(queues.get(i))));
    }

    /** How far behind a reader at each offset is. Throws {@link ProblemException} unless this is the master. */
    public CompletableFuture<List<QueueLag>> lag(List<Long> queues, List<Long> offsets) {
        checkMaster();
        BatchList next = new BatchList(1);
        return forEach(queues, i -> {
            long queue = queues.get(i);
            QueueLag lag = lagAt(queue, offsets.get(i), next);
            lag = lag != null
                    ? lag
                    : lagAt(queue, store.missingCold(queue, offsets.get(i)).resumeOffset(), next);
            return lag != null ? lag : new QueueLag(store.endOffset(queue), 0, 0);
        });
    }

    /** Null if the message is gone. */
    private @Nullable QueueLag lagAt(long queue, long offset, BatchList next) throws IOException {
        return switch (store.lookupCold(queue, offset, 0, next)) {
            case AT_END -> new QueueLag(store.endOffset(queue), 0, 0);
            case FOUND -> behind(queue, next.position(0), store.timeAtCold(next.position(0)));
            case EXPIRED, COLD ->
                store.archivedCold(queue, offset, 0) instanceof ArchiveReader.Found found
                        ? behind(queue, found.row().position(), found.row().time())
                        : null;
        };
    }

    private QueueLag behind(long queue, long position, long appendTime) {
        return new QueueLag(
                store.endOffset(queue),
                store.endPosition() - position,
                Math.max(0, System.currentTimeMillis() - appendTime));
    }

    /** Checks the batches that follow these offsets, and fails with {@code DAMAGED} at the first bad one. */
    public CompletableFuture<List<Boolean>> verify(List<Long> queues, List<Long> offsets) {
        DamageSearch search = new DamageSearch(store, queues.size());
        return forEach(queues, i -> {
            if (search.after(queues.get(i), offsets.get(i)) instanceof String damage) {
                throw ProblemException.permanent(ProblemCode.DAMAGED, damage);
            }
            return true;
        });
    }

    /** Whether a slave could serve a reader that has just left the hot window. */
    public boolean hasSlave() {
        return !replica.replicator()
                .slavesHolding(Math.max(store.startPosition(), store.hotWindowStart() - 1))
                .isEmpty();
    }

    private interface QueueStep<T> {
        T at(int index) throws IOException;
    }

    /** Takes the queues in the order of the index files, which are then read from front to back. */
    private <T> CompletableFuture<List<T>> forEach(List<Long> queues, QueueStep<T> step) {
        if (queues.isEmpty()) {
            return CompletableFuture.completedFuture(List.of());
        }
        List<T> results = new ArrayList<>(Collections.nCopies(queues.size(), null));
        return pool.submit(() -> IntStream.range(0, queues.size())
                        .boxed()
                        .sorted(Comparator.comparing(queues::get))
                        .toList())
                .thenCompose(order -> pool.forEach(order.size(), i -> results.set(order.get(i), step.at(order.get(i)))))
                .thenApply(_ -> results);
    }

    private void checkMaster() {
        if (!replica.isMaster() || !store.isServing()) {
            throw ProblemException.retriable(
                    ProblemCode.NOT_MASTER, "this broker is not its shard's master; refresh the routes and ask again");
        }
    }
}
