package io.keelmq.nameserver.election;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.shard.InSyncProposal;
import io.keelmq.proto.shard.LogReport;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Register;
import io.keelmq.proto.shard.Resignation;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.wire.ProblemException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Each test begins with a as master and b in sync. */
class ShardElectionTest {
    private static final LogReport DAMAGED =
            LogReport.newBuilder().setDamaged(true).build();

    private ShardElection election = new ShardElection(ShardElection.newShard("s1"), 0);
    private long now;
    private long processIds;
    private final Register firstOfA = process("a").build();
    private final Register firstOfB = process("b").build();
    private final Member a = election.register(firstOfA);
    private final Member b = election.register(firstOfB);

    ShardElectionTest() {
        propose(a, b);
    }

    @Test
    void theFirstBrokerThatMayWriteIsTheFirstMaster() {
        election = new ShardElection(ShardElection.newShard("s1"), now);
        election.register(process("r").setReadOnly(true).build());
        assertThat(election.noMasterReason()).contains("no broker that may be master");

        Member first = election.register(process("a").build());

        assertThat(election.state().getMaster()).isEqualTo(first);
        assertThat(election.state().getInSyncList()).containsExactly(first);
        assertThat(election.state().getEpoch()).isEqualTo(1);
    }

    @Test
    void aClosedStreamElectsSoonAndChangesOnlyMasterAndEpoch() {
        election.disconnected(a);
        pass(Liveness.REATTACH_MILLIS, b);

        assertThat(election.master()).isEqualTo("b");
        assertThat(election.state().getEpoch()).isEqualTo(2);
        assertThat(election.state().getInSyncList()).containsExactly(a, b);
        assertThat(election.state().getDeparted()).isEqualTo("a");
    }

    @Test
    void aClosedStreamElectsAtOnceWhenASlaveCannotReachThatMasterEither() {
        election.heartbeat(b, LogReport.newBuilder().setUnreachableEpoch(1).build());
        pass(Liveness.TIMEOUT_MILLIS, a, b);
        assertThat(election.master()).as("on the slave's word alone").isEqualTo("a");

        election.disconnected(a);
        election.tick(now);

        assertThat(election.master()).isEqualTo("b");
    }

    @Test
    void theWordOfASlaveOnAnotherEpochOrOutOfSyncHurriesNoElection() {
        Member cutOff = election.register(process("c").build());
        election.heartbeat(cutOff, LogReport.newBuilder().setUnreachableEpoch(1).build());
        election.heartbeat(b, LogReport.newBuilder().setUnreachableEpoch(7).build());
        election.disconnected(a);
        election.tick(now);

        assertThat(election.master()).isEqualTo("a");
    }

    @Test
    void aMasterThatAttachesAgainInTimeKeepsItsEpoch() {
        ShardState before = election.state();
        election.disconnected(a);
        pass(200, b);

        assertThat(election.register(firstOfA)).isEqualTo(a);
        pass(10_000, a, b);

        assertThat(election.state()).isEqualTo(before);
    }

    @Test
    void aSilentMasterIsReplacedAfterTheTimeout() {
        pass(Liveness.TIMEOUT_MILLIS - 100, b);
        assertThat(election.master()).isEqualTo("a");
        pass(100, b);
        assertThat(election.master()).isEqualTo("b");
    }

    @Test
    void aNewNameserverWaitsAFullTimeout() {
        election = new ShardElection(election.state(), now);
        election.register(firstOfB);

        pass(Liveness.TIMEOUT_MILLIS - 100, b);
        assertThat(election.master()).isEqualTo("a");
        pass(100, b);
        assertThat(election.master()).isEqualTo("b");
    }

    @Test
    void aNameserverThatWasCutOffDoesNotElectWhoeverReturnsFirst() {
        pass(20_000);
        election.register(firstOfB);
        pass(1_000, b);
        election.register(firstOfA);

        assertThat(election.state().getEpoch()).isEqualTo(1);
    }

    @Test
    void aJumpInTimeEitherWayElectsNobody() {
        for (long step : List.of(3_600_000L, -7_200_000L)) {
            now += step;
            pass(100, b);
            assertThat(election.master()).isEqualTo("a");
        }
    }

