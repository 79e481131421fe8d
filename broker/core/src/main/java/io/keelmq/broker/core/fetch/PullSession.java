package io.keelmq.broker.core.fetch;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.core.fetch.Cursor.State;
import io.keelmq.broker.core.fetch.Pulled.Outcome;
import io.keelmq.broker.core.fetch.cold.ColdSource;
import io.keelmq.broker.core.fetch.cold.Ranges;
import io.keelmq.broker.core.isolation.Isolation;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.metadata.Catalog.QueueStatus;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.broker.core.replica.ReplicaState.Role;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.QueueMap;
import io.keelmq.store.StoreReader;
import io.keelmq.store.index.BatchList;
import io.netty.channel.Channel;
import io.netty.util.ReferenceCounted;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The reading side of a connection whose client asks for each delivery, as Kafka's do. A queue at its end costs a pull nothing,
 * since only a commit puts its cursor back in line. Every method runs on the connection's event loop.
 */
public final class PullSession extends Cursor.Owner {
    private static final Logger LOG = LoggerFactory.getLogger(PullSession.class);

    /** Bounds how long a pull keeps its event loop. */
    private static final int MAX_BATCHES = 32_768;

    /** What has been read for a client that does not come for it is given up after this many ticks. */
    private static final int IDLE_TICKS = 10;

    private static final long MAX_LAG_BYTES = Ranges.MAX_SPREAD_BYTES / 2;

    record Shared(
            QueueWatchers watchers,
            QueueAllowance allowance,
            Isolation isolation,
            ColdSource cold,
            FetchMetrics metrics,
            boolean encrypted) {}

    /**
     * What a client asks of one pull.
     *
     * @param isReachable by name: whether the client can be sent to a slave, or null if it cannot be sent anywhere
     * @param skipsMarkers whether the client is sure to hide transactions' markers, even if it reads what is uncommitted
     */
    public record Terms(
            int minBytes,
            int maxBytes,
            Authorizer authorizer,
            @Nullable Predicate<String> isReachable,
            boolean skipsMarkers) {}

    private final Channel channel;
    private final StoreReader store;
    private final ReplicaState replica;
    private final Catalog catalog;
    private final Shared shared;
    private final Runnable onNews;
    private final QueueMap<PullCursor> cursors = new QueueMap<>();
    private final ArrayDeque<PullCursor> ready = new ArrayDeque<>();
    private final BatchList batches = new BatchList(64);
    private final Detours detours = new Detours();
    private final ColdPull recent;
    private final ColdPull replay;
    private int listing;
    private int idleTicks;
    private boolean readsCommitted;

    PullSession(
            Channel channel, StoreReader store, ReplicaState replica, Catalog catalog, Shared shared, Runnable onNews) {
        this.channel = channel;
        this.store = store;
        this.replica = replica;
        this.catalog = catalog;
        this.shared = shared;
        this.onNews = onNews;
        recent = new ColdPull(channel, shared.cold, shared.metrics, false, this::onRead);
        replay = new ColdPull(channel, shared.cold, shared.metrics, true, this::onRead);
    }

    /** Sets whether open transactions are withheld. A change forgets every cursor, and is told by returning true. */
    public boolean isolate(boolean committedOnly) {
        boolean changes = committedOnly != readsCommitted;
        if (changes) {
            readsCommitted = committedOnly;
            close();
        }
        return changes;
    }

    /** Adds or moves a cursor. Throws {@link ProblemException} if the broker has no room for another. */
    public void want(long queue, long offset, int maxBytes) {
        PullCursor cursor = cursors.get(queue);
        if (cursor == null) {
            shared.allowance.check(cursors.size(), 1);
            shared.allowance.add(1);
            cursor = new PullCursor(this, queue, offset, readsCommitted);
            cursors.put(queue, cursor);
            shared.watchers.watch(cursor);
            makeReady(cursor);
        } else if (offset != cursor.askedOffset) {
            cursor.moveTo(offset);
            makeReady(cursor);
        }
        cursor.limitBytes = maxBytes;
        cursor.listing = listing;
    }

    public void forget(long queue) {
        if (cursors.remove(queue) instanceof PullCursor cursor) {
            leaveColdLines(cursor);
            cursor.state = State.DROPPED;
            cursor.discardFound();
            shared.watchers.forget(cursor);
            shared.allowance.add(-1);
        }
        // A client that adds and forgets queues without end must not fill the line with its old cursors.
        if (ready.size() > 2 * cursors.size() + 1_000) {
            ready.removeIf(Cursor::isDropped);
        }
    }

    /** For a client that lists all that it wants: forgets the cursors that {@code list} does not name. */
    public void replace(Runnable list) {
        listing++;
        list.run();
        for (PullCursor cursor : cursors.values()) {
            if (cursor.listing != listing) {
                forget(cursor.queue);
            }
        }
    }

    /** Whether some cursors are in line, as after a pull that found too little. No commit wakes those. */
    public boolean hasReady() {
        return !ready.isEmpty();
    }

