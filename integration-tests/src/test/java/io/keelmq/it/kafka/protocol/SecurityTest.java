package io.keelmq.it.kafka.protocol;

import static io.keelmq.it.kafka.protocol.Clients.poll;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Admin;
import io.keelmq.client.Permission;
import io.keelmq.client.Permission.Action;
import io.keelmq.client.TransactionInfo;
import io.keelmq.it.cluster.Authority;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.tools.NeedsTools;
import io.keelmq.proto.config.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.admin.AdminClient;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Kafka's clients have the native users, permissions, quotas and TLS. */
class SecurityTest {
    private static final String CLUSTER_SECRET = "the-long-secret-of-the-test-cluster";
    private static final String SECRET = "the-secret-of-a-user";

    private static LocalCluster cluster;
    private static Authority authority;
    private static Admin admin;
    private static Clients overTls;

    private String name;
    private Clients user;

    @BeforeAll
    static void start(@TempDir Path directory) throws Exception {
        authority = new Authority(directory, "authority");
        cluster = LocalCluster.in(directory.resolve("data"))
                .replicas(1)
                .settings(Settings.of(authority.server("server").settings())
                        .with("tls.client-certificates", "optional")
                        .with("cluster-secret", CLUSTER_SECRET)
                        .with("store.segment-size", "8MiB")
                        .with("kafka-listen", Clients.ANY_PORT))
                .start();
        admin = cluster.client().admin();
        overTls = Clients.of(cluster)
                .with(
                        "security.protocol",
                        "SSL",
                        "ssl.truststore.type",
                        "PEM",
                        "ssl.truststore.location",
                        authority.file().toString());
    }

    @AfterAll
    static void stop() throws IOException {
        cluster.close();
    }

    /** A user, a topic and a group share a name. */
    @BeforeEach
    void createUser() {
        name = "u" + System.nanoTime();
        admin.createUser(name, SECRET);
        admin.createTopic(name, 1);
        user = overTls.loggedIn("SCRAM-SHA-256", name, SECRET);
    }

    @ParameterizedTest
    @ValueSource(strings = {"SCRAM-SHA-256", "SCRAM-SHA-512", "PLAIN"})
    void eachMechanismTakesTheRightSecretOnly(String mechanism) throws Exception {
        admin.grant(name, Permission.topics(Action.PRODUCE, name));

        overTls.loggedIn(mechanism, name, SECRET).send(name, "a");
        overTls.loggedIn(mechanism, "admin", CLUSTER_SECRET).send(name, "b");

        assertThatThrownBy(() ->
                        overTls.loggedIn(mechanism, name, "another-secret").send(name, "c"))
                .isInstanceOf(SaslAuthenticationException.class);
        assertThat(admin.offsets(name).getFirst().end()).isEqualTo(2);
    }

    @Test
    void aCertificateIsALoginAndNothingIsNot() throws Exception {
        admin.createUser("till", null);
        admin.grant("till", Permission.topics(Action.PRODUCE, name));
        Authority.Issued issued = authority.issue("till", UnaryOperator.identity());

        overTls.with(
                        "ssl.keystore.type",
                        "PEM",
                        "ssl.keystore.key",
                        Files.readString(issued.key()),
                        "ssl.keystore.certificate.chain",
                        Files.readString(issued.certificate()))
                .send(name, "x".repeat(100_000));

        assertThatThrownBy(() -> overTls.with("max.block.ms", 1_000).send(name, "b"))
                .isInstanceOf(org.apache.kafka.common.errors.TimeoutException.class);
        assertThat(admin.offsets(name).getFirst().end()).isOne();
    }

