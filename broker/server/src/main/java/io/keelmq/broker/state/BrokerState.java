package io.keelmq.broker.state;

import io.keelmq.store.LogState;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** Passes each of the broker's control records to the state that it changes. */
public final class BrokerState implements LogState {
    static final int SEND = 64;
    static final int PRODUCER = 65;
    static final int GROUP_QUEUES = 66;
    static final int GROUP_START = 67;
    static final int GROUP_DELETED = 68;

    private final Producers producers = new Producers();
    private final Groups groups = new Groups();

    public Producers producers() {
        return producers;
    }

    public Groups groups() {
        return groups;
    }

    @Override
    public boolean apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        switch (type) {
            case SEND -> producers.applySend(payload, entryPosition, appendTime);
            case PRODUCER -> producers.applySnapshot(payload);
            case GROUP_QUEUES -> groups.applyQueues(payload);
            case GROUP_START -> groups.applyStart(payload);
            case GROUP_DELETED -> groups.applyDeletion(payload);
            default -> {
                return false;
            }
        }
        return true;
    }

    @Override
    public void topicDeleted(int topicId) {
        groups.topicDeleted(topicId);
    }

    @Override
    public void clear() {
        producers.clear();
        groups.clear();
    }

    @Override
    public void snapshot(Consumer<ByteBuffer> records) {
        producers.snapshot(records);
        groups.snapshot(records);
    }
}
