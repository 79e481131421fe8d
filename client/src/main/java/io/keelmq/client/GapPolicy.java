package io.keelmq.client;

/** What to do at a {@link Gap}. */
public enum GapPolicy {
    /** Log a warning, tell the gap listener, and go on at {@link Gap#resumeOffset()}. */
    SKIP,
    /**
     * Go no further in that queue. Each poll throws {@link GapException} until the queue is moved by a seek. With a
     * handler, the queue is reported as stuck until the group's offsets are reset.
     */
    STOP
}
