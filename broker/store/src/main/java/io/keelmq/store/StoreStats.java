package io.keelmq.store;

/**
 * Figures for metrics and status.
 *
 * @param coldIndexBytes how much has been read from index files that are not mapped
 * @param diskFull whether sends are refused for lack of space
 */
public record StoreStats(
        int queues,
        int segments,
        int indexFiles,
        long coldIndexBytes,
        long lockedBytes,
        long flushes,
        long freeDiskBytes,
        boolean diskFull) {}
