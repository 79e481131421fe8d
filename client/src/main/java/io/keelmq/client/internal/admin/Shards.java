package io.keelmq.client.internal.admin;

import io.keelmq.client.ClusterStatus;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.PurgeOption;
import io.keelmq.client.ShardInfo;
import io.keelmq.client.UnavailableException;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.control.ClientServiceGrpc;
import io.keelmq.proto.control.ClientServiceGrpc.ClientServiceBlockingStub;
import io.keelmq.proto.control.ClusterView;
import io.keelmq.proto.control.DescribeClusterRequest;
import io.keelmq.proto.control.ElectionRequest;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.control.ShardSummary;
import io.keelmq.proto.data.Purge;
import io.keelmq.proto.data.PurgeProgress;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.wire.Names;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The shards' status, and an operator's elections. */
final class Shards {
    private static final Duration PURGE_POLL = Duration.ofMillis(200);

    private final Cluster cluster;

    Shards(Cluster cluster) {
        this.cluster = cluster;
    }

    ClusterStatus status() {
        ClusterView view =
                call("describe the cluster", stub -> stub.describeCluster(DescribeClusterRequest.getDefaultInstance()));
        return new ClusterStatus(
                view.getClusterId(),
                view.getActiveNameserver(),
                view.getShardsList().stream()
                        .sorted(Comparator.comparing(ShardRoute::getName))
                        .map(Shards::describe)
                        .toList());
    }

    ClusterStatus.Shard handOver(String shard, @Nullable String broker) {
        ElectionRequest request = election(shard, broker == null ? "" : Names.broker(broker));
        return describe(call("hand over shard '" + shard + "'", stub -> stub.handOver(request)));
    }

    ClusterStatus.Shard forceElection(String shard, String broker) {
        ElectionRequest request = election(shard, Names.broker(broker));
        return describe(call("force an election in shard '" + shard + "'", stub -> stub.forceElection(request)));
    }

    ClusterStatus.Shard forget(String shard, String broker) {
        ElectionRequest request = election(shard, Names.broker(broker));
        return describe(call("forget a broker of shard '" + shard + "'", stub -> stub.forgetBroker(request)));
    }

    List<ShardInfo> list() {
        return call("list the shards", stub -> stub.listShards(DescribeClusterRequest.getDefaultInstance()))
                .getShardsList()
                .stream()
                .map(Shards::info)
                .toList();
    }

    ShardInfo setIntake(String shard, ShardSummary.Intake intake) {
        ShardSummary request = ShardSummary.newBuilder()
                .setName(Names.shard(shard))
                .setIntake(intake)
                .build();
        return info(call("change shard '" + shard + "'", stub -> stub.setIntake(request)));
    }

    /** It is refused if the caller saw queues on the shard, even if they have gone since. */
    void remove(String shard, long queuesSeen) {
        ShardSummary request = ShardSummary.newBuilder()
                .setName(Names.shard(shard))
                .setQueues(queuesSeen)
                .build();
        boolean existed = exists(shard);
        try {
            call("remove shard '" + shard + "'", stub -> stub.removeShard(request));
        } catch (InvalidRequestException e) {
            // An attempt whose reply was lost may have removed it.
            if (!existed || exists(shard)) {
                throw e;
            }
        }
    }

    private boolean exists(String shard) {
        return list().stream().anyMatch(known -> known.name().equals(shard));
    }

    private static ShardInfo info(ShardSummary shard) {
        ShardInfo.State state = switch (shard.getIntake()) {
            case NEW -> ShardInfo.State.NEW;
            case OPEN -> ShardInfo.State.OPEN;
            case CORDONED, UNRECOGNIZED -> ShardInfo.State.CORDONED;
        };
        return new ShardInfo(shard.getName(), state, shard.getReplicas(), shard.getQueues(), shard.getSlots());
    }

