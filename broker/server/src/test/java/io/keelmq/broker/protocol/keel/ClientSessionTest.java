package io.keelmq.broker.protocol.keel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.broker.access.AccessList;
import io.keelmq.broker.network.RequestGate;
import io.keelmq.broker.network.RequestMemory;
import io.keelmq.proto.access.AccessPage;
import io.keelmq.proto.access.Rule;
import io.keelmq.proto.access.User;
import io.keelmq.proto.auth.Authenticator;
import io.keelmq.proto.auth.Login;
import io.keelmq.proto.auth.Origin;
import io.keelmq.proto.base.Credentials;
import io.keelmq.proto.metrics.Refusals;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.FrameDecoder;
import io.keelmq.proto.wire.ProblemException;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The event loop never gets to the task that applies a change, as when requests that were read already come first. */
class ClientSessionTest {
    private static final User ANN = User.newBuilder()
            .setName("ann")
            .addRules(Rule.newBuilder()
                    .setAction(Rule.Action.CONSUME)
                    .setResource(Rule.Resource.GROUP)
                    .setPrefix("billing"))
            .build();

    private final AccessList access = new AccessList();
    private final EmbeddedChannel channel = new EmbeddedChannel();
    private final Authenticator authenticator =
            new Authenticator(ClusterSecret.of(List.of("the-long-secret-of-the-whole-cluster")), false);

    private TestReplica replica;
    private ClientSession session;

    @BeforeEach
    void logInByCertificate(@TempDir Path dir) throws IOException {
        replica = new TestReplica(dir, 1 << 20);
        access.apply(AccessPage.newBuilder().addUsers(ANN).build());
        Login login = authenticator
                .logIn(Credentials.getDefaultInstance(), new Origin("", "ann", true), access::user)
                .join();
        RequestGate gate = new RequestGate(channel, new FrameDecoder(), new RequestMemory(1 << 20), () -> {});
        session =
                new ClientSession(channel, login, gate, replica.core, access, new Refusals(new SimpleMeterRegistry()));
        session.open();
        assertThat(session.authorizer().seesGroup("billing")).isTrue();
    }

    @AfterEach
    void stop() throws IOException {
        session.close();
        channel.finishAndReleaseAll();
        authenticator.close();
        replica.close();
    }

    @Test
    void aRequestDoesNotOvertakeARevocation() {
        access.apply(
                AccessPage.newBuilder().addUsers(ANN.toBuilder().clearRules()).build());

        assertThat(session.authorizer().seesGroup("billing")).isFalse();
    }

    @Test
    void anEndedLoginIsAllowedNothingWhileItsConnectionCloses() {
        access.apply(AccessPage.newBuilder().addDeletedUsers("ann").build());

        assertThatThrownBy(session::authorizer)
                .isInstanceOf(ProblemException.class)
                .hasMessageContaining("was deleted");
        assertThat(session.authorizer().seesGroup("billing")).isFalse();
    }
}
