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

    public long bytes() {
        return chunks.stream().mapToLong(ByteBuffer::remaining).sum();
    }
}
