package io.keelmq.broker.kafka.group;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.kafka.call.Failures;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * One group's part in Kafka's classic protocol. In a rebalance every member joins again, one of them is named leader and works out
 * the assignments, and each then syncs to get its own. It has no thread, socket or clock of its own.
 */
final class Membership {
    private static final int MAX_MEMBERS = 1_000;

    /** By the names that Kafka's tools know. */
    enum State {
        EMPTY("Empty"),
        JOINING("PreparingRebalance"),
        SYNCING("CompletingRebalance"),
        STABLE("Stable");

        final String label;

        State(String label) {
            this.label = label;
        }
    }

    interface Owner {
        /** In milliseconds. */
        long now();

        /** Completes, on the caller's thread, once the generation is committed. */
        CompletableFuture<?> save(Generation generation);

        /** Whether the group may grow to this size. */
        boolean hasRoom(long bytes);

        /** The members or their assignments have changed. */
        void onChange();
    }

    private final Owner owner;
    private final Members members = new Members();

    /** Ids that were handed out and have yet to join, with their deadlines. */
    private final Map<String, Long> invited = new HashMap<>();

    private State state;
    private int generation;
    private String protocolType;
    private String protocol;
    private String leader;
    private long deadlineMillis;

    Membership(Owner owner, Generation stored) {
        this.owner = owner;
        generation = stored.number();
        protocolType = stored.protocolType();
        protocol = stored.protocol();
        leader = stored.leader();
        for (Member member : stored.members()) {
            members.add(member);
            member.lastHeardMillis = owner.now();
        }
        state = members.isEmpty() ? State.EMPTY : State.STABLE;
    }

    State state() {
        return state;
    }

    Generation current() {
        return new Generation(
                generation, protocolType, protocol, leader, members.stream().toList());
    }

    boolean isEmpty() {
        return members.isEmpty() && invited.isEmpty();
    }

    long bytes() {
        return members.stream().mapToLong(Member::bytes).sum();
    }

