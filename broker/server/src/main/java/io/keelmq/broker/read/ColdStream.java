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
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Carries out one plan: a few reads ahead on the cold pool, and their batches to the client in order. */
final class ColdStream {
    private static final int READS_AHEAD = 3;
    private static final int READ_BYTES = 1024 * 1024;
    /** Under a rate limit there is time to spare, and short bursts disturb live traffic less. */
    private static final int THROTTLED_READ_BYTES = 128 * 1024;

    private static final class Pending {
        final boolean fallback;
        ColdRead.@Nullable Result result;

        Pending(boolean fallback) {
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

    void readAhead() {
        while (failure == null && reads.size() < READS_AHEAD && plan.hasMore()) {
            boolean master = path.context().role() == ReadContext.Role.MASTER;
            Throttle throttle = master ? path.masterThrottle() : path.slaveThrottle();
            boolean replay = plan.nextPosition() < path.hotWindowStart();
            boolean throttled = replay && throttle.isLimited();
            ColdRead read = plan.nextRead(throttled ? THROTTLED_READ_BYTES : READ_BYTES);
            long delayNanos = throttled ? throttle.book(read.costBytes(), System.nanoTime()) : 0;
            Pending pending = new Pending(master && replay);
            reads.add(pending);
            CompletableFuture<ColdRead.Result> result =
                    path.pool().submitAfter(delayNanos, () -> read.run(path, session.allocator()));
            session.whenDone(result, done -> onRead(pending, done), session::fail);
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
        if (!batches.isReadable()) {
            batches.release();
            reads.removeFirst();
            failure = result.failedAt() == ColdPlanner.NONE ? null : result;
        }
        if (bodyBytes > 0) {
            path.metrics().coldBytes.increment(bodyBytes);
            path.metrics().fallbackBytes.increment(pending.fallback ? bodyBytes : 0);
            outbox.deliver(Delivery.getDefaultInstance(), pieces, bodyBytes, List.of());
        }
    }

    void close() {
        closed = true;
        for (Pending pending : reads) {
            if (pending.result != null) {
                pending.result.batches().release();
            }
        }
        reads.clear();
    }

    private void onRead(Pending pending, ColdRead.Result result) {
        if (closed) {
            result.batches().release();
        } else {
            pending.result = result;
        }
    }

    private static void addSlice(List<ReferenceCounted> pieces, ByteBuf batches, int from, int to) {
        if (to > from) {
            pieces.add(batches.retainedSlice(batches.readerIndex() + from, to - from));
        }
    }
}
