package io.keelmq.replication.net;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.InvalidProtocolBufferException;
import io.keelmq.proto.base.Credentials;
import io.keelmq.proto.base.Hello;
import io.keelmq.proto.login.ScramClient;
import io.keelmq.proto.login.ScramServer;
import io.keelmq.proto.login.ServerLogin;
import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.ConnectionLimit;
import io.keelmq.proto.wire.FairShare;
import io.keelmq.proto.wire.Frame;
import io.keelmq.proto.wire.FrameDecoder;
import io.keelmq.proto.wire.Frames;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.Transport;
import io.keelmq.replication.PeerConnection;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.util.ReferenceCounted;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** A {@link PeerConnection} over one TCP connection, accepted or dialled. */
@SuppressWarnings("FutureReturnValueIgnored")
final class NettyPeerConnection extends SimpleChannelInboundHandler<Frame> implements PeerConnection {
    private static final Logger LOG = LoggerFactory.getLogger(NettyPeerConnection.class);

    private final Listener listener;
    private final String clusterId;
    private final ClusterSecret secret;
    private final Tls tls;
    private final Consumer<Throwable> onFatal;
    private @Nullable Channel channel;
    /** A slave's first message, while it connects. */
    private @Nullable ReplicationMessage opening;

    /** The limit of the port that accepted this link, until the hello. */
    private @Nullable ConnectionLimit strangerTo;

    /** A slave's login, until the master has proved the cluster secret too. */
    private @Nullable ScramClient login;

    private boolean challenged;

    /** A master's side of that. */
    private @Nullable ScramServer challenge;

    private boolean closed;

    NettyPeerConnection(
            Listener listener, String clusterId, ClusterSecret secret, Tls tls, Consumer<Throwable> onFatal) {
        this.listener = listener;
        this.clusterId = clusterId;
        this.secret = secret;
        this.tls = tls;
        this.onFatal = onFatal;
    }

    /** A slave sends only small headers, so the handshake's limits stay for all but another shard's master. */
    void accept(Channel accepted, ConnectionLimit limit) {
        limit.enter(accepted);
        strangerTo = limit;
        channel = accepted;
        tls.accept(accepted);
        accepted.pipeline().addLast(FrameDecoder.forHandshake(), this);
        accepted.eventLoop().schedule(this::closeIfNoHello, Handshake.DEADLINE.toMillis(), TimeUnit.MILLISECONDS);
    }

    private void closeIfNoHello() {
        if (strangerTo != null) {
            close();
        }
    }

    /** Looks the name up afresh, and off the log thread, since that may block. */
    void connect(EventLoop logThread, String address) {
        CompletableFuture.supplyAsync(() -> resolve(address), Thread::startVirtualThread)
                .whenCompleteAsync(
                        (resolved, failure) -> {
                            if (failure != null) {
                                lose(String.valueOf(failure.getCause()));
                            } else if (!closed) {
                                connect(logThread, Address.parse(address), resolved);
                            }
                        },
                        logThread);
    }

    private static InetSocketAddress resolve(String address) {
        try {
            return Address.parse(address).resolve();
        } catch (UnknownHostException e) {
            throw new CompletionException(e);
        }
    }

