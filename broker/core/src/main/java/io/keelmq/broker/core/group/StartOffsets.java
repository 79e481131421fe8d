package io.keelmq.broker.core.group;

import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.lookup.OffsetLookup;
import io.keelmq.broker.core.lookup.OffsetSpec;
import io.keelmq.proto.batch.QueueId;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Where a group goes on in some queues: at its committed offsets, and elsewhere at its start point. It is taken from
 * the state on the log thread, and the start points are then looked up in the index, which may be cold.
 */
public final class StartOffsets {
    /** One for each queue; {@link GroupOffsets#NONE} where that is fenced. */
    public final List<Long> offsets = new ArrayList<>();

    public final Set<Long> fenced;

    /** An epoch in which the offsets are valid. */
    public final int epoch;

    public final List<HandlerAttempts> attempts = new ArrayList<>();
    /** Only where a single queue was asked for. */
    public final List<SettledLetters.Range> settled;

    /** For a claim: the queues that their last owner did not release. */
    public List<Long> abandoned = List.of();

    /** For a look at the offsets: the shard's messages that expired before the group had read them. */
    public long missed;

    /** A queue with no offset, and the position where the group's "latest" was fixed for it, or NONE. */
    private record Unstarted(int index, long queue, long fixedPosition) {}

    private final List<Unstarted> unstarted = new ArrayList<>();

    StartOffsets(GroupOffsets groups, long groupId, List<Long> queues, Set<Long> fenced, int epoch) {
        this.fenced = fenced;
        this.epoch = epoch;
        settled = queues.size() == 1 ? groups.settled(groupId, queues.getFirst()) : List.of();
        for (long queue : queues) {
            long offset = fenced.contains(queue) ? GroupOffsets.NONE : groups.offset(groupId, queue);
            if (offset == GroupOffsets.NONE && !fenced.contains(queue)) {
                long fixed = groups.startPosition(groupId, QueueId.topicId(queue));
                unstarted.add(new Unstarted(offsets.size(), queue, fixed));
            }
            offsets.add(offset);
            if (offset != GroupOffsets.NONE && groups.attempts(groupId, queue) instanceof HandlerAttempts tried) {
                attempts.add(tried);
            }
        }
    }

    CompletableFuture<StartOffsets> lookUp(OffsetLookup lookup, OffsetSpec start) {
        if (unstarted.isEmpty()) {
            return CompletableFuture.completedFuture(this);
        }
        boolean latest = start instanceof OffsetSpec.Latest;
        // The latest offset stands at an open transaction, which would otherwise be read without its first messages.
        long[] limits = unstarted.stream()
                .mapToLong(each -> latest ? lookup.isolation().firstOpenOffset(each.queue()) : Long.MAX_VALUE)
                .toArray();
        CompletableFuture<List<Long>> starts = lookup.positionOf(start).thenCompose(position -> {
            Stream<Long> positions = unstarted.stream()
                    .map(Unstarted::fixedPosition)
                    .map(fixed -> latest && fixed != GroupOffsets.NONE ? fixed : position);
            return lookup.offsetsAt(unstarted.stream().map(Unstarted::queue).toList(), positions.toList());
        });
        return ColdPool.orUnknownOutcome(starts).thenApply(found -> {
            for (int i = 0; i < found.size(); i++) {
                offsets.set(unstarted.get(i).index(), Math.min(found.get(i), limits[i]));
            }
            return this;
        });
    }

    /** After {@link #lookUp}: what it found, for the queues that had no offset. */
    List<OffsetCommit> found(long token) {
        return unstarted.stream()
                .map(start -> new OffsetCommit(start.queue(), offsets.get(start.index()), token, epoch))
                .toList();
    }
}
