package io.keelmq.broker.core.isolation;

import static io.keelmq.broker.core.isolation.ParticipantRecords.ABORTED;
import static io.keelmq.broker.core.isolation.ParticipantRecords.DECIDING;
import static io.keelmq.broker.core.isolation.ParticipantRecords.ENDED;
import static io.keelmq.broker.core.isolation.ParticipantRecords.FORGOTTEN;
import static io.keelmq.broker.core.isolation.ParticipantRecords.OFFSETS;
import static io.keelmq.broker.core.isolation.ParticipantRecords.OF_THE_ENTRY;
import static io.keelmq.broker.core.isolation.ParticipantRecords.OPENED;
import static io.keelmq.broker.core.isolation.ParticipantRecords.QUEUES;

import io.keelmq.broker.core.log.RecordText;
import io.keelmq.broker.core.log.StateMachine;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.TransactionalBatch;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The transactions in which this shard takes part. One takes writes only from when its coordinator has opened it here until
 * the decision arrives, so a late write cannot hold readers up for ever.
 */
public final class OpenTransactions implements StateMachine {
    public static final int FORMAT_LEVEL = 2;

    /** A row is a queue that an open transaction has written, or about as much memory of its offsets. */
    public static final int MAX_ROWS_OF_ONE = 100_000;

    static final int MAX_ROWS = 5 * MAX_ROWS_OF_ONE;
    private static final int BYTES_PER_ROW = 64;
    private static final int ROWS_PER_TRANSACTION = 10;

    /** Past this many aborted ranges the log is archived early, which frees them. */
    private static final int CROWDED_RANGES = 100_000;

    private static final int MAX_RANGES = 5 * CROWDED_RANGES;

    private static final int MAX_ENDED = 20_000;

    private record Key(long producerId, long serial) {}

    private record Ended(long serial, short producerEpoch) {}

    final TransactionIndex index = new TransactionIndex();

    /** A producer has several only if a hole in the log has taken the end of one. */
    private final NavigableMap<Key, OpenTransaction> open =
            new TreeMap<>(Comparator.comparingLong(Key::producerId).thenComparingLong(Key::serial));

    /** By producer, in the order of their last transactions, so that a late repeat cannot open one again. */
    private final SequencedMap<Long, Ended> ended = new LinkedHashMap<>();

    private int rows;

    // Whose markers follow in the entry that is being applied, and where that entry lies.
    private @Nullable OpenTransaction deciding;
    private long decidingPosition;

    public Collection<OpenTransaction> all() {
        return Collections.unmodifiableCollection(open.values());
    }

    /** The producer's newest. */
    public @Nullable OpenTransaction of(long producerId) {
        return open.floorEntry(new Key(producerId, Long.MAX_VALUE)) instanceof Map.Entry<Key, OpenTransaction> found
                        && found.getKey().producerId == producerId
                ? found.getValue()
                : null;
    }

    public @Nullable OpenTransaction find(long producerId, long serial) {
        return open.get(new Key(producerId, serial));
    }

    public boolean hasEnded(TransactionId id) {
        return ended.get(id.producerId()) instanceof Ended last && last.serial >= id.serial();
    }

    /** Why a user may not write in a producer's transaction now, or null. */
    public @Nullable ProblemException writeRefusal(long producerId, short producerEpoch, String user) {
        OpenTransaction current = of(producerId);
        if (current != null
                && current.id.producerEpoch() == producerEpoch
                && current.commits == null
                && current.id.user().equals(user)) {
            return current.rows < MAX_ROWS_OF_ONE
                    ? roomRefusal()
                    : ProblemException.permanent(
                            ProblemCode.TRANSACTION_TOO_LARGE,
                            "a transaction may have " + MAX_ROWS_OF_ONE + " queues and offsets on one shard; split it");
        }
        boolean isFenced = (current != null && current.id.producerEpoch() > producerEpoch)
                || (ended.get(producerId) instanceof Ended last && last.producerEpoch > producerEpoch);
        return isFenced
                ? ProblemException.permanent(
                        ProblemCode.FENCED,
                        "the transaction has timed out or was aborted, or a newer producer has its id")
                : ProblemException.permanent(
                        ProblemCode.TRANSACTION_STATE, "the producer has no open transaction on this shard");
    }

