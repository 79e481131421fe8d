package io.keelmq.broker.core.timer;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;

/**
 * The time by which messages fall due. It starts at the wall clock and then counts elapsed time, so a jump of the wall
 * clock delivers nothing. A jump that lasts is taken for a correction. And since a broker may have started with a wrong
 * clock, nothing is due before half of the shard's other replicas agree. Any thread.
 */
public final class ShardClock {
    /** How long a jump must last to be believed, and how long a silent replica's clock is remembered. */
    static final Duration PATIENCE = Duration.ofMinutes(10);

    /** Clocks this close count as agreeing, since a report takes time to arrive. */
    static final long TOLERANCE_MILLIS = 1_000;

    private static final long NOISE_MILLIS = 5;
    private static final long SAMPLE_MILLIS = 30_000;
    private static final int MAX_PEERS = 64;

    /** A replica's time less the elapsed time here, and the elapsed time at which that was heard. */
    private record Peer(long originMillis, long heardAt) {}

    private final LongSupplier wallMillis;
    private final LongSupplier nanoTime;
    private final long startNanos;
    private final Map<String, Peer> peers = new HashMap<>();
    private volatile long originMillis;
    private long jumpMillis;
    private long jumpedAt;

    public ShardClock(LongSupplier wallMillis, LongSupplier nanoTime) {
        this.wallMillis = wallMillis;
        this.nanoTime = nanoTime;
        originMillis = wallMillis.getAsLong();
        startNanos = nanoTime.getAsLong();
    }

    /** This broker's own time, from which a delay counts. */
    public long nowMillis() {
        return originMillis + elapsed();
    }

    /** The time up to which messages are due. It is this broker's own, unless most others are behind that. */
    public synchronized long dueMillis() {
        long[] origins = LongStream.concat(
                        LongStream.of(originMillis), peers.values().stream().mapToLong(Peer::originMillis))
                .sorted()
                .toArray();
        long median = origins[(origins.length - 1) / 2];
        return elapsed() + (median < originMillis - TOLERANCE_MILLIS ? median : originMillis);
    }

    /** How far the time by which messages fall due is from the wall clock. */
    public long skewMillis() {
        return Math.abs(wallMillis.getAsLong() - dueMillis());
    }

    /** Another replica has told its {@link #nowMillis}. A report that was held up looks behind, so the best recent one counts. */
    public synchronized void hear(String replica, long millis) {
        long now = elapsed();
        Peer known = peers.get(replica);
        if (known == null
                ? peers.size() < MAX_PEERS
                : millis - now >= known.originMillis - TOLERANCE_MILLIS / 10 || now - known.heardAt > SAMPLE_MILLIS) {
            peers.put(replica, new Peer(millis - now, now));
        }
    }

    /** Compares with the wall clock. Call it every second or more often. */
    public synchronized void check() {
        long now = elapsed();
        peers.values().removeIf(peer -> now - peer.heardAt > PATIENCE.toMillis());
        long jump = wallMillis.getAsLong() - nowMillis();
        if (Math.abs(jump) <= NOISE_MILLIS || Math.abs(jump - jumpMillis) > TOLERANCE_MILLIS) {
            jumpMillis = jump;
            jumpedAt = now;
        } else if (now - jumpedAt >= PATIENCE.toMillis()) {
            originMillis += jump;
            jumpedAt = now;
        }
    }

    private long elapsed() {
        return TimeUnit.NANOSECONDS.toMillis(nanoTime.getAsLong() - startNanos);
    }
}
