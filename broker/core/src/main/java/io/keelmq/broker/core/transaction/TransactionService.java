package io.keelmq.broker.core.transaction;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.core.group.ClassicGroups;
import io.keelmq.broker.core.group.GroupCoordinator;
import io.keelmq.broker.core.isolation.OpenTransaction;
import io.keelmq.broker.core.isolation.OpenTransactions;
import io.keelmq.broker.core.isolation.ParticipantRecords;
import io.keelmq.broker.core.isolation.PendingOffset;
import io.keelmq.broker.core.log.LogThread;
import io.keelmq.broker.core.produce.WholeSend;
import io.keelmq.broker.core.transaction.TransactionCoordinator.Caller;
import io.keelmq.broker.core.transaction.TransactionLog.Purpose;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.metrics.MetricSet;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.RunningClock;
import io.micrometer.core.instrument.MeterRegistry;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Runs this broker's coordinator and participant on its log, and stores what the SDK's transactions write. */
@SuppressWarnings("FutureReturnValueIgnored")
public final class TransactionService {
    /** Random ids need no server, survive any restore, and cannot be guessed. Two bits are left free. */
    private static final int PRODUCER_ID_BITS = 61;

    private static final SecureRandom RANDOM = new SecureRandom();
    private static final Duration TICK = Duration.ofMillis(100);
    private static final int FIXED_BYTES = 2_048;
    private static final int BYTES_PER_OFFSET = 64;

    /** An unfinished transaction, for operators. The outcome of one that is in doubt is unknown. */
    public record Unfinished(
            String name, String user, TransactionPeers.Outcome outcome, long startedMillis, List<String> shards) {}

    public final TransactionCoordinator coordinator;
    public final TransactionParticipant participant;
    public final ConsumedOffsets offsets;

    private final LogThread logThread;
    private final GroupCoordinator groups;
    private final OpenTransactions open;
    private final TransactionalIds ids;
    private final TransactionLog log;
    private final TransactionPeers peers;
    private final RunningClock clock = new RunningClock(1_000);
    private volatile List<Unfinished> lastListed = List.of();
    private long forgottenAt;

    /** It starts ticking at once. */
    public TransactionService(
            LogThread logThread,
            GroupCoordinator groups,
            ClassicGroups classicGroups,
            TransactionalIds ids,
            TransactionPeers peers,
            MeterRegistry registry) {
        this.logThread = logThread;
        this.groups = groups;
        this.ids = ids;
        this.peers = peers;
        open = groups.transactions();
        log = new WrittenLog(groups.store(), groups.writer(), groups.replica());
        offsets = new ConsumedOffsets(groups, classicGroups);
        coordinator = new TransactionCoordinator(
                ids, log, peers, System::currentTimeMillis, TransactionService::newProducerId);
        participant = new TransactionParticipant(open, log, peers, offsets::records, System::currentTimeMillis);
        groups.replica().onRoleChange(coordinator::onRoleChange);
        groups.replica().onRoleChange(participant::onRoleChange);
        MetricSet metrics = new MetricSet(registry, "transactions");
        metrics.gauge(
                "open",
                "On a master: the transactions that it coordinates, and that have yet to end on every shard.",
                () -> lastListed.stream()
                        .filter(each -> each.outcome != TransactionPeers.Outcome.UNKNOWN)
                        .count());
        metrics.gauge(
                "in.doubt",
                "On a master: transactions whose outcome is lost, and for which readers wait.",
                () -> lastListed.stream()
                        .filter(each -> each.outcome == TransactionPeers.Outcome.UNKNOWN)
                        .count());
        metrics.gauge(
                "aborted.ranges",
                "Aborted transactions that are still in the log, counted once for each of their queues.",
                open::abortedCount);
        logThread.execute(this::tick);
    }

    public static long newProducerId() {
        return RANDOM.nextLong(1L << PRODUCER_ID_BITS);
    }

    /** From any thread: starts some work of the coordinator's or the participant's. */
    public <T> CompletableFuture<T> run(Supplier<CompletableFuture<T>> work) {
        return CompletableFuture.completedFuture(true).thenComposeAsync(_ -> work.get(), logThread);
    }

    private void requireFit(WholeSend batches, List<ConsumedOffsets.Stretch> consumed) {
        if (bytesOf(batches, consumed) > log.maxEntryBytes()) {
            throw ProblemException.permanent(
                    ProblemCode.TRANSACTION_TOO_LARGE,
                    "the transaction has more than one entry of shard " + peers.self() + "'s log holds, which is "
                            + log.maxEntryBytes() + " bytes; split it");
        }
    }

    /** From any thread: stores and commits a transaction that has no other shard, in one entry. */
    public CompletableFuture<?> commitAtOnce(Caller caller, WholeSend batches, List<ConsumedOffsets.Stretch> consumed) {
        return store(
                batches,
                consumed,
                entries -> coordinator.commitAtOnce(
                        caller,
                        () -> {
                            List<ByteBuffer> records = offsets.records(offsets.admit(consumed));
                            records.addAll(batches.admit());
                            return records;
                        },
                        entries));
    }

    /** From any thread: stores all that an open transaction has for this shard. A repeat stores nothing. */
    public CompletableFuture<?> write(Caller caller, WholeSend batches, List<ConsumedOffsets.Stretch> consumed) {
        batches.enlist(caller.producerId(), caller.producerEpoch());
        return store(batches, consumed, entries -> {
            OpenTransaction transaction = writable(open, caller);
            if (transaction.isEmpty()) {
                List<ByteBuffer> records =
                        new ArrayList<>(ParticipantRecords.offsets(transaction.id, offsets.admit(consumed)));
                records.addAll(batches.admit());
                entries.accept(records);
            }
        });
    }