    CompletableFuture<JoinGroupResponseData> join(JoinGroupRequestData request, Member.Joiner joiner) {
        SequencedMap<String, byte[]> protocols = Member.protocolsOf(request);
        String instanceId = request.groupInstanceId();
        boolean isNew = request.memberId().isEmpty();
        Member member = isNew ? members.withInstance(instanceId) : members.find(request.memberId());
        Errors refusal = isNew || (instanceId == null && invited.containsKey(request.memberId()))
                ? Errors.NONE
                : members.check(request.memberId(), instanceId);
        refusal = refusal != Errors.NONE ? refusal : admission(request.protocolType(), protocols, member, isNew);
        if (refusal != Errors.NONE) {
            return refuseJoin(refusal, request.memberId());
        }
        String id = isNew
                ? Objects.requireNonNullElse(instanceId, joiner.clientId()) + "-" + UUID.randomUUID()
                : request.memberId();
        if (isNew && instanceId == null && joiner.version() >= 4) {
            // A join may wait long and be repeated, so the client first learns the id to repeat it under.
            invited.put(id, owner.now() + request.sessionTimeoutMs());
            return refuseJoin(Errors.MEMBER_ID_REQUIRED, id);
        }
        boolean unchanged = member != null && member.hasProtocols(protocols);
        String leaderBefore = leader;
        if (member == null) {
            invited.remove(id);
            member = new Member(id, instanceId);
            members.add(member);
        } else if (isNew) {
            replace(member, id);
        }
        protocolType = request.protocolType();
        boolean restarted = isNew && state == State.STABLE && !member.protocols.isEmpty();
        member.update(request, joiner, protocols);
        member.lastHeardMillis = owner.now();
        if (restarted && members.chooseProtocol().equals(protocol)) {
            return resume(member, joiner.version(), leaderBefore);
        }
        if (!isNew && unchanged && (state == State.SYNCING || (state == State.STABLE && !id.equals(leader)))) {
            return CompletableFuture.completedFuture(joined(member));
        }
        member.refuse(Errors.REBALANCE_IN_PROGRESS);
        CompletableFuture<JoinGroupResponseData> answer = new CompletableFuture<>();
        member.joining = answer;
        rebalance();
        return answer;
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    CompletableFuture<SyncGroupResponseData> sync(SyncGroupRequestData request) {
        Errors refusal = check(request.memberId(), request.groupInstanceId(), request.generationId());
        if (refusal == Errors.NONE
                && !(Objects.requireNonNullElse(request.protocolType(), protocolType)
                                .equals(protocolType)
                        && Objects.requireNonNullElse(request.protocolName(), protocol)
                                .equals(protocol))) {
            refusal = Errors.INCONSISTENT_GROUP_PROTOCOL;
        }
        if (refusal != Errors.NONE || state == State.JOINING) {
            return CompletableFuture.completedFuture(new SyncGroupResponseData()
                    .setErrorCode((refusal == Errors.NONE ? Errors.REBALANCE_IN_PROGRESS : refusal).code()));
        }
        Member member = heard(request.memberId());
        if (state == State.STABLE) {
            return CompletableFuture.completedFuture(synced(member));
        }
        member.refuse(Errors.REBALANCE_IN_PROGRESS);
        CompletableFuture<SyncGroupResponseData> answer = new CompletableFuture<>();
        member.syncing = answer;
        if (member.id.equals(leader)) {
            int assigned = generation;
            assign(request.assignments()).whenComplete((_, failure) -> onAssigned(assigned, failure));
        }
        return answer;
    }

    Errors heartbeat(HeartbeatRequestData request) {
        Errors refusal = check(request.memberId(), request.groupInstanceId(), request.generationId());
        if (refusal != Errors.NONE) {
            return refusal;
        }
        heard(request.memberId());
        return state == State.JOINING ? Errors.REBALANCE_IN_PROGRESS : Errors.NONE;
    }

    /** An operator names a static member by its instance alone. */
    Errors leave(String memberId, @Nullable String instanceId) {
        String id =
                memberId.isEmpty() && members.withInstance(instanceId) instanceof Member named ? named.id : memberId;
        Errors refusal = invited.remove(id) != null ? Errors.NONE : members.check(id, instanceId);
        if (refusal == Errors.NONE) {
            remove(member -> member.id.equals(id));
        }
        return refusal;
    }

    /** Whether this member may commit now. A client that is no member commits with no generation, and only to an empty group. */
    Errors mayCommit(String memberId, @Nullable String instanceId, int itsGeneration) {
        if (itsGeneration < 0 && state == State.EMPTY) {
            return Errors.NONE;
        }
        Errors refusal = check(memberId, instanceId, itsGeneration);
        if (refusal != Errors.NONE) {
            return refusal;
        }
        heard(memberId);
        return state == State.SYNCING ? Errors.REBALANCE_IN_PROGRESS : Errors.NONE;
    }

    /** A producer that names no member, as all did before Kafka 2.5, is fenced by its transactional id alone. */
    Errors mayCommitInTransaction(String memberId, @Nullable String instanceId, int itsGeneration) {
        return itsGeneration < 0 && memberId.isEmpty() && instanceId == null
                ? Errors.NONE
                : check(memberId, instanceId, itsGeneration);
    }

    void tick() {
        long now = owner.now();
        boolean overdue = now >= deadlineMillis;
        invited.values().removeIf(deadline -> now >= deadline || (overdue && state == State.JOINING));
        // A static member keeps its place for its whole session, even through a rebalance that it misses.
        remove(member -> member.joining == null
                && member.syncing == null
                && (now - member.lastHeardMillis > member.sessionMillis
                        || (overdue
                                && (state == State.SYNCING || (state == State.JOINING && member.instanceId == null)))));
    }

    /** The coordinator has moved. */
    void abandon() {
        members.forEach(member -> member.refuse(Errors.NOT_COORDINATOR));
        state = State.EMPTY;
    }

    private Errors admission(String type, Map<String, byte[]> protocols, @Nullable Member known, boolean isNew) {
        if (type.isEmpty()
                || (!members.isEmpty() && !type.equals(protocolType))
                || !members.shareAnyOf(protocols.keySet(), known)) {
            return Errors.INCONSISTENT_GROUP_PROTOCOL;
        }
        long growth = Member.bytesOf(protocols) - (known == null ? 0 : Member.bytesOf(known.protocols));
        boolean tooMany = known == null && isNew && members.size() + invited.size() >= MAX_MEMBERS;
        return tooMany || (growth > 0 && !owner.hasRoom(bytes() + growth))
                ? Errors.GROUP_MAX_SIZE_REACHED
                : Errors.NONE;
    }

    /** A static member has been restarted, and its earlier process is fenced. */
    private void replace(Member member, String id) {
        member.refuse(Errors.FENCED_INSTANCE_ID);
        members.remove(member);
        leader = leader.equals(member.id) ? id : leader;
        member.id = id;
        members.add(member);
        owner.onChange();
    }

    /**
     * Gives a restarted static member its place without a rebalance. Before version 9 a leader cannot be told to skip assigning, so
     * it is told that its earlier id leads.
     */
    private CompletableFuture<JoinGroupResponseData> resume(Member member, short version, String leaderBefore) {
        JoinGroupResponseData response = joined(member);
        if (version >= 9) {
            response.setSkipAssignment(member.id.equals(leader));
        } else {
            response.setLeader(leaderBefore).setMembers(List.of());
        }
        return owner.save(current()).thenApply(_ -> response);
    }

    private void remove(Predicate<Member> gone) {
        List<Member> removed = members.stream().filter(gone).toList();
        for (Member member : removed) {
            members.remove(member);
            member.refuse(Errors.UNKNOWN_MEMBER_ID);
        }
        if (!removed.isEmpty() || state == State.JOINING) {
            rebalance();
        }
    }

    /** Begins a rebalance unless one is under way, and ends its joining once everyone is there or has had their time. */
    @SuppressWarnings(
            "FutureReturnValueIgnored") // If an empty generation is not saved, its successor's members just time out.
    private void rebalance() {
        if (state != State.JOINING) {
            members.stream()
                    .filter(member -> member.syncing != null)
                    .forEach(member -> member.refuse(Errors.REBALANCE_IN_PROGRESS));
            enter(State.JOINING);
        }
        List<Member> present =
                members.stream().filter(member -> member.joining != null).toList();
        boolean overdue = owner.now() >= deadlineMillis
                && !present.isEmpty()
                && members.stream().allMatch(member -> member.joining != null || member.instanceId != null);
        if (!overdue && (present.size() < members.size() || !invited.isEmpty())) {
            return;
        }
        generation++;
        protocol = members.chooseProtocol();
        if (present.stream().noneMatch(member -> member.id.equals(leader))) {
            leader = present.isEmpty() ? "" : present.getFirst().id;
        }
        enter(members.isEmpty() ? State.EMPTY : State.SYNCING);
        if (members.isEmpty()) {
            owner.save(current());
        }
        for (Member member : present) {
            CompletableFuture<JoinGroupResponseData> answer = requireNonNull(heard(member.id).joining);
            member.joining = null;
            answer.complete(joined(member));
        }
    }

    private void enter(State next) {
        state = next;
        deadlineMillis = owner.now()
                + members.stream()
                        .mapToInt(member -> member.rebalanceMillis)
                        .max()
                        .orElse(0);
        owner.onChange();
    }

    private CompletableFuture<?> assign(List<SyncGroupRequestData.SyncGroupRequestAssignment> assignments) {
        Map<String, byte[]> byMember = new HashMap<>();
        assignments.stream()
                .filter(each -> members.find(each.memberId()) != null)
                .forEach(each -> byMember.put(each.memberId(), each.assignment()));
        long growth = members.stream()
                .mapToLong(member ->
                        (long) byMember.getOrDefault(member.id, new byte[0]).length - member.assignment.length)
                .sum();
        if (growth > 0 && !owner.hasRoom(bytes() + growth)) {
            return CompletableFuture.failedFuture(Errors.GROUP_MAX_SIZE_REACHED.exception());
        }
        members.forEach(member -> member.assignment = byMember.getOrDefault(member.id, new byte[0]));
        return owner.save(current());
    }

    private void onAssigned(int assigned, @Nullable Throwable failure) {
        if (state != State.SYNCING || generation != assigned) {
            return;
        }
        if (failure != null) {
            members.forEach(member -> member.refuse(
                    Failures.ofGroup(failure, Errors.NOT_COORDINATOR).error()));
            rebalance();
            return;
        }
        enter(State.STABLE);
        for (Member member : members.stream().toList()) {
            if (member.syncing instanceof CompletableFuture<SyncGroupResponseData> answer) {
                heard(member.id).syncing = null;
                answer.complete(synced(member));
            }
        }
    }

    private JoinGroupResponseData joined(Member member) {
        JoinGroupResponseData response = new JoinGroupResponseData()
                .setGenerationId(generation)
                .setProtocolType(protocolType)
                .setProtocolName(protocol)
                .setLeader(leader)
                .setMemberId(member.id);
        if (member.id.equals(leader)) {
            members.forEach(each -> response.members()
                    .add(new JoinGroupResponseData.JoinGroupResponseMember()
                            .setMemberId(each.id)
                            .setGroupInstanceId(each.instanceId)
                            .setMetadata(each.metadata(protocol))));
        }
        return response;
    }

    private SyncGroupResponseData synced(Member member) {
        return new SyncGroupResponseData()
                .setProtocolType(protocolType)
                .setProtocolName(protocol)
                .setAssignment(member.assignment);
    }

    private Errors check(String memberId, @Nullable String instanceId, int itsGeneration) {
        Errors refusal = members.check(memberId, instanceId);
        return refusal == Errors.NONE && itsGeneration != generation ? Errors.ILLEGAL_GENERATION : refusal;
    }

    private Member heard(String memberId) {
        Member member = requireNonNull(members.find(memberId));
        member.lastHeardMillis = owner.now();
        return member;
    }

    private static CompletableFuture<JoinGroupResponseData> refuseJoin(Errors error, String memberId) {
        return CompletableFuture.completedFuture(
                new JoinGroupResponseData().setErrorCode(error.code()).setMemberId(memberId));
    }
}
