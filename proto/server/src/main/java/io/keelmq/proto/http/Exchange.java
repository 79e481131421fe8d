package io.keelmq.proto.http;

import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.TooLongFrameException;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One connection, which gets one answer and a few seconds for it. */
@SuppressWarnings("FutureReturnValueIgnored")
final class Exchange extends SimpleChannelInboundHandler<HttpObject> {
    private static final Logger LOG = LoggerFactory.getLogger(Exchange.class);
    private static final int DEADLINE_SECONDS = 10;

    record Page(HttpResponseStatus status, String text) {}

    private final Function<String, Page> pages;
    private boolean answered;

    Exchange(Function<String, Page> pages) {
        this.pages = pages;
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        Future<?> deadline = context.executor().schedule(() -> context.close(), DEADLINE_SECONDS, TimeUnit.SECONDS);
        context.channel().closeFuture().addListener(closed -> deadline.cancel(false));
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, HttpObject part) {
        if (!answered && part instanceof HttpRequest request) {
            answered = true;
            context.channel().config().setAutoRead(false);
            context.writeAndFlush(response(pageFor(request))).addListener(ChannelFutureListener.CLOSE);
        }
    }

    private Page pageFor(HttpRequest request) {
        if (request.decoderResult().isSuccess()) {
            return pages.apply(new QueryStringDecoder(request.uri()).rawPath());
        }
        return request.decoderResult().cause() instanceof TooLongFrameException
                ? new Page(HttpResponseStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, "the request is too long\n")
                : new Page(HttpResponseStatus.BAD_REQUEST, "this port speaks HTTP\n");
    }

    private static FullHttpResponse response(Page page) {
        byte[] body = page.text().getBytes(StandardCharsets.UTF_8);
        FullHttpResponse response =
                new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, page.status(), Unpooled.wrappedBuffer(body));
        response.headers()
                .set(HttpHeaderNames.CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")
                .set(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE)
                .setInt(HttpHeaderNames.CONTENT_LENGTH, body.length);
        return response;
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (!(cause instanceof IOException)) {
            LOG.warn("Cannot answer the HTTP request of {}", context.channel().remoteAddress(), cause);
        }
        context.close();
    }
}
