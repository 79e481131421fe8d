package io.keelmq.broker.core.fetch;

import io.keelmq.broker.core.fetch.Cursor.State;
import io.keelmq.broker.core.fetch.FetchOptions.Mode;
import io.keelmq.broker.core.fetch.StopCause.Reason;
import io.keelmq.broker.core.fetch.cold.ColdPlan;
import io.keelmq.broker.core.fetch.cold.ColdPlan.Finding;
import io.keelmq.broker.core.fetch.cold.ColdRead;
import io.keelmq.broker.core.fetch.cold.ColdSource;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.RecordIterator;
import io.keelmq.proto.wire.Limits;
import io.netty.buffer.ByteBuf;
import io.netty.util.ReferenceCounted;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Serves the cursors of one connection whose data is not in memory. It has them planned together, streams the plan, and
 * hands them back to the ready line, where each is judged afresh.
 *
 * <p>A session has one of these for replays and one for recent data that happens not to be resident, so that the second
 * never waits behind the first.
 */
final class ColdFetch {
    /** Newcomers cut a plan short, but only once it has run this many times as long as it took to make. */
    private static final int RUN_TO_PLANNING_RATIO = 4;
    /** A client that takes nothing for this long gets no memory kept for it. */
    private static final int IDLE_TICKS = 10;

    private final ColdSource source;
    private final ColdTasks tasks;
    private final Cursors cursors;
    private final ReplicaSelector selector;
    private final Subscriber subscriber;
    private final boolean replays;

    private final List<Cursor> waiting = new ArrayList<>();
    private Cursor[] planned = {};
    private long ticket;
    private boolean planning;
    private @Nullable ColdStream stream;
    private long replanAfterNanos;
    private boolean hasLiveCursors;
    private int idleTicks;
    private long damagedPosition = ColdPlan.NONE;
    private String damage = "";

    ColdFetch(ColdSource source, ColdTasks tasks, Cursors cursors, ReplicaSelector selector, boolean replays) {
        this.source = source;
        this.tasks = tasks;
        this.cursors = cursors;
        this.selector = selector;
        this.subscriber = cursors.subscriber;
        this.replays = replays;
    }

    void add(Cursor cursor) {
        if (waiting.isEmpty()) {
            // Those still in line may be cold too, and one pass over the log should serve them all.
            ticket = cursors.ticket();
        }
        cursor.state = State.AWAY;
        waiting.add(cursor);
    }

    int waitingCount() {
        return waiting.size();
    }

    boolean isActive() {
        return stream != null;
    }

    /** Sends one delivery if one has been read, and says whether it had. */
    boolean deliver() {
        if (stream == null || !stream.hasBatches()) {
            return false;
        }
        stream.deliver();
        idleTicks = 0;
        return true;
    }

    boolean canDeliver() {
        return stream != null && stream.hasBatches();
    }

    /** Ends a plan that is done, and starts whatever disk work is due. */
    void advance() {
        if (stream != null) {
            boolean outdated = (!waiting.isEmpty() || stream.wasteful) && System.nanoTime() - replanAfterNanos > 0;
            if (!outdated && subscriber.credit() > 0) {
                stream.readAhead();
            }
            if (stream.failure != null || (stream.reads.isEmpty() && (outdated || !stream.plan.hasMore()))) {
                end(stream);
            }
        }
        if (stream == null && !planning && !waiting.isEmpty() && cursors.hasServed(ticket)) {
            plan();
        }
    }

    void tick() {
        if (stream == null) {
            return;
        }
        idleTicks = subscriber.hasRoom() ? 0 : idleTicks + 1;
        if (idleTicks > IDLE_TICKS) {
            end(stream);
        } else if (hasLiveCursors && selector.hasSlaveFor(stream.plan.nextPosition())) {
            // These may be here only because there was no slave to go to.
            replanAfterNanos = System.nanoTime();
            stream.wasteful = true;
        }
    }

    void forgetDropped() {
        waiting.removeIf(Cursor::isDropped);
    }

    void close() {
        waiting.clear();
        if (stream != null) {
            stream.close();
            stream = null;
        }
    }

