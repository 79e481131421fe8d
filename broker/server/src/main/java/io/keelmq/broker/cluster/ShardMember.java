package io.keelmq.broker.cluster;

import io.grpc.stub.StreamObserver;
import io.keelmq.broker.access.AccessList;
import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.metadata.GroupListing;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.broker.core.transaction.TransactionService;
import io.keelmq.broker.directory.Directory;
import io.keelmq.broker.directory.GroupListener;
import io.keelmq.broker.directory.Nameservers;
import io.keelmq.broker.directory.Peers;
import io.keelmq.proto.access.AccessPage;
import io.keelmq.proto.base.CatalogPage;
import io.keelmq.proto.http.Readiness;
import io.keelmq.proto.shard.BrokerMessage;
import io.keelmq.proto.shard.BrokerServiceGrpc;
import io.keelmq.proto.shard.BrokerUpdate;
import io.keelmq.proto.shard.LogPoint;
import io.keelmq.proto.shard.LogReport;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Register;
import io.keelmq.proto.shard.Registered;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.replication.Replication;
import io.keelmq.replication.ReplicationListener;
import io.keelmq.replication.Role;
import io.keelmq.replication.SlaveRange;
import io.keelmq.replication.net.ReplicationPort;
import io.keelmq.store.Store;
import io.keelmq.store.log.Entry;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.SecureRandom;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Registers the broker, passes what the nameserver says to replication, and what replication decides to the rest. */
public final class ShardMember implements Nameservers.Link {
    private final Registration registration;
    private final BrokerCore core;
    private final AccessList access;
    private final ReplicationPort replicationPort;
    private final CatalogFeed catalog;
    private final NameExchange names;
    private final StoredMemory memory;
    private final Store store;
    private final Consumer<Throwable> onRefused;
    private final FromNameserver fromNameserver = new FromNameserver();
    private final NameserverLink link;
    private final PeerCalls peers;
    private final Directory directory = new Directory();
    private final long processId = new SecureRandom().nextLong();
    private final CompletableFuture<String> joined = new CompletableFuture<>();
    private final CompletableFuture<Void> listed = new CompletableFuture<>();
    private final CompletableFuture<Void> inRole = new CompletableFuture<>();

    private volatile @Nullable Registered registered;
    private volatile ShardState shard = ShardState.getDefaultInstance();
    private volatile boolean masterLost;
    private volatile GroupListener groupListener = new GroupListener() {};
    // Written by the log thread.
    private volatile @Nullable Replication replication;
    private boolean stopped;

    public ShardMember(
            Registration registration,
            Store store,
            BrokerCore core,
            AccessList access,
            ReplicationPort replicationPort,
            MeterRegistry metrics,
            Consumer<Throwable> onRefused)
            throws IOException {
        this.registration = registration;
        this.store = store;
        this.core = core;
        this.access = access;
        this.replicationPort = replicationPort;
        this.memory = new StoredMemory(store.memoryFile());
        this.onRefused = onRefused;
        this.link = new NameserverLink(
                registration.nameservers(), registration.secret(), registration.tls(), fromNameserver);
        this.names = new NameExchange(registration.shard(), store, core, link, memory);
        this.catalog = new CatalogFeed(registration.shard(), core.catalog, directory, names);
        this.peers = new PeerCalls(registration.shard(), core, directory, replicationPort, metrics);
    }

    public Nameservers nameservers() {
        return new Nameservers(this, directory);
    }

    public TransactionService transactions() {
        return peers.transactions;
    }

    public Peers peers() {
        return peers;
    }

    /** Call it before {@link #start}. */
    public void tell(GroupListener listener) {
        groupListener = listener;
    }

    @Override
    public <T> CompletableFuture<T> call(BiConsumer<BrokerServiceGrpc.BrokerServiceStub, StreamObserver<T>> call) {
        return link.call(call);
    }

    /** Completes, with the cluster's id, once the broker is registered and knows its shard's topics. */
    public CompletableFuture<String> start() {
        core.maintenance.start();
        link.start();
        return listed.thenCompose(_ -> joined);
    }

