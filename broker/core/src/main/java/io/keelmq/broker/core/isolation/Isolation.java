package io.keelmq.broker.core.isolation;

import io.keelmq.store.StoreReader;
import io.keelmq.store.index.BatchList;
import io.keelmq.store.index.Lookup;

/** Keeps open and aborted transactions from readers. Any thread. */
public final class Isolation {
    /**
     * One queue at one moment.
     *
     * @param endOffset the reader may go no further
     * @param aborted complete for the log's batches below that offset
     * @param fromPosition batches before it must be read from the archive, even if this replica's log still has them
     */
    public record View(long endOffset, AbortedRanges aborted, long fromPosition) {
        /** While the state is being rebuilt, nothing in the log can be vouched for. */
        static final View REBUILDING = new View(Long.MAX_VALUE, AbortedRanges.NONE, Long.MAX_VALUE);

        public boolean isRebuilding() {
            return fromPosition == Long.MAX_VALUE;
        }

        /** What is left of a lookup from an offset, which was made after this view was taken. */
        public Lookup limit(Lookup found, long offset, BatchList batches) {
            if (offset >= endOffset) {
                return Lookup.AT_END;
            } else if (found != Lookup.FOUND) {
                return found;
            } else if (batches.position(0) < fromPosition) {
                return Lookup.EXPIRED;
            }
            batches.cutAtOffset(endOffset);
            return batches.size() == 0 ? Lookup.AT_END : found;
        }
    }

    private final StoreReader store;
    private final TransactionIndex index;

    public Isolation(StoreReader store, OpenTransactions transactions) {
        this.store = store;
        this.index = transactions.index;
    }

    /** The order of the reads matters: a batch is in the index of transactions before the queue's end moves past it. */
    public View view(long queue, boolean readsCommitted) {
        if (!readsCommitted) {
            return new View(store.endOffset(queue), AbortedRanges.NONE, 0);
        }
        int clearings = index.clearings();
        boolean isServing = store.isServing();
        long end = store.endOffset(queue);
        TransactionIndex.Queue state = index.of(queue);
        long forgottenBefore = index.forgottenBefore();
        return isServing && clearings == index.clearings()
                ? new View(Math.min(end, state.firstOpenOffset()), state.aborted(), forgottenBefore)
                : View.REBUILDING;
    }

    /** Kafka's last stable offset: where the queue's oldest open transaction starts, or else its end. */
    public long stableOffset(long queue) {
        return Math.min(store.endOffset(queue), firstOpenOffset(queue));
    }

    /** {@code Long.MAX_VALUE} if the queue has no open transaction. */
    public long firstOpenOffset(long queue) {
        return index.of(queue).firstOpenOffset();
    }
}
