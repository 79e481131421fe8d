package io.keelmq.broker.state;

import io.keelmq.broker.state.GroupRecords.QueueProgress;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.Limits;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.agrona.collections.Long2LongHashMap;

/** For each group and queue, the token of the last claim and the next offset to read. */
public final class Groups {
    /** No offset, no token or no start position. */
    public static final long NONE = -1;

    private static final class Group {
        final Long2LongHashMap tokens = new Long2LongHashMap(NONE);
        final Long2LongHashMap offsets = new Long2LongHashMap(NONE);
        final Long2LongHashMap startsByTopic = new Long2LongHashMap(NONE);
    }

    private final Map<Long, Group> groups = new HashMap<>();

    Groups() {}

    public long token(long groupId, long queueId) {
        return groups.get(groupId) instanceof Group group ? group.tokens.get(queueId) : NONE;
    }

    public long offset(long groupId, long queueId) {
        return groups.get(groupId) instanceof Group group ? group.offsets.get(queueId) : NONE;
    }

    /** The position at which the group's "latest" was fixed for a topic. */
    public long startPosition(long groupId, int topicId) {
        return groups.get(groupId) instanceof Group group ? group.startsByTopic.get(topicId) : NONE;
    }

    /** Every topic that some group has claimed a queue of, with repeats. */
    public IntStream topicIds() {
        IntStream.Builder topicIds = IntStream.builder();
        groups.values().forEach(group -> group.tokens.forEachLong((queue, _) -> topicIds.add(QueueId.topicId(queue))));
        return topicIds.build();
    }

    void applyQueues(ByteBuffer payload) {
        Group group = groups.computeIfAbsent(payload.getLong(), _ -> new Group());
        while (payload.hasRemaining()) {
            long queueId = payload.getLong();
            group.tokens.put(queueId, payload.getLong());
            long offset = payload.getLong();
            if (offset != NONE) {
                group.offsets.put(queueId, offset);
            }
        }
    }

    void applyStart(ByteBuffer payload) {
        Group group = groups.computeIfAbsent(payload.getLong(), _ -> new Group());
        while (payload.hasRemaining()) {
            group.startsByTopic.put(payload.getInt(), payload.getLong());
        }
    }

    void applyDeletion(ByteBuffer payload) {
        groups.remove(payload.getLong());
    }

    void topicDeleted(int topicId) {
        for (Group group : groups.values()) {
            group.tokens.keySet().removeIfLong(queueId -> QueueId.topicId(queueId) == topicId);
            group.offsets.keySet().removeIfLong(queueId -> QueueId.topicId(queueId) == topicId);
            group.startsByTopic.remove(topicId);
        }
    }

    void snapshot(Consumer<ByteBuffer> records) {
        groups.forEach((groupId, group) -> {
            List<QueueProgress> page = new ArrayList<>();
            group.tokens.forEachLong((queueId, token) -> {
                if (page.size() == Limits.PAGE_SIZE) {
                    records.accept(GroupRecords.queues(groupId, page));
                    page.clear();
                }
                page.add(new QueueProgress(queueId, token, group.offsets.get(queueId)));
            });
            records.accept(GroupRecords.queues(groupId, page));
            group.startsByTopic.forEachLong((topicId, position) ->
                    records.accept(GroupRecords.start(groupId, new int[] {(int) topicId}, position)));
        });
    }

    void clear() {
        groups.clear();
    }
}
