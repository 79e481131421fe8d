package io.keelmq.store.archive;

import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.MalformedBatchException;
import io.keelmq.proto.batch.RecordIterator;
import io.keelmq.proto.batch.SparseBatches;
import io.keelmq.proto.batch.TransactionalBatch;
import io.keelmq.store.log.Entry;
import io.keelmq.store.log.EntryScanner;
import java.io.Closeable;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * One job's making of archive files, from the log or from other files. What it returns is durable and in its place, and
 * lasts if the log has named it before {@link #close}. One builder at a time may be open.
 */
public final class ArchiveBuilder implements Closeable {
    /** About how large a file should be. */
    public static final long FILE_BYTES = 256L << 20;

    /** The most files that one merge takes. */
    public static final int MAX_MERGED = 16;

    /** Batches are sorted in memory this many bytes at a time, and the runs are then merged. */
    public static final int RUN_BYTES = 32 << 20;

    /** What is live, and what belongs together. */
    public interface Contents {
        /** The first offset that is still wanted, or {@code Long.MAX_VALUE} if the queue is deleted. */
        long startOffset(long queue);

        /** It must not change during a job. */
        int retentionClass(long queue);

        /** For a batch of the log, whose transaction has ended. */
        default boolean isAborted(long queue, long producerId, long offset) {
            return false;
        }
    }

    /** The files that hold a stretch of the log, and where that ends. */
    public record Built(List<ArchiveFile> files, long endPosition) {}

    final ArchiveDirectory directory;
    final Contents contents;
    final int epoch;
    final long builtAt;

    public ArchiveBuilder(ArchiveDirectory directory, Contents contents, int epoch, long builtAt) {
        this.directory = directory;
        this.contents = contents;
        this.epoch = epoch;
        this.builtAt = builtAt;
    }

    /** Copies the live batches of a scan of so many bytes, or as many of them as fill a file. */
    public Built fromLog(EntryScanner entry, long scanBytes, long fileBytes) throws IOException {
        List<ArchiveFile> runs = new ArrayList<>();
        try (Arena arena = Arena.ofConfined()) {
            ByteBuffer run = arena.allocate(Math.min(RUN_BYTES, scanBytes)).asByteBuffer();
            List<Row> rows = new ArrayList<>();
            for (long copied = 0; copied < fileBytes - Entry.MAX_BYTES && entry.next(); ) {
                ByteBuffer records = entry.payload();
                for (RecordIterator record = new RecordIterator(records); record.next(); ) {
                    ByteBuffer batch = records.slice(record.at(), record.length());
                    if (record.type() != BatchRecord.TYPE || !isLive(batch)) {
                        continue;
                    }
                    batch = isForReaders(batch) ? batch : TransactionalBatch.emptied(batch);
                    if (batch.limit() > run.remaining()) {
                        runs.addAll(spill(run, rows));
                    }
                    rows.add(Row.of(
                            batch, run.position(), entry.payloadPosition() + record.at(), entry.appendTime(), 0));
                    copied += batch.limit();
                    run.put(batch);
                }
            }
            runs.addAll(spill(run, rows));
        }
        List<ArchiveFile> files = new ArrayList<>();
        for (List<ArchiveFile> ofClass : runs.stream()
                .collect(Collectors.groupingBy(ArchiveFile::retentionClass))
                .values()) {
            files.addAll(ofClass.size() == 1 ? ofClass : mergeUnpublished(ofClass));
        }
        return new Built(publish(files), entry.endPosition());
    }

    /** Copies what is live in some files into one file for each retention class. */
    public List<ArchiveFile> merge(List<ArchiveFile> inputs) throws IOException {
        return publish(mergeUnpublished(inputs));
    }

    @Override
    public void close() throws IOException {
        directory.endBuilding();
    }

    List<ArchiveFile> publish(List<ArchiveFile> files) throws IOException {
        for (ArchiveFile file : files) {
            directory.publish(file, 0);
            directory.publish(file, file.batchPages());
        }
        return files;
    }

    boolean isLive(Row row) {
        return row.endOffset() > contents.startOffset(row.queue());
    }

    private boolean isLive(ByteBuffer batch) {
        return BatchRecord.baseOffset(batch, 0) + BatchRecord.messageCount(batch, 0)
                > contents.startOffset(BatchRecord.queueId(batch, 0));
    }

    /** Markers and aborted messages stay behind, so neither readers of the archive nor compaction need know of transactions. */
    private boolean isForReaders(ByteBuffer batch) {
        return !TransactionalBatch.isTransactional(batch, 0)
                || !(TransactionalBatch.isMarker(batch, 0)
                        || contents.isAborted(
                                BatchRecord.queueId(batch, 0),
                                BatchRecord.producerId(batch, 0),
                                BatchRecord.baseOffset(batch, 0)));
    }

    private List<ArchiveFile> spill(ByteBuffer run, List<Row> rows) throws IOException {
        rows.sort(Row.ORDER);
        try (Outputs outputs = new Outputs()) {
            for (Row row : rows) {
                outputs.add(row, run.slice((int) row.at(), row.length()), 0);
            }
            rows.clear();
            run.clear();
            return outputs.finish();
        }
    }

    private List<ArchiveFile> mergeUnpublished(List<ArchiveFile> inputs) throws IOException {
        Queue<FileScan> scans = new PriorityQueue<>(Comparator.comparing(FileScan::row, Row.ORDER));
        for (ArchiveFile input : inputs) {
            FileScan scan = new FileScan(directory, input);
            if (scan.next()) {
                scans.add(scan);
            }
        }
        try (Outputs outputs = new Outputs()) {
            while (scans.poll() instanceof FileScan scan) {
                if (isLive(scan.row())) {
                    outputs.add(scan.row(), scan.batch(), scan.row().tombstonesSince());
                }
                if (scan.next()) {
                    scans.add(scan);
                }
            }
            return outputs.finish();
        }
    }

    /** The files being written, one for each retention class. Batches come in the order of queue and offset. */
    final class Outputs implements Closeable {
        private final Map<Integer, ArchiveWriter> writers = new TreeMap<>();

        /** Adds a batch in the place of a row, without the messages before its queue's start. */
        void add(Row row, ByteBuffer batch, long tombstonesSince) throws IOException {
            int retentionClass = contents.retentionClass(row.queue());
            ArchiveWriter writer = writers.get(retentionClass);
            if (writer == null) {
                writer = new ArchiveWriter(directory, epoch, retentionClass, builtAt);
                writers.put(retentionClass, writer);
            }
            writer.add(trim(batch, contents.startOffset(row.queue())), row.position(), row.time(), tombstonesSince);
        }

        List<ArchiveFile> finish() throws IOException {
            List<ArchiveFile> files = new ArrayList<>();
            for (ArchiveWriter writer : writers.values()) {
                files.add(writer.finish());
            }
            return files;
        }

        @Override
        public void close() throws IOException {
            for (ArchiveWriter writer : writers.values()) {
                writer.close();
            }
        }

        private static ByteBuffer trim(ByteBuffer batch, long start) {
            long base = BatchRecord.baseOffset(batch, 0);
            if (start <= base || start >= base + BatchRecord.messageCount(batch, 0)) {
                return batch;
            }
            try {
                return SparseBatches.filter(batch, start, message -> message.offset() >= start);
            } catch (MalformedBatchException undecodable) {
                // Readers are told of it, as they would be from the log.
                return batch;
            }
        }
    }
}
