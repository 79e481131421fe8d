package io.keelmq.broker.core.transaction;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.core.isolation.TransactionId;
import io.keelmq.broker.core.log.RecordText;
import io.keelmq.broker.core.transaction.TransactionLog.Purpose;
import io.keelmq.broker.core.transaction.TransactionPeers.Outcome;
import io.keelmq.broker.core.transaction.TransactionStatus.State;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Decides the transactions of this shard's transactional ids. Log thread.
 *
 * <p>Nobody hears of a step before it is on every in-sync disk: a participant is logged before it is opened, and a
 * decision before it is answered or passed on. So neither a failover nor a power cut can take a step back. The decision is
 * repeated, by this master or the next, until every participant has it on disk, and the id's next transaction waits for that.
 */
@SuppressWarnings("FutureReturnValueIgnored")
public final class TransactionCoordinator {
    /** In a request that leaves it to the coordinator to tell the producer's transactions apart, as Kafka's do. */
    public static final long CURRENT = -1;

    private static final int MAX_IDS_PER_USER = 10_000;
    private static final int MAX_IDS = 5 * MAX_IDS_PER_USER;
    private static final long MAX_IDLE_MILLIS = Duration.ofDays(7).toMillis();
    private static final int RECORD_BYTES = 4_096;

    /** Who asks, and about which of its transactions. */
    public record Caller(String name, String user, long producerId, short producerEpoch, long serial) {}

    private record Deadline(long serial, long atMillis) {}

    private final TransactionalIds ids;
    private final TransactionLog log;
    private final TransactionPeers peers;
    private final LongSupplier wallClock;
    private final LongSupplier newProducerId;

    /** By name, the decisions that are being passed on. The futures never fail. */
    private final Map<String, CompletableFuture<Boolean>> finishing = new HashMap<>();

    /** By the clock of {@link #tick}, so a new master starts them afresh. */
    private final Map<String, Deadline> deadlines = new HashMap<>();

    TransactionCoordinator(
            TransactionalIds ids,
            TransactionLog log,
            TransactionPeers peers,
            LongSupplier wallClock,
            LongSupplier newProducerId) {
        this.ids = ids;
        this.log = log;
        this.peers = peers;
        this.wallClock = wallClock;
        this.newProducerId = newProducerId;
    }

    /**
     * Gives the id to the caller under a new epoch, which fences its earlier producer and aborts what that left open.
     * A caller that names a producer id asks to go on from that one, and is refused if it has been fenced itself.
     */
    public CompletableFuture<TransactionStatus> init(Caller caller, int timeoutMillis) {
        return (ids.find(caller.name) instanceof TransactionStatus known && known.isUnfinished()
                        ? abortIf(
                                caller.name,
                                status -> status.state() == State.OPEN && mayResume(status, caller),
                                caller.producerEpoch)
                        : CompletableFuture.completedFuture(true))
                .thenCompose(_ -> afterFinishing(caller.name))
                .thenCompose(
                        _ -> log.write(Purpose.BEGIN, RECORD_BYTES, entries -> renew(caller, timeoutMillis, entries)));
    }

    /** As {@link #init}, for a name that the SDK has drawn at random. A repeat, however late, changes nothing. From any thread. */
    public CompletableFuture<TransactionStatus> openSession(String name, String user) {
        return log.write(Purpose.BEGIN, RECORD_BYTES, entries -> {
            if (!(ids.find(name) instanceof TransactionStatus known)) {
                return renew(
                        new Caller(name, user, -1, (short) -1, 0),
                        (int) Limits.MAX_TRANSACTION_TIMEOUT.toMillis(),
                        entries);
            } else if (!known.user().equals(user)) {
                throw fenced();
            }
            return known;
        });
    }

    public static boolean isTimeout(long millis) {
        return millis > 0 && millis <= Limits.MAX_TRANSACTION_TIMEOUT.toMillis();
    }