    /** Why the shard can remember no more of transactions for now, or null. */
    public @Nullable ProblemException roomRefusal() {
        return rows < MAX_ROWS && index.abortedCount() < MAX_RANGES
                ? null
                : ProblemException.retriable(
                        ProblemCode.UNAVAILABLE,
                        "this shard has too many open or recently aborted transactions; see 'keelmq transaction list'");
    }

    /** The offsets that open transactions may yet commit. */
    public Stream<PendingOffset> pendingOffsets() {
        return open.values().stream().flatMap(transaction -> transaction.offsets.stream());
    }

    /** For a batch of the log whose transaction has ended. Any thread. */
    public boolean isAborted(long queue, long producerId, long offset) {
        return index.of(queue).aborted().covers(producerId, offset);
    }

    /** Any thread. */
    public int abortedCount() {
        return index.abortedCount();
    }

    /** Whether the log should be archived before its time, to free aborted ranges. Any thread. */
    public boolean isCrowded() {
        return index.abortedCount() > CROWDED_RANGES;
    }

    public long oldestAbortPosition() {
        return index.oldestAbortPosition();
    }

    @Override
    public long oldestNeededPosition() {
        return open.values().stream()
                .filter(transaction -> !transaction.firstOffsets.isEmpty())
                .mapToLong(transaction -> transaction.openedPosition)
                .min()
                .orElse(Long.MAX_VALUE);
    }

    @Override
    public List<RecordType> recordTypes() {
        return IntStream.rangeClosed(OPENED, FORGOTTEN)
                .mapToObj(type -> new RecordType(type, FORMAT_LEVEL))
                .toList();
    }

