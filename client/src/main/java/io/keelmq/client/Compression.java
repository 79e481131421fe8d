package io.keelmq.client;

/** How a producer compresses its batches. Brokers store them as they are, and consumers need no setting. */
public enum Compression {
    NONE,
    /** Cheap in CPU. */
    LZ4,
    /** Smaller than {@link #LZ4}, and slower. */
    ZSTD,
    /** About as small as {@link #ZSTD}, and much slower. Every Kafka client reads it with no further library. */
    GZIP,
    /** Much like {@link #LZ4}. */
    SNAPPY
}
