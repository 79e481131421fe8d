package io.keelmq.console;

import io.keelmq.client.BrokerDescription;
import io.keelmq.client.ClusterStatus;
import io.keelmq.client.ShardInfo;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The cluster at one moment, as one user may see it.
 *
 * @param answers of the brokers that have answered
 * @param silences why each of the others that is online has not
 * @param nameserverTrouble why the status is an older one, if it is
 */
record Snapshot(
        Instant time,
        ClusterStatus status,
        List<ShardInfo> holdings,
        Map<Replica, BrokerDescription> answers,
        Map<Replica, String> silences,
        @Nullable String nameserverTrouble) {
    record Replica(String shard, String broker) {}

    /** A group's figures, summed over the shards that report it. */
    record GroupTotal(long lag, Duration age, long deadLetters) {
        GroupTotal plus(GroupTotal other) {
            return new GroupTotal(
                    lag + other.lag, Collections.max(List.of(age, other.age)), deadLetters + other.deadLetters);
        }
    }

    static boolean hasSlave(ClusterStatus.Shard shard) {
        return shard.brokers().stream()
                .anyMatch(broker -> broker.online() && broker.inSync() && broker.role() != ClusterStatus.Role.MASTER);
    }

    @Nullable
    BrokerDescription of(ClusterStatus.Shard shard, @Nullable String broker) {
        return broker == null ? null : answers.get(new Replica(shard.name(), broker));
    }

    @Nullable
    ShardInfo holdingsOf(ClusterStatus.Shard shard) {
        return holdings.stream()
                .filter(info -> info.name().equals(shard.name()))
                .findFirst()
                .orElse(null);
    }

    /** Of the groups that lag most. */
    Map<String, GroupTotal> groups() {
        return answers.values().stream()
                .flatMap(broker -> broker.groups().stream())
                .collect(Collectors.toMap(
                        place -> place.lag().group(),
                        place -> new GroupTotal(
                                place.lag().lagMessages(), place.lag().lagTime(), place.deadLetters()),
                        GroupTotal::plus));
    }

    List<Map.Entry<String, GroupTotal>> mostBehind(int max) {
        return groups().entrySet().stream()
                .filter(group -> group.getValue().age().compareTo(GroupWatch.BEHIND) >= 0)
                .sorted(Comparator.comparingLong(group -> -group.getValue().lag()))
                .limit(max)
                .toList();
    }

    /** The shard's brokers that deliver to the group now, each with its role and its number of queues. */
    List<String> serving(ClusterStatus.Shard shard, String group) {
        List<String> serving = new ArrayList<>();
        for (ClusterStatus.Broker broker : shard.brokers()) {
            if (of(shard, broker.name()) instanceof BrokerDescription answer
                    && answer.servedQueues().get(group) instanceof Integer queues) {
                serving.add(broker.name() + " (" + Text.word(broker.role()) + ", " + Text.count(queues, "queue") + ")");
            }
        }
        return serving;
    }

    /** What an operator should look at, the worst first. */
    List<Finding> troubles() {
        List<Finding> troubles = new ArrayList<>();
        if (nameserverTrouble != null) {
            troubles.add(Finding.danger(
                    "No nameserver answers", nameserverTrouble + " The roles below are the last that were known."));
        }
        for (ClusterStatus.Shard shard : status.shards()) {
            if (shard.master() == null) {
                troubles.add(Finding.danger(
                        "Shard " + shard.name() + " has no master",
                        Text.sentence(String.valueOf(shard.noMasterReason()))
                                + " Its queues can be neither written nor read."));
            } else if (!hasSlave(shard)) {
                troubles.add(Finding.warning(
                        "Shard " + shard.name() + " has no slave in sync",
                        "Its newest messages are on one disk, and its master serves the replays."));
            }
            shard.brokers().forEach(broker -> addTroubles(shard, broker, troubles));
        }
        troubles.sort(Comparator.comparing(Finding::level));
        return troubles;
    }

    private void addTroubles(ClusterStatus.Shard shard, ClusterStatus.Broker broker, List<Finding> troubles) {
        String name = "Broker " + broker.name();
        if (!broker.online()) {
            troubles.add(Finding.warning(name + " is offline", "The nameserver does not hear from it."));
        } else if (silences.get(new Replica(shard.name(), broker.name())) instanceof String reason) {
            troubles.add(Finding.warning(name + " does not answer the console", reason));
        }
        if (broker.diskFull()) {
            troubles.add(Finding.danger(name + " has a full disk", "Sends are refused until there is room."));
        }
        if (broker.damaged()) {
            troubles.add(Finding.danger(
                    name + " has a damaged log", "It is mended from another replica, if one has the bytes."));
        }
        if (of(shard, broker.name()) instanceof BrokerDescription answer) {
            answer.troubles()
                    .forEach(trouble -> troubles.add(Finding.warning(name + " is in trouble", Text.sentence(trouble))));
        }
    }
}
