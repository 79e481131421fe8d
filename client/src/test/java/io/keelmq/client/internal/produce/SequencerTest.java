package io.keelmq.client.internal.produce;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.internal.produce.Sequencer.Slot;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.data.Stored;
import io.keelmq.proto.wire.ProblemException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SequencerTest implements Sequencer.Outcomes<Integer> {
    private static final Stored STORED = Stored.getDefaultInstance();
    private static final Problem FULL =
            ProblemException.retriable(ProblemCode.DISK_FULL, "full").problem();
    private static final Problem LOST =
            ProblemException.uncertain(ProblemCode.UNAVAILABLE, "lost").problem();

    private final List<String> outcomes = new ArrayList<>();
    private Sequencer<Integer> sequencer = new Sequencer<>(new AtomicLong()::incrementAndGet, this);

    @Override
    public void stored(Integer request, Stored answer) {
        outcomes.add(request + " stored");
    }

    @Override
    public void failed(Integer request, Problem cause) {
        outcomes.add(request + (cause.getOutcomeUnknown() ? " unknown" : " not stored"));
    }

    @Test
    void anAnswerThatOvertakesAnotherWaitsForItAndHoldsItsPlaceInTheWindow() {
        Slot<Integer> first = sequencer.number(0, 0);
        sequencer.stored(sequencer.number(1, 0), STORED);
        assertThat(outcomes).isEmpty();
        assertThat(sequencer.hasRoom(2)).isFalse();

        sequencer.stored(first, STORED);
        assertThat(outcomes).containsExactly("0 stored", "1 stored");
        assertThat(sequencer.hasRoom(2)).isTrue();
    }

    @Test
    void afterARefusalOnlyTheOldestIsTriedUntilItIsStored() {
        Slot<Integer> first = sequencer.number(0, 0);
        Slot<Integer> second = sequencer.number(1, 0);
        sequencer.refused(first, FULL);
        sequencer.refused(second, expecting(0));

        assertThat(sequencer.nextResend()).isSameAs(first);
        assertThat(sequencer.nextResend()).isNull();
        assertThat(sequencer.hasRoom(8)).isFalse();
        sequencer.stored(first, STORED);
        assertThat(sequencer.nextResend()).isSameAs(second);
    }

    @Test
    void aLateRefusalIsNotTakenForALostSequence() {
        Slot<Integer> first = sequencer.number(0, 0);
        Slot<Integer> second = sequencer.number(1, 0);
        sequencer.refused(first, FULL);
        sequencer.stored(sequencer.nextResend(), STORED);
        sequencer.refused(second, expecting(0));

        assertThat(outcomes).containsExactly("0 stored");
        assertThat(sequencer.nextResend()).isSameAs(second);
    }

    @Test
    void aLostSequenceFailsWhatIsPendingAndStartsANewId() {
        sequencer.stored(sequencer.number(0, 0), STORED);
        Slot<Integer> second = sequencer.number(1, 0);
        sequencer.number(2, 0);
        sequencer.refused(second, expecting(0));

        assertThat(outcomes).containsExactly("0 stored", "1 not stored", "2 unknown");
        Slot<Integer> next = sequencer.number(3, 0);
        assertThat(next.sequence).isZero();
        assertThat(next.producerId).isNotEqualTo(second.producerId);
    }

    @Test
    void givingUpRemembersEveryAttemptThatMayHaveBeenStored() {
        Slot<Integer> first = sequencer.number(0, 0);
        Slot<Integer> second = sequencer.number(1, 0);
        Slot<Integer> third = sequencer.number(2, 0);
        sequencer.refused(first, LOST);
        sequencer.refused(second, expecting(0));
        sequencer.refused(sequencer.nextResend(), FULL);
        sequencer.giveUp(FULL);
        sequencer.stored(third, STORED);

        assertThat(outcomes).containsExactly("0 unknown", "1 not stored", "2 unknown");
        assertThat(sequencer.number(3, 0).producerId).isNotEqualTo(first.producerId);
    }

    @Test
    void aRepeatWhoseOffsetsTheShardHasForgottenFailsAtOnce() {
        sequencer.refused(sequencer.number(0, 0), LOST);
        Problem forgotten = expecting(1).toBuilder()
                .setRetriable(false)
                .setOutcomeUnknown(true)
                .build();

        sequencer.refused(sequencer.nextResend(), forgotten);

        assertThat(outcomes).containsExactly("0 unknown");
    }

    @Test
    void aPermanentRefusalSparesTheRequestsBeforeIt() {
        Problem bad = ProblemException.permanent(ProblemCode.BAD_REQUEST, "bad").problem();
        Slot<Integer> first = sequencer.number(0, 0);
        sequencer.refused(sequencer.number(1, 0), bad);
        sequencer.stored(first, STORED);
        sequencer.refused(sequencer.nextResend(), bad);

        assertThat(outcomes).containsExactly("0 stored", "1 not stored");
    }

    @Test
    void anIdleProducerTakesANewIdButOneWithUnansweredRequestsKeepsIt() {
        long idle = Sequencer.IDLE_LIMIT.toNanos() + 1;
        Slot<Integer> first = sequencer.number(0, 0);
        Slot<Integer> second = sequencer.number(1, idle);
        assertThat(second.producerId).isEqualTo(first.producerId);
        sequencer.stored(first, STORED);
        sequencer.stored(second, STORED);

        Slot<Integer> third = sequencer.number(2, 2 * idle);
        assertThat(third.producerId).isNotEqualTo(first.producerId);
        assertThat(third.sequence).isZero();
    }

    @Test
    void refusalsLostConnectionsAndOvertakingNeverLoseRepeatOrReorder() {
        long seed = Long.getLong("seed", System.nanoTime());
        System.out.println("seed " + seed);
        Random random = new Random(seed);
        List<Integer> requests = IntStream.range(0, 50).boxed().toList();
        for (int run = 0; run < 500; run++) {
            outcomes.clear();
            sequencer = new Sequencer<>(() -> 1, this);
            assertThat(sendThroughUnreliableShard(requests.size(), random))
                    .as("seed %d", seed)
                    .isEqualTo(requests);
            assertThat(outcomes)
                    .as("seed %d", seed)
                    .isEqualTo(requests.stream().map(n -> n + " stored").toList());
        }
    }

    /** Returns what the shard stored. */
    private List<Integer> sendThroughUnreliableShard(int count, Random random) {
        record Answer(Slot<Integer> slot, Problem refusal) {}
        List<Integer> log = new ArrayList<>();
        Queue<Slot<Integer>> toShard = new ArrayDeque<>();
        List<Answer> toClient = new ArrayList<>();
        int numbered = 0;
        for (int step = 0; step < 100_000 && outcomes.size() < count; step++) {
            int dice = random.nextInt(100);
            if (dice < 40) {
                Slot<Integer> again = sequencer.nextResend();
                if (again != null) {
                    toShard.add(again);
                } else if (numbered < count && sequencer.hasRoom(4)) {
                    toShard.add(sequencer.number(numbered++, 0));
                }
            } else if (dice < 70 && !toShard.isEmpty()) {
                Slot<Integer> slot = toShard.remove();
                Problem refusal = slot.sequence > log.size() ? expecting(log.size()) : dice < 45 ? FULL : null;
                if (refusal == null && slot.sequence == log.size()) {
                    log.add(slot.request);
                }
                toClient.add(new Answer(slot, refusal));
            } else if (dice >= 97) {
                toShard.forEach(slot -> sequencer.refused(slot, LOST));
                toClient.forEach(answer -> sequencer.refused(answer.slot(), LOST));
                toShard.clear();
                toClient.clear();
            } else if (!toClient.isEmpty()) {
                Answer answer = toClient.remove(random.nextInt(toClient.size()));
                if (answer.refusal() == null) {
                    sequencer.stored(answer.slot(), STORED);
                } else {
                    sequencer.refused(answer.slot(), answer.refusal());
                }
            }
        }
        return log;
    }

    private static Problem expecting(long sequence) {
        return ProblemException.retriable(ProblemCode.OUT_OF_SEQUENCE, "out of sequence").problem().toBuilder()
                .setExpectedSequence(sequence)
                .build();
    }
}
