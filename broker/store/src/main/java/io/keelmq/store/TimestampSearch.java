package io.keelmq.store;

import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.MalformedBatchException;
import io.keelmq.store.StoreReader.Timestamped;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.archive.ArchiveReader;
import io.keelmq.store.archive.Row;
import io.keelmq.store.index.BatchList;
import io.keelmq.store.index.ConsumeQueue;
import io.keelmq.store.log.Lease;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One search of a queue by its producers' timestamps, which are in no order. The archive and the index each name the next
 * batch whose greatest timestamp is late enough. Only decoding it tells whether that message is still retained, since the
 * queue may start inside the batch. It waits for the disk.
 */
final class TimestampSearch {
    private interface Attempt<T extends @Nullable Object> {
        T run() throws IOException;
    }

    private final StoreReader store;
    private final ConsumeQueue index;
    private final ArchiveReader archive;
    private final long queueId;

    TimestampSearch(StoreReader store, ConsumeQueue index, long queueId) {
        this.store = store;
        this.index = index;
        this.archive = store.archive();
        this.queueId = queueId;
    }

    @Nullable
    Timestamped first(long millis) throws IOException {
        return undisturbed(() -> {
            long start = index.startOffset(queueId);
            Timestamped archived = firstInArchive(start, millis);
            // The two overlap for a while, and the log then still serves what compaction has taken from the archive.
            Timestamped logged = firstInLog(start, archived == null ? Long.MAX_VALUE : archived.offset(), millis);
            return logged != null ? logged : archived;
        });
    }

    @Nullable
    Timestamped greatest() throws IOException {
        long ceiling = undisturbed(() -> {
            long start = index.startOffset(queueId);
            return archive.greatestTimestamp(queueId, start, index.timestampCeilingCold(queueId, start));
        });
        if (first(ceiling) instanceof Timestamped found) {
            return found;
        }
        // The message that set the ceiling is gone, so bisect the times below it.
        Timestamped best = first(Long.MIN_VALUE);
        while (best != null && best.timestampMillis() < ceiling) {
            long middle = ceiling - ((ceiling - best.timestampMillis()) >>> 1);
            if (first(middle) instanceof Timestamped later) {
                best = later;
            } else {
                ceiling = middle - 1;
            }
        }
        return best;
    }

    /**
     * A batch is in the archive before it leaves the log. So an attempt has seen every batch if the log's start stood still
     * meanwhile, and is otherwise repeated. So is one that failed while archive files were being replaced.
     */
    private <T extends @Nullable Object> T undisturbed(Attempt<T> attempt) throws IOException {
        while (true) {
            long logStart = store.startPosition();
            List<ArchiveFile> files = archive.manifest().files();
            try {
                T result = attempt.run();
                if (store.startPosition() == logStart) {
                    return result;
                }
            } catch (IOException e) {
                if (store.startPosition() == logStart
                        && archive.manifest().files().equals(files)) {
                    throw e;
                }
            }
        }
    }

    private @Nullable Timestamped firstInArchive(long start, long millis) throws IOException {
        long from = start;
        while (archive.findAtTimestamp(queueId, from, millis) instanceof ArchiveReader.Found found) {
            Row row = found.row();
            ByteBuffer batch = ByteBuffer.allocate(row.length());
            archive.read(found.file(), row.at(), batch);
            if (firstInBatch(batch.flip(), from, millis) instanceof Timestamped message) {
                return message;
            }
            from = row.endOffset();
        }
        return null;
    }

    private @Nullable Timestamped firstInLog(long start, long end, long millis) throws IOException {
        BatchList found = new BatchList(1);
        long from = start;
        while (index.lookupTimestampCold(queueId, from, millis, found) && found.baseOffset(0) < end) {
            if (firstInBatch(read(found.position(0), found.length(0)), from, millis) instanceof Timestamped message) {
                return message.offset() < end ? message : null;
            }
            from = found.nextOffset();
        }
        return null;
    }

    private ByteBuffer read(long position, int length) throws IOException {
        ByteBuffer batch = ByteBuffer.allocate(length);
        try (Lease hot = store.lease(position, length)) {
            if (hot != null) {
                batch.put(hot.bytes());
            } else {
                store.readCold(position, batch);
            }
        }
        if (!BatchRecord.isIntact(batch.flip(), 0)) {
            store.verifyCold(position);
            throw new IOException(
                    "the index names a batch at position " + position + ", but the log has no intact one there");
        }
        return batch;
    }

    private static @Nullable Timestamped firstInBatch(ByteBuffer batch, long from, long millis) {
        int epoch = BatchRecord.epoch(batch, 0);
        BatchReader message = new BatchReader();
        try {
            for (message.open(batch, 0); message.next(); ) {
                if (message.offset() >= from && message.timestampMillis() >= millis) {
                    return new Timestamped(message.offset(), message.timestampMillis(), epoch);
                }
            }
            return null;
        } catch (MalformedBatchException undecodable) {
            // It may hold the message. A reader that is sent here is told what is wrong with it.
            long offset = Math.max(from, BatchRecord.baseOffset(batch, 0));
            return new Timestamped(offset, BatchReader.greatestTimestampMillis(batch, 0), epoch);
        }
    }
}
