package io.keelmq.console;

import io.keelmq.client.Admin;
import io.keelmq.client.BrokerDescription;
import io.keelmq.client.ClusterStatus;
import io.keelmq.client.ShardInfo;
import io.keelmq.client.UnavailableException;
import io.keelmq.console.Snapshot.Replica;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Samples the cluster for one session, on a thread of its own, so that no page waits for a broker. It runs from the
 * first page that needs it until none has for as long as its history reaches.
 */
final class Monitor implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofSeconds(2);
    private static final Duration HISTORY = Duration.ofMinutes(15);
    private static final Duration BROKER_PATIENCE = Duration.ofSeconds(2);

    private final Admin admin;
    private final Deque<Traffic> history = new ArrayDeque<>();

    /** A broker is not asked again before it has answered or failed. */
    private final Map<Replica, CompletableFuture<BrokerDescription>> asked = new ConcurrentHashMap<>();

    private CompletableFuture<Snapshot> latest = new CompletableFuture<>();
    private @Nullable Thread thread;
    private long wantedNanos;

    Monitor(Admin admin) {
        this.admin = admin;
    }

    /** Waits only for the first one, which the client's own timeout bounds. */
    Snapshot snapshot() {
        try {
            return wanted().join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    synchronized List<Traffic> history() {
        return List.copyOf(history);
    }

    @Override
    public synchronized void close() {
        if (thread != null) {
            thread.interrupt();
        }
    }

    private synchronized CompletableFuture<Snapshot> wanted() {
        wantedNanos = System.nanoTime();
        if (thread == null) {
            latest = new CompletableFuture<>();
            history.clear();
            thread = Thread.ofVirtual().name("keelmq-console-monitor").start(this::run);
        }
        return latest;
    }

    private void run() {
        try {
            for (Snapshot previous = null; ; Thread.sleep(INTERVAL)) {
                Snapshot next = sample(previous);
                if (!publish(previous, next)) {
                    return;
                }
                previous = next;
            }
        } catch (InterruptedException e) {
            stop(new UnavailableException("the session has ended"));
        } catch (RuntimeException e) {
            stop(e);
        }
    }

    /** False if nobody looks any more. */
    private synchronized boolean publish(@Nullable Snapshot previous, Snapshot next) {
        if (previous != null) {
            history.add(Traffic.between(previous, next));
            history.removeIf(traffic -> traffic.time().isBefore(next.time().minus(HISTORY)));
        }
        if (!latest.complete(next)) {
            latest = CompletableFuture.completedFuture(next);
        }
        if (System.nanoTime() - wantedNanos > HISTORY.toNanos()) {
            thread = null;
        }
        return thread != null;
    }

    /** The next page starts again, and so hears of the failure if it lasts. */
    private synchronized void stop(RuntimeException failure) {
        latest.completeExceptionally(failure);
        thread = null;
    }

    private Snapshot sample(@Nullable Snapshot previous) throws InterruptedException {
        ClusterStatus status;
        List<ShardInfo> holdings;
        String nameserverTrouble = null;
        try {
            status = admin.clusterStatus();
            holdings = admin.listShards();
        } catch (UnavailableException e) {
            if (previous == null) {
                throw e;
            }
            status = previous.status();
            holdings = previous.holdings();
            nameserverTrouble = Text.sentence(e);
        }
        Map<Replica, CompletableFuture<BrokerDescription>> round = new HashMap<>();
        asked.values().removeIf(CompletableFuture::isDone);
        for (ClusterStatus.Shard shard : status.shards()) {
            shard.brokers().stream()
                    .filter(ClusterStatus.Broker::online)
                    .map(broker -> new Replica(shard.name(), broker.name()))
                    .forEach(replica -> round.put(replica, asked.computeIfAbsent(replica, this::ask)));
        }
        Map<Replica, BrokerDescription> answers = new HashMap<>();
        Map<Replica, String> silences = new HashMap<>();
        long deadlineNanos = System.nanoTime() + BROKER_PATIENCE.toNanos();
        for (var question : round.entrySet()) {
            try {
                answers.put(
                        question.getKey(),
                        question.getValue().get(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS));
            } catch (TimeoutException e) {
                silences.put(question.getKey(), "It has taken more than " + Text.duration(BROKER_PATIENCE) + ".");
            } catch (ExecutionException e) {
                silences.put(question.getKey(), Text.sentence(Objects.requireNonNullElse(e.getCause(), e)));
            }
        }
        return new Snapshot(Instant.now(), status, holdings, answers, silences, nameserverTrouble);
    }

    private CompletableFuture<BrokerDescription> ask(Replica replica) {
        return CompletableFuture.supplyAsync(
                () -> admin.describeBroker(replica.shard(), replica.broker()), Thread::startVirtualThread);
    }
}
