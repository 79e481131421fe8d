package io.keelmq.broker.core.transaction;

import io.keelmq.broker.core.isolation.OpenTransactions;
import io.keelmq.broker.core.log.RecordText;
import io.keelmq.broker.core.log.StateMachine;
import io.keelmq.proto.batch.LogRecord;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The transactional ids that this shard coordinates. The master has decided before it writes, so applying only overwrites.
 *
 * <pre>
 * 218  status   name, user; int64 producer id, int16 epoch, int16 previous epoch, int32 timeout, int64 serial, int8 state,
 *               int64 time of the transaction's start, int64 time of this change; the participants' names
 * 219  removed  name
 * </pre>
 */
public final class TransactionalIds implements StateMachine {
    private static final int STATUS = 218;
    private static final int REMOVED = 219;
    private static final int FIXED_BYTES = 41;
    private static final List<TransactionStatus.State> STATES = List.of(TransactionStatus.State.values());

    /** In the order of their last changes. */
    private final SequencedMap<String, TransactionStatus> byName = new LinkedHashMap<>();

    private final SortedMap<String, TransactionStatus> unfinished = new TreeMap<>();
    private final Map<String, Integer> countByUser = new HashMap<>();

    public @Nullable TransactionStatus find(String name) {
        return byName.get(name);
    }

    /** The one that has gone unchanged longest comes first. */
    public Collection<TransactionStatus> all() {
        return Collections.unmodifiableCollection(byName.values());
    }

    public List<TransactionStatus> unfinished() {
        return List.copyOf(unfinished.values());
    }

    int countOf(String user) {
        return countByUser.getOrDefault(user, 0);
    }

    static ByteBuffer record(TransactionStatus status) {
        String[] shards = status.shards().toArray(String[]::new);
        ByteBuffer record = LogRecord.allocate(
                STATUS, true, FIXED_BYTES + RecordText.bytes(status.name(), status.user()) + RecordText.bytes(shards));
        RecordText.put(record, status.name(), status.user())
                .putLong(status.producerId())
                .putShort(status.producerEpoch())
                .putShort(status.previousEpoch())
                .putInt(status.timeoutMillis())
                .putLong(status.serial())
                .put((byte) STATES.indexOf(status.state()))
                .putLong(status.startedMillis())
                .putLong(status.updatedMillis());
        return RecordText.put(record, shards).flip();
    }

    static ByteBuffer removal(String name) {
        return RecordText.put(LogRecord.allocate(REMOVED, true, RecordText.bytes(name)), name)
                .flip();
    }

    @Override
    public List<RecordType> recordTypes() {
        return List.of(
                new RecordType(STATUS, OpenTransactions.FORMAT_LEVEL),
                new RecordType(REMOVED, OpenTransactions.FORMAT_LEVEL));
    }

    @Override
    public void apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        String name = RecordText.get(payload);
        if (byName.remove(name) instanceof TransactionStatus before) {
            unfinished.remove(name);
            countByUser.compute(before.user(), (_, count) -> count == null || count == 1 ? null : count - 1);
        }
        if (type == STATUS) {
            TransactionStatus status = read(name, payload);
            byName.put(name, status);
            countByUser.merge(status.user(), 1, Integer::sum);
            if (status.isUnfinished()) {
                unfinished.put(name, status);
            }
        }
    }

    private static TransactionStatus read(String name, ByteBuffer payload) {
        String user = RecordText.get(payload);
        long producerId = payload.getLong();
        short epoch = payload.getShort();
        short previousEpoch = payload.getShort();
        int timeoutMillis = payload.getInt();
        long serial = payload.getLong();
        TransactionStatus.State state = STATES.get(payload.get());
        long started = payload.getLong();
        long updated = payload.getLong();
        List<String> shards = new ArrayList<>();
        while (payload.hasRemaining()) {
            shards.add(RecordText.get(payload));
        }
        return new TransactionStatus(
                name,
                user,
                producerId,
                epoch,
                previousEpoch,
                timeoutMillis,
                serial,
                state,
                List.copyOf(shards),
                started,
                updated);
    }

    @Override
    public void snapshot(Consumer<ByteBuffer> records) {
        byName.values().forEach(status -> records.accept(record(status)));
    }

    @Override
    public void clear() {
        byName.clear();
        unfinished.clear();
        countByUser.clear();
    }
}
