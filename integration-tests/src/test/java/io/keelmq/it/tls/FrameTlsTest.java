package io.keelmq.it.tls;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.it.cluster.Authority;
import io.keelmq.it.cluster.Authority.Issued;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.tls.TlsContext;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Frame;
import io.keelmq.proto.wire.FrameDecoder;
import io.keelmq.proto.wire.Frames;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.Transport;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** TLS as the data and replication connections have it, between two bare ends. */
@SuppressWarnings("FutureReturnValueIgnored")
class FrameTlsTest {
    private final EventLoopGroup loops = Transport.eventLoops("frames", 1);
    private final CompletableFuture<Channel> greeted = new CompletableFuture<>();

    @TempDir
    Path folder;

    private Issued issued;
    private TlsContext server;
    private Tls client;

    @BeforeEach
    void issue() throws Exception {
        issued = new Authority(folder, "ours").server("server");
        server = TlsContext.forServer(issued.authority(), issued.certificate(), issued.key(), true, List.of());
        client = TlsContext.forClient(issued.authority(), issued.certificate(), issued.key());
    }

    @AfterEach
    void stop() {
        Transport.shutDown(loops);
    }

    @Test
    void eachMismatchIsNamed() throws Exception {
        Issued stranger = new Authority(folder, "theirs").server("stranger");
        Tls unknown = TlsContext.forClient(issued.authority(), stranger.certificate(), stranger.key());

        assertThat(call(client, server)).isEqualTo("answered");
        assertThat(call(client, "elsewhere", server)).contains("is for 127.0.0.1, not for elsewhere");
        assertThat(call(TlsContext.forClient(stranger.authority()), server)).contains("not an authority");
        assertThat(call(TlsContext.forClient(issued.authority()), server)).contains("requires a client certificate");
        assertThat(call(unknown, server)).contains("refuses this end's certificate");
        assertThat(call(Tls.OFF, server)).contains("it uses TLS");
        assertThat(call(client, Tls.OFF)).contains("it does not use TLS");
    }

    @Test
    void renewedFilesAreUsedAndUnusableOnesAreNot() throws Exception {
        Issued renewed = new Authority(folder, "next").server("server");
        Path both = Files.writeString(
                folder.resolve("both.pem"),
                Files.readString(issued.authority()) + Files.readString(renewed.authority()));
        // A client of its own for each call, since a resumed session shows no certificate.
        Callable<String> trustingOnlyTheNext =
                () -> call(TlsContext.forClient(renewed.authority(), renewed.certificate(), renewed.key()), server);
        assertThat(trustingOnlyTheNext.call()).contains("not an authority");

        Files.copy(both, issued.authority(), StandardCopyOption.REPLACE_EXISTING);
        Files.copy(renewed.certificate(), issued.certificate(), StandardCopyOption.REPLACE_EXISTING);
        // The certificate lacks its key so far, so the old pair is shown, also once the new authority has been read.
        await().atMost(ProcessCluster.PATIENCE)
                .until(
                        () -> call(TlsContext.forClient(both, renewed.certificate(), renewed.key()), server),
                        "answered"::equals);
        assertThat(trustingOnlyTheNext.call()).contains("not an authority");

        Files.copy(renewed.key(), issued.key(), StandardCopyOption.REPLACE_EXISTING);
        await().atMost(ProcessCluster.PATIENCE).until(trustingOnlyTheNext, "answered"::equals);
        await().atMost(ProcessCluster.PATIENCE).until(() -> call(client, server), "answered"::equals);
    }

    @Test
    void membersOfAnEnsembleTakeOnlyEachOthersCertificates() throws Exception {
        assertThat(call(client, server.among(List.of("127.0.0.1")))).isEqualTo("answered");
        assertThat(call(client, server.among(List.of("zk1", "zk2")))).contains("refuses this end's certificate");
    }

    @Test
    void whatASlowReaderIsOwedStaysUnencryptedUntilTheSocketHasRoom() throws Exception {
        assertThat(call(client, server)).isEqualTo("answered");
        Channel accepted = greeted.join();
        int bodyBytes = 16 << 20;
        var body = Unpooled.wrappedBuffer(new byte[bodyBytes]);
        CompletableFuture<Integer> untouchedBytes = new CompletableFuture<>();

        // The reader shares the event loop, so it takes nothing until this task has ended.
        ChannelFuture written = accepted.eventLoop()
                .submit(() -> {
                    accepted.write(Frames.head(accepted.alloc(), Handshake.hello(""), bodyBytes));
                    accepted.config().setOption(ChannelOption.SO_SNDBUF, 64 * 1024);
                    ChannelFuture future = accepted.writeAndFlush(body.retain());
                    untouchedBytes.complete(body.readableBytes());
                    return future;
                })
                .get();

        assertThat(untouchedBytes.join()).isGreaterThan(bodyBytes - (2 << 20));
        written.get(ProcessCluster.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        assertThat(body.release()).as("the test held the last reference").isTrue();
    }

    private String call(Tls caller, Tls called) throws Exception {
        return call(caller, "127.0.0.1", called);
    }

    /** Sends a frame to a server on loopback, whose certificate must name this host, and says what came of it. */
    private String call(Tls caller, String host, Tls called) throws Exception {
        Channel listener = Transport.bind(
                Transport.server(loops).childHandler(end(called::accept, new Answerer())),
                new Address("127.0.0.1", 0),
                "listen");
        InetSocketAddress bound = (InetSocketAddress) listener.localAddress();
        Caller answer = new Caller();
        Channel dialled = Transport.client(loops)
                .handler(end(channel -> caller.dial(channel, new Address(host, bound.getPort())), answer))
                .connect(bound)
                .sync()
                .channel();
        Frames.send(dialled, Handshake.hello(""));
        return answer.outcome.get(ProcessCluster.PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }

    private static ChannelInitializer<Channel> end(Consumer<Channel> tls, ChannelHandler last) {
        return new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                tls.accept(channel);
                channel.pipeline().addLast(new FrameDecoder(), last);
            }
        };
    }

    private final class Answerer extends SimpleChannelInboundHandler<Frame> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, Frame frame) {
            greeted.complete(context.channel());
            Frames.send(context.channel(), Handshake.hello(""));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            if (!(cause instanceof IOException)) {
                Frames.send(context.channel(), Handshake.hello("refused"));
            }
            context.close();
        }
    }

    private static final class Caller extends SimpleChannelInboundHandler<Frame> {
        final CompletableFuture<String> outcome = new CompletableFuture<>();

        @Override
        protected void channelRead0(ChannelHandlerContext context, Frame frame) {
            outcome.complete("answered");
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            outcome.complete(cause.getMessage());
        }
    }
}
