package io.keelmq.client.internal.admin;

import io.keelmq.client.GroupActiveException;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.OffsetReset;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnavailableException;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.StartPoints;
import io.keelmq.proto.group.GroupPage;
import io.keelmq.proto.group.GroupSummary;
import io.keelmq.proto.group.GroupToken;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.RedriveTopic;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Plans and moves the offsets of a stopped group, on every shard that it reads. */
final class GroupResets {
    private final Cluster cluster;
    private final Groups groups;
    private final RedriveTopics redrives;

    GroupResets(Cluster cluster, Groups groups, RedriveTopics redrives) {
        this.cluster = cluster;
        this.groups = groups;
        this.redrives = redrives;
    }

    List<OffsetReset> reset(String name, @Nullable String topic, Start to, boolean apply) {
        GroupPage group = groups.fetch(name);
        List<QueuePage.Queue> queues = groups.holdings(
                        group, read -> !Groups.isRedriveTopic(read) && (topic == null || topic.equals(read)))
                .queues();
        if (topic != null && queues.isEmpty()) {
            throw new InvalidRequestException("group '" + name + "' does not read topic " + Names.quote(topic)
                    + "; 'keelmq group describe' lists its topics");
        }
        GroupToken fence = apply ? groups.fence("reset", name) : null;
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
        List<QueuePage.Queue> queues =
                groups.holdings(group, Groups::isRedriveTopic).queues();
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
}
