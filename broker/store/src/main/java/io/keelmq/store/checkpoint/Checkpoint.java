package io.keelmq.store.checkpoint;

/** Where a whole checkpoint lies in the log. Once it is committed and flushed, all before {@code begin} may go. */
public record Checkpoint(long begin, long end) {
    /** A log that starts at position 0 needs none. */
    public static final Checkpoint NONE = new Checkpoint(0, 0);

    public long bytes() {
        return end - begin;
    }
}
