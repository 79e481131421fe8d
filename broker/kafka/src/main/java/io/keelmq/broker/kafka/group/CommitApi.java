package io.keelmq.broker.kafka.group;

import io.keelmq.broker.core.group.ClassicGroups;
import io.keelmq.broker.core.group.ClassicGroups.Offset;
import io.keelmq.broker.core.group.GroupOffsets;
import io.keelmq.broker.core.isolation.PendingOffset;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.transaction.TransactionCoordinator;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.broker.kafka.call.WorkLimit;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.RedriveTopic;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetDeleteResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData;
import org.apache.kafka.common.protocol.Errors;

/** Commits and deletes a group's offsets. They all lie in its coordinator's log, so a commit is atomic across shards. */
public final class CommitApi {
    private static final int MAX_METADATA_LENGTH = 4_096;

    /** An offset's record, with its metadata at the three bytes that a character can take. */
    private static final int BYTES_PER_OFFSET = 24;

    private static final int BYTES_PER_CHARACTER = 3;

    private final Cluster cluster;
    private final Coordinator coordinator;

    public CommitApi(Cluster cluster, Coordinator coordinator) {
        this.cluster = cluster;
        this.coordinator = coordinator;
    }

    public CompletableFuture<OffsetCommitResponseData> commit(Call call, OffsetCommitRequestData request) {
        return commit(
                call,
                request,
                (group, offsets) -> put(
                        group,
                        offsets,
                        () -> group.membership.mayCommit(
                                request.memberId(), request.groupInstanceId(), request.generationIdOrMemberEpoch())));
    }

    /** The offsets are checked as any others, and then wait in this shard's log for the transaction's marker. */
    public CompletableFuture<TxnOffsetCommitResponseData> commitInTransaction(
            Call call, TxnOffsetCommitRequestData request) {
        TransactionCoordinator.Caller caller =
                call.asProducer(request.transactionalId(), request.producerId(), request.producerEpoch());
        OffsetCommitRequestData plain = TransactionalCommits.plain(request);
        return commit(call, plain, (group, offsets) -> {
                    group.usedAtMillis = coordinator.now();
                    List<PendingOffset> pending = offsets.stream()
                            .map(each -> new PendingOffset(
                                    group.name, 0, 0, each.queue(), each.offset(), each.epoch(), each.metadata()))
                            .toList();
                    return cluster.transactions()
                            .addOffsets(
                                    caller,
                                    pending,
                                    () -> Optional.of(mayCommitInTransaction(group, offsets, plain))
                                            .filter(error -> error != Errors.NONE))
                            .handle((objection, failure) -> failure == null
                                    ? objection.orElse(Errors.NONE)
                                    : Failures.ofTransaction(failure, Errors.INVALID_PRODUCER_EPOCH)
                                            .error());
                })
                .thenApply(TransactionalCommits::answer);
    }

    private Errors mayCommitInTransaction(HeldGroup group, List<Offset> offsets, OffsetCommitRequestData request) {
        if (group.hasEnded()) {
            return Errors.NOT_COORDINATOR;
        }
        if (!hasRoom(group, offsets)) {
            return Errors.INVALID_COMMIT_OFFSET_SIZE;
        }
        return group.membership.mayCommitInTransaction(
                request.memberId(), request.groupInstanceId(), request.generationIdOrMemberEpoch());
    }

    private CompletableFuture<OffsetCommitResponseData> commit(
            Call call,
            OffsetCommitRequestData request,
            BiFunction<HeldGroup, List<Offset>, CompletableFuture<Errors>> store) {
        MemberApi.requireConsume(call, request.groupId());
        boolean allKnown = request.topics().stream()
                .allMatch(topic -> cluster.directory().topic(topic.name()) instanceof Topic known
                        && topic.partitions().stream()
                                .allMatch(partition -> partition.partitionIndex() < known.getQueues()));
        return cluster.catchUpUnless(allKnown, call)
                .thenCompose(_ -> commitKnown(call, request, store))
                .exceptionally(failure -> {
                    throw Failures.ofGroup(failure, Errors.UNKNOWN_MEMBER_ID).exception();
                });
    }

