package io.keelmq.broker.core.log;

import io.keelmq.store.log.Lease;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.buffer.Unpooled;

/** Borrowed bytes, which are given back when Netty releases them and their last slice. */
public final class LeasedBytes extends CompositeByteBuf {
    private final Runnable giveBack;

    /** Takes over the lease. */
    public LeasedBytes(Lease lease) {
        this(Unpooled.wrappedBuffer(lease.bytes()), lease::close);
    }

    /** Takes over the buffer. */
    public LeasedBytes(ByteBuf bytes, Runnable giveBack) {
        super(PooledByteBufAllocator.DEFAULT, true, 1, bytes);
        this.giveBack = giveBack;
    }

    @Override
    protected void deallocate() {
        super.deallocate();
        giveBack.run();
    }
}
