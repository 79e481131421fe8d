package io.keelmq.replication;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.replication.Ack;
import io.keelmq.proto.replication.Follow;
import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.shard.BrokerMessage;
import io.keelmq.proto.shard.HandoverOrder;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Replica;
import io.keelmq.proto.shard.ShardState;
import io.netty.util.ReferenceCounted;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** Plays the slave and the nameserver by hand. Each test begins with a serving and b in sync. */
class MasterTest implements ReplicationListener {
    private static final Member A = member("a");
    private static final Member B = member("b");

    private final PlainLog log = new PlainLog();
    private final RecordedLink link = new RecordedLink();
    private final List<BrokerMessage> toNameserver = new ArrayList<>();
    private final Replication replication = new Replication(A, 1, log, address -> new RecordedLink(), this);
    private long durable;
    private long now;

    MasterTest() {
        replication.tick(now);
        replication.onShardState(state(1, A, B).build());
        follow(link, B);
        acknowledge(0, 0);
        acknowledge(log.end, 0);
        finishFlush();
    }

    @Test
    void aSafeSendCostsOneFrameEachWayAndNoFsync() {
        link.sent.clear();
        log.flushRequests = 0;

        for (int i = 0; i < 100; i++) {
            append(100, false);
            assertThat(log.commit).isEqualTo(log.end - 100);
            acknowledge(log.end, 0);
            assertThat(log.commit).isEqualTo(log.end);
        }

        assertThat(link.sent).hasSize(100);
        assertThat(log.flushRequests).isZero();
        pass(Replication.TICK_MILLIS, true);
        assertThat(link.sent.getLast().getAppend().getCommit()).isEqualTo(log.end);
        pass(Replication.TICK_MILLIS, true);
        assertThat(replication.holdings()).containsExactly(new Holding("b", 0, log.end, false));
    }

    @Test
    void holdingsFollowAcknowledgementsAndLostLinksWithoutATick() {
        append(100, false);
        assertThat(replication.holdings()).containsExactly(new Holding("b", 0, log.end - 100, false));

        acknowledge(log.end, 0);
        assertThat(replication.holdings()).containsExactly(new Holding("b", 0, log.end, false));

        replication.onClosed(link, "it was killed");
        assertThat(replication.holdings()).isEmpty();
    }

    @Test
    void aDiskSendWaitsForBothFsyncs() {
        append(100, true);
        assertThat(link.sent.getLast().getAppend().getFlushTo()).isEqualTo(log.end);

        acknowledge(log.end, log.end);
        assertThat(durable).isLessThan(log.end);
        finishFlush();
        assertThat(durable).isEqualTo(log.end);
    }

    @Test
    void bytesInFlightAreBounded() {
        append(10 * Feed.WINDOW_BYTES, false);

        assertThat(link.bodyBytes).isEqualTo(PlainLog.OPENING_BYTES + Feed.WINDOW_BYTES);
    }

    @Test
    void anAcknowledgementOfWhatWasNeverSentIsRefused() {
        append(100, false);
        acknowledge(log.end + 1, 0);

        assertThat(link.sent.getLast().getRefusal().getMessage()).contains("impossible");
        assertThat(link.closed).isTrue();
        assertThat(log.commit).isEqualTo(PlainLog.OPENING_BYTES);
    }

    @Test
    void aStaleIncarnationIsRefusedAndDisturbsNobody() {
        RecordedLink stale = new RecordedLink();
        follow(stale, B.toBuilder().setIncarnation(3).build());

        assertThat(stale.sent.getLast().getRefusal().getCode()).isEqualTo(ProblemCode.FENCED);
        assertThat(link.closed).isFalse();
    }

    @Test
    void aSlaveOfAnotherEpochIsRefused() {
        replication.onShardState(state(2, A, B).setEpoch(2).build());
        RecordedLink late = new RecordedLink();
        follow(late, B);

        assertThat(late.sent.getLast().getRefusal().getCode()).isEqualTo(ProblemCode.NOT_MASTER);
    }

    @Test
    void aSlaveJoinsOnlyOnceItHoldsAWholeCheckpoint() {
        link.lastAck = Ack.newBuilder().setEnd(log.end).setFlushed(log.end).build();
        repeatAck();
        replication.onShardState(state(2, A).build());
        pass(1_000, true);
        assertThat(toNameserver).isEmpty();

        acknowledge(log.end, log.end);
        pass(Replication.TICK_MILLIS, true);

        assertThat(toNameserver.getFirst().getProposal().getInSyncList()).containsExactly(A, B);
    }

    @Test
    void aLostSlaveIsWaitedForUntilTheNameserverAnswers() {
        append(100, false);
        acknowledge(log.end, 0);
        long acknowledged = log.end;
        append(100, false);

        replication.onClosed(link, "gone");
        assertThat(toNameserver).as("the master fsyncs first").isEmpty();
        finishFlush();
        pass(1_000, false);
        assertThat(toNameserver)
                .hasSizeGreaterThan(1)
                .allSatisfy(
                        sent -> assertThat(sent.getProposal().getInSyncList()).containsExactly(A));
        assertThat(log.commit).isEqualTo(acknowledged);

        replication.onShardState(state(2, A).build());
        assertThat(log.commit).isEqualTo(log.end);
    }

