package io.keelmq.store.log;

/** How an entry gets into the page cache. Readers use the mapping either way. */
public enum AppendMode {
    /** Copied into the mapping, with no system call. */
    MAPPED,
    /** Written by one system call. */
    PWRITE
}
