package io.keelmq.spring;

import io.keelmq.client.ClusterStatus;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Whether the cluster answers, every shard has a master, and every listener consumes. */
final class HealthCheck {
    /** A probe must be answered long before the client's own timeout. */
    private static final long WAIT_SECONDS = 2;

    record Verdict(String status, Map<String, Object> details) {}

    private final KeelConnection connection;
    private final KeelListeners listeners;
    private @Nullable FutureTask<ClusterStatus> question;

    HealthCheck(KeelConnection connection, KeelListeners listeners) {
        this.connection = connection;
        this.listeners = listeners;
    }

    Verdict check() {
        Map<String, Object> problems = new LinkedHashMap<>();
        try {
            List<String> leaderless = ask().get(WAIT_SECONDS, TimeUnit.SECONDS).shards().stream()
                    .filter(shard -> shard.master() == null)
                    .map(ClusterStatus.Shard::name)
                    .toList();
            if (!leaderless.isEmpty()) {
                problems.put("shardsWithoutMaster", leaderless);
            }
        } catch (ExecutionException e) {
            problems.put(
                    "error",
                    String.valueOf(Objects.requireNonNullElse(e.getCause(), e).getMessage()));
        } catch (TimeoutException e) {
            problems.put("error", "no nameserver answered within " + WAIT_SECONDS + " s");
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            problems.put("error", "the check was interrupted");
        }
        Map<String, String> troubles = listeners.troubles();
        if (!troubles.isEmpty()) {
            problems.put("listeners", troubles);
        }
        return new Verdict(problems.isEmpty() ? "UP" : "DOWN", problems);
    }

    /** At most one question is under way, however often the application is probed. */
    private synchronized FutureTask<ClusterStatus> ask() {
        if (question == null || question.isDone()) {
            question = new FutureTask<>(() -> connection.client().admin().clusterStatus());
            Thread thread = new Thread(question, "keelmq-health");
            thread.setDaemon(true);
            thread.start();
        }
        return question;
    }
}