    @Test
    void aSlaveThatTalksButFallsBehindLeavesTheSet() {
        append(100, false);
        pass(RunningTime.OVERDUE_MILLIS - 200, true);
        assertThat(toNameserver).isEmpty();

        pass(400, true);

        assertThat(toNameserver.getFirst().getProposal().getInSyncList()).containsExactly(A);
    }

    @Test
    void aPauseOfTheMasterIsNotBlamedOnTheSlave() {
        append(100, false);
        replication.tick(now += 3_600_000);

        assertThat(link.closed).isFalse();
        assertThat(toNameserver).isEmpty();
    }

    @Test
    void aHandoverDrainsFirstAndIsGivenUpIfNobodyAnswers() {
        append(100, false);
        replication.onHandoverOrder(
                HandoverOrder.newBuilder().setEpoch(1).setSuccessor("b").build());
        assertThat(requireNonNull(replication.writeRefusal()).getRetriable()).isTrue();
        assertThat(toNameserver).isEmpty();

        acknowledge(log.end, 0);
        assertThat(toNameserver.getFirst().getResignation().getSuccessor()).isEqualTo("b");

        pass(6_000, true);
        assertThat(replication.writeRefusal()).isNull();
    }

    @Test
    void aStoppingMasterWaitsForItsSuccessor() {
        AtomicBoolean mayStop = new AtomicBoolean();
        replication.leave(() -> mayStop.set(true));
        assertThat(toNameserver.getFirst().getResignation().getLeaving()).isTrue();
        assertThat(mayStop).isFalse();

        replication.onShardState(state(2, A, B).setEpoch(2).setMaster(B).build());

        assertThat(mayStop).isTrue();
        assertThat(link.closed).isTrue();
    }

    @Test
    void aMasterWhoseDiskStallsResigns() {
        append(100, true);
        acknowledge(log.end, log.end);
        pass(5_000, true);
        assertThat(toNameserver).isEmpty();

        pass(8_000, true);

        assertThat(toNameserver.getFirst().getResignation().getReason()).contains("fsync");
    }

    @Test
    void aDamagedMasterResigns() {
        log.damaged = true;
        pass(Replication.TICK_MILLIS, true);

        assertThat(toNameserver.getFirst().getResignation().getReason()).contains("damaged");
    }

    private void append(int bytes, boolean toDisk) {
        assertThat(replication.writeRefusal()).isNull();
        log.end += bytes;
        replication.appended(toDisk);
    }

    private void finishFlush() {
        assertThat(log.flushRequests).isPositive();
        log.flushed = log.end;
        replication.flushed();
    }

    private void follow(Link from, Member member) {
        Follow.Builder follow = Follow.newBuilder().setShard("s1").setEpoch(1).setMember(member);
        replication.onMessage(
                from, ReplicationMessage.newBuilder().setFollow(follow).build(), ByteBuffer.allocate(0));
    }

    private void acknowledge(long end, long flushed) {
        link.lastAck = Ack.newBuilder()
                .setEnd(end)
                .setFlushed(flushed)
                .setCompleteState(true)
                .build();
        repeatAck();
    }

    private void repeatAck() {
        replication.onMessage(
                link, ReplicationMessage.newBuilder().setAck(link.lastAck).build(), ByteBuffer.allocate(0));
    }

    private void pass(long millis, boolean slaveIsAlive) {
        for (long passed = 0; passed < millis; passed += Replication.TICK_MILLIS) {
            replication.tick(now += Replication.TICK_MILLIS);
            if (slaveIsAlive) {
                repeatAck();
            }
        }
    }

    private static ShardState.Builder state(long version, Member... inSync) {
        return ShardState.newBuilder()
                .setName("s1")
                .setVersion(version)
                .setEpoch(1)
                .setMaster(A)
                .addAllInSync(List.of(inSync))
                .addReplicas(Replica.newBuilder().setMember(A))
                .addReplicas(Replica.newBuilder().setMember(B));
    }

    private static Member member(String name) {
        return Member.newBuilder()
                .setName(name)
                .setDiskId(name)
                .setIncarnation(7)
                .build();
    }

    @Override
    public void onRole(Role role, int epoch) {}

    @Override
    public void onProgress(long commit, long durablePosition) {
        durable = durablePosition;
    }

    @Override
    public void sendToNameserver(BrokerMessage message) {
        toNameserver.add(message);
    }

    private static final class RecordedLink implements Link {
        final List<ReplicationMessage> sent = new ArrayList<>();
        Ack lastAck = Ack.getDefaultInstance();
        long bodyBytes;
        boolean closed;

        @Override
        public void send(ReplicationMessage message) {
            sent.add(message);
        }

        @Override
        public void send(ReplicationMessage message, ReferenceCounted body, int length) {
            sent.add(message);
            bodyBytes += length;
            body.release();
        }

        @Override
        public void close() {
            closed = true;
        }
    }
}
