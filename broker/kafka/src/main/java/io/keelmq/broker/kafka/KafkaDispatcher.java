package io.keelmq.broker.kafka;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.access.AccessList;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Client;
import io.keelmq.broker.kafka.call.Cluster;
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
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import io.netty.channel.Channel;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Works out the answers to one connection's requests. It logs the client in, and passes every later request to {@link Apis} with
 * the user's present permissions. Each answer is a supplier, which encodes the frame when its turn to be written has come. Event loop.
 */
final class KafkaDispatcher {
    /** Above any broker's largest batch, so that an oversized batch gets MESSAGE_TOO_LARGE and not a closed connection. */
    static final int MAX_REQUEST_BYTES = 13 * 1024 * 1024;

    private final Client client;
    private final Channel channel;
    private final ConnectionLimit limit;
    private final Cluster cluster;
    private final FrameDecoder decoder;
    private final RequestGate gate;
    private final Consumer<Throwable> endConnection;
    private final SaslLogin sasl;
    private final Apis apis;

    private @Nullable Login login;
    private AccessList.@Nullable Account account;
    private @Nullable Authorizer authorizer;
    private String software = "";

    /** {@code endConnection} closes the connection once the present request has been answered. */
    KafkaDispatcher(
            Client client,
            ConnectionLimit limit,
            RequestMemory memory,
            Authenticator authenticator,
            Apis.Shared shared,
            FrameDecoder decoder,
            RequestGate gate,
            Consumer<Throwable> endConnection) {
        this.client = client;
        this.channel = client.channel();
        this.limit = limit;
        this.cluster = shared.cluster();
        this.decoder = decoder;
        this.gate = gate;
        this.endConnection = endConnection;
        sasl = new SaslLogin(channel, authenticator, cluster.access(), this::admit);
        apis = new Apis(shared, client, gate, memory, this::authorizer);
    }

    boolean isLoggedIn() {
        return login != null;
    }

    /** Throws a {@link ProblemException} unless the client has logged in, or need not. */
    void requireLogin() {
        sasl.requireDone();
    }

    boolean expectsBareToken() {
        return sasl.expectsBareToken();
    }

    /** The frame has no header, so its prefix holds the token's first four bytes. */
    CompletableFuture<Supplier<KafkaResponse.Encoded>> answerBareToken(Frame frame) {
        byte[] token = ByteBuffer.allocate(Integer.BYTES + frame.body().readableBytes())
                .putInt((int) frame.prefix())
                .put(frame.body().nioBuffer())
                .array();
        return sasl.step(token)
                .thenApply(next -> () -> new KafkaResponse.Encoded(
                        List.of(channel.alloc().buffer().writeInt(next.length).writeBytes(next)), next.length));
    }

    /** Refuses in version 0, which every client can read. The client then asks again in a version that is listed. */
    CompletableFuture<Supplier<KafkaResponse.Encoded>> answerNewerApiVersions(Frame frame) {
        if (frame.body().readableBytes() < Integer.BYTES) {
            throw ProblemException.permanent(ProblemCode.BAD_REQUEST, "a request has no correlation id");
        }
        int correlationId = frame.body().getInt(0);
        ApiMessage versions = Apis.versions().setErrorCode(Errors.UNSUPPORTED_VERSION.code());
        return CompletableFuture.completedFuture(
                () -> KafkaResponse.encode(channel.alloc(), correlationId, versions, (short) 0));
    }

    /** The supplier throws if the request failed in a way that only closing the connection can tell. */
    CompletableFuture<Supplier<KafkaResponse.Encoded>> answer(KafkaRequest request, Frame frame) {
        boolean silent = request.body().data() instanceof ProduceRequestData produce && produce.acks() == 0;
        return dispatch(request, frame).handle((response, failure) -> () -> {
            if (silent && failure == null) {
                return KafkaResponse.Encoded.NOTHING;
            }
            if (failure != null && (silent || !(ColdPool.causeOf(failure) instanceof ApiException))) {
                throw new CompletionException(ColdPool.causeOf(failure));
            }
            ApiMessage body = failure == null ? response : request.refusal(ColdPool.causeOf(failure));
            return KafkaResponse.encode(channel.alloc(), request.correlationId(), body, request.version());
        });
    }

    void close() {
        apis.fetch.close();
    }

    private CompletableFuture<? extends ApiMessage> dispatch(KafkaRequest request, Frame frame) {
        switch (request.body().data()) {
            case ApiVersionsRequestData hello -> {
                software = hello.clientSoftwareName();
                // Its next request may be a large Produce, which is admitted before it is read.
                sasl.userWithoutSasl().ifPresent(user -> {
                    decoder.allow(MAX_REQUEST_BYTES);
                    gate.limitSendsTo(
                            cluster.access().account(user) instanceof AccessList.Account known
                                    ? known.produce()
                                    : null);
                });
                return CompletableFuture.completedFuture(Apis.versions());
            }
            case SaslHandshakeRequestData handshake -> {
                SaslHandshakeResponseData response = sasl.handshake(handshake, request.version());
                if (response.errorCode() != 0) {
                    endConnection.accept(Errors.forCode(response.errorCode()).exception());
                }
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
        endConnection.accept(refusal);
        Errors error = refusal.code() == ProblemCode.BAD_REQUEST
                ? Errors.ILLEGAL_SASL_STATE
                : Errors.SASL_AUTHENTICATION_FAILED;
        return new SaslAuthenticateResponseData().setErrorCode(error.code()).setErrorMessage(refusal.getMessage());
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
        AccessList access = cluster.access();
        AccessList.Account current = access.account(known.user());
        if (authorizer == null || current != account) {
            authorizer = new Authorizer(
                    known.user(),
                    known.permissions(current == null ? null : current.user()),
                    cluster.core().catalog,
                    access::groupName);
            account = current;
            gate.limitSendsTo(current == null ? null : current.produce());
            apis.fetch.limitTo(current == null ? null : current.consume());
        }
        return authorizer;
    }
}
