package io.keelmq.it.security;

import static io.keelmq.client.Permission.Action.ADMINISTER;
import static io.keelmq.client.Permission.Action.CONSUME;
import static io.keelmq.client.Permission.Action.PRODUCE;
import static io.keelmq.client.Permission.groups;
import static io.keelmq.client.Permission.topics;
import static io.keelmq.it.security.SecuredCluster.SECRET;
import static io.keelmq.it.security.SecuredCluster.USER;
import static io.keelmq.it.security.SecuredCluster.next;
import static io.keelmq.it.security.SecuredCluster.reader;
import static io.keelmq.it.security.SecuredCluster.send;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.keelmq.broker.Broker;
import io.keelmq.client.Admin;
import io.keelmq.client.KeelClient;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Permission;
import io.keelmq.client.PermissionDeniedException;
import io.keelmq.client.Reader;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.Start;
import io.keelmq.client.Transaction;
import io.keelmq.client.TransactionAbortedException;
import io.keelmq.it.cluster.Hellos;
import io.keelmq.it.protocol.RawClient;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.Claim;
import io.keelmq.proto.data.Commit;
import io.keelmq.proto.data.Credit;
import io.keelmq.proto.data.FetchCommitted;
import io.keelmq.proto.data.FindKey;
import io.keelmq.proto.data.FindOffsets;
import io.keelmq.proto.data.ForgetGroup;
import io.keelmq.proto.data.MeasureLag;
import io.keelmq.proto.data.QueuesStopped;
import io.keelmq.proto.data.ReportDamage;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.data.Send;
import io.keelmq.proto.data.Stored;
import io.keelmq.proto.data.Subscribe;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.SoftAssertions;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every operation against every role: through the SDK, and as a client that skips the nameserver would ask. */
class PermissionMatrixTest {
    private static final long QUEUE = QueueId.of(1, 0);
    private static final long GROUP_ID = 1;
    private static SecuredCluster cluster;

    enum Role {
        NOBODY(),
        OUTSIDER(
                topics(PRODUCE, "other"),
                topics(CONSUME, "other"),
                topics(ADMINISTER, "other"),
                groups(CONSUME, "other"),
                groups(ADMINISTER, "other")),
        PRODUCER(topics(PRODUCE, "shop.")),
        READER(topics(CONSUME, "shop.")),
        GROUP_WITHOUT_TOPIC(groups(CONSUME, "bill*")),
        CONSUMER(topics(CONSUME, "shop."), groups(CONSUME, "bill*")),
        TOPIC_ADMIN(topics(ADMINISTER, "shop.")),
        GROUP_ADMIN(groups(ADMINISTER, "bill*"), topics(PRODUCE, "shop.")),
        CLUSTER_ADMIN(Permission.cluster());

        @SuppressWarnings("ImmutableEnumChecker")
        final List<Permission> permissions;

        Role(Permission... permissions) {
            this.permissions = List.of(permissions);
        }
    }

    private static final Role[] SEE_TOPIC = {
        Role.PRODUCER, Role.READER, Role.CONSUMER, Role.TOPIC_ADMIN, Role.GROUP_ADMIN
    };
    private static final Role[] SEE_GROUP = {Role.GROUP_WITHOUT_TOPIC, Role.CONSUMER, Role.GROUP_ADMIN};

