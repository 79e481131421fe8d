package io.keelmq.it.security;

import static io.keelmq.client.Permission.Action.ADMINISTER;
import static io.keelmq.client.Permission.Action.CONSUME;
import static io.keelmq.client.Permission.Action.PRODUCE;
import static io.keelmq.client.Permission.groups;
import static io.keelmq.client.Permission.topics;
import static io.keelmq.it.cli.Shell.assertOneClearLine;
import static io.keelmq.it.security.SecuredCluster.CLUSTER_SECRET;
import static io.keelmq.it.security.SecuredCluster.PATIENCE;
import static io.keelmq.it.security.SecuredCluster.SECRET;
import static io.keelmq.it.security.SecuredCluster.USER;
import static io.keelmq.it.security.SecuredCluster.next;
import static io.keelmq.it.security.SecuredCluster.reader;
import static io.keelmq.it.security.SecuredCluster.send;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.keelmq.broker.Broker;
import io.keelmq.client.AuthenticationException;
import io.keelmq.client.Consumer;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Permission;
import io.keelmq.client.PermissionDeniedException;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.Receipt;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.it.cli.Shell;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Hellos;
import io.keelmq.it.protocol.RawClient;
import io.keelmq.proto.base.Hello;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.wire.Handshake;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Logins, changes that reach open connections, dead letters, quotas and the commands. Each test has its own topic. */
class AccessTest {
    private static SecuredCluster cluster;
    private static Producer admins;
    private static int tests;

