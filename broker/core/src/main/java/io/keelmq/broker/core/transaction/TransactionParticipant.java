package io.keelmq.broker.core.transaction;

import io.keelmq.broker.core.isolation.OpenTransaction;
import io.keelmq.broker.core.isolation.OpenTransactions;
import io.keelmq.broker.core.isolation.ParticipantRecords;
import io.keelmq.broker.core.isolation.PendingOffset;
import io.keelmq.broker.core.isolation.TransactionId;
import io.keelmq.broker.core.transaction.TransactionLog.Purpose;
import io.keelmq.broker.core.transaction.TransactionPeers.Outcome;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.TransactionalBatch;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens transactions on this shard and writes their markers, as their coordinators say. Log thread. */
@SuppressWarnings("FutureReturnValueIgnored")
public final class TransactionParticipant {
    private static final Logger LOG = LoggerFactory.getLogger(TransactionParticipant.class);

    /** How often the coordinator of a transaction that stays open is asked about it. */
    static final long ASK_MILLIS = 5_000;

    private static final int RECORD_BYTES = 2_048;
    private static final int MARKER_BYTES = 128;

    private final OpenTransactions transactions;
    private final TransactionLog log;
    private final TransactionPeers peers;
    private final Function<List<PendingOffset>, List<ByteBuffer>> commitOffsets;
    private final LongSupplier wallClock;

    /** Those that were open at the last round of asking. */
    private Set<TransactionId> seen = Set.of();

    /** Those of them that their coordinators do not know. */
    private final Set<TransactionId> inDoubt = new HashSet<>();

    private long askAtMillis = Long.MIN_VALUE;

    /** The function gives the records that commit a transaction's offsets. */
    TransactionParticipant(
            OpenTransactions transactions,
            TransactionLog log,
            TransactionPeers peers,
            Function<List<PendingOffset>, List<ByteBuffer>> commitOffsets,
            LongSupplier wallClock) {
        this.transactions = transactions;
        this.log = log;
        this.peers = peers;
        this.commitOffsets = commitOffsets;
        this.wallClock = wallClock;
    }

    public CompletableFuture<?> open(TransactionId id) {
        return log.write(Purpose.OPEN, RECORD_BYTES, entries -> {
            if (transactions.hasEnded(id)) {
                throw ProblemException.retriable(
                        ProblemCode.TRANSACTION_BUSY, "the transaction has ended on shard " + peers.self());
            } else if (transactions.of(id.producerId()) instanceof OpenTransaction open) {
                if (open.id.serial() != id.serial()) {
                    throw ProblemException.retriable(
                            ProblemCode.TRANSACTION_BUSY,
                            "another transaction of the producer is open on shard " + peers.self()
                                    + "; see 'keelmq transaction list'");
                }
            } else if (transactions.roomRefusal() instanceof ProblemException full) {
                throw full;
            } else {
                entries.accept(List.of(ParticipantRecords.opened(id)));
            }
            return true;
        });
    }

    /** Completes once the markers are durable. A repeat, or the end of one that never opened here, writes none. */
    public CompletableFuture<?> end(TransactionId id, boolean commits) {
        int bytes = RECORD_BYTES
                + (transactions.of(id.producerId()) instanceof OpenTransaction open
                        ? MARKER_BYTES * open.queues().size()
                                + open.offsets().stream()
                                        .mapToInt(PendingOffset::recordBytes)
                                        .sum()
                        : 0);
        return log.write(Purpose.END, bytes, entries -> {
            ByteBuffer ended = ParticipantRecords.ended(id.producerId(), id.serial(), id.producerEpoch());
            // One whose opening was lost may be an earlier one, so only an operator ends it.
            if (transactions.find(id.producerId(), id.serial()) instanceof OpenTransaction open) {
                writeMarkers(open, open.decision().orElse(commits), ended, entries);
            } else if (!transactions.hasEnded(id)) {
                entries.accept(List.of(ended));
            }
            return true;
        });
    }

    /** A wide transaction takes several entries. If a failover cuts some, the coordinator's repeat writes those again. */
    private void writeMarkers(
            OpenTransaction open, boolean commits, ByteBuffer ended, Consumer<List<ByteBuffer>> entries) {
        List<ByteBuffer> records = new ArrayList<>();
        long now = wallClock.getAsLong();
        open.queues()
                .forEach(queue -> records.add(
                        TransactionalBatch.marker(queue, open.id.producerId(), open.id.producerEpoch(), commits, now)));
        // The offsets go last, in the entry that ends the transaction, so that a repeat cannot overwrite a later
        // commit.
        records.addAll(commits ? commitOffsets.apply(open.offsets()) : List.of());
        int next = 0;
        do {
            List<ByteBuffer> entry = new ArrayList<>(List.of(ParticipantRecords.deciding(open.id, commits)));
            int room = log.maxEntryBytes() - RECORD_BYTES;
            while (next < records.size()
                    && (entry.size() == 1 || records.get(next).remaining() <= room)) {
                room -= records.get(next).remaining();
                entry.add(records.get(next++));
            }
            if (next == records.size()) {
                entry.add(ended);
            }
            entries.accept(entry);
        } while (next < records.size());
    }

    /**
     * On a master, about every 100 ms. A coordinator passes its decision on unasked, so asking matters only after a forced
     * election, a restore or a hole has taken a part of one shard's log.
     */
    void tick(long monotonicMillis) {
        if (monotonicMillis < askAtMillis) {
            return;
        }
        askAtMillis = monotonicMillis + ASK_MILLIS;
        Set<TransactionId> before = seen;
        seen = transactions.all().stream().map(open -> open.id).collect(Collectors.toCollection(LinkedHashSet::new));
        inDoubt.retainAll(seen);
        for (TransactionId id : seen) {
            if (before.contains(id)) {
                (id.coordinator().isEmpty() ? CompletableFuture.completedFuture(Outcome.UNKNOWN) : peers.ask(id))
                        .thenAccept(outcome -> onAnswer(id, outcome));
            }
        }
    }

    private void onAnswer(TransactionId id, Outcome outcome) {
        OpenTransaction open = transactions.find(id.producerId(), id.serial());
        if (open == null || outcome == Outcome.OPEN) {
            inDoubt.remove(id);
        } else if (outcome != Outcome.UNKNOWN
                || open.isEmpty()
                || open.decision().isPresent()) {
            end(id, outcome == Outcome.COMMITTED);
        } else if (inDoubt.add(id)) {
            LOG.error(
                    "Transaction {} is open here, but whether it committed is lost. Readers of its queues wait until an operator ends it; see 'keelmq transaction list'",
                    Names.quote(id.name()));
        }
    }

    /** The open transactions whose outcome is lost. It is never guessed. */
    List<OpenTransaction> inDoubt() {
        return inDoubt.stream()
                .map(id -> transactions.find(id.producerId(), id.serial()))
                .filter(Objects::nonNull)
                .toList();
    }

    void onRoleChange() {
        seen = Set.of();
        inDoubt.clear();
    }
}
