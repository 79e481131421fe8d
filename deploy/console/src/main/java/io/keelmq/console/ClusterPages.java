package io.keelmq.console;

import io.keelmq.client.BrokerDescription;
import io.keelmq.client.ClusterStatus;
import io.keelmq.client.GroupInfo;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The overview, and the picture of the page cache. */
final class ClusterPages {
    /** {@code now} is null until there are two snapshots. */
    record Overview(Snapshot cluster, @Nullable Traffic now, List<Chart<Traffic>> charts) {}

    /** The bar is the master's, and null without an answer from one. */
    record ShardLog(ClusterStatus.Shard shard, @Nullable LogBar bar, List<Place> groups) {}

    record Place(BrokerDescription.GroupPlace group, LogBar.Spot spot, String servedBy) {}

    private ClusterPages() {}

    static void addTo(Routes routes) {
        routes.page("/", ClusterPages::overview);
        routes.page("/cache", visit -> {
            Snapshot cluster = visit.session().monitor.snapshot();
            Set<String> ofKafka = visit.admin().listGroups().stream()
                    .filter(GroupInfo::kafka)
                    .map(GroupInfo::name)
                    .collect(Collectors.toSet());
            visit.show(
                    "cache",
                    cluster.status().shards().stream()
                            .map(shard -> logOf(cluster, shard, ofKafka))
                            .toList());
        });
    }

    private static void overview(Visit visit) {
        Snapshot cluster = visit.session().monitor.snapshot();
        List<Traffic> history = visit.session().monitor.history();
        visit.show(
                "overview",
                new Overview(
                        cluster,
                        history.isEmpty() ? null : history.getLast(),
                        List.of(
                                new Chart<>("messages", "Messages a second", "count", history, Traffic::time)
                                        .line("In", Traffic::messagesIn),
                                new Chart<>("bytes", "Bytes a second", "bytes", history, Traffic::time)
                                        .line("In", Traffic::bytesIn)
                                        .line("Out, hot", Traffic::hotBytesOut)
                                        .line("Out, cold", Traffic::coldBytesOut),
                                new Chart<>("latency", "Send latency", "ms", history, Traffic::time)
                                        .line("Median", Traffic::medianMillis)
                                        .line("p99", Traffic::p99Millis),
                                new Chart<>("lag", "Lag of all groups", "count", history, Traffic::time)
                                        .line("Messages", traffic -> (double) traffic.lag()))));
    }

    private static ShardLog logOf(Snapshot cluster, ClusterStatus.Shard shard, Set<String> ofKafka) {
        BrokerDescription master = cluster.of(shard, shard.master());
        if (master == null) {
            return new ShardLog(shard, null, List.of());
        }
        LogBar bar = LogBar.of(master.log());
        return new ShardLog(
                shard,
                bar,
                master.groups().stream()
                        .map(group -> new Place(
                                group,
                                bar.behindTheEnd(group.lagBytes()),
                                servedBy(cluster, shard, master.log(), group, ofKafka)))
                        .toList());
    }

    /** Kafka's clients do not say for which group they fetch, and the SDK stops fetching a queue whose buffer is full.
     * Then it names where the master sends such a reader. */
    private static String servedBy(
            Snapshot cluster,
            ClusterStatus.Shard shard,
            BrokerDescription.Log log,
            BrokerDescription.GroupPlace group,
            Set<String> ofKafka) {
        List<String> serving = cluster.serving(shard, group.lag().group());
        if (!serving.isEmpty()) {
            return String.join(", ", serving);
        } else if (group.lag().members() == 0) {
            return "nobody: it has no members";
        }
        boolean cold = group.lagBytes() > log.lockedBytes() + log.hotBytes();
        return (ofKafka.contains(group.lag().group()) ? "probably " : "nobody just now, and next probably ")
                + (cold && Snapshot.hasSlave(shard) ? "a slave" : shard.master() + " (master)");
    }
}
