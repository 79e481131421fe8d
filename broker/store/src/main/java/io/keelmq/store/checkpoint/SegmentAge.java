package io.keelmq.store.checkpoint;

/**
 * What retention knows of a segment: where it starts, and the append times of its first and last batch. In a segment
 * with no batch, both times are its first entry's.
 */
public record SegmentAge(long start, boolean hasBatches, long oldestMillis, long newestMillis) {}
