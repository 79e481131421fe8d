package io.keelmq.nameserver;

import static org.assertj.core.api.Assertions.catchThrowable;

import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import io.keelmq.nameserver.zookeeper.EmbeddedZooKeeper;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.control.ClientServiceGrpc;
import io.keelmq.proto.control.CreateTopicsRequest;
import io.keelmq.proto.control.DescribeClusterRequest;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.group.GroupServiceGrpc;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.ProblemException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** A real ZooKeeper with real nameservers, and the gRPC channels to them. Closes all that it has started. */
final class ControlPlane implements AutoCloseable {
    EmbeddedZooKeeper zookeeper;
    final ScheduledExecutorService heartbeats = Executors.newSingleThreadScheduledExecutor();

    private final Path dir;
    private final Deque<AutoCloseable> started = new ArrayDeque<>();
    private final Map<Nameserver, ManagedChannel> channels = new HashMap<>();

    ControlPlane(Path dir) throws IOException {
        this.dir = dir;
        zookeeper = startZooKeeper();
    }

    /** On the same data, and another port. */
    void restartZooKeeper() throws IOException {
        started.remove(zookeeper);
        zookeeper.close();
        zookeeper = startZooKeeper();
    }

    private EmbeddedZooKeeper startZooKeeper() throws IOException {
        return own(EmbeddedZooKeeper.start(Settings.of(Map.of("dir", dir.toString(), "listen", "127.0.0.1:0"))));
    }

    static ConditionFactory await() {
        return Awaitility.await().pollInterval(Duration.ofMillis(10)).atMost(Duration.ofSeconds(60));
    }

    static Problem problemOf(ThrowingCallable call) {
        Throwable failure = catchThrowable(call);
        if (failure == null) {
            throw new AssertionError("the call succeeded");
        }
        return ProblemException.fromGrpc(failure).problem();
    }

    static TopicSpec spec(String name, int queues) {
        return TopicSpec.newBuilder().setName(name).setQueues(queues).build();
    }

    <T extends AutoCloseable> T own(T part) {
        started.push(part);
        return part;
    }

    Nameserver nameserver() throws IOException {
        return nameserver(Map.of());
    }

    Nameserver nameserver(Map<String, String> settings) throws IOException {
        return own(Nameserver.start(Settings.of(Map.of(
                        "zookeeper", zookeeper.address().toString(),
                        "zookeeper.session-timeout", "30s",
                        "listen", "127.0.0.1:0"))
                .with(settings)));
    }

    ManagedChannel bareChannel(Nameserver server) {
        return channels.computeIfAbsent(
                server,
                _ -> NettyChannelBuilder.forAddress(
                                "127.0.0.1", server.address().port())
                        .usePlaintext()
                        .build());
    }

    Channel channel(Nameserver server) {
        return ClientInterceptors.intercept(bareChannel(server), Handshake.interceptor(""));
    }

    ClientServiceGrpc.ClientServiceBlockingStub admin(Nameserver server) {
        return ClientServiceGrpc.newBlockingStub(channel(server));
    }

    GroupServiceGrpc.GroupServiceBlockingStub groups(Nameserver server) {
        return GroupServiceGrpc.newBlockingStub(channel(server));
    }

    ScriptedBroker broker(Nameserver server, String shard, String name) {
        return new ScriptedBroker(this, shard, name).attach(server);
    }

    Topic createTopic(Nameserver server, String name, int queues) {
        return admin(server)
                .createTopics(CreateTopicsRequest.newBuilder()
                        .addTopics(spec(name, queues))
                        .build())
                .getTopics(0);
    }

    /** Creates topics of one queue, named by the prefix and a number, a thousand at a time. */
    void createTopics(Nameserver server, String prefix, int count) {
        for (int first = 0; first < count; first += 1_000) {
            List<TopicSpec> specs = IntStream.range(first, Math.min(count, first + 1_000))
                    .mapToObj(i -> spec(prefix + i, 1))
                    .toList();
            admin(server)
                    .createTopics(
                            CreateTopicsRequest.newBuilder().addAllTopics(specs).build());
        }
    }

    ShardRoute firstShard(Nameserver server) {
        return admin(server)
                .describeCluster(DescribeClusterRequest.getDefaultInstance())
                .getShards(0);
    }

    @Override
    public void close() throws Exception {
        heartbeats.shutdownNow();
        channels.values().forEach(ManagedChannel::shutdownNow);
        while (!started.isEmpty()) {
            started.pop().close();
        }
    }
}