    private CompletableFuture<OffsetCommitResponseData> commitKnown(
            Call call,
            OffsetCommitRequestData request,
            BiFunction<HeldGroup, List<Offset>, CompletableFuture<Errors>> store) {
        OffsetCommitResponseData response = new OffsetCommitResponseData();
        List<OffsetCommitResponseData.OffsetCommitResponsePartition> accepted = new ArrayList<>();
        List<Offset> offsets = new ArrayList<>();
        for (OffsetCommitRequestData.OffsetCommitRequestTopic asked : request.topics()) {
            response.topics().add(new OffsetCommitResponseData.OffsetCommitResponseTopic().setName(asked.name()));
            Topic topic = cluster.topicOrEmpty(asked.name());
            boolean allowed = call.permissions().allowsTopic(Action.CONSUME, asked.name());
            for (OffsetCommitRequestData.OffsetCommitRequestPartition partition : asked.partitions()) {
                String metadata = Objects.requireNonNullElse(partition.committedMetadata(), "");
                Errors error = refusal(allowed, topic, partition.partitionIndex());
                error = error == Errors.NONE && metadata.length() > MAX_METADATA_LENGTH
                        ? Errors.OFFSET_METADATA_TOO_LARGE
                        : error;
                var result = new OffsetCommitResponseData.OffsetCommitResponsePartition()
                        .setPartitionIndex(partition.partitionIndex())
                        .setErrorCode(error.code());
                response.topics().getLast().partitions().add(result);
                if (error == Errors.NONE) {
                    accepted.add(result);
                    offsets.add(new Offset(
                            QueueId.of(topic.getId(), partition.partitionIndex()),
                            Math.max(GroupOffsets.NONE, partition.committedOffset()),
                            Math.max(-1, partition.committedLeaderEpoch()),
                            metadata));
                }
            }
        }
        if (offsets.isEmpty()) {
            return CompletableFuture.completedFuture(response);
        }
        int generation = request.generationIdOrMemberEpoch();
        return coordinator
                .with(
                        request.groupId(),
                        group -> group == null && generation >= 0
                                ? CompletableFuture.completedFuture(Errors.ILLEGAL_GENERATION)
                                : coordinator.claimed(
                                        request.groupId(),
                                        call.authorizer().user(),
                                        held -> store.apply(held, offsets)))
                .exceptionally(failure -> ColdPool.causeOf(failure) instanceof ProblemException problem
                                && problem.code() == ProblemCode.TOO_LARGE
                        ? Errors.INVALID_COMMIT_OFFSET_SIZE
                        : Failures.ofGroup(failure, Errors.UNKNOWN_MEMBER_ID).error())
                .thenApply(error -> {
                    accepted.forEach(result -> result.setErrorCode(error.code()));
                    return response;
                });
    }

    /** The check runs in the write's own turn, so that no rebalance comes between the two. */
    private CompletableFuture<Errors> put(HeldGroup group, List<Offset> offsets, Supplier<Errors> check) {
        int bytes = offsets.stream()
                .mapToInt(each ->
                        BYTES_PER_OFFSET + BYTES_PER_CHARACTER * each.metadata().length())
                .sum();
        // From now, so that the group is not taken for unused while the write waits.
        group.usedAtMillis = coordinator.now();
        return group.write(bytes, records -> {
            Errors refusal = check.get();
            if (refusal != Errors.NONE) {
                return refusal;
            }
            List<Offset> changed = group.changedAmong(offsets);
            if (!hasRoom(group, changed)) {
                return Errors.INVALID_COMMIT_OFFSET_SIZE;
            }
            group.noteOffsets(changed);
            records.addAll(ClassicGroups.offsets(group.name, changed));
            return Errors.NONE;
        });
    }

