package io.keelmq.it.simulation;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;

/** One run of a process on a host. What is scheduled for it waits while it is frozen, and is lost when it ends. */
final class Run {
    private final Timeline timeline;
    private final String host;
    private final long id;
    private final Queue<Runnable> backlog = new ArrayDeque<>();
    private final List<Network.Socket> sockets = new ArrayList<>();
    private boolean frozen;
    private boolean ended;

    Run(Timeline timeline, String host) {
        this.timeline = timeline;
        this.host = host;
        this.id = timeline.nextId();
    }

    String host() {
        return host;
    }

    /** Greater for each later run. */
    long id() {
        return id;
    }

    boolean isAlive() {
        return !ended;
    }

    void execute(Runnable action) {
        if (frozen) {
            backlog.add(action);
        } else if (!ended) {
            action.run();
        }
    }

    void after(long millis, Runnable action) {
        timeline.after(millis, () -> execute(action));
    }

    void every(long millis, Runnable action) {
        after(millis, () -> {
            action.run();
            every(millis, action);
        });
    }

    void freeze() {
        frozen = !ended;
    }

    void thaw() {
        frozen = false;
        while (!frozen && !backlog.isEmpty()) {
            execute(backlog.remove());
        }
    }

    void own(Network.Socket socket) {
        sockets.removeIf(Network.Socket::isClosed);
        sockets.add(socket);
    }

    List<Network.Socket> sockets() {
        return sockets;
    }

    /** @param silently the machine went with the process, so no peer is told */
    void end(boolean silently) {
        ended = true;
        frozen = false;
        backlog.clear();
        sockets.forEach(silently ? Network.Socket::vanish : Network.Socket::close);
    }
}
