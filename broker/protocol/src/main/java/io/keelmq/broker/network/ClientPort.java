package io.keelmq.broker.network;

import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ConnectionLimit;
import io.keelmq.proto.wire.Transport;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The sockets that clients connect to, which share their event loops, their memory and one limit on connections. Each is
 * bound early, so that a port in use fails fast, and accepts later.
 */
public final class ClientPort implements AutoCloseable {
    /** Adds a protocol's handlers to a new connection. */
    public interface Protocol {
        void serve(Channel channel, ConnectionLimit limit, RequestMemory memory);
    }

    private static final int MAX_EVENT_LOOPS = 8;

    private final EventLoopGroup loops =
            Transport.eventLoops("keelmq-io", Math.min(Runtime.getRuntime().availableProcessors(), MAX_EVENT_LOOPS));
    private final ChannelGroup listeners = new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE, true);
    private final ChannelGroup connections = new DefaultChannelGroup(ImmediateEventExecutor.INSTANCE, true);
    private final ConnectionLimit limit = ConnectionLimit.forThisProcess();
    private final RequestMemory memory = RequestMemory.forThisProcess();
    private final Tls tls;

    public ClientPort(Tls tls) {
        this.tls = tls;
    }

    /** One bound socket. */
    public final class Listener {
        private final Channel socket;
        private volatile @Nullable Protocol protocol;

        private Listener(Address listen, String setting) throws IOException {
            ServerBootstrap server = Transport.server(loops)
                    .option(ChannelOption.AUTO_READ, false)
                    .childHandler(new ChannelInitializer<>() {
                        @Override
                        protected void initChannel(Channel channel) {
                            connections.add(channel);
                            limit.enter(channel);
                            tls.accept(channel);
                            Objects.requireNonNull(protocol).serve(channel, limit, memory);
                        }
                    });
            socket = Transport.bind(server, listen, setting);
            listeners.add(socket);
        }

        public int port() {
            return ((InetSocketAddress) socket.localAddress()).getPort();
        }

        public void accept(Protocol spoken) {
            protocol = spoken;
            socket.config().setAutoRead(true);
        }
    }

    /** The setting is the one that chose the address. */
    public Listener bind(Address listen, String setting) throws IOException {
        return new Listener(listen, setting);
    }

    public void reportTo(MeterRegistry metrics) {
        Gauge.builder("keelmq.request.memory", memory::usedBytes)
                .description("Requests that are arriving or unanswered.")
                .baseUnit("bytes")
                .register(metrics);
        Gauge.builder("keelmq.connections", connections::size)
                .description("Open client connections.")
                .register(metrics);
    }

    /** Closes every connection, behind the answers that are already on their way. The event loops keep running. */
    public void disconnect() {
        listeners.close().awaitUninterruptibly(5, TimeUnit.SECONDS);
        connections.close().awaitUninterruptibly(5, TimeUnit.SECONDS);
    }

    @Override
    public void close() {
        Transport.shutDown(loops);
    }
}