    void purge(String shard, List<PurgeOption> options) {
        election(shard, "");
        Purge.Builder purge = Purge.newBuilder()
                .setOwnsBucket(options.contains(PurgeOption.OWN_BUCKET))
                .setAcceptsLoss(options.contains(PurgeOption.ACCEPT_LOSS));
        try (MasterConnections masters = new MasterConnections(cluster)) {
            for (long soundAtNanos = System.nanoTime(); ; LockSupport.parkNanos(PURGE_POLL.toNanos())) {
                PurgeProgress progress =
                        masters.ask(shard, Request.newBuilder().setPurge(purge)).getPurgeProgress();
                purge.setPosition(progress.getPosition());
                if (progress.getDone()) {
                    requireOnline(shard);
                    return;
                } else if (progress.getTrouble().isEmpty()) {
                    soundAtNanos = System.nanoTime();
                } else if (System.nanoTime() - soundAtNanos
                        > cluster.requestTimeout().toNanos()) {
                    throw new UnavailableException(
                            "the purge of shard '" + shard + "' is not complete: " + progress.getTrouble());
                }
            }
        }
    }

    private void requireOnline(String purged) {
        List<String> away = status().shards().stream()
                .filter(shard -> shard.name().equals(purged))
                .flatMap(shard -> shard.brokers().stream())
                .filter(broker -> !broker.online())
                .map(ClusterStatus.Broker::name)
                .toList();
        if (!away.isEmpty()) {
            throw new UnavailableException(
                    "shard '" + purged + "' is purged except on " + String.join(" and ", away)
                            + ", which is offline and follows when it returns; if it is gone for good, use 'keelmq cluster forget'");
        }
    }

    /** It names the epoch as of now, so that repeating it cannot elect twice. */
    private ElectionRequest election(String shard, String broker) {
        Names.shard(shard);
        int epoch = status().shards().stream()
                .filter(known -> known.name().equals(shard))
                .findFirst()
                .orElseThrow(() -> new InvalidRequestException(
                        "there is no shard '" + shard + "'; 'keelmq cluster status' lists them"))
                .epoch();
        return ElectionRequest.newBuilder()
                .setShard(shard)
                .setBroker(broker)
                .setEpoch(epoch)
                .build();
    }

    private static ClusterStatus.Shard describe(ShardRoute shard) {
        boolean hasMaster = !shard.getMaster().isEmpty();
        // A deposed master's log may be longer than the real one, so the master is the measure when there is one.
        long end = shard.getBrokersList().stream()
                .filter(broker -> !hasMaster || broker.getName().equals(shard.getMaster()))
                .mapToLong(BrokerRoute::getLogEnd)
                .max()
                .orElse(0);
        return new ClusterStatus.Shard(
                shard.getName(),
                shard.getEpoch(),
                hasMaster ? shard.getMaster() : null,
                hasMaster ? null : shard.getNoMasterReason(),
                shard.getBrokersList().stream()
                        .map(broker -> describe(broker, shard.getMaster(), end))
                        .toList());
    }

    private static ClusterStatus.Broker describe(BrokerRoute broker, String master, long shardEnd) {
        ClusterStatus.Role slaveRole = broker.getReadOnly() ? ClusterStatus.Role.READ_ONLY : ClusterStatus.Role.SLAVE;
        return new ClusterStatus.Broker(
                broker.getName(),
                broker.getAddress(),
                broker.getName().equals(master) ? ClusterStatus.Role.MASTER : slaveRole,
                broker.getOnline(),
                broker.getInSync(),
                broker.getDamaged(),
                broker.getLogStart(),
                broker.getLogEnd(),
                broker.getCommitPosition(),
                Math.max(0, shardEnd - broker.getLogEnd()),
                broker.getDiskFull());
    }

    private <T> T call(String action, Function<ClientServiceBlockingStub, T> call) {
        return cluster.nameservers()
                .call(action, Deadline.after(cluster.requestTimeout()), ClientServiceGrpc::newBlockingStub, call);
    }
}
