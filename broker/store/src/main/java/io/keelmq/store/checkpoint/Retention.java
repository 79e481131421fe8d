package io.keelmq.store.checkpoint;

import java.util.List;

/**
 * Decides what a master should do about old data. It has no clock, and does nothing itself.
 *
 * @param maxAgeMillis a segment expires when its newest batch is older than this
 * @param maxBytes the oldest segment expires while the log is at least this long without it
 */
public record Retention(long maxAgeMillis, long maxBytes) {
    /** Checkpoints may take about one part in this many of the log. */
    private static final int LOG_BYTES_PER_CHECKPOINT_BYTE = 16;
    /** So that a log which hardly grows still expires. */
    private static final long MAX_CHECKPOINT_WAIT_MILLIS = 60_000;

    /** Where the log should start. With {@code shedOldest} one segment goes whether it has expired or not. */
    public long wantedStart(List<SegmentAge> segments, long endPosition, long nowMillis, boolean shedOldest) {
        int kept = 0;
        while (kept < segments.size() - 1) {
            boolean tooOld = nowMillis - segments.get(kept).newestMillis() > maxAgeMillis;
            boolean tooMuch = endPosition - segments.get(kept + 1).start() >= maxBytes;
            if (!tooOld && !tooMuch && !(shedOldest && kept == 0)) {
                break;
            }
            kept++;
        }
        return segments.isEmpty() ? 0 : segments.get(kept).start();
    }

    /** Only a closed segment can be dropped, so on a quiet log the open one is closed early. */
    public boolean shouldRoll(List<SegmentAge> segments, long nowMillis) {
        return !segments.isEmpty()
                && segments.getLast().hasBatches()
                && nowMillis - segments.getLast().oldestMillis() > maxAgeMillis;
    }

    /**
     * Whether the log lacks a checkpoint at or after where it should start, and one is affordable. That is also so when
     * a forced election has cut away the only one.
     */
    public boolean shouldCheckpoint(
            long wantedStart, Checkpoint latest, long endPosition, long millisSinceLatest, boolean diskFull) {
        boolean affordable = endPosition - latest.end() >= LOG_BYTES_PER_CHECKPOINT_BYTE * latest.bytes()
                || millisSinceLatest >= Math.min(maxAgeMillis, MAX_CHECKPOINT_WAIT_MILLIS);
        return wantedStart > latest.begin() && (affordable || diskFull);
    }

    /** The latest segment start that is at most {@code limit}, or 0. */
    public static long startAtOrBelow(List<SegmentAge> segments, long limit) {
        for (SegmentAge segment : segments.reversed()) {
            if (segment.start() <= limit) {
                return segment.start();
            }
        }
        return 0;
    }
}
