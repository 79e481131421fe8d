package io.keelmq.nameserver.election;

import static io.keelmq.nameserver.election.Candidates.name;

import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.shard.HandoverOrder;
import io.keelmq.proto.shard.InSyncProposal;
import io.keelmq.proto.shard.LogReport;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Register;
import io.keelmq.proto.shard.Replica;
import io.keelmq.proto.shard.Resignation;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * One shard's membership, master and in-sync set.
 *
 * <p>Any call that is not a question may change {@link #state()}, which then has a greater version. The caller must
 * store that state before it reveals it, or anything derived from it such as an incarnation. If storing fails or its
 * outcome is unknown, the caller drops this object and builds a new one from what is stored.
 */
public final class ShardElection {
    /** How often brokers should send a heartbeat. */
    public static final int HEARTBEAT_MILLIS = 250;
    /** Keeps the stored state small when brokers come and go under new names. */
    private static final int MAX_REPLICAS = 16;

    private final Liveness liveness;
    private final RestoreCheck restoreCheck = new RestoreCheck();
    private ShardState state;

    /** Takes a shard over. Nobody is replaced before a full timeout has passed. */
    public ShardElection(ShardState stored, long nowMillis) {
        state = stored;
        liveness = new Liveness(nowMillis);
        stored.getReplicasList().forEach(replica -> liveness.expect(name(replica)));
    }

    /** The state of a shard that no broker has joined yet. */
    public static ShardState newShard(String name) {
        return ShardState.newBuilder().setName(name).build();
    }

    /** ZooKeeper may have been restored, so the in-sync replicas must all be heard before anything is decided. */
    public void doubt(Instant now) {
        state = RestoreCheck.doubt(state, now);
    }

    public ShardState state() {
        return state;
    }

    /** Lets time pass, by a monotonic clock. Call it every 50 to 100 ms. */
    public void tick(long nowMillis) {
        liveness.tick(nowMillis);
        liveness.giveUpIfUnreachable(state);
        electIfNeeded("", "");
    }

    /**
     * Admits a new process, or one that attaches again.
     *
     * @return the member, with its incarnation, that later calls for this stream name
     * @throws ProblemException if the process has been replaced, or its name is still in use
     */
    public Member register(Register request) {
        String name = request.getMember().getName();
        learnFrom(request);
        Optional<Replica> known = replica(name);
        Member member;
        if (known.isPresent() && ReplicaRecords.isOf(known.get(), request)) {
            member = known.get().getMember();
            // With the whole shard silent the fault was probably ours, and the master is about to return as well.
            if (state.hasMaster() && !liveness.isAnyOnline()) {
                liveness.expect(state.getMaster().getName());
            }
            restoreAddresses(known.get(), request);
        } else {
            member = admit(request, known);
        }
        // A registration that was held up must not take back what the same process has since called durable.
        liveness.heard(
                name, RestoreCheck.isShorter(request.getLog(), log(name).getDurable()) ? log(name) : request.getLog());
        restoreCheck.onRegistered(request, state);
        changeIfDifferent(state.toBuilder());
        electIfNeeded("", "");
        return member;
    }

    private void learnFrom(Register request) {
        ShardState learned = restoreCheck.learnFrom(request, state);
        if (learned.equals(state)) {
            return;
        }
        for (Replica replica : learned.getReplicasList()) {
            if (!isCurrent(replica.getMember())) {
                liveness.forget(name(replica));
            }
        }
        state = learned.toBuilder().setVersion(learned.getVersion() + 1).build();
    }

    /** A record that came from a broker's disk has none. */
    private void restoreAddresses(Replica known, Register request) {
        if (!known.getAddressesMap().equals(request.getAddressesMap())) {
            Replica whole =
                    known.toBuilder().putAllAddresses(request.getAddressesMap()).build();
            change(state.toBuilder().setReplicas(state.getReplicasList().indexOf(known), whole));
        }
    }

    private Member admit(Register request, Optional<Replica> previous) {
        String name = request.getMember().getName();
        if (request.getMember().getIncarnation() != 0) {
            throw ProblemException.permanent(
                    ProblemCode.FENCED,
                    "another process has taken the place of " + describe(name) + "; give each broker its own name");
        }
        if (liveness.isOnline(name)) {
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE,
                    describe(name) + " is already running; stop it, or give this broker another name");
        }
        Replica fresh = ReplicaRecords.admit(request, previous.map(this::withDurable), state);
        List<Replica> replicas = replicasWithRoomFor(name);
        replicas.add(fresh);
        ShardState.Builder next = state.toBuilder().clearReplicas().addAllReplicas(replicas);
        // A restarted master may have lost entries that its slaves hold, so it never resumes its epoch.
        if (state.getMaster().getName().equals(name)) {
            next.clearMaster();
        }
        liveness.forget(name);
        change(next);
        return fresh.getMember();
    }

    private List<Replica> replicasWithRoomFor(String name) {
        List<Replica> replicas = new ArrayList<>(state.getReplicasList());
        replicas.removeIf(replica -> name(replica).equals(name));
        if (replicas.size() >= MAX_REPLICAS) {
            Replica oldest = replicas.stream()
                    .filter(replica -> liveness.isLost(name(replica)) && !isListedInSync(name(replica)))
                    .findFirst()
                    .orElseThrow(() -> ProblemException.permanent(
                            ProblemCode.TOO_LARGE,
                            "shard " + state.getName() + " already has " + MAX_REPLICAS
                                    + " brokers, which is the limit; stop one, or use another shard"));
            replicas.remove(oldest);
            liveness.forget(name(oldest));
        }
        return replicas;
    }

    public void heartbeat(Member from, LogReport log) {
        if (isCurrent(from)) {
            liveness.heard(from.getName(), log);
        }
    }

    /** The member's newest stream has ended. Do not report streams that end because this nameserver stops. */
    public void disconnected(Member member) {
        if (isCurrent(member)) {
            liveness.detached(member.getName());
        }
    }

    /** The master's compare-and-set. Accepted or not, the answer is {@link #state()}. */
    public void propose(Member from, InSyncProposal proposal) {
        if (!isMaster(from, proposal.getEpoch())
                || proposal.getExpectedVersion() != state.getVersion()
                || state.getAwaitedCount() > 0) {
            return;
        }
        // A refusal takes a version too: that tells the master that this proposal can never apply.
        ShardState.Builder next = state.toBuilder();
        if (isAcceptable(proposal.getInSyncList())) {
            next.clearInSync().addAllInSync(proposal.getInSyncList()).setDecidedVersion(state.getVersion() + 1);
            next.setHadThreeInSync(state.getHadThreeInSync() || proposal.getInSyncCount() >= 3);
        }
        change(next);
    }

    private boolean isAcceptable(List<Member> members) {
        return members.contains(state.getMaster())
                && members.stream().map(Member::getName).distinct().count() == members.size()
                && members.stream().allMatch(member -> state.getInSyncList().contains(member) || mayJoin(member));
    }

    private boolean mayJoin(Member member) {
        return isCurrent(member) && !replica(member.getName()).orElseThrow().getReadOnly();
    }

    public void resign(Member from, Resignation resignation) {
        if (!isMaster(from, resignation.getEpoch())) {
            return;
        }
        if (resignation.getLeaving()) {
            liveness.leaving(from.getName());
        }
        change(state.toBuilder().clearMaster());
        electIfNeeded(resignation.getSuccessor(), from.getName());
    }

    /**
     * The order to send to the master, which drains and then resigns. This changes nothing.
     *
     * @param successor a broker's name, or empty for any in-sync slave
     * @throws ProblemException if there is no master, or no such slave to take over
     */
    public HandoverOrder orderHandover(String successor) {
        String master = master();
        if (master.isEmpty()) {
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE, "shard " + state.getName() + " has no master: " + noMasterReason());
        }
        if (successor.equals(master)) {
            throw badRequest(describe(master) + " is the master already");
        }
        String chosen = new Candidates(state, liveness)
                .best(successor, master)
                .map(Candidates::name)
                .filter(name -> successor.isEmpty() ? !name.equals(master) : name.equals(successor))
                .orElseThrow(() -> badRequest("shard " + state.getName() + " has no online, in-sync slave"
                        + (successor.isEmpty() ? "" : " named " + Names.quote(successor))
                        + " to take over; see 'keelmq cluster status'"));
        return HandoverOrder.newBuilder()
                .setEpoch(state.getEpoch())
                .setSuccessor(chosen)
                .build();
    }

    /**
     * An operator's election of a replica that may lack acknowledged messages.
     *
     * @param seenEpoch the epoch that the operator saw, so that a repeated request elects only once
     * @throws ProblemException if the shard has a master, or the broker cannot be one
     */
    public void force(String broker, int seenEpoch) {
        if (seenEpoch != state.getEpoch()) {
            if (state.getForcedEpoch() == state.getEpoch() && master().equals(broker)) {
                return;
            }
            throw ProblemException.permanent(
                    ProblemCode.FENCED,
                    "shard " + state.getName() + " has gone from epoch " + seenEpoch + " to " + state.getEpoch()
                            + " meanwhile; see 'keelmq cluster status'");
        }
        if (!master().isEmpty()) {
            throw badRequest(describe(master()) + " is its master; use 'keelmq cluster handover' to change that");
        }
        Replica chosen = replica(broker)
                .filter(replica -> liveness.isOnline(broker) && !replica.getReadOnly())
                .orElseThrow(() ->
                        badRequest(describe(broker) + " is not online, or is read-only; see 'keelmq cluster status'"));
        if (log(broker).getBlocked()) {
            throw badRequest(
                    describe(broker) + " cannot lead until its log is mended; its own log says what it waits for");
        }
        if (log(broker).getRefilling()) {
            throw badRequest(describe(broker) + " has copied too little of the log to know the queues' offsets; elect"
                    + " another broker, or restart this one on an empty directory to go on with no messages");
        }
        impose(chosen);
    }

    /** Makes a log the truth although it may lack acknowledged messages. */
    private void impose(Replica chosen) {
        if (state.getAwaitedCount() > 0) {
            ShardState.Builder unconfirmed = state.toBuilder().clearAwaited();
            RestoreCheck.presumeLoss(unconfirmed);
            state = unconfirmed.build();
        }
        ShardState.Builder next = elect(chosen, "").clearInSync().addInSync(chosen.getMember());
        change(next.setForcedEpoch(next.getEpoch()).setLossyEpoch(next.getEpoch()));
    }

    /**
     * Takes a broker that is gone for good off the list, so that neither an election nor a repair waits for it. If it does
     * return, it is admitted like any other. Repeating this changes nothing.
     *
     * @throws ProblemException if the broker may be running
     */
    public void forget(String broker) {
        if (!liveness.isLost(broker)) {
            throw badRequest(describe(broker) + " is online, or was a moment ago; stop it first");
        }
        if (replica(broker).isEmpty() && !state.getAwaitedList().contains(broker)) {
            return;
        }
        ShardState.Builder next = state.toBuilder().clearReplicas();
        state.getReplicasList().stream()
                .filter(replica -> !name(replica).equals(broker))
                .forEach(next::addReplicas);
        if (state.getMaster().getName().equals(broker)) {
            next.clearMaster();
        }
        if (next.getReplicasList().stream()
                        .filter(replica -> !replica.getReadOnly())
                        .count()
                < 3) {
            next.clearHadThreeInSync();
        }
        restoreCheck.stopAwaiting(broker, next);
        liveness.forget(broker);
        changeIfDifferent(next);
        electIfNeeded("", "");
    }

    /**
     * A lost master stays in the state until someone can replace it, since it may be cut off only from us. It then
     * goes on serving its clients, and returns without an election.
     */
    private void electIfNeeded(String successor, String resigned) {
        if (!master().isEmpty()) {
            return;
        }
        String departed =
                liveness.isLeaving(resigned) ? resigned : state.getMaster().getName();
        Candidates candidates = new Candidates(state, liveness);
        candidates.best(successor, resigned).ifPresent(chosen -> {
            if (candidates.fallsBackOnBackup()) {
                impose(chosen);
                return;
            }
            ShardState.Builder next = elect(chosen, departed);
            change(candidates.mayLackCommitted() ? next.setLossyEpoch(next.getEpoch()) : next);
        });
    }

    private ShardState.Builder elect(Replica chosen, String departed) {
        int lastEpoch = Math.max(state.getEpoch(), liveness.log(name(chosen)).getLastEpoch());
        ShardState.Builder next = state.toBuilder()
                .setEpoch(Math.max(lastEpoch, state.getEpochsUsedUpTo()) + 1)
                .setDecidedVersion(state.getVersion() + 1)
                .clearEpochsUsedUpTo()
                .clearMayHaveLost()
                .setMaster(chosen.getMember())
                .setDeparted(departed);
        if (state.getMayHaveLost()) {
            next.setPresumedLossEpoch(next.getEpoch());
        }
        return state.getEpoch() == 0 ? next.addInSync(chosen.getMember()) : next;
    }

    private void changeIfDifferent(ShardState.Builder next) {
        restoreCheck.review(next);
        if (!next.build().equals(state)) {
            change(next);
        }
    }

    /** Heartbeats are too many to store, so what they say of each log goes along with the next change. */
    private Replica withDurable(Replica replica) {
        LogReport log = log(name(replica));
        return log.hasDurable() ? RestoreCheck.withDurable(replica, log) : replica;
    }

    private void change(ShardState.Builder next) {
        for (int i = 0; i < next.getReplicasCount(); i++) {
            next.setReplicas(i, withDurable(next.getReplicas(i)));
        }
        state = next.setVersion(state.getVersion() + 1).build();
    }

    /** The name of the master that clients should use, or empty while there is none or it is lost. */
    public String master() {
        String name = state.getMaster().getName();
        return state.hasMaster() && !liveness.isLost(name) ? name : "";
    }

    /** One line with the cause and the remedy, or empty while there is a master. */
    public String noMasterReason() {
        if (!master().isEmpty()) {
            return "";
        }
        Candidates candidates = new Candidates(state, liveness);
        return candidates.electable().isEmpty() ? candidates.obstacle() : "an election is under way";
    }

    /** Whether the broker has been silent for a whole timeout. */
    public boolean isLost(String broker) {
        return liveness.isLost(broker);
    }

    public boolean isOnline(String broker) {
        return liveness.isOnline(broker);
    }

    /** Whether the broker is in the in-sync set, on the disk that it joined with, and that is not from an earlier time. */
    public boolean isInSync(String broker) {
        return !log(broker).getBlocked()
                && state.getInSyncList().stream()
                        .anyMatch(
                                member -> member.getName().equals(broker) && RestoreCheck.isRemembered(member, state));
    }

    /** The broker's latest report, or all zeros before its first. */
    public LogReport log(String broker) {
        return liveness.log(broker);
    }

    private boolean isListedInSync(String name) {
        return state.getInSyncList().stream()
                .anyMatch(member -> member.getName().equals(name));
    }

    private boolean isMaster(Member member, int epoch) {
        return state.hasMaster() && state.getMaster().equals(member) && state.getEpoch() == epoch;
    }

    /** False once another process has taken the member's place. */
    public boolean isCurrent(Member member) {
        return replica(member.getName())
                .filter(r -> r.getMember().equals(member))
                .isPresent();
    }

    private Optional<Replica> replica(String name) {
        return state.getReplicasList().stream()
                .filter(r -> name(r).equals(name))
                .findFirst();
    }

    private String describe(String broker) {
        return "broker " + Names.quote(broker) + " of shard " + state.getName();
    }

    private static ProblemException badRequest(String message) {
        return ProblemException.permanent(ProblemCode.BAD_REQUEST, message);
    }
}
