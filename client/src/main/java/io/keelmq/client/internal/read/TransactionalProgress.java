package io.keelmq.client.internal.read;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/** What transactions have done with the messages of a queue that a group member owns. Any thread. */
public final class TransactionalProgress {

    /**
     * What the consumer must act on.
     *
     * @param committedTo transactions have moved the group this far
     * @param uncommittedFrom the first message that one has taken and none has committed, or {@link #NONE}
     * @param hasAborted whether one has ended without committing
     */
    public record Standing(long committedTo, long uncommittedFrom, boolean hasAborted) {}

    /** A transaction that may have moved the group to an offset, and the way to settle whether it has. */
    private record Doubt(long next, BooleanSupplier hasCommitted) {}

    public static final long NONE = Long.MAX_VALUE;

    public final long queueId;
    public final String shard;
    public final long groupId;
    public final long token;

    private final LongSupplier done;
    private final Runnable onEnd;

    // These two outlast a reset.
    private final List<Doubt> doubts = new CopyOnWriteArrayList<>();
    private long everCommittedTo;

    private long committedTo;
    private long uncommittedFrom = NONE;
    private long takenTo;
    private boolean hasAborted;
    private long resets;

    /**
     * The listener runs after each transaction's end, and must not block.
     *
     * @param done how far the consumer commits by itself
     */
    public TransactionalProgress(
            long queueId, String shard, long groupId, long token, LongSupplier done, Runnable onEnd) {
        this.queueId = queueId;
        this.shard = shard;
        this.groupId = groupId;
        this.token = token;
        this.done = done;
        this.onEnd = onEnd;
    }

    /** A transaction has named the message at this offset. */
    public synchronized void take(long offset) {
        uncommittedFrom = Math.min(uncommittedFrom, offset);
        takenTo = Math.max(takenTo, offset + 1);
    }

    /** Whether a transaction that starts here would pass over no message whose own has yet to commit. */
    public synchronized boolean isNext(long offset) {
        return offset == uncommittedFrom;
    }

    /** A transaction may commit only if this is what it was when it first named the queue. */
    public synchronized long resets() {
        return resets;
    }

    /** The first message that no commit is known to cover. A transaction consumes from there, whichever it names. */
    public synchronized long uncoveredFrom() {
        return Math.max(everCommittedTo, done.getAsLong());
    }

    /** Notes a transaction up to an offset whose outcome is unknown. It counts as aborted until it is settled. */
    public void doubt(long next, BooleanSupplier hasCommitted) {
        doubts.add(new Doubt(next, hasCommitted));
    }

    /** Whether such a transaction has consumed a message after all. It asks the brokers, and throws if none answers. */
    public boolean settlesAsConsumed(long offset) {
        return doubts.stream().anyMatch(doubt -> doubt.next > offset && doubt.hasCommitted.getAsBoolean());
    }

    /** The group stands at this offset now. */
    public void committed(long next) {
        synchronized (this) {
            committedTo = Math.max(committedTo, next);
            everCommittedTo = Math.max(everCommittedTo, next);
            doubts.removeIf(doubt -> doubt.next <= next);
            uncommittedFrom = next >= takenTo ? NONE : Math.max(uncommittedFrom, next);
        }
        onEnd.run();
    }

    public void aborted() {
        synchronized (this) {
            // One from before a reset has nothing to go back to.
            hasAborted = takenTo > 0;
        }
        onEnd.run();
    }

    /** The queue was cut at this offset, and no transaction so far has consumed the new messages from there on. */
    public synchronized void truncated(long offset) {
        committedTo = Math.min(committedTo, offset);
        everCommittedTo = Math.min(everCommittedTo, offset);
        takenTo = Math.min(takenTo, offset);
        uncommittedFrom = uncommittedFrom >= offset ? NONE : uncommittedFrom;
        doubts.removeIf(doubt -> doubt.next > offset);
    }

    public synchronized Standing standing() {
        return new Standing(committedTo, uncommittedFrom, hasAborted);
    }

    /** The consumer has acted on the standing, or has been moved. A transaction that is still open can no longer commit. */
    public synchronized Standing reset() {
        Standing before = standing();
        resets++;
        committedTo = 0;
        uncommittedFrom = NONE;
        takenTo = 0;
        hasAborted = false;
        return before;
    }
}
