package io.keelmq.nameserver;

import static io.keelmq.nameserver.ControlPlane.problemOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.ManagedChannel;
import io.grpc.Server;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import io.keelmq.nameserver.stream.HeapBudget;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.proto.group.GroupName;
import io.keelmq.proto.group.GroupPage;
import io.keelmq.proto.group.GroupServiceGrpc;
import io.keelmq.proto.group.GroupSummary;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Iterator;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class SlowPeerTest {
    @Test
    void aPeerThatDoesNotReadIsDroppedAtTheOutboxLimit() throws Exception {
        CompletableFuture<Outbox<GroupPage>> opened = new CompletableFuture<>();
        AtomicInteger ends = new AtomicInteger();
        Server server = NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                .addService(new GroupServiceGrpc.GroupServiceImplBase() {
                    @Override
                    public void describeGroup(GroupName name, StreamObserver<GroupPage> call) {
                        opened.complete(new Outbox<>(
                                (ServerCallStreamObserver<GroupPage>) call,
                                1 << 20,
                                HeapBudget.forCalls(0).open(""),
                                ends::incrementAndGet));
                    }
                })
                .build()
                .start();
        ManagedChannel channel = NettyChannelBuilder.forAddress("127.0.0.1", server.getPort())
                .usePlaintext()
                .build();
        try {
            Iterator<GroupPage> unread =
                    GroupServiceGrpc.newBlockingStub(channel).describeGroup(GroupName.getDefaultInstance());
            Outbox<GroupPage> outbox = opened.get();
            GroupPage page = GroupPage.newBuilder()
                    .setGroup(GroupSummary.newBuilder().setName("x".repeat(64 * 1024)))
                    .build();

            for (int i = 0; i < 1_000; i++) {
                outbox.send(page);
            }

            assertThat(outbox.isRefused()).isTrue();
            assertThat(ends).hasValue(1);
            assertThat(problemOf(() -> unread.forEachRemaining(next -> {})).getMessage())
                    .contains("left unread");
        } finally {
            channel.shutdownNow();
            server.shutdownNow();
        }
    }
}
