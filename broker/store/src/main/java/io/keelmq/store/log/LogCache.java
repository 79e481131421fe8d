package io.keelmq.store.log;

import io.keelmq.store.os.NativeCalls;
import io.keelmq.store.os.Residency;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;

/** A broker's log in the page cache, seen from any process and while the broker runs. It needs Linux. */
public final class LogCache {
    private LogCache() {}

    /** How many bytes of the log in a broker's directory are cached, among those below a position. */
    public static long residentBytesBelow(Path dir, long position) throws IOException {
        List<Path> files = new SegmentFiles(dir).list();
        long resident = 0;
        for (int i = 0; i < files.size(); i++) {
            long start = SegmentFiles.startOf(files.get(i));
            long end = i + 1 < files.size() ? Math.min(position, SegmentFiles.startOf(files.get(i + 1))) : position;
            resident += start < end ? residentBytes(files.get(i), end - start) : 0;
        }
        return resident;
    }

    /** Evicts all of the log that is neither mapped nor dirty. With the broker stopped, that is what a reboot does. */
    public static void evict(Path dir) throws IOException {
        for (Path file : new SegmentFiles(dir).list()) {
            NativeCalls.evict(file, 0, LogConfig.MAX_SEGMENT_BYTES);
        }
    }

    private static long residentBytes(Path file, long bytes) throws IOException {
        try {
            return Residency.residentBytes(file, 0, bytes);
        } catch (NoSuchFileException expired) {
            return 0;
        }
    }
}
