package io.keelmq.broker.network;

import io.keelmq.broker.core.log.RateLimiter;
import io.netty.channel.Channel;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Holds one direction of one connection to its user's rate. The SDK takes a silent broker for frozen, and its pings
 * may be stuck behind the sends that are held back, so a paused connection may be sent a sign of life every second.
 */
public final class QuotaPacer {
    private static final long SIGN_OF_LIFE_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final int PORTIONS_PER_SECOND = 10;

    private final Channel channel;
    private final Runnable onResume;
    private final Runnable signOfLife;
    private @Nullable RateLimiter rate;
    private @Nullable Future<?> pause;
    private long pauseEndNanos;

    public QuotaPacer(Channel channel, Runnable onResume, Runnable signOfLife) {
        this.signOfLife = signOfLife;
        this.channel = channel;
        this.onResume = onResume;
    }

    /** Null sets no limit. A new connection starts behind the user's others, so reconnecting gains nothing. */
    public void follow(@Nullable RateLimiter next) {
        if (Objects.equals(rate, next)) {
            return;
        }
        rate = next;
        boolean wasPaused = isPaused();
        cancel();
        charge(0);
        if (wasPaused && !isPaused()) {
            onResume.run();
        }
    }

    public boolean isPaused() {
        return pause != null;
    }

    public int pauseMillis() {
        return isPaused()
                ? Math.clamp(TimeUnit.NANOSECONDS.toMillis(pauseEndNanos - System.nanoTime()), 0, Integer.MAX_VALUE)
                : 0;
    }

    /** How much to pass at a time, for an even flow. */
    public long portionBytes() {
        return rate == null ? Long.MAX_VALUE : rate.bytesPerSecond() / PORTIONS_PER_SECOND + 1;
    }

    public void charge(int bytes) {
        if (rate != null) {
            long now = System.nanoTime();
            long waitNanos = rate.charge(bytes, now);
            if (waitNanos > 0) {
                cancel();
                pauseUntil(now + waitNanos);
            }
        }
    }

    private void pauseUntil(long endNanos) {
        pauseEndNanos = endNanos;
        long stepNanos = Math.min(endNanos - System.nanoTime(), SIGN_OF_LIFE_NANOS);
        pause = channel.eventLoop().schedule(() -> step(endNanos), stepNanos, TimeUnit.NANOSECONDS);
    }

    private void step(long endNanos) {
        if (!channel.isActive()) {
            return;
        }
        if (channel.isWritable()) {
            signOfLife.run();
        }
        if (endNanos - System.nanoTime() > 0) {
            pauseUntil(endNanos);
        } else {
            pause = null;
            onResume.run();
        }
    }

    private void cancel() {
        if (pause != null) {
            pause.cancel(false);
            pause = null;
        }
    }
}
