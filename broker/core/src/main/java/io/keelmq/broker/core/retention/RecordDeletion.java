package io.keelmq.broker.core.retention;

import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.store.Store;
import io.keelmq.store.checkpoint.Chunks;
import io.keelmq.store.checkpoint.NextOffsetsRecord;
import io.keelmq.store.checkpoint.StoreRecord;
import java.nio.ByteBuffer;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;

/** Moves queues' starts on request, whatever their retention and whoever has yet to read them. */
public record RecordDeletion(Store store, LogWriter writer) {
    private static final int BYTES_PER_QUEUE = 32;

    /** Completes once that is on every disk. An offset must not be past its queue's end, and one below its start does nothing. */
    public CompletableFuture<?> deleteBefore(SortedMap<Long, Long> offsetsByQueue) {
        return writer.writeToDisk(BYTES_PER_QUEUE * (1 + offsetsByQueue.size()), () -> {
            writer.requireFormatLevel(StoreRecord.RETENTION_LEVEL);
            Chunks records = new Chunks();
            NextOffsetsRecord starts = new NextOffsetsRecord(StoreRecord.START_OFFSETS, records);
            offsetsByQueue.forEach((queue, offset) -> {
                // The log may have been cut since the caller looked.
                long start = Math.min(offset, store.reader().endOffset(queue));
                if (start > store.reader().startOffset(queue)) {
                    starts.accept(queue, start);
                }
            });
            starts.finish();
            ByteBuffer[] entry = records.toList().toArray(ByteBuffer[]::new);
            return entry.length > 0 && store.append(entry) > 0;
        });
    }
}
