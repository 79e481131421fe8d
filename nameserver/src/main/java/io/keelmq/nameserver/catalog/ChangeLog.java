package io.keelmq.nameserver.catalog;

import io.keelmq.proto.base.Topic;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.TreeMap;

/**
 * Each topic's latest change, in order, and the most recent deletions. Followers keep only a number, so a slow one
 * costs no memory, and reading from 0 gives the whole catalog.
 */
final class ChangeLog {
    record Change(long number, Topic topic, boolean deleted) {}

    private static final int DELETIONS_KEPT = 10_000;

    private final NavigableMap<Long, Change> changes = new TreeMap<>();
    private final Map<Integer, Long> numberOfTopic = new HashMap<>();
    private final Queue<Long> deletions = new ArrayDeque<>();
    private long newest;
    private long newestForgotten;

    void changed(Topic topic) {
        append(topic, false);
        numberOfTopic.put(topic.getId(), newest);
    }

    void deleted(Topic topic) {
        append(topic, true);
        deletions.add(newest);
        if (deletions.size() > DELETIONS_KEPT) {
            newestForgotten = deletions.remove();
            changes.remove(newestForgotten);
        }
    }

    long newest() {
        return newest;
    }

    long newestForgotten() {
        return newestForgotten;
    }

    Collection<Change> after(long number) {
        return changes.tailMap(number, false).values();
    }

    private void append(Topic topic, boolean deleted) {
        Long earlier = numberOfTopic.remove(topic.getId());
        if (earlier != null) {
            changes.remove(earlier);
        }
        newest++;
        changes.put(newest, new Change(newest, topic, deleted));
    }
}
