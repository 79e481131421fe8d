package io.keelmq.broker.role;

import io.keelmq.broker.append.Leadership;
import io.keelmq.broker.append.LogThread;
import io.keelmq.broker.catalog.Catalog;
import io.keelmq.broker.state.Groups;
import io.keelmq.store.Store;
import java.time.Duration;
import java.util.Arrays;
import java.util.stream.IntStream;

/** The log thread's regular round: the store's maintenance, and on a master the logging of deleted topics. */
public final class Upkeep {
    private static final Duration INTERVAL = Duration.ofMillis(100);
    private static final int DELETIONS_PER_ROUND = 100;
    private static final int DELETION_BYTES = 64;

    private final LogThread logThread;
    private final Store store;
    private final Groups groups;
    private final Catalog catalog;
    private final Leadership leadership;

    private volatile long lastRoundNanos = System.nanoTime();
    private volatile boolean deletionsDue;
    private boolean stopped;

    public Upkeep(LogThread logThread, Store store, Groups groups, Catalog catalog, Leadership leadership) {
        this.logThread = logThread;
        this.store = store;
        this.groups = groups;
        this.catalog = catalog;
        this.leadership = leadership;
    }

    void start() {
        logThread.execute(this::round);
    }

    void stop() {
        stopped = true;
    }

    /** Any thread. A new master looks too, since its predecessor may have left a deletion unlogged. */
    void lookForDeletions() {
        deletionsDue = true;
    }

    /** Any thread. It grows while the log thread is stuck. */
    Duration sinceLastRound() {
        return Duration.ofNanos(System.nanoTime() - lastRoundNanos);
    }

    private void round() {
        if (stopped) {
            return;
        }
        lastRoundNanos = System.nanoTime();
        boolean mayAppend = leadership.writeRefusal() == null;
        long end = store.endPosition();
        store.maintain(mayAppend);
        if (mayAppend && deletionsDue) {
            logDeletions();
        }
        if (store.endPosition() != end) {
            leadership.appended(false);
        }
        logThread.later(INTERVAL, this::round);
    }

    private void logDeletions() {
        deletionsDue = false;
        int[] deleted = IntStream.concat(Arrays.stream(store.topicIds()), groups.topicIds())
                .filter(catalog::isDeleted)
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