    private boolean hasRoom(HeldGroup group, List<Offset> offsets) {
        ClassicGroups.Group stored = group.stored();
        long growth = offsets.stream()
                .mapToLong(next -> next.heapBytes()
                        - (stored.offset(next.queue()) instanceof Offset before ? before.heapBytes() : 0))
                .sum();
        return growth <= 0
                || stored.offsetBytes() + growth <= Coordinator.SMALL_GROUP_BYTES
                || coordinator.hasHeapFor(growth);
    }

    public CompletableFuture<OffsetDeleteResponseData> delete(Call call, OffsetDeleteRequestData request) {
        return cluster.catchUpUnless(false, call)
                .thenCompose(_ -> {
                    call.permissions().requireGroup(Action.ADMINISTER, request.groupId());
                    return coordinator.existing(
                            request.groupId(), call.authorizer().user(), group -> delete(call, request, group));
                })
                .exceptionally(failure -> new OffsetDeleteResponseData()
                        .setErrorCode(Failures.ofGroup(failure, Errors.NON_EMPTY_GROUP)
                                .error()
                                .code()));
    }

    private CompletableFuture<OffsetDeleteResponseData> delete(
            Call call, OffsetDeleteRequestData request, HeldGroup group) {
        Generation generation = group.membership.current();
        if (!generation.members().isEmpty() && !generation.protocolType().equals(ConsumerProtocol.TYPE)) {
            throw Errors.NON_EMPTY_GROUP.exception();
        }
        Set<String> subscribed = generation.members().stream()
                .flatMap(member -> member.topics.stream())
                .collect(Collectors.toSet());
        OffsetDeleteResponseData response = new OffsetDeleteResponseData();
        List<Offset> deleted = new ArrayList<>();
        WorkLimit work = new WorkLimit();
        for (OffsetDeleteRequestData.OffsetDeleteRequestTopic asked : request.topics()) {
            var results = new OffsetDeleteResponseData.OffsetDeleteResponseTopic().setName(asked.name());
            work.add(response.topics(), results);
            Topic topic = cluster.topicOrEmpty(asked.name());
            for (OffsetDeleteRequestData.OffsetDeleteRequestPartition partition : asked.partitions()) {
                Errors error = refusal(call.permissions().seesTopic(asked.name()), topic, partition.partitionIndex());
                error = error == Errors.NONE && subscribed.contains(asked.name())
                        ? Errors.GROUP_SUBSCRIBED_TO_TOPIC
                        : error;
                work.add(
                        results.partitions(),
                        new OffsetDeleteResponseData.OffsetDeleteResponsePartition()
                                .setPartitionIndex(partition.partitionIndex())
                                .setErrorCode(error.code()));
                long queue = QueueId.of(topic.getId(), partition.partitionIndex());
                // One deletion is logged even with no offset, so that the group lets go of a topic that it only
                // subscribed to.
                boolean dropsTopic = results.partitions().size() == 1
                        && !Names.isDeadLetterTopic(asked.name())
                        && !asked.name().startsWith(RedriveTopic.PREFIX);
                if (error == Errors.NONE && (dropsTopic || group.stored().offset(queue) != null)) {
                    deleted.add(Offset.deleted(queue));
                    // The mark of a renewed subscription lies in the first partition, and goes with any deletion.
                    if (dropsTopic
                            && group.stored().offset(QueueId.of(topic.getId(), 0)) instanceof Offset first
                            && first.isAwaited()) {
                        deleted.add(Offset.deleted(first.queue()));
                    }
                }
            }
        }
        return put(group, deleted, () -> Errors.NONE)
                .thenApply(error ->
                        error == Errors.NONE ? response : new OffsetDeleteResponseData().setErrorCode(error.code()));
    }

    private static Errors refusal(boolean allowed, Topic topic, int partition) {
        return !allowed
                ? Errors.TOPIC_AUTHORIZATION_FAILED
                : partition < 0 || partition >= topic.getQueues() ? Errors.UNKNOWN_TOPIC_OR_PARTITION : Errors.NONE;
    }
}
