package io.keelmq.it.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Admin;
import io.keelmq.client.Compression;
import io.keelmq.client.Consumer;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.MessageHandler;
import io.keelmq.client.Permission;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.Receipt;
import io.keelmq.client.Retention;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.it.cluster.Hellos;
import io.keelmq.it.protocol.RawClient;
import io.keelmq.it.retention.ObjectServer;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Send;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Records this version's fixture. It runs only when named, as docs/compatibility.md shows. */
class FixtureRecorder {
    private static final List<Compression> COMPRESSION_BY_QUEUE =
            List.of(Compression.NONE, Compression.LZ4, Compression.ZSTD);

    private final Fixture fixture = new Fixture(Objects.requireNonNull(
            System.getProperty("keelmq.fixture"), "name the version, as in -Dkeelmq.fixture=v2"));

    @BeforeAll
    static void keepZooKeeperSmall() {
        // In KiB. ZooKeeper would pad each of its logs to 64 MiB.
        System.setProperty("zookeeper.preAllocSize", "16");
    }

    @Test
    void recordTheBucket(@TempDir Path stored) throws IOException {
        try (var _ = ObjectServer.lendCredentials();
                ObjectServer bucket = new ObjectServer()) {
            LocalCluster.Builder builder = Fixture.cluster(stored.resolve("cluster"));
            bucket.settings().forEach(builder::set);
            try (LocalCluster cluster = builder.start()) {
                cluster.client().admin().createTopic("orders", 3, Retention.forever());
                sendOrders(cluster.client(), 0, Fixture.ORDERS_PER_QUEUE);
                cluster.client().admin().purgeShard("s1");
                Path archive = cluster.directory(Fixture.BROKER).resolve("archive");
                await().atMost(Fixture.PATIENCE)
                        .untilAsserted(() -> assertThat(archive)
                                .isDirectoryContaining("glob:**.index")
                                .isDirectoryNotContaining("glob:**.batches"));
            }
            bucket.saveTo(stored.resolve("objects"));
        }
        Fixture.pack(stored, fixture.bucketZip());
    }

    @Test
    void recordTheCluster(@TempDir Path stored, @TempDir Path restored, @TempDir Path replayed) throws Exception {
        try (LocalCluster cluster =
                Fixture.cluster(stored).set("store.retention-size", "2MiB").start()) {
            storeWhatExpires(cluster);
            sendOrders(cluster.client(), 0, Fixture.ORDERS_PER_QUEUE / 2);
            deleteATopicAndAGroup(cluster.client());
            new Format2Data(cluster).storeTheArchivedPart();
        }
        long storedPosition;
        try (LocalCluster cluster = Fixture.cluster(stored).start()) {
            Format2Data format2 = new Format2Data(cluster);
            format2.storeTheLoggedPart();
            fillASegment(cluster.client());
            fillASegment(cluster.client());
            sendOrders(cluster.client(), Fixture.ORDERS_PER_QUEUE / 2, Fixture.ORDERS_PER_QUEUE);
            cluster.client().admin().expandTopic("orders", 4);
            sendAs(cluster, Fixture.LATE_PRODUCER, 0, QueueId.of(Fixture.ORDERS_TOPIC, 3));
            formGroups(cluster.client());
            addUsers(cluster.client().admin());
            format2.finish();
            storedPosition = format2.logStart();
        }
        try (Stream<Path> index = Files.list(stored.resolve(Fixture.BROKER).resolve("consumequeue"))) {
            assertThat(index.map(Path::toString)).anyMatch(name -> name.endsWith(".index"));
        }
        assertThat(stored.resolve(Fixture.BROKER).resolve("keys")).isNotEmptyDirectory();
        Fixture.pack(stored, fixture.clusterZip());

        fixture.unpack(restored, true);
        try (LocalCluster cluster = Fixture.cluster(restored).start();
                Conversation conversation = new Conversation(cluster)) {
            new Script(conversation, storedPosition).run();
            conversation.save(fixture.conversation());
        }
        // A recording that depends on chance must not be kept.
        new ConversationTest().aReleasedClientGetsTheAnswersThatItGotThen(fixture, replayed);
    }

