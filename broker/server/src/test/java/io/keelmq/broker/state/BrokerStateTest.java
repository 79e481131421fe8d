package io.keelmq.broker.state;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.broker.state.GroupRecords.QueueProgress;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.Limits;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BrokerStateTest {
    private final BrokerState state = new BrokerState();

    @Test
    void aSnapshotRebuildsTheWindowOfEachProducer() {
        for (int sequence = 0; sequence < 20; sequence++) {
            send(7, sequence, 1_000 + sequence, 0);
        }
        send(8, 0, 5_000, 0);

        Producers restored = restored().producers();

        assertThat(restored.nextSequence(7)).isEqualTo(20);
        assertThat(restored.positionOf(7, 19)).isEqualTo(1_019);
        assertThat(restored.positionOf(7, 20 - Limits.SEND_WINDOW)).isEqualTo(1_020 - Limits.SEND_WINDOW);
        assertThat(restored.positionOf(7, 19 - Limits.SEND_WINDOW)).isEqualTo(-1);
        assertThat(restored.positionOf(8, 0)).isEqualTo(5_000);
        assertThat(restored.positionOf(8, 1)).isEqualTo(-1);
    }

    @Test
    void theLongestIdleProducerIsForgottenFirst() {
        for (int producer = 1; producer <= Producers.MAX_PRODUCERS; producer++) {
            send(producer, 0, producer, 0);
        }
        send(1, 1, 90_000, 10);
        send(-1, 0, 90_001, 10);

        assertThat(state.producers().nextSequence(1)).isEqualTo(2);
        assertThat(state.producers().nextSequence(2)).isZero();
        assertThat(state.producers().nextSequence(3)).isOne();

        send(-1, 1, 90_002, Producers.MAX_IDLE.toMillis() + 5);

        assertThat(state.producers().nextSequence(3)).isZero();
        assertThat(state.producers().nextSequence(1)).isEqualTo(2);
    }

    @Test
    void aSnapshotRebuildsGroupsWithoutDeletedTopicsOrGroups() {
        for (int topic = 1; topic <= 2; topic++) {
            int id = topic;
            List<QueueProgress> queues = IntStream.range(0, 2_500)
                    .mapToObj(queue -> new QueueProgress(QueueId.of(id, queue), 40, queue - 1))
                    .toList();
            apply(state, GroupRecords.queues(5, queues), 0, 0);
            apply(state, GroupRecords.queues(6, queues), 0, 0);
        }
        apply(state, GroupRecords.start(5, new int[] {1, 2}, 777), 0, 0);
        apply(state, GroupRecords.deleted(6), 0, 0);
        state.topicDeleted(2);

        Groups restored = restored().groups();

        assertThat(IntStream.range(0, 2_500)).allSatisfy(queue -> {
            assertThat(restored.offset(5, QueueId.of(1, queue))).isEqualTo(queue - 1L);
            assertThat(restored.token(5, QueueId.of(1, queue))).isEqualTo(40);
            assertThat(restored.offset(5, QueueId.of(2, queue))).isEqualTo(Groups.NONE);
            assertThat(restored.token(6, QueueId.of(1, queue))).isEqualTo(Groups.NONE);
        });
        assertThat(restored.startPosition(5, 1)).isEqualTo(777);
        assertThat(restored.startPosition(5, 2)).isEqualTo(Groups.NONE);
        assertThat(restored.topicIds().distinct()).containsExactly(1);
    }

    private void send(long producer, long sequence, long position, long time) {
        apply(state, SendRecord.encode(producer, sequence, List.of()), position, time);
    }

    private BrokerState restored() {
        BrokerState copy = new BrokerState();
        state.snapshot(record -> apply(copy, record, 999_999, 999_999));
        return copy;
    }

    private static void apply(BrokerState to, ByteBuffer record, long position, long time) {
        assertThat(to.apply(LogRecord.type(record, 0), LogRecord.payload(record, 0), position, time))
                .isTrue();
    }
}
