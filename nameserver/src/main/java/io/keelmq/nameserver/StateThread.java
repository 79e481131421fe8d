package io.keelmq.nameserver;

import io.keelmq.nameserver.access.Users;
import io.keelmq.nameserver.zookeeper.Candidacy;
import io.keelmq.nameserver.zookeeper.TermLostException;
import io.keelmq.nameserver.zookeeper.UnusableStateException;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.config.Listeners;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.RunningClock;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one thread that owns the state. It begins a {@link Term} when this nameserver leads, runs calls against it in
 * order, and throws it away whole when the lead is lost or anything in it fails.
 */
final class StateThread {
    private static final Logger LOG = LoggerFactory.getLogger(StateThread.class);
    private static final long LONGEST_TICK_MILLIS = 200;

    /** After a gap this long between ticks, peers may have given up on this nameserver. */
    private static final long PAUSE_MILLIS = 1_000;

    private static final long TICK_MILLIS = 50;
    private static final long PAUSE_AFTER_FAILURE_MILLIS = 500;
    private static final long STOP_DEADLINE_SECONDS = 5;

    private record Standing(Candidacy candidacy, Term.Config config) {}

    private final ScheduledExecutorService thread =
            new ScheduledThreadPoolExecutor(1, new DefaultThreadFactory("keelmq-nameserver", true));
    /** While this thread waits for ZooKeeper or works off a backlog, the clock all but stands still. */
    private final RunningClock clock = new RunningClock(LONGEST_TICK_MILLIS);

    private final CompletableFuture<Void> roleKnown = new CompletableFuture<>();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private volatile @Nullable Standing standing;
    private volatile @Nullable Term term;
    private volatile boolean stopping;
    private volatile boolean expectsBrokers;
    private int leadsLostBeforeTerm;
    private long nextAttemptMillis;

    /** Waits until this nameserver is active or knows who is, or the deadline has passed. */
    void start(Candidacy candidacy, Term.Config config, Duration deadline) throws IOException {
        Standing started = new Standing(candidacy, config);
        standing = started;
        var _ = thread.scheduleWithFixedDelay(
                () -> guarded(() -> tick(started), this::tickFailed), 0, TICK_MILLIS, TimeUnit.MILLISECONDS);
        try {
            roleKnown
                    .completeOnTimeout(null, deadline.toMillis(), TimeUnit.MILLISECONDS)
                    .join();
        } catch (CompletionException e) {
            throw new IOException(e.getCause() == null ? "" : e.getCause().getMessage(), e);
        }
    }

    boolean isActive() {
        return term != null;
    }

    /** After a restart of ZooKeeper, a broker that is stopped before it has registered holds up its whole shard. */
    boolean expectsBrokers() {
        return isActive() && expectsBrokers;
    }

    CompletableFuture<Void> stopped() {
        return stopped;
    }

    String clusterId() {
        Standing now = standing;
        if (now == null) {
            throw notActive();
        }
        return now.config().clusterId();
    }

    /** From any thread. A standby knows no users, so it sends callers on without a login. */
    Users users() {
        Term current = term;
        if (current == null) {
            throw notActive();
        }
        return current.users();
    }

    /** Runs the work against the current term, or gives {@code refused} the reason why it failed or did not run. */
    void submit(Consumer<Term> work, Consumer<ProblemException> refused) {
        try {
            thread.execute(() -> guarded(() -> work.accept(currentTerm()), refused));
        } catch (RejectedExecutionException e) {
            refused.accept(notActive());
        }
    }

    private Term currentTerm() {
        endTermIfLeadLost();
        Term current = term;
        if (current == null) {
            throw notActive();
        }
        return current;
    }

    private void tick(Standing now) {
        boolean paused = clock.tick(TimeUnit.NANOSECONDS.toMillis(System.nanoTime())) > PAUSE_MILLIS;
        now.candidacy().noteContact();
        endTermIfLeadLost();
        Term current = term;
        if (current != null) {
            current.tick(paused);
            expectsBrokers = current.shards().expectsAnyBroker();
        } else if (now.candidacy().leads() && !stopping && clock.now() >= nextAttemptMillis) {
            leadsLostBeforeTerm = now.candidacy().leadsLost();
            Term begun = new Term(now.candidacy().beginTerm(), now.config(), clock::now);
            expectsBrokers = begun.shards().expectsAnyBroker();
            term = begun;
            LOG.info("Active in term {} of cluster {}", begun.number(), clusterId());
            roleKnown.complete(null);
        } else if (!roleKnown.isDone() && otherActive().isPresent()) {
            roleKnown.complete(null);
        }
    }