    @Test
    void aRestartedMasterTakesANewEpoch() {
        propose(a);
        Member again = restart(a, process("a").setStoppedCleanly(true));

        assertThat(election.state().getMaster()).isEqualTo(again);
        assertThat(again.getIncarnation()).isGreaterThan(a.getIncarnation());
        assertThat(election.state().getEpoch()).isEqualTo(2);
        assertThat(election.state().getLossyEpoch()).isZero();
    }

    @Test
    void anElectionAmongUncleanReplicasMayHaveLostWhatWasRead() {
        propose(a);
        restart(a, process("a"));

        assertThat(election.state().getLossyEpoch()).isEqualTo(2);
        assertThat(election.state().getForcedEpoch()).isZero();
    }

    @Test
    void aSlaveOutOfSyncIsElectedOnlyByForce() {
        propose(a);
        election.disconnected(a);
        pass(10_000, b);
        assertThat(election.master()).isEmpty();
        assertThat(election.noMasterReason()).contains("a is offline", "force an election");

        election.force("b", 1);
        election.force("b", 1);

        assertThat(election.master()).isEqualTo("b");
        assertThat(election.state().getInSyncList()).containsExactly(b);
        assertThat(election.state().getEpoch()).isEqualTo(2);
        assertThat(election.state().getForcedEpoch()).isEqualTo(2);
        assertThat(election.state().getLossyEpoch()).isEqualTo(2);
    }

    @Test
    void aLiveMasterCannotBeForcedOut() {
        assertThatThrownBy(() -> election.force("b", 1)).hasMessageContaining("handover");
    }

    @Test
    void anUncleanReplicaWaitsForOneThatMayBeIntactEvenAfterACleanStop() {
        election.disconnected(b);
        Member unclean = restart(a, process("a").setLog(log(1, 900)));
        Member cleanSince = restart(unclean, process("a").setStoppedCleanly(true));
        pass(10_000, cleanSince);
        assertThat(election.noMasterReason()).contains("b is offline");

        election.register(process("b").setStoppedCleanly(true).build());

        assertThat(election.master()).isEqualTo("b");
    }

    @Test
    void whenAllStoppedUncleanlyAllAreAwaitedAndTheLatestEpochWins() {
        election.disconnected(a);
        election.disconnected(restart(b, process("b").setLog(log(2, 100))));
        Member longer = election.register(process("a").setLog(log(1, 900)).build());
        pass(10_000, longer);
        assertThat(election.noMasterReason()).contains("stopped uncleanly", "b is offline");

        election.register(process("b").setLog(log(2, 100)).build());

        assertThat(election.master()).isEqualTo("b");
    }

    @Test
    void aReplacedDiskIsNotInSyncEvenAfterACleanStop() {
        Register.Builder wiped = process("b").setStoppedCleanly(true);
        wiped.getMemberBuilder().setDiskId("another");
        Member empty = restart(b, wiped);
        election.disconnected(a);
        pass(10_000, empty);

        assertThat(election.master()).isEmpty();
        assertThat(election.isInSync("b")).isFalse();
    }

    @Test
    void aDamagedReplicaIsElectedOnlyWhenItCanAppend() {
        election.disconnected(a);
        election.heartbeat(b, DAMAGED.toBuilder().setBlocked(true).build());
        election.tick(now += 500);
        assertThat(election.noMasterReason()).contains("b is damaged");

        election.register(process("a").build());
        assertThat(election.master())
                .as("b may hold more than a, which stopped uncleanly")
                .isEmpty();

        election.heartbeat(b, DAMAGED);
        election.tick(now += 100);
        assertThat(election.master()).isEqualTo("b");
    }

    @Test
    void aHalfRefilledReplicaIsNotElectedEvenByForce() {
        propose(a);
        election.heartbeat(b, LogReport.newBuilder().setRefilling(true).build());
        election.disconnected(a);
        pass(Liveness.REATTACH_MILLIS, b);

        assertThatThrownBy(() -> election.force("b", 1)).hasMessageContaining("too little of the log");
        assertThat(election.master()).isEmpty();

        election.heartbeat(b, log(1, 100));
        election.force("b", 1);
        assertThat(election.master()).isEqualTo("b");
    }

    @Test
    void aProposalAgainstAnOldVersionOrFromASlaveChangesNothing() {
        ShardState before = election.state();
        InSyncProposal.Builder alone = InSyncProposal.newBuilder().setEpoch(1).addInSync(a);

        election.propose(a, alone.setExpectedVersion(before.getVersion() - 1).build());
        election.propose(b, alone.setExpectedVersion(before.getVersion()).build());

        assertThat(election.state()).isEqualTo(before);
    }

