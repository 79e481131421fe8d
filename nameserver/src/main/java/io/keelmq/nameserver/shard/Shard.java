package io.keelmq.nameserver.shard;

import io.keelmq.nameserver.election.ShardElection;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.nameserver.zookeeper.FencedStore;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.control.ElectionRequest;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.shard.BrokerUpdate;
import io.keelmq.proto.shard.HandoverOrder;
import io.keelmq.proto.shard.InSyncProposal;
import io.keelmq.proto.shard.LogReport;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Register;
import io.keelmq.proto.shard.Registered;
import io.keelmq.proto.shard.Replica;
import io.keelmq.proto.shard.Resignation;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One shard's election, connected to ZooKeeper and to streams. Each new state is stored before anyone is told. */
final class Shard {
    private static final Logger LOG = LoggerFactory.getLogger(Shard.class);

    private final Shards.Context context;
    private final ShardElection election;
    /** Each broker's newest stream, by its name. */
    private final Map<String, BrokerStream> streams = new HashMap<>();

    private final List<Handover> handovers = new ArrayList<>();
    private ShardState stored;

    Shard(ShardState stored, Shards.Context context) {
        this.stored = stored;
        this.context = context;
        this.election = new ShardElection(stored, now());
    }

    String name() {
        return stored.getName();
    }

    boolean hasMaster() {
        return !election.master().isEmpty();
    }

    boolean hasBrokers() {
        return stored.getReplicasCount() > 0 || awaitsAnyBroker();
    }

    /** Those that are online, or were a moment ago. */
    List<String> runningBrokers() {
        return stored.getReplicasList().stream()
                .map(replica -> replica.getMember().getName())
                .filter(broker -> !election.isLost(broker))
                .toList();
    }

    /**
     * Empties the stored state, and returns it. The znode stays, since one that is gone is a sign of a restored ZooKeeper,
     * and so that a later shard of this name goes on from its epochs.
     */
    ShardState retire() {
        int lastEpoch = Math.max(stored.getEpoch(), stored.getEpochsUsedUpTo());
        store(ShardElection.newShard(name()).toBuilder()
                .setVersion(stored.getVersion() + 1)
                .setEpochsUsedUpTo(lastEpoch)
                .build());
        List<BrokerStream> silent = List.copyOf(streams.values());
        streams.clear();
        silent.forEach(
                stream -> stream.fail(ProblemException.retriable(ProblemCode.UNAVAILABLE, "the shard was removed")));
        abandonHandovers();
        context.routes()
                .accept(_ -> ShardRoute.newBuilder()
                        .setName(name())
                        .setEpoch(lastEpoch)
                        .setRemoved(true)
                        .build());
        context.directory().publish(stored, new ShardElection(stored, now()));
        return stored;
    }

    Census census() {
        int replicas = 0;
        int inSync = 0;
        int offline = 0;
        for (Replica replica : stored.getReplicasList()) {
            String broker = replica.getMember().getName();
            replicas += replica.getReadOnly() ? 0 : 1;
            if (!election.isOnline(broker)) {
                offline++;
            } else if (election.isInSync(broker)) {
                inSync++;
            }
        }
        return new Census(name(), stored.getEpoch(), hasMaster(), replicas, inSync, offline);
    }

    void attach(Register request, BrokerStream stream) {
        Member member = election.register(request);
        warnOfMissingListeners(request);
        BrokerStream older = streams.remove(member.getName());
        if (older != null) {
            older.fail(ProblemException.retriable(
                    ProblemCode.UNAVAILABLE, "a newer stream has registered as " + Names.quote(member.getName())));
        }
        settle();
        stream.attachAs(member);
        streams.put(member.getName(), stream);
        stream.send(BrokerUpdate.newBuilder()
                .setRegistered(Registered.newBuilder()
                        .setClusterId(context.clusterId())
                        .setTerm(context.store().term())
                        .setTermId(context.store().beginning().termId())
                        .setIncarnation(member.getIncarnation())
                        .setHeartbeatMillis(ShardElection.HEARTBEAT_MILLIS)));
        stream.send(BrokerUpdate.newBuilder().setShard(stored));
    }

    void detach(Member member, BrokerStream stream) {
        if (streams.remove(member.getName(), stream)) {
            election.disconnected(member);
            settle();
        }
    }

    void heartbeat(Member member, LogReport log) {
        election.heartbeat(member, log);
    }

    void propose(Member member, InSyncProposal proposal) {
        election.propose(member, proposal);
        settle();
    }

    void resign(Member member, Resignation resignation) {
        LOG.info("Broker {} of shard {} resigns: {}", member.getName(), name(), Names.quote(resignation.getReason()));
        election.resign(member, resignation);
        settle();
    }

    void handOver(ElectionRequest request, String listener, Outbox<ShardRoute> answer) {
        boolean repeated = request.getEpoch() != 0 && request.getEpoch() < stored.getEpoch();
        HandoverOrder order = repeated
                ? HandoverOrder.newBuilder()
                        .setEpoch(request.getEpoch())
                        .setSuccessor(request.getBroker())
                        .build()
                : election.orderHandover(request.getBroker());
        handovers.add(new Handover(order, now(), listener, answer));
        order(order);
        settle();
    }

