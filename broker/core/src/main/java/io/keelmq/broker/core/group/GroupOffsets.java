package io.keelmq.broker.core.group;

import io.keelmq.broker.core.group.GroupRecords.QueueProgress;
import io.keelmq.broker.core.log.StateMachine;
import io.keelmq.broker.core.log.StateMachine.RecordType;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.QueueMap;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.agrona.collections.Long2LongHashMap;
import org.jspecify.annotations.Nullable;

/**
 * For each group and queue, the token of the last claim and the next offset to read. A queue obeys the highest token it
 * has seen, which fences a member that has lost the queue and does not know it yet.
 */
public final class GroupOffsets implements StateMachine {
    /** No offset, no token or no start position. */
    public static final long NONE = -1;

    /** In a reset, from format level 2: takes the queue's offset away. */
    public static final long REMOVED = -2;

    /** What a request comes to: the progress to log, and the queues that a newer token has taken. */
    public record Change(List<QueueProgress> accepted, Set<Long> fenced) {}

    private static final class Place {
        final long queueId;
        long token;
        long offset = NONE;
        /** The holder of the token has stopped working on the queue. */
        boolean released;
        /** What the handlers have tried with the message at the offset. */
        @Nullable
        HandlerAttempts attempts;

        List<SettledLetters.Range> settled = List.of();

        Place(long queueId) {
            this.queueId = queueId;
        }
    }

    private static final class Group {
        final QueueMap<Place> places = new QueueMap<>();
        final Long2LongHashMap startsByTopic = new Long2LongHashMap(NONE);
    }

    private final Map<Long, Group> groups = new HashMap<>();

    private volatile long highestGroupId;

    /**
     * Decides a claim, whose offsets are {@link #NONE}, or a commit. It changes nothing until its record is applied.
     *
     * @param mayGoBack as in an operator's reset
     */
    public Change decide(long groupId, List<QueueProgress> wanted, boolean mayGoBack) {
        Change change = new Change(new ArrayList<>(), new LinkedHashSet<>());
        for (QueueProgress next : wanted) {
            long queue = next.queueId();
            if (next.token() < token(groupId, queue)) {
                change.fenced().add(queue);
            } else {
                long offset = mayGoBack ? next.offset() : Math.max(next.offset(), offset(groupId, queue));
                change.accepted().add(new QueueProgress(queue, next.token(), offset));
            }
        }
        return change;
    }

    public long token(long groupId, long queueId) {
        return find(groupId, queueId) instanceof Place place ? place.token : NONE;
    }

    public long offset(long groupId, long queueId) {
        return find(groupId, queueId) instanceof Place place ? place.offset : NONE;
    }

    /** The group's offsets in the queues from one on, in the order of their ids. */
    Stream<QueueProgress> offsetsFrom(long groupId, long firstQueue) {
        return groups.getOrDefault(groupId, new Group()).places.values().stream()
                .filter(place -> place.queueId >= firstQueue && place.offset != NONE)
                .sorted(Comparator.comparingLong(place -> place.queueId))
                .map(place -> new QueueProgress(place.queueId, place.token, place.offset));
    }

    /** Whether the queue has been claimed, and not released since. */
    boolean isHeld(long groupId, long queueId) {
        return find(groupId, queueId) instanceof Place place && !place.released;
    }

    @Nullable
    HandlerAttempts attempts(long groupId, long queueId) {
        return find(groupId, queueId) instanceof Place place ? place.attempts : null;
    }

    /** How many of the letters between two offsets the group has yet to redrive or discard. */
    long unsettled(long groupId, long queueId, long start, long end) {
        long from = Math.max(start, offset(groupId, queueId));
        return Math.max(0, end - from)
                - settled(groupId, queueId).stream()
                        .mapToLong(range -> Math.max(0, range.end() - Math.max(from, range.start())))
                        .sum();
    }

    List<SettledLetters.Range> settled(long groupId, long queueId) {
        return find(groupId, queueId) instanceof Place place ? place.settled : List.of();
    }

    /** The position at which the group's "latest" was fixed for a topic. */
    long startPosition(long groupId, int topicId) {
        return groups.get(groupId) instanceof Group group ? group.startsByTopic.get(topicId) : NONE;
    }

    public Set<Long> groupIds() {
        return Collections.unmodifiableSet(groups.keySet());
    }

    /** The greatest that this process has applied. Any thread. */
    public long highestGroupId() {
        return highestGroupId;
    }

    @Override
    public IntStream topicIds() {
        return groups.values().stream()
                .flatMap(group -> group.places.values().stream())
                .mapToInt(place -> QueueId.topicId(place.queueId));
    }

    @Override
    public List<RecordType> recordTypes() {
        return List.of(
                new RecordType(GroupRecords.QUEUES, 1),
                new RecordType(GroupRecords.START, 1),
                new RecordType(GroupRecords.DELETED, 1),
                new RecordType(GroupRecords.ATTEMPTS, GroupRecords.NEWER_LEVEL),
                new RecordType(GroupRecords.RELEASED, GroupRecords.NEWER_LEVEL),
                new RecordType(GroupRecords.SETTLED, GroupRecords.NEWER_LEVEL),
                new RecordType(GroupRecords.DROPPED, GroupRecords.NEWER_LEVEL));
    }