    private CompletableFuture<?> store(
            WholeSend batches, List<ConsumedOffsets.Stretch> consumed, Consumer<Consumer<List<ByteBuffer>>> step) {
        requireFit(batches, consumed);
        return offsets.requireInHistory(consumed)
                .thenCompose(_ -> log.write(Purpose.BEGIN, bytesOf(batches, consumed), entries -> {
                    step.accept(entries);
                    return true;
                }))
                .thenRun(batches::onStored);
    }

    /** Adds offsets of a group of Kafka's clients, unless a check in the write's own turn objects. It completes with the objection. */
    public <T> CompletableFuture<Optional<T>> addOffsets(
            Caller caller, List<PendingOffset> pending, Supplier<Optional<T>> check) {
        int bytes = FIXED_BYTES
                + pending.stream().mapToInt(PendingOffset::recordBytes).sum();
        if (bytes > log.maxEntryBytes()) {
            throw ProblemException.permanent(
                    ProblemCode.TOO_LARGE, "the offsets are more than one entry of this log holds");
        }
        return log.write(Purpose.BEGIN, bytes, entries -> {
            OpenTransaction transaction = writable(open, caller);
            Optional<T> objection = check.get();
            if (objection.isEmpty()) {
                entries.accept(ParticipantRecords.offsets(transaction.id, pending));
            }
            return objection;
        });
    }

    /** Throws unless the caller's transaction is open on this shard. */
    static OpenTransaction writable(OpenTransactions open, Caller caller) {
        if (open.writeRefusal(caller.producerId(), caller.producerEpoch(), caller.user())
                instanceof ProblemException refusal) {
            throw refusal;
        }
        OpenTransaction transaction = requireNonNull(open.of(caller.producerId()));
        if (caller.serial() != TransactionCoordinator.CURRENT && caller.serial() != transaction.id.serial()) {
            throw ProblemException.permanent(
                    ProblemCode.TRANSACTION_STATE,
                    "transaction " + caller.serial() + " is not the producer's open one");
        }
        return transaction;
    }

    /** From any thread: the oldest of those that belong to some users. */
    public CompletableFuture<List<Unfinished>> list(Predicate<String> users) {
        return oldest(this::unfinished, users);
    }

    /** As {@link #list}, for those that could not end without another shard. */
    public CompletableFuture<List<Unfinished>> listNeeding(String shard, Predicate<String> users) {
        return oldest(
                () -> Stream.concat(
                        unfinished().filter(each -> each.shards.contains(shard)),
                        open.all().stream()
                                .filter(each -> each.id.coordinator().equals(shard))
                                .map(this::undecidedHere)),
                users);
    }

    private CompletableFuture<List<Unfinished>> oldest(Supplier<Stream<Unfinished>> some, Predicate<String> users) {
        return groups.writer()
                .read(() -> some.get()
                        .filter(each -> users.test(each.user))
                        .sorted(Comparator.comparingLong(Unfinished::startedMillis))
                        .limit(Limits.PAGE_SIZE)
                        .toList());
    }

    /**
     * From any thread, for an operator. It aborts an id's open transaction, and ends this shard's part of one that is in
     * doubt, which alone may be committed. It completes with whether it found either.
     */
    public CompletableFuture<Boolean> resolve(String name, boolean commits, Predicate<String> users) {
        return run(() -> {
            CompletableFuture<?>[] doubts = participant.inDoubt().stream()
                    .filter(each -> each.id.name().equals(name) && users.test(each.id.user()))
                    .map(each -> participant.end(each.id, commits))
                    .toArray(CompletableFuture<?>[]::new);
            return doubts.length > 0
                    ? CompletableFuture.allOf(doubts).thenApply(_ -> true)
                    : coordinator.abort(name, status -> !commits && users.test(status.user()));
        });
    }

    private Stream<Unfinished> unfinished() {
        return Stream.concat(
                ids.unfinished().stream()
                        .map(each -> new Unfinished(
                                each.name(), each.user(), each.outcome(), each.startedMillis(), each.shards())),
                participant.inDoubt().stream().map(this::undecidedHere));
    }

    private Unfinished undecidedHere(OpenTransaction part) {
        return new Unfinished(
                part.id.name(),
                part.id.user(),
                TransactionPeers.Outcome.UNKNOWN,
                part.openedMillis,
                List.of(peers.self()));
    }

    private void tick() {
        clock.tick(TimeUnit.NANOSECONDS.toMillis(System.nanoTime()));
        boolean isMaster = groups.replica().isMaster();
        lastListed = isMaster ? unfinished().toList() : List.of();
        if (isMaster) {
            coordinator.tick(clock.now());
            participant.tick(clock.now());
            forgetDroppedRanges();
        }
        logThread.later(TICK, this::tick);
    }

    private void forgetDroppedRanges() {
        long start = groups.store().startPosition();
        if (start != forgottenAt) {
            forgottenAt = start;
            if (open.oldestAbortPosition() < start) {
                log.write(Purpose.NOTE, FIXED_BYTES, entries -> {
                            entries.accept(List.of(
                                    ParticipantRecords.forgotten(groups.store().startPosition())));
                            return true;
                        })
                        .whenComplete((_, failure) -> forgottenAt = failure == null ? start : 0);
            }
        }
    }

    private static int bytesOf(WholeSend batches, List<ConsumedOffsets.Stretch> consumed) {
        return FIXED_BYTES + batches.bytes() + BYTES_PER_OFFSET * consumed.size();
    }
}