    ShardRoute forceElection(ElectionRequest request, String listener) {
        election.force(request.getBroker(), request.getEpoch());
        settle();
        return describe(listener);
    }

    ShardRoute forget(String broker, String listener) {
        election.forget(broker);
        LOG.warn("Shard {} no longer waits for broker {}", name(), broker);
        settle();
        return describe(listener);
    }

    void doubt() {
        election.doubt(Instant.now());
        settle();
    }

    boolean awaitsAnyBroker() {
        return stored.getAwaitedCount() > 0;
    }

    /** Whether a broker that it waits for still has time to register. */
    boolean expectsAnyBroker() {
        return stored.getAwaitedList().stream().anyMatch(broker -> !election.isLost(broker));
    }

    String masterDisk() {
        return stored.getMaster().getDiskId();
    }

    void abandonHandovers() {
        handovers.forEach(Handover::abandon);
    }

    void pushCatalog() {
        streams.values().forEach(BrokerStream::resume);
    }

    void tick() {
        election.tick(now());
        settle();
        // A master ignores an order while no slave is connected, as just after its election, and one may be lost.
        handovers.stream().map(Handover::order).distinct().forEach(this::order);
    }

    /** Stores what has changed, and only then tells brokers, clients and those who wait for a handover. */
    void settle() {
        if (election.state().getVersion() != stored.getVersion()) {
            store(election.state());
            for (BrokerStream stream : List.copyOf(streams.values())) {
                if (!election.isCurrent(stream.member())) {
                    streams.remove(stream.member().getName());
                    stream.fail(ProblemException.retriable(ProblemCode.UNAVAILABLE, "this broker must register again"));
                }
            }
            streams.values()
                    .forEach(stream -> stream.send(BrokerUpdate.newBuilder().setShard(stored)));
        }
        streams.values().forEach(stream -> stream.tellMasterLost(stored.hasMaster() && !hasMaster()));
        context.routes().accept(listener -> route(listener, false));
        if (stored.getVersion() > 0) {
            context.directory().publish(stored, election);
        }
        handovers.removeIf(handover -> handover.conclude(describe(handover.listener()), now()));
    }

    ShardRoute describe(String listener) {
        return route(listener, true);
    }

    /** Refusing the broker would let a listener that is added to a nameserver take a running shard down. */
    private void warnOfMissingListeners(Register request) {
        context.listeners().stream()
                .filter(listener -> !request.containsAddresses(listener))
                .forEach(listener -> LOG.warn(
                        "Clients of listener '{}' cannot reach broker {}; add an address to its 'listeners.advertise'",
                        listener,
                        request.getMember().getName()));
    }

    private void store(ShardState next) {
        String path = Shards.PATH + "/" + name();
        FencedStore.Transaction transaction = context.store().transaction();
        (stored.getVersion() == 0 ? transaction.create(path, next) : transaction.update(path, next)).commit();
        if (next.getEpoch() != stored.getEpoch() && next.hasMaster()) {
            LOG.info(
                    "Shard {} has master {} in epoch {}",
                    name(),
                    next.getMaster().getName(),
                    next.getEpoch());
            context.onElection().run();
        }
        stored = next;
    }

    private void order(HandoverOrder order) {
        if (order.getEpoch() == stored.getEpoch()) {
            tellMaster(BrokerUpdate.newBuilder().setHandover(order));
        }
    }

    void tellMaster(BrokerUpdate.Builder update) {
        if (streams.get(stored.getMaster().getName()) instanceof BrokerStream master) {
            master.send(update);
        }
    }

    private ShardRoute route(String listener, boolean withLogs) {
        return ShardRoute.newBuilder()
                .setName(name())
                .setEpoch(stored.getEpoch())
                .setMaster(election.master())
                .setNoMasterReason(election.noMasterReason())
                .addAllBrokers(stored.getReplicasList().stream()
                        .map(replica -> route(replica, listener, withLogs))
                        .sorted(Comparator.comparing(BrokerRoute::getName))
                        .toList())
                .build();
    }

    private BrokerRoute route(Replica replica, String listener, boolean withLog) {
        String broker = replica.getMember().getName();
        LogReport log = election.log(broker);
        BrokerRoute.Builder route = BrokerRoute.newBuilder()
                .setName(broker)
                .setAddress(replica.getAddressesOrDefault(listener, ""))
                .setOnline(election.isOnline(broker))
                .setInSync(election.isInSync(broker))
                .setReadOnly(replica.getReadOnly())
                .setDamaged(log.getDamaged());
        if (withLog) {
            route.setLogStart(log.getStart()).setLogEnd(log.getEnd()).setCommitPosition(log.getCommit());
            route.setDiskFull(log.getDiskFull());
        }
        return route.build();
    }

    private long now() {
        return context.clock().getAsLong();
    }
}
