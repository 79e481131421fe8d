package io.keelmq.broker.core.retention;

import io.keelmq.broker.core.lookup.QueueWalk;
import java.io.IOException;
import org.agrona.collections.Long2LongHashMap;

/**
 * Finds where each queue of one topic must start to fit a size of its own. An estimate says when to look, and only an exact count
 * lets anything go.
 */
final class QueueSizes {
    /** A queue may pass its size by this share, so that each batch's row is counted a bounded number of times. */
    private static final double SLACK = 0.1;

    /** The first batch to keep. */
    record Start(long offset, long position) {
        static final Start ALL = new Start(0, 0);
    }

    final long bytes;

    private final Long2LongHashMap fittedAtEnd = new Long2LongHashMap(-1);

    QueueSizes(long bytes) {
        this.bytes = bytes;
    }

    /** It keeps the fewest of the newest batches that together have the size. */
    Start startOf(long queue, long start, long end, QueueWalk walk) throws IOException {
        if (fittedAtEnd.get(queue) == end || walk.bytesBetween(queue, start, end) <= bytes * (1 + SLACK)) {
            fittedAtEnd.put(queue, end);
            return Start.ALL;
        }
        Count count = new Count();
        count.surplus = -bytes;
        walk.from(queue, start, (_, length, endOffset) -> {
            count.surplus += length;
            return endOffset < end;
        });
        if (count.surplus <= 0) {
            fittedAtEnd.put(queue, end);
        }
        walk.from(queue, start, (position, length, endOffset) -> {
            count.surplus -= length;
            count.start = new Start(count.surplus >= 0 ? endOffset : count.start.offset, position);
            return count.surplus >= 0;
        });
        return count.start;
    }

    private static final class Count {
        long surplus;
        Start start = Start.ALL;
    }
}
