package io.keelmq.broker.read;

import io.keelmq.broker.read.ColdPlanner.Finding;
import io.keelmq.broker.read.Cursor.State;
import io.keelmq.broker.read.Stops.Cause;
import io.keelmq.proto.data.Delivery;
import io.keelmq.proto.data.QueuesStopped.Reason;
import io.keelmq.proto.data.Subscribe.Mode;
import io.keelmq.proto.wire.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Serves the cursors of one connection whose data is not in memory. It has them planned together, streams the plan, and
 * hands them back to the ready line, where each is judged afresh.
 *
 * <p>A session has one lane for replays and one for recent data that happens not to be resident, so that the second
 * never waits behind the first.
 */
final class ColdLane {
    /** Newcomers cut a plan short, but only once it has run this many times as long as it took to make. */
    private static final int RUN_TO_PLANNING_RATIO = 4;
    /** A client that takes nothing for this long gets no memory kept for it. */
    private static final int IDLE_TICKS = 10;

    private final ReadPath path;
    private final ReadSession session;
    private final Cursors cursors;
    private final Triage triage;
    private final Outbox outbox;
    private final boolean replays;

    private final List<Cursor> waiting = new ArrayList<>();
    private long ticket;
    private boolean planning;
    private @Nullable ColdStream stream;
    private long replanAfterNanos;
    private boolean hasLiveCursors;
    private int idleTicks;
    private long damagedPosition = ColdPlanner.NONE;
    private String damage = "";

    ColdLane(ReadPath path, ReadSession session, Cursors cursors, Triage triage, Outbox outbox, boolean replays) {
        this.path = path;
        this.session = session;
        this.cursors = cursors;
        this.triage = triage;
        this.outbox = outbox;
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
        stream.deliver(cursors, outbox);
        idleTicks = 0;
        return true;
    }

    boolean canDeliver() {
        return stream != null && stream.hasBatches();
    }

    /** Ends a plan that is done, and starts whatever disk work is due. */
    void advance() {
        if (stream != null) {
            boolean outdated = (!waiting.isEmpty() || stream.isWasteful()) && System.nanoTime() - replanAfterNanos > 0;
            if (!outdated && outbox.credit() > 0) {
                stream.readAhead(outbox);
            }
            if (stream.hasFailed()
                    || (stream.isDrained() && (outdated || !stream.plan().hasMore()))) {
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
        idleTicks = outbox.hasRoom() ? 0 : idleTicks + 1;
        if (idleTicks > IDLE_TICKS) {
            end(stream);
        } else if (hasLiveCursors
                && !path.context().slavesHolding(stream.plan().nextPosition()).isEmpty()) {
            // These may be here only because there was no slave to go to.
            replanAfterNanos = System.nanoTime();
            stream.markWasteful();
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
        Cursor[] planned = waiting.toArray(Cursor[]::new);
        waiting.clear();
        planning = true;
        long horizon = path.store().commitPosition();
        if (replays) {
            // Run a little into the hot window, or its moving edge would be chased with ever smaller plans.
            horizon = Math.min(horizon, path.hotWindowStart() + path.store().hotWindow() / 8 + 1);
        }
        long startNanos = System.nanoTime();
        session.whenDone(
                new ColdPlanner(path.store(), planned, horizon, damagedPosition).run(path.pool()),
                plan -> onPlanned(plan, startNanos),
                failure -> onPlanningFailed(planned, failure));
    }

    private void onPlanned(ColdPlan plan, long startNanos) {
        planning = false;
        long nowNanos = System.nanoTime();
        replanAfterNanos = nowNanos + RUN_TO_PLANNING_RATIO * (nowNanos - startNanos);
        hasLiveCursors = false;
        boolean holds = true;
        for (int i = 0; i < plan.cursors.length; i++) {
            if (!plan.cursors[i].isDropped()) {
                holds &= admit(plan.cursors[i], plan.findings[i], plan);
            }
        }
        damagedPosition = ColdPlanner.NONE;
        if (holds) {
            stream = new ColdStream(path, session, plan);
        } else {
            release(plan);
        }
    }

    /** False if the plan holds batches that this cursor must not be read for after all. */
    private boolean admit(Cursor cursor, Finding finding, ColdPlan plan) {
        switch (finding) {
            case Finding.Nothing _ -> {}
            case Finding.Damaged _ -> cursors.stop(cursor, Cause.of(Reason.DAMAGED, damage));
            case Finding.Expired expired -> {
                if (cursor.terms.isForMaster()) {
                    cursors.stop(cursor, Cause.EXPIRED, expired.earliestOffset(), 0);
                } else {
                    cursors.stop(cursor, Cause.ASK_THE_MASTER);
                }
                return true;
            }
            case Finding.Batches batches -> {
                cursor.floor = batches.firstPosition();
                cursor.plan = plan;
                hasLiveCursors |= cursor.terms.mode() == Mode.LIVE;
                triage.movesAt(cursor, cursor.floor);
            }
        }
        return !cursor.isDropped();
    }

    private void onPlanningFailed(Cursor[] planned, Throwable failure) {
        planning = false;
        session.onColdFailure(List.of(planned), failure);
    }

    private void end(ColdStream ended) {
        ColdRead.Result failure = ended.failure();
        if (failure != null && failure.damage() != null) {
            // A bad batch cannot be trusted to name its queue, so the next plan finds that in the index.
            damagedPosition = failure.failedAt();
            damage = Objects.requireNonNull(failure.damage());
        } else if (failure == null && ended.isDrained() && !ended.plan().hasMore()) {
            skipFiltered(ended.plan());
        }
        ended.close();
        stream = null;
        idleTicks = 0;
        release(ended.plan());
    }

    /** Moves cursors past the batches that their filters left out of a plan, now that all the rest was delivered. */
    private void skipFiltered(ColdPlan plan) {
        Delivery.Builder skips = Delivery.newBuilder();
        for (int i = 0; i < plan.cursors.length; i++) {
            Cursor cursor = plan.cursors[i];
            if (cursor.plan == plan
                    && plan.findings[i] instanceof Finding.Batches seen
                    && seen.lastPosition() < plan.horizon
                    && seen.endOffset() >= cursor.offset) {
                cursor.floor = seen.lastPosition();
                if (seen.endOffset() > cursor.offset) {
                    cursor.offset = seen.endOffset();
                    skips.addSkippedQueues(cursor.queue).addSkippedToOffsets(cursor.offset);
                }
            }
            int count = skips.getSkippedQueuesCount();
            if (count == Limits.MAX_QUEUES_PER_REQUEST || (count > 0 && i == plan.cursors.length - 1)) {
                outbox.deliver(skips.build(), List.of(), 0, () -> {});
                skips.clear();
            }
        }
    }

    private void release(ColdPlan plan) {
        for (Cursor cursor : plan.cursors) {
            cursors.makeReady(cursor);
        }
        ticket = cursors.ticket();
    }
}
