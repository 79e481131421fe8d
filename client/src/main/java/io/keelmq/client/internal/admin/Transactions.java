package io.keelmq.client.internal.admin;

import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.ShardInfo;
import io.keelmq.client.TransactionInfo;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.transaction.Decision;
import io.keelmq.proto.transaction.TransactionAnswer;
import io.keelmq.proto.transaction.TransactionRequest;
import io.keelmq.proto.wire.Names;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;

/** Lists and ends transactions. A shard with no master is left out, since its outage is when this is wanted most. */
final class Transactions {
    private final Cluster cluster;

    Transactions(Cluster cluster) {
        this.cluster = cluster;
    }

    List<TransactionInfo> list() {
        return askAll(TransactionRequest.newBuilder().setList(TransactionRequest.List.getDefaultInstance())).stream()
                .flatMap(answer -> answer.getUnfinishedList().stream())
                .map(each -> new TransactionInfo(
                        each.getName(),
                        each.getUser(),
                        stateOf(each.getDecision()),
                        Instant.ofEpochMilli(each.getStartedMillis()),
                        each.getShardsList()))
                .sorted(Comparator.comparing(TransactionInfo::started))
                .toList();
    }

    /**
     * Throws if a transaction could never end without a shard. That has stopped by the time it is removed, so the others
     * are asked, and each that holds anything must answer.
     */
    void requireNoneNeeds(String shard, List<ShardInfo> all) {
        Request.Builder request = Request.newBuilder()
                .setTransaction(TransactionRequest.newBuilder()
                        .setList(TransactionRequest.List.newBuilder().setNeedingShard(shard)));
        try (MasterConnections masters = new MasterConnections(cluster)) {
            List<String> ids = all.stream()
                    .filter(other -> !other.name().equals(shard))
                    .filter(other -> other.queues() + other.slots() > 0
                            || cluster.routes().master(other.name()) != null)
                    .flatMap(other -> masters.ask(other.name(), request).getTransaction().getUnfinishedList().stream())
                    .map(each -> each.getName())
                    .distinct()
                    .toList();
            if (!ids.isEmpty()) {
                throw new InvalidRequestException("shard " + Names.quote(shard) + " cannot be removed: " + ids.size()
                        + " unfinished transaction(s) need it, such as " + Names.quote(ids.get(0))
                        + "; run it until 'keelmq transaction list' shows them no more");
            }
        }
    }

    void resolve(String id, boolean commits) {
        TransactionRequest.Builder request = TransactionRequest.newBuilder()
                .setSession(Names.transactionalId(id))
                .setResolve(TransactionRequest.Resolve.newBuilder().setCommits(commits));
        if (askAll(request).stream().allMatch(answer -> answer.getDecision() == Decision.UNKNOWN)) {
            throw new InvalidRequestException("no transaction " + Names.quote(id) + " is " + (commits ? "" : "open or ")
                    + "in doubt; 'keelmq transaction list' shows those that are");
        }
    }

    private List<TransactionAnswer> askAll(TransactionRequest.Builder request) {
        try (MasterConnections masters = new MasterConnections(cluster)) {
            return cluster.routes().shards().stream()
                    .filter(shard -> !shard.getMaster().isEmpty())
                    .map(shard -> masters.ask(
                                    shard.getName(), Request.newBuilder().setTransaction(request))
                            .getTransaction())
                    .toList();
        }
    }

    private static TransactionInfo.State stateOf(Decision decision) {
        return switch (decision) {
            case OPEN -> TransactionInfo.State.OPEN;
            case COMMITTED -> TransactionInfo.State.COMMITTING;
            case ABORTED -> TransactionInfo.State.ABORTING;
            case UNKNOWN, UNRECOGNIZED -> TransactionInfo.State.IN_DOUBT;
        };
    }
}
