package io.keelmq.broker.protocol.keel;

import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.log.Durability;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.produce.ProduceService;
import io.keelmq.broker.core.produce.WholeSend;
import io.keelmq.broker.core.transaction.ConsumedOffsets;
import io.keelmq.broker.core.transaction.TransactionCoordinator;
import io.keelmq.broker.core.transaction.TransactionCoordinator.Caller;
import io.keelmq.broker.core.transaction.TransactionService;
import io.keelmq.broker.directory.Directory;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.transaction.Consumed;
import io.keelmq.proto.transaction.Decision;
import io.keelmq.proto.transaction.TransactionAnswer;
import io.keelmq.proto.transaction.TransactionRequest;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.netty.buffer.ByteBuf;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Checks and translates the requests of the SDK's transactions. A session is its user's own, and needs no permission. */
record TransactionRequests(BrokerCore core, TransactionService transactions, Directory directory) {
    private static final Pattern SESSION = Pattern.compile(Pattern.quote(Names.SESSION_PREFIX) + "[0-9a-f]{32}");

    /** It throws {@link ProblemException} if the request is refused at once. */
    CompletableFuture<TransactionAnswer.Builder> answer(Authorizer user, TransactionRequest request, ByteBuf body) {
        String name = request.getSession();
        Wire.require(
                request.hasList()
                        || request.hasResolve()
                        || (SESSION.matcher(name).matches() && request.getSerial() >= 0),
                "that is no session of the SDK's");
        Caller caller = new Caller(
                name, user.user(), request.getProducerId(), (short) request.getProducerEpoch(), request.getSerial());
        Predicate<String> owners =
                owner -> owner.equals(user.user()) || user.permissions().administersCluster();
        TransactionCoordinator coordinator = transactions.coordinator;
        return switch (request.getKindCase()) {
            case INIT ->
                coordinator
                        .openSession(name, user.user())
                        .thenApply(status -> TransactionAnswer.newBuilder()
                                .setProducerId(status.producerId())
                                .setProducerEpoch(status.producerEpoch()));
            case BEGIN -> begin(caller, request.getBegin()).thenApply(_ -> decided(Decision.OPEN));
            case WRITE ->
                write(user, caller, request.getWrite(), body)
                        .thenApply(_ -> decided(request.getWrite().getCommits() ? Decision.COMMITTED : Decision.OPEN));
            // The answer waits for the markers, so that the caller's next transaction finds these offsets committed.
            case COMMIT ->
                transactions
                        .run(() -> coordinator.end(caller, true))
                        .thenCompose(_ -> transactions.run(() -> coordinator.afterFinishing(name)))
                        .thenApply(finished -> decided(Decision.COMMITTED).setBusy(!finished));
            case SETTLE ->
                transactions
                        .run(() -> coordinator.settle(name, request.getSerial(), status -> owners.test(status.user())))
                        .thenApply(outcome -> decided(Decision.valueOf(outcome.name())));
            case LIST -> {
                String shard = request.getList().getNeedingShard();
                yield (shard.isEmpty() ? transactions.list(owners) : transactions.listNeeding(shard, owners))
                        .thenApply(TransactionRequests::listing);
            }
            case RESOLVE ->
                transactions
                        .resolve(name, request.getResolve().getCommits(), owners)
                        .thenApply(found -> decided(
                                !found
                                        ? Decision.UNKNOWN
                                        : request.getResolve().getCommits() ? Decision.COMMITTED : Decision.ABORTED));
            case KIND_NOT_SET ->
                throw Wire.badRequest(
                        "this broker does not know that step of a transaction; it may be older than the client");
        };
    }

    private CompletableFuture<?> begin(Caller caller, TransactionRequest.Begin begin) {
        Wire.require(
                TransactionCoordinator.isTimeout(begin.getTimeoutMillis()),
                "a transaction's timeout must be from 1 ms to " + Limits.MAX_TRANSACTION_TIMEOUT.toMinutes()
                        + " minutes");
        Set<String> shards = new TreeSet<>(begin.getShardsList());
        for (String shard : shards) {
            // A participant that does not exist, or was removed, could never be told the decision.
            if (directory.shard(shard).getBrokersCount() == 0) {
                throw ProblemException.retriable(
                        ProblemCode.CATALOG_BEHIND, "this broker has not heard of shard " + Names.quote(shard));
            }
        }
        return transactions.run(() -> transactions.coordinator.enlist(caller, shards, begin.getTimeoutMillis()));
    }

    private CompletableFuture<?> write(Authorizer user, Caller caller, TransactionRequest.Write write, ByteBuf body) {
        Wire.checkQueueCount(
                Math.max(write.getConsumedCount(), write.getExpansionsByTopicCount()),
                ProblemCode.TRANSACTION_TOO_LARGE);
        if (body.readableBytes() > core.produce.limits().sendBytes()) {
            throw ProblemException.permanent(
                    ProblemCode.TRANSACTION_TOO_LARGE,
                    "the transaction has " + body.readableBytes() + " bytes for a shard that takes "
                            + core.produce.limits().sendBytes() + "; split it");
        }
        List<ConsumedOffsets.Stretch> consumed = write.getConsumedList().stream()
                .map(each -> stretch(user, each))
                .toList();
        WholeSend batches = core.produce.whole(
                new ProduceService.SendHeader(
                        caller.producerId(),
                        caller.serial(),
                        Durability.DISK,
                        write.getCatalogVersion(),
                        write.getExpansionsByTopicMap()),
                body.nioBuffer().slice(),
                user);
        body.retain();
        return CompletableFuture.completedFuture(true)
                .thenCompose(_ -> (write.getCommits()
                                ? transactions.commitAtOnce(caller, batches, consumed)
                                : transactions.write(caller, batches, consumed))
                        .thenApply(_ -> true))
                .whenComplete((_, _) -> body.release());
    }

    private static ConsumedOffsets.Stretch stretch(Authorizer user, Consumed consumed) {
        user.requireGroup(Action.CONSUME, consumed.getGroupId());
        user.requireSightOfTopics(List.of(consumed.getQueue()));
        Wire.require(
                consumed.getToken() >= 0
                        && consumed.getFirstOffset() >= 0
                        && consumed.getNextOffset() > consumed.getFirstOffset(),
                "what a transaction consumed needs a token, and offsets in rising order");
        return new ConsumedOffsets.Stretch(
                consumed.getGroupId(),
                consumed.getQueue(),
                consumed.getToken(),
                consumed.getFirstOffset(),
                consumed.getNextOffset(),
                consumed.getEpoch());
    }

    private static TransactionAnswer.Builder listing(List<TransactionService.Unfinished> all) {
        TransactionAnswer.Builder answer = TransactionAnswer.newBuilder();
        all.forEach(each -> answer.addUnfinishedBuilder()
                .setName(each.name())
                .setUser(each.user())
                .setDecision(Decision.valueOf(each.outcome().name()))
                .setStartedMillis(each.startedMillis())
                .addAllShards(each.shards()));
        return answer;
    }

    private static TransactionAnswer.Builder decided(Decision decision) {
        return TransactionAnswer.newBuilder().setDecision(decision);
    }
}