    private final SoftAssertions softly = new SoftAssertions();
    private Role role;

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        cluster = new SecuredCluster(directory);
        cluster.admin.createTopic("shop.orders", 1);
        send(cluster.servers.client().producer().build(), "shop.orders");
        cluster.servers
                .client()
                .producer()
                .build()
                .send(Message.to("shop.orders")
                        .body("later")
                        .deliverAfter(Duration.ofDays(1))
                        .build())
                .join();
        join(cluster.servers.client(), "billing");
    }

    @AfterAll
    static void stop() throws IOException {
        cluster.close();
    }

    @ParameterizedTest
    @EnumSource
    @Tag("slow")
    void aRoleMayDoWhatItsPermissionsSayAndNothingElse(Role tested) throws IOException {
        role = tested;
        cluster.allowOnly(role.permissions);
        try (KeelClient keel = cluster.connect()) {
            useMessages(keel);
            administerTopics(keel.admin());
            administerGroups(keel.admin());
            administerTheCluster(keel.admin());
        }
        askDirectly(cluster.master(), true);
        askDirectly(cluster.slave(), false);
        softly.assertAll();
    }

    private void useMessages(KeelClient keel) {
        check("produce", () -> send(keel.producer().build(), "shop.orders"), Role.PRODUCER, Role.GROUP_ADMIN);
        for (ReplicaPolicy policy : ReplicaPolicy.values()) {
            check(
                    "read with " + policy,
                    () -> {
                        try (Reader reader = reader(keel, "shop.orders", policy)) {
                            next(reader);
                        }
                    },
                    Role.READER,
                    Role.CONSUMER);
        }
        check(
                "produce in a transaction",
                () -> {
                    try (Transaction transaction = keel.producer().build().beginTransaction()) {
                        transaction.send(Message.to("shop.orders").build());
                        transaction.commit();
                    } catch (TransactionAbortedException aborted) {
                        throw (KeelException) aborted.getCause();
                    }
                },
                Role.PRODUCER,
                Role.GROUP_ADMIN);
        check("list scheduled messages", () -> keel.schedules().list("shop.orders", 1), SEE_TOPIC);
        check(
                "cancel",
                () -> keel.schedules().cancel("shop.orders", "none"),
                Role.PRODUCER,
                Role.GROUP_ADMIN,
                Role.TOPIC_ADMIN);
        check(
                "see a scheduled message's body",
                () -> {
                    if (keel.schedules().list("shop.orders", 1).getFirst().bodyStart().length == 0) {
                        throw new PermissionDeniedException("the body is left out");
                    }
                },
                Role.READER,
                Role.CONSUMER);
        check("join", () -> join(keel, "billing"), Role.CONSUMER);
        check(
                "join by a wider prefix",
                () -> keel.consumer("bill-all")
                        .subscribePrefix("sho")
                        .start(_ -> {})
                        .close());
        check(
                "find by key",
                () -> keel.admin().findByKey("shop.orders", new byte[1], Instant.EPOCH, Instant.MAX, 1),
                Role.READER,
                Role.CONSUMER);
        check(
                "get a message",
                () -> keel.admin().getMessage("shop.orders", 0, 0).orElseThrow(),
                Role.READER,
                Role.CONSUMER);
    }

    private void administerTopics(Admin admin) {
        String topic = "shop." + role;
        check("create", () -> admin.createTopic(topic, 1), Role.TOPIC_ADMIN);
        check("expand", () -> admin.expandTopic(topic, 2), Role.TOPIC_ADMIN);
        check("turn the key index off", () -> admin.setKeyIndex(topic, false), Role.TOPIC_ADMIN);
        check("delete", () -> admin.deleteTopic(topic), Role.TOPIC_ADMIN);
        check("describe", () -> admin.describeTopic("shop.orders"), SEE_TOPIC);
        check("offsets", () -> admin.offsets("shop.orders"), SEE_TOPIC);
        softly.assertThat(admin.listTopics()).as("topics listed").hasSize(isAmong(SEE_TOPIC) ? 1 : 0);
    }

    private void administerGroups(Admin admin) {
        softly.assertThat(admin.listGroups().isEmpty()).as("no group listed").isEqualTo(!isAmong(SEE_GROUP));
        check("describe a group", () -> admin.describeGroup("billing"), SEE_GROUP);
        check("preview a reset", () -> admin.previewReset("billing", null, Start.earliest()), SEE_GROUP);
        check("list dead letters", () -> admin.deadLetters("billing", 1), SEE_GROUP);
        check("reset", () -> admin.resetGroup("billing", null, Start.earliest()), Role.GROUP_ADMIN);
        join(cluster.servers.client(), "bill-doomed");
        join(cluster.servers.client(), "bill-dropping");
        check("drop a topic", () -> admin.deleteGroupTopic("bill-dropping", "shop.orders"), Role.GROUP_ADMIN);
        check("discard dead letters", () -> admin.discard("billing", 1), Role.GROUP_ADMIN);
        check("delete a group", () -> admin.deleteGroup("bill-doomed"), Role.GROUP_ADMIN);
    }

    private void administerTheCluster(Admin admin) {
        check("status", admin::clusterStatus, Role.values());
        check("create a user", () -> admin.createUser("bob", null));
        softly.assertThat(admin.listUsers()).as("users listed").hasSize(isAmong() ? 2 : 1);
        check("grant", () -> admin.grant("bob", Permission.cluster()));
        check("revoke", () -> admin.revoke("bob", Permission.cluster()));
        check("set a quota", () -> admin.setQuota("bob", 1, 1));
        check("change a secret", () -> admin.changeSecret("bob", "the-secret-of-bob"));
        check("delete a user", () -> admin.deleteUser("bob"));
        check("list the shards", admin::listShards, Role.values());
        check("cordon", () -> admin.cordonShard("s1"));
        check("uncordon", () -> admin.uncordonShard("s1"));
        check("remove a shard", () -> {
            if (catchThrowable(() -> admin.removeShard("s1")) instanceof PermissionDeniedException denied) {
                throw denied;
            }
        });
        check("forget a broker", () -> admin.forgetBroker("s1", "gone"));
        // The shard has a master, so who gets past the permission is told that.
        check("force an election", () -> {
            if (catchThrowable(() -> admin.forceElection("s1", "s1-b")) instanceof PermissionDeniedException denied) {
                throw denied;
            }
        });
        check("hand over", () -> {
            admin.handOver("s1", null);
            cluster.servers.awaitInSync();
        });
    }

    /** A slave may answer that it is not the master, but only to those whom the master would serve. */
    private void askDirectly(Broker broker, boolean master) throws IOException {
        try (RawClient raw = new RawClient(broker.address())) {
            softly.assertThat(raw.hello(Hellos.loggingInAs(USER, SECRET)).hasWelcome())
                    .isTrue();
            Commit commit = Commit.newBuilder()
                    .setGroupId(GROUP_ID)
                    .addQueues(QUEUE)
                    .addOffsets(0)
                    .addTokens(0)
                    .build();
            ask(raw, request().setFindOffsets(FindOffsets.newBuilder().addQueues(QUEUE)), SEE_TOPIC);
            ask(
                    raw,
                    request()
                            .setMeasureLag(
                                    MeasureLag.newBuilder().addQueues(QUEUE).addOffsets(0)),
                    SEE_TOPIC);
            ask(
                    raw,
                    request()
                            .setReportDamage(
                                    ReportDamage.newBuilder().addQueues(QUEUE).addOffsets(0)),
                    Role.READER,
                    Role.CONSUMER);
            ask(raw, request().setClaim(Claim.newBuilder().setGroupId(GROUP_ID).addQueues(QUEUE)), Role.CONSUMER);
            ask(raw, request().setFindKey(FindKey.newBuilder().setTopicId(1).setMax(1)), Role.READER, Role.CONSUMER);
            ask(raw, request().setCommit(commit), Role.CONSUMER);
            ask(raw, request().setCommit(commit.toBuilder().setReset(true)), Role.GROUP_ADMIN);
            ask(
                    raw,
                    request()
                            .setFetchCommitted(FetchCommitted.newBuilder()
                                    .setGroupId(GROUP_ID)
                                    .addQueues(QUEUE)),
                    Role.CONSUMER,
                    Role.GROUP_ADMIN);
            ask(raw, request().setForgetGroup(ForgetGroup.newBuilder().setGroupId(GROUP_ID)), Role.GROUP_ADMIN);
            if (master) {
                Stored stored = raw.call(
                                request()
                                        .setSend(Send.newBuilder()
                                                .setProducerId(role.name().hashCode())),
                                batch())
                        .getStored();
                softly.assertThat(stored.getBaseOffsetsCount())
                        .as("batches stored")
                        .isEqualTo(isAmong(Role.PRODUCER, Role.GROUP_ADMIN) ? 1 : 0);
            }
            subscribe(raw, master ? Subscribe.Mode.MASTER_ONLY : Subscribe.Mode.SLAVE_ONLY);
        }
    }

    private void subscribe(RawClient raw, Subscribe.Mode mode) throws IOException {
        raw.call(request().setCredit(Credit.newBuilder().setBytes(1)));
        raw.call(request()
                .setSubscribe(
                        Subscribe.newBuilder().setMode(mode).addQueues(QUEUE).addOffsets(0)));
        Response push = raw.exchange(new byte[0]);
        if (isAmong(Role.READER, Role.CONSUMER)) {
            softly.assertThat(push.hasDelivery()).as("a delivery with %s", mode).isTrue();
        } else {
            softly.assertThat(push.getQueuesStopped().getReason())
                    .as("%s", mode)
                    .isEqualTo(QueuesStopped.Reason.DENIED);
        }
    }

    private void ask(RawClient raw, Request.Builder request, Role... allowed) throws IOException {
        Response response = raw.call(request);
        softly.assertThat(response.getProblem().getCode() == ProblemCode.PERMISSION_DENIED)
                .as("%s is denied: %s", request.getKindCase(), response)
                .isEqualTo(!isAmong(allowed));
    }

    private void check(String operation, ThrowingCallable attempt, Role... allowed) {
        Throwable failure = catchThrowable(attempt);
        if (isAmong(allowed)) {
            softly.assertThat(failure).as(operation).isNull();
        } else {
            softly.assertThat(failure).as(operation).isInstanceOf(PermissionDeniedException.class);
        }
    }

    private boolean isAmong(Role... allowed) {
        return role == Role.CLUSTER_ADMIN || List.of(allowed).contains(role);
    }

    private static Request.Builder request() {
        return Request.newBuilder();
    }

    private static void join(KeelClient keel, String group) {
        keel.consumer(group)
                .subscribe("shop.orders")
                .startFrom(Start.earliest())
                .start(_ -> {})
                .close();
    }

    private static byte[] batch() {
        BatchWriter writer = new BatchWriter();
        writer.begin(QUEUE);
        writer.append(0, null, null, Map.of(), new byte[] {1});
        ByteBuffer record = writer.finish(Codec.NONE);
        byte[] bytes = new byte[record.remaining()];
        record.get(bytes);
        return bytes;
    }
}
