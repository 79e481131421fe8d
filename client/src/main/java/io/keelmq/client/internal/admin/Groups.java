package io.keelmq.client.internal.admin;

import io.keelmq.client.GroupActiveException;
import io.keelmq.client.GroupInfo;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelException;
import io.keelmq.client.OffsetReset;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnavailableException;
import io.keelmq.client.UnknownGroupException;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.StartPoints;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.data.Attempt;
import io.keelmq.proto.data.ForgetGroup;
import io.keelmq.proto.data.ForgetTopics;
import io.keelmq.proto.data.Lag;
import io.keelmq.proto.data.Offsets;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.group.DropSubscriptionRequest;
import io.keelmq.proto.group.DroppedTopics;
import io.keelmq.proto.group.GroupList;
import io.keelmq.proto.group.GroupMember;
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
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Consumer groups: the nameserver knows their members, and each shard's master their offsets. */
final class Groups {
    private static final Logger LOG = LoggerFactory.getLogger(Groups.class);

    /** A group's queues in order of topic and number, and beside each its owner's id, or the empty string. */
    private record Holdings(List<QueuePage.Queue> queues, List<String> owners) {}

    private final Cluster cluster;
    private final RedriveTopics redrives;

    Groups(Cluster cluster, RedriveTopics redrives) {
        this.cluster = cluster;
        this.redrives = redrives;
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
        return group.getClassic()
                ? call("change group '" + name + "'", stub -> stub.fenceGroup(named(name)))
                        .getGroupId()
                : group.getId();
    }

    GroupStatus describe(String name) {
        GroupPage group = fetch(name);
        Holdings holdings = holdings(group, topic -> true);
        Map<Long, GroupStatus.Stuck> stuck = stuckQueues(group);
        Map<Integer, GroupStatus.Queue> queues = new TreeMap<>();
        Map<String, List<QueuePage>> pagesByShard = QueuePage.split(holdings.queues()).stream()
                .collect(Collectors.groupingBy(page -> page.shard, TreeMap::new, Collectors.toList()));
        List<GroupStatus.UnavailableShard> unavailable = new ArrayList<>();
        Map<String, Long> missedByShard = new HashMap<>();
        pagesByShard.forEach((shard, pages) -> {
            try {
                queues.putAll(progress(group.getGroup().getId(), pages, holdings, stuck, missedByShard));
            } catch (UnavailableException e) {
                int count = pages.stream().mapToInt(page -> page.entries.size()).sum();
                unavailable.add(new GroupStatus.UnavailableShard(shard, count, String.valueOf(e.getMessage())));
            }
        });
        List<GroupStatus.Member> members = group.getMembersList().stream()
                .map(member -> new GroupStatus.Member(
                        member.getId(), member.getLabel(), member.getQueues() - redriveQueuesOf(member, group)))
                .toList();
        queues.values().removeIf(queue -> isRedriveTopic(queue.topic()) && queue.lagMessages() == 0);
        return new GroupStatus(
                info(group.getGroup()),
                members,
                List.copyOf(queues.values()),
                unavailable,
                missedByShard.values().stream().mapToLong(missed -> missed).sum(),
                countLetters(group.getGroup(), unavailable));
    }

    /** Adds the shard of the dead letters to those that are unavailable, if it is. */
    private long countLetters(GroupSummary group, List<GroupStatus.UnavailableShard> unavailable) {
        String name = Names.deadLetterTopic(group.getName());
        if (!Names.isTopic(name)) {
            return 0;
        }
        cluster.watchAndWait(List.of(name), List.of());
        TopicRoute topic = cluster.routes().topic(name);
        QueuePage queue = topic == null ? null : QueuePage.of(topic, 0);
        if (queue == null || unavailable.stream().anyMatch(shard -> shard.name().equals(queue.shard))) {
            return 0;
        } else if (cluster.routes().master(queue.shard) == null) {
            unavailable.add(new GroupStatus.UnavailableShard(
                    queue.shard, 1, cluster.routes().whyNoMaster(queue.shard)));
            return 0;
        }
        try (MasterConnections masters = new MasterConnections(cluster)) {
            Offsets state = queue.groupState(masters, group.getId());
            long from = Math.max(
                    state.getOffsets(0),
                    queue.find(masters, StartPoints.of(Start.earliest())).get(0));
            long settled = state.getSettledList().stream()
                    .mapToLong(range -> Math.max(0, range.getEnd() - Math.max(from, range.getStart())))
                    .sum();
            return queue.find(masters, StartPoints.of(Start.latest())).get(0) - from - settled;
        }
    }

