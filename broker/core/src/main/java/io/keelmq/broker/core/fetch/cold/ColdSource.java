package io.keelmq.broker.core.fetch.cold;

import io.keelmq.broker.core.isolation.Isolation;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.log.RateLimiter;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.proto.metrics.MetricSet;
import io.keelmq.store.StoreReader;
import io.keelmq.store.archive.ArchiveFile;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.netty.buffer.ByteBufAllocator;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Starts the plans and the reads of all consumers on the cold pool, within the broker's rates and memory. Any thread.
 *
 * <p>A read's buffer counts from when it is asked for until its socket has taken it. Once the memory is spent a
 * consumer gets one small read at a time, so stalled consumers can slow the others but never stop them.
 */
public final class ColdSource {
    public static final long READ_AHEAD_BYTES = 32L * 1024 * 1024;

    /** Under a rate limit there is time to spare, and short bursts disturb live traffic less. */
    private static final int LIMITED_READ_BYTES = 128 * 1024;

    /** How long a read of the archive that failed holds its readers back. */
    private static final long RETRY_MILLIS = 250;

    /** A read under way. It is a fallback if a master reads from beyond its hot window, which is a slave's work */
    public record Started(int bufferBytes, boolean fallback, CompletableFuture<ColdRead.Result> result) {}

    private final StoreReader store;
    private final Isolation isolation;
    private final ReplicaState replica;
    private final ColdPool pool;
    private final ColdPool bucketPool;
    private final RateLimiter masterRate;
    private final RateLimiter slaveRate;
    private final Counter diskBytes;
    private final AtomicLong heldBytes = new AtomicLong();

    /** The rates are bytes a second from beyond the hot window, or 0 for no limit. The bucket has a pool of its own, so that its outage holds up no other read. */
    public ColdSource(
            StoreReader store,
            Isolation isolation,
            ReplicaState replica,
            ColdPool pool,
            ColdPool bucketPool,
            long masterRate,
            long slaveRate,
            MeterRegistry registry) {
        this.store = store;
        this.isolation = isolation;
        this.replica = replica;
        this.pool = pool;
        this.bucketPool = bucketPool;
        this.masterRate = new RateLimiter(masterRate, RateLimiter.TIMER_SLACK, System.nanoTime());
        this.slaveRate = new RateLimiter(slaveRate, RateLimiter.TIMER_SLACK, System.nanoTime());
        MetricSet metrics = new MetricSet(registry, "read");
        diskBytes = metrics.counter(
                "disk.bytes", "Log bytes that the cold pool read for consumers, with the gaps it read across.");
        metrics.gauge("buffered.bytes", "Memory held by cold reads that consumers have not yet taken.", heldBytes::get);
    }

    /**
     * Sorts the cursors, and finds their batches.
     *
     * @param replay whether they are beyond the hot window, as opposed to recent but not in memory
     * @param damagedPosition a batch that an earlier plan found damaged, or {@link ColdPlan#NONE}
     */
    public CompletableFuture<ColdPlan> plan(ColdPlan.Reader[] cursors, boolean replay, long damagedPosition) {
        // A replay runs a little into the hot window, or its moving edge would be chased with ever smaller plans.
        long horizon = Math.min(
                store.commitPosition(), replay ? store.hotWindowStart() + store.hotWindow() / 8 + 1 : Long.MAX_VALUE);
        return new ColdPlanner(store, isolation, cursors, horizon, damagedPosition).run(pool);
    }

    /** Starts a plan's next read, whose buffer counts until it is {@link #giveBack given back}. */
    public Started read(ColdPlan plan, int enoughBytes, ByteBufAllocator allocator) {
        boolean master = replica.isMaster();
        RateLimiter rate = master ? masterRate : slaveRate;
        ArchiveFile file = plan.source instanceof BatchSource.Archive archive ? archive.file() : null;
        boolean remote = file != null && file.object() != null;
        boolean replay = file != null || plan.nextPosition() < store.hotWindowStart();
        boolean limited = replay && rate.bytesPerSecond() > 0;
        ColdRead read = plan.nextRead(limited && !remote ? Math.min(enoughBytes, LIMITED_READ_BYTES) : enoughBytes);
        long delayNanos = limited ? rate.book(read.costBytes, System.nanoTime()) : 0;
        heldBytes.addAndGet(read.bytes);
        CompletableFuture<ColdRead.Result> result =
                (remote ? bucketPool : pool).submitAfter(delayNanos, () -> read.run(plan.source, diskBytes, allocator));
        return new Started(
                read.bytes, master && replay, file == null ? result : result.thenCompose(this::delayedIfFailed));
    }

    private CompletableFuture<ColdRead.Result> delayedIfFailed(ColdRead.Result result) {
        return pool.submitAfter(result.failedAt() < 0 ? 0 : TimeUnit.MILLISECONDS.toNanos(RETRY_MILLIS), () -> result);
    }

    public boolean isMemorySpent() {
        return heldBytes.get() >= READ_AHEAD_BYTES;
    }

    public void giveBack(int bufferBytes) {
        heldBytes.addAndGet(-bufferBytes);
    }
}
