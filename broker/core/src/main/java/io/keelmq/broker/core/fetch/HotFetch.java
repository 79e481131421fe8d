package io.keelmq.broker.core.fetch;

import io.keelmq.broker.core.fetch.cold.Ranges;
import io.keelmq.broker.core.isolation.AbortedRanges;
import io.keelmq.broker.core.isolation.Isolation;
import io.keelmq.broker.core.log.LeasedRegion;
import io.keelmq.store.StoreReader;
import io.keelmq.store.index.BatchList;
import io.keelmq.store.index.Lookup;
import io.keelmq.store.log.Lease;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.util.ReferenceCounted;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Makes one delivery from memory. Ready cursors take equal shares in turn; their batches are then put in log order, so
 * that what was sent together leaves together. The sessions of an event loop share one instance.
 */
final class HotFetch {
    private static final int MAX_BYTES = 1024 * 1024;
    // These two bound how long a round keeps its event loop, however little it finds to send.
    private static final int MAX_VISITS = 2048;
    private static final int MAX_BATCHES = 8192;
    /** With a smaller share, a reader that lags on many queues would cost a lookup for every message, and fall further. */
    private static final int MIN_SHARE_BYTES = 16 * 1024;

    private static final long MAX_LAG_BYTES = Ranges.MAX_SPREAD_BYTES / 2;

    private final StoreReader store;
    private final Isolation isolation;
    private final FetchMetrics metrics;
    private final boolean encrypted;
    private final HotBody body = new HotBody();
    private final BatchList fewBatches = new BatchList(16);
    private final BatchList manyBatches = new BatchList(64);
    private final Ranges ranges = new Ranges();

    // One row for each share taken. Cursors move only once all the bytes are known to be in memory.
    private final Cursor[] takers = new Cursor[MAX_VISITS];
    private final long[] endOffsets = new long[MAX_VISITS];
    private final long[] lastPositions = new long[MAX_VISITS];
    private final boolean[] endsOnSkip = new boolean[MAX_VISITS];
    private final boolean[] hasMore = new boolean[MAX_VISITS];
    private final List<List<AbortedRanges.Range>> aborted = new ArrayList<>();
    private int shares;

    private long bytesLeft;
    private int batchesSeen;

    HotFetch(StoreReader store, Isolation isolation, FetchMetrics metrics, boolean encrypted) {
        this.isolation = isolation;
        this.store = store;
        this.metrics = metrics;
        this.encrypted = encrypted;
    }

    void run(Cursors cursors, ReplicaSelector selector, Subscriber subscriber) {
        int visits = Math.min(cursors.readyCount(), MAX_VISITS);
        bytesLeft = Math.min(subscriber.credit(), MAX_BYTES);
        batchesSeen = 0;
        long shareBytes = Math.max(MIN_SHARE_BYTES, bytesLeft / visits);
        try {
            for (; visits > 0 && bytesLeft > 0 && batchesSeen < MAX_BATCHES; visits--) {
                Cursor cursor = cursors.nextReady();
                if (cursor != null) {
                    visit(cursor, shareBytes, selector);
                }
            }
            ranges.sort();
            ranges.join(Integer.MAX_VALUE);
            if (!body.lease()) {
                divert(cursors, body.missingEnd);
            } else if (shares > 0) {
                advance(cursors, subscriber);
                body.sendTo(subscriber);
            }
        } finally {
            Arrays.fill(takers, 0, shares, null);
            shares = 0;
            aborted.clear();
            ranges.clear();
        }
    }

    private void visit(Cursor cursor, long shareBytes, ReplicaSelector selector) {
        BatchList batches = shareBytes == MIN_SHARE_BYTES ? fewBatches : manyBatches;
        Isolation.View view = isolation.view(cursor.queue, true);
        switch (view.limit(store.lookup(cursor.queue, cursor.offset, cursor.floor, batches), cursor.offset, batches)) {
            case AT_END -> selector.onEnd(cursor);
            // The earliest offset, which the client must be told, may need the disk, but not a turn among the replays.
            case EXPIRED ->
                cursor.owner.sendCold(cursor, isLikelyArchived(cursor) ? Long.MIN_VALUE : store.endPosition());
            case COLD -> {
                if (!selector.movesToSlave(cursor, batches.coldBefore() - 1)) {
                    cursor.owner.sendCold(cursor, batches.coldBefore() - 1);
                }
            }
            case FOUND -> {
                cursor.floor = batches.position(0);
                if (selector.movesAt(cursor, cursor.floor)) {
                    return;
                }
                if (cursor.floor < Math.max(store.hotWindowStart(), store.endPosition() - MAX_LAG_BYTES)) {
                    cursor.owner.sendCold(cursor, cursor.floor);
                } else {
                    takeShare(cursor, view, batches, shareBytes);
                }
            }
        }
    }

    private boolean isLikelyArchived(Cursor cursor) {
        return cursor.floor < store.startPosition() && store.mayBeArchived(cursor.queue, cursor.offset);
    }