    private TransactionStatus renew(Caller caller, int timeoutMillis, Consumer<List<ByteBuffer>> entries) {
        TransactionStatus before = ids.find(caller.name);
        long now = wallClock.getAsLong();
        if (before == null) {
            makeRoom(caller.user, now, entries);
        } else if (!mayResume(before, caller)) {
            throw fenced();
        } else if (before.isUnfinished()) {
            throw busy();
        }
        // The last epoch is kept for a timeout to fence with.
        boolean keepsProducer = before != null && before.producerEpoch() < Short.MAX_VALUE - 1;
        return put(
                new TransactionStatus(
                        caller.name,
                        caller.user,
                        keepsProducer ? requireNonNull(before).producerId() : newProducerId.getAsLong(),
                        (short) (keepsProducer ? requireNonNull(before).producerEpoch() + 1 : 0),
                        caller.producerEpoch,
                        timeoutMillis,
                        before == null ? 0 : before.serial(),
                        State.EMPTY,
                        List.of(),
                        now,
                        now),
                entries);
    }

    private static boolean mayResume(TransactionStatus status, Caller caller) {
        boolean isRepeat = caller.producerEpoch == status.previousEpoch()
                && (caller.producerId == status.producerId() || status.producerEpoch() == 0);
        return caller.producerId < 0
                || isRepeat
                || (caller.producerId == status.producerId() && caller.producerEpoch == status.producerEpoch());
    }

    /** Forgets a few ids that have long been idle, and at a limit the idlest of the user's own, or else of anyone's. */
    private void makeRoom(String user, long nowMillis, Consumer<List<ByteBuffer>> entries) {
        entries.accept(ids.all().stream()
                .takeWhile(status -> status.updatedMillis() < nowMillis - MAX_IDLE_MILLIS)
                .filter(status -> !status.isUnfinished())
                .limit(2)
                .map(status -> TransactionalIds.removal(status.name()))
                .toList());
        boolean userIsFull = ids.countOf(user) >= MAX_IDS_PER_USER;
        if (userIsFull || ids.all().size() >= MAX_IDS) {
            TransactionStatus idlest = ids.all().stream()
                    .filter(status -> !status.isUnfinished()
                            && (!userIsFull || status.user().equals(user)))
                    .findFirst()
                    .orElseThrow(() -> ProblemException.retriable(
                            ProblemCode.UNAVAILABLE,
                            "this shard has too many open transactions; see 'keelmq transaction list'"));
            entries.accept(List.of(TransactionalIds.removal(idlest.name())));
        }
    }

    /** Begins the transaction if need be, and lets it write to these shards too. A timeout of 0 leaves the id its own. */
    public CompletableFuture<?> enlist(Caller caller, Collection<String> shards, int timeoutMillis) {
        int bytes = RECORD_BYTES + RecordText.bytes(shards.toArray(String[]::new));
        return afterFinishing(caller.name)
                .thenCompose(_ -> log.write(Purpose.BEGIN, bytes, entries -> {
                    TransactionStatus before = current(caller);
                    TransactionStatus next = joined(before, caller, shards, timeoutMillis);
                    return next.equals(before) ? before : put(next, entries);
                }))
                .thenCompose(status -> all(shards.stream().map(shard -> peers.open(shard, status.id(peers.self())))));
    }

    private TransactionStatus joined(
            TransactionStatus before, Caller caller, Collection<String> shards, int timeoutMillis) {
        long now = wallClock.getAsLong();
        List<String> all = Stream.concat(before.shards().stream(), shards.stream())
                .distinct()
                .toList();
        if (before.state() == State.OPEN && isAbout(before, caller)) {
            return all.equals(before.shards())
                    ? before
                    : before.running(before.serial(), State.OPEN, all, before.startedMillis(), now);
        }
        return new TransactionStatus(
                before.name(),
                before.user(),
                before.producerId(),
                before.producerEpoch(),
                (short) -1,
                timeoutMillis > 0 ? timeoutMillis : before.timeoutMillis(),
                nextSerial(before, caller),
                State.OPEN,
                all,
                now,
                now);
    }

