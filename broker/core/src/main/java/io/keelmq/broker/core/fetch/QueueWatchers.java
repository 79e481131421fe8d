package io.keelmq.broker.core.fetch;

import io.keelmq.proto.wire.QueueMap;
import io.netty.channel.EventLoop;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The cursors of one event loop, by queue. It turns "these queues gained batches" into one wake-up for all of them. */
final class QueueWatchers {
    /** Past this many unseen queues, it is cheaper to look at every cursor. */
    private static final int MAX_NEWS = 1 << 19;

    private final EventLoop eventLoop;

    private final QueueMap<Cursor> watchers = new QueueMap<>();
    private final List<Cursor.Owner> woken = new ArrayList<>();
    private long[] spareNews = new long[64];

    /** Written before a new cursor's first lookup and read after a commit, so one of the two sees the batch. */
    private volatile int cursorCount;

    // Shared with the log thread, under this object's lock.
    private long[] news = new long[64];
    private int newsCount;
    private boolean overflowed;
    private boolean wakeUpPending;

    QueueWatchers(EventLoop eventLoop) {
        this.eventLoop = eventLoop;
    }

    int cursorCount() {
        return cursorCount;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // Only the event loop writes it.
    void watch(Cursor cursor) {
        assert eventLoop.inEventLoop();
        cursor.sibling = watchers.put(cursor.queue, cursor);
        cursorCount++;
    }

    @SuppressWarnings({"NonAtomicVolatileUpdate", "ReferenceEquality"})
    void forget(Cursor cursor) {
        Cursor before = watchers.get(cursor.queue);
        if (before != cursor) {
            while (before != null && before.sibling != cursor) {
                before = before.sibling;
            }
            if (before != null) {
                before.sibling = cursor.sibling;
            }
        } else if (cursor.sibling != null) {
            watchers.put(cursor.queue, cursor.sibling);
        } else {
            watchers.remove(cursor.queue);
        }
        cursor.sibling = null;
        cursorCount--;
    }

    /** From the log thread. */
    void announce(long[] queues, int count) {
        if (cursorCount == 0 || eventLoop.isShuttingDown()) {
            return;
        }
        synchronized (this) {
            if (newsCount + count > MAX_NEWS) {
                overflowed = true;
            } else {
                if (newsCount + count > news.length) {
                    news = Arrays.copyOf(news, 2 * (newsCount + count));
                }
                System.arraycopy(queues, 0, news, newsCount, count);
                newsCount += count;
            }
            if (wakeUpPending) {
                return;
            }
            wakeUpPending = true;
        }
        eventLoop.execute(this::wakeUp);
    }

    private void wakeUp() {
        long[] queues;
        int count;
        boolean everyQueue;
        synchronized (this) {
            queues = news;
            count = newsCount;
            everyQueue = overflowed;
            news = spareNews;
            newsCount = 0;
            overflowed = false;
            wakeUpPending = false;
        }
        spareNews = queues;
        for (int i = 0; i < count; i++) {
            wake(queues[i]);
        }
        if (everyQueue) {
            watchers.values().forEach(cursor -> wake(cursor.queue));
        }
        for (Cursor.Owner owner : woken) {
            owner.isOwedTurn = false;
            owner.takeTurn();
        }
        woken.clear();
    }

    private void wake(long queue) {
        for (Cursor cursor = watchers.get(queue); cursor != null; cursor = cursor.sibling) {
            if (cursor.state == Cursor.State.IDLE) {
                cursor.owner.wake(cursor);
                if (!cursor.owner.isOwedTurn) {
                    cursor.owner.isOwedTurn = true;
                    woken.add(cursor.owner);
                }
            }
        }
    }
}
