package io.keelmq.broker.read;

import io.keelmq.proto.data.Delivery;
import io.keelmq.store.StoreReader;
import io.keelmq.store.log.Lease;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.util.ReferenceCounted;
import java.util.ArrayList;
import java.util.List;

/** The body of a hot delivery: large ranges as file regions, and small ones as slices of the mapping. Reused. */
final class HotBody {
    /** Small ranges this close share one lease, which then costs less than the gaps it has to vouch for. */
    private static final int SHARED_LEASE_GAP_BYTES = 64 * 1024;

    private static final int SHARED_LEASE_BYTES = 8 * 1024 * 1024;

    private final ReadPath path;
    private final StoreReader store;
    private final ReadMetrics metrics;
    private final List<ReferenceCounted> pieces = new ArrayList<>();
    private final List<Lease> leases = new ArrayList<>();
    private int regionBytes;
    private int mappedBytes;
    private long missingEnd;

    HotBody(ReadPath path) {
        this.path = path;
        this.store = path.store();
        this.metrics = path.metrics();
    }

    /** Leases all of these sorted ranges, or none if any is not surely in memory. */
    boolean lease(Ranges ranges) {
        missingEnd = 0;
        for (int from = 0, to; from < ranges.size(); from = to) {
            to = endOfCluster(ranges, from);
            if (to - from == 1 || !addMapped(ranges, from, to)) {
                addEach(ranges, from, to);
            }
        }
        if (missingEnd > 0) {
            pieces.forEach(ReferenceCounted::release);
            leases.forEach(Lease::close);
            clear();
        }
        return missingEnd == 0;
    }

    /** After a failed {@link #lease}: the end of the last range that was not in memory. */
    long missingEnd() {
        return missingEnd;
    }

    void sendTo(Outbox outbox, Delivery skips) {
        List<Lease> held = List.copyOf(leases);
        outbox.deliver(skips, pieces, regionBytes + mappedBytes, () -> held.forEach(Lease::close));
        metrics.sendfileBytes.increment(regionBytes);
        metrics.gatherBytes.increment(mappedBytes);
        clear();
    }

    private int endOfCluster(Ranges ranges, int from) {
        int to = from + 1;
        while (to < ranges.size()
                && !path.usesSendfile(ranges.length(from))
                && !path.usesSendfile(ranges.length(to))
                && ranges.position(to) - ranges.end(to - 1) <= SHARED_LEASE_GAP_BYTES
                && ranges.end(to) - ranges.position(from) <= SHARED_LEASE_BYTES) {
            to++;
        }
        return to;
    }

    private void addEach(Ranges ranges, int from, int to) {
        for (int i = from; i < to; i++) {
            boolean added = path.usesSendfile(ranges.length(i))
                    ? addRegion(ranges.position(i), ranges.length(i))
                    : addMapped(ranges, i, i + 1);
            if (!added) {
                missingEnd = ranges.end(i);
            }
        }
    }

    private boolean addMapped(Ranges ranges, int from, int to) {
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

    private void clear() {
        pieces.clear();
        leases.clear();
        regionBytes = 0;
        mappedBytes = 0;
    }
}
