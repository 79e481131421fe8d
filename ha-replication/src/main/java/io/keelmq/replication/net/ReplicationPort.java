package io.keelmq.replication.net;

import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.ConnectionLimit;
import io.keelmq.proto.wire.Transport;
import io.keelmq.replication.PeerConnection;
import io.keelmq.replication.Replication;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A broker's replication sockets: the port that its slaves connect to, and its own connection to a master. */
public final class ReplicationPort implements PeerConnection.Dialer, AutoCloseable {
    /** Room for a shard's slaves, and for the master of every other shard. */
    private static final int MAX_PEERS = 64 + 256;

    private static final int MAX_STRANGERS = 256;

    private record Running(Replication replication, PeerConnection.Listener calls, String clusterId, Future<?> ticks)
            implements PeerConnection.Listener {
        @Override
        public void onMessage(PeerConnection link, ReplicationMessage message, ByteBuffer body) {
            (message.hasCall() || message.hasAnswer() ? calls : replication).onMessage(link, message, body);
        }

        @Override
        public void onClosed(PeerConnection link, String reason) {
            calls.onClosed(link, reason);
            replication.onClosed(link, reason);
        }
    }

    private final ConnectionLimit limit = new ConnectionLimit(MAX_PEERS, MAX_STRANGERS);
    private final EventLoop logThread;
    private final ClusterSecret secret;
    private final Tls tls;
    private final Consumer<Throwable> onFatal;
    private final Channel listener;
    private final Address address;
    private volatile @Nullable Running running;

    /**
     * Binds, which blocks, so call it from another thread. Peers are turned away until {@link #start}.
     *
     * @param logThread a loop of {@link Transport#eventLoops}
     * @param onFatal hears of whatever the state machine throws, after which its log cannot be trusted
     */
    public ReplicationPort(
            EventLoop logThread, Address listen, ClusterSecret secret, Tls tls, Consumer<Throwable> onFatal)
            throws IOException {
        this.logThread = logThread;
        this.secret = secret;
        this.tls = tls;
        this.onFatal = onFatal;
        ServerBootstrap server = Transport.server(logThread).childHandler(new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                accept(channel);
            }
        });
        listener = Transport.bind(server, listen, "replication.listen");
        address = listen.withPort(((InetSocketAddress) listener.localAddress()).getPort());
    }

    /** The address that is bound, with its real port. */
    public Address address() {
        return address;
    }

    /** Starts to pass frames and ticks to the state machine. Call it before giving that a shard state.
     *
     * @param calls takes the calls between the masters of different shards, and their answers
     */
    public void start(Replication replication, PeerConnection.Listener calls, String clusterId) {
        Future<?> ticks = logThread.scheduleWithFixedDelay(
                () -> tick(replication), 0, Replication.TICK_MILLIS, TimeUnit.MILLISECONDS);
        running = new Running(replication, calls, clusterId, ticks);
    }

    private void tick(Replication replication) {
        try {
            replication.tick(TimeUnit.NANOSECONDS.toMillis(System.nanoTime()));
        } catch (RuntimeException | Error e) {
            onFatal.accept(e);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void accept(Channel channel) {
        if (running instanceof Running current) {
            new NettyPeerConnection(current, current.clusterId(), secret, tls, onFatal).accept(channel, limit);
        } else {
            channel.close();
        }
    }

    @Override
    public PeerConnection dial(String masterAddress) {
        Running current = Objects.requireNonNull(running, "start comes before the first shard state");
        NettyPeerConnection link = new NettyPeerConnection(current, current.clusterId(), secret, tls, onFatal);
        link.connect(logThread, masterAddress);
        return link;
    }

    /** Stops listening and ticking. {@link Replication#close} closes the links. */
    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public void close() {
        if (running instanceof Running current) {
            current.ticks().cancel(false);
        }
        listener.close();
    }
}
