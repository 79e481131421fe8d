package io.keelmq.broker.kafka.data;

import io.keelmq.broker.core.fetch.PullSession;
import io.keelmq.broker.core.fetch.Pulled;
import io.keelmq.broker.core.log.RateLimiter;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Client;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.broker.network.QuotaPacer;
import io.keelmq.broker.network.RequestMemory;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.ProblemException;
import java.nio.channels.ClosedChannelException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * One connection's Fetch requests. Its cursors outlast each request, with or without a session, and a request that waits holds no
 * thread. A connection has at most one session, which ends whenever it could be out of step: the client then lists everything again.
 */
public final class FetchApi {
    private static final int MAX_BYTES = 8 * 1024 * 1024;
    private static final int MAX_WAIT_MILLIS = 60_000;

    /** Small batches are copied into the response, so it is kept to this while the broker is short of memory. */
    private static final int FRUGAL_BYTES = 64 * 1024;

    /** The first versions in which a client follows {@code preferred_read_replica}, and names topics by their ids. */
    private static final int REDIRECT_VERSION = 11;

    static final int TOPIC_ID_VERSION = 13;

    /** Clients that ask in this version hide markers. kafka-python 2.0, which asks in 4, shows them as messages. */
    private static final int SKIPS_MARKERS_VERSION = 11;
    /** How often a request that has found too little looks again. */
    private static final int POLL_MILLIS = 5;

    private static final int FIRST_EPOCH = 0;
    private static final int NO_SESSION_EPOCH = -1;

    private final Cluster cluster;
    private final Client client;
    private final RequestMemory memory;
    private final Supplier<Authorizer> authorizer;
    private final QuotaPacer pacer;
    private @Nullable PullSession pulls;
    private @Nullable Waiting waiting;
    private @Nullable Authorizer lastAuthorizer;
    private int sessionId;
    private int nextSessionEpoch;
    private int shardEpochOfSession;
    private int refusalsInARow;

    /** The supplier throws once the login has ended. */
    public FetchApi(Cluster cluster, Client client, RequestMemory memory, Supplier<Authorizer> authorizer) {
        this.memory = memory;
        this.cluster = cluster;
        this.client = client;
        this.authorizer = authorizer;
        pacer = new QuotaPacer(client.channel(), this::onNews, () -> {});
    }

    /** Null sets no limit. */
    public void limitTo(@Nullable RateLimiter rate) {
        pacer.follow(rate);
    }

    public CompletableFuture<FetchResponseData> fetch(Call call, FetchRequestData request) {
        boolean full = request.sessionEpoch() == FIRST_EPOCH || request.sessionEpoch() == NO_SESSION_EPOCH;
        PullSession session = pulls != null ? pulls : cluster.core().fetch.openPull(client.channel(), this::onNews);
        pulls = session;
        if (session.isolate(request.isolationLevel() != 0)) {
            sessionId = 0;
        }
        if (!full
                && (sessionId == 0
                        || request.sessionId() != sessionId
                        || shardEpochOfSession != cluster.core().replica.epoch())) {
            return refuse(Errors.FETCH_SESSION_ID_NOT_FOUND);
        }
        if (!full && request.sessionEpoch() != nextSessionEpoch) {
            return refuse(Errors.INVALID_FETCH_SESSION_EPOCH);
        }
        if (full) {
            sessionId = request.sessionEpoch() == FIRST_EPOCH
                    ? ThreadLocalRandom.current().nextInt(1, Integer.MAX_VALUE)
                    : 0;
            shardEpochOfSession = cluster.core().replica.epoch();
        }
        nextSessionEpoch = request.sessionEpoch() == Integer.MAX_VALUE ? 1 : request.sessionEpoch() + 1;
        Waiting next = new Waiting(call, request, session, full);
        if (full) {
            session.replace(() -> request.topics().forEach(next::want));
        } else {
            request.topics().forEach(next::want);
            request.forgottenTopicsData().forEach(next::forget);
        }
        next.start();
        return next.answer;
    }

    public void close() {
        if (waiting != null) {
            waiting.fail(new ClosedChannelException());
        }
        if (pulls != null) {
            pulls.close();
        }
    }

    private static CompletableFuture<FetchResponseData> refuse(Errors error) {
        return CompletableFuture.completedFuture(new FetchResponseData().setErrorCode(error.code()));
    }

    private void onNews() {
        if (waiting != null) {
            waiting.attempt(false);
        }
    }

    /** A request, from its arrival to its answer. */
    private final class Waiting {
        final CompletableFuture<FetchResponseData> answer = new CompletableFuture<>();

        private final Call call;
        private final PullSession session;
        private final boolean full;
        private final int minBytes;
        private final int maxBytes;
        private final int waitMillis;
        private final FetchAnswer response;
        private @Nullable Future<?> deadline;
        private @Nullable Future<?> nextLook;
        private boolean backingOff;
        private boolean attempting;

        Waiting(Call call, FetchRequestData request, PullSession session, boolean full) {
            this.call = call;
            this.session = session;
            this.full = full;
            maxBytes = Math.clamp(request.maxBytes(), 1, MAX_BYTES);
            minBytes = Math.min(request.minBytes(), maxBytes);
            waitMillis = Math.clamp(request.maxWaitMs(), 0, MAX_WAIT_MILLIS);
            response = new FetchAnswer(cluster, call, request.isolationLevel() != 0);
        }

