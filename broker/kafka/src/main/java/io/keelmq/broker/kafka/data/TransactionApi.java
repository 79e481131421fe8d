package io.keelmq.broker.kafka.data;

import io.keelmq.broker.core.transaction.TransactionCoordinator;
import io.keelmq.broker.core.transaction.TransactionCoordinator.Caller;
import io.keelmq.broker.core.transaction.TransactionService;
import io.keelmq.broker.core.transaction.TransactionStatus;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.broker.kafka.call.WorkLimit;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddOffsetsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnPartitionResult;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnTopicResult;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.ListTransactionsResponseData;
import org.apache.kafka.common.protocol.Errors;

/**
 * The requests to a transactional id's coordinator. It notes the shards that a transaction touches, and not the partitions.
 *
 * <p>These requests do not say which of a producer's transactions they mean, so an EndTxn that was delayed on a connection
 * which the producer has given up could end its next one. So only the producer's newest connection counts.
 */
public final class TransactionApi {
    private static final int MAX_CONNECTIONS = 50_000;

    private final Cluster cluster;
    private final TransactionService transactions;
    private final TransactionCoordinator coordinator;

    // Owned by the log thread: when each producer's newest connection was opened, and when this broker took its role.
    private final SequencedMap<Caller, Long> newestNanos = new LinkedHashMap<>();
    private long roleSinceNanos = System.nanoTime();

    public TransactionApi(Cluster cluster) {
        this.cluster = cluster;
        transactions = cluster.transactions();
        coordinator = transactions.coordinator;
        cluster.core().replica.onRoleChange(() -> {
            newestNanos.clear();
            roleSinceNanos = System.nanoTime();
        });
    }

    public CompletableFuture<InitProducerIdResponseData> init(Call call, InitProducerIdRequestData request) {
        Caller caller = call.asProducer(request.transactionalId(), request.producerId(), request.producerEpoch());
        if (!TransactionCoordinator.isTimeout(request.transactionTimeoutMs())) {
            throw Errors.INVALID_TRANSACTION_TIMEOUT.exception();
        }
        return coordinate(call, caller, 4, () -> coordinator.init(caller, request.transactionTimeoutMs()))
                .thenApply(status -> new InitProducerIdResponseData()
                        .setProducerId(status.producerId())
                        .setProducerEpoch(status.producerEpoch()));
    }

    /** If one partition is refused, none is added. */
    public CompletableFuture<AddPartitionsToTxnResponseData> addPartitions(
            Call call, AddPartitionsToTxnRequestData request) {
        Caller caller = call.asProducer(
                request.v3AndBelowTransactionalId(), request.v3AndBelowProducerId(), request.v3AndBelowProducerEpoch());
        AddPartitionsToTxnResponseData response = new AddPartitionsToTxnResponseData();
        List<AddPartitionsToTxnPartitionResult> sound = new ArrayList<>();
        Set<String> shards = new TreeSet<>();
        WorkLimit work = new WorkLimit();
        boolean refusesAny = false;
        for (AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic topic : request.v3AndBelowTopics()) {
            var results = new AddPartitionsToTxnTopicResult().setName(topic.name());
            work.add(response.resultsByTopicV3AndBelow(), results);
            boolean allowed = call.permissions().allowsTopic(Action.PRODUCE, topic.name());
            for (int partition : topic.partitions()) {
                var result = new AddPartitionsToTxnPartitionResult().setPartitionIndex(partition);
                work.add(results.resultsByPartition(), result);
                if (allowed
                        && cluster.directory().topic(topic.name()) instanceof Topic known
                        && cluster.directory().shardOf(QueueId.of(known.getId(), partition)) instanceof String shard) {
                    shards.add(shard);
                    sound.add(result.setPartitionErrorCode(Errors.OPERATION_NOT_ATTEMPTED.code()));
                } else {
                    result.setPartitionErrorCode(
                            (allowed ? Errors.UNKNOWN_TOPIC_OR_PARTITION : Errors.TOPIC_AUTHORIZATION_FAILED).code());
                    refusesAny = true;
                }
            }
        }
        return refusesAny
                ? CompletableFuture.completedFuture(response)
                : enlist(call, caller, shards).thenApply(_ -> {
                    sound.forEach(result -> result.setPartitionErrorCode(Errors.NONE.code()));
                    return response;
                });
    }

    public CompletableFuture<AddOffsetsToTxnResponseData> addOffsets(Call call, AddOffsetsToTxnRequestData request) {
        Caller caller = call.asProducer(request.transactionalId(), request.producerId(), request.producerEpoch());
        if (!call.permissions().allowsGroup(Action.CONSUME, request.groupId())) {
            throw Errors.GROUP_AUTHORIZATION_FAILED.exception();
        }
        return cluster.nameservers()
                .findCoordinator(request.groupId())
                .exceptionally(_ -> {
                    throw Errors.COORDINATOR_NOT_AVAILABLE.exception();
                })
                .thenCompose(shard -> enlist(call, caller, Set.of(shard.getName())))
                .thenApply(_ -> new AddOffsetsToTxnResponseData());
    }

    private CompletableFuture<?> enlist(Call call, Caller caller, Set<String> shards) {
        return coordinate(call, caller, 2, () -> {
            requireNewestConnection(call, caller, false);
            return coordinator.enlist(caller, shards, 0);
        });
    }

