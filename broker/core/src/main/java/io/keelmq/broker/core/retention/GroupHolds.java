package io.keelmq.broker.core.retention;

import io.keelmq.broker.core.group.GroupActivity;
import io.keelmq.broker.core.group.GroupOffsets;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.metadata.GroupListing;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.stream.Stream;

/** Which groups keep each topic's messages from expiring, by one fresh listing. Its questions are for the log thread. */
public final class GroupHolds {
    /** A group holds what it has not read until it has had no member for this long. */
    static final Duration MAX_IDLE = Duration.ofDays(30);

    private final GroupOffsets offsets;
    private final GroupActivity activity;
    private final Catalog.View catalog;
    private final long idleBefore;
    private final Map<Integer, List<GroupListing.Group>> readers = new HashMap<>();
    private final Map<String, GroupListing.Group> byName = new HashMap<>();
    private final Map<Long, GroupListing.Group> readingHere = new HashMap<>();

    /** Groups of Kafka's clients may read more topics than are listed for them. */
    private final List<GroupListing.Group> partlyListed = new ArrayList<>();

    GroupHolds(GroupListing listing, Catalog.View catalog, LogAges ages, GroupOffsets offsets, GroupActivity activity) {
        this.offsets = offsets;
        this.activity = activity;
        this.catalog = catalog;
        idleBefore = ages.olderThan(MAX_IDLE.toMillis());
        NavigableMap<String, Integer> topicIds = catalog.idsByName();
        for (GroupListing.Group group : listing.groups()) {
            byName.put(group.name(), group);
            if (group.topics().size() >= Limits.PAGE_SIZE) {
                partlyListed.add(group);
                readingHere.put(group.id(), group);
            }
            for (int topicId : group.topicsAmong(topicIds)) {
                readers.computeIfAbsent(topicId, _ -> new ArrayList<>()).add(group);
                readingHere.put(group.id(), group);
            }
        }
    }

    /** Any thread. */
    List<GroupListing.Group> readersOf(long queue) {
        return readers.getOrDefault(QueueId.topicId(queue), List.of());
    }

    /** The first offset that some group still needs, or {@code Long.MAX_VALUE}. A group with no offset needs them all. */
    public long firstNeeded(long queue) {
        int topicId = QueueId.topicId(queue);
        long needed = Long.MAX_VALUE;
        if (catalog.name(topicId) instanceof String topic && Names.isDeadLetterTopic(topic)) {
            // A letter is needed until it is settled, however long its group has been stopped or deleted.
            GroupListing.Group owner = byName.get(topic.substring(Names.DEAD_LETTER_PREFIX.length()));
            needed = owner == null ? 0 : offsets.offset(owner.id(), queue);
        }
        for (GroupListing.Group group : readersOf(queue)) {
            if (!isIdle(group) || catalog.holdsLetters(topicId)) {
                needed = Math.min(needed, offsets.offset(group.id(), queue));
            }
        }
        for (GroupListing.Group group : partlyListed) {
            if (!isIdle(group) && offsets.offset(group.id(), queue) != GroupOffsets.NONE) {
                needed = Math.min(needed, offsets.offset(group.id(), queue));
            }
        }
        return Math.max(0, needed);
    }

    /** What the log has yet to learn: groups that have lost their last member or gained a first, and those that are gone. */
    List<GroupActivity.Activity> news(long logEnd) {
        Stream<GroupActivity.Activity> changed = readingHere.values().stream()
                .filter(group -> activity.of(group.id()).generation() != idleGeneration(group))
                .map(group -> new GroupActivity.Activity(
                        group.id(),
                        idleGeneration(group),
                        logEnd,
                        activity.of(group.id()).missed()));
        Stream<GroupActivity.Activity> gone = activity.groupIds().stream()
                .filter(groupId -> !readingHere.containsKey(groupId))
                .map(GroupActivity.Activity::forgotten);
        return Stream.concat(changed, gone).limit(Limits.PAGE_SIZE).toList();
    }

    private static long idleGeneration(GroupListing.Group group) {
        return group.members() == 0 ? group.generation() : -1;
    }

    private boolean isIdle(GroupListing.Group group) {
        GroupActivity.Activity logged = activity.of(group.id());
        return group.members() == 0 && logged.generation() == group.generation() && logged.idleSince() < idleBefore;
    }
}