    @Test
    void aTransactionalIdNeedsItsOwnPermission() throws Exception {
        admin.grant(name, Permission.topics(Action.PRODUCE, name));
        try (var producer = user.with("transactional.id", name + ".till").producer()) {
            assertThatThrownBy(producer::initTransactions).isInstanceOf(AuthorizationException.class);
        }

        admin.grant(name, Permission.transactionalIds(Action.PRODUCE, name + "."));
        try (var producer = user.with("transactional.id", name + ".till").producer()) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(new ProducerRecord<>(name, "a")).get();
            assertThat(admin.listTransactions())
                    .extracting(TransactionInfo::user)
                    .containsExactly(name);
            producer.commitTransaction();
        }
    }

    @Test
    void eachRequestNeedsItsOwnPermission() throws Exception {
        TopicPartition partition = new TopicPartition(name, 0);
        ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
        try (AdminClient tools = user.admin()) {
            assertThat(tools.listTopics().names().get()).isEmpty();
            assertThatThrownBy(() -> tools.describeConfigs(List.of(topic)).all().get())
                    .hasCauseInstanceOf(TopicAuthorizationException.class);
            assertThatThrownBy(() -> tools.listConsumerGroupOffsets(name).all().get())
                    .hasCauseInstanceOf(GroupAuthorizationException.class);
            admin.grant(name, Permission.topics(Action.DESCRIBE, name));
            admin.grant(name, Permission.topics(Action.CREATE, name + "."));
            admin.grant(name, Permission.groups(Action.DESCRIBE, name));

            tools.createTopics(List.of(
                            new NewTopic(name + ".own", 1, (short) 3).configs(Map.of("cleanup.policy", "compact"))))
                    .all()
                    .get();
            assertThat(tools.listTopics().names().get()).containsExactlyInAnyOrder(name, name + ".own");
            assertThat(tools.listConsumerGroupOffsets(name)
                            .partitionsToOffsetAndMetadata()
                            .get())
                    .isEmpty();
            assertThat(List.of(
                            tools.createTopics(List.of(new NewTopic("other", 1, (short) 1)))
                                    .all(),
                            tools.deleteTopics(List.of(name + ".own")).all(),
                            tools.createPartitions(Map.of(name, NewPartitions.increaseTo(2)))
                                    .all(),
                            tools.incrementalAlterConfigs(Map.of(
                                            topic,
                                            List.of(new AlterConfigOp(
                                                    new ConfigEntry("retention.ms", "1"), AlterConfigOp.OpType.SET))))
                                    .all(),
                            tools.deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(0)))
                                    .all(),
                            tools.alterConsumerGroupOffsets(name, Map.of(partition, new OffsetAndMetadata(0)))
                                    .all(),
                            tools.deleteConsumerGroupOffsets(name, Set.of(partition))
                                    .all(),
                            tools.deleteConsumerGroups(List.of(name)).all(),
                            tools.describeProducers(List.of(partition)).all(),
                            tools.describeLogDirs(List.of(1)).allDescriptions(),
                            tools.describeAcls(AclBindingFilter.ANY).values(),
                            tools.createAcls(List.of(acl(AclOperation.ALL, AclPermissionType.ALLOW)))
                                    .all()))
                    .allSatisfy(refused ->
                            assertThatThrownBy(refused::get).hasCauseInstanceOf(AuthorizationException.class));
        }
        assertThatThrownBy(() -> user.send(name, "a")).hasCauseInstanceOf(TopicAuthorizationException.class);
        try (var member = user.consumer(name, name)) {
            assertThatThrownBy(() -> poll(member, 1)).isInstanceOf(GroupAuthorizationException.class);
        }
        admin.grant(name, Permission.groups(Action.CONSUME, name));
        try (var member = user.consumer(name, name)) {
            assertThatThrownBy(() -> poll(member, 1)).isInstanceOf(TopicAuthorizationException.class);
        }
    }

    @Test
    void anAclGrantsWhatItNamesAndARevocationReachesAConsumerThatWaits() throws Exception {
        Clients root = overTls.loggedIn("SCRAM-SHA-512", "admin", CLUSTER_SECRET);
        admin.grant(name, Permission.groups(Action.CONSUME, name));
        admin.grant(name, Permission.topics(Action.DESCRIBE, name));
        try (AdminClient tools = root.admin();
                var member = user.consumer(name, name)) {
            assertThatThrownBy(() -> tools.createAcls(List.of(acl(AclOperation.READ, AclPermissionType.DENY)))
                            .all()
                            .get())
                    .hasCauseInstanceOf(InvalidRequestException.class);
            assertThatThrownBy(() -> tools.createAcls(List.of(acl(AclOperation.ALTER_CONFIGS, AclPermissionType.ALLOW)))
                            .all()
                            .get())
                    .hasMessageContaining("grant Delete too");
            tools.createAcls(List.of(acl(AclOperation.READ, AclPermissionType.ALLOW)))
                    .all()
                    .get();
            root.send(name, "a");
            assertThat(poll(member, 1)).containsExactly("a");

            tools.deleteAcls(List.of(
                            acl(AclOperation.READ, AclPermissionType.ALLOW).toFilter()))
                    .all()
                    .get();
            root.send(name, "secret");

            assertThatThrownBy(() -> poll(member, 1)).isInstanceOf(TopicAuthorizationException.class);
        }
    }

    @Test
    @Tag("slow")
    void aUserOverHerQuotasIsToldToWait() throws Exception {
        admin.grant(name, Permission.topics(Action.PRODUCE, name));
        admin.grant(name, Permission.topics(Action.CONSUME, name));
        admin.grant(name, Permission.groups(Action.CONSUME, name));
        admin.setQuota(name, 100_000, 100_000);
        try (var producer = user.producer();
                var member = user.consumer(name, name)) {
            producer.send(new ProducerRecord<>(name, "x".repeat(900_000))).get();
            poll(member, 1);

            assertThat(List.of(producer.metrics(), member.metrics()))
                    .allSatisfy(metrics -> assertThat(metrics.values())
                            .filteredOn(metric -> metric.metricName().name().endsWith("throttle-time-max"))
                            .anySatisfy(metric ->
                                    assertThat((double) metric.metricValue()).isPositive()));
        }
    }

    @Test
    void aNewSecretEndsTheOldLogin() throws Exception {
        admin.grant(name, Permission.topics(Action.PRODUCE, name));
        try (var producer = user.with("delivery.timeout.ms", 2_000, "request.timeout.ms", 1_000)
                .producer()) {
            producer.send(new ProducerRecord<>(name, "a")).get();
            admin.changeSecret(name, "another-secret");
            assertThatThrownBy(
                            () -> producer.send(new ProducerRecord<>(name, "b")).get())
                    .isInstanceOf(ExecutionException.class);
        }
        assertThat(admin.offsets(name).getFirst().end()).isOne();
    }

    @ParameterizedTest
    @ValueSource(strings = {"SCRAM-SHA-256", "SCRAM-SHA-512", "PLAIN"})
    @NeedsTools({"kcat", "python3-kafka"})
    void oldClientsLogInToo(String mechanism) {
        admin.grant(name, Permission.topics(Action.PRODUCE, name));
        String python = """
                import sys, kafka
                address, ca, mechanism, user, secret = sys.argv[1:]
                kafka.KafkaProducer(bootstrap_servers=address, security_protocol='SASL_SSL', ssl_cafile=ca, sasl_mechanism=mechanism,
                    sasl_plain_username=user, sasl_plain_password=secret).send(user, b'b').get()
                """;

        CommandResult.run(
                        new ProcessBuilder(
                                "kcat",
                                "-b",
                                overTls.bootstrap(),
                                "-P",
                                "-t",
                                name,
                                "-X",
                                "security.protocol=SASL_SSL",
                                "-X",
                                "ssl.ca.location=" + authority.file(),
                                "-X",
                                "ssl.endpoint.identification.algorithm=none",
                                "-X",
                                "sasl.mechanism=" + mechanism,
                                "-X",
                                "sasl.username=" + name,
                                "-X",
                                "sasl.password=" + SECRET),
                        "a\n".getBytes(UTF_8))
                .succeeded();
        CommandResult.run(
                        new ProcessBuilder(
                                "python3-kafka",
                                "-c",
                                python,
                                overTls.bootstrap(),
                                authority.file().toString(),
                                mechanism,
                                name,
                                SECRET),
                        new byte[0])
                .succeeded();

        assertThat(admin.offsets(name).getFirst().end()).isEqualTo(2);
    }

    private AclBinding acl(AclOperation operation, AclPermissionType permission) {
        return new AclBinding(
                new ResourcePattern(ResourceType.TOPIC, name, PatternType.LITERAL),
                new AccessControlEntry("User:" + name, "*", operation, permission));
    }
}
