package io.keelmq.client.internal.group;

import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.wire.Limits;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;

/** Queues as the nameserver names them: runs of neighbours with one token, in pages. */
final class QueueRanges {
    private QueueRanges() {}

    static List<List<QueueRange>> pagesOf(Collection<OwnedQueue> queues) {
        List<OwnedQueue> sorted = new ArrayList<>(queues);
        sorted.sort(Comparator.comparingLong(OwnedQueue::id));
        List<List<QueueRange>> pages = new ArrayList<>();
        int from = 0;
        while (from < sorted.size()) {
            OwnedQueue first = sorted.get(from);
            int count = 1;
            while (from + count < sorted.size()
                    && sorted.get(from + count).id() == first.id() + count
                    && sorted.get(from + count).token == first.token) {
                count++;
            }
            if (pages.isEmpty() || pages.get(pages.size() - 1).size() == Limits.PAGE_SIZE) {
                pages.add(new ArrayList<>());
            }
            pages.get(pages.size() - 1)
                    .add(QueueRange.newBuilder()
                            .setTopicId(QueueId.topicId(first.id()))
                            .setFirstQueue(QueueId.queue(first.id()))
                            .setCount(count)
                            .setToken(first.token)
                            .build());
            from += count;
        }
        return pages;
    }
}
