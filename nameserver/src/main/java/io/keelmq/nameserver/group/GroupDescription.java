package io.keelmq.nameserver.group;

import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.znode.GroupRecord;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.group.GroupMember;
import io.keelmq.proto.group.GroupPage;
import io.keelmq.proto.group.GroupSummary;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.shard.ClassicGroupSync;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** A group as operators see it: every queue it has ever subscribed to, whether or not anyone holds it now. */
record GroupDescription(
        GroupRecord stored, Roster roster, StartPoints starts, Ownership ownership, ClassicGroupSync report) {
    /** All members share the first page. */
    private static final int MAX_STUCK_QUEUES = 1_000;

    GroupSummary summary() {
        Subscription everything = starts.everything(stored.getName());
        return GroupSummary.newBuilder()
                .setName(stored.getName())
                .setId(stored.getId())
                .setMembers(roster.all().size() + stored.getClassicMembers())
                .setClassic(stored.getClassic())
                .setSubscribedMillis(stored.getClassicSubscribedMillis())
                .addAllTopics(everything.topics())
                .addAllPrefixes(everything.prefixes())
                .addAllTags(stored.getTagsList())
                .build();
    }

    void pages(
            Catalog catalog,
            Iterable<Topic> redriveTopics,
            Predicate<String> visibleTopics,
            Consumer<GroupPage> receiver) {
        receiver.accept(firstPage());
        RangeList ranges = new RangeList();
        Set<Integer> listed = new HashSet<>();
        starts.everything(stored.getName()).forEachTopic(catalog, topic -> {
            if (visibleTopics.test(topic.getName()) && listed.add(topic.getId())) {
                addQueues(topic, ranges);
            }
        });
        redriveTopics.forEach(topic -> addQueues(topic, ranges));
        RangeList.inPages(
                ranges.drain(),
                page -> receiver.accept(
                        GroupPage.newBuilder().addAllRanges(page).build()));
    }

    private GroupPage firstPage() {
        GroupPage.Builder page = GroupPage.newBuilder().setGroup(summary()).addAllMembers(report.getMembersList());
        int stuckEach = MAX_STUCK_QUEUES / Math.max(1, roster.all().size());
        for (Member member : roster.all()) {
            page.addMembers(GroupMember.newBuilder()
                    .setId(member.id)
                    .setLabel(member.label)
                    .setQueues(member.queuesOwned)
                    .addAllStuck(member.stuck.stream().limit(stuckEach).toList()));
        }
        return page.build();
    }

    /** The coordinator reports a topic's ranges in order, and none twice. */
    private void addClassicQueues(Topic topic, RangeList ranges) {
        TopicQueues table = new TopicQueues(topic, StartPoints.TopicStart.EARLIEST);
        int next = 0;
        for (QueueRange range : report.getRangesList()) {
            if (range.getTopicId() == topic.getId()) {
                if (range.getFirstQueue() > next) {
                    ranges.add(table, next, range.getFirstQueue() - next, 0, "");
                }
                ranges.add(table, range.getFirstQueue(), range.getCount(), 0, range.getMemberId());
                next = range.getFirstQueue() + range.getCount();
            }
        }
        if (next < topic.getQueues()) {
            ranges.add(table, next, topic.getQueues() - next, 0, "");
        }
    }

    private void addQueues(Topic topic, RangeList ranges) {
        if (stored.getClassic()) {
            addClassicQueues(topic, ranges);
            return;
        }
        TopicQueues tracked = ownership.find(topic.getId());
        TopicQueues table = tracked != null ? tracked : new TopicQueues(topic, starts.of(topic));
        for (int queue = 0; queue < table.size(); queue++) {
            int owner = table.owners[queue];
            ranges.add(table, queue, owner == Assignor.NOBODY ? "" : roster.at(owner).id);
        }
        int next = table.size();
        for (int end : new int[] {table.start.queues(), topic.getQueues()}) {
            if (end > next) {
                ranges.add(table, next, end - next, 0, "");
                next = end;
            }
        }
    }
}
