package io.keelmq.broker.core.produce;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.broker.core.produce.QueueSequences.Verdict;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class QueueSequencesTest {
    private static final long QUEUE = QueueId.of(1, 0);

    private final QueueSequences sequences = new QueueSequences();

    @Test
    void aSnapshotJudgesAsTheLogDid() {
        sequences.applyBatch(batch(7, QUEUE, 0, 3), 0, 0);
        sequences.applyBatch(batch(7, QUEUE, 3, 2), 0, 0);
        QueueSequences restored = new QueueSequences();
        sequences.snapshot(record -> restored.apply(LogRecord.type(record, 0), LogRecord.payload(record, 0), 0, 0));

        assertThat(List.of(sequences, restored))
                .allSatisfy(each -> assertThat(Stream.of(
                                        batch(7, QUEUE, 0, 3),
                                        batch(7, QUEUE, 5, 1),
                                        batch(7, QUEUE, 4, 2),
                                        batch(7, QUEUE, 6, 1),
                                        batch(7, QUEUE + 1, 5, 1))
                                .map(batch -> each.judge(batch, 0)))
                        .containsExactly(
                                Verdict.DUPLICATE,
                                Verdict.NEXT,
                                Verdict.OUT_OF_ORDER,
                                Verdict.OUT_OF_ORDER,
                                Verdict.UNKNOWN));
    }

    @Test
    void sequencesWrapAndNothingBeforeTheFirstStoredIsADuplicate() {
        sequences.applyBatch(batch(7, QUEUE, Integer.MAX_VALUE - 1, 3), 0, 0);

        assertThat(sequences.judge(batch(7, QUEUE, 1, 1), 0)).isEqualTo(Verdict.NEXT);
        assertThat(sequences.judge(batch(7, QUEUE, Integer.MAX_VALUE - 1, 3), 0))
                .isEqualTo(Verdict.DUPLICATE);
        assertThat(sequences.judge(batch(7, QUEUE, Integer.MAX_VALUE - 2, 1), 0))
                .isEqualTo(Verdict.OUT_OF_ORDER);
    }

    @Test
    void aProducerIsForgottenAfterADayOfSilence() {
        sequences.applyBatch(batch(7, QUEUE, 0, 1), 0, 0);
        sequences.applyBatch(batch(8, QUEUE, 0, 1), 0, QueueSequences.MAX_IDLE.toMillis());
        assertThat(sequences.judge(batch(7, QUEUE, 1, 1), 0)).isEqualTo(Verdict.NEXT);

        sequences.applyBatch(batch(8, QUEUE, 1, 1), 0, QueueSequences.MAX_IDLE.toMillis() + 1);
        assertThat(sequences.judge(batch(7, QUEUE, 1, 1), 0)).isEqualTo(Verdict.UNKNOWN);
        assertThat(sequences.evictedEarly()).isZero();
    }

    @Test
    void pastTheBoundTheProducerThatWroteLongestAgoGoesAndIsCounted() {
        for (int queue = 0; sequences.rowCount() < QueueSequences.MAX_ROWS; queue++) {
            sequences.applyBatch(batch(7 + queue % 2, QUEUE + queue, 0, 1), 0, 0);
        }
        sequences.applyBatch(batch(7, QueueId.of(2, 0), 0, 1), 0, 0);

        assertThat(sequences.evictedEarly()).isOne();
        assertThat(sequences.judge(batch(7, QUEUE, 0, 1), 0)).isEqualTo(Verdict.DUPLICATE);
        assertThat(sequences.judge(batch(8, QUEUE + 1, 1, 1), 0)).isEqualTo(Verdict.UNKNOWN);
    }

    /** Only the header, with the fields where docs/log-format.md puts them. */
    private static ByteBuffer batch(long producer, long queue, int sequence, int count) {
        return ByteBuffer.allocate(BatchRecord.HEADER_BYTES)
                .putLong(12, queue)
                .putInt(51, count - 1)
                .putLong(71, producer)
                .putInt(81, sequence)
                .putInt(85, count);
    }
}
