package io.keelmq.nameserver;

import static io.keelmq.nameserver.ControlPlane.await;
import static io.keelmq.nameserver.ControlPlane.problemOf;
import static io.keelmq.nameserver.ControlPlane.spec;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.ClientServiceGrpc;
import io.keelmq.proto.control.CreateTopicsRequest;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.RouteUpdate;
import io.keelmq.proto.control.TopicList;
import io.keelmq.proto.control.TopicName;
import io.keelmq.proto.control.WatchRequest;
import io.keelmq.proto.wire.Limits;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CatalogTest {
    private ControlPlane plane;
    private Nameserver server;

    @BeforeEach
    void start(@TempDir Path dir) throws IOException {
        plane = new ControlPlane(dir);
        server = plane.nameserver();
    }

    @AfterEach
    void stop() throws Exception {
        plane.close();
    }

    @Test
    void spreadsLargeTopicsAsRangesAndSmallOnesEvenly() {
        List<ScriptedBroker> brokers = Stream.of("a", "b", "c")
                .map(shard -> plane.broker(server, shard, shard + "1"))
                .toList();

        Topic large = plane.createTopic(server, "large", 1_000_000);
        plane.createTopics(server, "small-", 302);

        assertThat(large.getPlacementsList())
                .extracting(Placement::getFirstQueue)
                .containsExactly(0, 333_334, 666_667);
        await().until(() -> brokers.stream().allMatch(broker -> broker.catalog.version == 2));
        assertThat(brokers).extracting(broker -> broker.catalog.countPlaced()).containsExactly(101L, 102L, 102L);
    }

    @Test
    void aBrokerCanTellAnotherShardsTopicFromADeletedOne() {
        plane.broker(server, "a", "a1");
        Topic elsewhere = plane.createTopic(server, "elsewhere", 1);
        plane.createTopic(server, "deleted", 1);
        delete("deleted");

        ScriptedBroker newcomer = plane.broker(server, "b", "b1");

        assertThat(newcomer.catalog.topics.values())
                .containsExactly(Topic.newBuilder().setId(elsewhere.getId()).build());
        delete("elsewhere");
        await().until(() -> newcomer.catalog.topics.isEmpty());
    }

    @Test
    void creationIsAllOrNothingAndMayBeRepeated() {
        plane.broker(server, "a", "a1");
        CreateTopicsRequest request = CreateTopicsRequest.newBuilder()
                .addTopics(spec("x", 1))
                .addTopics(spec("y", 2))
                .setRequestId(7)
                .build();

        TopicList created = plane.admin(server).createTopics(request);

        assertThat(plane.admin(server).createTopics(request)).isEqualTo(created);
        CreateTopicsRequest other =
                request.toBuilder().setRequestId(8).setTopics(0, spec("z", 1)).build();
        assertThat(problemOf(() -> plane.admin(server).createTopics(other)).getCode())
                .isEqualTo(ProblemCode.TOPIC_EXISTS);
        assertThat(list("")).isEqualTo(created.getTopicsList());
    }

    @Test
    void refusesWhatItCannotCreateAndSaysWhy() {
        Problem noShard = problemOf(() -> plane.createTopic(server, "orders", 1));
        assertThat(noShard.getRetriable()).isTrue();
        assertThat(noShard.getMessage()).contains("start a broker");

        plane.broker(server, "a", "a1");
        assertThat(problemOf(() -> plane.createTopic(server, "../x\n", 1)).getMessage())
                .contains("cannot name a topic")
                .doesNotContain("\n");
        for (int queues : new int[] {0, -1, 1_000_001}) {
            assertThat(problemOf(() -> plane.createTopic(server, "t", queues)).getCode())
                    .isEqualTo(ProblemCode.BAD_REQUEST);
        }
        assertThat(problemOf(() -> delete("absent")).getCode()).isEqualTo(ProblemCode.UNKNOWN_TOPIC);
    }

    @Test
    void expansionKeepsOldQueuesWhereTheyAre() {
        plane.broker(server, "a", "a1");
        Topic before = plane.createTopic(server, "orders", 4);
        ScriptedBroker newcomer = plane.broker(server, "b", "b1");

        Topic after = plane.admin(server).expandTopic(spec("orders", 9));

        assertThat(after.getPlacementsList()).startsWith(before.getPlacements(0));
        assertThat(after.getPlacementsList()).extracting(Placement::getCount).containsExactly(4, 2, 3);
        assertThat(after.getEarlierQueueCountsList()).containsExactly(4);
        assertThat(plane.admin(server).expandTopic(spec("orders", 9))).isEqualTo(after);
        assertThat(problemOf(() -> plane.admin(server).expandTopic(spec("orders", 8)))
                        .getMessage())
                .contains("cannot shrink");
        await().until(() -> newcomer.catalog.topics.containsValue(after));
    }

    @Test
    void idsAndVersionsNeverGoBackAcrossARestart() throws IOException {
        ScriptedBroker broker = plane.broker(server, "a", "a1");
        Topic first = plane.createTopic(server, "orders", 1);
        delete("orders");
        await().until(() -> broker.catalog.version == 2);
        assertThat(broker.catalog.topics).isEmpty();

        restart();
        Topic second = plane.createTopic(server, "orders", 1);

        assertThat(second.getId()).isGreaterThan(first.getId());
        assertThat(second.getPlacements(0).getSinceVersion()).isEqualTo(3);
    }

    @Test
    void aTopicThatOutgrowsItsBucketIsStillThereAfterARestart() throws IOException {
        plane.broker(server, "s".repeat(200), "a1");
        plane.createTopics(server, "t", 300);
        for (int queues = 2; queues < 20; queues++) {
            plane.admin(server).expandTopic(spec("t0", queues));
        }
        List<Topic> before = list("");

        restart();

        assertThat(list("")).hasSize(300).isEqualTo(before);
    }

    @Test
    @Tag("slow")
    void aHundredThousandTopicsAreStoredLoadedListedAndPushedInPages() throws IOException {
        ScriptedBroker broker = plane.broker(server, "a", "a1");
        plane.createTopics(server, "tenant-with-a-rather-long-name-", 100_000);

        restart();
        broker.attach(server);

        assertThat(broker.catalog.topics.size()).isEqualTo(100_000);
        assertThat(broker.catalog.largestPage).isLessThanOrEqualTo(Limits.PAGE_SIZE);
        assertThat(list("").size()).isEqualTo(100_000);
        assertThat(list("tenant-with-a-rather-long-name-7").size()).isEqualTo(11_111);
    }

    @Test
    void aWatchIsSentWhatItAskedForAndNothingElse() {
        plane.broker(server, "a", "a1");
        plane.createTopics(server, "logs.", 2_500);
        plane.createTopic(server, "other", 1);
        CatalogCopy copy = new CatalogCopy();
        AtomicLong answered = new AtomicLong();
        Peer<WatchRequest, RouteUpdate> watch =
                new Peer<>(ClientServiceGrpc.newStub(plane.channel(server))::watch, update -> {
                    copy.apply(update.getCatalog());
                    answered.accumulateAndGet(update.getAnsweredId(), Math::max);
                });

        watch.send(WatchRequest.newBuilder()
                .setId(1)
                .addTopics("orders")
                .addPrefixes("logs.")
                .build());
        await().until(() -> answered.get() == 1);
        assertThat(copy.topics.size()).isEqualTo(2_500);
        assertThat(copy.version).isEqualTo(4);

        plane.createTopic(server, "unwatched", 1);
        plane.createTopic(server, "orders", 1);
        plane.createTopic(server, "logs.new", 1);
        delete("logs.0");
        await().until(() -> copy.version == 8);
        assertThat(copy.names()).hasSize(2_501).contains("orders", "logs.new").doesNotContain("logs.0", "unwatched");
    }

    private void restart() throws IOException {
        server.close();
        server = plane.nameserver();
        await().until(server::isActive);
    }

    private void delete(String name) {
        plane.admin(server).deleteTopic(TopicName.newBuilder().setName(name).build());
    }

    private List<Topic> list(String prefix) {
        List<Topic> topics = new ArrayList<>();
        TopicList page;
        do {
            String after = topics.isEmpty() ? "" : topics.getLast().getName();
            page = plane.admin(server)
                    .listTopics(ListRequest.newBuilder()
                            .setPrefix(prefix)
                            .setAfter(after)
                            .build());
            topics.addAll(page.getTopicsList());
        } while (page.getMore());
        return topics;
    }
}
