package io.keelmq.store.checkpoint;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * One replica's derived state at the position where an index file ends.
 *
 * @param commitPosition how much of the log up to {@code position} was known to be committed
 * @param complete false on a replica that started afresh and has not yet seen a whole checkpoint
 * @param chunks the same records as a checkpoint holds
 */
public record Snapshot(
        long position,
        long appendTime,
        long commitPosition,
        boolean complete,
        Checkpoint checkpoint,
        List<SegmentAge> segments,
        List<ByteBuffer> chunks) {

    /** The state of a log that is taken to have had no history before a position. */
    public static Snapshot blank(long position) {
        return new Snapshot(position, 0, position, true, Checkpoint.NONE, List.of(), List.of());
    }

    public long bytes() {
        return chunks.stream().mapToLong(ByteBuffer::remaining).sum();
    }
}