    @Test
    void aStaleIncarnationOrAReadOnlySlaveCannotJoin() {
        propose(a);
        restart(b, process("b"));
        Member readOnly = election.register(process("r").setReadOnly(true).build());
        long version = election.state().getVersion();

        propose(a, b);
        propose(a, readOnly);

        assertThat(election.state().getInSyncList()).containsExactly(a);
        assertThat(election.state().getVersion())
                .as("each refusal is an answer")
                .isEqualTo(version + 2);
    }

    @Test
    void aNameIsHeldByOneProcessAtATime() {
        assertThatThrownBy(() -> election.register(process("b").build())).hasMessageContaining("already running");

        restart(b, process("b"));

        assertThatThrownBy(() ->
                        election.register(firstOfB.toBuilder().setMember(b).build()))
                .isInstanceOfSatisfying(
                        ProblemException.class, e -> assertThat(e.code()).isEqualTo(ProblemCode.FENCED));
    }

    @Test
    void aProcessThatWasAdmittedAgainBehindItsBackIsFenced() {
        Member other = restart(b, process("b"));
        restart(other, firstOfB.toBuilder());

        assertThatThrownBy(() ->
                        election.register(firstOfB.toBuilder().setMember(b).build()))
                .isInstanceOfSatisfying(
                        ProblemException.class, e -> assertThat(e.code()).isEqualTo(ProblemCode.FENCED));
    }

    @Test
    void aResignationElectsTheNamedSuccessorOnce() {
        Member c = election.register(process("c").build());
        assertThatThrownBy(() -> election.orderHandover("c")).hasMessageContaining("no online, in-sync slave");
        propose(a, b, c);
        Resignation resignation = Resignation.newBuilder()
                .setEpoch(1)
                .setSuccessor(election.orderHandover("c").getSuccessor())
                .build();

        election.resign(a, resignation);
        election.resign(a, resignation);

        assertThat(election.master()).isEqualTo("c");
        assertThat(election.state().getEpoch()).isEqualTo(2);
    }

    @Test
    void aStoppingMasterIsNotElectedAgain() {
        election.disconnected(b);
        election.resign(a, Resignation.newBuilder().setEpoch(1).setLeaving(true).build());

        assertThat(election.noMasterReason()).contains("a is stopping and b is offline");
    }

    @Test
    void brokersThatCameAndWentDoNotGrowTheState() {
        for (int i = 0; i < 100; i++) {
            election.disconnected(election.register(process("guest-" + i).build()));
            pass(Liveness.REATTACH_MILLIS, a, b);
        }

        assertThat(election.state().getReplicasCount()).isEqualTo(16);
        assertThat(election.isInSync("b")).isTrue();
    }

    @Test
    void threeInSyncAreRememberedUntilFewerThanThreeAreListed() {
        Member c = election.register(process("c").build());
        Member r = election.register(process("r").setReadOnly(true).build());
        assertThat(election.state().getHadThreeInSync()).isFalse();

        propose(a, b, c);
        propose(a);
        assertThat(election.state().getHadThreeInSync()).isTrue();

        election.disconnected(c);
        pass(10_000, a, b, r);
        election.forget("c");
        assertThat(election.state().getHadThreeInSync()).isFalse();
    }

    private Register.Builder process(String name) {
        return Register.newBuilder()
                .setProcessId(++processIds)
                .setMember(Member.newBuilder().setName(name).setDiskId("disk of " + name));
    }

    private Member restart(Member old, Register.Builder fresh) {
        election.disconnected(old);
        return election.register(fresh.build());
    }

    private void propose(Member... inSync) {
        election.propose(
                election.state().getMaster(),
                InSyncProposal.newBuilder()
                        .setEpoch(election.state().getEpoch())
                        .setExpectedVersion(election.state().getVersion())
                        .addAllInSync(List.of(inSync))
                        .build());
    }

    private void pass(long millis, Member... beating) {
        for (long passed = 0; passed < millis; passed += 100) {
            for (Member member : beating) {
                election.heartbeat(member, election.log(member.getName()));
            }
            election.tick(now += 100);
        }
    }

    private static LogReport log(int lastEpoch, long end) {
        return LogReport.newBuilder().setLastEpoch(lastEpoch).setEnd(end).build();
    }
}
