package io.keelmq.store.log;

import java.nio.file.Path;

/** A segment holds the positions from {@code start} up to {@code end}; the rest of its file is zeros. */
public record SegmentInfo(long start, long end, long fileBytes, Path file) {}
