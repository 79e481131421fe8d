package io.keelmq.store.os;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** Asks the kernel, by {@code mincore}, how much of a file is in the page cache. Asking reads none of it. */
public final class Residency {
    private Residency() {}

    /** Whether this system can tell. */
    public static boolean isAvailable() {
        return NativeCalls.AVAILABLE;
    }

    /** The cached bytes among the pages that lie wholly within a range. The caller must own the file, or be root. */
    public static long residentBytes(Path file, long offset, long bytes) throws IOException {
        if (!isAvailable()) {
            throw new IOException("page-cache residency can be measured only on Linux");
        }
        long page = NativeCalls.PAGE_BYTES;
        try (FileChannel channel = FileChannel.open(file);
                Arena arena = Arena.ofConfined()) {
            long from = Math.ceilDiv(offset, page) * page;
            long to = (offset + Math.min(bytes, channel.size() - offset)) / page * page;
            if (to <= from) {
                return 0;
            }
            return page * NativeCalls.residentPages(channel.map(FileChannel.MapMode.READ_ONLY, from, to - from, arena));
        }
    }
}
