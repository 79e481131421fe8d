package io.keelmq.broker.cluster;

import io.keelmq.broker.core.isolation.TransactionId;
import io.keelmq.broker.core.transaction.TransactionPeers;
import io.keelmq.broker.core.transaction.TransactionService;
import io.keelmq.broker.directory.Peers;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.replication.PeerAnswer;
import io.keelmq.proto.replication.PeerCall;
import io.keelmq.proto.transaction.Decision;
import io.keelmq.proto.transaction.TransactionCall;
import io.keelmq.proto.wire.ProblemException;
import java.util.concurrent.CompletableFuture;

/** The calls between coordinators and participants, as the messages that masters exchange. Log thread. */
record TransactionCalls(String self, Peers peers) implements TransactionPeers {
    @Override
    public CompletableFuture<?> open(String shard, TransactionId id) {
        return call(shard, TransactionCall.Kind.OPEN, id);
    }

    @Override
    public CompletableFuture<?> end(String shard, TransactionId id, boolean commits) {
        return call(shard, commits ? TransactionCall.Kind.COMMIT : TransactionCall.Kind.ABORT, id);
    }

    @Override
    public CompletableFuture<Outcome> ask(TransactionId id) {
        return call(id.coordinator(), TransactionCall.Kind.ASK, id)
                .thenApply(answer -> Outcome.valueOf(answer.getDecision().name()));
    }

    static CompletableFuture<PeerAnswer.Builder> carryOut(TransactionService transactions, TransactionCall call) {
        TransactionId id = new TransactionId(
                call.getName(),
                call.getUser(),
                call.getCoordinator(),
                call.getProducerId(),
                (short) call.getProducerEpoch(),
                call.getSerial());
        return switch (call.getKind()) {
            case OPEN -> transactions.participant.open(id).thenApply(_ -> PeerAnswer.newBuilder());
            case COMMIT, ABORT ->
                transactions
                        .participant
                        .end(id, call.getKind() == TransactionCall.Kind.COMMIT)
                        .thenApply(_ -> PeerAnswer.newBuilder());
            case ASK ->
                transactions
                        .coordinator
                        .outcomeOf(id)
                        .thenApply(outcome -> PeerAnswer.newBuilder().setDecision(Decision.valueOf(outcome.name())));
            case NO_KIND, UNRECOGNIZED ->
                CompletableFuture.failedFuture(ProblemException.permanent(
                        ProblemCode.BAD_REQUEST, "this broker does not know that step of a transaction; upgrade it"));
        };
    }

    private CompletableFuture<PeerAnswer> call(String shard, TransactionCall.Kind kind, TransactionId id) {
        return peers.call(PeerCall.newBuilder()
                .setShard(shard)
                .setTransaction(TransactionCall.newBuilder()
                        .setKind(kind)
                        .setName(id.name())
                        .setUser(id.user())
                        .setCoordinator(id.coordinator())
                        .setProducerId(id.producerId())
                        .setProducerEpoch(id.producerEpoch())
                        .setSerial(id.serial()))
                .build());
    }
}
