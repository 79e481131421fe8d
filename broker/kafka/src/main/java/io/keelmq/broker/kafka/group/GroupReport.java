package io.keelmq.broker.kafka.group;

import io.keelmq.broker.directory.Directory;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.shard.ClassicGroupSync;
import io.keelmq.proto.wire.Limits;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.message.ConsumerProtocolAssignment;

/** What the nameserver is told of a group, so that retention spares its messages and the native tools show its members. */
final class GroupReport {
    /** With 1,000 members and 1,000 topics, it stays below the nameserver's limit on a message. */
    private static final int MAX_RANGE_BYTES = 100_000;

    private static final int MAX_TEXT_LENGTH = 100;

    private GroupReport() {}

    static ClassicGroupSync.Builder of(HeldGroup group, Directory directory) {
        Generation generation = group.membership.current();
        Stream<String> committed = names(group.stored().topicIds(), directory);
        ClassicGroupSync.Builder report = ClassicGroupSync.newBuilder()
                .setGroupId(group.stored().id())
                .setToken(group.stored().token())
                .setActivity(group.stored().usedAtMillis())
                .setNowMillis(System.currentTimeMillis())
                .addAllAbandonedTopics(names(group.stored().abandonedTopicIds(), directory)
                        .limit(Limits.PAGE_SIZE)
                        .toList())
                .setDeclines(group.wanted && !generation.members().isEmpty())
                // Those without an offset come first, since only this list holds their messages.
                .addAllTopics(subscribedFirst(generation, committed.collect(Collectors.toCollection(TreeSet::new))));
        TreeMap<Long, String> owners = new TreeMap<>();
        for (Member member : generation.members()) {
            int before = owners.size();
            if (group.membership.state() == Membership.State.STABLE) {
                addQueues(member, generation.protocolType(), directory, owners);
            }
            report.addMembersBuilder()
                    .setId(shortened(member.id))
                    .setLabel(shortened(member.clientId + member.host))
                    .setQueues(owners.size() - before);
        }
        addRanges(owners, report);
        return report;
    }

    private static Stream<String> names(IntStream topicIds, Directory directory) {
        return topicIds.mapToObj(directory::topic).filter(Objects::nonNull).map(Topic::getName);
    }

    private static List<String> subscribedFirst(Generation generation, Set<String> committed) {
        Stream<String> uncommitted = generation.members().stream()
                .flatMap(member -> member.topics.stream())
                .filter(topic -> !committed.contains(topic));
        return Stream.concat(uncommitted, committed.stream())
                .distinct()
                .limit(Limits.PAGE_SIZE)
                .toList();
    }

    private static void addQueues(Member member, String protocolType, Directory directory, Map<Long, String> owners) {
        String id = shortened(member.id);
        for (ConsumerProtocolAssignment.TopicPartition assigned :
                ConsumerProtocol.assigned(protocolType, member.assignment)) {
            if (directory.topic(assigned.topic()) instanceof Topic topic) {
                assigned.partitions().stream()
                        .filter(queue -> queue >= 0 && queue < topic.getQueues())
                        .forEach(queue -> owners.putIfAbsent(QueueId.of(topic.getId(), queue), id));
            }
        }
    }

    private static void addRanges(SortedMap<Long, String> owners, ClassicGroupSync.Builder report) {
        QueueRange.Builder last = null;
        int bytes = 0;
        for (Map.Entry<Long, String> owner : owners.entrySet()) {
            if (last != null
                    && QueueId.of(last.getTopicId(), last.getFirstQueue() + last.getCount()) == owner.getKey()
                    && last.getMemberId().equals(owner.getValue())) {
                last.setCount(last.getCount() + 1);
            } else if (bytes < MAX_RANGE_BYTES) {
                last = report.addRangesBuilder()
                        .setTopicId(QueueId.topicId(owner.getKey()))
                        .setFirstQueue(QueueId.queue(owner.getKey()))
                        .setCount(1)
                        .setMemberId(owner.getValue());
                bytes += last.build().getSerializedSize();
            }
        }
    }

    /** Keeps the end of a long id, which is the part that differs from member to member. */
    private static String shortened(String text) {
        return text.substring(Math.max(0, text.length() - MAX_TEXT_LENGTH));
    }
}