    private static void storeWhatExpires(LocalCluster cluster) throws IOException {
        KeelClient keel = cluster.client();
        keel.admin().createTopic("expired", 1);
        keel.admin().createTopic("ballast", 1);
        keel.admin().createTopic("orders", 3);
        sendAs(cluster, Fixture.EARLY_PRODUCER, 0, QueueId.of(Fixture.EXPIRED_TOPIC, 0));
        sendAs(cluster, Fixture.EARLY_PRODUCER, 1, QueueId.of(Fixture.EXPIRED_TOPIC, 0));
        commit(keel.consumer("early").subscribe("expired"), Map.of(new TopicQueue("expired", 0), 1L));
        await().atMost(Fixture.PATIENCE).until(() -> {
            fillASegment(keel);
            return keel.admin().offsets("expired").getFirst().earliest() == 2;
        });
    }

    private static void deleteATopicAndAGroup(KeelClient keel) {
        keel.admin().createTopic("deleted", 1);
        try (Producer producer = keel.producer().build()) {
            producer.send(Message.to("deleted").body("gone").build()).join();
        }
        commit(keel.consumer("deleted").subscribe("deleted"), Map.of(new TopicQueue("deleted", 0), 1L));
        keel.admin().deleteGroup("deleted");
        keel.admin().deleteTopic("deleted");
    }

    private static void formGroups(KeelClient keel) {
        commit(
                keel.consumer("billing").subscribe("orders").tags("paid"),
                Map.of(new TopicQueue("orders", 0), 7L, new TopicQueue("orders", 2), 13L));
        keel.consumer("latecomers")
                .subscribePrefix("ord")
                .startFrom(Start.latest())
                .startPolling()
                .close();
        MessageHandler choosy = message -> {
            if (message.queue() == 1 && message.offset() == 4) {
                throw new IOException("no such account");
            }
        };
        try (Consumer _ =
                keel.consumer("shipping").subscribe("orders").maxAttempts(1).start(choosy)) {
            await().atMost(Fixture.PATIENCE)
                    .until(() -> keel.admin().describeGroup("shipping").queues().stream()
                            .allMatch(queue -> queue.lagMessages() == 0));
        }
    }

    private static void addUsers(Admin admin) {
        admin.createUser(Fixture.USER, Fixture.USER_SECRET);
        admin.grant(Fixture.USER, Permission.topics(Permission.Action.PRODUCE, "orders*"));
        admin.grant(Fixture.USER, Permission.topics(Permission.Action.CONSUME, ""));
        admin.grant(Fixture.USER, Permission.groups(Permission.Action.CONSUME, "shop."));
        admin.setQuota(Fixture.USER, 50_000_000, 60_000_000);
        admin.createUser("operator", null);
        admin.grant("operator", Permission.cluster());
    }

    private static void sendOrders(KeelClient keel, int fromOffset, int toOffset) {
        for (int queue = 0; queue < COMPRESSION_BY_QUEUE.size(); queue++) {
            try (Producer producer =
                    keel.producer().compression(COMPRESSION_BY_QUEUE.get(queue)).build()) {
                List<CompletableFuture<Receipt>> sends = new ArrayList<>();
                for (int offset = fromOffset; offset < toOffset; offset++) {
                    sends.add(producer.send(Fixture.order(queue, offset)));
                }
                sends.forEach(CompletableFuture::join);
            }
        }
    }

    private static void fillASegment(KeelClient keel) {
        try (Producer producer = keel.producer().build()) {
            for (int i = 0; i < 11; i++) {
                producer.send(Message.to("ballast").body(Fixture.BALLAST).build())
                        .join();
            }
        }
    }

    private static void commit(Consumer.Builder group, Map<TopicQueue, Long> offsets) {
        try (PollingConsumer member = group.startPolling()) {
            member.commit(offsets);
        }
    }

    /** The SDK would pick the producer's id itself. */
    private static void sendAs(LocalCluster cluster, long producerId, long sequence, long queueId) throws IOException {
        Request.Builder send = Request.newBuilder()
                .setSend(Send.newBuilder()
                        .setProducerId(producerId)
                        .setSequence(sequence)
                        .setCatalogVersion(Long.MAX_VALUE));
        try (RawClient client = new RawClient(cluster.broker(Fixture.BROKER).address())) {
            client.hello(Hellos.loggingInAs("admin", Fixture.CLUSTER_SECRET));
            await().atMost(Fixture.PATIENCE)
                    .until(() -> client.call(send, Fixture.batch(queueId, "numbered"))
                            .hasStored());
        }
    }
}
