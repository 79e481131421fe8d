package io.keelmq.proto.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.proto.data.Request;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class FrameDecoderTest {
    private static final int[] BODY_SIZES = {0, 1, 100, 32 * 1024, 70_000, 1_000_000};

    @Property(tries = 20)
    void framesSurviveAnySplittingOfTheStream(@ForAll long seed) throws Exception {
        Random random = new Random(seed);
        List<byte[]> bodies = new ArrayList<>();
        ByteBuf stream = Unpooled.buffer();
        for (int id = 0; id < 20; id++) {
            byte[] body = new byte[BODY_SIZES[random.nextInt(BODY_SIZES.length)]];
            random.nextBytes(body);
            bodies.add(body);
            Request header = Request.newBuilder().setId(id).build();
            ByteBuf head = Frames.head(UnpooledByteBufAllocator.DEFAULT, header, body.length);
            stream.writeBytes(head).writeBytes(body);
            head.release();
        }

        BlockingQueue<Frame> received = new LinkedBlockingQueue<>();
        EventLoopGroup loops = Transport.eventLoops("test", 1);
        try (Socket socket = new Socket()) {
            socket.connect(listen(loops, received).localAddress());
            socket.setTcpNoDelay(true);
            while (stream.isReadable()) {
                int piece = 1 + random.nextInt(random.nextBoolean() ? 9 : 200_000);
                stream.readBytes(socket.getOutputStream(), Math.min(piece, stream.readableBytes()));
            }
            for (int id = 0; id < bodies.size(); id++) {
                Frame frame = received.poll(30, TimeUnit.SECONDS);
                assertThat(frame.header(Request.parser()).getId()).isEqualTo(id);
                assertThat(ByteBufUtil.getBytes(frame.body())).isEqualTo(bodies.get(id));
                frame.release();
            }
        } finally {
            Transport.shutDown(loops);
        }
    }

    @Test
    void anotherProtocolIsRefusedAtItsFirstBytes() {
        EmbeddedChannel channel = new EmbeddedChannel(FrameDecoder.forHandshake());

        assertThatThrownBy(() -> channel.writeInbound(Unpooled.copiedBuffer("GET / HTTP/1.1", StandardCharsets.UTF_8)))
                .isInstanceOf(ProblemException.class)
                .hasMessageContaining("speak KeelMQ");
        assertThat(channel.writeInbound(Unpooled.wrappedBuffer(new byte[8]))).isFalse();
    }

    @Test
    void aPortInUseIsNamedInOneLine() throws IOException {
        EventLoopGroup loops = Transport.eventLoops("test", 1);
        try {
            int port = ((InetSocketAddress)
                            listen(loops, new LinkedBlockingQueue<>()).localAddress())
                    .getPort();
            Address taken = new Address("127.0.0.1", port);

            assertThatThrownBy(() ->
                            Transport.bind(Transport.server(loops).childHandler(new FrameDecoder()), taken, "listen"))
                    .hasMessage(
                            "cannot listen on " + taken + ": Address already in use; free the port or change 'listen'");
        } finally {
            Transport.shutDown(loops);
        }
    }

    private static Channel listen(EventLoopGroup loops, BlockingQueue<Frame> received) throws IOException {
        ChannelInitializer<Channel> pipeline = new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                channel.pipeline().addLast(new FrameDecoder(), new SimpleChannelInboundHandler<Frame>(false) {
                    @Override
                    protected void channelRead0(ChannelHandlerContext context, Frame frame) {
                        received.add(frame);
                    }
                });
            }
        };
        return Transport.bind(Transport.server(loops).childHandler(pipeline), Address.parse("127.0.0.1:0"), "listen");
    }
}