    private final String topic = "t" + ++tests + ".orders";

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        cluster = new SecuredCluster(directory);
        admins = cluster.servers.client().producer().build();
    }

    @AfterAll
    static void stop() throws IOException {
        cluster.close();
    }

    @BeforeEach
    void allowTheTopic() {
        cluster.admin.createTopic(topic, 1);
        cluster.admin.setQuota(USER, 0, 0);
        cluster.allowOnly(
                List.of(topics(PRODUCE, topic + "*"), topics(CONSUME, topic + "*"), groups(CONSUME, topic + "*")));
        send(admins, topic);
    }

    @Test
    void aMissingOrWrongLoginIsRefusedByEveryServer() throws IOException {
        assertThatThrownBy(() -> KeelClient.connect(cluster.servers.nameserverAddress()))
                .isInstanceOf(AuthenticationException.class)
                .hasMessageContaining("needs a login");
        assertThatThrownBy(() -> cluster.connect(USER, "not-the-secret")).isInstanceOf(AuthenticationException.class);
        assertThatThrownBy(() -> cluster.connect("admin", SECRET)).isInstanceOf(AuthenticationException.class);
        for (Broker broker : List.of(cluster.master(), cluster.slave())) {
            for (Hello wrong : List.of(
                    Handshake.hello(""),
                    Hellos.loggingInAs(USER, "not-the-secret"),
                    Hellos.loggingInAs("admin", SECRET))) {
                try (RawClient raw = new RawClient(broker.address())) {
                    assertThat(raw.hello(wrong).getProblem().getCode()).isEqualTo(ProblemCode.UNAUTHENTICATED);
                    assertThat(raw.isClosedByPeer()).isTrue();
                }
            }
        }
    }

    @Test
    void aRevocationStopsOpenProducersReadersAndMembersAndAGrantResumesThem() {
        try (KeelClient keel = cluster.connect()) {
            Producer producer = keel.producer().build();
            send(producer, topic);
            List<Reader> readers = Stream.of(ReplicaPolicy.MASTER_ONLY, ReplicaPolicy.SLAVE_ONLY)
                    .map(policy -> reader(keel, topic, policy))
                    .toList();
            readers.forEach(reader -> await().atMost(PATIENCE)
                    .pollInSameThread()
                    .until(() -> {
                        reader.poll(Duration.ofMillis(50));
                        return reader.position(new TopicQueue(topic, 0)) == 2;
                    }));
            Consumer member = keel.consumer(topic).subscribe(topic).start(_ -> {});

            cluster.allowOnly(List.of());
            send(admins, topic);

            assertThatThrownBy(() -> send(producer, topic)).isInstanceOf(PermissionDeniedException.class);
            readers.forEach(reader -> assertThatThrownBy(() -> next(reader))
                    .isInstanceOf(PermissionDeniedException.class)
                    .hasMessageContaining(topic));
            assertThat(member.stopped())
                    .failsWithin(PATIENCE)
                    .withThrowableThat()
                    .withCauseInstanceOf(PermissionDeniedException.class);

            cluster.admin.grant(USER, topics(PRODUCE, topic));
            send(producer, topic);
        }
    }

    @Test
    void aPrefixReaderGetsOnlyPermittedTopicsAndOneThatIsGrantedLater() {
        cluster.admin.createTopic(topic + ".open", 1);
        send(admins, topic + ".open");
        cluster.allowOnly(List.of(topics(CONSUME, topic + ".open"), topics(PRODUCE, topic)));
        try (KeelClient keel = cluster.connect()) {
            Reader reader = keel.reader()
                    .subscribePrefix(topic)
                    .startFrom(Start.earliest())
                    .build();
            assertThat(next(reader).topic()).isEqualTo(topic + ".open");
            assertThat(reader.positions()).hasSize(1);

            cluster.admin.grant(USER, topics(CONSUME, topic + "*"));

            assertThat(next(reader).topic()).isEqualTo(topic);
        }
    }

    @Test
    void aNewSecretOrADeletionEndsOpenConnections() {
        cluster.admin.createUser("bob", "first-secret");
        cluster.admin.grant("bob", Permission.cluster());
        endsWith("first-secret", () -> cluster.admin.changeSecret("bob", "second-secret"));
        endsWith("second-secret", () -> cluster.admin.deleteUser("bob"));
    }

    private void endsWith(String secret, Runnable change) {
        try (KeelClient keel = cluster.connect("bob", secret)) {
            Producer producer = keel.producer().build();
            Reader reader = keel.reader()
                    .subscribe(topic)
                    .startFrom(Start.latest())
                    .replicaPolicy(ReplicaPolicy.SLAVE_ONLY)
                    .build();
            Consumer member = keel.consumer(topic + secret).subscribe(topic).start(_ -> {});
            send(producer, topic);
            next(reader);

            change.run();

            assertThatThrownBy(() -> send(producer, topic)).isInstanceOf(AuthenticationException.class);
            assertThatThrownBy(() -> next(reader)).isInstanceOf(AuthenticationException.class);
            assertThatThrownBy(() -> keel.admin().listTopics()).isInstanceOf(AuthenticationException.class);
            assertThat(member.stopped())
                    .failsWithin(PATIENCE)
                    .withThrowableThat()
                    .withCauseInstanceOf(AuthenticationException.class);
        }
    }

    @Test
    void deadLettersNeedOnlyTheGroupsPermission() {
        try (KeelClient keel = cluster.connect()) {
            Consumer failing = keel.consumer(topic)
                    .subscribe(topic)
                    .startFrom(Start.earliest())
                    .maxAttempts(1)
                    .start(_ -> {
                        throw new IllegalStateException("no good");
                    });
            await().atMost(PATIENCE)
                    .until(() -> keel.admin().deadLetters(topic, 10).size() == 1);
            failing.close();

            assertThatThrownBy(() -> keel.admin().deleteTopic("dlq." + topic))
                    .isInstanceOf(PermissionDeniedException.class);
            assertThatThrownBy(() -> keel.admin().redrive(topic, 10)).isInstanceOf(PermissionDeniedException.class);
            assertThat(keel.admin().offsets(topic).getFirst().end())
                    .as("nothing was sent back")
                    .isEqualTo(1);
            cluster.admin.grant(USER, groups(ADMINISTER, topic));
            assertThat(keel.admin().redrive(topic, 10)).isEqualTo(1);
        }
    }

    /** One message is worth hours of quota, so what follows it waits for longer than a client waits for a silent broker. */
    @Test
    @Tag("slow")
    void aQuotaHoldsAClientBackWithoutErrorsOrReconnections() throws IOException {
        String other = topic + ".sent";
        cluster.admin.createTopic(other, 1);
        cluster.admin.setQuota(USER, 10, 10);
        Message large = Message.to(other).body(new byte[100_000]).build();
        admins.send(Message.to(topic).body(large.body()).build()).join();
        SimpleMeterRegistry meters = new SimpleMeterRegistry();
        try (KeelClient keel = KeelClient.builder(cluster.servers.nameserverAddress())
                .credentials(USER, SECRET)
                .meterRegistry(meters)
                .connect()) {
            Producer producer = keel.producer().sendTimeout(PATIENCE).build();
            producer.send(large).join();
            Reader reader = keel.reader().assign(new TopicQueue(topic, 0), 1).build();
            next(reader);

            CompletableFuture<Receipt> held = producer.send(large);
            send(admins, topic);
            assertThat(reader.poll(Duration.ofSeconds(7))).isEmpty();
            assertThat(held).isNotDone();

            cluster.admin.setQuota(USER, 0, 0);
            assertThat(held.join().offset()).isEqualTo(1);
            assertThat(next(reader).offset()).isEqualTo(2);
            assertThat(meters.get("keelmq.client.send.retries").counter().count())
                    .isZero();
        }
    }

    @Test
    void aQuotaLetsEverythingThroughInTime() {
        cluster.admin.setQuota(USER, 100_000, 100_000);
        try (KeelClient keel = cluster.connect()) {
            long started = System.nanoTime();
            Reader reader = keel.reader().assign(new TopicQueue(topic, 0), 1).build();
            Producer producer = keel.producer().build();
            for (int i = 1; i <= 5; i++) {
                producer.send(Message.to(topic).body(new byte[50_000]).build()).join();
                assertThat(next(reader).offset()).isEqualTo(i);
            }
            // Four messages are paid for before the fifth passes, the first two with the second that was saved up.
            assertThat(Duration.ofNanos(System.nanoTime() - started)).isGreaterThan(Duration.ofMillis(900));
        }
    }

    @Test
    void aBrokerWithoutTheClusterSecretIsRefused(@TempDir Path directory) throws IOException {
        Settings stranger = Settings.of(Map.of(
                "nameserver",
                cluster.servers.nameserverAddress(),
                "shard",
                "s1",
                "name",
                "stranger",
                "listen",
                "127.0.0.1:0",
                "store.segment-size",
                "8MiB",
                "dir",
                directory.toString()));
        for (Settings settings : List.of(stranger, stranger.with("cluster-secret", "another-" + CLUSTER_SECRET))) {
            try (Broker broker = Broker.start(settings)) {
                assertThat(broker.ready())
                        .failsWithin(PATIENCE)
                        .withThrowableThat()
                        .withMessageContaining("cluster secret is missing or different");
            }
        }
        assertThat(cluster.admin.clusterStatus().shards().getFirst().brokers()).hasSize(2);
    }

    @Test
    void theCommandsManageUsersAndPermissions(@TempDir Path directory) throws IOException {
        Path admin = Files.writeString(directory.resolve("admin"), CLUSTER_SECRET + "\n");
        Path carl = Files.writeString(directory.resolve("carl"), "\uFEFFcarls-secret\r\n");
        Shell shell = new Shell(cluster.servers.nameserverAddress());
        String asAdmin = " --user admin --secret-file " + admin;
        String asCarl = " --user carl --secret-file " + carl;

        for (String line : List.of(
                "user create carl --new-secret-file " + carl,
                "user quota carl --produce 1MiB",
                "user quota carl --consume 2MiB",
                "acl grant carl produce --topics " + topic + "*",
                "acl grant carl consume --groups *")) {
            CommandResult result = shell.run(line + asAdmin);
            assertThat(result.exitCode()).as(result.err()).isZero();
        }

        assertThat(shell.run("user list --json" + asCarl).out())
                .contains("\"carl\"", "1048576", "2097152")
                .doesNotContain(USER);
        assertThat(shell.run("acl list carl" + asAdmin).out()).contains("produce", topic + "*", "group");
        assertThat(shell.run("produce " + topic + asCarl, "one\n").exitCode()).isZero();
        assertOneClearLine(shell.run("consume " + topic + " --until-end" + asCarl), "'carl' may not consume topic");
        assertOneClearLine(shell.run("acl revoke carl produce --topics x" + asAdmin), "no such permission");
        assertOneClearLine(shell.run("acl grant carl produce --groups x" + asAdmin), "no such permission");
        assertOneClearLine(shell.run("user create admin --certificate" + asAdmin), "built in");
        assertThat(shell.run("user delete carl --yes" + asAdmin).exitCode()).isZero();
        assertOneClearLine(shell.run("topic list"), "needs a login");
    }
}
