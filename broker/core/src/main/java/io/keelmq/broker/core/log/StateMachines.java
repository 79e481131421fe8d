package io.keelmq.broker.core.log;

import io.keelmq.broker.core.log.StateMachine.RecordType;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.RecordIterator;
import io.keelmq.store.LogState;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import org.agrona.collections.Int2ObjectHashMap;

/** All of a broker's state machines, as the store sees them. It gives each record to the machine that owns its type. */
public final class StateMachines implements LogState {
    private record Owner(StateMachine machine, int formatLevel) {}

    final List<StateMachine> all;
    private final Int2ObjectHashMap<Owner> owners = new Int2ObjectHashMap<>();

    public StateMachines(StateMachine... machines) {
        all = List.of(machines);
        for (StateMachine machine : machines) {
            for (RecordType type : machine.recordTypes()) {
                if (type.id() < LogRecord.FIRST_BROKER_TYPE
                        || owners.put(type.id(), new Owner(machine, type.formatLevel())) != null) {
                    throw new IllegalArgumentException(
                            "record type " + type.id() + " is the store's or another machine's");
                }
            }
        }
    }

    /** The least format level of a log that may hold these records. */
    int formatLevel(ByteBuffer records) {
        int level = 0;
        for (RecordIterator record = new RecordIterator(records); record.next(); ) {
            level = Math.max(level, owners.get(record.type()) instanceof Owner owner ? owner.formatLevel() : 0);
        }
        return level;
    }

    @Override
    public boolean apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        Owner owner = owners.get(type);
        if (owner != null) {
            owner.machine().apply(type, payload, entryPosition, appendTime);
        }
        return owner != null;
    }

    @Override
    public void applyBatch(ByteBuffer records, int at, long appendTime) {
        for (int i = 0; i < all.size(); i++) {
            all.get(i).applyBatch(records, at, appendTime);
        }
    }

    @Override
    public void topicDeleted(int topicId) {
        all.forEach(machine -> machine.topicDeleted(topicId));
    }

    @Override
    public void clear() {
        all.forEach(StateMachine::clear);
    }

    @Override
    public void snapshot(Consumer<ByteBuffer> records) {
        all.forEach(machine -> machine.snapshot(records));
    }

    @Override
    public long oldestNeededPosition() {
        return all.stream().mapToLong(StateMachine::oldestNeededPosition).min().orElse(Long.MAX_VALUE);
    }
}
