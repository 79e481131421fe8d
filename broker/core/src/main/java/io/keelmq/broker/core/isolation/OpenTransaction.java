package io.keelmq.broker.core.isolation;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** This shard's part of a transaction. Log thread. */
public final class OpenTransaction {
    public final TransactionId id;
    public final long openedMillis;
    final long openedPosition;

    /** By queue, for those that have yet to get their marker. */
    final SortedMap<Long, Long> firstOffsets = new TreeMap<>();

    final List<PendingOffset> offsets = new ArrayList<>();

    /** Null until the coordinator's decision is logged here. */
    @Nullable
    Boolean commits;

    /** What it counts towards the shard's limit. */
    int rows;

    OpenTransaction(TransactionId id, long openedPosition, long openedMillis) {
        this.id = id;
        this.openedPosition = openedPosition;
        this.openedMillis = openedMillis;
    }

    public Set<Long> queues() {
        return Collections.unmodifiableSet(firstOffsets.keySet());
    }

    public long firstOffset(long queue) {
        return firstOffsets.getOrDefault(queue, -1L);
    }

    /** In the order in which they came. */
    public List<PendingOffset> offsets() {
        return Collections.unmodifiableList(offsets);
    }

    public boolean isEmpty() {
        return firstOffsets.isEmpty() && offsets.isEmpty();
    }

    /** Whether it commits, once some of its markers have been written. */
    public Optional<Boolean> decision() {
        return Optional.ofNullable(commits);
    }
}
