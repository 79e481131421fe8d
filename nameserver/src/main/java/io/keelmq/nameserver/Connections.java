package io.keelmq.nameserver;

import io.grpc.Attributes;
import io.grpc.Grpc;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ConnectionLimit;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.Transport;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ReflectiveChannelFactory;
import io.netty.channel.ServerChannel;
import io.netty.util.AttributeKey;
import java.net.SocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Applies a {@link ConnectionLimit} to gRPC. A connection counts as anonymous until one of its calls has logged in. Brokers are
 * never refused, or a crowd of clients could cause failovers.
 */
final class Connections {
    private static final int MAX_LOGINS = 16;
    private static final AttributeKey<Semaphore> LOGINS = AttributeKey.valueOf("keelmq.logins");

    private record Ends(
            @Nullable SocketAddress remote, @Nullable SocketAddress local) {}

    private final ConnectionLimit limit;
    /** gRPC tells a call's two addresses but not its channel, so that is looked up by them. */
    private final Map<Ends, Channel> channels = new ConcurrentHashMap<>();

    Connections(ConnectionLimit limit) {
        this.limit = limit;
    }

    /** A listening socket that reports what it accepts. */
    ServerChannel newListener() {
        ServerChannel listener = new ReflectiveChannelFactory<>(Transport.serverChannelType()).newChannel();
        listener.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext context, Object accepted) {
                // Registers the channel. The listener shares its event loop, so that is done when this returns.
                context.fireChannelRead(accepted);
                if (accepted instanceof Channel channel && channel.isActive()) {
                    enter(channel);
                }
            }
        });
        return listener;
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void enter(Channel channel) {
        Ends ends = new Ends(channel.remoteAddress(), channel.localAddress());
        channel.attr(LOGINS).set(new Semaphore(MAX_LOGINS));
        channels.put(ends, channel);
        Future<?> deadline = channel.eventLoop()
                .schedule(() -> closeIfStranger(channel), Handshake.DEADLINE.toMillis(), TimeUnit.MILLISECONDS);
        channel.closeFuture().addListener(_ -> {
            channels.remove(ends, channel);
            deadline.cancel(false);
        });
        limit.enter(channel);
    }

    private void closeIfStranger(Channel channel) {
        if (limit.isStranger(channel)) {
            ConnectionLimit.drop(channel);
        }
    }

    /**
     * Counts a login that has begun, which no user can be charged for yet. Run the result when it has ended.
     *
     * @throws ProblemException if its connection has too many
     */
    Runnable beginLogin(Attributes call) {
        Semaphore room = open(call).attr(LOGINS).get();
        if (!room.tryAcquire()) {
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE, "this connection has " + MAX_LOGINS + " logins under way; finish one");
        }
        return room::release;
    }

    /** The connection of a call with these attributes, or null if it has closed. */
    @Nullable
    Channel channelOf(Attributes call) {
        return channels.get(
                new Ends(call.get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR), call.get(Grpc.TRANSPORT_ATTR_LOCAL_ADDR)));
    }

    /** No other connection has it, at any server or time. */
    String idOf(Attributes call) {
        return open(call).id().asLongText();
    }

    /** Throws if the user has no room for the call's connection. */
    void admit(Attributes call, String user) {
        limit.admit(open(call), user);
    }

    void admitBroker(Attributes call) {
        limit.admitRegardless(open(call));
    }

    private Channel open(Attributes call) {
        if (channelOf(call) instanceof Channel channel) {
            return channel;
        }
        throw ProblemException.retriable(ProblemCode.UNAVAILABLE, "the connection has closed");
    }
}
