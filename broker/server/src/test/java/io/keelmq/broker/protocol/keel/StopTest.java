package io.keelmq.broker.protocol.keel;

import static io.keelmq.broker.protocol.keel.TestReader.queuesAt;
import static io.keelmq.broker.protocol.keel.TestReplica.KIB;
import static io.keelmq.broker.protocol.keel.TestReplica.MIB;
import static io.keelmq.broker.protocol.keel.TestReplica.queue;
import static io.keelmq.broker.protocol.keel.TestReplica.queues;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.broker.core.replica.ReplicaState.Role;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.EpochOrigin;
import io.keelmq.proto.data.QueuesStopped;
import io.keelmq.proto.data.QueuesStopped.Reason;
import io.keelmq.proto.data.Subscribe.Mode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StopTest {
    @TempDir
    Path dir;

    @Test
    void theMasterReadsNothingForQueuesThatLagAndNamesThemTogether() throws IOException {
        try (TestReplica replica = new TestReplica(dir, MIB)) {
            replica.slaves = List.of("b", "c");
            replica.send(1, 100, queues(1000));
            replica.send(30, 100 * KIB, queue(5000));

            TestReader reader = replica.connect().grantPlenty().subscribe(queuesAt(0, Mode.LIVE, queues(1000)));
            QueuesStopped stop = reader.nextStop();

            assertThat(stop.getReason()).isEqualTo(Reason.LAGGING);
            assertThat(stop.getQueuesCount()).isEqualTo(1000);
            assertThat(stop.getLagBytesList()).hasSize(1000).allMatch(lag -> lag > MIB);
            assertThat(stop.getThresholdBytes()).isEqualTo(MIB);
            assertThat(stop.getSlavesList()).containsExactly("b", "c");
            assertThat(replica.count("keelmq.read.disk.bytes")).isZero();
        }
    }

    @Test
    void aThresholdInMessagesMovesAQueueToo() throws IOException {
        try (TestReplica replica = new TestReplica(dir, 64 * MIB)) {
            replica.slaves = List.of("b");
            replica.send(11, 10, queue(0));
            replica.send(10, 10, queue(1));

            TestReader reader = replica.connect().grantPlenty();
            reader.subscribe(queuesAt(0, Mode.LIVE, queues(2)).setThresholdMessages(10));

            assertThat(reader.nextStop().getQueuesList()).containsExactly(queue(0));
            reader.readMessages(10);
        }
    }

    @Test
    void aQueueServedForWantOfASlaveMovesWhenOneAppears() throws IOException {
        try (TestReplica replica =
                new TestReplica(dir, c -> c.hotWindowBytes(MIB), Map.of("read.master-cold-rate", "256KiB"))) {
            replica.send(200, 100 * KIB, queue(0));
            TestReader reader = replica.connect().grantPlenty().subscribe(queuesAt(0, Mode.LIVE, queue(0)));
            reader.readMessages(1);
            assertThat(replica.count("keelmq.read.fallback.bytes")).isPositive();

            replica.slaves = List.of("b");
            QueuesStopped stop = reader.nextStop();
            assertThat(stop.getReason()).isEqualTo(Reason.LAGGING);
            assertThat(stop.getOffsets(0)).isEqualTo(reader.messages).isLessThan(100);
        }
    }

    @Test
    void aSlaveSendsAQueueBackBelowHalfTheThreshold() throws IOException {
        try (TestReplica replica = new TestReplica(dir, 64 * MIB)) {
            replica.take(Role.SLAVE);
            replica.send(100, 100 * KIB, queue(0));

            TestReader reader = replica.connect().grantPlenty();
            reader.subscribe(queuesAt(0, Mode.CATCH_UP, queue(0)).setThresholdBytes(6 * MIB));

            assertThat(reader.nextStop().getReason()).isEqualTo(Reason.CAUGHT_UP);
            assertThat(reader.messages).isBetween(69L, 82L);
        }
    }

    @Test
    void aSlaveYetToHearOfACommitKeepsAReaderThatLagsInMessages() throws IOException {
        try (TestReplica replica = new TestReplica(dir, 64 * MIB)) {
            replica.take(Role.SLAVE);
            for (int i = 0; i < 10; i++) {
                replica.append(10, null, queue(0));
            }
            TestReader reader = replica.connect().grantPlenty();
            reader.subscribe(queuesAt(0, Mode.CATCH_UP, queue(0)).setThresholdMessages(9));
            reader.ping();
            replica.commit();

            assertThat(reader.nextStop().getReason()).isEqualTo(Reason.CAUGHT_UP);
            assertThat(reader.messages).isEqualTo(10);
        }
    }

    @Test
    void aSlaveAskedForMoreThanItHasWaits() throws IOException {
        try (TestReplica replica = new TestReplica(dir, 64 * MIB)) {
            replica.take(Role.SLAVE);
            TestReader reader = replica.connect().grantPlenty().subscribe(queuesAt(5, Mode.SLAVE_ONLY, queue(0)));
            reader.ping();

            replica.send(7, 10, queue(0));
            reader.readMessages(2);
            assertThat(reader.nextOffset(queue(0))).isEqualTo(7);
        }
    }

    @Test
    @Tag("slow")
    void aSlaveStuckFarBehindItsMasterSendsReadersAway() throws IOException {
        try (TestReplica replica = new TestReplica(dir, MIB)) {
            replica.take(Role.SLAVE);
            replica.masterEnd = 100 * MIB;
            replica.send(3, 10, queue(0));
            TestReader reader = replica.connect().grantPlenty().subscribe(queuesAt(0, Mode.CATCH_UP, queue(0)));

            assertThat(reader.nextStop().getReason()).isEqualTo(Reason.NOT_HERE);
            assertThat(reader.messages).isEqualTo(3);
        }
    }

    @Test
    void theMasterDeclaresAnOffsetPastTheEndButNotOneAboutToCommit() throws IOException {
        try (TestReplica replica = new TestReplica(dir, 64 * MIB)) {
            replica.append(10, null, queues(2));
            replica.append(10, null, queues(2));
            TestReader reader = replica.connect().grantPlenty();
            reader.subscribe(queuesAt(1, Mode.LIVE, queue(0))).subscribe(queuesAt(9, Mode.LIVE, queue(1)));
            reader.ping();
            replica.commit();

            QueuesStopped stop = reader.nextStop();
            assertThat(stop.getReason()).isEqualTo(Reason.TRUNCATED);
            assertThat(stop.getQueuesList()).containsExactly(queue(1));
            assertThat(stop.getOffsetsList()).containsExactly(2L);
            reader.readMessages(1);
        }
    }

    @Test
    void aReaderOfHistoryThatAForcedElectionCutIsToldWhereItEnded() throws IOException {
        try (TestReplica replica = new TestReplica(dir, 64 * MIB)) {
            replica.send(5, 10, queues(2));
            replica.beginLossyEpoch(2);
            replica.send(5, 10, queues(2));

            TestReader reader = replica.connect().grantPlenty();
            reader.subscribe(queuesAt(8, Mode.LIVE, queue(0)).addEpochs(1));
            QueuesStopped stop = reader.nextStop();
            assertThat(stop.getReason()).isEqualTo(Reason.TRUNCATED);
            assertThat(stop.getOffsetsList()).containsExactly(5L);

            reader.subscribe(queuesAt(5, Mode.LIVE, queue(1)).addEpochs(1)).readMessages(5);

            reader.subscribe(queuesAt(99, Mode.LIVE, queue(0)).addEpochs(3));
            assertThat(reader.nextStop().getReason()).isEqualTo(Reason.NOT_HERE);
        }
    }

    @Test
    void aReaderOfAnEpochThatTheLogNeverHadGoesBackAsFarAsTheHistoriesMayDiffer() throws IOException {
        try (TestReplica replica = new TestReplica(dir, 64 * MIB)) {
            replica.send(5, 10, queue(0));
            EpochOrigin.Builder origin =
                    EpochOrigin.newBuilder().setEpoch(2).setParent(1).setPosition(replica.store.endPosition());
            replica.send(5, 10, queue(0));
            replica.beginLossyEpoch(3);
            TestReader reader = replica.connect().grantPlenty();

            reader.subscribe(queuesAt(8, Mode.LIVE, queue(0)).addEpochs(2).addOrigins(origin));
            assertThat(reader.nextStop().getOffsetsList()).containsExactly(5L);

            reader.subscribe(queuesAt(8, Mode.LIVE, queue(0)).addEpochs(2));
            QueuesStopped withoutOrigins = reader.nextStop();
            assertThat(withoutOrigins.getReason()).isEqualTo(Reason.TRUNCATED);
            assertThat(withoutOrigins.getOffsetsList()).containsExactly(0L);
        }
    }

    @Test
    void aReaderOfCutHistorySkipsNothingOnceRetentionHasPassedTheCut() throws IOException {
        try (TestReplica replica = new TestReplica(dir, MIB)) {
            replica.keptBytes = 8 * MIB;
            replica.send(5, 10, queues(2));
            replica.beginLossyEpoch(2);
            long cut = replica.core.replica.history().epochEnd(1);
            replica.send(200, 100 * KIB, queue(0));
            replica.maintainUntil(() -> replica.store.startPosition() > cut);
            TestReader reader = replica.connect().grantPlenty();

            reader.subscribe(queuesAt(5, Mode.MASTER_ONLY, queue(0)).addEpochs(1));
            QueuesStopped expired = reader.nextStop();
            assertThat(expired.getReason()).isEqualTo(Reason.EXPIRED);

            long earliest = expired.getOffsets(0);
            reader.subscribe(queuesAt(earliest + 1, Mode.MASTER_ONLY, queue(0)).addEpochs(1));
            QueuesStopped truncated = reader.nextStop();
            assertThat(truncated.getReason()).isEqualTo(Reason.TRUNCATED);
            assertThat(truncated.getOffsetsList()).containsExactly(earliest);

            replica.send(1, 10, queue(1));
            reader.subscribe(queuesAt(5, Mode.MASTER_ONLY, queue(1)).addEpochs(1))
                    .readMessages(1);
        }
    }

    @Test
    void onlyTheMasterDeclaresAnOffsetExpired() throws IOException {
        try (TestReplica replica = new TestReplica(dir, MIB)) {
            replica.keptBytes = 8 * MIB;
            replica.send(200, 100 * KIB, queue(0));
            replica.maintainUntil(() -> replica.store.startPosition() > 0);
            TestReader reader = replica.connect().grantPlenty().subscribe(queuesAt(0, Mode.MASTER_ONLY, queue(0)));

            QueuesStopped stop = reader.nextStop();
            assertThat(stop.getReason()).isEqualTo(Reason.EXPIRED);
            reader.subscribe(queuesAt(stop.getOffsets(0), Mode.MASTER_ONLY, queue(0)));
            reader.readMessages(200 - stop.getOffsets(0));

            replica.take(Role.SLAVE);
            reader.subscribe(queuesAt(0, Mode.CATCH_UP, queue(0)));
            assertThat(reader.nextStop().getReason()).isEqualTo(Reason.NOT_HERE);
        }
    }

    @Test
    void cursorsFollowTheCatalogAndTheRole() throws IOException {
        try (TestReplica replica = new TestReplica(dir, MIB)) {
            long doomed = QueueId.of(2, 0);
            long unknown = QueueId.of(3, 0);
            TestReader reader = replica.connect().subscribe(queuesAt(0, Mode.LIVE, queue(0), doomed, unknown));
            assertThat(reader.nextStop().getQueuesList()).containsExactly(unknown);

            replica.core.catalog.update(List.of(), List.of(2), 2, 2);
            QueuesStopped deleted = reader.nextStop();
            assertThat(deleted.getReason()).isEqualTo(Reason.TOPIC_DELETED);
            assertThat(deleted.getQueuesList()).containsExactly(doomed);

            replica.take(Role.SLAVE);

            assertThat(reader.nextStop().getReason()).isEqualTo(Reason.NOT_HERE);
            assertThat(replica.cursors()).isZero();
        }
    }

    @Test
    void onlyReadersAreDisconnectedBeforeATruncation() throws IOException {
        try (TestReplica replica = new TestReplica(dir, MIB)) {
            TestReader reader = replica.connect().subscribe(queuesAt(0, Mode.LIVE, queue(0)));
            TestReader other = replica.connect();
            other.ping();

            replica.core.replica.announceCut();

            assertThatThrownBy(reader::ping).isInstanceOf(IOException.class);
            other.ping();
        }
    }
}