    /** A tick has no caller to blame, so any refusal in it is a fault of the term. */
    private void tickFailed(ProblemException problem) {
        if (!problem.problem().getOutcomeUnknown()) {
            LOG.error("Stepping down after an internal error: {}", problem.getMessage());
            stepDown();
        }
    }

    private void endTermIfLeadLost() {
        Standing now = standing;
        if (term != null
                && now != null
                && (!now.candidacy().leads() || now.candidacy().leadsLost() != leadsLostBeforeTerm)) {
            LOG.warn("No longer active: the connection to ZooKeeper was lost");
            endTerm();
        }
    }

    private void endTerm() {
        Term ended = term;
        term = null;
        if (ended != null) {
            ended.end(notActive());
        }
    }

    private void guarded(Runnable work, Consumer<ProblemException> refused) {
        try {
            work.run();
        } catch (ProblemException problem) {
            refused.accept(problem);
        } catch (IllegalArgumentException e) {
            LOG.debug("Refused a request", e);
            refused.accept(ProblemException.permanent(ProblemCode.BAD_REQUEST, String.valueOf(e.getMessage())));
        } catch (TermLostException e) {
            LOG.warn("Stepping down after a failed ZooKeeper operation: {}", e.getMessage());
            refused.accept(ProblemException.uncertain(
                    ProblemCode.UNAVAILABLE, "the nameserver lost ZooKeeper (" + e.getMessage() + "); try again"));
            stepDown();
        } catch (UnusableStateException | Error e) {
            die(e);
        } catch (RuntimeException e) {
            LOG.error("Stepping down after an internal error", e);
            refused.accept(ProblemException.uncertain(ProblemCode.INTERNAL, "the nameserver failed: " + e));
            stepDown();
        }
    }

    private void stepDown() {
        endTerm();
        nextAttemptMillis = clock.now() + PAUSE_AFTER_FAILURE_MILLIS;
        Standing now = standing;
        try {
            if (now != null && !stopping) {
                now.candidacy().requeue();
            }
        } catch (RuntimeException e) {
            die(e);
        }
    }

    private void die(Throwable cause) {
        stopping = true;
        roleKnown.completeExceptionally(cause);
        stopped.completeExceptionally(cause);
        endTerm();
    }

    /** The addresses of the active nameserver, if it is known and is another one. */
    private Optional<Listeners> otherActive() {
        Standing now = standing;
        if (now == null) {
            return Optional.empty();
        }
        String first = now.candidacy().firstInLine();
        boolean other =
                !first.isEmpty() && !first.equals(now.config().advertised().toString());
        return other ? Optional.of(Listeners.parse(first)) : Optional.empty();
    }

    /** {@link Redirection} replaces it on its way out with one that points to the active nameserver. */
    private static ProblemException notActive() {
        return ProblemException.retriable(
                ProblemCode.NOT_ACTIVE, "this nameserver is not active and knows of no other that is; check ZooKeeper");
    }

    /** From any thread. The refusal of a caller that came by this listener. */
    ProblemException notActive(String listener) {
        Listeners active = otherActive().orElse(null);
        if (active == null) {
            return notActive();
        }
        String address = active.find(listener).map(Address::toString).orElse("");
        String whereabouts = address.isEmpty()
                ? " (" + active + ") has no listener " + Names.quote(listener) + "; add it to its 'listeners.listen'"
                : " is " + address;
        return new ProblemException(Problem.newBuilder()
                .setCode(ProblemCode.NOT_ACTIVE)
                .setRetriable(true)
                .setActiveAddress(address)
                .setMessage("this nameserver is a standby; the active one" + whereabouts)
                .build());
    }

    void stop() {
        if (thread.isShutdown()) {
            return;
        }
        stopping = true;
        thread.execute(this::endTerm);
        thread.shutdown();
        try {
            if (!thread.awaitTermination(STOP_DEADLINE_SECONDS, TimeUnit.SECONDS)) {
                thread.shutdownNow();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
