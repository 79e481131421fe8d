package io.keelmq.store.keys;

import io.keelmq.store.os.UncachedReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;

/**
 * The keys of one stretch of the log or one archive file. Every block ends with the CRC32C of its other bytes.
 *
 * <pre>
 * any number of runs, each sorted by hash:
 *   pages of 4 KiB  up to 204 of (int32 hash, int64 queue, int64 offset), and zeros
 *   fences          int32 first hash of each page, and zeros up to a whole number of pages
 * footer            int32 magic, int32 hash of the disk's id, int64 from, int64 to, int32 epoch,
 *                   int32 count and rows of each run, int32 count and ids of the skipped topics
 * int32             length of the footer
 * </pre>
 *
 * @param skipped the topics whose batches were passed over, since they had no index then
 */
record KeyFile(Path path, Stretch stretch, List<Run> runs, Set<Integer> skipped) {
    static final int PAGE_BYTES = 4096;
    static final int ROWS_PER_PAGE = (PAGE_BYTES - Integer.BYTES) / KeyRows.ROW_BYTES;

    /** "KQK" and the version. */
    private static final int MAGIC = 0x4B514B01;

    private static final int MAX_FOOTER_BYTES = 1 << 20;

    /** Positions of the log, and the epoch of their last entry. That entry names their whole history. */
    record Stretch(long from, long to, int epoch) {
        /** For an archive file's keys. */
        static final Stretch NONE = new Stretch(0, 0, 0);
    }

    /** It is compared by identity, since runs of different files may have the same place and size. */
    static final class Run {
        final long at;
        final int rows;

        Run(long at, int rows) {
            this.at = at;
            this.rows = rows;
        }

        int pages() {
            return Math.ceilDiv(rows, ROWS_PER_PAGE);
        }

        long pageAt(int page) {
            return at + (long) page * PAGE_BYTES;
        }

        int fenceBytes() {
            return Math.ceilDiv((pages() + 1) * Integer.BYTES, PAGE_BYTES) * PAGE_BYTES;
        }

        long end() {
            return pageAt(pages()) + fenceBytes();
        }
    }

    static KeyFile read(Path path, String diskId, UncachedReader disk) throws IOException {
        long end = Files.size(path) - Integer.BYTES;
        ByteBuffer length = ByteBuffer.allocate(Integer.BYTES);
        disk.read(path, Math.max(0, end), length);
        int bytes = length.getInt(0);
        if (bytes < 3 * Integer.BYTES || bytes > Math.min(end, MAX_FOOTER_BYTES)) {
            throw new IOException(path + " has no footer");
        }
        ByteBuffer footer = readBlock(path, end - bytes, bytes, disk);
        if (footer.getInt() != MAGIC || footer.getInt() != diskId.hashCode()) {
            throw new IOException(path + " is of another disk or release");
        }
        Stretch stretch = new Stretch(footer.getLong(), footer.getLong(), footer.getInt());
        List<Run> runs = new ArrayList<>();
        for (int count = footer.getInt(); count > 0; count--) {
            runs.add(new Run(runs.isEmpty() ? 0 : runs.getLast().end(), footer.getInt()));
        }
        Set<Integer> skipped = IntStream.range(0, footer.getInt())
                .mapToObj(_ -> footer.getInt())
                .collect(Collectors.toUnmodifiableSet());
        return new KeyFile(path, stretch, runs, skipped);
    }

    ByteBuffer footer(String diskId) {
        int bytes = 2 * Long.BYTES + (6 + runs.size() + skipped.size()) * Integer.BYTES;
        ByteBuffer footer = ByteBuffer.allocate(bytes + Integer.BYTES)
                .putInt(MAGIC)
                .putInt(diskId.hashCode())
                .putLong(stretch.from)
                .putLong(stretch.to)
                .putInt(stretch.epoch)
                .putInt(runs.size());
        runs.forEach(run -> footer.putInt(run.rows));
        footer.putInt(skipped.size());
        skipped.forEach(footer::putInt);
        seal(footer.slice(0, bytes));
        return footer.putInt(bytes, bytes).clear();
    }

    /** Whether it passed over a topic that has an index now. */
    boolean lacksAny(IntPredicate isIndexed) {
        return skipped.stream().anyMatch(isIndexed::test);
    }

    /** Puts a block's checksum at its end. */
    static void seal(ByteBuffer block) {
        block.putInt(block.limit() - Integer.BYTES, crc(block));
    }

    static ByteBuffer readBlock(Path path, long at, int bytes, UncachedReader disk) throws IOException {
        ByteBuffer block = ByteBuffer.allocate(bytes);
        disk.read(path, at, block);
        if (block.getInt(bytes - Integer.BYTES) != crc(block)) {
            throw new IOException(path + " fails its checksum at byte " + at);
        }
        return block.clear();
    }

    private static int crc(ByteBuffer block) {
        CRC32C crc = new CRC32C();
        crc.update(block.slice(0, block.limit() - Integer.BYTES));
        return (int) crc.getValue();
    }
}