    @Override
    public void apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        switch (type) {
            case FORGOTTEN -> index.forgetBefore(payload.getLong());
            case ABORTED -> {
                for (long queue = payload.getLong(); payload.hasRemaining(); ) {
                    index.restore(
                            queue,
                            new AbortedRanges.Range(
                                    payload.getLong(),
                                    payload.getLong(),
                                    payload.getLong(),
                                    payload.getLong(),
                                    payload.getLong()));
                }
            }
            case OPENED ->
                applyOpened(new Key(payload.getLong(), payload.getLong()), payload, entryPosition, appendTime);
            case ENDED -> applyEnded(new Key(payload.getLong(), payload.getLong()), payload.getShort());
            default -> {
                OpenTransaction transaction = findOrNameless(payload.getLong(), payload.getLong());
                deciding = type == DECIDING ? transaction : null;
                decidingPosition = entryPosition;
                while (transaction != null && payload.hasRemaining()) {
                    applyPart(type, transaction, payload);
                }
            }
        }
    }

    private void applyOpened(Key key, ByteBuffer payload, long entryPosition, long appendTime) {
        short epoch = payload.getShort();
        long position = payload.getLong();
        long millis = payload.getLong();
        TransactionId id = new TransactionId(
                RecordText.get(payload),
                RecordText.get(payload),
                RecordText.get(payload),
                key.producerId,
                epoch,
                key.serial);
        add(
                position == OF_THE_ENTRY
                        ? new OpenTransaction(id, entryPosition, appendTime)
                        : new OpenTransaction(id, position, millis));
    }

    private OpenTransaction add(OpenTransaction transaction) {
        open.put(new Key(transaction.id.producerId(), transaction.id.serial()), transaction);
        count(transaction, ROWS_PER_TRANSACTION);
        return transaction;
    }

    private void applyPart(int type, OpenTransaction transaction, ByteBuffer payload) {
        switch (type) {
            case DECIDING -> transaction.commits = payload.get() != 0;
            case QUEUES -> addQueue(transaction, payload.getLong(), payload.getLong());
            case OFFSETS -> {
                transaction.offsets.add(ParticipantRecords.readOffset(payload));
                count(transaction, 1 + ParticipantRecords.bytesOf(transaction.offsets.getLast()) / BYTES_PER_ROW);
            }
            default -> throw new IllegalArgumentException("record type " + type + " is not a transaction's");
        }
    }

    private void applyEnded(Key key, short producerEpoch) {
        // With queues left, a hole has taken their markers, and it stays open until they are written again.
        if (findOrNameless(key.producerId, key.serial) instanceof OpenTransaction transaction
                && transaction.firstOffsets.isEmpty()) {
            open.remove(new Key(key.producerId, transaction.id.serial()));
            rows -= transaction.rows;
        }
        if (!(ended.get(key.producerId) instanceof Ended last) || last.serial <= key.serial) {
            ended.putLast(key.producerId, new Ended(key.serial, producerEpoch));
        }
        if (ended.size() > MAX_ENDED) {
            ended.pollFirstEntry();
        }
    }

    @Override
    public void applyBatch(ByteBuffer records, int at, long appendTime) {
        if (!TransactionalBatch.isTransactional(records, at)) {
            return;
        }
        long producerId = BatchRecord.producerId(records, at);
        long queue = BatchRecord.queueId(records, at);
        long offset = BatchRecord.baseOffset(records, at);
        if (!TransactionalBatch.isMarker(records, at)) {
            // If a hole has taken its opening, its messages must be withheld all the same.
            OpenTransaction transaction = of(producerId) instanceof OpenTransaction known
                    ? known
                    : add(new OpenTransaction(
                            new TransactionId(
                                    "lost-" + producerId,
                                    "",
                                    "",
                                    producerId,
                                    BatchRecord.producerEpoch(records, at),
                                    0),
                            0,
                            appendTime));
            addQueue(transaction, queue, offset);
        } else if (deciding instanceof OpenTransaction transaction
                && transaction.firstOffsets.remove(queue) instanceof Long first) {
            index.close(
                    queue,
                    producerId,
                    first,
                    offset,
                    decidingPosition,
                    transaction.decision().orElseThrow());
        }
    }

    private void addQueue(OpenTransaction transaction, long queue, long firstOffset) {
        if (transaction.firstOffsets.putIfAbsent(queue, firstOffset) == null) {
            index.open(queue, firstOffset);
            count(transaction, 1);
        }
    }

    private void count(OpenTransaction transaction, int more) {
        transaction.rows += more;
        rows += more;
    }

    /** Or else the producer's transaction whose opening a hole has taken, which has serial 0. */
    private @Nullable OpenTransaction findOrNameless(long producerId, long serial) {
        return open.getOrDefault(new Key(producerId, serial), find(producerId, 0));
    }

    @Override
    public void topicDeleted(int topicId) {
        for (OpenTransaction transaction : open.values()) {
            transaction.firstOffsets.keySet().removeIf(queue -> QueueId.topicId(queue) == topicId);
            transaction.offsets.removeIf(offset -> QueueId.topicId(offset.queue()) == topicId);
        }
        index.removeTopic(topicId);
    }

    @Override
    public void snapshot(Consumer<ByteBuffer> records) {
        if (index.forgottenBefore() > 0) {
            records.accept(ParticipantRecords.forgotten(index.forgottenBefore()));
        }
        ended.forEach((producerId, last) ->
                records.accept(ParticipantRecords.ended(producerId, last.serial, last.producerEpoch)));
        for (OpenTransaction transaction : open.values()) {
            records.accept(
                    ParticipantRecords.opened(transaction.id, transaction.openedPosition, transaction.openedMillis));
            pages(transaction.firstOffsets.entrySet())
                    .forEach(page -> records.accept(ParticipantRecords.queues(transaction.id, page)));
            ParticipantRecords.offsets(transaction.id, transaction.offsets).forEach(records);
            transaction
                    .decision()
                    .ifPresent(commits -> records.accept(ParticipantRecords.deciding(transaction.id, commits)));
        }
        index.forEachAborted((queue, ranges) ->
                pages(ranges).forEach(page -> records.accept(ParticipantRecords.aborted(queue, page))));
    }

    private static <T> Stream<List<T>> pages(Collection<T> all) {
        return all.stream().gather(Gatherers.windowFixed(Limits.PAGE_SIZE));
    }

    @Override
    public void clear() {
        index.clear();
        open.clear();
        ended.clear();
        rows = 0;
        deciding = null;
    }
}
