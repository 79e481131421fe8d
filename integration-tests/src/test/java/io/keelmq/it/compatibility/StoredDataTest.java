package io.keelmq.it.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import io.keelmq.broker.core.BrokerCore;
import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Admin;
import io.keelmq.client.ClusterStatus;
import io.keelmq.client.DeadLetter;
import io.keelmq.client.GapPolicy;
import io.keelmq.client.GroupInfo;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Permission;
import io.keelmq.client.PermissionDeniedException;
import io.keelmq.client.Producer;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Retention;
import io.keelmq.client.Start;
import io.keelmq.client.TopicInfo;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UserInfo;
import io.keelmq.it.cli.Shell;
import io.keelmq.it.retention.ObjectServer;
import io.keelmq.it.tools.NeedsTools;
import io.keelmq.store.EpochStart;
import io.keelmq.store.Store;
import io.keelmq.store.StoreConfig;
import io.keelmq.store.StoreListener;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Opens what {@link FixtureRecorder} left behind in each release. */
@Tag("slow")
class StoredDataTest {
    @TempDir
    Path directory;

    static Stream<Arguments> withAndWithoutTheIndex() throws IOException {
        return Fixture.all().stream()
                .flatMap(fixture -> Stream.of(Arguments.of(fixture, true), Arguments.of(fixture, false)));
    }

    @ParameterizedTest
    @MethodSource("withAndWithoutTheIndex")
    void theStoreRecoversItsState(Fixture fixture, boolean withIndex) throws IOException {
        fixture.unpack(directory, withIndex);
        Path disk = directory.resolve(Fixture.BROKER);
        BrokerCore.Machines state = new BrokerCore.Machines();
        Trouble trouble = new Trouble();
        try (Store store =
                Store.open(StoreConfig.builder(disk).segmentBytes(1 << 20).build(), state.all, trouble)) {
            assertThat(store.stoppedCleanly()).isTrue();
            assertThat(store.startPosition())
                    .as("a start that only a checkpoint allows")
                    .isPositive();
            assertThat(store.hasCompleteState()).isTrue();
            assertThat(store.stats().segments()).isGreaterThan(2);
            assertThat(store.epochs()).extracting(EpochStart::epoch).containsExactly(1, 2);
            if (fixture.hasFormat2()) {
                Format2Checks.checkState(store, state);
            }
            assertThat(store.topicIds()).contains(Fixture.EXPIRED_TOPIC).doesNotContain(Fixture.DELETED_TOPIC);
            assertThat(state.producers.nextSequence(Fixture.EARLY_PRODUCER)).isEqualTo(2);
            assertThat(state.producers.nextSequence(Fixture.LATE_PRODUCER)).isOne();
        }
        assertThat(trouble.reports).isEmpty();
        Shell.runAsGiven("store verify --dir " + disk, new byte[0]).succeeded();
    }

    @ParameterizedTest
    @MethodSource("withAndWithoutTheIndex")
    void theClusterServesAllThatItHeldAndGoesOn(Fixture fixture, boolean withIndex) throws Exception {
        fixture.unpack(directory, withIndex);
        try (LocalCluster cluster = Fixture.cluster(directory).start();
                KeelClient shop = KeelClient.builder(cluster.nameserverAddress())
                        .connectTimeout(Fixture.PATIENCE)
                        .credentials(Fixture.USER, Fixture.USER_SECRET)
                        .connect()) {
            Admin admin = cluster.client().admin();
            checkTopics(admin);
            checkGroups(admin);
            checkUsers(admin);
            checkMessages(shop);
            if (fixture.hasFormat2()) {
                new Format2Checks(cluster).checkAndSettle();
            }

            assertThat(admin.clusterStatus().shards())
                    .extracting(ClusterStatus.Shard::name, ClusterStatus.Shard::epoch, ClusterStatus.Shard::inSync)
                    .containsExactly(tuple("s1", 3, List.of(Fixture.BROKER)));
            Producer producer = shop.producer().build();
            assertThat(producer.send(Fixture.order(0, 0)).join().offset()).isEqualTo(Fixture.ORDERS_PER_QUEUE);
            assertThatThrownBy(producer.send(Message.to("expired").build())::join)
                    .hasCauseInstanceOf(PermissionDeniedException.class);
            admin.createTopic("deleted", 1);
            assertThat(admin.offsets("deleted").getFirst().end()).isZero();
        }
    }

