package io.keelmq.broker.kafka;

import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.kafka.call.Client;
import io.keelmq.broker.kafka.wire.KafkaRequest;
import io.keelmq.broker.kafka.wire.KafkaResponse;
import io.keelmq.broker.network.RequestGate;
import io.keelmq.broker.network.RequestMemory;
import io.keelmq.proto.auth.Authenticator;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ConnectionLimit;
import io.keelmq.proto.wire.Frame;
import io.keelmq.proto.wire.FrameDecoder;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One Kafka client's connection. Requests take effect and are answered in the order they came, one at a time, except that a run of
 * Produce requests is under way together.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Closing a channel has no failure to act on.
final class KafkaConnection extends SimpleChannelInboundHandler<Frame> {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaConnection.class);

    /** A request that takes longer ends its connection. A group's join and sync have the group's timeouts instead. */
    private static final Duration MAX_WAIT = Duration.ofMinutes(2);

    /** A request with more fields than there is memory for is parsed again this often, for 30 s. */
    private static final long MEMORY_RETRY_MILLIS = 50;

    private static final int MAX_MEMORY_RETRIES = 600;

    /** A request that has begun. Its result is the frame to write, which is empty for {@code acks=0}. */
    private record Exchange(
            ApiKeys api, int bytes, long startNanos, CompletableFuture<Supplier<KafkaResponse.Encoded>> result) {}

    private final Client client;
    private final Channel channel;
    private final RequestMemory memory;
    private final Apis.Shared shared;
    private final Duration stallTimeout;
    private final FrameDecoder decoder;
    private final RequestGate gate;
    private final KafkaDispatcher dispatcher;
    private final Outbound out;
    private final Deque<Frame> waiting = new ArrayDeque<>();
    private final Queue<Exchange> begun = new ArrayDeque<>();

    private int memoryRetries;
    private boolean awaitsMemory;
    private boolean advancing;
    private boolean ticking;
    private boolean ending;

    KafkaConnection(
            Client client,
            ConnectionLimit limit,
            RequestMemory memory,
            Authenticator authenticator,
            Apis.Shared shared,
            Duration stallTimeout) {
        this.client = client;
        this.channel = client.channel();
        this.memory = memory;
        this.shared = shared;
        this.stallTimeout = stallTimeout;
        decoder = new FrameDecoder(
                KafkaRequest.LAYOUT,
                0,
                authenticator.isOn() ? Limits.MAX_HELLO_BYTES : KafkaDispatcher.MAX_REQUEST_BYTES);
        gate = new RequestGate(channel, decoder, memory, () -> {});
        decoder.admitThrough(gate);
        dispatcher = new KafkaDispatcher(client, limit, memory, authenticator, shared, decoder, gate, this::end);
        out = new Outbound(channel);
    }

    void install() {
        channel.pipeline().addLast(decoder, this);
        scheduleTick();
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, Frame frame) {
        gate.onWrite(frame.body().readableBytes());
        frame.retain();
        waiting.add(frame);
        // This bounds the memory of a connection that has not logged in. No real client sends further ahead.
        if (!dispatcher.isLoggedIn() && waiting.size() > 2) {
            throw ProblemException.permanent(ProblemCode.UNAUTHENTICATED, "requests came before the login had ended");
        }
        advance();
    }

    /** Writes the answers that are due, and begins the requests whose turn has come. */
    private void advance() {
        if (advancing) {
            return;
        }
        advancing = true;
        try {
            for (boolean moved = true; moved; ) {
                moved = false;
                while (begun.peek() instanceof Exchange first && first.result.isDone()) {
                    finish(begun.remove());
                    moved = true;
                }
                channel.flush();
                while (waiting.peek() instanceof Frame next && mayBegin(next)) {
                    begin(waiting.remove());
                    moved = true;
                }
            }
            if (ending && begun.isEmpty() && out.isEmpty()) {
                channel.close();
            }
        } finally {
            advancing = false;
        }
    }

    private boolean mayBegin(Frame frame) {
        boolean produces = dispatcher.isLoggedIn() && KafkaRequest.LAYOUT.isSend(frame.prefix());
        boolean hasTurn = begun.peek() instanceof Exchange first
                ? produces && first.api == ApiKeys.PRODUCE
                : produces || out.isEmpty();
        return ending || (hasTurn && !awaitsMemory);
    }

    private void begin(Frame frame) {
        int bytes = frame.body().readableBytes();
        try {
            // What a client sent with acks=0 counts even if it has hung up since.
            if (ending || !(channel.isActive() || KafkaRequest.LAYOUT.isSend(frame.prefix()))) {
                gate.onAnswered(bytes);
                return;
            }
            Exchange exchange = start(frame, bytes);
            if (exchange == null) {
                retrySoon(frame);
                return;
            }
            memoryRetries = 0;
            begun.add(exchange);
            if (!exchange.result.isDone()) {
                exchange.result.whenComplete((_, _) -> advanceSoon());
            }
            scheduleTick();
        } catch (RuntimeException e) {
            end(e);
            gate.onAnswered(bytes);
        } finally {
            frame.release();
        }
    }

    private void retrySoon(Frame frame) {
        channel.eventLoop()
                .schedule(
                        () -> {
                            awaitsMemory = false;
                            advance();
                        },
                        MEMORY_RETRY_MILLIS,
                        TimeUnit.MILLISECONDS);
        awaitsMemory = true;
        frame.retain();
        waiting.addFirst(frame);
    }

    /** Returns null if the request must wait for memory. */
    private @Nullable Exchange start(Frame frame, int bytes) {
        if (dispatcher.expectsBareToken()) {
            return new Exchange(ApiKeys.SASL_AUTHENTICATE, bytes, System.nanoTime(), dispatcher.answerBareToken(frame));
        }
        if (KafkaRequest.keyOf(frame.prefix()) == ApiKeys.API_VERSIONS.id
                && !Apis.serves(ApiKeys.API_VERSIONS, KafkaRequest.versionOf(frame.prefix()))) {
            return new Exchange(ApiKeys.API_VERSIONS, bytes, 0, dispatcher.answerNewerApiVersions(frame));
        }
        KafkaRequest request;
        try {
            request = KafkaRequest.parse(frame, memory.isOverdrawn());
        } catch (ProblemException refusal) {
            if (refusal.problem().getRetriable() && ++memoryRetries <= MAX_MEMORY_RETRIES) {
                return null;
            }
            throw refusal;
        }
        CompletableFuture<Supplier<KafkaResponse.Encoded>> result = dispatcher.answer(request, frame);
        gate.onGrowth(request.heapBytes());
        return new Exchange(request.api(), bytes + request.heapBytes(), System.nanoTime(), result);
    }

    private void finish(Exchange exchange) {
        KafkaResponse.Encoded answer = KafkaResponse.Encoded.NOTHING;
        try {
            answer = exchange.result.join().get();
        } catch (RuntimeException e) {
            // The client would take the next answer for this one, so none may follow.
            end(ColdPool.causeOf(e));
            channel.flush().close();
        }
        if (answer.pieces().isEmpty()) {
            gate.onAnswered(exchange.bytes);
            return;
        }
        int held = answer.ownBytes();
        gate.onGrowth(held);
        out.write(answer.pieces(), () -> {
            gate.onAnswered(exchange.bytes + held);
            advance();
        });
    }

    private void advanceSoon() {
        if (channel.eventLoop().inEventLoop()) {
            advance();
        } else if (!channel.eventLoop().isShuttingDown()) {
            channel.eventLoop().execute(this::advance);
        }
    }

    /** One timer serves request after request, and none runs on an idle connection. */
    private void scheduleTick() {
        if (!ticking && channel.isOpen()) {
            ticking = true;
            channel.eventLoop().schedule(this::tick, 1, TimeUnit.SECONDS);
        }
    }

    private void tick() {
        ticking = false;
        long now = System.nanoTime();
        if (out.hasStalledFor(stallTimeout)) {
            LOG.warn(
                    "Disconnecting {}: it has not taken an answer for {} ms; see read.stall-timeout",
                    channel.remoteAddress(),
                    stallTimeout.toMillis());
            channel.close();
        } else if (!dispatcher.isLoggedIn() && now - client.openedNanos() > Handshake.DEADLINE.toNanos()) {
            try {
                dispatcher.requireLogin();
            } catch (ProblemException refusal) {
                end(refusal);
                channel.close();
            }
        } else if (begun.peek() instanceof Exchange first
                && first.api != ApiKeys.JOIN_GROUP
                && first.api != ApiKeys.SYNC_GROUP
                && now - first.startNanos > MAX_WAIT.toNanos()) {
            channel.close();
        } else if (!dispatcher.isLoggedIn() || !begun.isEmpty() || !out.isEmpty()) {
            scheduleTick();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        gate.close();
        dispatcher.close();
        advance();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        end(cause);
        advance();
    }

    /** Takes no more requests, and closes once those under way are answered. Kafka has no other way to refuse a frame. */
    private void end(Throwable cause) {
        ending = true;
        decoder.discard();
        Object peer = channel.remoteAddress();
        switch (cause) {
            case ProblemException refusal -> {
                LOG.debug("Disconnecting the Kafka client at {}: {}", peer, refusal.getMessage());
                shared.refusals().count(refusal.problem());
            }
            case ApiException refusal ->
                LOG.debug("Disconnecting the Kafka client at {}: {}", peer, refusal.toString());
            case IOException e -> {
                LOG.debug("Lost the Kafka client at {}: {}", peer, e.toString());
                channel.close();
            }
            default -> LOG.error("Disconnecting the Kafka client at {} after an internal error", peer, cause);
        }
    }
}
