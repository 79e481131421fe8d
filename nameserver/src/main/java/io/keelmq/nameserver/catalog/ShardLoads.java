package io.keelmq.nameserver.catalog;

import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.Topic;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * How many queues each shard has, and so where new ones go. Every shard gets an equal range of a topic, and what is
 * left over goes to those with the fewest queues, which is what spreads many small topics.
 */
final class ShardLoads {
    private final Map<String, Long> queues = new HashMap<>();

    ShardLoads copy() {
        ShardLoads copy = new ShardLoads();
        copy.queues.putAll(queues);
        return copy;
    }

    long queuesOn(String shard) {
        return queues.getOrDefault(shard, 0L);
    }

    void add(Topic topic) {
        topic.getPlacementsList().forEach(range -> change(range.getShard(), range.getCount()));
    }

    void remove(Topic topic) {
        topic.getPlacementsList().forEach(range -> change(range.getShard(), -range.getCount()));
    }

    /** Places the queues from {@code first} up to {@code end}, and counts them. */
    List<Placement> place(int first, int end, Collection<String> shards, long version) {
        int each = (end - first) / shards.size();
        Set<String> lightest = shards.stream()
                .sorted(Comparator.comparingLong(shard -> queues.getOrDefault(shard, 0L)))
                .limit((end - first) % shards.size())
                .collect(Collectors.toSet());
        List<Placement> ranges = new ArrayList<>();
        int next = first;
        for (String shard : shards) {
            int count = each + (lightest.contains(shard) ? 1 : 0);
            if (count > 0) {
                ranges.add(Placement.newBuilder()
                        .setFirstQueue(next)
                        .setCount(count)
                        .setShard(shard)
                        .setSinceVersion(version)
                        .build());
                change(shard, count);
                next += count;
            }
        }
        return ranges;
    }

    private void change(String shard, long count) {
        queues.merge(shard, count, Long::sum);
    }
}