    @ParameterizedTest
    @MethodSource("withAndWithoutTheIndex")
    void itsTopicsCanBeArchivedAndCompacted(Fixture fixture, boolean withIndex) throws IOException {
        fixture.unpack(directory, withIndex);
        try (LocalCluster cluster = Fixture.cluster(directory).start()) {
            Admin admin = cluster.client().admin();
            // The archive would wait for an open one.
            admin.listTransactions().forEach(open -> admin.abortTransaction(open.id()));
            long end = admin.clusterStatus()
                    .shards()
                    .getFirst()
                    .brokers()
                    .getFirst()
                    .logEnd();
            admin.setRetention("ballast", Retention.DEFAULT.withCompaction());
            await().atMost(Fixture.PATIENCE)
                    .ignoreExceptionsInstanceOf(KeelException.class)
                    .untilAsserted(() -> admin.purgeShard("s1"));
            await().atMost(Fixture.PATIENCE)
                    .until(() -> admin.clusterStatus()
                                    .shards()
                                    .getFirst()
                                    .brokers()
                                    .getFirst()
                                    .logStart()
                            >= end);
            checkGroups(admin);
            checkMessages(cluster.client());

            try (Producer producer = cluster.client().producer().build()) {
                List.of("old", "new")
                        .forEach(body -> producer.send(Message.to("ballast")
                                        .key("k")
                                        .body(body)
                                        .build())
                                .join());
            }
            admin.purgeShard("s1");
            assertThat(readAll(cluster.client().reader().subscribe("ballast").startFrom(Start.earliest())))
                    .filteredOn(message -> message.key() != null)
                    .map(ReceivedMessage::bodyText)
                    .containsExactly("new");
        }
        Shell.runAsGiven("store verify --dir " + directory.resolve(Fixture.BROKER), new byte[0])
                .succeeded();
    }

    static Stream<Fixture> withABucket() throws IOException {
        return Fixture.all().stream().filter(Fixture::hasFormat2);
    }

    @ParameterizedTest
    @MethodSource("withABucket")
    @NeedsTools("weed")
    void messagesInABucketAreRead(Fixture fixture) throws IOException {
        Fixture.unpack(fixture.bucketZip(), directory, true);
        try (var _ = ObjectServer.lendCredentials();
                ObjectServer bucket = new ObjectServer()) {
            bucket.loadFrom(directory.resolve("objects"));
            LocalCluster.Builder builder = Fixture.cluster(directory.resolve("cluster"));
            bucket.settings().forEach(builder::set);
            try (LocalCluster cluster = builder.start()) {
                checkOrders(cluster.client());
                assertThat(cluster.broker(Fixture.BROKER)
                                .metrics()
                                .get("keelmq.archive.remote.bytes")
                                .gauge()
                                .value())
                        .isPositive();
            }
        }
    }

    private static void checkTopics(Admin admin) {
        assertThat(admin.listTopics())
                .filteredOn(topic -> !topic.name().contains(Format2Data.PREFIX))
                .extracting(TopicInfo::name, TopicInfo::queues)
                .containsExactly(
                        tuple("ballast", 1), tuple("dlq.shipping", 1), tuple("expired", 1), tuple("orders", 4));
        assertThat(admin.offsets("expired"))
                .extracting(QueueOffsets::earliest, QueueOffsets::end)
                .containsExactly(tuple(2L, 2L));
    }

    private static void checkGroups(Admin admin) {
        assertThat(admin.listGroups())
                .filteredOn(group -> !group.name().contains(Format2Data.PREFIX))
                .extracting(GroupInfo::name, GroupInfo::prefixes, GroupInfo::tags)
                .containsExactly(
                        tuple("billing", List.of(), List.of("paid")),
                        tuple("early", List.of(), List.of()),
                        tuple("latecomers", List.of("ord"), List.of()),
                        tuple("shipping", List.of(), List.of()));
        assertThat(offsetsOf(admin, "early")).containsExactly(1L);
        assertThat(offsetsOf(admin, "billing")).containsExactly(7L, 0L, 13L, 0L);
        assertThat(offsetsOf(admin, "latecomers")).containsExactly(20L, 20L, 20L, 1L);
        assertThat(admin.deadLetters("shipping", 10))
                .extracting(DeadLetter::topic, DeadLetter::queue, DeadLetter::offset, DeadLetter::attempts)
                .containsExactly(tuple("orders", 1, 4L, 1));
    }

