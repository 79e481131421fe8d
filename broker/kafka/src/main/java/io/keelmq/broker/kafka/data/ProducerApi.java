package io.keelmq.broker.kafka.data;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.proto.access.Rule.Action;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeProducersResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.Errors;

/** Gives idempotent producers their ids, and describes them. */
public record ProducerApi(Cluster cluster) {
    /** Random ids need no server, survive any restore, and cannot be guessed. Two bits are left free. */
    private static final int ID_BITS = 61;

    private static final SecureRandom RANDOM = new SecureRandom();

    public CompletableFuture<InitProducerIdResponseData> init(Call call, InitProducerIdRequestData request) {
        if (request.transactionalId() != null) {
            throw Errors.UNSUPPORTED_VERSION.exception();
        }
        return CompletableFuture.completedFuture(
                new InitProducerIdResponseData().setProducerId(RANDOM.nextLong(1L << ID_BITS)));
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
                .read(() -> cluster.core().machines.sequences.standings(byQueue.keySet()))
                .handleAsync(
                        (standings, failure) -> {
                            if (failure != null) {
                                byQueue.values()
                                        .forEach(result -> result.setErrorCode(Failures.ofPartition(failure)
                                                .error()
                                                .code()));
                                return response;
                            }
                            standings.forEach(each -> requireNonNull(byQueue.get(each.queue()))
                                    .activeProducers()
                                    .add(new DescribeProducersResponseData.ProducerState()
                                            .setProducerId(each.producerId())
                                            .setProducerEpoch(each.producerEpoch())
                                            .setLastSequence(each.lastSequence())
                                            .setLastTimestamp(each.lastMillis())
                                            .setCoordinatorEpoch(-1)));
                            return response;
                        },
                        call.client().channel().eventLoop());
    }
}
