package io.keelmq.console;

import static io.keelmq.console.GroupWatch.BEHIND;

import io.keelmq.client.GroupStatus;
import io.keelmq.client.GroupStatus.Queue;
import io.keelmq.client.TopicQueue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Answers why a group is behind: each cause that fits a reading, the most decisive first, with what to do about it. */
final class Diagnosis {
    private static final Duration STANDSTILL = Duration.ofSeconds(15);
    private static final int SHOWN_QUEUES = 3;

    /** The share of the lag from which one queue or member is to blame. */
    private static final double MOST = 0.8;

    private final GroupWatch.Reading reading;
    private final GroupStatus status;
    private final List<Finding> findings = new ArrayList<>();

    private Diagnosis(GroupWatch.Reading reading) {
        this.reading = reading;
        this.status = reading.status();
    }

    static List<Finding> of(GroupWatch.Reading reading) {
        Diagnosis diagnosis = new Diagnosis(reading);
        diagnosis.findDeadShards();
        diagnosis.findCauses();
        diagnosis.findLosses();
        return diagnosis.findings;
    }

    /** The label of the member that has the queue. */
    static String owner(GroupStatus status, Queue queue) {
        return status.members().stream()
                .filter(member -> member.id().equals(queue.owner()))
                .map(member -> Text.line(member.label().isBlank() ? member.id() : member.label()))
                .findFirst()
                .orElse("nobody");
    }

    private void findDeadShards() {
        for (GroupStatus.UnavailableShard shard : status.unavailable()) {
            findings.add(Finding.danger(
                    "Shard " + shard.name() + " is unavailable",
                    Text.sentence(shard.reason()) + " It holds " + Text.count(shard.queues(), "queue")
                            + " of this group, whose lag is unknown and is left out below."));
        }
    }

    private void findCauses() {
        if (reading.lag() > 0 && status.members().isEmpty()) {
            findings.add(Finding.danger(
                    "No consumer is running",
                    "The group has no members, so nothing reads its " + Text.count(reading.lag(), "waiting message")
                            + ". Start one, or delete the group if it is no longer needed."));
        }
        List<Queue> stuck = where(queue -> queue.stuck() != null);
        stuck.stream().limit(SHOWN_QUEUES).forEach(this::addStuck);
        if (stuck.size() > SHOWN_QUEUES) {
            findings.add(Finding.danger(
                    Text.count(stuck.size(), "queue") + " are stuck in all",
                    "So many at once point to something that the handler depends on, and not to the messages."));
        }
        List<Queue> blocked = where(queue -> reading.blocked().contains(name(queue)));
        if (!blocked.isEmpty()) {
            findings.add(
                    Finding.warning(
                            "An open transaction holds back " + names(blocked),
                            "The group has read all that comes before it, and must wait until it ends. It can be aborted under Transactions."));
        }
        boolean behind = reading.age().compareTo(BEHIND) >= 0;
        if (behind && !status.members().isEmpty()) {
            findSlowness();
        }
        if (findings.isEmpty()) {
            findings.add(
                    reading.lag() == 0
                            ? Finding.success("It is up to date", "It has handled every message.")
                            : Finding.success(
                                    "It is keeping up",
                                    "No message has waited for more than " + Text.duration(reading.age()) + "."));
        }
    }

    private void addStuck(Queue queue) {
        GroupStatus.Stuck stuck = Objects.requireNonNull(queue.stuck());
        String where = "Queue " + name(queue) + " is stuck at offset " + Text.number(stuck.offset());
        String cause = stuck.attempts() == 0
                ? "It is held back, and no handler has failed."
                : "The handler has been tried " + Text.count(stuck.attempts(), "time")
                        + " on this message. Mend the handler, or skip the message.";
        findings.add(
                Finding.danger(where, cause + " The queue's lag is " + Text.count(queue.lagMessages(), "message") + ".")
                        .about(queue));
    }

