package io.keelmq.broker.core.timer;

import io.keelmq.broker.core.log.StateMachine;
import io.keelmq.proto.batch.LogRecord;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;

/**
 * The little that the log thread knows of timers, which does not grow with their number: which entries the index has yet
 * to read, and whether a {@link Decision} still holds. Any thread may ask.
 *
 * <p>A master decides by an index that has read the log up to some position. The decision is appended only if nothing
 * from there on has ended any timer, or has brought one that might replace this one. So it is as if it had been made at the
 * log's end, and each timer ends once.
 *
 * <pre>
 * 192  timers  int64 position of the last entry with a timer or a mark; in snapshots only
 * </pre>
 */
public final class Timers implements StateMachine {
    public static final int FORMAT_LEVEL = 2;
    public static final long NONE = Long.MAX_VALUE;

    private static final int LAST_ENTRY = 192;
    private static final int MAX_UNREAD_ENTRIES = 1 << 16;
    private static final int ID_SLOTS = 1 << 16;

    private static final class Unread {
        final long position;
        int timers;

        Unread(long position) {
            this.position = position;
        }
    }

    /** Every entry from {@link #listedFrom} on that has a timer or a mark. */
    private final Deque<Unread> unread = new ArrayDeque<>();

    private long listedFrom;
    private int unreadTimers;
    private long lastEntry = -1;
    private long lastMark = -1;

    /** By the hash of an id, the end of the range of positions at which an entry has had a timer with it. */
    private long[] usedBefore = {};

    private long neededFrom;
    private long generation;
    private Runnable listener = () -> {};

    /** The listener runs on the log thread for each entry with a timer or a mark. */
    public synchronized void onEntry(Runnable wake) {
        listener = wake;
    }

    /** The position of the last entry with a timer or a mark, or -1 if this log has never had one. */
    public synchronized long lastEntry() {
        return lastEntry;
    }

    /** Changes whenever the state is derived afresh, as after a cut. */
    public synchronized long generation() {
        return generation;
    }

    /** How many new timers the index has yet to read. */
    public synchronized int backlog() {
        return unreadTimers;
    }

    /** For an index that has read up to a position: where it should read on, or {@link #NONE}. */
    public synchronized long nextEntry(long position) {
        while (!unread.isEmpty() && unread.getFirst().position < position) {
            forgetFirst();
        }
        if (position > lastEntry) {
            return NONE;
        }
        return position < listedFrom ? position : unread.getFirst().position;
    }

    /** Whether a decision may be appended now, if the index had read up to this position when it was made. */
    public synchronized boolean allows(Decision decision, long indexedTo) {
        return lastMark < indexedTo
                && !(decision.message() instanceof TimerRecord message
                        && !message.schedule().id().isEmpty()
                        && usedBefore.length > 0
                        && usedBefore[slotOf(message)] > indexedTo);
    }

    /** Lets the log before a position go. Whatever made it unneeded must be on every in-sync replica's disk. */
    public synchronized void releaseBefore(long position) {
        neededFrom = position;
    }

    @Override
    public synchronized long oldestNeededPosition() {
        return lastEntry < 0 ? NONE : neededFrom;
    }

    @Override
    public List<RecordType> recordTypes() {
        return List.of(
                new RecordType(TimerRecord.TYPE, FORMAT_LEVEL),
                new RecordType(Decision.MARK, FORMAT_LEVEL),
                new RecordType(LAST_ENTRY, FORMAT_LEVEL));
    }

    @Override
    public synchronized void apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        if (type == LAST_ENTRY) {
            lastEntry = payload.getLong();
            lastMark = lastEntry;
            listedFrom = lastEntry + 1;
            return;
        }
        if (unread.isEmpty() || entryPosition != lastEntry) {
            lastEntry = entryPosition;
            unread.add(new Unread(entryPosition));
            if (unread.size() > MAX_UNREAD_ENTRIES) {
                forgetFirst();
            }
            listener.run();
        }
        if (type == Decision.MARK) {
            lastMark = entryPosition;
            return;
        }
        unread.getLast().timers++;
        unreadTimers++;
        TimerRecord timer = TimerRecord.read(payload);
        if (!timer.schedule().id().isEmpty()) {
            usedBefore = usedBefore.length == 0 ? new long[ID_SLOTS] : usedBefore;
            usedBefore[slotOf(timer)] = entryPosition + 1;
        }
    }

    @Override
    public synchronized void snapshot(Consumer<ByteBuffer> records) {
        if (lastEntry >= 0) {
            records.accept(LogRecord.allocate(LAST_ENTRY, true, Long.BYTES)
                    .putLong(lastEntry)
                    .flip());
        }
    }

    @Override
    public synchronized void clear() {
        unread.clear();
        listedFrom = 0;
        unreadTimers = 0;
        lastEntry = -1;
        lastMark = -1;
        usedBefore = new long[0];
        neededFrom = 0;
        generation++;
    }

    private void forgetFirst() {
        Unread first = unread.removeFirst();
        unreadTimers -= first.timers;
        listedFrom = first.position + 1;
    }

    private static int slotOf(TimerRecord timer) {
        return Math.floorMod(31 * timer.schedule().id().hashCode() + timer.topicId(), ID_SLOTS);
    }
}
