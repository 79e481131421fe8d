package io.keelmq.broker.connection;

import io.netty.channel.Channel;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Bounds the memory of a connection's unanswered writes, by not reading its socket while it has too many.
 *
 * <p>When the broker as a whole has too many, a connection is held to one at a time. So it is always its own answer
 * that lets it go on, and nobody waits for a stranger.
 */
final class Budget {
    private static final long PER_CONNECTION_BYTES = 32L << 20;
    private static final long IN_ALL_BYTES =
            Math.min(256L << 20, Runtime.getRuntime().maxMemory() / 4);
    /** What a request costs beside its bytes. */
    private static final int REQUEST_BYTES = 2048;

    private final Channel channel;
    private final AtomicLong inAll;
    private long own;
    private boolean heldBack;

    Budget(Channel channel, AtomicLong inAll) {
        this.channel = channel;
        this.inAll = inAll;
    }

    void take(int bytes) {
        add(bytes + REQUEST_BYTES);
    }

    void giveBack(int bytes) {
        add(-(bytes + REQUEST_BYTES));
    }

    /** Stops reading regardless, while the user is over its quota. */
    void holdBack(boolean held) {
        heldBack = held;
        add(0);
    }

    private void add(int bytes) {
        own += bytes;
        long all = inAll.addAndGet(bytes);
        boolean mayRead = !heldBack && (own == 0 || (own < PER_CONNECTION_BYTES && all < IN_ALL_BYTES));
        if (mayRead != channel.config().isAutoRead()) {
            channel.config().setAutoRead(mayRead);
        }
    }
}