    public CompletableFuture<EndTxnResponseData> end(Call call, EndTxnRequestData request) {
        Caller caller = call.asProducer(request.transactionalId(), request.producerId(), request.producerEpoch());
        return coordinate(call, caller, 2, () -> {
                    requireNewestConnection(call, caller, true);
                    return coordinator.end(caller, request.committed());
                })
                .thenApply(_ -> new EndTxnResponseData());
    }

    /**
     * Closes a connection that is not the producer's newest; a producer that does still use it then opens another. An EndTxn
     * also needs one that was opened since this broker became master, since the earlier master may have seen a newer one.
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    private void requireNewestConnection(Call call, Caller caller, boolean ends) {
        long opened = call.client().openedNanos();
        if (opened - newestNanos.getOrDefault(caller, opened) < 0 || (ends && opened - roleSinceNanos < 0)) {
            call.client().channel().close();
            throw Errors.NOT_COORDINATOR.exception();
        }
        newestNanos.putLast(caller, opened);
        if (newestNanos.size() > MAX_CONNECTIONS) {
            newestNanos.pollFirstEntry();
        }
    }

    private <T> CompletableFuture<T> coordinate(
            Call call, Caller caller, int producerFencedVersion, Supplier<CompletableFuture<T>> work) {
        Errors fenced =
                call.version() >= producerFencedVersion ? Errors.PRODUCER_FENCED : Errors.INVALID_PRODUCER_EPOCH;
        return onCoordinator(caller.name(), work).exceptionally(failure -> {
            throw Failures.ofTransaction(failure, fenced).exception();
        });
    }

    private <T> CompletableFuture<T> onCoordinator(String name, Supplier<CompletableFuture<T>> work) {
        return cluster.nameservers()
                .findCoordinator(name)
                .thenCompose(shard -> transactions.run(() -> {
                    if (!shard.getName().equals(cluster.shard())
                            || !cluster.core().replica.isMaster()) {
                        throw Errors.NOT_COORDINATOR.exception();
                    }
                    return work.get();
                }));
    }

    public CompletableFuture<DescribeTransactionsResponseData> describe(
            Call call, DescribeTransactionsRequestData request) {
        if (request.transactionalIds().size() > Limits.PAGE_SIZE) {
            throw Errors.INVALID_REQUEST.exception();
        }
        return Failures.inTurn(
                        request.transactionalIds(),
                        name -> {
                            if (!call.permissions().seesTransactionalId(name)) {
                                throw Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED.exception();
                            }
                            return onCoordinator(
                                            name,
                                            () -> cluster.core()
                                                    .writer
                                                    .read(() -> Optional.ofNullable(cluster.core()
                                                            .machines
                                                            .transactionalIds
                                                            .find(name))))
                                    .thenApply(found ->
                                            describe(found.orElseThrow(Errors.TRANSACTIONAL_ID_NOT_FOUND::exception)));
                        },
                        (name, failure) -> new DescribeTransactionsResponseData.TransactionState()
                                .setTransactionalId(name)
                                .setErrorCode(Failures.ofTransaction(failure, Errors.PRODUCER_FENCED)
                                        .error()
                                        .code()))
                .thenApply(new DescribeTransactionsResponseData()::setTransactionStates);
    }

    private static DescribeTransactionsResponseData.TransactionState describe(TransactionStatus status) {
        return new DescribeTransactionsResponseData.TransactionState()
                .setTransactionalId(status.name())
                .setTransactionState(nameOf(status.state()))
                .setTransactionTimeoutMs(status.timeoutMillis())
                .setTransactionStartTimeMs(
                        status.state() == TransactionStatus.State.EMPTY ? -1 : status.startedMillis())
                .setProducerId(status.producerId())
                .setProducerEpoch(status.producerEpoch());
    }

    /** Clients ask every broker, so each lists only what it coordinates. */
    public CompletableFuture<ListTransactionsResponseData> list(Call call, ListTransactionsRequestData request) {
        Set<String> states = Set.copyOf(request.stateFilters());
        Set<Long> producers = Set.copyOf(request.producerIdFilters());
        long startedBy =
                request.durationFilter() < 0 ? Long.MAX_VALUE : System.currentTimeMillis() - request.durationFilter();
        return CompletableFuture.supplyAsync(
                        () -> cluster.core().replica.isMaster()
                                ? List.copyOf(
                                        cluster.core().machines.transactionalIds.all())
                                : List.<TransactionStatus>of(),
                        cluster.core().logThread)
                .thenApplyAsync(
                        all -> new ListTransactionsResponseData()
                                .setTransactionStates(all.stream()
                                        .filter(each -> !each.name().startsWith(Names.SESSION_PREFIX)
                                                && call.permissions().seesTransactionalId(each.name())
                                                && (states.isEmpty() || states.contains(nameOf(each.state())))
                                                && (producers.isEmpty() || producers.contains(each.producerId()))
                                                && each.startedMillis() <= startedBy)
                                        .map(each -> new ListTransactionsResponseData.TransactionState()
                                                .setTransactionalId(each.name())
                                                .setProducerId(each.producerId())
                                                .setTransactionState(nameOf(each.state())))
                                        .toList()),
                        call.client().channel().eventLoop());
    }

    private static String nameOf(TransactionStatus.State state) {
        return switch (state) {
            case EMPTY -> "Empty";
            case OPEN -> "Ongoing";
            case COMMITTING -> "PrepareCommit";
            case ABORTING -> "PrepareAbort";
            case COMMITTED -> "CompleteCommit";
            case ABORTED -> "CompleteAbort";
        };
    }
}