    /** Of the lag that neither a stuck queue nor a transaction explains. */
    private void findSlowness() {
        List<Queue> late = where(queue -> queue.stuck() == null
                && !reading.blocked().contains(name(queue))
                && queue.lagMessages() > 0
                && queue.lagTime().compareTo(BEHIND) >= 0);
        List<Queue> unowned =
                late.stream().filter(queue -> queue.owner() == null).toList();
        if (!unowned.isEmpty()) {
            findings.add(Finding.warning(
                    "No member has " + names(unowned),
                    "The group is rebalancing, or no running member subscribes to the topic. If none ever will, take the topic"
                            + " from the group with 'keelmq group delete --topic'."));
        }
        List<Queue> still = late.stream()
                .filter(queue -> standing(queue).compareTo(STANDSTILL) >= 0)
                .toList();
        still.stream()
                .limit(SHOWN_QUEUES)
                .forEach(queue -> findings.add(Finding.warning(
                                "Queue " + name(queue) + " has not moved for " + Text.duration(standing(queue)),
                                "Its member reports no failure. The handler may hang on this message, be busy with other queues, or not commit.")
                        .about(queue)));
        List<Queue> cold = late.stream().filter(Queue::coldOnMaster).toList();
        if (!cold.isEmpty()) {
            findings.add(Finding.warning(
                    "The master serves it from the disk, under a rate limit",
                    "The next messages of " + names(cold)
                            + " are cold, and there is no slave to replay them from. Bring a slave back."));
        }
        List<Queue> moving = late.stream()
                .filter(queue -> queue.owner() != null && standing(queue).compareTo(STANDSTILL) < 0)
                .toList();
        if (!moving.isEmpty()) {
            findSkew(moving);
            findings.add(pace());
        }
    }

    private void findSkew(List<Queue> moving) {
        Queue worst = moving.getFirst();
        Map<String, Long> lagByMember = moving.stream()
                .collect(Collectors.groupingBy(
                        queue -> String.valueOf(queue.owner()), Collectors.summingLong(Queue::lagMessages)));
        long ofItsMember = lagByMember.getOrDefault(worst.owner(), 0L);
        if (reading.queues().size() > 2 && share(worst.lagMessages()) >= MOST) {
            findings.add(
                    Finding.warning(
                            "Queue " + name(worst) + " has " + percent(worst.lagMessages()) + " of the lag",
                            "A queue is handled in order, so more members will not help. Look for one key that gets most messages, or is slow to handle."));
        } else if (status.members().size() > 1 && share(ofItsMember) >= MOST) {
            findings.add(Finding.warning(
                    "Member " + owner(status, worst) + " has " + percent(ofItsMember) + " of the lag",
                    "The others do better, so look at that process and its machine."));
        }
    }

    private Finding pace() {
        GroupWatch.Rates rates = reading.rates();
        if (rates == null) {
            return Finding.info("Measuring its pace", "In a few seconds this will say whether it is catching up.");
        }
        String figures = Text.rate(rates.arriving()) + " messages arrive a second, and it handles "
                + Text.rate(rates.handled()) + ". ";
        double gain = rates.handled() - rates.arriving();
        if (gain > 0) {
            Duration left = Duration.ofSeconds((long) Math.min(1e9, Math.ceil((double) reading.lag() / gain)));
            return Finding.info(
                    "It is catching up", figures + "At this pace it needs about " + Text.duration(left) + ".");
        } else if (rates.handled() == 0) {
            return Finding.warning(
                    "It has committed nothing lately",
                    figures + "Its handlers may hang, or its members may not commit.");
        }
        return Finding.warning(
                "It handles messages no faster than they arrive",
                figures
                        + (status.members().size() < reading.queues().size()
                                ? "Make the handler faster, or add members: it has "
                                        + status.members().size() + " for "
                                        + Text.count(reading.queues().size(), "queue") + "."
                                : "Every queue has a member of its own already, so make the handler faster, or expand the topic."));
    }

    private void findLosses() {
        long held = reading.queues().stream().mapToLong(Queue::heldMessages).sum();
        if (held > 0) {
            findings.add(Finding.warning(
                    "It holds " + Text.count(held, "message") + " past their retention",
                    "They take disk space until the group has read them."));
        }
        if (status.missedMessages() > 0) {
            findings.add(Finding.warning(
                    "It has missed " + Text.count(status.missedMessages(), "message"),
                    "They expired before the group had read them."));
        }
        if (status.deadLetters() > 0) {
            findings.add(Finding.info(
                    "It has " + Text.count(status.deadLetters(), "dead letter"),
                    "They are not part of the lag, and wait to be redriven or discarded."));
        }
    }

    private List<Queue> where(Predicate<Queue> test) {
        return reading.queues().stream().filter(test).toList();
    }

    private Duration standing(Queue queue) {
        return reading.standing().getOrDefault(name(queue), Duration.ZERO);
    }

    private double share(long lag) {
        return (double) lag / (double) reading.lag();
    }

    private String percent(long lag) {
        return Math.round(100 * share(lag)) + "%";
    }

    private static TopicQueue name(Queue queue) {
        return new TopicQueue(queue.topic(), queue.queue());
    }

    private static String names(List<Queue> queues) {
        return Text.some(queues.stream().map(Diagnosis::name).toList(), SHOWN_QUEUES);
    }
}