    private long nextSerial(TransactionStatus before, Caller caller) {
        if (before.isUnfinished()) {
            throw busy();
        } else if (caller.serial == CURRENT) {
            // A forced election may have cut transactions that participants remember, and their serials must not come
            // again.
            return Math.max(before.serial() + 1, (long) log.epoch() << Integer.SIZE);
        } else if (caller.serial != before.serial() + 1) {
            throw ProblemException.permanent(
                    ProblemCode.TRANSACTION_STATE,
                    "transaction " + caller.serial + " does not follow the producer's last, " + before.serial());
        }
        return caller.serial;
    }

    /** Completes once the decision is durable. The same one may be asked for again. */
    public CompletableFuture<?> end(Caller caller, boolean commits) {
        return log.write(Purpose.END, RECORD_BYTES, entries -> {
                    TransactionStatus status = current(caller);
                    if (status.state() == State.OPEN && isAbout(status, caller)) {
                        return put(
                                status.in(commits ? State.COMMITTING : State.ABORTING, wallClock.getAsLong()), entries);
                    } else if (isAbout(status, caller)
                            && status.outcome() == (commits ? Outcome.COMMITTED : Outcome.ABORTED)) {
                        return status;
                    }
                    throw ProblemException.permanent(
                            ProblemCode.TRANSACTION_STATE,
                            "the producer has no open transaction to " + (commits ? "commit" : "abort"));
                })
                .thenAccept(this::finish);
    }

    /**
     * Within a write that is answered at DISK: commits a transaction that has no other participant, in one entry with its
     * records. A repeat appends nothing, and does not ask for them.
     */
    void commitAtOnce(Caller caller, Supplier<List<ByteBuffer>> contents, Consumer<List<ByteBuffer>> entries) {
        TransactionStatus before = current(caller);
        if (before.serial() != caller.serial || before.state() != State.COMMITTED) {
            long now = wallClock.getAsLong();
            List<ByteBuffer> entry = new ArrayList<>();
            entry.add(TransactionalIds.record(
                    before.running(nextSerial(before, caller), State.COMMITTED, List.of(), now, now)));
            entry.addAll(contents.get());
            entries.accept(entry);
        }
    }

    /** Settles a transaction for good: if it has not committed, its producer is fenced, so that no late request can commit it. */
    public CompletableFuture<Outcome> settle(String name, long serial, Predicate<TransactionStatus> isAllowed) {
        return abortIf(
                        name,
                        status -> isAllowed.test(status)
                                && (status.serial() < serial
                                        || (status.serial() == serial && status.state() == State.OPEN)),
                        (short) -1)
                .thenApply(found -> found.filter(isAllowed)
                        .map(status -> status.serial() == serial
                                ? status.outcome()
                                : status.serial() == serial - 1 ? Outcome.ABORTED : Outcome.UNKNOWN)
                        .orElse(Outcome.UNKNOWN));
    }

    /** For an operator. It completes with whether the id had an open transaction. */
    CompletableFuture<Boolean> abort(String name, Predicate<TransactionStatus> isAllowed) {
        return abortIf(name, status -> status.state() == State.OPEN && isAllowed.test(status), (short) -1)
                .thenApply(found -> found.filter(status -> status.state() == State.ABORTING && isAllowed.test(status))
                        .isPresent());
    }

    /** For a participant that has not been told. */
    public CompletableFuture<Outcome> outcomeOf(TransactionId id) {
        return log.write(
                Purpose.END,
                1,
                _ -> ids.find(id.name()) instanceof TransactionStatus status
                                && status.producerId() == id.producerId()
                                && status.serial() == id.serial()
                        ? status.outcome()
                        : Outcome.UNKNOWN);
    }

    /** Completes once no decision of the id is being passed on: with false if one was, and did not arrive. */
    public CompletableFuture<Boolean> afterFinishing(String name) {
        return finishing.getOrDefault(name, CompletableFuture.completedFuture(true));
    }