    /** Completes when the broker first serves as a master or follows as a slave. */
    public CompletableFuture<Void> inRole() {
        return inRole;
    }

    /** Whether the nameserver has heard how this disk was last stopped. */
    public boolean isRegistered() {
        return registered != null;
    }

    /** From any thread, once the broker is in its role. */
    public Readiness readiness() {
        if (link.isLogThreadStuck()) {
            return Readiness.notReady("the log thread is stuck, most likely on the disk");
        }

        // A lost master stays in the state until another can be elected.
        ShardState known = shard;
        boolean leaderless = masterLost && !known.getMaster().equals(self());
        return new ReadinessCheck(
                        leaderless ? known.toBuilder().clearMaster().build() : known,
                        self(),
                        registration.readOnly(),
                        core.replica.isMaster(),
                        core.replica.replicator().masterEnd(),
                        fromNameserver.logReport())
                .readiness();
    }

    /** From any thread. It fails while there is no link to a nameserver. */
    @Override
    public CompletableFuture<GroupListing> listGroups() {
        return names.listGroups()
                .thenApply(groups -> new GroupListing(
                        groups.getGroupsList().stream()
                                .map(group -> new GroupListing.Group(
                                        group.getId(),
                                        group.getName(),
                                        group.getMembers(),
                                        group.getGeneration(),
                                        group.getTopicsList(),
                                        group.getPrefixesList(),
                                        group.getSubscribedMillis()))
                                .toList(),
                        groups.hasCatalogVersion() ? groups.getCatalogVersion() : -1));
    }

    /** From any thread: on a master, what its connected slaves hold. */
    public List<SlaveRange> slaves() {
        return replication instanceof Replication current ? current.slaveRanges() : List.of();
    }

    /** From any thread. */
    public void onFlushed() {
        toReplication(Replication::flushed);
    }

    /** Completes once a master has drained and handed over, or has given up on that. */
    public CompletableFuture<Void> leave() {
        CompletableFuture<Void> left = new CompletableFuture<>();
        core.logThread.execute(() -> {
            if (replication == null || stopped) {
                left.complete(null);
            } else {
                replication.leave(() -> left.complete(null));
            }
        });
        return left;
    }

    /** On the log thread. Nothing is appended or acknowledged after this. */
    public void stop() {
        assert core.logThread.isCurrent();
        stopped = true;
        core.maintenance.stop();
        names.stop();
        replicationPort.close();
        if (replication != null) {
            replication.close();
        }
        core.replica.take(ReplicaState.Role.NONE, core.replica.epoch());
    }

    /** After {@link #stop}, and not on the log thread. */
    public void detach() {
        link.close();
    }

    private void toReplication(Consumer<Replication> event) {
        core.logThread.execute(() -> {
            if (replication != null) {
                event.accept(replication);
            }
        });
    }

