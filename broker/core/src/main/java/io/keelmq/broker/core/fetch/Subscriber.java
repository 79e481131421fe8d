package io.keelmq.broker.core.fetch;

import io.keelmq.broker.core.isolation.AbortedRanges;
import io.netty.util.ReferenceCounted;
import java.util.List;

/** Where a {@link FetchSession} sends what it reads. A protocol implements it, and frames it. Event loop only. */
public interface Subscriber {
    /** How many bytes the next delivery should hold. It may overdraw that by one batch. */
    long credit();

    /** Whether a delivery may be made now. Once that is true again, {@link FetchSession#scheduleTurn} is to follow. */
    boolean hasRoom();

    boolean hasUnsent();

    /** For how long the socket has failed to take the oldest delivery. */
    long stalledNanos(long nowNanos);

    /** A filter has moved a cursor past the last batch of its queue in the next delivery. */
    void skipped(long queue, long toOffset);

    /** The next delivery may hold batches of this transaction, which the client must pass over. */
    void aborted(long queue, AbortedRanges.Range range);

    /**
     * Takes over buffers and file regions that hold whole batch records. The kernel reads them by their addresses, so
     * what lies under them stays until {@code onGone} runs, when the last has left or failed.
     */
    void deliver(List<ReferenceCounted> pieces, int bodyBytes, Runnable onGone);

    /** A cursor was dropped. The client is told at the next {@link #flush}, after all that was delivered. */
    void stopped(StopCause cause, long queue, long offset, long lagBytes);

    void flush();
}