        void want(FetchRequestData.FetchTopic wanted) {
            Topic topic = find(wanted.topic(), wanted.topicId());
            Errors refusal = check(topic == null ? wanted.topic() : topic.getName(), topic != null);
            Catalog.View catalog = cluster.core().catalog.view();
            for (FetchRequestData.FetchPartition partition : wanted.partitions()) {
                long queue = QueueId.of(topic == null ? 0 : topic.getId(), partition.partition());
                Errors error = refusal == Errors.NONE ? tryWant(catalog, queue, partition) : refusal;
                if (error == Errors.NONE) {
                    response.list(wanted, queue, partition.fetchOffset());
                } else {
                    session.forget(queue);
                    response.refuse(wanted, partition.partition(), error);
                }
            }
        }

        /** The name is empty for an unknown topic that was asked for by its id. */
        private Errors check(String name, boolean isKnown) {
            if (name.isEmpty()) {
                return Errors.UNKNOWN_TOPIC_ID;
            }
            if (!call.permissions().allowsTopic(Action.CONSUME, name)) {
                return Errors.TOPIC_AUTHORIZATION_FAILED;
            }
            return isKnown ? Errors.NONE : Errors.NOT_LEADER_OR_FOLLOWER;
        }

        /** Sets the session's cursor in a partition, or says why it cannot. */
        private Errors tryWant(Catalog.View catalog, long queue, FetchRequestData.FetchPartition partition) {
            if (catalog.status(queue) != Catalog.QueueStatus.PRESENT) {
                return Errors.NOT_LEADER_OR_FOLLOWER;
            }
            Errors error = cluster.checkEpoch(partition.currentLeaderEpoch());
            if (error != Errors.NONE) {
                return error;
            }
            try {
                session.want(queue, partition.fetchOffset(), partition.partitionMaxBytes());
                return Errors.NONE;
            } catch (ProblemException noHeapForMoreCursors) {
                return Errors.NOT_LEADER_OR_FOLLOWER;
            }
        }

        void forget(FetchRequestData.ForgottenTopic forgotten) {
            if (find(forgotten.topic(), forgotten.topicId()) instanceof Topic topic) {
                forgotten.partitions().forEach(partition -> session.forget(QueueId.of(topic.getId(), partition)));
            }
        }

        private @Nullable Topic find(String name, Uuid id) {
            return call.version() >= TOPIC_ID_VERSION
                    ? cluster.directory().topic(client.topicIdOf(id))
                    : cluster.directory().topic(name);
        }

        void start() {
            waiting = this;
            backingOff = refusalsInARow > 1 && waitMillis > 0;
            attempt(waitMillis == 0);
            if (!answer.isDone()) {
                deadline =
                        client.channel().eventLoop().schedule(() -> attempt(true), waitMillis, TimeUnit.MILLISECONDS);
            }
        }

        void attempt(boolean isLast) {
            if (attempting || answer.isDone()) {
                return;
            }
            attempting = true;
            List<Pulled> pulled;
            try {
                pulled = backingOff && !isLast ? null : pull(isLast || response.hasRefusals());
            } catch (RuntimeException e) {
                fail(e);
                return;
            } finally {
                attempting = false;
            }
            if (pulled != null) {
                finish(pulled);
            } else if (nextLook == null && (backingOff || (session.hasReady() && !pacer.isPaused()))) {
                nextLook = client.channel()
                        .eventLoop()
                        .schedule(
                                this::lookAgain,
                                backingOff ? Failures.REFUSAL_PAUSE_MILLIS : POLL_MILLIS,
                                TimeUnit.MILLISECONDS);
            }
        }

        private void lookAgain() {
            nextLook = null;
            backingOff = false;
            attempt(false);
        }

        /** Null to wait for more. */
        @SuppressWarnings("ReferenceEquality")
        private @Nullable List<Pulled> pull(boolean mustAnswer) {
            Authorizer user = authorizer.get();
            if (lastAuthorizer != null && user != lastAuthorizer) {
                session.reconsiderCursors();
            }
            lastAuthorizer = user;
            if (pacer.isPaused()) {
                return mustAnswer ? List.of() : null;
            }
            int most = (int)
                    Math.min(memory.isSpent() ? Math.min(maxBytes, FRUGAL_BYTES) : maxBytes, pacer.portionBytes());
            List<Pulled> pulled = session.pull(new PullSession.Terms(
                    mustAnswer ? 0 : Math.min(minBytes, most),
                    most,
                    user,
                    call.version() >= REDIRECT_VERSION ? slave -> response.nodeOf(slave) >= 0 : null,
                    call.version() >= SKIPS_MARKERS_VERSION));
            return pulled != null && pulled.isEmpty() && !mustAnswer && minBytes > 0 ? null : pulled;
        }

        private void finish(List<Pulled> pulled) {
            stop();
            FetchResponseData data = response.complete(pulled);
            pacer.charge(response.bytes());
            refusalsInARow =
                    response.bytes() == 0 && (response.hasRefusals() || !pulled.isEmpty()) ? refusalsInARow + 1 : 0;
            data.setSessionId(full && response.hasRefusals() ? 0 : sessionId).setThrottleTimeMs(pacer.pauseMillis());
            // The client believes that a refused partition is still in the session, so the session must end.
            sessionId = response.hasRefusals() ? 0 : sessionId;
            answer.complete(data);
        }

        void fail(Throwable cause) {
            stop();
            answer.completeExceptionally(cause);
        }

        private void stop() {
            waiting = null;
            if (deadline != null) {
                deadline.cancel(false);
            }
            if (nextLook != null) {
                nextLook.cancel(false);
            }
        }
    }
}