    private void join(Registered first) {
        if (stopped) {
            return;
        }
        try {
            store.joinCluster(first.getClusterId(), registration.shard());
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
        Replication started = new Replication(
                self(),
                registration.minInSync(),
                new ReplicatedStore(store, core, memory),
                replicationPort,
                new FromReplication());
        replication = started;
        core.replica.replicateWith(new ReplicatedStore.ToReplication(started));
        replicationPort.start(started, peers, first.getClusterId());
        joined.complete(first.getClusterId());
    }

    private Member self() {
        return Member.newBuilder()
                .setName(registration.name())
                .setDiskId(store.diskId())
                .setIncarnation(registered instanceof Registered given ? given.getIncarnation() : 0)
                .build();
    }

    private final class FromReplication implements ReplicationListener {
        @Override
        public void onRole(Role role, int epoch) {
            ReplicaState.Role taken = switch (role) {
                case MASTER -> ReplicaState.Role.MASTER;
                case SLAVE -> ReplicaState.Role.SLAVE;
                case ELECTED -> ReplicaState.Role.NONE;
            };
            core.replica.take(taken, epoch);
            if (role != Role.ELECTED) {
                inRole.complete(null);
            }
        }

        @Override
        public void onProgress(long commit, long durable) {
            core.writer.onDurable(durable);
        }

        @Override
        public void onUpgradeNeeded(String reason) {
            onRefused.accept(new IOException(reason));
        }

        @Override
        public void sendToNameserver(BrokerMessage message) {
            link.send(message);
        }
    }

    private final class FromNameserver implements NameserverLink.Owner {
        @Override
        public String clusterId() {
            return registered instanceof Registered given
                    ? given.getClusterId()
                    : Objects.requireNonNullElse(store.clusterId(), "");
        }

        @Override
        public Register registration() {
            return Register.newBuilder()
                    .setShard(registration.shard())
                    .setMember(self())
                    .setProcessId(processId)
                    .putAllAddresses(registration.addressesByListener())
                    .setReplicationAddress(registration.replicationAddress().toString())
                    .setReadOnly(registration.readOnly())
                    .setStoppedCleanly(store.stoppedCleanly())
                    .setLog(logReport())
                    .setMemory(memory.get())
                    .setCounters(names.counters())
                    .setWantsDirectory(true)
                    .build();
        }

        @Override
        public LogReport logReport() {
            long end = store.endPosition();
            long durable = Math.min(store.everCommitted(), store.flushedPosition());
            return LogReport.newBuilder()
                    .setStart(store.startPosition())
                    .setCommit(store.commitPosition())
                    .setEnd(end)
                    .setLastEpoch(end > store.startPosition() ? store.epochAt(end - 1) : 0)
                    .setDurable(LogPoint.newBuilder()
                            .setEpoch(store.epochAt(durable - 1))
                            .setPosition(durable))
                    .setBlocked(store.isBlocked())
                    .setDamaged(store.isDamaged()
                            || store.archive().directory.damage.exists())
                    .setDiskFull(store.isDiskFull())
                    .setRefilling(!store.hasCompleteState())
                    .setFormatLevel(Entry.SUPPORTED_FORMAT_LEVEL)
                    .setUnreachableEpoch(unreachableEpoch())
                    .build();
        }

        @Override
        public int unreachableEpoch() {
            return replication instanceof Replication current ? current.unreachableEpoch() : 0;
        }

        @Override
        public long logThreadRounds() {
            return core.maintenance.rounds();
        }

        @Override
        public void onUpdate(BrokerUpdate update) {
            switch (update.getKindCase()) {
                case REGISTERED -> onRegistered(update.getRegistered());
                case ACCESS -> onAccess(update.getAccess());
                case CATALOG -> onCatalog(update.getCatalog());
                case SHARD ->
                    toReplication(current -> {
                        if (update.getShard().getVersion() > shard.getVersion()) {
                            shard = update.getShard();
                            core.replica.noteForcedEpoch(
                                    Math.max(shard.getForcedEpoch(), shard.getPresumedLossEpoch()));
                        }
                        // Readers go before replication has the state, and with it any entry of that epoch.
                        core.replica.noteLossyEpoch(update.getShard().getLossyEpoch());
                        current.onShardState(update.getShard());
                    });
                case HANDOVER -> toReplication(current -> current.onHandoverOrder(update.getHandover()));
                case MASTER_LOST -> masterLost = update.getMasterLost();
                case VIEW -> directory.update(update.getView());
                case RELEASE_GROUP -> groupListener.onReleaseWanted(update.getReleaseGroup());
                case ECHO, KIND_NOT_SET -> {}
            }
        }

        private void onRegistered(Registered given) {
            names.onRegistered(given);
            groupListener.onRegistered();
            masterLost = false;
            catalog.beginListing();
            access.beginListing();
            if (registered == null) {
                registered = given;
                core.logThread.execute(() -> join(given));
            }
        }

        private void onAccess(AccessPage page) {
            access.apply(page);
            if (page.hasVersion()) {
                link.send(BrokerMessage.newBuilder()
                        .setAccessApplied(page.getVersion())
                        .build());
            }
        }

        private void onCatalog(CatalogPage page) {
            catalog.apply(page);
            if (page.hasVersion()) {
                listed.complete(null);
            }
        }

        @Override
        public void onRefused(ProblemException refusal) {
            onRefused.accept(new IOException("the nameserver refuses this broker: " + refusal.getMessage()));
        }
    }
}