    /** One queue, for which only its own shard is asked. */
    Optional<GroupStatus.Queue> describe(String name, TopicQueue wanted) {
        GroupPage group = fetch(name);
        Holdings holdings = holdings(group, topic -> true);
        return IntStream.range(0, holdings.queues().size())
                .filter(i -> holdings.queues().get(i).queue() == wanted.queue()
                        && holdings.queues().get(i).topic().name().equals(wanted.topic()))
                .mapToObj(i -> new Holdings(
                        holdings.queues().subList(i, i + 1), holdings.owners().subList(i, i + 1)))
                .findFirst()
                .map(one -> progress(
                                group.getGroup().getId(),
                                QueuePage.split(one.queues()),
                                one,
                                stuckQueues(group),
                                new HashMap<>())
                        .get(0));
    }

    private static int redriveQueuesOf(GroupMember member, GroupPage group) {
        return group.getRangesList().stream()
                .filter(range ->
                        isRedriveTopic(range.getTopic()) && range.getMemberId().equals(member.getId()))
                .mapToInt(QueueRange::getCount)
                .sum();
    }

    private static boolean isRedriveTopic(String topic) {
        return topic.startsWith(RedriveTopic.PREFIX);
    }

    /** What the log knows of a queue that no member reports. A first call that is still running is no sign of trouble. */
    private static GroupStatus.@Nullable Stuck stuckByLog(@Nullable Attempt attempt, boolean ownerWillReport) {
        if (attempt == null) {
            return null;
        }
        boolean failed = attempt.getState() == Attempt.State.FAILED;
        if (failed ? ownerWillReport : attempt.getCount() == 1) {
            return null;
        }
        return new GroupStatus.Stuck(
                attempt.getOffset(),
                attempt.getCount(),
                failed ? "the handler failed; see the consumer's log" : "an earlier call failed, or ended its process");
    }

    /** Of one shard's queues, by their places in the holdings. */
    private Map<Integer, GroupStatus.Queue> progress(
            long groupId,
            List<QueuePage> pages,
            Holdings holdings,
            Map<Long, GroupStatus.Stuck> reported,
            Map<String, Long> missedByShard) {
        String shard = pages.get(0).shard;
        if (cluster.routes().master(shard) == null) {
            throw new UnavailableException(cluster.routes().whyNoMaster(shard));
        }
        Map<Integer, GroupStatus.Queue> queues = new HashMap<>();
        try (MasterConnections masters = new MasterConnections(cluster)) {
            for (QueuePage page : pages) {
                Offsets state = page.groupState(masters, groupId);
                List<Long> offsets = state.getOffsetsList();
                missedByShard.put(shard, state.getMissedMessages());
                Map<Long, Attempt> attempts = new HashMap<>();
                state.getAttemptsList().forEach(attempt -> attempts.put(attempt.getQueue(), attempt));
                Lag lag = page.lag(masters, offsets);
                for (int i = 0; i < page.entries.size(); i++) {
                    QueuePage.Entry entry = page.entries.get(i);
                    String owner = holdings.owners().get(entry.index());
                    long id = entry.topic().queueId(entry.queue());
                    // A member's report has the error, but only so many queues.
                    boolean ownerWillReport = !owner.isEmpty() && reported.size() < Limits.MAX_STUCK_QUEUES;
                    queues.put(
                            entry.index(),
                            new GroupStatus.Queue(
                                    entry.topic().name(),
                                    entry.queue(),
                                    owner.isEmpty() ? null : owner,
                                    offsets.get(i),
                                    lag.getEndOffsets(i),
                                    lag.getBytes(i),
                                    Duration.ofMillis(lag.getMillis(i)),
                                    lag.getBytes(i) > lag.getHotWindowBytes() && !lag.getSlaveAvailable(),
                                    reported.containsKey(id)
                                            ? reported.get(id)
                                            : stuckByLog(attempts.get(id), ownerWillReport),
                                    i < lag.getHeldMessagesCount() ? lag.getHeldMessages(i) : 0));
                }
            }
        }
        return queues;
    }

