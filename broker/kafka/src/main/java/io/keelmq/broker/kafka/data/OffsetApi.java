package io.keelmq.broker.kafka.data;

import io.keelmq.broker.core.lookup.OffsetLookup;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.replica.LogHistory;
import io.keelmq.broker.kafka.admin.TopicSettings;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.broker.kafka.call.WorkLimit;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.Limits;
import io.keelmq.store.StoreReader;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.LongUnaryOperator;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteRecordsResponseData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsResponseData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** The requests that find or move a partition's offsets. The cold pool does their searches. */
public record OffsetApi(Cluster cluster) {
    private static final long LATEST = -1;
    private static final long EARLIEST = -2;
    private static final long GREATEST_TIMESTAMP = -3;

    /** Some partitions' questions of one kind, each with what takes its answer or its error. */
    private static final class Search<T> {
        final List<Long> queues = new ArrayList<>();
        final List<Long> arguments = new ArrayList<>();
        final List<Consumer<T>> answers = new ArrayList<>();
        final List<Consumer<Short>> errors = new ArrayList<>();

        void add(long queue, long argument, Consumer<T> answer, Consumer<Short> error) {
            queues.add(queue);
            arguments.add(argument);
            answers.add(answer);
            errors.add(error);
        }

        CompletableFuture<?> run(BiFunction<List<Long>, List<Long>, CompletableFuture<List<T>>> search) {
            return search.apply(queues, arguments).handle((found, failure) -> {
                short error = failure == null
                        ? 0
                        : Failures.ofPartition(failure).error().code();
                for (int i = 0; i < queues.size(); i++) {
                    if (failure == null) {
                        answers.get(i).accept(found.get(i));
                    } else {
                        errors.get(i).accept(error);
                    }
                }
                return true;
            });
        }
    }

    public CompletableFuture<ListOffsetsResponseData> list(Call call, ListOffsetsRequestData request) {
        ListOffsetsResponseData response = new ListOffsetsResponseData();
        Search<Long> earliest = new Search<>();
        Search<Optional<StoreReader.Timestamped>> timed = new Search<>();
        Set<Long> seen = new HashSet<>();
        LongUnaryOperator endOf = request.isolationLevel() == 0
                ? cluster.core().store::endOffset
                : cluster.core().lookup.isolation()::stableOffset;
        boolean hasEpoch = call.version() >= 4;
        int epoch = hasEpoch ? cluster.core().replica.epoch() : -1;
        for (ListOffsetsRequestData.ListOffsetsTopic topic : request.topics()) {
            response.topics().add(new ListOffsetsResponseData.ListOffsetsTopicResponse().setName(topic.name()));
            for (ListOffsetsRequestData.ListOffsetsPartition partition : topic.partitions()) {
                var result = new ListOffsetsResponseData.ListOffsetsPartitionResponse()
                        .setPartitionIndex(partition.partitionIndex());
                response.topics().getLast().partitions().add(result);
                long time = partition.timestamp();
                ifLed(
                        call,
                        topic.name(),
                        partition.partitionIndex(),
                        null,
                        partition.currentLeaderEpoch(),
                        result::setErrorCode,
                        queue -> {
                            if (!seen.add(queue)) {
                                result.setErrorCode(Errors.INVALID_REQUEST.code());
                            } else if (time == LATEST) {
                                result.setOffset(endOf.applyAsLong(queue)).setLeaderEpoch(epoch);
                            } else if (time == EARLIEST) {
                                earliest.add(
                                        queue,
                                        0,
                                        offset -> result.setOffset(offset).setLeaderEpoch(epoch),
                                        result::setErrorCode);
                            } else if (time >= 0 || (time == GREATEST_TIMESTAMP && call.version() >= 7)) {
                                timed.add(
                                        queue,
                                        time < 0 ? Long.MAX_VALUE : Math.min(time, Long.MAX_VALUE - 1),
                                        found -> found.filter(it -> it.offset() < endOf.applyAsLong(queue))
                                                .ifPresent(it -> result.setOffset(it.offset())
                                                        .setTimestamp(it.timestampMillis())
                                                        .setLeaderEpoch(hasEpoch ? it.epoch() : -1)),
                                        result::setErrorCode);
                            } else {
                                result.setErrorCode(Errors.UNSUPPORTED_VERSION.code());
                            }
                        });
            }
        }
        OffsetLookup lookup = cluster.core().lookup;
        return earliest.run(lookup::offsetsAt).thenCombine(timed.run(lookup::atTimestamps), (_, _) -> response);
    }

    /** Where each partition stood when an epoch ended, by which a client notices that an election has cut what it read. */
    public CompletableFuture<OffsetForLeaderEpochResponseData> epochEnds(
            Call call, OffsetForLeaderEpochRequestData request) {
        OffsetForLeaderEpochResponseData response = new OffsetForLeaderEpochResponseData();
        Search<Long> ends = new Search<>();
        WorkLimit work = new WorkLimit();
        LogHistory history = cluster.core().replica.history();
        for (OffsetForLeaderEpochRequestData.OffsetForLeaderTopic topic : request.topics()) {
            var results = new OffsetForLeaderEpochResponseData.OffsetForLeaderTopicResult().setTopic(topic.topic());
            work.add(response.topics(), results);
            for (OffsetForLeaderEpochRequestData.OffsetForLeaderPartition partition : topic.partitions()) {
                var result = new OffsetForLeaderEpochResponseData.EpochEndOffset().setPartition(partition.partition());
                results.partitions().add(result);
                int epoch = partition.leaderEpoch();
                ifLed(
                        call,
                        topic.topic(),
                        partition.partition(),
                        null,
                        partition.currentLeaderEpoch(),
                        result::setErrorCode,
                        queue -> {
                            if (epoch >= 0 && epoch <= cluster.core().replica.epoch()) {
                                long position = epoch == cluster.core().replica.epoch()
                                        ? Long.MAX_VALUE
                                        : history.epochEnd(epoch);
                                ends.add(
                                        queue,
                                        position,
                                        offset -> result.setEndOffset(offset)
                                                .setLeaderEpoch(history.epochAtOrBefore(epoch)),
                                        result::setErrorCode);
                            }
                        });
            }
        }
        return ends.run(cluster.core().lookup::offsetsAt).thenApply(_ -> response);
    }