    @Override
    public void apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        switch (type) {
            case GroupRecords.QUEUES -> applyQueues(payload);
            case GroupRecords.START -> applyStart(payload);
            case GroupRecords.ATTEMPTS -> applyAttempts(payload.getLong(), payload);
            case GroupRecords.RELEASED -> applyReleased(payload.getLong(), payload);
            case GroupRecords.SETTLED -> applySettled(payload.getLong(), payload);
            case GroupRecords.DROPPED -> applyDropped(payload.getLong(), payload);
            default -> groups.remove(payload.getLong());
        }
    }

    private void applyAttempts(long groupId, ByteBuffer payload) {
        while (payload.hasRemaining()) {
            HandlerAttempts attempts = GroupRecords.readAttempts(payload);
            if (find(groupId, attempts.queue()) instanceof Place place) {
                place.attempts = attempts;
            }
        }
    }

    private void applyReleased(long groupId, ByteBuffer payload) {
        while (payload.hasRemaining()) {
            if (find(groupId, payload.getLong()) instanceof Place place) {
                place.released = true;
            }
        }
    }

    private void applySettled(long groupId, ByteBuffer payload) {
        if (find(groupId, payload.getLong()) instanceof Place place) {
            place.settled = new ArrayList<>();
            while (payload.hasRemaining()) {
                place.settled.add(new SettledLetters.Range(payload.getLong(), payload.getLong()));
            }
        }
    }

    private void applyDropped(long groupId, ByteBuffer payload) {
        Set<Integer> topicIds = new HashSet<>();
        while (payload.hasRemaining()) {
            topicIds.add(payload.getInt());
        }
        if (groups.get(groupId) instanceof Group group) {
            forget(group, topicIds);
        }
    }

    private void applyQueues(ByteBuffer payload) {
        Group group = findOrAdd(payload.getLong());
        while (payload.hasRemaining()) {
            long queueId = payload.getLong();
            Place place = group.places.get(queueId);
            if (place == null) {
                place = new Place(queueId);
                group.places.put(queueId, place);
            }
            long token = payload.getLong();
            place.released &= token == place.token;
            place.token = token;

            long offset = payload.getLong();
            if (offset != NONE && offset != place.offset) {
                place.offset = offset == REMOVED ? NONE : offset;
                place.attempts = null;
            }
        }
    }

    private void applyStart(ByteBuffer payload) {
        Group group = findOrAdd(payload.getLong());
        while (payload.hasRemaining()) {
            group.startsByTopic.put(payload.getInt(), payload.getLong());
        }
    }

    @Override
    public void topicDeleted(int topicId) {
        groups.values().forEach(group -> forget(group, Set.of(topicId)));
    }

    private static void forget(Group group, Set<Integer> topicIds) {
        for (Place place : group.places.values()) {
            if (topicIds.contains(QueueId.topicId(place.queueId))) {
                group.places.remove(place.queueId);
            }
        }
        topicIds.forEach(topicId -> group.startsByTopic.remove((long) topicId));
    }

    @Override
    public void snapshot(Consumer<ByteBuffer> records) {
        groups.forEach((groupId, group) -> {
            List<Place> places = group.places.values();
            for (int from = 0; from == 0 || from < places.size(); from += Limits.PAGE_SIZE) {
                snapshot(groupId, places.subList(from, Math.min(places.size(), from + Limits.PAGE_SIZE)), records);
            }
            group.startsByTopic.forEachLong((topicId, position) ->
                    records.accept(GroupRecords.start(groupId, new int[] {(int) topicId}, position)));
        });
    }

    /** Records of format level 2 appear only for state that such records have made, so a log of level 1 stays at that level. */
    private static void snapshot(long groupId, List<Place> page, Consumer<ByteBuffer> records) {
        records.accept(GroupRecords.queues(
                groupId,
                page.stream()
                        .map(place -> new QueueProgress(place.queueId, place.token, place.offset))
                        .toList()));
        List<Long> released = page.stream()
                .filter(place -> place.released)
                .map(place -> place.queueId)
                .toList();
        if (!released.isEmpty()) {
            records.accept(GroupRecords.released(groupId, released));
        }
        List<HandlerAttempts> attempts = page.stream()
                .flatMap(place -> Stream.ofNullable(place.attempts))
                .toList();
        if (!attempts.isEmpty()) {
            records.accept(GroupRecords.attempts(groupId, attempts));
        }
        page.stream()
                .filter(place -> !place.settled.isEmpty())
                .forEach(place -> records.accept(GroupRecords.settled(groupId, place.queueId, place.settled)));
    }

    @Override
    public void clear() {
        groups.clear();
    }

    private Group findOrAdd(long groupId) {
        if (groupId > highestGroupId) {
            highestGroupId = groupId;
        }
        return groups.computeIfAbsent(groupId, _ -> new Group());
    }

    private @Nullable Place find(long groupId, long queueId) {
        return groups.get(groupId) instanceof Group group ? group.places.get(queueId) : null;
    }
}
