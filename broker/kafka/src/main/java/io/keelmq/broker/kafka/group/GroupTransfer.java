package io.keelmq.broker.kafka.group;

import io.keelmq.broker.core.group.ClassicGroups;
import io.keelmq.broker.core.group.ClassicGroups.Offset;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.group.GroupSummary;
import io.keelmq.proto.replication.CopiedOffsets;
import io.keelmq.proto.replication.PeerAnswer;
import io.keelmq.proto.replication.PeerCall;
import io.keelmq.proto.shard.ClassicGroupGrant;
import io.keelmq.proto.shard.ClassicGroupSync;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A coordinator's dealings with the other servers. A group's true offsets are in one place at a time: at the queues' masters while the
 * SDK has it, and here while Kafka's clients do. They are brought in when it is claimed, copied out as they change, and copied out
 * whole before it is given back. Everything starts and ends on the log thread.
 */
record GroupTransfer(Cluster cluster) {
    /** What the nameserver knows of a group. */
    CompletableFuture<Optional<GroupSummary>> look(String name) {
        return sync(ClassicGroupSync.Action.LOOK, name, ClassicGroupSync.newBuilder())
                .thenApply(grant -> Optional.of(grant.getGroup()).filter(_ -> grant.hasGroup()));
    }

    /** The offsets that the queues' masters have for a group. It needs every shard that holds a topic of the group's. */
    CompletableFuture<List<Offset>> read(GroupSummary group) {
        List<Offset> found = new ArrayList<>();
        return onLogThread(cluster.nameservers().catchUp())
                .thenCompose(_ -> all(shardsOf(group).stream().map(shard -> readFrom(shard, group.getId(), 0, found))))
                .thenApply(_ -> found.stream()
                        .filter(each -> isReadBy(group, each.queue()))
                        .toList());
    }

    /** Takes a group from the SDK, or makes it. The log has it once this completes. */
    CompletableFuture<?> claim(String name, String user) {
        int epoch = cluster.core().replica.epoch();
        return sync(
                        ClassicGroupSync.Action.CLAIM,
                        name,
                        ClassicGroupSync.newBuilder().setUser(user))
                .thenCompose(grant -> read(grant.getGroup()).thenCompose(offsets -> {
                    // The record that makes it held comes last, so a claim that is cut short counts for nothing.
                    List<ByteBuffer> records = new ArrayList<>(List.of(ClassicGroups.removed(name)));
                    records.addAll(ClassicGroups.offsets(name, offsets));
                    records.add(ClassicGroups.held(
                            name,
                            grant.getGroup().getId(),
                            grant.getToken(),
                            cluster.core().machines.clock.nowMillis()));
                    return Failures.inTurn(
                            records,
                            record -> cluster.core()
                                    .writer
                                    .append(ClassicGroups.FORMAT_LEVEL, record.remaining(), entry -> {
                                        if (cluster.core().replica.epoch() != epoch) {
                                            throw ProblemException.retriable(
                                                    ProblemCode.NOT_MASTER,
                                                    "another master may have had the group meanwhile");
                                        }
                                        return entry.add(record);
                                    }));
                }));
    }

    /** Tells the nameserver the group's members and topics, and gets a new token to copy with. */
    CompletableFuture<?> report(HeldGroup group) {
        // With topics missing from the directory, the report would end their holds, and a copy would pass over their
        // offsets.
        return onLogThread(cluster.nameservers().catchUp()).thenCompose(_ -> sendReport(group));
    }

    private CompletableFuture<?> sendReport(HeldGroup group) {
        ClassicGroupSync.Builder report = GroupReport.of(group, cluster.directory());
        group.reportDue = false;
        group.wanted = false;
        return sync(ClassicGroupSync.Action.REPORT, group.name, report)
                .thenCompose(grant -> {
                    long id = grant.getGroup().getId();
                    if (id == group.stored().id()
                            && grant.getToken() == group.stored().token()) {
                        return CompletableFuture.completedFuture(grant);
                    }
                    // ZooKeeper had forgotten the claim, and perhaps the group.
                    group.stored().offsets().forEach(each -> group.uncopied.add(each.queue()));
                    return group.write(
                                    0,
                                    records -> records.add(ClassicGroups.held(
                                            group.name,
                                            id,
                                            grant.getToken(),
                                            group.stored().usedAtMillis())))
                            .thenApply(_ -> grant);
                })
                .thenAccept(grant -> group.copyToken = grant.getCopyToken())
                .whenComplete((_, failure) -> {
                    group.reportDue |= failure != null;
                    group.givenAway = isFenced(failure);
                });
    }

    /** Copies the offsets that have changed, once they are committed here. Those that fail stay to be copied. */
    CompletableFuture<?> copy(HeldGroup group) {
        List<Offset> taken = new ArrayList<>();
        return group.write(0, _ -> {
                    group.uncopied.stream()
                            .map(group.stored()::offset)
                            .filter(Objects::nonNull)
                            .forEach(taken::add);
                    group.uncopied.clear();
                    return group.stored().id();
                })
                .whenComplete((_, failure) -> putBack(group, taken, failure))
                .thenCompose(id -> {
                    Map<String, List<Offset>> byShard = taken.stream()
                            .collect(Collectors.groupingBy(each -> Objects.requireNonNullElse(
                                    cluster.directory().shardOf(each.queue()), "")));
                    byShard.remove("");
                    return all(byShard.entrySet().stream()
                            .map(shard -> Failures.inTurn(
                                            shard.getValue().stream()
                                                    .gather(Gatherers.windowFixed(Limits.MAX_QUEUES_PER_REQUEST))
                                                    .toList(),
                                            page -> write(shard.getKey(), id, group.copyToken, page))
                                    .whenComplete((_, failure) -> putBack(group, shard.getValue(), failure))));
                });
    }

