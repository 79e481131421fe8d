package io.keelmq.proto.tls;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import org.jspecify.annotations.Nullable;

/** Gives the handlers after it every failure of TLS as a {@link TlsException}, which to them is a lost connection. */
final class Explainer extends ChannelInboundHandlerAdapter {
    private final @Nullable Complaints complaints;

    /** An accepted channel needs no complaints here: its {@link Gate} makes them. */
    Explainer(@Nullable Complaints complaints) {
        this.complaints = complaints;
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof SslHandshakeCompletionEvent handshake && !handshake.isSuccess()) {
            exceptionCaught(context, handshake.cause());
        } else {
            context.fireUserEventTriggered(event);
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        TlsException explained = TlsException.behind(cause);
        if (explained != null && complaints != null) {
            complaints.about(context.channel(), String.valueOf(explained.getMessage()));
        }
        context.fireExceptionCaught(explained == null ? cause : explained);
    }
}
