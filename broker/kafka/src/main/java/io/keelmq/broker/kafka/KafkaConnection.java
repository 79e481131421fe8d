package io.keelmq.broker.kafka;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.access.AccessList;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Client;
import io.keelmq.broker.kafka.wire.KafkaRequest;
import io.keelmq.broker.kafka.wire.KafkaResponse;
import io.keelmq.broker.network.RequestGate;
import io.keelmq.broker.network.RequestMemory;
import io.keelmq.proto.auth.Authenticator;
import io.keelmq.proto.auth.Login;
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
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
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

    /** Above any broker's largest batch, so that one which is too large is refused by name. */
    private static final int MAX_REQUEST_BYTES = 13 * 1024 * 1024;

    /** Clients give up long before. A group's join and sync are bounded by its own timeouts instead. */
    private static final Duration MAX_WAIT = Duration.ofMinutes(2);

    /** A wide request that finds no memory is tried again this often, for 30 s. */
    private static final long MEMORY_RETRY_MILLIS = 50;

    private static final int MAX_MEMORY_RETRIES = 600;

    /** A request that has begun. Its result is the frame to write, which is empty for {@code acks=0}. */
    private record Exchange(
            ApiKeys api, int bytes, long startNanos, CompletableFuture<Supplier<KafkaResponse.Encoded>> result) {}

    private final Client client;
    private final Channel channel;
    private final ConnectionLimit limit;
    private final RequestMemory memory;
    private final Apis.Shared shared;
    private final Duration stallTimeout;
    private final FrameDecoder decoder;
    private final RequestGate gate;
    private final SaslLogin sasl;
    private final Apis apis;
    private final Outbound out;
    private final Deque<Frame> waiting = new ArrayDeque<>();
    private final Queue<Exchange> begun = new ArrayDeque<>();

    private @Nullable Login login;
    private AccessList.@Nullable Account account;
    private @Nullable Authorizer authorizer;
    private String software = "";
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
        this.limit = limit;
        this.memory = memory;
        this.shared = shared;
        this.stallTimeout = stallTimeout;
        decoder = new FrameDecoder(
                KafkaRequest.LAYOUT, 0, authenticator.isOn() ? Limits.MAX_HELLO_BYTES : MAX_REQUEST_BYTES);
        gate = new RequestGate(channel, decoder, memory, () -> {});
        decoder.admitThrough(gate);
        sasl = new SaslLogin(channel, authenticator, shared.cluster().access(), this::admit);
        apis = new Apis(shared, client, gate, memory, this::authorizer);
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
        // A stranger may hold next to nothing, and no client sends more before it has logged in.
        if (login == null && waiting.size() > 2) {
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
        boolean produces = login != null && KafkaRequest.LAYOUT.isSend(frame.prefix());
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

    @SuppressWarnings("FutureReturnValueIgnored")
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
        if (sasl.expectsBareToken()) {
            byte[] token = ByteBuffer.allocate(Integer.BYTES + bytes)
                    .putInt((int) frame.prefix())
                    .put(frame.body().nioBuffer())
                    .array();
            return new Exchange(
                    ApiKeys.SASL_AUTHENTICATE,
                    bytes,
                    System.nanoTime(),
                    sasl.step(token)
                            .thenApply(next -> () -> new KafkaResponse.Encoded(
                                    List.of(channel.alloc()
                                            .buffer()
                                            .writeInt(next.length)
                                            .writeBytes(next)),
                                    next.length)));
        }
        if (KafkaRequest.keyOf(frame.prefix()) == ApiKeys.API_VERSIONS.id
                && !Apis.serves(ApiKeys.API_VERSIONS, KafkaRequest.versionOf(frame.prefix()))) {
            // Version 0 is the one that every client can read, and it then asks again.
            if (bytes < Integer.BYTES) {
                throw ProblemException.permanent(ProblemCode.BAD_REQUEST, "a request has no correlation id");
            }
            int correlationId = frame.body().getInt(0);
            ApiMessage versions = Apis.versions().setErrorCode(Errors.UNSUPPORTED_VERSION.code());
            return new Exchange(
                    ApiKeys.API_VERSIONS,
                    bytes,
                    0,
                    CompletableFuture.completedFuture(
                            () -> KafkaResponse.encode(channel.alloc(), correlationId, versions, (short) 0)));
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
        boolean silent = request.body().data() instanceof ProduceRequestData produce && produce.acks() == 0;
        CompletableFuture<Supplier<KafkaResponse.Encoded>> result = answer(request, frame)
                .handle((response, failure) -> () -> {
                    if (silent && failure == null) {
                        return KafkaResponse.Encoded.NOTHING;
                    }
                    if (failure != null && (silent || !(ColdPool.causeOf(failure) instanceof ApiException))) {
                        throw new CompletionException(ColdPool.causeOf(failure));
                    }
                    ApiMessage body = failure == null ? response : request.refusal(ColdPool.causeOf(failure));
                    return KafkaResponse.encode(channel.alloc(), request.correlationId(), body, request.version());
                });
        gate.onGrowth(request.heapBytes());
        return new Exchange(request.api(), bytes + request.heapBytes(), System.nanoTime(), result);
    }

    private CompletableFuture<? extends ApiMessage> answer(KafkaRequest request, Frame frame) {
        switch (request.body().data()) {
            case ApiVersionsRequestData hello -> {
                software = hello.clientSoftwareName();
                // Its next request may be a large Produce, which is admitted before it is read.
                sasl.userWithoutSasl().ifPresent(user -> {
                    decoder.allow(MAX_REQUEST_BYTES);
                    gate.limitSendsTo(
                            shared.cluster().access().account(user) instanceof AccessList.Account known
                                    ? known.produce()
                                    : null);
                });
                return CompletableFuture.completedFuture(Apis.versions());
            }
            case SaslHandshakeRequestData handshake -> {
                SaslHandshakeResponseData response = sasl.handshake(handshake, request.version());
                ending = response.errorCode() != 0;
                return CompletableFuture.completedFuture(response);
            }
            case SaslAuthenticateRequestData token -> {
                return sasl.step(token.authBytes()).handleAsync(this::afterSaslStep, channel.eventLoop());
            }
            default -> sasl.requireDone();
        }
        if (!Apis.serves(request.api(), request.version())) {
            if (request.heapBytes() > Limits.SMALL_MESSAGE_BYTES) {
                throw ProblemException.permanent(
                        ProblemCode.UNSUPPORTED_VERSION,
                        "a request that is not served is too long to answer part by part");
            }
            return CompletableFuture.failedFuture(Errors.UNSUPPORTED_VERSION.exception());
        }
        try {
            return apis.answer(
                    new Call(client, request.version(), request.clientId(), software, authorizer()),
                    request.body().data(),
                    frame.body());
        } catch (ApiException refusal) {
            return CompletableFuture.failedFuture(refusal);
        }
    }

    /** Clients give up for good on a failed login, so one that may succeed later only loses its connection. */
    private SaslAuthenticateResponseData afterSaslStep(byte[] token, @Nullable Throwable failure) {
        if (failure == null) {
            return new SaslAuthenticateResponseData().setAuthBytes(token).setErrorMessage(null);
        }
        ProblemException refusal = Authenticator.refusal(failure);
        if (refusal.problem().getRetriable()) {
            throw refusal;
        }
        end(refusal);
        Errors error = refusal.code() == ProblemCode.BAD_REQUEST
                ? Errors.ILLEGAL_SASL_STATE
                : Errors.SASL_AUTHENTICATION_FAILED;
        return new SaslAuthenticateResponseData().setErrorCode(error.code()).setErrorMessage(refusal.getMessage());
    }

    private void finish(Exchange exchange) {
        KafkaResponse.Encoded answer = KafkaResponse.Encoded.NOTHING;
        try {
            answer = exchange.result.join().get();
        } catch (RuntimeException e) {
            // No later answer may take this one's place.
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

    private void admit(Login proved) {
        limit.admit(channel, proved.user());
        login = proved;
        var _ = authorizer();
        decoder.allow(MAX_REQUEST_BYTES);
    }

    /** Follows the user's permissions and quota. Throws a {@link ProblemException} once the login has ended. */
    @SuppressWarnings("ReferenceEquality") // Each change makes a new account.
    private Authorizer authorizer() {
        Login known = requireNonNull(login);
        AccessList access = shared.cluster().access();
        AccessList.Account current = access.account(known.user());
        if (authorizer == null || current != account) {
            authorizer = new Authorizer(
                    known.user(),
                    known.permissions(current == null ? null : current.user()),
                    shared.cluster().core().catalog,
                    access::groupName);
            account = current;
            gate.limitSendsTo(current == null ? null : current.produce());
            apis.fetch.limitTo(current == null ? null : current.consume());
        }
        return authorizer;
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
        } else if (login == null && now - client.openedNanos() > Handshake.DEADLINE.toNanos()) {
            try {
                sasl.requireDone();
            } catch (ProblemException stranger) {
                end(stranger);
                channel.close();
            }
        } else if (begun.peek() instanceof Exchange first
                && first.api != ApiKeys.JOIN_GROUP
                && first.api != ApiKeys.SYNC_GROUP
                && now - first.startNanos > MAX_WAIT.toNanos()) {
            channel.close();
        } else if (login == null || !begun.isEmpty() || !out.isEmpty()) {
            scheduleTick();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        gate.close();
        apis.fetch.close();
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
