package io.keelmq.replication;

/** The committed range that a connected slave can serve. */
public record Holding(String broker, long start, long end, boolean readOnly) {}