    /** On a master, about every 100 ms: ends what has timed out, and repeats the decisions that have not arrived. */
    void tick(long monotonicMillis) {
        List<TransactionStatus> unfinished = ids.unfinished();
        deadlines
                .keySet()
                .retainAll(unfinished.stream().map(TransactionStatus::name).collect(Collectors.toSet()));
        for (TransactionStatus status : unfinished) {
            Deadline deadline = deadlines.get(status.name());
            if (deadline == null || deadline.serial != status.serial()) {
                deadlines.put(status.name(), new Deadline(status.serial(), monotonicMillis + status.timeoutMillis()));
            } else if (!finishing.containsKey(status.name())
                    && (status.isEnding() || monotonicMillis >= deadline.atMillis)) {
                track(
                        status.name(),
                        () -> fenceIf(
                                        status.name(),
                                        now -> now.state() == State.OPEN && now.serial() == status.serial(),
                                        (short) -1)
                                .thenCompose(found -> found.filter(TransactionStatus::isEnding)
                                        .map(this::passOn)
                                        .orElse(CompletableFuture.completedFuture(true))));
            }
        }
    }

    void onRoleChange() {
        deadlines.clear();
    }

    private CompletableFuture<Optional<TransactionStatus>> abortIf(
            String name, Predicate<TransactionStatus> condition, short previousEpoch) {
        return fenceIf(name, condition, previousEpoch).thenApply(found -> {
            found.ifPresent(this::finish);
            return found;
        });
    }

    /** Completes, whatever the condition says, with a status that is durable. */
    private CompletableFuture<Optional<TransactionStatus>> fenceIf(
            String name, Predicate<TransactionStatus> condition, short previousEpoch) {
        return log.write(
                Purpose.END,
                RECORD_BYTES,
                entries -> Optional.ofNullable(ids.find(name))
                        .map(status -> condition.test(status)
                                ? put(status.fenced(previousEpoch, wallClock.getAsLong()), entries)
                                : status));
    }

    /** The status must be durable. */
    private void finish(TransactionStatus status) {
        if (status.isEnding() && !finishing.containsKey(status.name())) {
            track(status.name(), () -> passOn(status));
        }
    }

    private void track(String name, Supplier<CompletableFuture<?>> work) {
        CompletableFuture<Boolean> over = new CompletableFuture<>();
        finishing.put(name, over);
        work.get().whenComplete((_, failure) -> {
            finishing.remove(name);
            over.complete(failure == null);
        });
    }

    private CompletableFuture<Boolean> passOn(TransactionStatus decided) {
        boolean commits = decided.state() == State.COMMITTING;
        return all(decided.shards().stream().map(shard -> peers.end(shard, decided.id(peers.self()), commits)))
                .thenCompose(_ -> log.write(Purpose.NOTE, RECORD_BYTES, entries -> {
                    if (ids.find(decided.name()) instanceof TransactionStatus status
                            && status.isEnding()
                            && status.serial() == decided.serial()) {
                        put(status.in(commits ? State.COMMITTED : State.ABORTED, wallClock.getAsLong()), entries);
                    }
                    return true;
                }));
    }

    private TransactionStatus current(Caller caller) {
        if (!(ids.find(caller.name) instanceof TransactionStatus status) || status.producerId() != caller.producerId) {
            throw ProblemException.permanent(
                    ProblemCode.UNKNOWN_PRODUCER,
                    "the coordinator does not know this producer under its transactional id");
        } else if (status.producerEpoch() != caller.producerEpoch
                || !status.user().equals(caller.user)) {
            throw fenced();
        }
        return status;
    }

    private static boolean isAbout(TransactionStatus status, Caller caller) {
        return caller.serial == CURRENT || caller.serial == status.serial();
    }

    private static TransactionStatus put(TransactionStatus status, Consumer<List<ByteBuffer>> entries) {
        entries.accept(List.of(TransactionalIds.record(status)));
        return status;
    }

    private static CompletableFuture<?> all(Stream<CompletableFuture<?>> calls) {
        return CompletableFuture.allOf(calls.toArray(CompletableFuture<?>[]::new));
    }

    private static ProblemException fenced() {
        return ProblemException.permanent(
                ProblemCode.FENCED, "the transaction has timed out or was aborted, or a newer producer has its id");
    }

    private static ProblemException busy() {
        return ProblemException.retriable(
                ProblemCode.TRANSACTION_BUSY, "the producer's last transaction has yet to end on every shard");
    }
}