    private void connect(EventLoop logThread, Address name, InetSocketAddress master) {
        ChannelFuture connecting = Transport.client(logThread)
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel fresh) {
                        tls.dial(fresh, name);
                        fresh.pipeline().addLast(new FrameDecoder(), NettyPeerConnection.this);
                    }
                })
                .connect(master);
        channel = connecting.channel();
        connecting.addListener(done -> {
            if (!done.isSuccess()) {
                lose(String.valueOf(done.cause().getMessage()));
            } else if (opening != null) {
                login = secret.isSet() ? ServerLogin.call(secret) : null;
                Frames.send(connecting.channel(), login == null ? opening : hello(login.first()));
            }
        });
    }

    @Override
    public void send(ReplicationMessage message) {
        if (opening == null
                && (message.hasFollow() || message.hasFetch() || message.hasFetchPages() || message.hasCall())) {
            opening = message.toBuilder().setHello(Handshake.hello(clusterId)).build();
        } else if (channel != null && !closed) {
            channel.writeAndFlush(Frames.encode(channel.alloc(), message));
        }
    }

    /** A write that fails closes the channel, which is reported from a later turn of the loop. */
    @Override
    public void send(ReplicationMessage message, ReferenceCounted body, int length) {
        if (channel == null || closed) {
            body.release();
            return;
        }
        channel.write(Frames.head(channel.alloc(), message, length));
        channel.writeAndFlush(body).addListener(ChannelFutureListener.CLOSE_ON_FAILURE);
    }

    @Override
    public void close() {
        closed = true;
        if (channel != null) {
            channel.close();
        }
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, Frame frame) throws InvalidProtocolBufferException {
        if (closed) {
            return;
        }
        ReplicationMessage message = frame.header(ReplicationMessage.parser());
        if (strangerTo != null) {
            if (!admit(message.getHello())) {
                return;
            }
            strangerTo.admit(context.channel(), FairShare.UNRESTRICTED);
            strangerTo = null;
            if (message.hasCall()) {
                context.pipeline().get(FrameDecoder.class).allow(0);
            }
        } else if (login != null && message.hasRefusal()) {
            // Anyone could have sent it, and the state machine would stop this broker for some refusals.
            lose(message.getRefusal().getMessage());
            return;
        } else if (login != null) {
            continueLogin(login, message.getHello().getCredentials().getScram(), context.channel());
            return;
        }
        try {
            listener.onMessage(this, message, frame.body().nioBuffer());
        } catch (RuntimeException | Error e) {
            // The state machine refuses a peer's mistakes by itself, so this is a fault of our own.
            close();
            onFatal.accept(e);
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        lose("the connection closed");
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        Object peer = context.channel().remoteAddress();
        // Anyone could fill the log from here, and a slave that is refused logs the reason itself.
        Level level = strangerTo == null ? Level.WARN : Level.DEBUG;
        if (cause instanceof ProblemException refused) {
            LOG.atLevel(level).log("Refused {} on a replication connection: {}", peer, refused.getMessage());
            send(ReplicationMessage.newBuilder().setRefusal(refused.problem()).build());
        } else if (cause instanceof InvalidProtocolBufferException) {
            LOG.atLevel(level).log("Refused {} on a replication connection: its bytes are not KeelMQ's protocol", peer);
        } else if (!(cause instanceof IOException)) {
            LOG.error("The replication connection with {} failed", peer, cause);
        }
        lose(String.valueOf(cause.getMessage()));
    }

    /** Returns whether the slave is let in, in which case this hello came with its Follow. */
    private boolean admit(Hello hello) {
        Handshake.check(hello, clusterId);
        String scram = hello.getCredentials().getScram();
        if (challenge != null) {
            sendScram(challenge.verify(scram).orElseThrow(ServerLogin::wrongSecret));
        } else if (secret.isSet() && !scram.isEmpty()) {
            challenge = new ScramServer(scram, _ -> ServerLogin.verifiers(secret));
            sendScram(challenge.challenge());
            return false;
        } else {
            ServerLogin.checkNoneIsNeeded(secret, hello.getCredentials());
        }
        return true;
    }

    /** A server's keys need no hashing, so its answer is there at once. */
    private void continueLogin(ScramClient scram, String fromMaster, Channel master) {
        if (challenged) {
            scram.verify(fromMaster);
            login = null;
            return;
        }
        challenged = true;
        CompletableFuture<Credentials> proof = scram.answer(fromMaster);
        if (proof.isCompletedExceptionally()) {
            throw ServerLogin.wrongSecret();
        }
        Frames.send(
                master,
                requireNonNull(opening).toBuilder()
                        .setHello(Handshake.hello(clusterId, proof.resultNow()))
                        .build());
    }

    private void sendScram(String scram) {
        send(hello(Credentials.newBuilder().setScram(scram).build()));
    }

    private ReplicationMessage hello(Credentials credentials) {
        return ReplicationMessage.newBuilder()
                .setHello(Handshake.hello(clusterId, credentials))
                .build();
    }

    private void lose(String reason) {
        if (!closed) {
            close();
            try {
                listener.onClosed(this, reason);
            } catch (RuntimeException | Error e) {
                onFatal.accept(e);
            }
        }
    }
}
