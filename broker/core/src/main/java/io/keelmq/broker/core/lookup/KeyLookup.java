package io.keelmq.broker.core.lookup;

import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.log.Routine;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.metrics.MetricSet;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.store.Store;
import io.keelmq.store.StoreReader;
import io.keelmq.store.keys.KeyBackfill;
import io.keelmq.store.keys.KeyFiles;
import io.keelmq.store.keys.KeyFollower;
import io.keelmq.store.keys.KeySearch;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Keeps the index of keys on two background threads, and searches it on the cold pool. A send never touches it. */
public final class KeyLookup implements AutoCloseable {
    private static final Duration FOLLOW_INTERVAL = Duration.ofMillis(100);
    private static final Duration BACKFILL_INTERVAL = Duration.ofSeconds(1);
    private static final int STEPS_PER_ROUND = 64;

    /** While no lookup waits for it. */
    private static final long BACKFILL_BYTES_PER_SECOND = 64 << 20;

    /** How long a lookup waits for this replica to catch up, before the client is told to ask another. */
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

    /**
     * One page of a lookup.
     *
     * @param toMillis {@code Long.MAX_VALUE} for no end
     * @param position the master's commit position, up to which the answer must be complete
     * @param starts for some queues, the first offset that is wanted
     */
    public record Request(
            int topicId, int keyCrc, long fromMillis, long toMillis, long position, Map<Long, Long> starts, int max) {}

    private final StoreReader store;
    private final Catalog catalog;
    private final ReplicaState replica;
    private final ColdPool pool;
    private final KeyFiles files;
    private final KeyFollower follower;
    private final KeyBackfill backfill;
    private final Routine following = new Routine("keelmq-keys", "index keys", this::follow);
    private final Routine backfilling = new Routine("keelmq-keys-backfill", "index older keys", this::backfill);
    private final Timer lookups;

    public KeyLookup(Store opened, Catalog catalog, ReplicaState replica, ColdPool pool, MeterRegistry registry) {
        this.store = opened.reader();
        this.catalog = catalog;
        this.replica = replica;
        this.pool = pool;
        // A row takes 24 bytes, so each of the two threads gets up to a twentieth of the heap.
        int rows = Math.clamp(Runtime.getRuntime().maxMemory() / 512, 1 << 16, 1 << 20);
        files = new KeyFiles(opened, topicId -> catalog.view().indexesKeys(topicId), rows);
        follower = new KeyFollower(files);
        backfill = new KeyBackfill(files, follower);
        MetricSet metrics = new MetricSet(registry, "keys");
        metrics.gauge("files", "Files of the index of keys.", files::count);
        metrics.gauge(
                "missing.bytes", "The log and archive whose keys have yet to be indexed here.", backfill::missingBytes);
        lookups = metrics.histogram("lookup.duration", "How long each lookup by key took that this broker answered.");
    }

    public void start() {
        following.start();
        backfilling.start();
    }

    /** What a lookup that begins now must cover. Throws {@link ProblemException} unless this is the master. */
    public long committedOnMaster() {
        if (!replica.isMaster() || !store.isServing()) {
            throw ProblemException.retriable(ProblemCode.NOT_MASTER, "this broker is not its shard's master; ask that");
        }
        return store.commitPosition();
    }

    /** Where messages with the key may be, oldest first. The caller must check each against the message itself. */
    public CompletableFuture<List<KeySearch.Hit>> find(Request request) {
        if (catalog.view().isDeleted(request.topicId)) {
            throw ProblemException.permanent(ProblemCode.UNKNOWN_TOPIC, "the topic was deleted");
        } else if (!catalog.view().indexesKeys(request.topicId)) {
            throw ProblemException.retriable(
                    ProblemCode.CATALOG_BEHIND, "as far as this broker knows, the topic has no index of keys");
        }
        following.wake();
        return new Lookup(request).stepAfter(0);
    }

    private Duration follow() throws IOException {
        if (catalog.view().version() == 0 || !store.isServing()) {
            return FOLLOW_INTERVAL;
        }
        follower.tidy();
        for (int steps = 0; steps < STEPS_PER_ROUND; steps++) {
            if (!follower.step()) {
                return FOLLOW_INTERVAL;
            }
        }
        return Duration.ZERO;
    }

    /** Unless a lookup waits, a master leaves cold reads to its slave, and nobody downloads the bucket. */
    private Duration backfill() throws IOException {
        boolean servesLookups = replica.isMaster()
                ? replica.replicator().slavesHolding(store.commitPosition() - 1).isEmpty()
                : replica.role() == ReplicaState.Role.SLAVE;
        long bytes = backfill.step(servesLookups ? KeyBackfill.Reach.DISK : KeyBackfill.Reach.NOTHING);
        if (bytes == 0) {
            return BACKFILL_INTERVAL;
        }
        return backfill.isDemanded() ? Duration.ZERO : Duration.ofSeconds(bytes).dividedBy(BACKFILL_BYTES_PER_SECOND);
    }

    @Override
    public void close() {
        backfilling.close();
        following.close();
    }

    private final class Lookup {
        private final Request request;
        private final long beganNanos = System.nanoTime();
        private long waitedNanos;
        private @Nullable KeySearch search;

        Lookup(Request request) {
            this.request = request;
        }

        @SuppressWarnings("FutureReturnValueIgnored") // The inner future is composed.
        CompletableFuture<List<KeySearch.Hit>> stepAfter(long delayNanos) {
            return pool.submitAfter(delayNanos, this::step).thenCompose(rest -> rest);
        }

        private CompletableFuture<List<KeySearch.Hit>> step() throws IOException {
            if (!store.isServing() || store.commitPosition() < request.position) {
                return waitFor("this replica is behind its master");
            }
            if (search == null) {
                search = new KeySearch(files, follower, backfill, query());
            }
            return switch (search.step()) {
                case DONE -> {
                    lookups.record(System.nanoTime() - beganNanos, TimeUnit.NANOSECONDS);
                    yield CompletableFuture.completedFuture(search.hits());
                }
                case GOING_ON -> stepAfter(0);
                case WAITING -> {
                    following.wake();
                    backfilling.wake();
                    yield waitFor("the index of keys is being built");
                }
            };
        }

        private KeySearch.Query query() throws IOException {
            long from = request.fromMillis <= 0 ? 0 : store.positionAtTimeCold(request.fromMillis);
            // No master's clock is a day ahead, so such a time need not be looked for.
            long to = request.toMillis > System.currentTimeMillis() + TimeUnit.DAYS.toMillis(1)
                    ? request.position
                    : Math.min(request.position, store.positionAtTimeCold(request.toMillis));
            return new KeySearch.Query(request.topicId, request.keyCrc, from, to, request.starts, request.max);
        }

        /** The polls grow longer, so that a long wait makes only a short chain of futures. */
        private CompletableFuture<List<KeySearch.Hit>> waitFor(String reason) {
            if (waitedNanos < PATIENCE_NANOS) {
                long pause = Math.max(POLL_NANOS, waitedNanos / 4);
                waitedNanos += pause;
                return stepAfter(pause);
            }
            String trouble = backfill.trouble();
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE,
                    reason + ", with " + Math.ceilDiv(backfill.missingBytes(), 1 << 20) + " MiB still to index"
                            + (trouble.isEmpty() ? "" : " (" + trouble + ")") + "; try again");
        }
    }
}
