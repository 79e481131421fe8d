package io.keelmq.store.archive;

import io.keelmq.proto.batch.BatchRecord;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Writes one archive file among the unfinished ones, from batches that come in the order of queue and offset. */
final class ArchiveWriter implements Closeable {
    private final ArchiveDirectory directory;
    private final ArchiveId id;
    private final int retentionClass;
    private final long builtAt;
    private final UncachedWriter batches;

    /** The index's pages are numbered after the batches', so its lowest level waits here, unsigned. */
    private final UncachedWriter leaves;

    private final Path leavesFile;
    private final ByteBuffer chunk = ByteBuffer.allocate(Pages.PER_CHUNK * Pages.BYTES);
    private final ByteBuffer leaf = ByteBuffer.allocate(Pages.BYTES);
    private final List<Row> firstOfEachLeaf = new ArrayList<>();
    private int page;
    private long batchBytes;
    private int rows;
    private long messages;
    private boolean hasTombstones;
    private ArchiveFile.Span queues = ArchiveFile.Span.EMPTY;
    private ArchiveFile.Span positions = ArchiveFile.Span.EMPTY;
    private ArchiveFile.Span times = ArchiveFile.Span.EMPTY;
    private long greatestTimestamp = Long.MIN_VALUE;

    ArchiveWriter(ArchiveDirectory directory, int epoch, int retentionClass, long builtAt) throws IOException {
        this.directory = directory;
        this.id = directory.beginBuilding(epoch);
        this.retentionClass = retentionClass;
        this.builtAt = builtAt;
        leavesFile = directory.unfinished(directory.beginBuilding(epoch), false);
        batches = new UncachedWriter(directory, directory.unfinished(id, true));
        try {
            leaves = new UncachedWriter(directory, leavesFile);
        } catch (IOException e) {
            batches.close();
            throw e;
        }
    }

    /** Adds the record that fills a buffer. */
    void add(ByteBuffer batch, long position, long time, long tombstonesSince) throws IOException {
        Row row = Row.of(batch, batchBytes, position, time, tombstonesSince);
        for (int done = 0; done < row.length(); ) {
            int room = Pages.PAYLOAD_BYTES - chunk.position() % Pages.BYTES;
            int piece = Math.min(room, row.length() - done);
            chunk.put(chunk.position(), batch, done, piece).position(chunk.position() + piece);
            done += piece;
            if (piece == room) {
                endPage(batches);
            }
        }
        if (rows++ % Row.PER_PAGE == 0) {
            firstOfEachLeaf.add(row);
        }
        row.write(leaf);
        if (rows % Row.PER_PAGE == 0) {
            endLeaf();
        }
        batchBytes += row.length();
        messages += BatchRecord.storedCount(batch, 0);
        hasTombstones |= tombstonesSince > 0;
        queues = queues.with(row.queue());
        positions = positions.with(position);
        times = times.with(time);
        greatestTimestamp = Math.max(greatestTimestamp, row.greatestTimestamp());
    }

    /** Makes both parts durable. There must be a batch. */
    ArchiveFile finish() throws IOException {
        if (chunk.position() % Pages.BYTES > 0) {
            endPage(batches);
        }
        drain(batches);
        batches.sync();
        if (leaf.position() > 0) {
            endLeaf();
        }
        try (UncachedWriter index = new UncachedWriter(directory, directory.unfinished(id, false))) {
            writeLeaves(index);
            for (List<Row> level = firstOfEachLeaf; level.size() > 1; ) {
                level = writeLevel(level, index);
            }
            drain(index);
            index.sync();
        }
        Files.delete(leavesFile);
        return new ArchiveFile(
                id,
                retentionClass,
                builtAt,
                batchBytes,
                rows,
                messages,
                hasTombstones,
                queues,
                positions,
                times,
                greatestTimestamp,
                null);
    }

    private void writeLeaves(UncachedWriter index) throws IOException {
        try (InputStream in = new BufferedInputStream(Files.newInputStream(leavesFile), chunk.capacity())) {
            for (int i = 0; i < firstOfEachLeaf.size(); i++) {
                chunk.put(in.readNBytes(Pages.BYTES), 0, Pages.PAYLOAD_BYTES);
                endPage(index);
            }
        }
    }

    /** Returns the rows of the level above. */
    private List<Row> writeLevel(List<Row> level, UncachedWriter index) throws IOException {
        List<Row> above = new ArrayList<>();
        for (int from = 0; from < level.size(); from += Row.PER_PAGE) {
            above.add(level.get(from));
            level.subList(from, Math.min(level.size(), from + Row.PER_PAGE)).forEach(row -> row.write(chunk));
            endPage(index);
        }
        return above;
    }

    private void endLeaf() throws IOException {
        Arrays.fill(leaf.array(), leaf.position(), Pages.BYTES, (byte) 0);
        leaves.write(leaf.clear());
        leaf.clear();
    }

    private void endPage(UncachedWriter part) throws IOException {
        int index = chunk.position() / Pages.BYTES;
        Arrays.fill(chunk.array(), chunk.position(), (index + 1) * Pages.BYTES, (byte) 0);
        Pages.sign(Pages.at(chunk, index), id, page++);
        if (!chunk.position((index + 1) * Pages.BYTES).hasRemaining()) {
            drain(part);
        }
    }

    private void drain(UncachedWriter part) throws IOException {
        part.write(chunk.flip());
        chunk.clear();
    }

    @Override
    public void close() throws IOException {
        try (leaves) {
            batches.close();
        }
    }
}
