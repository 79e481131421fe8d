package io.keelmq.broker.kafka.group;

import io.keelmq.broker.core.metadata.GroupListing;
import io.keelmq.broker.directory.Directory;
import io.keelmq.broker.kafka.admin.Operations;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.broker.kafka.call.WorkLimit;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.shard.ShardView;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteGroupsResponseData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsResponseData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListGroupsResponseData;
import org.apache.kafka.common.protocol.Errors;

/** Lists, describes and deletes groups. The SDK's are among them, without their members, so that Kafka's tools show their lag. */
public final class GroupApi {
    private static final String CLASSIC = "classic";

    private final Cluster cluster;
    private final Coordinator coordinator;

    public GroupApi(Cluster cluster, Coordinator coordinator) {
        this.cluster = cluster;
        this.coordinator = coordinator;
    }

    /** Clients ask every broker, so each group is listed by one: its coordinator, or the first master if it has never had one. */
    public CompletableFuture<ListGroupsResponseData> list(Call call, ListGroupsRequestData request) {
        if (!cluster.core().replica.isMaster() || !matches(request.typesFilter(), CLASSIC)) {
            return CompletableFuture.completedFuture(new ListGroupsResponseData());
        }
        String first = cluster.directory().shards().stream()
                .filter(shard ->
                        Directory.masterOf(shard).filter(call.client()::reaches).isPresent())
                .map(ShardView::getName)
                .findFirst()
                .orElse("");
        CompletableFuture<List<GroupListing.Group>> known = cluster.nameservers()
                .link()
                .listGroups()
                .thenApply(GroupListing::groups)
                .exceptionally(_ -> List.of());
        return coordinator
                .each(group -> listed(group.name, group.membership.current().protocolType(), group.membership.state()))
                .thenCombineAsync(
                        known,
                        (held, all) -> {
                            Map<String, ListGroupsResponseData.ListedGroup> byName = new TreeMap<>();
                            all.stream()
                                    .filter(group -> Objects.requireNonNullElse(
                                                    cluster.directory().coordinatorOf(group.name()), first)
                                            .equals(cluster.shard()))
                                    .forEach(group -> byName.put(
                                            group.name(),
                                            listed(group.name(), ConsumerProtocol.TYPE, stateOf(group.members()))));
                            held.forEach(group -> byName.put(group.groupId(), group));
                            return new ListGroupsResponseData()
                                    .setGroups(byName.values().stream()
                                            .filter(group -> call.permissions().seesGroup(group.groupId())
                                                    && matches(request.statesFilter(), group.groupState()))
                                            .toList());
                        },
                        call.client().channel().eventLoop());
    }

    public CompletableFuture<DescribeGroupsResponseData> describe(Call call, DescribeGroupsRequestData request) {
        return Failures.inTurn(
                        request.groups().stream().distinct().toList(),
                        name -> {
                            call.permissions().requireSightOfGroup(name);
                            var result = new DescribeGroupsResponseData.DescribedGroup().setGroupId(name);
                            if (request.includeAuthorizedOperations()) {
                                result.setAuthorizedOperations(Operations.onGroup(call.permissions(), name));
                            }
                            return coordinator.with(
                                    name,
                                    group -> group != null
                                            ? CompletableFuture.completedFuture(describe(group, result))
                                            : coordinator
                                                    .transfer
                                                    .look(name)
                                                    .thenApply(known -> known.isEmpty()
                                                            ? result.setGroupState("Dead")
                                                            : result.setGroupState(stateOf(known.get()
                                                                                    .getMembers())
                                                                            .label)
                                                                    .setProtocolType(ConsumerProtocol.TYPE)));
                        },
                        (name, failure) -> new DescribeGroupsResponseData.DescribedGroup()
                                .setGroupId(name)
                                .setErrorCode(errorOf(failure)))
                .thenApply(new DescribeGroupsResponseData()::setGroups);
    }

    public CompletableFuture<DeleteGroupsResponseData> delete(Call call, DeleteGroupsRequestData request) {
        return Failures.inTurn(
                        request.groupsNames().stream().distinct().toList(),
                        name -> {
                            call.permissions().requireGroup(Action.ADMINISTER, name);
                            return coordinator.existing(name, call.authorizer().user(), group -> {
                                if (!group.membership.isEmpty()) {
                                    throw Errors.NON_EMPTY_GROUP.exception();
                                }
                                return coordinator
                                        .delete(group)
                                        .thenApply(_ ->
                                                new DeleteGroupsResponseData.DeletableGroupResult().setGroupId(name));
                            });
                        },
                        (name, failure) -> new DeleteGroupsResponseData.DeletableGroupResult()
                                .setGroupId(name)
                                .setErrorCode(errorOf(failure)))
                .thenApply(results -> new DeleteGroupsResponseData()
                        .setResults(new WorkLimit()
                                .fill(new DeleteGroupsResponseData.DeletableGroupResultCollection(), results)));
    }

    private static DescribeGroupsResponseData.DescribedGroup describe(
            HeldGroup group, DescribeGroupsResponseData.DescribedGroup result) {
        Generation generation = group.membership.current();
        boolean stable = group.membership.state() == Membership.State.STABLE;
        for (Member member : generation.members()) {
            var described = new DescribeGroupsResponseData.DescribedGroupMember()
                    .setMemberId(member.id)
                    .setGroupInstanceId(member.instanceId)
                    .setClientId(member.clientId)
                    .setClientHost(member.host);
            result.members()
                    .add(
                            stable
                                    ? described
                                            .setMemberMetadata(member.metadata(generation.protocol()))
                                            .setMemberAssignment(member.assignment)
                                    : described);
        }
        return result.setGroupState(group.membership.state().label)
                .setProtocolType(generation.protocolType())
                .setProtocolData(stable ? generation.protocol() : "");
    }

    private static ListGroupsResponseData.ListedGroup listed(String name, String protocolType, Membership.State state) {
        return new ListGroupsResponseData.ListedGroup()
                .setGroupId(name)
                .setProtocolType(protocolType)
                .setGroupState(state.label)
                .setGroupType(CLASSIC);
    }

    private static Membership.State stateOf(int members) {
        return members == 0 ? Membership.State.EMPTY : Membership.State.STABLE;
    }

    private static boolean matches(List<String> filter, String value) {
        return filter.isEmpty()
                || filter.stream().anyMatch(wanted -> wanted.strip().equalsIgnoreCase(value));
    }

    private static short errorOf(Throwable failure) {
        return Failures.ofGroup(failure, Errors.NON_EMPTY_GROUP).error().code();
    }
}
