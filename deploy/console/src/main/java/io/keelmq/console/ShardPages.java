package io.keelmq.console;

import io.keelmq.client.ClusterStatus;
import io.keelmq.client.UnavailableException;
import io.keelmq.console.Routes.Done;
import java.util.List;
import java.util.function.Predicate;

/** Changes to shards. */
final class ShardPages {
    private ShardPages() {}

    static void addTo(Routes routes) {
        routes.change("/shard/handover", ShardPages::askToHandOver, visit -> {
            ClusterStatus.Shard shard = visit.admin().handOver(name(visit), visit.required("broker"));
            return new Done("Handed shard " + shard.name() + " over to " + shard.master() + ".", "/");
        });
        routes.change(
                "/shard/cordon",
                visit -> new Form("Cordon shard " + name(visit), "Cordon", "/")
                        .says("It takes no new queues, and goes on serving those that it has."),
                visit -> new Done(
                        "Cordoned shard "
                                + visit.admin().cordonShard(name(visit)).name() + ".",
                        "/"));
        routes.change(
                "/shard/uncordon",
                visit -> new Form("Uncordon shard " + name(visit), "Uncordon", "/")
                        .says(
                                "It takes its share of new queues, even if it has fewer replicas than the others. Queues never move."),
                visit -> new Done(
                        "Uncordoned shard "
                                + visit.admin().uncordonShard(name(visit)).name() + ".",
                        "/"));
        routes.change(
                "/shard/remove",
                visit -> new Form("Remove shard " + name(visit), "Remove the shard", "/")
                        .says(
                                "The cluster forgets the shard and its brokers. This is refused while it holds anything, or one of them runs.")
                        .irreversible(),
                visit -> {
                    visit.admin().removeShard(name(visit));
                    return new Done("Removed shard " + name(visit) + ".", "/");
                });
    }

    /** For a page that needs all of some shards: it fails at once, where the SDK would wait for an election. */
    static void requireMasters(Visit visit, Predicate<String> needed) {
        for (ClusterStatus.Shard shard : visit.admin().clusterStatus().shards()) {
            if (shard.master() == null && needed.test(shard.name())) {
                throw new UnavailableException(
                        "this page needs shard '" + shard.name() + "', which has no master: " + shard.noMasterReason());
            }
        }
    }

    private static String name(Visit visit) {
        return visit.required("shard");
    }

    private static Form askToHandOver(Visit visit) {
        String name = name(visit);
        List<String> slaves = visit.admin().clusterStatus().shards().stream()
                .filter(shard -> shard.name().equals(name))
                .flatMap(shard -> shard.brokers().stream())
                .filter(broker -> broker.online() && broker.inSync() && broker.role() == ClusterStatus.Role.SLAVE)
                .map(ClusterStatus.Broker::name)
                .toList();
        if (slaves.isEmpty()) {
            throw new IllegalArgumentException("shard '" + name + "' has no slave in sync that could take over");
        }
        return new Form("Hand over shard " + name, "Hand over", "/")
                .says(
                        "The slave becomes the master, and the master a slave. Sends pause for a moment, and nothing is lost.")
                .choice("broker", "New master", slaves, "");
    }
}
