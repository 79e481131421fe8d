package io.keelmq.broker.core.fetch;

import io.keelmq.broker.core.fetch.cold.ColdPlan;
import io.netty.util.ReferenceCounted;
import org.jspecify.annotations.Nullable;

/** A cursor that only its client moves, since that may ask for the same batches again. */
final class PullCursor extends Cursor {
    private static final FetchOptions EVERYTHING =
            new FetchOptions(FetchOptions.Mode.LIVE, 0, 0, Long.MAX_VALUE, _ -> false);

    /** As the client gave it. The cursor's own offset is greater where that lies in a hole. */
    long askedOffset;

    /** Where the last delivery ended, and a position at or before its last batch. */
    long deliveredOffset = -1;

    long deliveredPosition;

    /** Stands for it in the last cold read that was begun for it. */
    ColdPlan.@Nullable Reader wish;

    int limitBytes;

    /** The last of the client's full lists that named this queue. */
    int listing;

    /** What a cold read has found, until the next pull takes it. */
    @Nullable
    Pulled found;

    int foundBytes;

    /** With a finding that the offset is out of range: where the queue goes on after a hole, or -1 if the offset has expired. */
    long resumeOffset;

    private final boolean readsCommitted;

    PullCursor(Owner owner, long queue, long offset, boolean readsCommitted) {
        super(owner, queue, offset, EVERYTHING);
        askedOffset = offset;
        this.readsCommitted = readsCommitted;
    }

    @Override
    public boolean readsCommitted() {
        return readsCommitted;
    }

    void moveTo(long next) {
        floor = next == deliveredOffset ? deliveredPosition : 0;
        wish = null;
        askedOffset = next;
        offset = next;
        discardFound();
    }

    void discardFound() {
        if (found != null) {
            found.batches().forEach(ReferenceCounted::release);
            found = null;
            foundBytes = 0;
        }
    }
}
