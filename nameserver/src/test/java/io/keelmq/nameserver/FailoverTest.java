package io.keelmq.nameserver;

import static io.keelmq.nameserver.ControlPlane.await;
import static io.keelmq.nameserver.ControlPlane.problemOf;
import static io.keelmq.nameserver.ControlPlane.spec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.ClientServiceGrpc;
import io.keelmq.proto.control.CreateTopicsRequest;
import io.keelmq.proto.control.DescribeClusterRequest;
import io.keelmq.proto.control.TopicList;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.wire.Handshake;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.zookeeper.ZooKeeper;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FailoverTest {
    private ControlPlane plane;

    @BeforeEach
    void start(@TempDir Path dir) throws IOException {
        plane = new ControlPlane(dir);
    }

    @AfterEach
    void stop() throws Exception {
        plane.close();
    }

    @Test
    void aStandbyNamesTheActiveNameserverAndTakesOverWithoutAnElection() throws IOException {
        Nameserver first = plane.nameserver();
        Nameserver second = plane.nameserver();
        ScriptedBroker master = plane.broker(first, "a", "a1");
        ScriptedBroker slave = plane.broker(first, "a", "a2");
        master.takeInSync(slave);
        ShardState before = slave.state;
        Problem refusal = problemOf(() -> plane.firstShard(second));
        assertThat(refusal.getCode()).isEqualTo(ProblemCode.NOT_ACTIVE);
        assertThat(refusal.getActiveAddress()).isEqualTo(first.address().toString());

        first.close();
        await().until(second::isActive);
        slave.attach(second);
        master.attach(second);

        assertThat(master.state).isEqualTo(before);
        assertThat(first.stopped()).isCompleted();
    }

    @Test
    @Tag("slow")
    void afterARestartOfZooKeeperANameserverIsReadyOnlyOnceItsBrokersAreBackOrOverdue() throws Exception {
        Nameserver first = plane.nameserver();
        ScriptedBroker master = plane.broker(first, "a", "a1");
        ScriptedBroker slave = plane.broker(first, "a", "a2");
        master.takeInSync(slave);
        first.close();
        plane.restartZooKeeper();

        Nameserver second = plane.nameserver();
        await().until(second::isActive);
        slave.attach(second);
        await().until(() -> isReady(second));

        assertThat(plane.firstShard(second).getMaster())
                .as("the master that never came back has been given up by now")
                .isEmpty();
    }

    private static boolean isReady(Nameserver server) throws Exception {
        try (HttpClient http = HttpClient.newHttpClient()) {
            HttpRequest probe = HttpRequest.newBuilder(URI.create("http://" + server.httpAddress() + "/health/ready"))
                    .build();
            return http.send(probe, HttpResponse.BodyHandlers.discarding()).statusCode() == 200;
        }
    }

    @Test
    @Tag("slow")
    void aNameserverCutOffFromZooKeeperStopsServingAndReturnsAsAStandby() throws IOException {
        ZooKeeperLink link = plane.own(new ZooKeeperLink(plane.zookeeper.address()));
        Nameserver first = plane.nameserver(Map.of("zookeeper", link.address(), "zookeeper.session-timeout", "3s"));
        Nameserver second = plane.nameserver();
        ScriptedBroker broker = plane.broker(first, "a", "a1");

        link.cut();

        assertThat(broker.stream.awaitProblem().getCode()).isEqualTo(ProblemCode.NOT_ACTIVE);
        await().until(second::isActive);
        assertThat(first.isActive()).isFalse();
        link.mend();
        await().until(() -> problemOf(() -> plane.createTopic(first, "t", 1))
                .getActiveAddress()
                .equals(second.address().toString()));
        second.close();
        await().until(first::isActive);
        assertThat(plane.createTopic(first, "t", 1).getId()).isEqualTo(1);
    }

    @Test
    void aWriteWhoseReplyIsLostIsReadBack() throws Exception {
        ZooKeeperLink link = plane.own(new ZooKeeperLink(plane.zookeeper.address()));
        Nameserver server = plane.nameserver(Map.of("zookeeper", link.address()));
        plane.broker(server, "a", "a1");
        CreateTopicsRequest request = CreateTopicsRequest.newBuilder()
                .addTopics(spec("t", 1))
                .setRequestId(1)
                .build();

        link.holdReplies();
        CompletableFuture<Problem> answer = CompletableFuture.supplyAsync(
                () -> problemOf(() -> plane.admin(server).createTopics(request)));
        awaitFirstTopicInZooKeeper();
        link.cut();
        link.passReplies();
        link.mend();

        assertThat(answer.get().getOutcomeUnknown()).isTrue();
        TopicList repeated =
                await().ignoreExceptions().until(() -> plane.admin(server).createTopics(request), list -> true);
        assertThat(repeated.getTopics(0).getId()).isEqualTo(1);
        assertThat(repeated.getTopics(0).getPlacements(0).getSinceVersion()).isEqualTo(1);
    }

    @Test
    @Tag("slow")
    void aSlowWriteExpiresNobodyAndHeartbeatsAreEchoedMeanwhile() throws Exception {
        ZooKeeperLink link = plane.own(new ZooKeeperLink(plane.zookeeper.address()));
        Nameserver server = plane.nameserver(Map.of("zookeeper", link.address()));
        ScriptedBroker master = plane.broker(server, "a", "a1");
        ScriptedBroker slave = plane.broker(server, "a", "a2");
        master.takeInSync(slave);

        link.holdReplies();
        CompletableFuture<Topic> created = CompletableFuture.supplyAsync(() -> plane.createTopic(server, "t", 1));
        awaitFirstTopicInZooKeeper();
        master.silent = true;
        int echoes = slave.echoes.get();
        // At 100 ms each, these outlast the heartbeat timeout.
        await().until(() -> slave.echoes.get() > echoes + 35);
        link.passReplies();
        created.get();
        await().until(() -> slave.echoes.get() > echoes + 38);

        assertThat(plane.firstShard(server).getMaster()).isEqualTo("a1");
    }

    @Test
    void chrootsHoldSeparateClustersThatRefuseEachOthersCallers() throws IOException {
        Nameserver one = plane.nameserver(Map.of("zookeeper", plane.zookeeper.address() + "/apps/one"));
        Nameserver two = plane.nameserver(Map.of("zookeeper", plane.zookeeper.address() + "/apps/two/"));
        DescribeClusterRequest request = DescribeClusterRequest.getDefaultInstance();
        String id = plane.admin(one).describeCluster(request).getClusterId();
        var stranger = ClientServiceGrpc.newBlockingStub(plane.bareChannel(two));

        assertThat(two.isActive()).isTrue();
        assertThat(problemOf(() -> stranger.withInterceptors(Handshake.interceptor(id))
                                .describeCluster(request))
                        .getCode())
                .isEqualTo(ProblemCode.WRONG_CLUSTER);
        assertThat(problemOf(() -> stranger.describeCluster(request)).getCode())
                .isEqualTo(ProblemCode.UNSUPPORTED_VERSION);
    }

    @Test
    void refusesToStartOnAPortInUseOrOnZnodesOfANewerFormat() throws Exception {
        Nameserver server = plane.nameserver();
        assertThatThrownBy(
                        () -> plane.nameserver(Map.of("listen", server.address().toString())))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("cannot listen on " + server.address());
        server.close();

        zookeeperClient().setData("/keelmq/catalog", new byte[] {'K', 'Q', 99}, -1);

        assertThatThrownBy(plane::nameserver).isInstanceOf(IOException.class).hasMessageContaining("has format 99");
    }

    private void awaitFirstTopicInZooKeeper() throws IOException {
        ZooKeeper client = zookeeperClient();
        await().until(() -> client.exists("/keelmq/catalog/0", false) != null);
    }

    private ZooKeeper zookeeperClient() throws IOException {
        return plane.own(new ZooKeeper(plane.zookeeper.address().toString(), 30_000, event -> {}));
    }
}
