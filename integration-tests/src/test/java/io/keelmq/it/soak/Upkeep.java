package io.keelmq.it.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.ClusterStatus;
import io.keelmq.it.cluster.Metrics;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Watches what brokers do unasked: archiving, uploading and scrubbing. */
final class Upkeep {
    private static final String SCRUBBED = "keelmq_log_scrubbed_bytes_total";
    private static final String IN_BUCKET = "keelmq_archive_remote_bytes";
    private static final List<String> TROUBLES = List.of(
            "keelmq_archive_damaged",
            "keelmq_archive_failing",
            "keelmq_archive_missing_files",
            "keelmq_bucket_unknown_objects",
            "keelmq_bucket_withheld");

    private final ProcessCluster cluster;
    private final List<Node> brokers;
    private final Map<Node, Double> scrubbedBytes = new HashMap<>();

    /** The brokers are one of each shard, and never restart. */
    Upkeep(ProcessCluster cluster, List<String> brokers) {
        this.cluster = cluster;
        this.brokers = brokers.stream().map(cluster::node).toList();
    }

    /** So that the bucket is read from the first round on, long before the log reaches its limit. */
    void moveAllToTheBucket() {
        for (Node broker : brokers) {
            Load.patiently("a purge")
                    .untilAsserted(() -> cluster.client().admin().purgeShard(broker.shard()));
            Load.patiently("an upload").until(() -> broker.metrics().sum(IN_BUCKET) > 0);
        }
    }

    /** Throws unless the scrub has gone on since the last call, and nothing is damaged or stuck. */
    void check() {
        for (Node broker : brokers) {
            Load.patiently(broker + " is sound")
                    .pollInterval(Duration.ofSeconds(1))
                    .untilAsserted(() -> {
                        Metrics metrics = broker.metrics();
                        assertThat(TROUBLES).noneMatch(trouble -> metrics.sum(trouble) > 0);
                        assertThat(metrics.sum(SCRUBBED))
                                .as(SCRUBBED)
                                .isGreaterThan(scrubbedBytes.getOrDefault(broker, 0.0));
                        assertThat(cluster.status(broker.shard()).brokers()).noneMatch(ClusterStatus.Broker::damaged);
                        scrubbedBytes.put(broker, metrics.sum(SCRUBBED));
                    });
        }
    }

    @Override
    public String toString() {
        return "%,d MiB of log scrubbed; %,d KiB archived, %,d KiB in the bucket, %,d requests to it"
                .formatted(
                        sum(SCRUBBED) >> 20,
                        sum("keelmq_archive_written_bytes_total") >> 10,
                        sum(IN_BUCKET) >> 10,
                        sum("keelmq_bucket_requests_total"));
    }

    private long sum(String metric) {
        return brokers.stream()
                .mapToLong(broker -> (long) broker.metrics().sum(metric))
                .sum();
    }
}