    List<OffsetReset> reset(String name, @Nullable String topic, Start to, boolean apply) {
        GroupPage group = fetch(name);
        List<QueuePage.Queue> queues = holdings(
                        group, read -> !isRedriveTopic(read) && (topic == null || topic.equals(read)))
                .queues();
        if (topic != null && queues.isEmpty()) {
            throw new InvalidRequestException("group '" + name + "' does not read topic " + Names.quote(topic)
                    + "; 'keelmq group describe' lists its topics");
        }
        GroupToken fence = apply ? call("reset group '" + name + "'", stub -> stub.fenceGroup(named(name))) : null;
        List<QueuePage> pages = QueuePage.split(queues);
        try (MasterConnections masters = new MasterConnections(cluster)) {
            List<OffsetReset> resets = plan(masters, group.getGroup(), pages, to);
            if (fence != null) {
                pages.forEach(page -> move(masters, name, fence, page, resets));
                dropRepeatedRedrives(masters, group, resets);
            }
            return resets;
        }
    }

    /** A group that is to read a dead letter's original again must not get its redriven copy as well. */
    private void dropRepeatedRedrives(MasterConnections masters, GroupPage group, List<OffsetReset> resets) {
        Map<TopicQueue, Long> restarts = new HashMap<>();
        resets.forEach(reset -> restarts.put(new TopicQueue(reset.topic(), reset.queue()), reset.to()));
        List<QueuePage.Queue> queues = holdings(group, Groups::isRedriveTopic).queues();
        long groupId = group.getGroup().getId();
        for (QueuePage page : QueuePage.split(queues)) {
            List<Long> handled = page.committed(masters, groupId);
            List<Long> ends = page.find(masters, StartPoints.of(Start.latest()));
            for (int i = 0; i < page.entries.size(); i++) {
                QueuePage.Queue queue = queues.get(page.entries.get(i).index());
                RedriveTopic copies = RedriveTopic.parse(queue.topic().name());
                TopicRoute origin = copies == null ? null : cluster.routes().topic(copies.originId());
                Long from = origin == null ? null : restarts.get(new TopicQueue(origin.name(), queue.queue()));
                if (from != null && handled.get(i) < ends.get(i)) {
                    redrives.dropCopiesFrom(masters, groupId, queue, handled.get(i), from);
                }
            }
        }
    }

    /** Asks every shard before any is changed, so that one that is down does not leave the group half reset. */
    private static List<OffsetReset> plan(
            MasterConnections masters, GroupSummary group, List<QueuePage> pages, Start to) {
        Map<Integer, OffsetReset> resets = new TreeMap<>();
        try {
            for (QueuePage page : pages) {
                List<Long> before = page.committed(masters, group.getId());
                List<Long> after = page.find(masters, StartPoints.of(to));
                for (int i = 0; i < page.entries.size(); i++) {
                    QueuePage.Entry entry = page.entries.get(i);
                    resets.put(
                            entry.index(),
                            new OffsetReset(entry.topic().name(), entry.queue(), before.get(i), after.get(i)));
                }
            }
        } catch (UnavailableException e) {
            throw new UnavailableException(
                    "no offset of group '" + group.getName() + "' was moved, since a reset needs"
                            + " every shard of the topics that it covers: " + e.getMessage(),
                    false,
                    e);
        }
        return List.copyOf(resets.values());
    }

    private static void move(
            MasterConnections masters, String group, GroupToken fence, QueuePage page, List<OffsetReset> resets) {
        List<Long> offsets = page.entries.stream()
                .map(entry -> resets.get(entry.index()).to())
                .toList();
        try {
            if (!page.reset(masters, fence.getGroupId(), fence.getToken(), offsets)) {
                throw new GroupActiveException("a member joined group '" + group
                        + "' during the reset, which is incomplete; stop its members and reset it again");
            }
        } catch (UnavailableException e) {
            throw new UnavailableException(
                    "the reset of group '" + group + "' is incomplete, and should be repeated: " + e.getMessage(),
                    true,
                    e);
        }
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
    private GroupPage fetch(String name) {
        GroupName request = named(name).toBuilder().setWithRedrives(true).build();
        return call("describe group '" + name + "'", stub -> {
            GroupPage.Builder whole = GroupPage.newBuilder();
            stub.describeGroup(request).forEachRemaining(whole::mergeFrom);
            return whole.build();
        });
    }

    private Holdings holdings(GroupPage group, Predicate<String> topics) {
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

    private static Map<Long, GroupStatus.Stuck> stuckQueues(GroupPage group) {
        Map<Long, GroupStatus.Stuck> stuck = new HashMap<>();
        group.getMembersList().stream()
                .flatMap(member -> member.getStuckList().stream())
                .forEach(queue -> stuck.put(
                        queue.getQueue(),
                        new GroupStatus.Stuck(queue.getOffset(), queue.getAttempts(), queue.getError())));
        return stuck;
    }

    private static GroupInfo info(GroupSummary group) {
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