    private void takeShare(Cursor cursor, Isolation.View view, BatchList batches, long shareBytes) {
        long enoughLeft = Math.max(0, bytesLeft - shareBytes);
        int share = shares++;
        takers[share] = cursor;
        do {
            int last = take(cursor, batches, enoughLeft);
            endOffsets[share] = batches.baseOffset(last) + batches.count(last);
            lastPositions[share] = batches.position(last);
            endsOnSkip[share] = !cursor.wants(batches.tagBits(last));
            // If a commit makes this wrong, its wake-up is still to come.
            hasMore[share] = endOffsets[share] < view.endOffset();
        } while (hasMore[share]
                && bytesLeft > enoughLeft
                && batchesSeen < MAX_BATCHES
                && view.limit(
                                store.lookup(cursor.queue, endOffsets[share], lastPositions[share], batches),
                                endOffsets[share],
                                batches)
                        == Lookup.FOUND);
        aborted.add(view.aborted().overlapping(cursor.offset, endOffsets[share]));
        // Each takes room in the delivery's header.
        batchesSeen += aborted.getLast().size();
    }

    /** Takes at least one batch, and returns the index of the last. */
    private int take(Cursor cursor, BatchList batches, long enoughLeft) {
        int taken = 0;
        do {
            if (cursor.wants(batches.tagBits(taken))) {
                ranges.add(batches.position(taken), batches.length(taken));
                bytesLeft -= batches.length(taken);
            }
            taken++;
        } while (taken < batches.size() && bytesLeft > enoughLeft);
        batchesSeen += taken;
        return taken - 1;
    }

    /** Moves the cursors past their shares, and reports the moves that the client cannot see from the batches. */
    private void advance(Cursors cursors, Subscriber subscriber) {
        for (int i = 0; i < shares; i++) {
            Cursor cursor = takers[i];
            cursor.offset = endOffsets[i];
            cursor.floor = lastPositions[i];
            // On a slave, reaching the end may mean going back to the master, which the next visit decides.
            if (hasMore[i] || !cursor.options.isForMaster()) {
                cursors.makeReady(cursor);
            }
            for (AbortedRanges.Range range : aborted.get(i)) {
                subscriber.aborted(cursor.queue, range);
            }
            if (endsOnSkip[i]) {
                subscriber.skipped(cursor.queue, cursor.offset);
            }
        }
    }

    /** Something was not in memory after all. Cursors that may have needed it go cold, and the others try again. */
    private void divert(Cursors cursors, long missingEnd) {
        for (int i = 0; i < shares; i++) {
            Cursor cursor = takers[i];
            if (cursor.floor < missingEnd) {
                cursor.owner.sendCold(cursor, cursor.floor);
            } else {
                cursors.makeReady(cursor);
            }
        }
    }

    /** The body of a hot delivery: large ranges as file regions, and small ones as slices of the mapping. Reused. */
    private final class HotBody {
        /** Small ranges this close share one lease, which then costs less than the gaps it has to vouch for. */
        private static final int SHARED_LEASE_GAP_BYTES = 64 * 1024;

        private static final int SHARED_LEASE_BYTES = 8 * 1024 * 1024;

        private final List<ReferenceCounted> pieces = new ArrayList<>();
        private final List<Lease> leases = new ArrayList<>();
        private int regionBytes;
        private int mappedBytes;

        /** After a failed {@link #lease}: the end of the last range that was not in memory. */
        private long missingEnd;

        /** Leases all the ranges, which are sorted, or none if any is not surely in memory. */
        boolean lease() {
            missingEnd = 0;
            for (int from = 0, to; from < ranges.size(); from = to) {
                to = endOfCluster(from);
                if (to - from == 1 || !addMapped(from, to)) {
                    addEach(from, to);
                }
            }
            if (missingEnd > 0) {
                pieces.forEach(ReferenceCounted::release);
                leases.forEach(Lease::close);
                clear();
            }
            return missingEnd == 0;
        }

        void sendTo(Subscriber subscriber) {
            List<Lease> held = List.copyOf(leases);
            subscriber.deliver(pieces, regionBytes + mappedBytes, () -> held.forEach(Lease::close));
            metrics.sendfileBytes.increment(regionBytes);
            metrics.gatherBytes.increment(mappedBytes);
            clear();
        }

        private int endOfCluster(int from) {
            int to = from + 1;
            while (to < ranges.size()
                    && !usesSendfile(from)
                    && !usesSendfile(to)
                    && ranges.position(to) - ranges.end(to - 1) <= SHARED_LEASE_GAP_BYTES
                    && ranges.end(to) - ranges.position(from) <= SHARED_LEASE_BYTES) {
                to++;
            }
            return to;
        }

        private void addEach(int from, int to) {
            for (int i = from; i < to; i++) {
                boolean added = usesSendfile(i) ? addRegion(ranges.position(i), ranges.length(i)) : addMapped(i, i + 1);
                if (!added) {
                    missingEnd = ranges.end(i);
                }
            }
        }

        private boolean addMapped(int from, int to) {
            long start = ranges.position(from);
            Lease lease = store.lease(start, (int) (ranges.end(to - 1) - start));
            if (lease == null) {
                return false;
            }
            leases.add(lease);
            ByteBuf mapped = Unpooled.wrappedBuffer(lease.bytes());
            for (int i = from; i < to; i++) {
                pieces.add(mapped.retainedSlice((int) (ranges.position(i) - start), ranges.length(i)));
                mappedBytes += ranges.length(i);
            }
            mapped.release();
            return true;
        }

        private boolean addRegion(long position, int length) {
            Lease lease = store.lease(position, length);
            if (lease == null) {
                return false;
            }
            pieces.add(new LeasedRegion(lease));
            regionBytes += length;
            return true;
        }

        private boolean usesSendfile(int index) {
            return LeasedRegion.suits(ranges.length(index), encrypted);
        }

        private void clear() {
            pieces.clear();
            leases.clear();
            regionBytes = 0;
            mappedBytes = 0;
        }
    }
}