    public CompletableFuture<DeleteRecordsResponseData> deleteRecords(Call call, DeleteRecordsRequestData request) {
        DeleteRecordsResponseData response = new DeleteRecordsResponseData();
        Search<Long> starts = new Search<>();
        WorkLimit work = new WorkLimit();
        for (DeleteRecordsRequestData.DeleteRecordsTopic topic : request.topics()) {
            var results = new DeleteRecordsResponseData.DeleteRecordsTopicResult().setName(topic.name());
            work.add(response.topics(), results);
            boolean deletes =
                    !(cluster.directory().topic(topic.name()) instanceof Topic known) || TopicSettings.deletes(known);
            for (DeleteRecordsRequestData.DeleteRecordsPartition partition : topic.partitions()) {
                var result = new DeleteRecordsResponseData.DeleteRecordsPartitionResult()
                        .setPartitionIndex(partition.partitionIndex())
                        .setLowWatermark(-1);
                work.add(results.partitions(), result);
                ifLed(
                        call,
                        topic.name(),
                        partition.partitionIndex(),
                        Action.ADMINISTER,
                        -1,
                        result::setErrorCode,
                        queue -> {
                            long end = cluster.core().store.endOffset(queue);
                            if (!deletes || partition.offset() < LATEST || partition.offset() > end) {
                                result.setErrorCode(
                                        (deletes ? Errors.OFFSET_OUT_OF_RANGE : Errors.POLICY_VIOLATION).code());
                            } else {
                                starts.add(
                                        queue,
                                        partition.offset() == LATEST ? end : partition.offset(),
                                        result::setLowWatermark,
                                        result::setErrorCode);
                            }
                        });
            }
        }
        return starts.run(this::deleteBefore).thenApply(_ -> response);
    }

    private CompletableFuture<List<Long>> deleteBefore(List<Long> queues, List<Long> offsets) {
        List<SortedMap<Long, Long>> pages = new ArrayList<>();
        for (int i = 0; i < queues.size(); i++) {
            if (i % Limits.MAX_QUEUES_PER_REQUEST == 0) {
                pages.add(new TreeMap<>());
            }
            pages.getLast().put(queues.get(i), offsets.get(i));
        }
        return CompletableFuture.allOf(pages.stream()
                        .map(cluster.core().deletion::deleteBefore)
                        .toArray(CompletableFuture<?>[]::new))
                .thenApply(_ -> queues.stream().map(cluster::startOffset).toList());
    }

    /** A broker has one log, and the sizes of large partitions are estimates. */
    public CompletableFuture<DescribeLogDirsResponseData> sizes(Call call, DescribeLogDirsRequestData request) {
        if (!call.permissions().administersCluster()) {
            throw Errors.CLUSTER_AUTHORIZATION_FAILED.exception();
        }
        var directory = new DescribeLogDirsResponseData.DescribeLogDirsResult().setLogDir("commitlog");
        Search<Long> sizes = new Search<>();
        Catalog.View catalog = cluster.core().catalog.view();
        catalog.idsByName().forEach((name, topicId) -> {
            var asked = request.topics() == null ? null : request.topics().find(name);
            if (request.topics() == null || asked != null) {
                var topic = new DescribeLogDirsResponseData.DescribeLogDirsTopic().setName(name);
                Set<Integer> partitions = asked == null ? null : Set.copyOf(asked.partitions());
                catalog.queues(topicId)
                        .filter(queue -> partitions == null || partitions.contains(QueueId.queue(queue)))
                        .forEach(queue -> {
                            var result = new DescribeLogDirsResponseData.DescribeLogDirsPartition()
                                    .setPartitionIndex(QueueId.queue(queue));
                            topic.partitions().add(result);
                            sizes.add(queue, 0, result::setPartitionSize, directory::setErrorCode);
                        });
                directory.topics().add(topic);
            }
        });
        return sizes.run((queues, _) -> cluster.core().lookup.sizes(queues))
                .thenApply(_ -> new DescribeLogDirsResponseData().setResults(List.of(directory)));
    }

    /** Goes on with the queue's id if this broker leads it in the client's epoch, and otherwise gives the error. */
    private void ifLed(
            Call call,
            String topic,
            int partition,
            @Nullable Action action,
            int epoch,
            Consumer<Short> refuse,
            LongConsumer next) {
        try {
            long queue = cluster.queueHere(call, topic, partition, action);
            cluster.checkEpoch(epoch).maybeThrow();
            if (!cluster.core().replica.isMaster() || !cluster.core().store.isServing()) {
                throw Errors.NOT_LEADER_OR_FOLLOWER.exception();
            }
            next.accept(queue);
        } catch (ApiException refusal) {
            refuse.accept(Errors.forException(refusal).code());
        }
    }
}
