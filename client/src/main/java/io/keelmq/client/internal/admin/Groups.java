package io.keelmq.client.internal.admin;

import io.keelmq.client.GroupInfo;
import io.keelmq.client.KeelException;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnknownGroupException;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.data.ForgetGroup;
import io.keelmq.proto.data.ForgetTopics;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.group.DropSubscriptionRequest;
import io.keelmq.proto.group.DroppedTopics;
import io.keelmq.proto.group.GroupList;
import io.keelmq.proto.group.GroupName;
import io.keelmq.proto.group.GroupPage;
import io.keelmq.proto.group.GroupQueue;
import io.keelmq.proto.group.GroupServiceGrpc;
import io.keelmq.proto.group.GroupServiceGrpc.GroupServiceBlockingStub;
import io.keelmq.proto.group.GroupSummary;
import io.keelmq.proto.group.GroupToken;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.RedriveTopic;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Consumer groups: the nameserver knows their members, and each shard's master their offsets. */
final class Groups {
    private static final Logger LOG = LoggerFactory.getLogger(Groups.class);

    /** A group's queues in order of topic and number, and beside each its owner's id, or the empty string. */
    record Holdings(List<QueuePage.Queue> queues, List<String> owners) {}

    private final Cluster cluster;

    Groups(Cluster cluster) {
        this.cluster = cluster;
    }

    List<GroupInfo> list() {
        List<GroupInfo> groups = new ArrayList<>();
        GroupList page;
        do {
            ListRequest request = ListRequest.newBuilder()
                    .setAfter(
                            groups.isEmpty()
                                    ? ""
                                    : groups.get(groups.size() - 1).name())
                    .build();
            page = call("list groups", stub -> stub.listGroups(request));
            page.getGroupsList().forEach(group -> groups.add(info(group)));
        } while (page.getMore());
        return groups;
    }

    long idOf(String group) {
        return fetch(group).getGroup().getId();
    }

    /** As {@link #idOf}, for a change to its offsets. A group of Kafka's clients must have stopped, and is taken from them. */
    long takeOver(String name) {
        GroupSummary group = fetch(name).getGroup();
        return group.getClassic() ? fence("change", name).getGroupId() : group.getId();
    }

    /** Fails if the group has members. The token is good for changing its offsets until one joins. */
    GroupToken fence(String verb, String name) {
        return call(verb + " group '" + name + "'", stub -> stub.fenceGroup(named(name)));
    }

    static boolean isRedriveTopic(String topic) {
        return topic.startsWith(RedriveTopic.PREFIX);
    }

    /** The id is never used again, so a shard that cannot be told keeps only some dead offsets. */
    void delete(String name) {
        long id = fetch(name).getGroup().getId();
        try {
            id = call("delete group '" + name + "'", stub -> stub.deleteGroup(named(name)))
                    .getGroupId();
        } catch (UnknownGroupException e) {
            LOG.debug("Group '{}' has just gone, as after an attempt whose reply was lost", name);
        }
        Request.Builder forget =
                Request.newBuilder().setForgetGroup(ForgetGroup.newBuilder().setGroupId(id));
        try (MasterConnections masters = new MasterConnections(cluster)) {
            for (ShardRoute shard : cluster.routes().shards()) {
                try {
                    masters.ask(shard.getName(), forget);
                } catch (KeelException e) {
                    LOG.warn("Group '{}' is deleted, but its offsets stay on one shard: {}", name, e.getMessage());
                }
            }
        }
    }

    /** The offsets go first, so that it can be repeated if a shard is down. */
    void dropTopic(String name, String topic) {
        boolean prefix = topic.endsWith("*");
        DropSubscriptionRequest request = DropSubscriptionRequest.newBuilder()
                .setGroup(Names.anyGroup(name))
                .setName(prefix ? topic.substring(0, topic.length() - 1) : topic)
                .setPrefix(prefix)
                .build();
        String action = "delete " + Names.quote(topic) + " from group '" + name + "'";
        DroppedTopics dropped = call(
                action,
                stub -> stub.dropSubscription(
                        request.toBuilder().setDryRun(true).build()));
        List<Integer> ids = dropped.getTopicIdsList();
        try (MasterConnections masters = new MasterConnections(cluster)) {
            for (int from = 0; from < ids.size(); from += Limits.MAX_QUEUES_PER_REQUEST) {
                Request.Builder forget = Request.newBuilder()
                        .setForgetTopics(ForgetTopics.newBuilder()
                                .setGroupId(dropped.getGroupId())
                                .addAllTopicIds(
                                        ids.subList(from, Math.min(ids.size(), from + Limits.MAX_QUEUES_PER_REQUEST))));
                cluster.routes().shards().forEach(shard -> masters.ask(shard.getName(), forget));
            }
        }
        call(action, stub -> stub.dropSubscription(request));
    }

    /** Has the queue's owner go on from the committed offset. */
    void restart(String name, TopicQueue queue) {
        GroupQueue request = GroupQueue.newBuilder()
                .setGroup(name)
                .setTopic(queue.topic())
                .setQueue(queue.queue())
                .build();
        call("restart " + queue + " in group '" + name + "'", stub -> stub.restartQueue(request));
    }

    /** Every page, merged into one. */
    GroupPage fetch(String name) {
        GroupName request = named(name).toBuilder().setWithRedrives(true).build();
        return call("describe group '" + name + "'", stub -> {
            GroupPage.Builder whole = GroupPage.newBuilder();
            stub.describeGroup(request).forEachRemaining(whole::mergeFrom);
            return whole.build();
        });
    }

    Holdings holdings(GroupPage group, Predicate<String> topics) {
        List<QueueRange> ranges = group.getRangesList().stream()
                .filter(range -> topics.test(range.getTopic()))
                .sorted(Comparator.comparing(QueueRange::getTopic).thenComparingInt(QueueRange::getFirstQueue))
                .toList();
        cluster.watchAndWait(
                ranges.stream().map(QueueRange::getTopic).distinct().toList(), List.of());
        Holdings holdings = new Holdings(new ArrayList<>(), new ArrayList<>());
        for (QueueRange range : ranges) {
            TopicRoute topic = cluster.routes().topic(range.getTopicId());
            // The topic may have been deleted since.
            for (int i = 0; topic != null && i < range.getCount(); i++) {
                holdings.queues().add(new QueuePage.Queue(topic, range.getFirstQueue() + i, range.getStart()));
                holdings.owners().add(range.getMemberId());
            }
        }
        return holdings;
    }

    static GroupInfo info(GroupSummary group) {
        return new GroupInfo(
                group.getName(),
                group.getMembers(),
                group.getTopicsList(),
                group.getPrefixesList(),
                group.getTagsList(),
                group.getClassic());
    }

    private static GroupName named(String group) {
        return GroupName.newBuilder().setName(Names.anyGroup(group)).build();
    }

    private <T> T call(String action, Function<GroupServiceBlockingStub, T> call) {
        return cluster.nameservers()
                .call(action, Deadline.after(cluster.requestTimeout()), GroupServiceGrpc::newBlockingStub, call);
    }
}
