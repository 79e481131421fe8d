package io.keelmq.store.log;

import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.RecordIterator;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** Frames entries, or checks a master's, and writes them at the log's end. The log thread owns it. */
final class Appender {
    /** Flushing at least this often keeps the disk busy under load, and a group commit's backlog short. */
    private static final long FLUSH_BYTES = 32 << 20;

    /** A chunk that so few writes have filled was written in bulk, 64 KiB at a time on average. */
    private static final int BULK_WRITES_PER_CHUNK = 32;

    private static final ByteBuffer PADDING = ByteBuffer.allocateDirect(256 << 10);

    private final Segments segments;
    private final SegmentFiles files;
    private final Spares spares;
    private final LogConfig config;
    private final Flusher flusher;
    private final Runnable wakeWorkers;
    private final Runnable onBulkWrites;
    private final FailureLatch failureLatch;

    private final ByteBuffer header = ByteBuffer.allocateDirect(Entry.SEGMENT_HEADER_BYTES);
    private final ByteBuffer trailer = ByteBuffer.allocateDirect(Entry.TRAILER_BYTES);
    private final CRC32C crc = new CRC32C();
    private ByteBuffer[] parts = new ByteBuffer[16];

    private @Nullable SegmentWriter writer;
    private PreviousEntry last = PreviousEntry.NONE;
    private long lastPayloadPosition;
    private int writesInChunk;
    private long bytesSinceFlush;
    private long messagesSinceFlush;
    private boolean hasAppended;
    private boolean rollWanted;
    private int formatLevel = Entry.FIRST_FORMAT_LEVEL;

    Appender(
            Segments segments,
            SegmentFiles files,
            Spares spares,
            LogConfig config,
            Flusher flusher,
            Runnable wakeWorkers,
            Runnable onBulkWrites,
            FailureLatch failureLatch) {
        this.segments = segments;
        this.files = files;
        this.spares = spares;
        this.config = config;
        this.flusher = flusher;
        this.wakeWorkers = wakeWorkers;
        this.onBulkWrites = onBulkWrites;
        this.failureLatch = failureLatch;
    }

    PreviousEntry last() {
        return last;
    }

    long lastPayloadPosition() {
        return lastPayloadPosition;
    }

    boolean hasAppended() {
        return hasAppended;
    }

    int maxEntryBytes() {
        return (int) Math.min(Entry.MAX_BYTES, config.segmentBytes());
    }

    /** Opens the last segment for appends, after a recovery or a truncation. */
    void resume(PreviousEntry link) throws IOException {
        closeWriter();
        last = link;
        Segment open = segments.last();
        if (open != null) {
            boolean reserved = SegmentFiles.allocate(open.named(), open.fileBytes());
            if (open.mapping() == null) {
                open.setMapping(Mapping.open(open.named(), open.fileBytes(), config.appendMode()));
            }
            open.setPaddedEnd(0);
            open.requireMapping().resumeAt(open.offsetOf(open.end()));
            writer = SegmentWriter.open(open.named(), config.appendMode(), reserved);
        }
    }

    boolean hasRoom(int payloadBytes) {
        want(config.segmentBytes());
        return freeBytes() >= (long) payloadBytes + Entry.MIN_BYTES || spares.count() > 0;
    }

    long roomBytes() {
        return freeBytes() + spares.count() * config.segmentBytes();
    }

    void setFormatLevel(int level) {
        formatLevel = level;
    }

    void rollSoon() {
        rollWanted = true;
    }

    long append(int epoch, ByteBuffer[] records) {
        int payloadBytes = payloadBytes(records);
        want(config.segmentBytes());
        Segment segment = segments.last();
        boolean rolls = freeBytes() < payloadBytes + Entry.MIN_BYTES || (rollWanted && spares.count() > 0);
        if (segment == null || rolls) {
            segment = roll(config.segmentBytes());
        }
        long position = segments.end();
        long time = Math.max(last.appendTime(), config.clock().getAsLong());
        int length = payloadBytes + (rolls ? Entry.MAX_OVERHEAD_BYTES : Entry.MIN_BYTES);
        Entry.putHeader(header.clear(), length, position, time, epoch, last.crc(), rolls);
        if (rolls) {
            Entry.putSegmentHeader(header, formatLevel, segment.fileBytes());
        }
        int checksum = frame(records, length);
        write(segment, records.length + 2, length);
        last = new PreviousEntry(checksum, epoch, time);
        lastPayloadPosition = position + header.limit();
        if (config.flushMessages() > 0) {
            for (ByteBuffer buffer : records) {
                countMessages(buffer);
            }
        }
        flushIfDue();
        return position;
    }

