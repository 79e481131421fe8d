package io.keelmq.store.log;

/** What the log tells its owner, from any thread. Neither method may block. */
public interface LogListener {
    /** The flushed position has moved, or a requested flush found nothing to do. */
    void onFlushed();

    /** A write or an fsync failed, so the disk's contents are unknown. The log takes no more; end the process. */
    void onFatal(Throwable cause);
}
