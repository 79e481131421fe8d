package io.keelmq.cli.demo;

import io.keelmq.proto.config.Sizes;
import io.keelmq.store.log.LogCache;
import io.keelmq.store.os.Residency;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** The part of a broker's log that had left the hot window before the replay began. */
record ColdLog(Path directory, long hotStart) {
    /** A broker evicts in steps, so it may keep a little more than its hot window. */
    private static final long SLACK_BYTES = 4 * Sizes.MIB;

    private static final Duration PATIENCE = Duration.ofSeconds(5);

    long bytes() {
        return hotStart - SLACK_BYTES;
    }

    long cachedBytes() throws IOException {
        return Residency.isAvailable() ? LogCache.residentBytesBelow(directory, bytes()) : 0;
    }

    /** Gives the broker time to flush this part and let go of it, and returns how much is still cached. */
    long awaitEviction() throws IOException {
        long startNanos = System.nanoTime();
        while (cachedBytes() > 0 && System.nanoTime() - startNanos < PATIENCE.toNanos()) {
            LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
        }
        return cachedBytes();
    }
}
