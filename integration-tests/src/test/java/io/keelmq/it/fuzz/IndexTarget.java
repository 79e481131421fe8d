package io.keelmq.it.fuzz;

import static io.keelmq.it.fuzz.Samples.require;

import io.keelmq.proto.batch.Codec;
import io.keelmq.store.index.BatchList;
import io.keelmq.store.index.ConsumeQueue;
import io.keelmq.store.index.IndexFiles;
import io.keelmq.store.index.IndexSource;
import io.keelmq.store.index.Lookup;
import io.keelmq.store.index.MemoryIndex;
import io.keelmq.store.os.ColdReadMode;
import io.keelmq.store.os.UncachedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * An index file is dropped, rebuilt from the log, or answers with batches that could lie in its part of the log.
 *
 * <p>A page is mostly padding, which would soak up the mutations. So the input has, for each page, a count and then
 * that many rows. If the byte before them all is odd, the file is mapped.
 */
final class IndexTarget implements FuzzTarget, IndexSource {
    private static final int PAGE_BYTES = 4096;
    private static final int ROW_BYTES = 40;
    private static final int PAGE_ROWS = 102;
    private static final int MAX_PAGES = 12;
    private static final int END_POSITION = 16;

    private static final long[] QUEUES = {1L << 32, 1L << 32 | 2, 7L << 32};
    private static final int BATCHES = 9;
    private static final int MESSAGES = 3;
    private static final long BATCH_SPACING = 1_000;
    private static final long LOG_END = BATCHES * BATCH_SPACING;

    private final UncachedReader disk = new UncachedReader(ColdReadMode.CACHED);
    private final BatchList found = new BatchList(4);
    private final Path dir;
    private final Path file;
    private boolean rebuilt;

    IndexTarget(Path scratch) {
        dir = scratch;
        file = dir.resolve("%020d.index".formatted(LOG_END));
    }

    @Override
    public long startPosition() {
        return 0;
    }

    @Override
    public void scan(long from, long to, MemoryIndex into) {
        rebuilt = true;
        for (int i = 0; i < BATCHES; i++) {
            ByteBuffer batch = Samples.batch(QUEUES[i % QUEUES.length], i / QUEUES.length * 3L, Codec.NONE);
            into.addEntry(i * BATCH_SPACING, i * 2_000L);
            into.addBatch(batch, 0, batch.limit(), i * BATCH_SPACING + 32);
        }
    }

    @Override
    public List<byte[]> seeds() throws IOException {
        MemoryIndex memory = new MemoryIndex(0);
        scan(0, LOG_END, memory);
        try (IndexFiles files = IndexFiles.open(dir, this, disk)) {
            files.seal(memory.cut(LOG_END), Long.MAX_VALUE);
        }
        byte[] pages = Files.readAllBytes(file);
        return List.of(withoutPadding(0, pages), withoutPadding(1, pages));
    }

    @Override
    public boolean decodes(byte[] input) throws IOException {
        if (input.length < 2) {
            return false;
        }
        Files.write(file, signedPages(input));
        rebuilt = false;
        try (IndexFiles files = IndexFiles.open(dir, this, disk)) {
            // The store trusts no file that does not end where its snapshot does.
            if (!files.hasSealAt(LOG_END)) {
                return false;
            }
            if ((input[0] & 1) == 1) {
                files.keepHot(0);
            }
            search(files);
            return !rebuilt;
        }
    }

    private void search(IndexFiles files) throws IOException {
        MemoryIndex memory = new MemoryIndex(LOG_END);
        ConsumeQueue index = new ConsumeQueue(memory, files);
        long endOffset = BATCHES / QUEUES.length * (long) MESSAGES;
        for (long queue : QUEUES) {
            memory.restore(queue, endOffset);
            for (long offset = 0; offset < endOffset; offset += 4) {
                check(index.lookup(queue, offset, 0, found), offset);
                check(index.lookupCold(queue, offset, 1, found), offset);
            }
            require(index.offsetAtCold(queue, LOG_END / 2) >= 0, "an offset is negative");
            if (index.lookupTimestampCold(queue, 4, Long.MIN_VALUE, found)) {
                require(found.nextOffset() > 4, "a search by timestamp goes back");
                checkBatches();
            }
            index.timestampCeilingCold(queue, 0);
        }
        long position = index.sampleBeforeTimeCold(5_000);
        require(position >= 0 && position < LOG_END, "a time lies outside the file");
        index.timeAtCold(LOG_END / 2);
    }

    /** A reader allocates by these lengths, and goes round until these offsets advance. */
    private void check(Lookup result, long offset) {
        if (result != Lookup.FOUND) {
            return;
        }
        require(found.size() > 0, "nothing was found");
        require(found.baseOffset(0) <= offset && offset - found.baseOffset(0) < found.count(0), "another offset");
        checkBatches();
    }

    private void checkBatches() {
        for (int i = 0; i < found.size(); i++) {
            require(found.count(i) > 0 && found.length(i) > 0, "a batch is empty");
            require(found.position(i) >= 0 && found.position(i) <= LOG_END - found.length(i), "a batch lies outside");
        }
    }

    private static byte[] signedPages(byte[] input) {
        ByteBuffer pages = ByteBuffer.allocate(MAX_PAGES * PAGE_BYTES);
        int count = 0;
        for (int at = 1; at < input.length && count < MAX_PAGES; count++) {
            int bytes = Math.min(Math.min(input[at++] & 0x7F, PAGE_ROWS) * ROW_BYTES, input.length - at);
            int start = count * PAGE_BYTES;
            int crcAt = start + PAGE_BYTES - Integer.BYTES;
            pages.put(start, input, at, bytes);
            int place = Long.hashCode(pages.getLong(END_POSITION)) ^ (count * 0x9E3779B9);
            pages.putInt(crcAt, Samples.crc(pages, start, crcAt) ^ place);
            at += bytes;
        }
        return Samples.join(pages.limit(count * PAGE_BYTES));
    }

    private static byte[] withoutPadding(int mapped, byte[] pages) {
        ByteArrayOutputStream input = new ByteArrayOutputStream();
        input.write(mapped);
        for (int start = 0; start < pages.length; start += PAGE_BYTES) {
            int used = PAGE_ROWS * ROW_BYTES;
            while (pages[start + used - 1] == 0) {
                used--;
            }
            int rows = Math.ceilDiv(used, ROW_BYTES);
            input.write(rows);
            input.write(pages, start, rows * ROW_BYTES);
        }
        return input.toByteArray();
    }
}
