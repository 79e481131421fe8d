package io.keelmq.store.offline;

/** Told every few megabytes, and at the end, how far a pass over the log has come. */
public interface Progress {
    Progress NONE = (doneBytes, totalBytes) -> {};

    void report(long doneBytes, long totalBytes);
}
