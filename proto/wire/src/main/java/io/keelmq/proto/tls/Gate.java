package io.keelmq.proto.tls;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import java.util.HexFormat;
import java.util.concurrent.TimeUnit;

/**
 * Stands before a server's TLS handler until the handshake has succeeded, so that a client that is turned away learns
 * why. It answers plaintext with an alert, where the JDK would say nothing. And it lets the client hang up first,
 * because closing with bytes unread sends a reset, which may cost the client the alert.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class Gate extends ChannelDuplexHandler {
    private static final byte HANDSHAKE_RECORD = 0x16;
    private static final long LINGER_SECONDS = 2;

    /** The alerts unexpected_message and close_notify. One alone would be shorter than a frame's prefix. */
    private static final byte[] ALERTS = HexFormat.of().parseHex("1503030002020a" + "15030300020100");

    private final Complaints complaints;
    private boolean heard;
    private boolean refused;

    Gate(Complaints complaints) {
        this.complaints = complaints;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf in = (ByteBuf) message;
        if (!heard && in.isReadable()) {
            heard = true;
            begin(context, in.getByte(in.readerIndex()));
        }
        if (refused) {
            in.release();
        } else {
            context.fireChannelRead(in);
        }
    }

    private void begin(ChannelHandlerContext context, byte first) {
        if (first == HANDSHAKE_RECORD) {
            context.pipeline().get(SslHandler.class).handshakeFuture().addListener(done -> end(context, done));
        } else {
            context.writeAndFlush(Unpooled.wrappedBuffer(ALERTS));
            refuse(context, TlsException.PEER_IS_PLAIN);
        }
    }

    private void end(ChannelHandlerContext context, Future<?> handshake) {
        if (handshake.isSuccess()) {
            context.pipeline().remove(this);
        } else {
            TlsException failure = TlsException.behind(handshake.cause());
            refuse(context, failure == null ? TlsException.HUNG_UP : String.valueOf(failure.getMessage()));
        }
    }

    private void refuse(ChannelHandlerContext context, String reason) {
        refused = true;
        complaints.about(context.channel(), reason);
        context.executor().schedule(() -> context.close(), LINGER_SECONDS, TimeUnit.SECONDS);
    }

    @Override
    public void close(ChannelHandlerContext context, ChannelPromise promise) {
        if (refused) {
            context.flush();
            context.channel().closeFuture().addListener(closed -> promise.trySuccess());
        } else {
            context.close(promise);
        }
    }
}
