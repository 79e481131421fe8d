package io.keelmq.nameserver;

import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.StatusRuntimeException;
import io.keelmq.proto.auth.Authenticator;
import io.keelmq.proto.auth.Login;
import io.keelmq.proto.auth.PeerCertificate;
import io.keelmq.proto.base.Credentials;
import io.keelmq.proto.base.Hello;
import io.keelmq.proto.shard.BrokerServiceGrpc;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.ProblemException;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/** Refuses a call from another cluster or protocol before it reaches a service, and begins its login. */
final class HelloCheck implements ServerInterceptor {
    /** It may still be waiting for a hash when the service gets the call. */
    static final Context.Key<CompletableFuture<Login>> LOGIN = Context.key("login");

    private final StateThread state;
    private final ClusterSecret secret;
    private final Authenticator authenticator;

    HelloCheck(StateThread state, ClusterSecret secret, Authenticator authenticator) {
        this.secret = secret;
        this.authenticator = authenticator;
        this.state = state;
    }

    @Override
    public <I, O> ServerCall.Listener<I> interceptCall(
            ServerCall<I, O> call, Metadata headers, ServerCallHandler<I, O> next) {
        CompletableFuture<Login> login;
        try {
            Hello hello = headers.get(Handshake.GRPC_HEADER);
            Handshake.check(hello, state.clusterId());
            login = logIn(call, Objects.requireNonNull(hello).getCredentials());
        } catch (ProblemException problem) {
            StatusRuntimeException refusal = problem.toGrpc();
            call.close(refusal.getStatus(), Objects.requireNonNull(refusal.getTrailers()));
            return new ServerCall.Listener<>() {};
        }
        return Contexts.interceptCall(Context.current().withValue(LOGIN, login), call, headers, next);
    }

    private CompletableFuture<Login> logIn(ServerCall<?, ?> call, Credentials credentials) {
        if (BrokerServiceGrpc.SERVICE_NAME.equals(call.getMethodDescriptor().getServiceName())) {
            secret.checkServer(credentials, ClusterSecret.Side.CALLER);
            return CompletableFuture.completedFuture(Login.UNRESTRICTED);
        }
        String certified = PeerCertificate.commonName(call.getAttributes().get(Grpc.TRANSPORT_ATTR_SSL_SESSION));
        CompletableFuture<Login> login = authenticator.logIn(credentials, certified, state.users()::find);
        if (login.isCompletedExceptionally()) {
            throw Authenticator.refusal(login.exceptionNow());
        }
        return login;
    }
}
