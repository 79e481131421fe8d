package io.keelmq.nameserver.group;

import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.wire.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Gathers queues into ranges, joining neighbours that are alike. */
final class RangeList {
    private List<QueueRange> ranges = new ArrayList<>();
    private QueueRange.@Nullable Builder open;

    /** Adds a queue with its present token. The member's id is for descriptions, and otherwise empty. */
    void add(TopicQueues topic, int queue, String memberId) {
        long token = topic.owners[queue] == Assignor.NOBODY ? 0 : topic.tokens[queue];
        add(topic, queue, 1, token, memberId);
    }

    /** The queues must share a start point. */
    void add(TopicQueues topic, int first, int count, long token, String memberId) {
        StartPoint start = topic.start.of(first);
        if (open != null
                && open.getTopicId() == topic.id
                && open.getFirstQueue() + open.getCount() == first
                && open.getToken() == token
                && open.getMemberId().equals(memberId)
                && open.getStart().equals(start)) {
            open.setCount(open.getCount() + count);
            return;
        }
        closeRange();
        open = QueueRange.newBuilder()
                .setTopicId(topic.id)
                .setTopic(topic.name)
                .setFirstQueue(first)
                .setCount(count)
                .setToken(token)
                .setStart(start)
                .setMemberId(memberId);
    }

    void add(QueueRange range) {
        closeRange();
        ranges.add(range);
    }

    /** Returns all that was added, and forgets it. */
    List<QueueRange> drain() {
        closeRange();
        if (ranges.isEmpty()) {
            return List.of();
        }
        List<QueueRange> drained = ranges;
        ranges = new ArrayList<>();
        return drained;
    }

    static void inPages(List<QueueRange> ranges, Consumer<List<QueueRange>> action) {
        for (int first = 0; first < ranges.size(); first += Limits.PAGE_SIZE) {
            action.accept(ranges.subList(first, Math.min(ranges.size(), first + Limits.PAGE_SIZE)));
        }
    }

    private void closeRange() {
        if (open != null) {
            ranges.add(open.build());
            open = null;
        }
    }
}