    /** Gives an empty group back to the SDK. The report's new token fences any earlier copy that is still on its way. */
    CompletableFuture<?> release(HeldGroup group) {
        return report(group)
                .thenCompose(_ -> group.write(0, _ -> {
                    group.requireNothingPending();
                    return group.uncopied.addAll(
                            group.stored().offsets().map(Offset::queue).toList());
                }))
                .thenCompose(_ -> copy(group))
                .thenCompose(_ -> drop(group))
                .thenCompose(stored -> releaseUnheld(group.name, stored.token()));
    }

    CompletableFuture<?> releaseUnheld(String name, long token) {
        return sync(
                ClassicGroupSync.Action.RELEASE,
                name,
                ClassicGroupSync.newBuilder().setToken(token));
    }

    /** The id is never used again, so a shard that cannot be told keeps only some dead offsets. */
    CompletableFuture<?> delete(HeldGroup group) {
        return report(group)
                .thenCompose(_ -> drop(group))
                .thenCompose(stored -> sync(
                                ClassicGroupSync.Action.DELETE,
                                group.name,
                                ClassicGroupSync.newBuilder().setToken(stored.token()))
                        .thenCompose(_ -> all(stored.offsets()
                                        .map(each -> cluster.directory().shardOf(each.queue()))
                                        .filter(Objects::nonNull)
                                        .distinct()
                                        .map(shard -> cluster.peers()
                                                .call(PeerCall.newBuilder()
                                                        .setShard(shard)
                                                        .setGroupId(stored.id())
                                                        .setForget(true)
                                                        .build())))
                                .handle((_, _) -> true)));
    }

    /** Takes the group out of the log, and completes with what was stored of it. */
    CompletableFuture<ClassicGroups.Group> drop(HeldGroup group) {
        return group.write(0, records -> {
            ClassicGroups.Group stored = group.stored();
            group.requireNothingPending();
            records.add(ClassicGroups.removed(group.name));
            group.end();
            return stored;
        });
    }

    private static void putBack(HeldGroup group, List<Offset> offsets, @Nullable Throwable failure) {
        if (failure != null) {
            offsets.forEach(each -> group.uncopied.add(each.queue()));
            group.reportDue |= isFenced(failure);
        }
    }

    private static boolean isFenced(@Nullable Throwable failure) {
        return failure != null
                && ColdPool.causeOf(failure) instanceof ProblemException problem
                && problem.code() == ProblemCode.FENCED;
    }

    private CompletableFuture<PeerAnswer> write(String shard, long groupId, long token, List<Offset> offsets) {
        CopiedOffsets.Builder copy = CopiedOffsets.newBuilder().setToken(token);
        offsets.forEach(
                each -> copy.addQueues(each.queue()).addOffsets(each.offset()).addEpochs(Math.max(0, each.epoch())));
        return cluster.peers()
                .call(PeerCall.newBuilder()
                        .setShard(shard)
                        .setGroupId(groupId)
                        .setWrite(copy)
                        .build());
    }

    private CompletableFuture<Boolean> readFrom(String shard, long groupId, long firstQueue, List<Offset> found) {
        return cluster.peers()
                .call(PeerCall.newBuilder()
                        .setShard(shard)
                        .setGroupId(groupId)
                        .setReadFrom(firstQueue)
                        .build())
                .thenCompose(answer -> {
                    CopiedOffsets page = answer.getOffsets();
                    for (int i = 0; i < page.getQueuesCount(); i++) {
                        found.add(new Offset(page.getQueues(i), page.getOffsets(i), -1, ""));
                    }
                    return page.getQueuesCount() < Limits.MAX_QUEUES_PER_REQUEST
                            ? CompletableFuture.completedFuture(true)
                            : readFrom(shard, groupId, page.getQueuesList().getLast() + 1, found);
                });
    }

    /** A summary whose list of topics is at its limit may have left some out. */
    private Set<String> shardsOf(GroupSummary group) {
        Stream<Topic> topics = group.getPrefixesCount() > 0 || group.getTopicsCount() >= Limits.PAGE_SIZE
                ? cluster.directory().topics().stream()
                : group.getTopicsList().stream().map(cluster.directory()::topic).filter(Objects::nonNull);
        return topics.flatMap(topic -> topic.getPlacementsList().stream())
                .map(Placement::getShard)
                .collect(Collectors.toSet());
    }

    /** A group's offset in its own dead letters says which are settled, and stays where it is. */
    private boolean isReadBy(GroupSummary group, long queue) {
        return !(cluster.directory().topic(QueueId.topicId(queue)) instanceof Topic topic)
                || !topic.getName().equals(Names.deadLetterTopic(group.getName()))
                || group.getTopicsList().contains(topic.getName());
    }

    private CompletableFuture<ClassicGroupGrant> sync(
            ClassicGroupSync.Action action, String name, ClassicGroupSync.Builder message) {
        return onLogThread(cluster.nameservers()
                .sync(message.setAction(action)
                        .setName(name)
                        .setShard(cluster.shard())
                        .setEpoch(cluster.core().replica.epoch())
                        .build()));
    }

    private <T> CompletableFuture<T> onLogThread(CompletableFuture<T> call) {
        return call.whenCompleteAsync((_, _) -> {}, cluster.core().logThread);
    }

    private static CompletableFuture<?> all(Stream<? extends CompletableFuture<?>> calls) {
        return CompletableFuture.allOf(calls.toArray(CompletableFuture<?>[]::new));
    }
}
