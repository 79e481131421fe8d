package io.keelmq.console;

import io.keelmq.client.KeelClient;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/** One login: its own client, and what the console remembers for it. The secret stays inside the client. */
final class Session implements AutoCloseable {
    private static final Duration MAX_IDLE = Duration.ofMinutes(30);
    private static final Duration MAX_AGE = Duration.ofHours(12);

    private static final int NOTICES = 16;

    /** Null in a cluster without authentication. */
    final @Nullable String user;

    final KeelClient client;
    final Monitor monitor;
    final WatchedGroups groups;

    private final long startNanos = System.nanoTime();

    private final SequencedMap<String, String> notices = new LinkedHashMap<>();
    private volatile long usedNanos = startNanos;

    Session(@Nullable String user, KeelClient client) {
        this.user = user;
        this.client = client;
        monitor = new Monitor(client.admin());
        groups = new WatchedGroups(client.admin());
    }

    void touch() {
        usedNanos = System.nanoTime();
    }

    Duration idle() {
        return Duration.ofNanos(System.nanoTime() - usedNanos);
    }

    boolean hasExpired() {
        return idle().compareTo(MAX_IDLE) > 0 || System.nanoTime() - startNanos > MAX_AGE.toNanos();
    }

    /** Keeps a sentence for the page after a redirect. The URL has only its key, so a link cannot put words there. */
    synchronized String leaveNotice(String notice) {
        String key = Sessions.newToken().substring(0, 12);
        notices.putLast(key, notice);
        if (notices.size() > NOTICES) {
            notices.pollFirstEntry();
        }
        return key;
    }

    synchronized @Nullable String takeNotice(String key) {
        return notices.remove(key);
    }

    @Override
    public void close() {
        monitor.close();
        client.close();
    }
}
