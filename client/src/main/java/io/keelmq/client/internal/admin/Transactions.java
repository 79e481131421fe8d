package io.keelmq.client.internal.admin;

import io.keelmq.client.InvalidRequestException;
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
