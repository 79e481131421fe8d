package io.keelmq.it.security;

import static io.keelmq.client.Permission.Action.CONSUME;
import static io.keelmq.client.Permission.Action.PRODUCE;
import static io.keelmq.client.Permission.topics;
import static io.keelmq.it.security.SecuredCluster.CLUSTER_SECRET;
import static io.keelmq.it.security.SecuredCluster.PATIENCE;
import static io.keelmq.it.security.SecuredCluster.SECRET;
import static io.keelmq.it.security.SecuredCluster.USER;
import static io.keelmq.it.security.SecuredCluster.next;
import static io.keelmq.it.security.SecuredCluster.reader;
import static io.keelmq.it.security.SecuredCluster.send;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import io.keelmq.client.Admin;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.it.cluster.Hellos;
import io.keelmq.it.cluster.Metrics;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.protocol.RawClient;
import io.keelmq.proto.base.Hello;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.Credit;
import io.keelmq.proto.data.QueuesStopped;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Subscribe;
import io.keelmq.proto.replication.Follow;
import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.shard.BrokerServiceGrpc;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.ProblemException;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real processes with a cluster secret: impostors, a failover, no nameserver, and what they all write. */
class SecuredProcessesTest {
    @Test
    @Tag("slow")
    void theRulesHoldThroughFaultsAndNoSecretShows(@TempDir Path directory) throws IOException {
        Path file = Files.writeString(directory.resolve("secret"), CLUSTER_SECRET + "\n");
        try (ProcessCluster cluster =
                ProcessCluster.builder().clusterSecret(file).start()) {
            Admin admin = cluster.client().admin();
            admin.createTopic("orders", 1);
            admin.createTopic("audit", 1);
            admin.createUser(USER, SECRET);
            admin.grant(USER, topics(PRODUCE, ""));
            admin.grant(USER, topics(CONSUME, "orders"));
            Node master = cluster.master("s1");
            Node slave = cluster.slave("s1");
            for (Hello posing : List.of(
                    Handshake.hello(""),
                    Hellos.loggingInAs(USER, SECRET),
                    Hellos.loggingInAs("admin", CLUSTER_SECRET))) {
                assertThat(follow(master, posing)).isEqualTo(ProblemCode.UNAUTHENTICATED);
                assertThat(register(cluster.activeNameserver(), posing)).isEqualTo(ProblemCode.UNAUTHENTICATED);
            }

            try (KeelClient keel = KeelClient.builder(cluster.nameserverAddresses())
                    .connectTimeout(PATIENCE)
                    .credentials(USER, SECRET)
                    .connect()) {
                Producer producer = keel.producer().sendTimeout(PATIENCE).build();
                send(producer, "orders");
                send(producer, "audit");
                Reader reader = reader(keel, "orders", ReplicaPolicy.SLAVE_ONLY);
                assertThat(next(reader).servedBy()).isEqualTo(slave.name());
                reader.close();
                assertNoSecretIn(master.metrics().text());

                master.kill();
                send(producer, "orders");
                assertThat(slave.metrics().sum("keelmq_login_hashes_total"))
                        .as("hashes at the new master")
                        .isZero();
                Metrics nameserver = cluster.activeNameserver().metrics();
                assertThat(nameserver.sum("keelmq_login_hashes_total")).isZero();
                assertNoSecretIn(
                        nameserver.text() + slave.metrics().text() + admin.clusterStatus() + admin.listUsers());

                master.start();
                cluster.awaitInSync();
                cluster.activeNameserver().kill();
                send(keel.producer().build(), "orders");
                assertOnlyOrdersAreServed(slave, Subscribe.Mode.MASTER_ONLY);
                assertOnlyOrdersAreServed(master, Subscribe.Mode.SLAVE_ONLY);
            }
            cluster.nodes().forEach(node -> assertNoSecretIn(node.log()));
        }
    }

    private static void assertOnlyOrdersAreServed(Node broker, Subscribe.Mode mode) throws IOException {
        long orders = QueueId.of(1, 0);
        long audit = QueueId.of(2, 0);
        try (RawClient raw = new RawClient(Address.parse(broker.address()))) {
            assertThat(raw.hello(Hellos.loggingInAs(USER, SECRET)).hasWelcome()).isTrue();
            raw.call(Request.newBuilder()
                    .setSubscribe(Subscribe.newBuilder()
                            .setMode(mode)
                            .addAllQueues(List.of(orders, audit))
                            .addAllOffsets(List.of(0L, 0L))));
            QueuesStopped stopped = raw.exchange(new byte[0]).getQueuesStopped();
            assertThat(stopped.getReason()).isEqualTo(QueuesStopped.Reason.DENIED);
            assertThat(stopped.getQueuesList()).containsExactly(audit);

            raw.call(Request.newBuilder().setCredit(Credit.newBuilder().setBytes(1)));
            assertThat(raw.exchange(new byte[0]).hasDelivery()).isTrue();
        }
    }

    private static void assertNoSecretIn(String text) {
        String zookeeperPassword =
                ClusterSecret.of(List.of(CLUSTER_SECRET)).passwords("zookeeper").getFirst();
        assertThat(text).isNotEmpty().doesNotContain(SECRET, CLUSTER_SECRET, zookeeperPassword);
    }

    private static ProblemCode follow(Node master, Hello hello) throws IOException {
        Address port = Address.parse(master.setting("replication.listen"));
        byte[] header = ReplicationMessage.newBuilder()
                .setHello(hello)
                .setFollow(Follow.newBuilder().setShard("s1"))
                .build()
                .toByteArray();
        try (Socket socket = new Socket(port.host(), port.port())) {
            socket.setSoTimeout((int) PATIENCE.toMillis());
            socket.getOutputStream()
                    .write(ByteBuffer.allocate(8 + header.length)
                            .putInt(header.length)
                            .putInt(0)
                            .put(header)
                            .array());
            DataInputStream in = new DataInputStream(socket.getInputStream());
            int headerBytes = in.readInt();
            assertThat(in.readInt()).as("bytes of the log").isZero();
            return ReplicationMessage.parseFrom(in.readNBytes(headerBytes))
                    .getRefusal()
                    .getCode();
        }
    }

    private static ProblemCode register(Node nameserver, Hello hello) {
        Address address = Address.parse(nameserver.address());
        ManagedChannel channel = NettyChannelBuilder.forAddress(address.host(), address.port())
                .proxyDetector(_ -> null)
                .usePlaintext()
                .build();
        try {
            Throwable refusal = catchThrowable(() -> BrokerServiceGrpc.newBlockingV2Stub(channel)
                    .withInterceptors(Handshake.interceptor(hello))
                    .withDeadlineAfter(PATIENCE)
                    .attach()
                    .read());
            return ProblemException.fromGrpc(refusal).code();
        } finally {
            channel.shutdownNow();
        }
    }
}
