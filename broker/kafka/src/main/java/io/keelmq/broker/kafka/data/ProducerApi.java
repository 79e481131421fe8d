package io.keelmq.broker.kafka.data;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.core.isolation.OpenTransaction;
import io.keelmq.broker.core.produce.QueueSequences;
import io.keelmq.broker.core.transaction.TransactionService;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.proto.access.Rule.Action;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeProducersResponseData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.Errors;

/** Gives idempotent producers their ids, and describes them. */
public record ProducerApi(Cluster cluster) {
    /** For one that has no transactional id. */
    public CompletableFuture<InitProducerIdResponseData> init() {
        return CompletableFuture.completedFuture(
                new InitProducerIdResponseData().setProducerId(TransactionService.newProducerId()));
    }

    public CompletableFuture<DescribeProducersResponseData> describe(Call call, DescribeProducersRequestData request) {
        DescribeProducersResponseData response = new DescribeProducersResponseData();
        Map<Long, DescribeProducersResponseData.PartitionResponse> byQueue = new HashMap<>();
        for (DescribeProducersRequestData.TopicRequest topic : request.topics()) {
            response.topics().add(new DescribeProducersResponseData.TopicResponse().setName(topic.name()));
            for (int partition : topic.partitionIndexes()) {
                var result = new DescribeProducersResponseData.PartitionResponse().setPartitionIndex(partition);
                response.topics().getLast().partitions().add(result);
                try {
                    byQueue.put(cluster.queueHere(call, topic.name(), partition, Action.CONSUME), result);
                } catch (ApiException refusal) {
                    result.setErrorCode(Errors.forException(refusal).code());
                }
            }
        }
        if (byQueue.isEmpty()) {
            return CompletableFuture.completedFuture(response);
        }
        return cluster.core()
                .writer
                .read(() -> cluster.core().machines.sequences.standings(byQueue.keySet()).stream()
                        .map(each -> Map.entry(each.queue(), stateOf(each)))
                        .toList())
                .handleAsync(
                        (standings, failure) -> {
                            if (failure != null) {
                                byQueue.values()
                                        .forEach(result -> result.setErrorCode(Failures.ofPartition(failure)
                                                .error()
                                                .code()));
                                return response;
                            }
                            standings.forEach(each -> requireNonNull(byQueue.get(each.getKey()))
                                    .activeProducers()
                                    .add(each.getValue()));
                            return response;
                        },
                        call.client().channel().eventLoop());
    }

    private DescribeProducersResponseData.ProducerState stateOf(QueueSequences.Standing standing) {
        return new DescribeProducersResponseData.ProducerState()
                .setProducerId(standing.producerId())
                .setProducerEpoch(standing.producerEpoch())
                .setLastSequence(standing.lastSequence())
                .setLastTimestamp(standing.lastMillis())
                .setCoordinatorEpoch(-1)
                .setCurrentTxnStartOffset(
                        cluster.core().machines.transactions.of(standing.producerId()) instanceof OpenTransaction open
                                ? open.firstOffset(standing.queue())
                                : -1);
    }
}
