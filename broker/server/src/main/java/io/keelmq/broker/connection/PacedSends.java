package io.keelmq.broker.connection;

import io.keelmq.broker.quota.ByteRate;
import io.keelmq.broker.quota.Pacer;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Lets a connection's sends through at its user's rate. While one waits, the socket is not read. */
final class PacedSends {
    private record Held(ByteBuf body, Runnable start) {}

    private final Budget budget;
    private final Pacer pacer;
    private final Queue<Held> held = new ArrayDeque<>();

    PacedSends(Channel channel, Budget budget) {
        this.budget = budget;
        this.pacer = new Pacer(channel, this::release);
    }

    void limitTo(@Nullable ByteRate rate) {
        pacer.follow(rate);
    }

    /** Whether a send may start now. If so it is charged, and if not it must be given to {@link #hold}. */
    boolean pass(ByteBuf body) {
        if (pacer.isPaused()) {
            return false;
        }
        pacer.charge(body.readableBytes());
        return true;
    }

    void hold(ByteBuf body, Runnable start) {
        held.add(new Held(body.retain(), start));
        budget.holdBack(true);
        budget.take(body.readableBytes());
    }

    void close() {
        while (held.poll() instanceof Held dropped) {
            budget.giveBack(dropped.body().readableBytes());
            dropped.body().release();
        }
    }

    private void release() {
        while (!held.isEmpty() && pass(held.element().body())) {
            Held next = held.remove();
            try {
                next.start().run();
            } finally {
                budget.giveBack(next.body().readableBytes());
                next.body().release();
            }
        }
        budget.holdBack(!held.isEmpty());
    }
}
