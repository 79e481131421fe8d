package io.keelmq.broker.protocol.keel;

import com.google.protobuf.InvalidProtocolBufferException;
import io.keelmq.broker.network.ClientPort;
import io.keelmq.broker.network.RequestGate;
import io.keelmq.broker.network.RequestMemory;
import io.keelmq.proto.auth.Authenticator;
import io.keelmq.proto.auth.Login;
import io.keelmq.proto.auth.Origin;
import io.keelmq.proto.base.Credentials;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.data.Welcome;
import io.keelmq.proto.wire.ConnectionLimit;
import io.keelmq.proto.wire.Frame;
import io.keelmq.proto.wire.FrameDecoder;
import io.keelmq.proto.wire.Frames;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One client's connection: a hello, and then requests for the dispatcher. */
@SuppressWarnings("FutureReturnValueIgnored") // Closing a channel has no failure to act on.
public final class ClientConnection extends SimpleChannelInboundHandler<Frame> {
    private static final Logger LOG = LoggerFactory.getLogger(ClientConnection.class);

    private final String clusterId;
    private final Authenticator authenticator;
    private final RequestDispatcher dispatcher;
    private final FrameDecoder decoder = FrameDecoder.forHandshake();
    private final ConnectionLimit limit;
    private final RequestGate gate;
    private @Nullable Future<?> helloDeadline;
    private @Nullable ClientSession session;
    private Authenticator.@Nullable Challenge challenge;
    private boolean greeted;

    private ClientConnection(
            Channel channel,
            ConnectionLimit limit,
            RequestMemory memory,
            String clusterId,
            Authenticator authenticator,
            RequestDispatcher dispatcher) {
        this.clusterId = clusterId;
        this.authenticator = authenticator;
        this.dispatcher = dispatcher;
        this.limit = limit;
        this.gate = new RequestGate(channel, decoder, memory, () -> ResponseWriter.sendSignOfLife(channel));
        decoder.admitThrough(gate);
    }

    public static ClientPort.Protocol protocol(
            String clusterId, Authenticator authenticator, RequestDispatcher dispatcher) {
        return (channel, limit, memory) -> {
            ClientConnection connection =
                    new ClientConnection(channel, limit, memory, clusterId, authenticator, dispatcher);
            channel.pipeline().addLast(connection.decoder, connection);
        };
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        Runnable refuse = () -> exceptionCaught(
                context,
                ProblemException.retriable(
                        ProblemCode.UNAVAILABLE,
                        "the handshake was not finished within " + Handshake.DEADLINE.toSeconds() + " s"));
        helloDeadline = context.executor().schedule(refuse, Handshake.DEADLINE.toMillis(), TimeUnit.MILLISECONDS);
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, Frame frame) throws InvalidProtocolBufferException {
        Channel channel = context.channel();
        if (!channel.isActive()) {
            return;
        }
        Request request = frame.header(Request.parser());
        if (session == null) {
            greet(channel, request);
        } else {
            dispatcher.dispatch(session, request, frame.body());
        }
    }

    private void greet(Channel channel, Request request) {
        if (challenge instanceof Authenticator.Challenge sent && request.hasHello()) {
            challenge = null;
            Authenticator.Accepted accepted = sent.verify(request.getHello().getCredentials());
            admit(channel, request, Handshake.check(request.getHello(), clusterId), accepted.login(), accepted.scram());
            return;
        }
        if (greeted) {
            throw ProblemException.permanent(ProblemCode.BAD_REQUEST, "a request came before the Welcome; wait for it");
        }
        greeted = true;
        int version = Handshake.check(request.hasHello() ? request.getHello() : null, clusterId);
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        Origin origin = Origin.of(
                channel.remoteAddress(), tls == null ? null : tls.engine().getSession());
        Credentials credentials = request.getHello().getCredentials();
        if (authenticator.needsChallenge(credentials)) {
            challenge = authenticator.challenge(credentials, origin, dispatcher.access::user);
            Frames.send(
                    channel,
                    Response.newBuilder()
                            .setId(request.getId())
                            .setScram(challenge.scram())
                            .build());
            return;
        }
        CompletableFuture<Login> login = authenticator.logIn(credentials, origin, dispatcher.access::user);
        login.thenAcceptAsync(
                        known -> admit(channel, request, version, known, ""),
                        login.isDone() ? Runnable::run : channel.eventLoop())
                .exceptionally(failure -> {
                    channel.pipeline().fireExceptionCaught(Authenticator.refusal(failure));
                    return null;
                });
    }

    private void admit(Channel channel, Request request, int version, Login login, String scram) {
        if (!channel.isActive()) {
            return;
        }
        limit.admit(channel, login.user());
        cancelHelloDeadline();
        Welcome welcome = dispatcher.welcome(version);
        decoder.allow(Math.max(Limits.MAX_SEND_BYTES, welcome.getMaxSendBytes()));
        session = new ClientSession(channel, login, gate, dispatcher.core, dispatcher.access, dispatcher.refusals);
        session.open();
        session.respond(request, Response.newBuilder().setWelcome(welcome).setScram(scram));
        session.out.flush();
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (session != null && context.channel().isWritable()) {
            session.fetch.scheduleTurn();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        cancelHelloDeadline();
        gate.close();
        if (session != null) {
            session.close();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        Object client = context.channel().remoteAddress();
        switch (cause) {
            case ProblemException refusal -> sayWhy(context, refusal);
            case InvalidProtocolBufferException e ->
                sayWhy(
                        context,
                        ProblemException.permanent(
                                ProblemCode.BAD_REQUEST, "a frame's header is not a request: " + e.getMessage()));
            case IOException e -> LOG.debug("Lost the client at {}: {}", client, e.toString());
            default -> LOG.error("Disconnecting the client at {} after an internal error", client, cause);
        }
        context.close();
    }

    private void sayWhy(ChannelHandlerContext context, ProblemException refusal) {
        LOG.debug("Disconnecting the client at {}: {}", context.channel().remoteAddress(), refusal.getMessage());
        dispatcher.refusals.count(refusal.problem());
        context.writeAndFlush(Frames.encode(
                context.alloc(),
                Response.newBuilder().setProblem(refusal.problem()).build()));
    }

    private void cancelHelloDeadline() {
        if (helloDeadline != null) {
            helloDeadline.cancel(false);
        }
    }
}
