package io.keelmq.nameserver.group;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;

/**
 * Decides which member should have each queue. Members are small numbers.
 *
 * <p>The result is balanced: no member has a queue that another, with at least two fewer, could take. To get there it
 * first works out how many queues each member is due, and only then picks queues for the differences, so a queue stays
 * where it is unless its member is due fewer. Among members with one subscription that is the fewest moves possible.
 * What does move is taken evenly from all topics, in runs of neighbouring queues.
 */
final class Assignor {
    static final int NOBODY = -1;

    /** The members that may have a topic's queues, and the member for each queue, which is changed in place. */
    @SuppressWarnings("ArrayRecordComponent") // An in-out parameter, never compared.
    record TopicTargets(BitSet eligible, int[] targets) {}

    private Assignor() {}

    static void assign(int members, List<TopicTargets> topics) {
        Map<BitSet, Pool> byEligible = new LinkedHashMap<>();
        for (TopicTargets topic : topics) {
            byEligible
                    .computeIfAbsent(topic.eligible(), set -> new Pool(set, members))
                    .add(topic.targets());
        }
        // Queues that few can take go first, so that the others can even out what they cause.
        List<Pool> pools = byEligible.values().stream()
                .filter(pool -> pool.members.length > 0)
                .sorted(Comparator.comparingInt(pool -> pool.members.length))
                .toList();
        int[] loads = new int[members];
        pools.forEach(pool -> pool.countInto(loads));
        pools.forEach(pool -> pool.shareUnassigned(loads));
        // Each move lowers the sum of the squares of the loads, so this ends.
        for (boolean moved = true; moved; ) {
            moved = false;
            for (Pool pool : pools) {
                moved |= pool.evenOut(loads);
            }
        }
        pools.forEach(Pool::takeSurpluses);
        pools.forEach(Pool::fillDeficits);
    }

    /** The queues of all topics that the same members may take, which are interchangeable for balance. */
    private static final class Pool {
        private final BitSet eligible;
        private final int[] members;
        private final List<int[]> topics = new ArrayList<>();
        private final int[] had;
        private final int[] due;
        private int unassigned;

        Pool(BitSet eligible, int memberCount) {
            this.eligible = eligible;
            this.members = eligible.stream().toArray();
            this.had = new int[memberCount];
            this.due = new int[memberCount];
        }

        void add(int[] targets) {
            topics.add(targets);
            for (int queue = 0; queue < targets.length; queue++) {
                if (targets[queue] != NOBODY && eligible.get(targets[queue])) {
                    had[targets[queue]]++;
                } else {
                    targets[queue] = NOBODY;
                    unassigned++;
                }
            }
        }

        void countInto(int[] loads) {
            for (int member : members) {
                due[member] = had[member];
                loads[member] += had[member];
            }
        }

        void shareUnassigned(int[] loads) {
            for (int i = 0; i < unassigned; i++) {
                int receiver = lightest(loads);
                due[receiver]++;
                loads[receiver]++;
            }
        }

        boolean evenOut(int[] loads) {
            for (boolean moved = false; ; moved = true) {
                int donor = heaviest(loads);
                int receiver = lightest(loads);
                if (donor == NOBODY || loads[donor] - loads[receiver] < 2) {
                    return moved;
                }
                due[donor]--;
                loads[donor]--;
                due[receiver]++;
                loads[receiver]++;
            }
        }

        private int lightest(int[] loads) {
            int best = members[0];
            for (int member : members) {
                if (loads[member] < loads[best]) {
                    best = member;
                }
            }
            return best;
        }

        private int heaviest(int[] loads) {
            int best = NOBODY;
            for (int member : members) {
                if (due[member] > 0 && (best == NOBODY || loads[member] > loads[best])) {
                    best = member;
                }
            }
            return best;
        }

        /** Takes the same fraction of a member's queues from the end of each topic, carrying the remainders on. */
        void takeSurpluses() {
            long[] carried = new long[had.length];
            int[] toTake = new int[had.length];
            for (int[] targets : topics) {
                for (int member : targets) {
                    if (member != NOBODY && had[member] > due[member]) {
                        carried[member] += had[member] - due[member];
                        if (carried[member] >= had[member]) {
                            carried[member] -= had[member];
                            toTake[member]++;
                        }
                    }
                }
                for (int queue = targets.length - 1; queue >= 0; queue--) {
                    if (targets[queue] != NOBODY && toTake[targets[queue]] > 0) {
                        toTake[targets[queue]]--;
                        targets[queue] = NOBODY;
                    }
                }
            }
        }

        /** Deals each topic's free queues in proportion to what members lack, and gives each its share as one run. */
        void fillDeficits() {
            int[] dealt = new int[had.length];
            PriorityQueue<Integer> turns = new PriorityQueue<>(
                    Comparator.<Integer>comparingDouble(member -> (dealt[member] + 0.5) / (due[member] - had[member]))
                            .thenComparingInt(member -> member));
            for (int member : members) {
                if (due[member] > had[member]) {
                    turns.add(member);
                }
            }
            for (int[] targets : topics) {
                Map<Integer, Integer> shares = new LinkedHashMap<>();
                for (int target : targets) {
                    if (target == NOBODY) {
                        int member = turns.remove();
                        shares.merge(member, 1, Integer::sum);
                        dealt[member]++;
                        if (dealt[member] < due[member] - had[member]) {
                            turns.add(member);
                        }
                    }
                }
                giveRuns(targets, shares);
            }
        }

        private static void giveRuns(int[] targets, Map<Integer, Integer> shares) {
            int queue = 0;
            for (Map.Entry<Integer, Integer> share : shares.entrySet()) {
                for (int left = share.getValue(); left > 0; queue++) {
                    if (targets[queue] == NOBODY) {
                        targets[queue] = share.getKey();
                        left--;
                    }
                }
            }
        }
    }
}
