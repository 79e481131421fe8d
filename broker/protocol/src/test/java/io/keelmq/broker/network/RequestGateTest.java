package io.keelmq.broker.network;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.broker.core.log.RateLimiter;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.wire.Frame;
import io.keelmq.proto.wire.FrameDecoder;
import io.keelmq.proto.wire.Frames;
import io.keelmq.proto.wire.ProblemException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.embedded.EmbeddedChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class RequestGateTest {
    private static final int KIB = 1024;
    private static final int LARGE = 600 * KIB;

    /** Room for one large frame and not for two. */
    private final RequestMemory memory = new RequestMemory(1024 * KIB);

    private final List<Peer> peers = new ArrayList<>();

    @AfterEach
    void allMemoryComesBack() {
        peers.forEach(peer -> peer.channel.finishAndReleaseAll());
        peers.forEach(peer -> peer.channel.runPendingTasks());
        assertThat(memory.usedBytes()).isZero();
    }

    @Test
    void aFrameWaitsUnreadForMemoryAndThenArrivesWhole() {
        Peer first = new Peer().begin(LARGE);
        Peer second = new Peer().begin(LARGE).send(100);
        assertThat(memory.usedBytes()).isEqualTo(LARGE);
        assertThat(second.isRead()).isFalse();

        first.send(LARGE);

        assertThat(second.isRead()).isTrue();
        assertThat(second.send(LARGE - 100).bodies).containsExactly(LARGE);
    }

    @Test
    void smallerFramesPassTheLine() {
        new Peer().begin(LARGE);
        new Peer().begin(LARGE);

        assertThat(new Peer().begin(100 * KIB).send(100 * KIB).bodies).hasSize(1);
    }

    @Test
    void aStalledFrameLosesItsMemoryOnlyOnceAnotherWaits() {
        Peer stalled = new Peer().begin(LARGE).ticks(10);
        assertThat(stalled.refusal).isNull();

        Peer waiting = new Peer().begin(LARGE);
        stalled.ticks(1);

        assertThat(stalled.refusal).hasMessageContaining("while others waited");
        assertThat(stalled.refusal.problem().getRetriable()).isTrue();
        assertThat(waiting.isRead()).isTrue();
    }

    @Test
    void aSlowFrameKeepsItsMemoryFromAnEqualButNotFromASmallerOne() {
        Peer slow = new Peer().begin(LARGE);
        new Peer().begin(LARGE);
        for (int i = 0; i < 10; i++) {
            slow.send(10 * KIB).ticks(1);
        }
        assertThat(slow.refusal).isNull();

        new Peer().begin(400 * KIB);

        assertThat(slow.send(10 * KIB).ticks(1).refusal).isNotNull();
    }

    @Test
    void anyFrameMustArriveInTime() {
        long ticks = RequestGate.FRAME_DEADLINE.dividedBy(RequestGate.TICK);
        Peer idle = new Peer().begin(10).send(10).ticks(2 * ticks);
        Peer late = new Peer().begin(10).send(9).ticks(ticks);
        assertThat(late.refusal).isNull();

        assertThat(late.ticks(1).refusal).hasMessageContaining("lacked 1 after 30 s");
        assertThat(idle.refusal).isNull();
    }

    @Test
    void aConnectionOverItsBudgetIsStoppedBetweenTwoFramesOfOneRead() {
        Peer peer = new Peer();
        peer.gate.onWrite(2048 * KIB);
        peer.channel.writeInbound(emptyFrames(3));
        assertThat(peer.bodies).isEmpty();

        peer.gate.onAnswered(2048 * KIB);

        assertThat(peer.bodies).hasSize(3);
        assertThat(peer.isRead()).isTrue();
    }

    @Test
    void aClientThatLeavesItsAnswersUnreadIsNotReadEither() {
        Peer peer = new Peer();
        ChannelOutboundHandlerAdapter fullSocket = new ChannelOutboundHandlerAdapter() {
            @Override
            public void flush(ChannelHandlerContext context) {}
        };
        peer.channel.pipeline().addFirst(fullSocket);
        var _ = peer.channel.write(Unpooled.buffer().writeZero(100));
        peer.channel.writeInbound(emptyFrames(1_000));
        assertThat(peer.bodies).hasSize(64);
        assertThat(peer.isRead()).isFalse();

        peer.channel.pipeline().remove(fullSocket).flush();

        assertThat(peer.isRead()).isTrue();
        assertThat(peer.bodies).hasSize(1_000);
    }

    @Test
    void aSendOverItsQuotaWaitsUnreadAndHoldsNoMemory() {
        Peer throttled = new Peer();
        throttled.gate.limitSendsTo(new RateLimiter(1, Duration.ofSeconds(1), System.nanoTime()));
        throttled.begin(LARGE).send(LARGE).begin(0).begin(LARGE);

        assertThat(throttled.bodies).as("a request that is no send passes").containsExactly(LARGE, 0);
        assertThat(throttled.isRead()).isFalse();
        assertThat(memory.usedBytes()).isZero();
        assertThat(new Peer().begin(LARGE).send(LARGE).bodies).hasSize(1);

        throttled.gate.limitSendsTo(null);
        assertThat(throttled.send(LARGE).bodies).containsExactly(LARGE, 0, LARGE);
    }

    private static ByteBuf emptyFrames(int count) {
        return Unpooled.buffer().writeZero(8 * count);
    }

    private final class Peer extends SimpleChannelInboundHandler<Frame> {
        final EmbeddedChannel channel = new EmbeddedChannel();
        final List<Integer> bodies = new ArrayList<>();
        final RequestGate gate;
        ProblemException refusal;

        Peer() {
            FrameDecoder decoder = new FrameDecoder();
            gate = new RequestGate(channel, decoder, memory, () -> Frames.send(channel, Response.getDefaultInstance()));
            decoder.admitThrough(gate);
            channel.freezeTime();
            channel.pipeline().addLast(decoder, this);
            peers.add(this);
        }

        Peer begin(int bodyBytes) {
            channel.writeInbound(Unpooled.buffer().writeInt(0).writeInt(bodyBytes));
            return this;
        }

        Peer send(int bytes) {
            channel.writeInbound(Unpooled.buffer().writeZero(bytes));
            return this;
        }

        Peer ticks(long count) {
            for (long i = 0; i < count; i++) {
                channel.advanceTimeBy(RequestGate.TICK.toNanos(), TimeUnit.NANOSECONDS);
                channel.runPendingTasks();
            }
            return this;
        }

        boolean isRead() {
            channel.runPendingTasks();
            return channel.config().isAutoRead();
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, Frame frame) {
            bodies.add(frame.body().readableBytes());
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            refusal = (ProblemException) cause;
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            gate.close();
        }
    }
}
