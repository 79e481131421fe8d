package io.keelmq.nameserver;

import io.keelmq.proto.base.CatalogPage;
import io.keelmq.proto.base.Topic;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** What the receiver of catalog pages knows. */
final class CatalogCopy {
    final Map<Integer, Topic> topics = new ConcurrentHashMap<>();
    volatile long version = -1;
    volatile int largestPage;

    synchronized void apply(CatalogPage page) {
        page.getTopicsList().forEach(topic -> topics.put(topic.getId(), topic));
        page.getDeletedTopicIdsList().forEach(topics::remove);
        largestPage = Math.max(largestPage, page.getTopicsCount());
        if (page.hasVersion()) {
            version = page.getVersion();
        }
    }

    long countPlaced() {
        return topics.values().stream()
                .filter(topic -> topic.getPlacementsCount() > 0)
                .count();
    }

    List<String> names() {
        return topics.values().stream().map(Topic::getName).toList();
    }
}