    private void plan() {
        forgetDropped();
        if (waiting.isEmpty()) {
            return;
        }
        planned = waiting.toArray(Cursor[]::new);
        waiting.clear();
        planning = true;

        long startNanos = System.nanoTime();
        tasks.whenDone(
                source.plan(planned, replays, damagedPosition),
                plan -> onPlanned(plan, startNanos),
                this::onPlanningFailed);
    }

    private void onPlanned(ColdPlan plan, long startNanos) {
        planning = false;
        long nowNanos = System.nanoTime();
        replanAfterNanos = nowNanos + RUN_TO_PLANNING_RATIO * (nowNanos - startNanos);
        hasLiveCursors = false;
        boolean holds = true;
        for (int i = 0; i < planned.length; i++) {
            if (!planned[i].isDropped()) {
                holds &= admit(planned[i], plan.findings[i], plan);
            }
        }
        damagedPosition = ColdPlan.NONE;
        if (holds) {
            stream = new ColdStream(plan);
        } else {
            release();
        }
    }

    /** False if the plan holds batches that this cursor must not be read for after all. */
    private boolean admit(Cursor cursor, Finding finding, ColdPlan plan) {
        switch (finding) {
            case Finding.Nothing _ -> {}
            case Finding.Damaged found ->
                cursors.stop(cursor, StopCause.of(Reason.DAMAGED, Objects.requireNonNullElse(found.reason(), damage)));
            case Finding.Expired expired -> {
                if (cursor.options.isForMaster()) {
                    StopCause cause = expired.missing().lost() ? StopCause.LOST : StopCause.EXPIRED;
                    cursors.stop(cursor, cause, expired.missing().resumeOffset(), 0);
                } else {
                    cursors.stop(cursor, StopCause.ASK_THE_MASTER);
                }
                return true;
            }
            case Finding.Batches batches -> {
                cursor.floor = batches.firstPosition();
                cursor.plan = plan;
                hasLiveCursors |= cursor.options.mode() == Mode.LIVE;
                selector.movesAt(cursor, cursor.floor);
            }
        }
        return !cursor.isDropped();
    }

    private void onPlanningFailed(Throwable failure) {
        planning = false;
        tasks.onIndexFailure(List.of(planned), failure);
    }

    private void end(ColdStream ended) {
        ColdRead.Result failure = ended.failure;
        if (failure != null && failure.damage() != null) {
            // A bad batch cannot be trusted to name its queue, so the next plan finds that in the index.
            damagedPosition = failure.failedAt();
            damage = Objects.requireNonNull(failure.damage());
        } else if (failure != null && failure.isOutage()) {
            // Their client asks again, here or elsewhere, and the other cursors get their turn meanwhile.
            Arrays.stream(planned)
                    .filter(cursor -> cursor.plan == ended.plan && !cursor.isDropped())
                    .forEach(cursor -> cursors.stop(cursor, StopCause.NO_ARCHIVE));
        } else if (failure == null && ended.reads.isEmpty() && !ended.plan.hasMore()) {
            skipFiltered(ended.plan);
        }
        ended.close();
        stream = null;
        idleTicks = 0;
        release();
    }

    /** Moves cursors past the batches that their filters left out of a plan, now that all the rest was delivered. */
    private void skipFiltered(ColdPlan plan) {
        int skips = 0;
        for (int i = 0; i < planned.length; i++) {
            Cursor cursor = planned[i];
            if (cursor.plan == plan
                    && plan.findings[i] instanceof Finding.Batches seen
                    && seen.lastPosition() < plan.horizon
                    && seen.endOffset() >= cursor.offset) {
                cursor.floor = seen.lastPosition();
                if (seen.endOffset() > cursor.offset) {
                    cursor.offset = seen.endOffset();
                    subscriber.skipped(cursor.queue, cursor.offset);
                    skips++;
                }
            }
            if (skips == Limits.MAX_QUEUES_PER_REQUEST || (skips > 0 && i == planned.length - 1)) {
                subscriber.deliver(List.of(), 0, () -> {});
                skips = 0;
            }
        }
    }

