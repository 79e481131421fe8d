package io.keelmq.broker.cluster;

import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.group.GroupList;
import io.keelmq.proto.login.GrpcLogin;
import io.keelmq.proto.login.ServerLogin;
import io.keelmq.proto.shard.BrokerMessage;
import io.keelmq.proto.shard.BrokerServiceGrpc;
import io.keelmq.proto.shard.BrokerUpdate;
import io.keelmq.proto.shard.Heartbeat;
import io.keelmq.proto.shard.LogReport;
import io.keelmq.proto.shard.Register;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.tls.TlsException;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.NameserverRotation;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.Transport;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one stream open to whichever nameserver is active, and sends heartbeats on it. It has a thread of its own, so
 * that neither clients nor a slow append can delay them. Losing the stream changes nothing in the broker.
 *
 * <p>Waits are counted in ticks, so a pause of this process is not taken for the nameserver's silence, or for a
 * stuck log thread.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class NameserverLink implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(NameserverLink.class);
    private static final int TICK_MILLIS = 50;
    private static final int MAX_SILENCE_MILLIS = 2_000;
    private static final int MAX_RETRY_MILLIS = 250;
    private static final int STUCK_AFTER_MILLIS = 10_000;
    private static final int CALL_SECONDS = 5;
    private static final int MAX_CALLS = 256;

    /** Called on the link's thread. */
    interface Owner {
        /** Empty before this disk's first registration. */
        String clusterId();

        Register registration();

        LogReport logReport();

        /** That field of the {@link #logReport} alone. */
        int unreachableEpoch();

        /** It grows while the log thread works. A broker where it stands still stays away, so that it is replaced. */
        long logThreadRounds();

        void onUpdate(BrokerUpdate update);

        /** The nameserver will never take this process. */
        void onRefused(ProblemException refusal);
    }

    private final EventLoopGroup thread = Transport.eventLoops("keelmq-nameserver-link", 1);
    private final EventLoop loop = thread.next();
    private final NameserverRotation nameservers;
    private final ClusterSecret secret;
    private final Tls tls;
    private final Owner owner;
    private final Watchdog logThread = new Watchdog(STUCK_AFTER_MILLIS / TICK_MILLIS);

    private @Nullable Attachment attachment;

    private int failuresInARow;
    private int openCalls;
    private int retryInMillis;
    private boolean everRegistered;
    private boolean warnedOfAnotherCluster;
    private boolean closed;

    NameserverLink(List<Address> nameservers, ClusterSecret secret, Tls tls, Owner owner) {
        this.secret = secret;
        this.tls = tls;
        this.nameservers = new NameserverRotation(nameservers);
        this.owner = owner;
    }

    void start() {
        loop.scheduleWithFixedDelay(this::tick, 0, TICK_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** From any thread. */
    boolean isLogThreadStuck() {
        return logThread.isStuck();
    }

    /** From any thread. It is dropped while there is no stream. */
    void send(BrokerMessage message) {
        loop.execute(() -> {
            if (attachment != null && attachment.isRegistered()) {
                attachment.requests.onNext(message);
            }
        });
    }

    /** From any thread. */
    CompletableFuture<GroupList> listGroups(ListRequest request) {
        CompletableFuture<GroupList> page = new CompletableFuture<>();
        loop.execute(() -> {
            if (attachment != null && attachment.isRegistered()) {
                attachment.nameserver.listGroups(request, new Answer<>(page));
            } else {
                page.completeExceptionally(new IOException("there is no link to a nameserver"));
            }
        });
        return page;
    }

    /** From any thread. Clients cause these calls, so only so many may wait, and none for long. */
    <T> CompletableFuture<T> call(BiConsumer<BrokerServiceGrpc.BrokerServiceStub, StreamObserver<T>> call) {
        CompletableFuture<T> answer = new CompletableFuture<>();
        Runnable start = () -> {
            if (attachment != null && attachment.isRegistered() && openCalls < MAX_CALLS) {
                openCalls++;
                answer.whenComplete((_, _) -> openCalls--);
                call.accept(
                        attachment.nameserver.withDeadlineAfter(CALL_SECONDS, TimeUnit.SECONDS), new Answer<>(answer));
            } else {
                answer.completeExceptionally(Status.UNAVAILABLE
                        .withDescription("this broker cannot reach a nameserver for now")
                        .asException());
            }
        };
        try {
            loop.execute(start);
        } catch (RejectedExecutionException stopping) {
            answer.completeExceptionally(stopping);
        }
        return answer.exceptionally(failure -> {
            throw ProblemException.fromGrpc(failure);
        });
    }

    private void tick() {
        logThread.tick(owner.logThreadRounds());
        if (attachment != null) {
            attachment.tick();
            return;
        }
        retryInMillis = Math.max(0, retryInMillis - TICK_MILLIS);
        if (retryInMillis == 0 && !closed && !logThread.isStuck()) {
            attachment = new Attachment(nameservers.current());
        }
    }

    @Override
    public void close() {
        loop.execute(() -> {
            closed = true;
            if (attachment != null) {
                attachment.end();
            }
        });
        Transport.shutDown(thread);
    }

    private record Answer<T>(CompletableFuture<T> future) implements StreamObserver<T> {
        @Override
        public void onNext(T answer) {
            future.complete(answer);
        }

        @Override
        public void onError(Throwable failure) {
            future.completeExceptionally(failure);
        }

        @Override
        public void onCompleted() {}
    }

    /** One stream. Each has a channel of its own, so the nameserver's name is resolved again. */
    private final class Attachment implements StreamObserver<BrokerUpdate> {
        private final Address address;
        private Problem lastProblem = Problem.getDefaultInstance();
        private final ManagedChannel channel;
        private final GrpcLogin login = new GrpcLogin(() -> ServerLogin.call(secret));
        private final BrokerServiceGrpc.BrokerServiceStub nameserver;
        private final StreamObserver<BrokerMessage> requests;
        private int heartbeatMillis;
        private int sinceHeartbeatMillis;
        private int silenceMillis;
        private int toldUnreachableEpoch;
        private boolean ended;

        Attachment(Address address) {
            this.address = address;

            channel = tls.grpcChannel(address)
                    .eventLoopGroup(thread)
                    .executor(loop)
                    .proxyDetector(_ -> null)
                    .build();
            nameserver = BrokerServiceGrpc.newStub(
                    secret.isSet()
                            ? login.secure(channel, owner.clusterId())
                            : ClientInterceptors.intercept(channel, Handshake.interceptor(owner.clusterId())));
            requests = nameserver.attach(this);
            requests.onNext(
                    BrokerMessage.newBuilder().setRegister(owner.registration()).build());
        }

        boolean isRegistered() {
            return heartbeatMillis > 0;
        }

        void tick() {
            silenceMillis += TICK_MILLIS;
            sinceHeartbeatMillis += TICK_MILLIS;
            if (logThread.isStuck()) {
                retry("this broker's log thread is stuck, most likely on its disk");
            } else if (silenceMillis > MAX_SILENCE_MILLIS + heartbeatMillis) {
                retry("it does not answer");
            } else if (isRegistered()) {
                sendHeartbeatIfDue();
            }
        }

        /** The loss of the master is told at once, since an election may wait for it. */
        private void sendHeartbeatIfDue() {
            if (sinceHeartbeatMillis >= heartbeatMillis || owner.unreachableEpoch() != toldUnreachableEpoch) {
                LogReport log = owner.logReport();
                sinceHeartbeatMillis = 0;
                toldUnreachableEpoch = log.getUnreachableEpoch();
                requests.onNext(BrokerMessage.newBuilder()
                        .setHeartbeat(Heartbeat.newBuilder().setLog(log))
                        .build());
            }
        }

        @Override
        public void onNext(BrokerUpdate update) {
            if (ended) {
                return;
            }

            silenceMillis = 0;
            if (update.hasRegistered()) {
                LOG.info("Registered with the nameserver at {}", address);
                heartbeatMillis = Math.max(update.getRegistered().getHeartbeatMillis(), TICK_MILLIS);
                failuresInARow = 0;
                everRegistered = true;
                warnedOfAnotherCluster = false;
            }
            owner.onUpdate(update);
        }

        @Override
        public void onError(Throwable failure) {
            if (ended) {
                return;
            }
            ProblemException problem = ProblemException.fromGrpc(failure);
            if (problem.code() == ProblemCode.WRONG_CLUSTER && everRegistered) {
                warnOfAnotherCluster();
                retry(problem.getMessage());
                return;
            }
            // A stranger at a nameserver's address, or one with the wrong secret, must not stop a broker that serves.
            if (!problem.problem().getRetriable() && (!everRegistered || !secret.isSet() || login.isLoggedIn())) {
                closed = true;
                end();
                owner.onRefused(problem);
                return;
            }
            lastProblem = problem.problem();
            retry(
                    TlsException.behind(failure) instanceof TlsException refusal
                            ? String.valueOf(refusal.getMessage())
                            : problem.getMessage());
        }

        @Override
        public void onCompleted() {
            if (!ended) {
                retry("it ended the stream");
            }
        }

        private void warnOfAnotherCluster() {
            if (!warnedOfAnotherCluster) {
                warnedOfAnotherCluster = true;
                LOG.error(
                        "The nameserver at {} serves another cluster, and this broker goes on without it. If ZooKeeper has"
                                + " lost its data, restore that, or start the nameservers with --recover {}",
                        address,
                        owner.clusterId());
            }
        }

        private void retry(String reason) {
            end();
            nameservers.moveOn(lastProblem);
            // Once for each outage: when the stream is lost, or at a start when every address has had its turn.
            if (isRegistered() || (failuresInARow == 2 * nameservers.size() && !everRegistered)) {
                LOG.warn("No link to the nameserver at {}: {}; trying again until there is", address, reason);
            }
            retryInMillis =
                    Math.min(failuresInARow++ / nameservers.size(), MAX_RETRY_MILLIS / TICK_MILLIS) * TICK_MILLIS;
        }

        void end() {
            ended = true;
            attachment = null;
            channel.shutdownNow();
        }
    }
}
