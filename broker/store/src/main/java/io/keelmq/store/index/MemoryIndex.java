package io.keelmq.store.index;

import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.QueueId;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.LongConsumer;

/** The writing side of the ConsumeQueue: every queue's next offset, and the rows that no file holds yet. Log thread. */
public final class MemoryIndex {
    /** A topic's queues are an array, so a stray queue number must not size it. */
    private static final int MAX_QUEUE_NUMBER = (1 << 20) - 1;

    /** Offsets that a queue has passed over, which readers see once the position is committed. */
    private record Skip(long position, QueueTail queue, long nextOffset) {}

    /** A queue's new start, likewise. */
    private record Start(long position, QueueTail queue, long offset) {}

    final QueueTable queues = new QueueTable();
    final TimeSamples times = new TimeSamples();
    volatile Rows rows = Rows.EMPTY;
    volatile long committedPosition;

    private final Queue<Skip> skips = new ArrayDeque<>();
    private final Queue<Start> starts = new ArrayDeque<>();
    private volatile long startsMovedAt;
    private long endRow;
    private long committedRows;
    private long sealedRows;
    private long sealedPosition;

    /** An index of the log from {@code position} on. */
    public MemoryIndex(long position) {
        sealedPosition = position;
    }

    public static boolean canHold(long queueId) {
        return QueueId.queue(queueId) >= 0 && QueueId.queue(queueId) <= MAX_QUEUE_NUMBER;
    }

    /** Hands out offsets for a batch that is about to be appended, and returns the first. */
    public long takeOffsets(long queueId, int count) {
        QueueTail queue = queues.findOrAdd(queueId);
        queue.nextOffset += count;
        return queue.nextOffset - count;
    }

    /** Undoes {@link #takeOffsets} for a batch that was not appended after all. */
    public void returnOffsets(long queueId, int count) {
        queues.findOrAdd(queueId).nextOffset -= count;
    }

    public void addEntry(long position, long appendTime) {
        times.observe(position, appendTime);
    }

    /** Indexes the stamped batch record at {@code at}, which lies at {@code position} in the log. */
    public void addBatch(ByteBuffer buffer, int at, int length, long position) {
        Rows window = rows;
        if (!window.hasRoomFor(endRow)) {
            window = window.grown();
            rows = window;
        }
        QueueTail queue = queues.findOrAdd(BatchRecord.queueId(buffer, at));
        long baseOffset = BatchRecord.baseOffset(buffer, at);
        int count = BatchRecord.messageCount(buffer, at);
        long tagBits = BatchRecord.tagBits(buffer, at);
        window.append(
                endRow++,
                queue,
                baseOffset,
                position,
                tagBits,
                BatchList.packSize(length, count),
                BatchReader.greatestTimestampMillis(buffer, at));
        queue.nextOffset = baseOffset + count;
    }

    /** Learns of a queue from a snapshot or a checkpoint. */
    public void restore(long queueId, long nextOffset) {
        if (!canHold(queueId)) {
            throw new IllegalArgumentException("no topic has a " + QueueId.describe(queueId));
        }
        QueueTail queue = queues.findOrAdd(queueId);
        queue.nextOffset = nextOffset;
        if (queue.lastRow == QueueTail.NO_ROW) {
            queue.committedOffset = nextOffset;
        }
    }

    /** Has a queue pass over the offsets below one, as of the entry at a position. It never goes back. */
    public void skipTo(long queueId, long nextOffset, long position) {
        if (nextOffset > nextOffset(queueId) && canHold(queueId)) {
            QueueTail queue = queues.findOrAdd(queueId);
            queue.nextOffset = nextOffset;
            skips.add(new Skip(position, queue, nextOffset));
        }
    }

    /** Has a queue's messages below an offset expire, as of the entry at a position. It never goes back. */
    public void startAt(long queueId, long offset, long position) {
        if (queues.find(queueId) instanceof QueueTail queue && offset > queue.loggedStart) {
            queue.loggedStart = offset;
            starts.add(new Start(position, queue, offset));
        }
    }

    /** As {@link #restore}, for the start of a queue that is known. */
    public void restoreStart(long queueId, long offset) {
        if (queues.find(queueId) instanceof QueueTail queue) {
            queue.loggedStart = offset;
            queue.committedStart = offset;
        }
    }

    /** Visits the queues whose start is not 0. */
    public void forEachStart(NextOffsets visitor) {
        queues.forEach(queue -> {
            if (queue.loggedStart > 0) {
                visitor.accept(queue.queueId, queue.loggedStart);
            }
        });
    }

    /** It changes whenever readers are shown a new start. Any thread. */
    public long startsMovedAt() {
        return startsMovedAt;
    }

    public long nextOffset(long queueId) {
        return queues.find(queueId) instanceof QueueTail queue ? queue.nextOffset : 0;
    }

    public void deleteTopic(int topicId) {
        queues.removeTopic(topicId);
    }

    /** Shows readers the batches below {@code position}, and names each queue that gained some once. */
    public void commit(long position, LongConsumer touchedQueues) {
        Rows window = rows;
        long end = committedRows;
        while (end < endRow && window.position(end) < position) {
            end++;
        }
        for (long row = committedRows; row < end; row++) {
            long next = window.next(row);
            boolean isQueuesLast = next <= row || next >= end;
            if (isQueuesLast) {
                QueueTail queue = window.queue(row);
                queue.committedRow = row;
                queue.committedOffset = window.endOffset(row);
                touchedQueues.accept(queue.queueId);
            }
        }
        while (skips.peek() instanceof Skip skip && skip.position < position) {
            skips.remove();
            skip.queue.committedOffset = Math.max(skip.queue.committedOffset, skip.nextOffset);
            touchedQueues.accept(skip.queue.queueId);
        }
        while (starts.peek() instanceof Start start && start.position < position) {
            starts.remove().queue.committedStart = start.offset;
            startsMovedAt = start.position;
        }
        committedRows = end;
        committedPosition = Math.max(position, sealedPosition);
    }

    /** Freezes all that is not sealed, which ends at {@code position}. */
    public Cut cut(long position) {
        Cut cut = new Cut(sealedPosition, position, rows, sealedRows, endRow, times.copy(), queues.size());
        queues.forEach(cut::add);
        times.restart();
        return cut;
    }

    /** Frees a committed cut whose file is published, but for its newest rows, which tailing readers still want. */
    public void sealed(Cut cut, int keptRows) {
        sealedRows = cut.endRow;
        sealedPosition = cut.to;
        rows = rows.from(sealedRows - keptRows);
        times.dropBefore(cut.to);
    }

    public void forEachQueue(NextOffsets visitor) {
        queues.forEach(queue -> visitor.accept(queue.queueId, queue.nextOffset));
    }

    public int[] queueNumbers(int topicId) {
        return queues.queueNumbers(topicId);
    }

    public int[] topicIds() {
        return queues.topicIds();
    }

    /** Any thread. */
    public int queueCount() {
        return queues.size();
    }

    /** Batches and time samples that only memory holds. */
    public long unsealedRows() {
        return endRow - sealedRows + times.size();
    }

    public long sealedPosition() {
        return sealedPosition;
    }
}