    private void release() {
        for (Cursor cursor : planned) {
            cursors.makeReady(cursor);
        }
        planned = new Cursor[0];
        ticket = cursors.ticket();
    }

    /** Carries out one plan: a few reads ahead on the cold pool, and their batches to the client in order. */
    private final class ColdStream {
        private static final int READS_AHEAD = 3;
        private static final int READ_BYTES = 1024 * 1024;

        private static final int FRUGAL_READ_BYTES = 64 * 1024;

        private final ColdPlan plan;
        private final ArrayDeque<ColdSource.Started> reads = new ArrayDeque<>(READS_AHEAD);
        /** The read that could not be completed, once everything before it has been delivered. */
        private ColdRead.@Nullable Result failure;

        /** Whether much of what the plan reads should no longer be read here. */
        private boolean wasteful;

        ColdStream(ColdPlan plan) {
            this.plan = plan;
        }

        boolean hasBatches() {
            return failure == null
                    && !reads.isEmpty()
                    && reads.getFirst().result().state() == Future.State.SUCCESS;
        }

        void readAhead() {
            while (failure == null && reads.size() < READS_AHEAD && plan.hasMore()) {
                if (!source.isMemorySpent()) {
                    startRead(READ_BYTES);
                } else if (reads.isEmpty() && subscriber.hasRoom()) {
                    startRead(FRUGAL_READ_BYTES);
                } else {
                    return;
                }
            }
        }

        /** Sends as much of the oldest read as the credit allows, leaving out queues that have since been dropped. */
        void deliver() {
            ColdSource.Started read = reads.getFirst();
            ColdRead.Result result = read.result().resultNow();
            ByteBuf batches = result.batches();
            ByteBuffer records = batches.nioBuffer().slice();
            List<ReferenceCounted> pieces = new ArrayList<>();
            int bodyBytes = 0;
            int runStart = 0;
            RecordIterator batch = new RecordIterator(records);
            while (batch.next() && bodyBytes < subscriber.credit()) {
                int at = batch.at();
                Cursor cursor = cursors.get(BatchRecord.queueId(records, at));
                if (cursor != null && cursor.plan == plan) {
                    cursor.offset = BatchRecord.baseOffset(records, at) + BatchRecord.messageCount(records, at);
                    bodyBytes += batch.length();
                    plan.abortedIn(records, at).forEach(range -> subscriber.aborted(cursor.queue, range));
                } else {
                    addSlice(pieces, batches, runStart, at);
                    runStart = at + batch.length();
                }
            }
            int at = batch.at();
            addSlice(pieces, batches, runStart, at);
            batches.skipBytes(at);
            wasteful |= bodyBytes < at / 2;
            int freedBytes = batches.isReadable() ? 0 : retire(result);
            if (bodyBytes == 0) {
                source.giveBack(freedBytes);
                return;
            }
            cursors.metrics.coldBytes.increment(bodyBytes);
            cursors.metrics.fallbackBytes.increment(read.fallback() ? bodyBytes : 0);
            subscriber.deliver(pieces, bodyBytes, () -> source.giveBack(freedBytes));
        }

        /** Frees each read as soon as it has finished. */
        @SuppressWarnings("FutureReturnValueIgnored")
        void close() {
            for (ColdSource.Started read : reads) {
                read.result()
                        .thenAccept(result -> result.batches().release())
                        .whenComplete((_, _) -> source.giveBack(read.bufferBytes()));
            }
            reads.clear();
        }

        private void startRead(int enoughBytes) {
            reads.add(source.read(plan, enoughBytes, tasks.channel.alloc()));
            tasks.whenDone(reads.getLast().result(), _ -> {}, tasks.onFailure);
        }

        /** Lets go of the oldest read, and returns the memory that is freed once its last slice has left. */
        private int retire(ColdRead.Result result) {
            result.batches().release();
            failure = result.failedAt() < 0 ? null : result;
            return reads.removeFirst().bufferBytes();
        }

        private static void addSlice(List<ReferenceCounted> pieces, ByteBuf batches, int from, int to) {
            if (to > from) {
                pieces.add(batches.retainedSlice(batches.readerIndex() + from, to - from));
            }
        }
    }
}