    /** The batches in line and whatever else the client must be told, or null if that is only batches, and too few. */
    public @Nullable List<Pulled> pull(Terms terms) {
        assert channel.eventLoop().inEventLoop();
        idleTicks = 0;
        Round round = new Round(terms);
        for (int visits = ready.size(); visits > 0 && round.hasRoom(); visits--) {
            round.visit(ready.removeFirst());
        }
        boolean enough = !round.answers.isEmpty() || round.full || round.bytes >= terms.minBytes;
        List<Pulled> answers = enough ? round.deliver() : null;
        recent.start(terms.maxBytes, readsCommitted || terms.skipsMarkers);
        replay.start(terms.maxBytes, readsCommitted || terms.skipsMarkers);
        return answers;
    }

    public void close() {
        replace(() -> {});
        ready.clear();
    }

    @Override
    void wake(Cursor cursor) {
        makeReady((PullCursor) cursor);
    }

    @Override
    public void takeTurn() {
        onNews.run();
    }

    @Override
    void sendCold(Cursor cursor, long position) {
        cursor.state = State.AWAY;
        (position < store.hotWindowStart() ? replay : recent).add((PullCursor) cursor);
    }

    @Override
    public void tick(Duration stallTimeout) {
        if (++idleTicks % IDLE_TICKS == 0) {
            ready.forEach(PullCursor::discardFound);
        }
    }

