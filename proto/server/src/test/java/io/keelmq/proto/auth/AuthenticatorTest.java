package io.keelmq.proto.auth;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.protobuf.ByteString;
import io.keelmq.proto.access.User;
import io.keelmq.proto.base.Credentials;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.SecretHashes;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class AuthenticatorTest {
    private static final ClusterSecret CLUSTER = ClusterSecret.of(List.of("the-secret-of-the-cluster"));
    private static final User ANN = User.newBuilder()
            .setName("ann")
            .setSecret(SecretHashes.of("ann's secret"))
            .build();

    private final Map<String, User> users = new HashMap<>(
            Map.of("ann", ANN, "cert", User.newBuilder().setName("cert").build()));
    private final MeterRegistry metrics = new SimpleMeterRegistry();

    @AutoClose
    private final Authenticator authenticator = new Authenticator(CLUSTER);

    @Test
    void manyLoginsAtOnceShareOneHashAndATicketNeedsNone() {
        authenticator.reportTo(metrics);
        List<CompletableFuture<Login>> logins = Stream.generate(
                        () -> authenticator.logIn(given("ann", "ann's secret"), "", users::get))
                .limit(200)
                .toList();
        logins.forEach(login -> assertThat(login.join().user()).isEqualTo("ann"));
        assertThat(metrics.get("keelmq.login.hashes").functionCounter().count()).isEqualTo(1);

        Credentials ticket = Credentials.newBuilder()
                .setUser("ann")
                .setTicket(authenticator.ticket(logins.get(0).join()))
                .build();
        try (Authenticator elsewhere = new Authenticator(CLUSTER)) {
            assertThat(elsewhere.logIn(ticket, "", users::get)).isCompleted();
        }

        users.put("ann", ANN.toBuilder().setSecret(SecretHashes.OF_NOBODY).build());
        assertRefused(ticket, "");
    }

    @Test
    void aCertificateLogsInOnlyACertificateUser() {
        Credentials none = Credentials.getDefaultInstance();
        assertThat(authenticator.logIn(none, "cert", users::get).join().user()).isEqualTo("cert");
        for (String name : List.of("", "ann", "admin", "unknown")) {
            assertRefused(none, name);
        }
        assertRefused(given("cert", ""), "");
    }

    private void assertRefused(Credentials given, String certified) {
        Throwable failure = catchThrowable(authenticator.logIn(given, certified, users::get)::join);
        assertThat(Authenticator.refusal(failure).code()).isEqualTo(ProblemCode.UNAUTHENTICATED);
    }

    private static Credentials given(String user, String secret) {
        return Credentials.newBuilder()
                .setUser(user)
                .setSecret(ByteString.copyFromUtf8(secret))
                .build();
    }
}
