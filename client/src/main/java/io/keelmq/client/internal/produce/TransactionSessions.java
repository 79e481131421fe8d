package io.keelmq.client.internal.produce;

import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelException;
import io.keelmq.client.TransactionAbortedException;
import io.keelmq.client.TransactionOutcome;
import io.keelmq.client.TransactionUnknownException;
import io.keelmq.client.internal.cluster.BrokerConnection;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.Failures;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.read.TransactionalProgress;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.data.FetchCommitted;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.transaction.TransactionAnswer;
import io.keelmq.proto.transaction.TransactionRequest;
import io.keelmq.proto.wire.Names;
import io.netty.buffer.Unpooled;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits one producer's transactions, on the callers' threads. Each borrows a session at its first shard, which
 * coordinates it. A session whose transaction may still be decided is never used again, so that the coordinator's last word
 * on it remains that transaction's outcome.
 */
final class TransactionSessions implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(TransactionSessions.class);
    private static final Pattern TRANSACTION_ID = Pattern.compile("([^/]+)/([^/]+)/(\\d{1,18})");
    private static final Duration SETTLE_TIME = Duration.ofSeconds(5);

    /** The coordinator has forgotten the session or fenced it, as after a long rest or a forced election. */
    private static final Set<ProblemCode> STALE_SESSION =
            Set.of(ProblemCode.UNKNOWN_PRODUCER, ProblemCode.FENCED, ProblemCode.TRANSACTION_STATE);

    private final Cluster cluster;
    private final Duration timeout;
    private final MasterConnections masters;

    /** By shard, each as the start of its next transaction's requests. There are as many as have been in use at once. */
    private final Map<String, Deque<TransactionRequest>> idle = new ConcurrentHashMap<>();

    TransactionSessions(Cluster cluster, Duration timeout) {
        this.cluster = cluster;
        this.timeout = timeout;
        masters = new MasterConnections(cluster);
    }

    /** Returns if the transaction has committed, and otherwise throws as {@link Transaction#commit} does. */
    void commit(List<TransactionPart> parts, int timeoutMillis) {
        Deque<TransactionRequest> sessions =
                idle.computeIfAbsent(parts.get(0).shard, shard -> new ConcurrentLinkedDeque<>());
        Deadline deadline = Deadline.after(timeout);
        while (true) {
            TransactionRequest session = sessions.pollFirst();
            Commit commit = new Commit(parts, sessions, deadline);
            try {
                commit.run(session != null ? session : commit.openSession(), timeoutMillis);
                return;
            } catch (KeelException e) {
                boolean isStale = session != null && !commit.mayHaveBegun && STALE_SESSION.contains(commit.lastRefusal);
                if (!isStale) {
                    commit.conclude(e);
                    return;
                }
            }
        }
    }

    TransactionOutcome outcomeOf(String transactionId, Duration within) {
        Matcher id = TRANSACTION_ID.matcher(transactionId.strip());
        if (!id.matches() || cluster.routes().shard(id.group(1)) == null) {
            throw new InvalidRequestException(Names.quote(transactionId)
                    + " is no transaction of this cluster; give the id from a TransactionUnknownException");
        }
        Request.Builder settle = Request.newBuilder()
                .setTransaction(TransactionRequest.newBuilder()
                        .setSession(id.group(2))
                        .setSerial(Long.parseLong(id.group(3)))
                        .setSettle(TransactionRequest.Settle.getDefaultInstance()));
        return switch (masters.ask(id.group(1), settle, Deadline.after(within))
                .getTransaction()
                .getDecision()) {
            case COMMITTED -> TransactionOutcome.COMMITTED;
            case ABORTED -> TransactionOutcome.ABORTED;
            default -> TransactionOutcome.UNKNOWN;
        };
    }

    /** For a consumer, which may ask after the producer has closed. */
    private boolean hasCommitted(String transactionId) {
        try (TransactionSessions own = new TransactionSessions(cluster, timeout)) {
            return own.outcomeOf(transactionId, SETTLE_TIME) == TransactionOutcome.COMMITTED;
        }
    }

    @Override
    public void close() {
        masters.close();
    }

    /** One transaction's requests under one session. */
    private final class Commit {
        private final List<TransactionPart> parts;
        private final String coordinator;
        private final Deque<TransactionRequest> sessions;
        private final Deadline deadline;
        private @Nullable TransactionRequest session;
        private ProblemCode lastRefusal = ProblemCode.INTERNAL;

        /** Whether a request of the transaction, and one that commits it, may have taken effect or may yet. */
        private boolean mayHaveBegun;

        private boolean mayHaveCommitted;

        Commit(List<TransactionPart> parts, Deque<TransactionRequest> sessions, Deadline deadline) {
            this.parts = parts;
            this.coordinator = parts.get(0).shard;
            this.sessions = sessions;
            this.deadline = deadline;
        }

        TransactionRequest openSession() {
            TransactionRequest.Builder opened = TransactionRequest.newBuilder()
                    .setSession(
                            Names.SESSION_PREFIX + UUID.randomUUID().toString().replace("-", ""));
            TransactionAnswer answer = masters.ask(
                            coordinator,
                            Request.newBuilder()
                                    .setTransaction(
                                            opened.clone().setInit(TransactionRequest.Init.getDefaultInstance())),
                            deadline)
                    .getTransaction();
            return opened.setProducerId(answer.getProducerId())
                    .setProducerEpoch(answer.getProducerEpoch())
                    .setSerial(1)
                    .build();
        }

        void run(TransactionRequest taken, int timeoutMillis) {
            session = taken;
            TransactionAnswer answer;
            if (parts.size() == 1) {
                answer =
                        ask(taken.toBuilder().setWrite(parts.get(0).write(true)).build(), parts.get(0), null);
            } else {
                TransactionRequest.Begin.Builder begin =
                        TransactionRequest.Begin.newBuilder().setTimeoutMillis(timeoutMillis);
                parts.forEach(part -> begin.addShards(part.shard));
                ask(taken.toBuilder().setBegin(begin).build(), parts.get(0), null);
                mayHaveBegun = true;
                writeAll(taken);
                answer = ask(
                        taken.toBuilder()
                                .setCommit(TransactionRequest.Commit.getDefaultInstance())
                                .build(),
                        parts.get(0),
                        null);
            }
            if (!answer.getBusy()) {
                sessions.addFirst(
                        taken.toBuilder().setSerial(taken.getSerial() + 1).build());
            }
        }

        /** The shards' first attempts run together. */
        private void writeAll(TransactionRequest taken) {
            List<Runnable> waits = new ArrayList<>();
            for (TransactionPart part : parts) {
                TransactionRequest write =
                        taken.toBuilder().setWrite(part.write(false)).build();
                CompletableFuture<Response> first =
                        deadline.retry("reach shard '" + part.shard + "'", () -> start(write, part));
                waits.add(() -> ask(write, part, first));
            }
            waits.forEach(Runnable::run);
        }

        private CompletableFuture<Response> start(TransactionRequest request, TransactionPart part) {
            BrokerConnection master = masters.connectionTo(part.shard, deadline);
            part.requireFit(master.welcome());
            return master.request(
                    Request.newBuilder().setTransaction(request),
                    request.hasWrite() ? part.body() : Unpooled.EMPTY_BUFFER);
        }

        private TransactionAnswer ask(
                TransactionRequest request, TransactionPart part, @Nullable CompletableFuture<Response> firstAttempt) {
            Queue<CompletableFuture<Response>> started =
                    new ArrayDeque<>(firstAttempt == null ? List.of() : List.of(firstAttempt));
            return deadline.retry("commit on shard '" + part.shard + "'", () -> {
                CompletableFuture<Response> attempt = started.isEmpty() ? start(request, part) : started.remove();
                try {
                    return deadline.await(attempt, "shard '" + part.shard + "'").getTransaction();
                } catch (KeelException e) {
                    // A Begin that is refused for now may be logged, and lack only a participant's answer.
                    mayHaveBegun |= e.mayBeStored() || (request.hasBegin() && e.isRetriable());
                    mayHaveCommitted |= e.mayBeStored()
                            && (request.hasCommit() || request.getWrite().getCommits());
                    lastRefusal = Failures.codeOf(attempt);
                    throw e;
                }
            });
        }

        /** After a failure. It returns if the transaction turns out to have committed. */
        void conclude(KeelException failure) {
            if (session != null && mayHaveBegun) {
                String id = coordinator + "/" + session.getSession() + "/" + session.getSerial();
                TransactionOutcome outcome = settle(id);
                if (outcome == TransactionOutcome.COMMITTED) {
                    return;
                } else if (outcome == TransactionOutcome.UNKNOWN && mayHaveCommitted) {
                    parts.forEach(part -> part.doubt(() -> hasCommitted(id)));
                    throw new TransactionUnknownException(
                            "transaction " + id + " may have committed: " + failure.getMessage(), id, failure);
                }
            } else if (session != null && !STALE_SESSION.contains(lastRefusal)) {
                sessions.addFirst(session);
            }
            if (lastRefusal == ProblemCode.CONSUMED_ELSEWHERE) {
                parts.forEach(this::learnOffsets);
            }
            boolean isRetriable = failure.isRetriable()
                    || lastRefusal == ProblemCode.TOPIC_EXPANDED
                    || STALE_SESSION.contains(lastRefusal);
            throw new TransactionAbortedException(
                    "the transaction is aborted: " + failure.getMessage(), isRetriable, failure);
        }

        private TransactionOutcome settle(String id) {
            try {
                return outcomeOf(id, Collections.min(List.of(timeout, SETTLE_TIME)));
            } catch (KeelException unreachable) {
                LOG.debug("Cannot settle transaction {}", id, unreachable);
                return TransactionOutcome.UNKNOWN;
            }
        }

        /** An earlier transaction whose outcome was unknown may have committed, and the consumer must then move on. */
        private void learnOffsets(TransactionPart part) {
            try {
                for (TransactionalProgress queue : part.consumedQueues()) {
                    Request.Builder fetch = Request.newBuilder()
                            .setFetchCommitted(FetchCommitted.newBuilder()
                                    .setGroupId(queue.groupId)
                                    .addQueues(queue.queueId));
                    queue.committed(masters.ask(part.shard, fetch, deadline)
                            .getOffsets()
                            .getOffsets(0));
                }
            } catch (KeelException e) {
                LOG.debug("Cannot learn where the group stands; the next transaction asks again", e);
            }
        }
    }
}
