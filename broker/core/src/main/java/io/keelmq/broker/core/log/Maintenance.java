package io.keelmq.broker.core.log;

import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.store.Store;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** The log thread's regular round: the store's maintenance, and on a master the machines' ticks and topic deletions. */
public final class Maintenance {
    private static final Duration INTERVAL = Duration.ofMillis(100);
    private static final int DELETIONS_PER_ROUND = 100;
    private static final int DELETION_BYTES = 64;

    private final LogThread logThread;
    private final Store store;
    private final StateMachines machines;
    private final Catalog catalog;
    private final ReplicaState replica;

    private final AtomicLong rounds = new AtomicLong();
    private volatile boolean deletionsDue;
    private boolean stopped;

    public Maintenance(
            LogThread logThread, Store store, StateMachines machines, Catalog catalog, ReplicaState replica) {
        this.logThread = logThread;
        this.store = store;
        this.machines = machines;
        this.catalog = catalog;
        this.replica = replica;
        catalog.onDeletion(() -> deletionsDue = true);
        replica.onRoleChange(this::onRoleChange);
    }

    /** Any thread. */
    public void start() {
        logThread.execute(this::round);
    }

    public void stop() {
        assert logThread.isCurrent();
        stopped = true;
    }

    /** Any thread. How many rounds have begun, which stands still while the log thread is stuck. */
    public long rounds() {
        return rounds.get();
    }

    private void onRoleChange() {
        if (replica.isMaster()) {
            // The last master may have left a deletion unlogged.
            deletionsDue = true;
            machines.all.forEach(machine -> machine.onBecomeMaster(System.currentTimeMillis()));
        }
    }

    private void round() {
        if (stopped) {
            return;
        }
        rounds.incrementAndGet();
        boolean mayAppend = replica.replicator().writeRefusal() == null;
        long end = store.endPosition();
        if (mayAppend && catalog.view().version() > 0) {
            store.settleHoles(catalog.view()::queues);
        }
        store.maintain(mayAppend);
        if (mayAppend && deletionsDue) {
            logDeletions();
        }
        if (mayAppend && replica.isMaster()) {
            machines.all.forEach(machine -> machine.tick(System.currentTimeMillis(), this::tryAppend));
        }
        if (store.endPosition() != end) {
            replica.replicator().appended(false);
        }
        logThread.later(INTERVAL, this::round);
    }

    private boolean tryAppend(ByteBuffer records) {
        if (machines.formatLevel(records) > store.formatLevel() || store.controlRefusal(records.remaining()) != null) {
            return false;
        }
        store.append(records);
        return true;
    }

    private void logDeletions() {
        deletionsDue = false;
        IntStream inState = machines.all.stream().flatMapToInt(StateMachine::topicIds);
        int[] deleted = IntStream.concat(Arrays.stream(store.topicIds()), inState)
                .filter(catalog.view()::isDeleted)
                .distinct()
                .toArray();
        for (int i = 0; i < deleted.length; i++) {
            if (i == DELETIONS_PER_ROUND || store.controlRefusal(DELETION_BYTES) != null) {
                deletionsDue = true;
                return;
            }
            store.deleteTopic(deleted[i]);
        }
    }
}
