package io.keelmq.nameserver.group;

import static io.keelmq.nameserver.group.Assignor.NOBODY;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.nameserver.group.Assignor.TopicTargets;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class AssignorTest {
    private static final int SLOTS = 8;

    @Property
    void everyQueueGoesToAnEligibleMemberAndNoneCouldGoToOneWithTwoFewer(@ForAll long seed) {
        Random random = new Random(seed);
        List<TopicTargets> topics = randomTopics(random, _ -> randomMembers(random));

        Assignor.assign(SLOTS, topics);

        int[] loads = loads(topics, SLOTS);
        for (TopicTargets topic : topics) {
            int lightest =
                    topic.eligible().stream().map(member -> loads[member]).min().orElse(0);
            for (int target : topic.targets()) {
                if (topic.eligible().isEmpty()) {
                    assertThat(target).isEqualTo(NOBODY);
                } else {
                    assertThat(topic.eligible().get(target)).isTrue();
                    assertThat(loads[target]).isLessThanOrEqualTo(lightest + 1);
                }
            }
        }
    }

    @Property
    void aBalancedAssignmentIsLeftAlone(@ForAll long seed) {
        Random random = new Random(seed);
        List<TopicTargets> topics = randomTopics(random, _ -> randomMembers(random));
        Assignor.assign(SLOTS, topics);
        int[] before = flatten(topics);

        Assignor.assign(SLOTS, topics);

        assertThat(flatten(topics)).isEqualTo(before);
    }

    @Property
    void withOneSubscriptionNoBalancedAssignmentMovesFewerQueues(@ForAll long seed) {
        Random random = new Random(seed);
        BitSet members = randomMembers(random);
        members.set(random.nextInt(SLOTS));
        List<TopicTargets> topics = randomTopics(random, _ -> members);
        int[] before = flatten(topics);
        int[] had = loads(topics, SLOTS);

        Assignor.assign(SLOTS, topics);

        int each = before.length / members.cardinality();
        long withMore = members.stream().filter(member -> had[member] > each).count();
        long mostKept =
                members.stream().map(member -> Math.min(had[member], each)).sum()
                        + Math.min(withMore, before.length % members.cardinality());
        assertThat(moves(before, flatten(topics))).isEqualTo(before.length - mostKept);
    }

    @Test
    void eachTopicIsSharedSoThatABusyOneIsNotLeftToOneMember() {
        BitSet members = BitSet.valueOf(new long[] {0b1});
        List<TopicTargets> topics = List.of(topic(members, 4), topic(members, 4));
        Assignor.assign(1, topics);
        members.set(1);

        Assignor.assign(2, topics);

        assertThat(flatten(topics)).containsExactly(0, 0, 1, 1, 0, 0, 1, 1);
    }

    @Test
    void anEleventhMemberTakesAnEleventhOfAHundredThousandQueuesHoweverTheyAreCut() {
        for (int topicCount : new int[] {1, 100_000}) {
            BitSet members = new BitSet();
            members.set(0, 10);
            List<TopicTargets> topics = Stream.generate(() -> topic(members, 100_000 / topicCount))
                    .limit(topicCount)
                    .toList();
            Assignor.assign(10, topics);
            int[] before = flatten(topics);
            members.set(10);

            Assignor.assign(11, topics);

            assertThat(moves(before, flatten(topics))).isEqualTo(9_090);
            assertThat(loads(topics, 11)).containsOnly(9_090, 9_091);
        }
    }

    private static TopicTargets topic(BitSet members, int queues) {
        return new TopicTargets(
                members, IntStream.generate(() -> NOBODY).limit(queues).toArray());
    }

    private static BitSet randomMembers(Random random) {
        int half = random.nextInt(1 << SLOTS);
        int quarter = half & random.nextInt(1 << SLOTS);
        return BitSet.valueOf(new long[] {quarter});
    }

    /** Their queues start with any member at all, or none. */
    private static List<TopicTargets> randomTopics(Random random, IntFunction<BitSet> eligible) {
        return IntStream.range(0, 1 + random.nextInt(8))
                .mapToObj(i -> new TopicTargets(
                        eligible.apply(i),
                        random.ints(1 + random.nextInt(30), NOBODY, 1 + random.nextInt(SLOTS))
                                .toArray()))
                .toList();
    }

    private static int[] flatten(List<TopicTargets> topics) {
        return topics.stream()
                .flatMapToInt(topic -> Arrays.stream(topic.targets()))
                .toArray();
    }

    private static int[] loads(List<TopicTargets> topics, int slots) {
        int[] loads = new int[slots];
        Arrays.stream(flatten(topics)).filter(member -> member != NOBODY).forEach(member -> loads[member]++);
        return loads;
    }

    private static long moves(int[] before, int[] after) {
        return IntStream.range(0, before.length)
                .filter(i -> before[i] != after[i])
                .count();
    }
}
