package io.keelmq.broker.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import io.keelmq.broker.access.AccessList;
import io.keelmq.proto.auth.Authenticator;
import io.keelmq.proto.auth.Login;
import io.keelmq.proto.auth.Origin;
import io.keelmq.proto.base.Credentials;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import io.netty.channel.Channel;
import io.netty.handler.ssl.SslHandler;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** One connection's login, by SASL or by its certificate. Users and secrets are the native ones. Event loop. */
final class SaslLogin {
    private static final String PLAIN = "PLAIN";
    private static final String SCRAM_512 = "SCRAM-SHA-512";
    private static final List<String> MECHANISMS = List.of("SCRAM-SHA-256", SCRAM_512, PLAIN);

    private final Channel channel;
    private final Authenticator authenticator;
    private final AccessList access;
    private final Consumer<Login> onLogin;
    private String mechanism = "";
    private Authenticator.@Nullable Challenge challenge;
    private boolean bareTokens;
    private boolean done;

    /** {@code onLogin} may throw a {@link ProblemException}, to refuse the connection after all. */
    SaslLogin(Channel channel, Authenticator authenticator, AccessList access, Consumer<Login> onLogin) {
        this.channel = channel;
        this.authenticator = authenticator;
        this.access = access;
        this.onLogin = onLogin;
    }

    /** Whether the next frame is a token with no header, as follows a handshake of version 0. */
    boolean expectsBareToken() {
        return bareTokens && !done;
    }

    /** Who the client is if it needs no login, or its certificate is one. It may still choose SASL. */
    Optional<String> userWithoutSasl() {
        return Optional.of(withoutSecret())
                .filter(login -> mechanism.isEmpty() && !login.isCompletedExceptionally())
                .map(login -> login.resultNow().user());
    }

    /** For a client that asks for something. Throws unless it has logged in, or need not. */
    void requireDone() {
        if (done) {
            return;
        }
        CompletableFuture<Login> login = withoutSecret();
        if (!mechanism.isEmpty() || login.isCompletedExceptionally()) {
            throw ProblemException.permanent(ProblemCode.UNAUTHENTICATED, "a request came before the login");
        }
        finish(login.resultNow());
    }

    private CompletableFuture<Login> withoutSecret() {
        return authenticator.logIn(Credentials.getDefaultInstance(), origin(), access::user);
    }

    SaslHandshakeResponseData handshake(SaslHandshakeRequestData request, short version) {
        SaslHandshakeResponseData response = new SaslHandshakeResponseData();
        if (done || !mechanism.isEmpty() || !authenticator.isOn()) {
            return response.setErrorCode(Errors.ILLEGAL_SASL_STATE.code());
        }
        if (!MECHANISMS.contains(request.mechanism())) {
            return response.setErrorCode(Errors.UNSUPPORTED_SASL_MECHANISM.code())
                    .setMechanisms(MECHANISMS);
        }
        mechanism = request.mechanism();
        bareTokens = version == 0;
        return response.setMechanisms(MECHANISMS);
    }

    /** The server's next token, or a {@link ProblemException}. */
    CompletableFuture<byte[]> step(byte[] token) {
        String text = new String(token, UTF_8);
        return CompletableFuture.completedFuture(text).thenCompose(_ -> {
            if (done || mechanism.isEmpty()) {
                throw ProblemException.permanent(
                        ProblemCode.BAD_REQUEST, "a SASL token must follow a handshake, and the login has not ended");
            }
            return mechanism.equals(PLAIN)
                    ? plain(text)
                    : CompletableFuture.completedFuture(scram(text).getBytes(UTF_8));
        });
    }

    private String scram(String message) {
        Credentials given = Credentials.newBuilder().setScram(message).build();
        if (challenge instanceof Authenticator.Challenge sent) {
            challenge = null;
            Authenticator.Accepted accepted = sent.verify(given);
            finish(accepted.login());
            return accepted.scram();
        }
        challenge = mechanism.equals(SCRAM_512)
                ? authenticator.challenge512(given, origin(), access::user)
                : authenticator.challenge(given, origin(), access::user);
        return challenge.scram();
    }

    /** RFC 4616: whom to act as, the user and the secret, with a zero between each two. */
    private CompletableFuture<byte[]> plain(String message) {
        String[] parts = message.split("\0", -1);
        if (parts.length != 3 || parts[1].isEmpty() || !(parts[0].isEmpty() || parts[0].equals(parts[1]))) {
            throw ProblemException.permanent(
                    ProblemCode.UNAUTHENTICATED, "the login is not PLAIN, or asks for another identity");
        }
        if (!origin().confidential() && !authenticator.takesReadableSecrets()) {
            throw ProblemException.permanent(
                    ProblemCode.UNAUTHENTICATED,
                    "PLAIN sent the secret readable across the network; use SCRAM-SHA-256 or TLS, and then change the secret");
        }
        Credentials given = Credentials.newBuilder()
                .setUser(parts[1])
                .setSecret(ByteString.copyFromUtf8(parts[2]))
                .build();
        return authenticator
                .logIn(given, origin(), access::user)
                .thenApplyAsync(
                        login -> {
                            finish(login);
                            return new byte[0];
                        },
                        channel.eventLoop());
    }

    private void finish(Login login) {
        onLogin.accept(login);
        done = true;
    }

    private Origin origin() {
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        return Origin.of(
                channel.remoteAddress(), tls == null ? null : tls.engine().getSession());
    }
}
