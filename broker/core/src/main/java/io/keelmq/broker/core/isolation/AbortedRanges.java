package io.keelmq.broker.core.isolation;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** One queue's aborted transactions, in the order of their markers. It is immutable, though a longer one may share its array. */
public final class AbortedRanges {
    public static final AbortedRanges NONE = new AbortedRanges(new Range[0], 0);

    /**
     * The producer's transactional batches between two offsets are aborted.
     *
     * @param stableOffset the queue's after the marker, below which no later range starts
     * @param markerPosition that of the marker's entry in the log
     */
    public record Range(long producerId, long firstOffset, long markerOffset, long stableOffset, long markerPosition) {}

    private final Range[] ranges;
    private final int size;

    private AbortedRanges(Range[] ranges, int size) {
        this.ranges = ranges;
        this.size = size;
    }

    public boolean isEmpty() {
        return size == 0;
    }

    /** Those that reach into the offsets from one up to, and without, another. */
    public List<Range> overlapping(long from, long to) {
        if (size == 0) {
            return List.of();
        }
        int low = 0;
        for (int high = size; low < high; ) {
            int middle = (low + high) >>> 1;
            if (ranges[middle].markerOffset < from) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        List<Range> found = new ArrayList<>();
        for (int i = low; i < size && (i == low || ranges[i - 1].stableOffset < to); i++) {
            if (ranges[i].firstOffset < to) {
                found.add(ranges[i]);
            }
        }
        return found;
    }

    public boolean covers(long producerId, long offset) {
        return overlapping(offset, offset + 1).stream().anyMatch(range -> range.producerId == producerId);
    }

    List<Range> all() {
        return Arrays.asList(ranges).subList(0, size);
    }

    /** Only the newest of those that share an array may be extended. */
    AbortedRanges with(Range next) {
        Range[] room = size < ranges.length ? ranges : Arrays.copyOf(ranges, 2 * size + 1);
        room[size] = next;
        return new AbortedRanges(room, size + 1);
    }

    AbortedRanges withoutMarkersBefore(long position) {
        Range[] kept =
                all().stream().filter(range -> range.markerPosition >= position).toArray(Range[]::new);
        return new AbortedRanges(kept, kept.length);
    }
}
