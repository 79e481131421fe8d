package io.keelmq.broker.core.metadata;

import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.RedriveTopic;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;

/**
 * Every group, as the nameserver listed them at one moment.
 *
 * @param catalogVersion the nameserver's, or -1 while it may be behind the logs
 */
public record GroupListing(List<Group> groups, long catalogVersion) {
    /**
     * With the topics and the prefixes of topics that it reads. The generation changes with each join and leave.
     *
     * @param subscribedMillis for Kafka's clients, the time from which a queue with no offset lags; otherwise 0
     */
    public record Group(
            long id,
            String name,
            int members,
            long generation,
            List<String> topics,
            List<String> prefixes,
            long subscribedMillis) {
        /** The ids of what it reads among some topics, its redriven letters included. */
        public Set<Integer> topicsAmong(NavigableMap<String, Integer> topicIds) {
            Set<Integer> read = new HashSet<>();
            topics.stream().map(topicIds::get).filter(Objects::nonNull).forEach(read::add);
            String redrives = RedriveTopic.prefixOf(id);
            read.addAll(
                    topicIds.subMap(redrives, redrives + Character.MAX_VALUE).values());
            for (String prefix : prefixes) {
                topicIds.subMap(prefix, prefix + Character.MAX_VALUE).forEach((topic, topicId) -> {
                    if (Names.prefixMatchesFor(name, prefix, topic)) {
                        read.add(topicId);
                    }
                });
            }
            return read;
        }
    }
}