    /** Also after a change of the user's permissions. */
    @Override
    public void reconsiderCursors() {
        cursors.values().forEach(this::makeReady);
        takeTurn();
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    void closeIfReading() {
        channel.close();
        close();
    }

    private void makeReady(PullCursor cursor) {
        if (cursor.state != State.READY && !cursor.isDropped()) {
            leaveColdLines(cursor);
            cursor.state = State.READY;
            ready.add(cursor);
        }
    }

    private void leaveColdLines(PullCursor cursor) {
        if (cursor.state == State.AWAY) {
            recent.remove(cursor);
            replay.remove(cursor);
        }
    }

    private void onRead(List<PullCursor> back) {
        back.forEach(this::makeReady);
        takeTurn();
    }

    /** One pass along the line. A cursor that has something to say stays in line until its client moves or forgets it. */
    private final class Round {
        final Terms terms;
        final boolean isMaster = replica.isMaster();
        final HotPull hot = new HotPull(store, shared.metrics, shared.encrypted);
        final List<PullCursor> cold = new ArrayList<>();
        final List<Pulled> answers = new ArrayList<>();
        int bytes;
        boolean full;

        Round(Terms terms) {
            this.terms = terms;
        }

        boolean hasRoom() {
            full |= bytes > 0 && (bytes >= terms.maxBytes || hot.batchCount() >= MAX_BATCHES);
            return !full;
        }

        void visit(PullCursor cursor) {
            if (cursor.isDropped()) {
                return;
            }
            cursor.state = State.IDLE;
            if (refusal(cursor) instanceof Outcome refusal) {
                answer(cursor, refusal);
            } else if (cursor.found instanceof Pulled found) {
                takeFound(cursor, found);
            } else {
                lookUp(cursor);
            }
        }

        private @Nullable Outcome refusal(PullCursor cursor) {
            QueueStatus status = catalog.view().status(cursor.queue);
            if (status == QueueStatus.DELETED) {
                return Outcome.TOPIC_DELETED;
            }
            if (status == QueueStatus.UNKNOWN) {
                return Outcome.NOT_HERE;
            }
            if (terms.authorizer.refusal(Action.CONSUME, cursor.queue) != null) {
                return Outcome.DENIED;
            }
            // A slave that has yet to follow a lossy epoch may hold messages whose offsets have been given to others.
            boolean hasRole = isMaster
                    || (replica.role() == Role.SLAVE
                            && terms.isReachable != null
                            && store.lastEpoch() >= replica.lastLossyEpoch());
            return hasRole && store.isServing() ? null : onlyIfMaster(Outcome.NOT_HERE);
        }

        private void lookUp(PullCursor cursor) {
            Isolation.View view = shared.isolation.view(cursor.queue, readsCommitted);
            switch (view.limit(
                    store.lookup(cursor.queue, cursor.offset, cursor.floor, batches), cursor.offset, batches)) {
                case AT_END -> {
                    detours.onCaughtUp(cursor.queue);
                    if (!isMaster || cursor.offset > store.endOffset(cursor.queue) || cursor.offset < 0) {
                        answer(cursor, onlyIfMaster(Outcome.OUT_OF_RANGE));
                    }
                }
                case EXPIRED -> {
                    if (cursor.offset < store.startOffset(cursor.queue)) {
                        answer(cursor, onlyIfMaster(Outcome.OUT_OF_RANGE));
                    } else if (!store.mayBeArchived(cursor.queue, cursor.offset)) {
                        sendCold(cursor, store.endPosition());
                    } else if (!isMaster || !movesToSlave(cursor, Math.max(0, store.startPosition() - 1))) {
                        sendCold(cursor, Long.MIN_VALUE);
                    }
                }
                case COLD -> {
                    if (!moves(cursor, batches.coldBefore() - 1, false)) {
                        sendCold(cursor, batches.coldBefore() - 1);
                    }
                }
                case FOUND -> {
                    cursor.floor = batches.position(0);
                    if (moves(cursor, cursor.floor, true)) {
                        return;
                    }
                    if (cursor.floor < Math.max(store.hotWindowStart(), store.endPosition() - MAX_LAG_BYTES)) {
                        sendCold(cursor, cursor.floor);
                    } else if (fits(cursor, HotPull.bareLength(batches, 0))) {
                        bytes += hot.take(cursor, view, batches, Math.min(cursor.limitBytes, terms.maxBytes - bytes));
                    }
                }
            }
        }

        /** Sends the client elsewhere if its lag says so. It returns at half the lag that it left at, so it cannot flap. */
        private boolean moves(PullCursor cursor, long position, boolean isExact) {
            long lagBytes = Math.max(replica.replicator().masterEnd(), store.endPosition()) - position;
            if (isMaster && lagBytes > store.hotWindow()) {
                return movesToSlave(cursor, position);
            }
            if (isMaster) {
                detours.onCaughtUp(cursor.queue);
            } else if (isExact && lagBytes <= store.hotWindow() / 2) {
                answer(cursor, Outcome.ASK_THE_MASTER);
                return true;
            }
            return false;
        }

        private boolean movesToSlave(PullCursor cursor, long position) {
            Optional<String> slave = terms.isReachable == null
                    ? Optional.empty()
                    : replica.replicator().slavesHolding(position).stream()
                            .filter(terms.isReachable)
                            .findFirst();
            if (slave.isEmpty() || !detours.allows(cursor.queue, cursor.offset, System.nanoTime(), cursors.size())) {
                return false;
            }
            shared.metrics.stopped(StopCause.Reason.LAGGING);
            answers.add(
                    new Pulled(cursor.queue, cursor.offset, Outcome.ASK_A_SLAVE, slave.get(), List.of(), List.of()));
            makeReady(cursor);
            return true;
        }

        private void takeFound(PullCursor cursor, Pulled found) {
            if (found.outcome() == Outcome.BATCHES) {
                if (fits(cursor, cursor.foundBytes)) {
                    bytes += cursor.foundBytes;
                    cold.add(cursor);
                }
            } else if (isMaster && found.outcome() == Outcome.OUT_OF_RANGE && cursor.resumeOffset > cursor.offset) {
                // Kafka's clients pass over missing offsets, where an error would send them to the queue's start or
                // end.
                LOG.warn(
                        "Offsets {} to {} of {} were damaged on every replica, and {} reads past them",
                        cursor.offset,
                        cursor.resumeOffset - 1,
                        QueueId.describe(cursor.queue),
                        channel.remoteAddress());
                shared.metrics.stopped(StopCause.Reason.LOST);
                cursor.discardFound();
                cursor.offset = cursor.resumeOffset;
                lookUp(cursor);
            } else {
                answer(cursor, onlyIfMaster(found.outcome()));
            }
        }

        /** The first batch always fits. A cursor whose batch does not is the first in line next time, so none starves. */
        private boolean fits(PullCursor cursor, int more) {
            full = bytes > 0 && more > terms.maxBytes - bytes;
            cursor.state = State.READY;
            if (full) {
                ready.addFirst(cursor);
            } else {
                ready.addLast(cursor);
            }
            return !full;
        }

        private Outcome onlyIfMaster(Outcome outcome) {
            return isMaster
                    ? outcome
                    : replica.role() == Role.SLAVE && terms.isReachable != null
                            ? Outcome.ASK_THE_MASTER
                            : Outcome.NOT_HERE;
        }

        private void answer(PullCursor cursor, Outcome outcome) {
            if (outcome == Outcome.ASK_THE_MASTER) {
                shared.metrics.stopped(StopCause.Reason.CAUGHT_UP);
            }
            cursor.discardFound();
            answers.add(Pulled.of(cursor, outcome));
            makeReady(cursor);
        }

        List<Pulled> deliver() {
            for (PullCursor cursor : cold) {
                answers.add(requireNonNull(cursor.found));
                cursor.found = null;
                cursor.foundBytes = 0;
            }
            hot.leaseClusters();
            boolean anyWentCold = false;
            for (HotPull.Share share : hot.shares) {
                PullCursor cursor = share.cursor();
                List<ReferenceCounted> pieces = hot.lease(share);
                if (pieces.isEmpty()) {
                    sendCold(cursor, cursor.floor);
                    anyWentCold = true;
                } else {
                    cursor.deliveredPosition = hot.position(share.from() + pieces.size() - 1);
                    cursor.deliveredOffset = share.endOffset();
                    answers.add(new Pulled(
                            cursor.queue,
                            cursor.offset,
                            Outcome.BATCHES,
                            "",
                            pieces,
                            share.aborted().overlapping(cursor.offset, share.endOffset())));
                }
            }
            hot.release();
            if (anyWentCold) {
                ready.removeIf(cursor -> cursor.state != State.READY);
            }
            return answers;
        }
    }
}
