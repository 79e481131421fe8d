package io.keelmq.broker.read;

import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.data.Delivery;
import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCounted;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Carries out one plan: a few reads ahead on the cold pool, and their batches to the client in order. */
final class ColdStream {
    private static final int READS_AHEAD = 3;
    private static final int READ_BYTES = 1024 * 1024;
    /** Under a rate limit there is time to spare, and short bursts disturb live traffic less. */
    private static final int THROTTLED_READ_BYTES = 128 * 1024;

    private static final int FRUGAL_READ_BYTES = 64 * 1024;

    private static final class Pending {
        final int bufferBytes;
        final boolean fallback;
        ColdRead.@Nullable Result result;

        Pending(int bufferBytes, boolean fallback) {
            this.bufferBytes = bufferBytes;
            this.fallback = fallback;
        }
    }

    private final ReadPath path;
    private final ReadSession session;
    private final ColdPlan plan;
    private final ArrayDeque<Pending> reads = new ArrayDeque<>(READS_AHEAD);
    private ColdRead.@Nullable Result failure;
    private boolean wasteful;
    private boolean closed;

    ColdStream(ReadPath path, ReadSession session, ColdPlan plan) {
        this.path = path;
        this.session = session;
        this.plan = plan;
    }

    ColdPlan plan() {
        return plan;
    }

    boolean hasBatches() {
        return failure == null && !reads.isEmpty() && reads.getFirst().result != null;
    }

    boolean isDrained() {
        return reads.isEmpty();
    }

    boolean hasFailed() {
        return failure != null;
    }

    /** The read that could not be completed, once everything before it has been delivered. */
    ColdRead.@Nullable Result failure() {
        return failure;
    }

    /** Whether much of what the plan reads should no longer be read here. */
    boolean isWasteful() {
        return wasteful;
    }

    void markWasteful() {
        wasteful = true;
    }

    void readAhead(Outbox outbox) {
        while (failure == null && reads.size() < READS_AHEAD && plan.hasMore()) {
            if (!path.budget().isSpent()) {
                startRead(READ_BYTES);
            } else if (reads.isEmpty() && outbox.hasRoom()) {
                startRead(FRUGAL_READ_BYTES);
            } else {
                return;
            }
        }
    }

    /** Sends as much of the oldest read as the credit allows, leaving out queues that have since been dropped. */
    void deliver(Cursors cursors, Outbox outbox) {
        Pending pending = reads.getFirst();
        ColdRead.Result result = Objects.requireNonNull(pending.result);
        ByteBuf batches = result.batches();
        ByteBuffer records = batches.nioBuffer().slice();
        List<ReferenceCounted> pieces = new ArrayList<>();
        int bodyBytes = 0;
        int runStart = 0;
        int at = 0;
        while (at < records.limit() && bodyBytes < outbox.credit()) {
            int length = LogRecord.length(records, at);
            Cursor cursor = cursors.get(BatchRecord.queueId(records, at));
            if (cursor != null && cursor.plan == plan) {
                cursor.offset = BatchRecord.baseOffset(records, at) + BatchRecord.messageCount(records, at);
                bodyBytes += length;
            } else {
                addSlice(pieces, batches, runStart, at);
                runStart = at + length;
            }
            at += length;
        }
        addSlice(pieces, batches, runStart, at);
        batches.skipBytes(at);
        wasteful |= bodyBytes < at / 2;
        int freedBytes = batches.isReadable() ? 0 : retire(pending, result);
        if (bodyBytes == 0) {
            path.budget().giveBack(freedBytes);
            return;
        }
        path.metrics().coldBytes.increment(bodyBytes);
        path.metrics().fallbackBytes.increment(pending.fallback ? bodyBytes : 0);
        outbox.deliver(
                Delivery.getDefaultInstance(),
                pieces,
                bodyBytes,
                () -> path.budget().giveBack(freedBytes));
    }

    void close() {
        closed = true;
        for (Pending pending : reads) {
            if (pending.result != null) {
                discard(pending, pending.result);
            }
        }
        reads.clear();
    }

    private void startRead(int enoughBytes) {
        boolean master = path.context().role() == ReadContext.Role.MASTER;
        Throttle throttle = master ? path.masterThrottle() : path.slaveThrottle();
        boolean replay = plan.nextPosition() < path.hotWindowStart();
        boolean throttled = replay && throttle.isLimited();
        ColdRead read = plan.nextRead(throttled ? Math.min(enoughBytes, THROTTLED_READ_BYTES) : enoughBytes);
        long delayNanos = throttled ? throttle.book(read.costBytes(), System.nanoTime()) : 0;
        Pending pending = new Pending(read.bufferBytes(), master && replay);
        reads.add(pending);
        path.budget().take(pending.bufferBytes);
        session.whenDone(
                path.pool().submitAfter(delayNanos, () -> read.run(path, session.allocator())),
                result -> onRead(pending, result),
                cause -> {
                    path.budget().giveBack(pending.bufferBytes);
                    session.fail(cause);
                });
    }

    private void onRead(Pending pending, ColdRead.Result result) {
        if (closed) {
            discard(pending, result);
        } else {
            pending.result = result;
        }
    }

    /** Lets go of the oldest read, and returns the memory that is freed once its last slice has left. */
    private int retire(Pending pending, ColdRead.Result result) {
        reads.removeFirst();
        result.batches().release();
        failure = result.failedAt() == ColdPlanner.NONE ? null : result;
        return pending.bufferBytes;
    }

    private void discard(Pending pending, ColdRead.Result result) {
        result.batches().release();
        path.budget().giveBack(pending.bufferBytes);
    }

    private static void addSlice(List<ReferenceCounted> pieces, ByteBuf batches, int from, int to) {
        if (to > from) {
            pieces.add(batches.retainedSlice(batches.readerIndex() + from, to - from));
        }
    }
}
