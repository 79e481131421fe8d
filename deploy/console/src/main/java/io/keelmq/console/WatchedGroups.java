package io.keelmq.console;

import io.keelmq.client.Admin;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/** The groups whose pages a session has open. Their memory goes by their queues, so those are bounded too. */
final class WatchedGroups {
    private static final Duration MAX_IDLE = Duration.ofMinutes(15);
    private static final int MAX_GROUPS = 64;
    private static final int MAX_QUEUES = 500_000;

    /** A group whose first reading is slow to come is taken to be wide. */
    private static final int QUEUES_UNTIL_KNOWN = 50_000;

    private static final class Watched {
        final GroupWatch watch;
        long usedNanos;
        int queues;

        Watched(GroupWatch watch) {
            this.watch = watch;
        }
    }

    private final Admin admin;

    /** The idlest first. */
    private final SequencedMap<String, Watched> groups = new LinkedHashMap<>();

    WatchedGroups(Admin admin) {
        this.admin = admin;
    }

    /** As {@link GroupWatch#read}. */
    GroupWatch.@Nullable Reading read(String group) {
        Watched watched = use(group);
        int queues = 0;
        try {
            GroupWatch.Reading reading = watched.watch.read();
            queues = reading == null ? QUEUES_UNTIL_KNOWN : reading.queues().size();
            return reading;
        } finally {
            weigh(watched, queues);
        }
    }

    /** After a change, so that the next page shows nothing from before it. */
    synchronized void forget() {
        groups.clear();
    }

    private synchronized Watched use(String group) {
        long now = System.nanoTime();
        groups.values().removeIf(watched -> now - watched.usedNanos > MAX_IDLE.toNanos());
        Watched watched = groups.computeIfAbsent(group, _ -> new Watched(new GroupWatch(admin, group)));
        watched.usedNanos = now;
        groups.putLast(group, watched);
        return watched;
    }

    private synchronized void weigh(Watched watched, int queues) {
        watched.queues = queues;
        while (groups.size() > MAX_GROUPS
                || (groups.size() > 1
                        && groups.values().stream()
                                        .mapToLong(each -> each.queues)
                                        .sum()
                                > MAX_QUEUES)) {
            groups.pollFirstEntry();
        }
    }
}
