package io.keelmq.client.internal.admin;

import io.keelmq.client.BrokerDescription;
import io.keelmq.client.BrokerStats;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.internal.cluster.BrokerConnection;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.stats.BrokerFigures;
import io.keelmq.proto.stats.DescribeBroker;
import io.keelmq.proto.stats.GroupLag;
import io.keelmq.proto.stats.LogRegions;
import io.keelmq.proto.wire.Names;
import java.time.Duration;
import java.time.temporal.ChronoUnit;

/** Asks single brokers about themselves, on their client ports. */
final class Brokers {
    private final Cluster cluster;

    Brokers(Cluster cluster) {
        this.cluster = cluster;
    }

    BrokerStats stats(String shard, String broker) {
        return statsOf(ask(shard, broker));
    }

    BrokerDescription describe(String shard, String broker) {
        BrokerFigures figures = ask(shard, broker);
        LogRegions log = figures.getLog();
        return new BrokerDescription(
                statsOf(figures),
                figures.getSendLatencyList().stream()
                        .map(bucket -> new BrokerDescription.LatencyBucket(
                                Duration.of(bucket.getMicros(), ChronoUnit.MICROS), bucket.getCount()))
                        .toList(),
                new BrokerDescription.Log(
                        log.getEnd() - log.getLockedStart(),
                        log.getLockedStart() - log.getHotStart(),
                        log.getHotStart() - log.getStart(),
                        log.getArchiveBytes(),
                        log.getBucketBytes()),
                figures.getFreeDiskBytes(),
                figures.getGroupsList().stream()
                        .map(lag -> new BrokerDescription.GroupPlace(
                                lagOf(lag), lag.getBytes(), lag.getHeldMessages(), lag.getDeadLetters()))
                        .toList(),
                figures.getServedQueuesMap(),
                figures.getTroublesList());
    }

    private BrokerFigures ask(String shard, String broker) {
        String address = addressOf(shard, broker);
        String who = "the broker at " + address;
        Deadline deadline = Deadline.after(cluster.requestTimeout());
        BrokerConnection connection = cluster.connect(address, cluster.nextLoop(), new BrokerConnection.Listener() {});
        try {
            Request.Builder request = Request.newBuilder().setDescribeBroker(DescribeBroker.getDefaultInstance());
            return deadline.await(connection.ready().thenCompose(ready -> ready.request(request)), who)
                    .getBrokerFigures();
        } finally {
            connection.close();
        }
    }

    private String addressOf(String shard, String broker) {
        return cluster.routes().shards().stream()
                .filter(route -> route.getName().equals(shard))
                .flatMap(route -> route.getBrokersList().stream())
                .filter(route -> route.getName().equals(broker))
                .findFirst()
                .orElseThrow(() -> new InvalidRequestException("there is no broker " + Names.quote(broker)
                        + " in shard " + Names.quote(shard) + "; 'keelmq cluster status' lists them"))
                .getAddress();
    }

    private static BrokerStats statsOf(BrokerFigures figures) {
        return new BrokerStats(
                Duration.ofMillis(figures.getUptimeMillis()),
                figures.getSends(),
                Duration.of(figures.getSendMicros(), ChronoUnit.MICROS),
                figures.getSentMessages(),
                figures.getSentBytes(),
                figures.getHotBytes(),
                figures.getColdBytes(),
                figures.getRefusals(),
                figures.getDiskHeadroomBytes(),
                figures.getGroupsList().stream().map(Brokers::lagOf).toList());
    }

    private static BrokerStats.GroupLag lagOf(GroupLag lag) {
        return new BrokerStats.GroupLag(
                lag.getGroup(), lag.getMembers(), lag.getMessages(), Duration.ofMillis(lag.getMillis()));
    }
}
