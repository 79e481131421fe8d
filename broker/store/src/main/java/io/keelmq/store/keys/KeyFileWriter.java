package io.keelmq.store.keys;

import static io.keelmq.store.keys.KeyFile.PAGE_BYTES;
import static io.keelmq.store.keys.KeyFile.ROWS_PER_PAGE;

import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.MalformedBatchException;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.RecordIterator;
import io.keelmq.proto.batch.TransactionalBatch;
import io.keelmq.store.checkpoint.StoreRecord;
import io.keelmq.store.os.NativeCalls;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.zip.CRC32C;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes one {@link KeyFile} after another out of batches, in bounded memory. It holds no file open between calls. */
final class KeyFileWriter {
    private static final Logger LOG = LoggerFactory.getLogger(KeyFileWriter.class);

    /** Further topics are indexed though they need not be, which bounds a file's description. */
    private static final int MAX_SKIPPED_TOPICS = 1_000;

    /** Small enough that an fsync of the log never waits long behind one. */
    private static final int PAGES_PER_SYNC = 256;

    private final KeyFiles files;
    private final Path unfinished;
    private final KeyRows rows;
    private final List<KeyFile.Run> runs = new ArrayList<>();
    private final Set<Integer> skipped = new HashSet<>();
    private final BatchReader messages = new BatchReader();
    private final CRC32C crc = new CRC32C();
    private long writtenBytes;

    KeyFileWriter(KeyFiles files, String name) {
        this.files = files;
        this.unfinished = files.folder.resolve(name + ".unfinished");
        this.rows = new KeyRows(files.rowsInMemory);
    }

    /** Whether the file should end here, so that it most likely has one run. */
    boolean isFull() {
        return !runs.isEmpty() || rows.room() < rows.size() / 16;
    }

    /** Adds the batches among some log records. False if one of those is damaged. */
    boolean addAll(ByteBuffer records) throws IOException {
        RecordIterator record = new RecordIterator(records);
        while (record.nextIfWhole()) {
            int at = record.at();
            if (record.type() == StoreRecord.KEYLESS && record.length() == LogRecord.HEADER_BYTES) {
                return true;
            } else if (record.type() != BatchRecord.TYPE) {
                continue;
            } else if (!BatchRecord.hasValidEnvelope(records, at)) {
                return false;
            }
            if (takes(BatchRecord.queueId(records, at)) && !TransactionalBatch.isMarker(records, at)) {
                if (!BatchRecord.hasValidBatchCrc(records, at)) {
                    return false;
                }
                addMessages(records, at);
            }
        }
        return record.at() == records.limit();
    }

    /** Whether a queue's batches are wanted. If not, the file will say that it lacks the topic. */
    boolean takes(long queue) {
        int topicId = QueueId.topicId(queue);
        if (files.isIndexed.test(topicId)) {
            return true;
        }
        if (skipped.size() < MAX_SKIPPED_TOPICS) {
            skipped.add(topicId);
        }
        return !skipped.contains(topicId);
    }

    private void addMessages(ByteBuffer records, int at) throws IOException {
        long queue = BatchRecord.queueId(records, at);
        try {
            for (messages.open(records, at); messages.next(); ) {
                if (messages.key() instanceof byte[] key) {
                    if (rows.room() == 0) {
                        writeRun();
                    }
                    crc.reset();
                    crc.update(key);
                    rows.add(KeyRows.hash(QueueId.topicId(queue), (int) crc.getValue()), queue, messages.offset());
                }
            }
        } catch (MalformedBatchException e) {
            LOG.debug("No reader can decode a batch of {}: {}", QueueId.describe(queue), e.getMessage());
        }
    }

    /** The part that is on the disk so far. */
    KeyFile written(KeyFile.Stretch stretch) {
        return new KeyFile(unfinished, stretch, runs, skipped);
    }

    /** The rest. */
    KeyRows rows() {
        return rows;
    }

    /** Ends the file, and begins the next. */
    KeyFile finish(Path path, KeyFile.Stretch stretch) throws IOException {
        if (rows.size() > 0) {
            writeRun();
        }
        KeyFile file = new KeyFile(path, stretch, List.copyOf(runs), Set.copyOf(skipped));
        append(file.footer(files.store.diskId()));
        Files.move(unfinished, path, StandardCopyOption.ATOMIC_MOVE);
        discard();
        return file;
    }

    void discard() throws IOException {
        rows.clear();
        runs.clear();
        skipped.clear();
        if (writtenBytes > 0) {
            writtenBytes = 0;
            Files.deleteIfExists(unfinished);
        }
    }

    private void writeRun() throws IOException {
        rows.sort();
        KeyFile.Run run = new KeyFile.Run(writtenBytes, rows.size());
        ByteBuffer fences = ByteBuffer.allocate(run.fenceBytes());
        for (int row = 0; row < run.rows; ) {
            int count = Math.min(PAGES_PER_SYNC, Math.ceilDiv(run.rows - row, ROWS_PER_PAGE));
            ByteBuffer pages = ByteBuffer.allocate(count * PAGE_BYTES);
            for (int number = 0; number < count; number++) {
                ByteBuffer page = pages.slice(number * PAGE_BYTES, PAGE_BYTES);
                fences.putInt(rows.hashAt(row));
                for (int end = Math.min(run.rows, row + ROWS_PER_PAGE); row < end; row++) {
                    rows.write(row, page);
                }
                KeyFile.seal(page);
            }
            append(pages);
        }
        KeyFile.seal(fences);
        append(fences.clear());
        runs.add(run);
        rows.clear();
    }

    /** Checksums catch what a power cut spoils, so the fsync only lets the pages leave the cache. */
    private void append(ByteBuffer bytes) throws IOException {
        Files.createDirectories(files.folder);
        try (FileChannel channel = FileChannel.open(unfinished, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            channel.truncate(writtenBytes);
            while (bytes.hasRemaining()) {
                writtenBytes += channel.write(bytes, writtenBytes);
            }
            if (bytes.limit() >= PAGE_BYTES) {
                channel.force(false);
                NativeCalls.evict(unfinished, 0, writtenBytes + NativeCalls.PAGE_BYTES);
            }
        }
    }
}
