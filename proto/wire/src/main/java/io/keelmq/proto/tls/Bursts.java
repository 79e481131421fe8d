package io.keelmq.proto.tls;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.channel.PendingWriteQueue;
import io.netty.util.ReferenceCountUtil;
import java.nio.channels.ClosedChannelException;

/**
 * Passes writes to the TLS handler a little at a time, as the socket takes them. That handler encrypts all it is given
 * at once, into new buffers, so a slow reader would otherwise cost a copy of everything that is on its way to it. What
 * waits here is mostly slices of the mapped log, which cost nothing.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class Bursts extends ChannelDuplexHandler {
    static final int BURST_BYTES = 256 * 1024;

    @SuppressWarnings("NullAway.Init")
    private PendingWriteQueue waiting;

    private boolean sending;
    private boolean socketBusy;
    private boolean closed;

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        waiting = new PendingWriteQueue(context);
    }

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        if (!closed && message instanceof ByteBuf) {
            waiting.add(message, promise);
            return;
        }
        ReferenceCountUtil.release(message);
        promise.tryFailure(
                closed ? new ClosedChannelException() : new IllegalArgumentException("TLS takes only buffers"));
    }

    @Override
    public void flush(ChannelHandlerContext context) {
        if (sending) {
            return;
        }
        sending = true;
        try {
            while (!socketBusy && !waiting.isEmpty()) {
                sendBurst(context);
            }
        } finally {
            sending = false;
        }
    }

    private void sendBurst(ChannelHandlerContext context) {
        int room = BURST_BYTES;
        while (room > 0 && waiting.current() instanceof ByteBuf next) {
            int bytes = next.readableBytes();
            if (bytes > room) {
                context.write(next.readRetainedSlice(room));
            } else {
                waiting.removeAndWrite();
            }
            room -= bytes;
        }
        socketBusy = true;
        context.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(written -> {
            socketBusy = false;
            if (written.isSuccess()) {
                flush(context);
            } else {
                waiting.removeAndFailAll(written.cause());
            }
        });
    }

    /** TLS may take a moment to close. Meanwhile the log under a waiting slice may be cut, so none is kept. */
    @Override
    public void close(ChannelHandlerContext context, ChannelPromise promise) {
        dropWaiting();
        context.close(promise);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (closed) {
            ReferenceCountUtil.release(message);
        } else {
            context.fireChannelRead(message);
        }
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        dropWaiting();
    }

    private void dropWaiting() {
        closed = true;
        if (!waiting.isEmpty()) {
            waiting.removeAndFailAll(new ClosedChannelException());
        }
    }
}