    private static void checkUsers(Admin admin) {
        List<UserInfo> users = admin.listUsers().stream()
                .filter(user -> !user.name().contains(Format2Data.PREFIX))
                .toList();
        assertThat(users)
                .extracting(UserInfo::name, UserInfo::certificate, UserInfo::produceQuota, UserInfo::consumeQuota)
                .containsExactly(tuple("operator", true, 0L, 0L), tuple(Fixture.USER, false, 50_000_000L, 60_000_000L));
        assertThat(users.getFirst().permissions()).containsExactly(Permission.cluster());
        assertThat(users.getLast().permissions())
                .containsExactlyInAnyOrder(
                        Permission.topics(Permission.Action.PRODUCE, "orders*"),
                        Permission.topics(Permission.Action.CONSUME, ""),
                        Permission.groups(Permission.Action.CONSUME, "shop."));
    }

    private static void checkOrders(KeelClient keel) {
        for (int queue = 0; queue < 3; queue++) {
            List<ReceivedMessage> orders = readAll(keel.reader().assign(new TopicQueue("orders", queue)));
            assertThat(orders).hasSize(Fixture.ORDERS_PER_QUEUE);
            for (int offset = 0; offset < orders.size(); offset++) {
                ReceivedMessage got = orders.get(offset);
                Message sent = Fixture.order(queue, offset);
                assertThat(got.offset()).isEqualTo(offset);
                assertThat(got.key()).isEqualTo(sent.key());
                assertThat(got.tag()).isEqualTo(sent.tag());
                assertThat(got.headers()).containsExactlyEntriesOf(sent.headers());
                assertThat(got.body()).isEqualTo(sent.body());
            }
        }
    }

    private static void checkMessages(KeelClient keel) {
        checkOrders(keel);
        List<ReceivedMessage> paid = readAll(keel.reader().subscribe("orders").tags("paid"));
        assertThat(paid).hasSize(3 * Fixture.ORDERS_PER_QUEUE / 2);
        // The second half was sent after a restart, and this is the first message of it.
        Instant secondRun =
                keel.admin().getMessage("orders", 0, 10).orElseThrow().timestamp();
        assertThat(readAll(keel.reader().assign(new TopicQueue("orders", 2)).startFrom(Start.at(secondRun))))
                .hasSize(Fixture.ORDERS_PER_QUEUE / 2);
        assertThat(readAll(keel.reader().subscribe("ballast")))
                .hasSizeGreaterThan(20)
                .allMatch(message -> message.bodyText().equals(Fixture.BALLAST));
    }

    private static List<Long> offsetsOf(Admin admin, String group) {
        return admin.describeGroup(group).queues().stream()
                .map(GroupStatus.Queue::offset)
                .toList();
    }

    static List<ReceivedMessage> readAll(Reader.Builder builder) {
        List<ReceivedMessage> messages = new ArrayList<>();
        try (Reader reader =
                builder.until(Start.latest()).gapPolicy(GapPolicy.STOP).build()) {
            await().atMost(Fixture.PATIENCE)
                    .pollInSameThread()
                    .pollInterval(Duration.ofMillis(1))
                    .until(() -> {
                        messages.addAll(reader.poll(Duration.ofMillis(100)));
                        return reader.isAtEnd();
                    });
        }
        return messages;
    }

    private static final class Trouble implements StoreListener {
        final List<Object> reports = new CopyOnWriteArrayList<>();

        @Override
        public void onFlushed() {}

        @Override
        public void onDamage(String fileAndPosition) {
            reports.add(fileAndPosition);
        }

        @Override
        public void onFatal(Throwable cause) {
            reports.add(cause);
        }
    }
}
