package io.keelmq.broker.kafka.group;

import io.keelmq.broker.core.group.ClassicGroups.Offset;
import io.keelmq.broker.core.group.GroupOffsets;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.QueueMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Tells a group's committed offsets, whether this coordinator holds the group or the SDK's members have it. */
public final class OffsetFetchApi {
    /** In the place of an offset that an open transaction may yet change. */
    private static final long UNSTABLE = Long.MIN_VALUE;

    private final Cluster cluster;
    private final Coordinator coordinator;

    public OffsetFetchApi(Cluster cluster, Coordinator coordinator) {
        this.cluster = cluster;
        this.coordinator = coordinator;
    }

    public CompletableFuture<OffsetFetchResponseData> fetch(Call call, OffsetFetchRequestData request) {
        if (call.version() >= 8) {
            return Failures.inTurn(
                            request.groups().stream().distinct().toList(),
                            group -> fetch(call, group, request.requireStable()))
                    .thenApply(new OffsetFetchResponseData()::setGroups);
        }
        var asked = new OffsetFetchRequestData.OffsetFetchRequestGroup()
                .setGroupId(request.groupId())
                .setTopics(
                        request.topics() == null
                                ? null
                                : request.topics().stream()
                                        .map(topic -> new OffsetFetchRequestData.OffsetFetchRequestTopics()
                                                .setName(topic.name())
                                                .setPartitionIndexes(topic.partitionIndexes()))
                                        .toList());
        return fetch(call, asked, request.requireStable()).thenApply(group -> {
            // Version 1 has an error only for each partition, which Kafka's own error response fills in.
            Errors.forCode(group.errorCode()).maybeThrow();
            return new OffsetFetchResponseData()
                    .setTopics(group.topics().stream()
                            .map(topic -> new OffsetFetchResponseData.OffsetFetchResponseTopic()
                                    .setName(topic.name())
                                    .setPartitions(topic.partitions().stream()
                                            .map(each -> new OffsetFetchResponseData.OffsetFetchResponsePartition()
                                                    .setPartitionIndex(each.partitionIndex())
                                                    .setCommittedOffset(each.committedOffset())
                                                    .setCommittedLeaderEpoch(each.committedLeaderEpoch())
                                                    .setMetadata(each.metadata())
                                                    .setErrorCode(each.errorCode()))
                                            .toList()))
                            .toList());
        });
    }

    /** "No offset" sends a consumer to a queue's start or end, so it is never said for want of knowing the topic. */
    private CompletableFuture<OffsetFetchResponseData.OffsetFetchResponseGroup> fetch(
            Call call, OffsetFetchRequestData.OffsetFetchRequestGroup asked, boolean stableOnly) {
        var result = new OffsetFetchResponseData.OffsetFetchResponseGroup().setGroupId(asked.groupId());
        boolean allKnown = asked.topics() == null
                || asked.topics().stream().allMatch(topic -> cluster.directory().topic(topic.name()) != null);
        return cluster.catchUpUnless(allKnown, call)
                .thenCompose(_ -> {
                    call.permissions().requireSightOfGroup(asked.groupId());
                    return coordinator.with(asked.groupId(), group -> offsetsOf(asked.groupId(), group, stableOnly));
                })
                .thenApplyAsync(
                        offsets -> result.setTopics(
                                asked.topics() == null
                                        ? describeAll(call, offsets)
                                        : describe(call, asked.topics(), offsets)),
                        call.client().channel().eventLoop())
                .exceptionally(failure -> result.setErrorCode(Failures.ofGroup(failure, Errors.NOT_COORDINATOR)
                        .error()
                        .code()));
    }

    /** A group that is not held here is not claimed for this: its offsets are read from the queues' masters. */
    private CompletableFuture<List<Offset>> offsetsOf(String name, @Nullable HeldGroup group, boolean stableOnly) {
        if (group != null) {
            return cluster.core().writer.read(() -> {
                Set<Long> pending = stableOnly ? group.pendingQueues() : Set.of();
                return Stream.concat(
                                group.stored().offsets().filter(each -> !pending.contains(each.queue())),
                                pending.stream().map(queue -> new Offset(queue, UNSTABLE, -1, "")))
                        .toList();
            });
        }
        return coordinator
                .transfer
                .look(name)
                .thenCompose(known ->
                        known.map(coordinator.transfer::read).orElse(CompletableFuture.completedFuture(List.of())));
    }

    private List<OffsetFetchResponseData.OffsetFetchResponseTopics> describe(
            Call call, List<OffsetFetchRequestData.OffsetFetchRequestTopics> topics, List<Offset> offsets) {
        QueueMap<Offset> byQueue = new QueueMap<>();
        offsets.forEach(each -> byQueue.put(each.queue(), each));
        return topics.stream()
                .map(asked -> {
                    boolean allowed = call.permissions().seesTopic(asked.name());
                    int topicId = allowed ? cluster.topicOrEmpty(asked.name()).getId() : 0;
                    return new OffsetFetchResponseData.OffsetFetchResponseTopics()
                            .setName(asked.name())
                            .setPartitions(asked.partitionIndexes().stream()
                                    .distinct()
                                    .map(index -> QueueId.of(topicId, index))
                                    .map(queue -> describe(Objects.requireNonNullElseGet(
                                            byQueue.get(queue), () -> Offset.deleted(queue))))
                                    .map(told -> allowed
                                            ? told
                                            : told.setErrorCode(Errors.TOPIC_AUTHORIZATION_FAILED.code()))
                                    .toList());
                })
                .toList();
    }

    private List<OffsetFetchResponseData.OffsetFetchResponseTopics> describeAll(Call call, List<Offset> offsets) {
        Map<String, OffsetFetchResponseData.OffsetFetchResponseTopics> byTopic = new TreeMap<>();
        for (Offset each : offsets) {
            if (each.offset() != GroupOffsets.NONE
                    && cluster.directory().topic(QueueId.topicId(each.queue())) instanceof Topic topic
                    && call.permissions().seesTopic(topic.getName())) {
                byTopic.computeIfAbsent(
                                topic.getName(),
                                name -> new OffsetFetchResponseData.OffsetFetchResponseTopics().setName(name))
                        .partitions()
                        .add(describe(each));
            }
        }
        return List.copyOf(byTopic.values());
    }

    private static OffsetFetchResponseData.OffsetFetchResponsePartitions describe(Offset offset) {
        return new OffsetFetchResponseData.OffsetFetchResponsePartitions()
                .setPartitionIndex(QueueId.queue(offset.queue()))
                .setErrorCode((offset.offset() == UNSTABLE ? Errors.UNSTABLE_OFFSET_COMMIT : Errors.NONE).code())
                .setCommittedOffset(Math.max(GroupOffsets.NONE, offset.offset()))
                .setCommittedLeaderEpoch(Math.max(-1, offset.epoch()))
                .setMetadata(offset.metadata());
    }
}
