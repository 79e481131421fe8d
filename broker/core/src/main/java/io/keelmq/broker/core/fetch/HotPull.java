package io.keelmq.broker.core.fetch;

import io.keelmq.broker.core.fetch.cold.Ranges;
import io.keelmq.broker.core.isolation.AbortedRanges;
import io.keelmq.broker.core.isolation.Isolation;
import io.keelmq.broker.core.log.LeasedBytes;
import io.keelmq.broker.core.log.LeasedRegion;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.store.StoreReader;
import io.keelmq.store.index.BatchList;
import io.keelmq.store.index.Lookup;
import io.keelmq.store.log.Lease;
import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCounted;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The batches that one pull takes from memory. They are listed first, and leased only if the pull is answered. */
final class HotPull {
    /** Batches this close share one lease, which then costs less than the gaps it has to vouch for. */
    private static final int SHARED_LEASE_GAP_BYTES = 64 * 1024;

    private static final int SHARED_LEASE_BYTES = 8 * 1024 * 1024;

    /** One cursor's batches, by their places in the list. */
    record Share(PullCursor cursor, int from, int to, long endOffset, AbortedRanges aborted) {}

    final List<Share> shares = new ArrayList<>();

    private final StoreReader store;
    private final FetchMetrics metrics;
    private final boolean encrypted;
    private final Ranges batches = new Ranges();
    private final NavigableMap<Long, ByteBuf> leased = new TreeMap<>();

    HotPull(StoreReader store, FetchMetrics metrics, boolean encrypted) {
        this.store = store;
        this.metrics = metrics;
        this.encrypted = encrypted;
    }

    int batchCount() {
        return batches.size();
    }

    /** Lists the first of some batches just looked up, and those after it that fit. Returns their size without envelopes. */
    int take(PullCursor cursor, Isolation.View view, BatchList found, int maxBytes) {
        int from = batches.size();
        int bytes = 0;
        long endOffset = cursor.offset;
        for (int i = 0; bytes == 0 || bytes + bareLength(found, i) <= maxBytes; ) {
            batches.add(found.position(i) + BatchRecord.ENVELOPE_BYTES, bareLength(found, i));
            bytes += bareLength(found, i);
            endOffset = found.baseOffset(i) + found.count(i);
            if (endOffset >= view.endOffset()) {
                break;
            } else if (++i == found.size()) {
                if (store.lookup(cursor.queue, endOffset, found.position(i - 1), found) != Lookup.FOUND) {
                    break;
                }
                i = 0;
            }
        }
        shares.add(new Share(cursor, from, batches.size(), endOffset, view.aborted()));
        return bytes;
    }

    static int bareLength(BatchList batches, int index) {
        return batches.length(index) - BatchRecord.ENVELOPE_BYTES;
    }

    /** Leases the small batches that lie together, for {@link #lease} to slice. It is to be followed by {@link #release}. */
    void leaseClusters() {
        Ranges small = new Ranges();
        for (int i = 0; i < batches.size(); i++) {
            if (!LeasedRegion.suits(batches.length(i), encrypted)) {
                small.add(batches.position(i), batches.length(i));
            }
        }
        small.sort();
        for (int from = 0, to; from < small.size(); from = to) {
            long start = small.position(from);
            to = from + 1;
            while (to < small.size()
                    && small.position(to) - small.end(to - 1) <= SHARED_LEASE_GAP_BYTES
                    && small.end(to) - start <= SHARED_LEASE_BYTES) {
                to++;
            }
            if (to - from > 1 && store.lease(start, (int) (small.end(to - 1) - start)) instanceof Lease lease) {
                leased.put(start, new LeasedBytes(lease));
            }
        }
    }

    /** A share's batches, up to the first that is not in memory after all. */
    List<ReferenceCounted> lease(Share share) {
        List<ReferenceCounted> pieces = new ArrayList<>(share.to - share.from);
        for (int i = share.from;
                i < share.to && lease(batches.position(i), batches.length(i)) instanceof ReferenceCounted piece;
                i++) {
            pieces.add(piece);
            (piece instanceof ByteBuf ? metrics.gatherBytes : metrics.sendfileBytes).increment(batches.length(i));
        }
        return pieces;
    }

    long position(int index) {
        return batches.position(index) - BatchRecord.ENVELOPE_BYTES;
    }

    private @Nullable ReferenceCounted lease(long position, int length) {
        if (LeasedRegion.suits(length, encrypted)) {
            return store.lease(position, length) instanceof Lease lease ? new LeasedRegion(lease) : null;
        }
        Map.Entry<Long, ByteBuf> cluster = leased.floorEntry(position);
        if (cluster != null
                && position + length <= cluster.getKey() + cluster.getValue().capacity()) {
            return cluster.getValue().retainedSlice((int) (position - cluster.getKey()), length);
        }
        return store.lease(position, length) instanceof Lease lease ? new LeasedBytes(lease) : null;
    }

    void release() {
        leased.values().forEach(ByteBuf::release);
    }
}
