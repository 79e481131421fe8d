package io.keelmq.client.internal.admin;

import io.keelmq.client.GroupStatus;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnavailableException;
import io.keelmq.client.internal.admin.Groups.Holdings;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.StartPoints;
import io.keelmq.proto.data.Attempt;
import io.keelmq.proto.data.Lag;
import io.keelmq.proto.data.Offsets;
import io.keelmq.proto.group.GroupMember;
import io.keelmq.proto.group.GroupPage;
import io.keelmq.proto.group.GroupSummary;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Describes a group: its members from the nameserver, and each queue's progress from its shard's master. */
final class GroupDescriptions {
    private final Cluster cluster;
    private final Groups groups;

    GroupDescriptions(Cluster cluster, Groups groups) {
        this.cluster = cluster;
        this.groups = groups;
    }

    GroupStatus describe(String name) {
        GroupPage group = groups.fetch(name);
        Holdings holdings = groups.holdings(group, topic -> true);
        Map<Long, GroupStatus.Stuck> stuck = stuckQueues(group);
        Map<Integer, GroupStatus.Queue> queues = new TreeMap<>();
        Map<String, List<QueuePage>> pagesByShard = QueuePage.split(holdings.queues()).stream()
                .collect(Collectors.groupingBy(page -> page.shard, TreeMap::new, Collectors.toList()));
        List<GroupStatus.UnavailableShard> unavailable = new ArrayList<>();
        Map<String, Long> missedByShard = new HashMap<>();
        pagesByShard.forEach((shard, pages) -> {
            try {
                queues.putAll(progress(group.getGroup(), pages, holdings, stuck, missedByShard));
            } catch (UnavailableException e) {
                int count = pages.stream().mapToInt(page -> page.entries.size()).sum();
                unavailable.add(new GroupStatus.UnavailableShard(shard, count, String.valueOf(e.getMessage())));
            }
        });
        List<GroupStatus.Member> members = group.getMembersList().stream()
                .map(member -> new GroupStatus.Member(
                        member.getId(), member.getLabel(), member.getQueues() - redriveQueuesOf(member, group)))
                .toList();
        queues.values().removeIf(queue -> Groups.isRedriveTopic(queue.topic()) && queue.lagMessages() == 0);
        return new GroupStatus(
                Groups.info(group.getGroup()),
                members,
                List.copyOf(queues.values()),
                unavailable,
                missedByShard.values().stream().mapToLong(missed -> missed).sum(),
                countLetters(group.getGroup(), unavailable));
    }

    /** One queue, for which only its own shard is asked. A Kafka group is not taken to be past what it has not committed. */
    Optional<GroupStatus.Queue> describe(String name, TopicQueue wanted) {
        GroupPage group = groups.fetch(name);
        Holdings holdings = groups.holdings(group, topic -> true);
        return IntStream.range(0, holdings.queues().size())
                .filter(i -> holdings.queues().get(i).queue() == wanted.queue()
                        && holdings.queues().get(i).topic().name().equals(wanted.topic()))
                .mapToObj(i -> new Holdings(
                        holdings.queues().subList(i, i + 1), holdings.owners().subList(i, i + 1)))
                .findFirst()
                .map(one -> progress(
                                group.getGroup().toBuilder()
                                        .clearSubscribedMillis()
                                        .build(),
                                QueuePage.split(one.queues()),
                                one,
                                stuckQueues(group),
                                new HashMap<>())
                        .get(0));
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

    /** Of one shard's queues, by their places in the holdings. */
    private Map<Integer, GroupStatus.Queue> progress(
            GroupSummary group,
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
                Offsets state = page.groupState(masters, group.getId());
                List<Long> offsets = group.getSubscribedMillis() == 0
                        ? state.getOffsetsList()
                        : likelyOffsets(masters, group, page, state.getOffsetsList());
                missedByShard.put(shard, state.getMissedMessages());
                Map<Long, Attempt> attempts = new HashMap<>();
                state.getAttemptsList().forEach(attempt -> attempts.put(attempt.getQueue(), attempt));
                Lag lag = page.lag(masters, offsets);
                Lag held = offsets.equals(state.getOffsetsList()) ? lag : page.lag(masters, state.getOffsetsList());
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
                                    i < held.getHeldMessagesCount() ? held.getHeldMessages(i) : 0));
                }
            }
        }
        return queues;
    }

    /** Where a Kafka group has committed nothing, it is taken to have started at what was the end when it subscribed. */
    private static List<Long> likelyOffsets(
            MasterConnections masters, GroupSummary group, QueuePage page, List<Long> earliest) {
        Start subscribed = Start.at(Instant.ofEpochMilli(group.getSubscribedMillis()));
        Offsets likely = page.groupState(masters, group.getId(), StartPoints.of(subscribed));
        return IntStream.range(0, earliest.size())
                .mapToObj(i -> Groups.isRedriveTopic(page.entries.get(i).topic().name())
                        ? earliest.get(i)
                        : likely.getOffsets(i))
                .toList();
    }

    private static int redriveQueuesOf(GroupMember member, GroupPage group) {
        return group.getRangesList().stream()
                .filter(range -> Groups.isRedriveTopic(range.getTopic())
                        && range.getMemberId().equals(member.getId()))
                .mapToInt(QueueRange::getCount)
                .sum();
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
}