    void appendReplicated(ByteBuffer entries) {
        ReplicatedEntries.check(entries, segments.end(), segments.last() == null ? null : last, freeBytes());
        for (int from = entries.position(); from < entries.limit(); ) {
            Segment segment = segments.last();
            if (segment == null || Entry.startsSegment(entries, from)) {
                segment = roll(Entry.segmentBytes(entries, from));
            }
            int lastAt;
            int to = from;
            do {
                lastAt = to;
                to += Entry.length(entries, lastAt);
                if (config.flushMessages() > 0) {
                    countMessages(Entry.payload(entries, lastAt));
                }
            } while (to < entries.limit() && !Entry.startsSegment(entries, to));
            parts[0] = entries.slice(from, to - from);
            write(segment, 1, to - from);
            last = PreviousEntry.to(entries, lastAt);
            lastPayloadPosition = Entry.position(entries, lastAt) + Entry.payloadOffset(entries, lastAt);
            // The master's next segment will most likely be the size of this one.
            want(segment.fileBytes());
            from = to;
        }
        flushIfDue();
    }

    void closeWriter() throws IOException {
        if (writer != null) {
            writer.close();
            writer = null;
        }
    }

    private int payloadBytes(ByteBuffer[] records) {
        long bytes = 0;
        for (ByteBuffer buffer : records) {
            bytes += buffer.remaining();
        }
        if (bytes > maxEntryBytes() - Entry.MAX_OVERHEAD_BYTES) {
            throw new IllegalArgumentException("an entry of " + bytes + " bytes is over this log's limit of "
                    + (maxEntryBytes() - Entry.MAX_OVERHEAD_BYTES) + "; send less at once, or use larger segments");
        }
        return (int) bytes;
    }

    /** Lines up header, records and trailer as the parts to write, and returns their checksum. */
    private int frame(ByteBuffer[] records, int length) {
        if (parts.length < records.length + 3) {
            parts = new ByteBuffer[2 * records.length + 3];
        }
        crc.reset();
        parts[0] = header.flip();
        crc.update(header);
        for (int i = 0; i < records.length; i++) {
            parts[i + 1] = records[i].slice();
            crc.update(parts[i + 1]);
        }
        crc.update(trailer.clear().putInt(length).flip());
        int checksum = (int) crc.getValue();
        parts[records.length + 1] = trailer.limit(Entry.TRAILER_BYTES).putInt(checksum);
        return checksum;
    }

    private void write(Segment segment, int partCount, int bytes) {
        if (writer == null) {
            throw new IllegalStateException("the CommitLog is closed");
        }
        int padding = paddingAfter(segment, bytes);
        int count = partCount;
        if (padding > 0) {
            parts[count++] = PADDING.slice(0, padding);
        }
        try {
            writer.write(segment, parts, count, bytes + padding);
        } catch (IOException e) {
            throw failureLatch.tripped(new IOException("cannot write to " + segment.file() + ": " + e.getMessage(), e));
        } finally {
            Arrays.fill(parts, 0, count, header);
        }
        if (padding > 0) {
            segment.setPaddedEnd(segment.end() + bytes + padding);
        }
        long from = segment.end();
        segments.advance(segment, from + bytes);
        hasAppended = true;
        bytesSinceFlush += bytes;
        writesInChunk++;
        boolean fillsChunk = from / Mapping.CHUNK_BYTES != (from + bytes) / Mapping.CHUNK_BYTES;
        if (fillsChunk) {
            if (writesInChunk <= BULK_WRITES_PER_CHUNK) {
                onBulkWrites.run();
            }
            writesInChunk = 0;
        }
        if (fillsChunk || from == segment.start()) {
            wakeWorkers.run();
        }
    }

    /**
     * How many zeros to write behind an append. The first write to an allocated block changes the file's metadata, which
     * the next fsync must commit too, through the journal. One fsync of the zeros does that for many small ones to come.
     */
    private int paddingAfter(Segment segment, int bytes) {
        return segment.end() + bytes > segment.paddedEnd() && flusher.isFlushingSmallPieces()
                ? (int) Math.min(PADDING.capacity(), segment.freeBytes() - bytes)
                : 0;
    }

    private Segment roll(long fileBytes) {
        want(fileBytes);
        Spares.Spare spare;
        try {
            if (spares.count() == 0) {
                wakeWorkers.run();
            }
            spare = spares.take();
            closeWriter();
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
        long start = segments.end();
        Segment segment = new Segment(start, start, fileBytes, spare.file(), files.named(start));
        segment.setMapping(spare.mapping());
        writer = spare.writer();
        rollWanted = false;
        segments.add(segment);
        return segment;
    }

    private void want(long fileBytes) {
        if (spares.want(fileBytes)) {
            wakeWorkers.run();
        }
    }

    long freeBytes() {
        Segment open = segments.last();
        return open == null ? 0 : open.freeBytes();
    }

    private void countMessages(ByteBuffer records) {
        for (RecordIterator record = new RecordIterator(records); record.nextIfWhole(); ) {
            int at = record.at();
            if (BatchRecord.isFramed(records, at)) {
                messagesSinceFlush += BatchRecord.messageCount(records, at);
            }
        }
    }

    private void flushIfDue() {
        long flushBytes = Math.min(FLUSH_BYTES, config.segmentBytes() * Segments.MAX_HOT / 4);
        if (bytesSinceFlush >= flushBytes
                || (config.flushMessages() > 0 && messagesSinceFlush >= config.flushMessages())) {
            bytesSinceFlush = 0;
            messagesSinceFlush = 0;
            flusher.request();
        }
    }
}
