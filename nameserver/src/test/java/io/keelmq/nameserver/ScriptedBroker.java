package io.keelmq.nameserver;

import static io.keelmq.nameserver.ControlPlane.await;

import io.keelmq.proto.shard.BrokerMessage;
import io.keelmq.proto.shard.BrokerServiceGrpc;
import io.keelmq.proto.shard.BrokerUpdate;
import io.keelmq.proto.shard.HandoverOrder;
import io.keelmq.proto.shard.Heartbeat;
import io.keelmq.proto.shard.InSyncProposal;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Register;
import io.keelmq.proto.shard.Resignation;
import io.keelmq.proto.shard.ShardState;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** A broker's side of the control stream, with no log behind it. It sends heartbeats and obeys handover orders. */
final class ScriptedBroker {
    final AtomicInteger echoes = new AtomicInteger();
    final AtomicInteger ordersToIgnore = new AtomicInteger();
    volatile Peer<BrokerMessage, BrokerUpdate> stream;
    volatile CatalogCopy catalog;
    volatile ShardState state;
    volatile Member member;
    volatile boolean silent;

    private final ControlPlane plane;
    private final String shard;

    ScriptedBroker(ControlPlane plane, String shard, String name) {
        this.plane = plane;
        this.shard = shard;
        this.member =
                Member.newBuilder().setName(name).setDiskId("disk-" + name).build();
    }

    ScriptedBroker attach(Nameserver server) {
        register(server);
        await().until(() -> catalog.version >= 0);
        return this;
    }

    Peer<BrokerMessage, BrokerUpdate> register(Nameserver server) {
        catalog = new CatalogCopy();
        Peer<BrokerMessage, BrokerUpdate> opened =
                new Peer<>(BrokerServiceGrpc.newStub(plane.channel(server))::attach, this::receive);
        stream = opened;
        opened.send(BrokerMessage.newBuilder()
                .setRegister(Register.newBuilder()
                        .setShard(shard)
                        .setMember(member)
                        .setProcessId(System.identityHashCode(this))
                        .putAddresses("", "127.0.0.1:1")
                        .setReplicationAddress("127.0.0.1:2"))
                .build());
        var _ = plane.heartbeats.scheduleWithFixedDelay(() -> beat(opened), 100, 100, TimeUnit.MILLISECONDS);
        return opened;
    }

    /** As master, adds the slave to the in-sync set. */
    void takeInSync(ScriptedBroker slave) {
        await().until(() -> state.getVersion() == slave.state.getVersion());
        stream.send(BrokerMessage.newBuilder()
                .setProposal(InSyncProposal.newBuilder()
                        .setEpoch(state.getEpoch())
                        .setExpectedVersion(state.getVersion())
                        .addInSync(member)
                        .addInSync(slave.member))
                .build());
        await().until(() -> slave.state.getInSyncCount() == 2);
    }

    boolean isMaster() {
        return state.getMaster().equals(member);
    }

    private void beat(Peer<BrokerMessage, BrokerUpdate> on) {
        if (!silent) {
            on.send(BrokerMessage.newBuilder()
                    .setHeartbeat(Heartbeat.getDefaultInstance())
                    .build());
        }
    }

    private void receive(BrokerUpdate update) {
        switch (update.getKindCase()) {
            case REGISTERED ->
                member = member.toBuilder()
                        .setIncarnation(update.getRegistered().getIncarnation())
                        .build();
            case SHARD -> state = update.getShard();
            case CATALOG -> catalog.apply(update.getCatalog());
            case ECHO -> echoes.incrementAndGet();
            case HANDOVER -> obey(update.getHandover());
            case ACCESS, MASTER_LOST, VIEW, RELEASE_GROUP -> {}
            case KIND_NOT_SET -> throw new AssertionError(update);
        }
    }

    private void obey(HandoverOrder order) {
        if (ordersToIgnore.getAndDecrement() <= 0) {
            stream.send(BrokerMessage.newBuilder()
                    .setResignation(
                            Resignation.newBuilder().setEpoch(order.getEpoch()).setSuccessor(order.getSuccessor()))
                    .build());
        }
    }
}
