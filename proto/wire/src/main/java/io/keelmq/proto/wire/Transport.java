package io.keelmq.proto.wire;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.util.concurrent.TimeUnit;

/** Netty on native epoll where that loads, and on NIO elsewhere. */
public final class Transport {
    private Transport() {}

    public static boolean isNative() {
        return Epoll.isAvailable();
    }

    /** Event loops on daemon threads. */
    public static EventLoopGroup eventLoops(String name, int threads) {
        return new MultiThreadIoEventLoopGroup(
                threads,
                new DefaultThreadFactory(name, true),
                isNative() ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
    }

    public static Class<? extends SocketChannel> channelType() {
        return isNative() ? EpollSocketChannel.class : NioSocketChannel.class;
    }

    public static Class<? extends ServerSocketChannel> serverChannelType() {
        return isNative() ? EpollServerSocketChannel.class : NioServerSocketChannel.class;
    }

    public static Bootstrap client(EventLoopGroup loops) {
        return new Bootstrap()
                .group(loops)
                .channel(channelType())
                .option(ChannelOption.ALLOCATOR, PooledByteBufAllocator.DEFAULT)
                .option(ChannelOption.TCP_NODELAY, true);
    }

    public static ServerBootstrap server(EventLoopGroup loops) {
        return new ServerBootstrap()
                .group(loops)
                .channel(serverChannelType())
                .option(ChannelOption.SO_REUSEADDR, true)
                .childOption(ChannelOption.ALLOCATOR, PooledByteBufAllocator.DEFAULT)
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childOption(ChannelOption.TCP_NODELAY, true);
    }

    /** Binds, or fails with one line that names the address and the setting that chose it. */
    public static Channel bind(ServerBootstrap server, Address address, String setting) throws IOException {
        ChannelFuture bound = server.bind(address.resolve()).awaitUninterruptibly();
        if (!bound.isSuccess()) {
            throw cannotListen(address, setting, bound.cause());
        }
        return bound.channel();
    }

    public static IOException cannotListen(Address address, String setting, Throwable failure) {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        // The native transport puts the system call before the cause: "bind(..) failed: Address already in use".
        String cause = String.valueOf(root.getMessage()).replaceFirst("^\\w+\\(\\.\\.\\) failed[^:]*: ", "");
        return new IOException(
                "cannot listen on " + address + ": " + cause + "; free the port or change '" + setting + "'", failure);
    }

    /** Stops the loops, which closes their channels, and waits a few seconds at most. */
    public static void shutDown(EventLoopGroup loops) {
        loops.shutdownGracefully(0, 2, TimeUnit.SECONDS).awaitUninterruptibly(5, TimeUnit.SECONDS);
    }
}
