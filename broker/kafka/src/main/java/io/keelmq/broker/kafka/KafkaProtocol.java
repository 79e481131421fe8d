package io.keelmq.broker.kafka;

import io.keelmq.broker.core.produce.QueueSequences;
import io.keelmq.broker.directory.GroupListener;
import io.keelmq.broker.kafka.admin.AclApi;
import io.keelmq.broker.kafka.admin.ConfigApi;
import io.keelmq.broker.kafka.admin.MetadataApi;
import io.keelmq.broker.kafka.admin.TopicApi;
import io.keelmq.broker.kafka.admin.TopicSettings;
import io.keelmq.broker.kafka.call.Client;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.data.OffsetApi;
import io.keelmq.broker.kafka.data.ProducerApi;
import io.keelmq.broker.kafka.data.TransactionApi;
import io.keelmq.broker.kafka.group.CommitApi;
import io.keelmq.broker.kafka.group.Coordinator;
import io.keelmq.broker.kafka.group.GroupApi;
import io.keelmq.broker.kafka.group.MemberApi;
import io.keelmq.broker.kafka.group.OffsetFetchApi;
import io.keelmq.broker.network.ClientPort;
import io.keelmq.proto.auth.Authenticator;
import io.keelmq.proto.metrics.MetricSet;
import io.keelmq.proto.metrics.Refusals;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Wires the parts that serve Kafka's clients. Every broker has them, since any may come to coordinate a group. */
public final class KafkaProtocol {
    /** The pool gets a thread for each so much heap. One that expands a batch to the limit holds an eighth of it. */
    private static final long HEAP_BYTES_PER_DECOMPRESSOR = 240L << 20;

    private final KafkaSettings settings;
    private final Authenticator authenticator;
    private final Coordinator coordinator;
    private final Apis.Shared shared;

    /** Each connection has at most one task on {@code decompression}, so that pool's queue is bounded. */
    public KafkaProtocol(
            KafkaSettings settings,
            Cluster cluster,
            Authenticator authenticator,
            Executor decompression,
            MeterRegistry registry) {
        this.settings = settings;
        this.authenticator = authenticator;
        coordinator = new Coordinator(cluster);
        TopicSettings topicSettings = new TopicSettings(
                cluster.core().retention.limits.ageMillis(),
                cluster.core().produce.limits().batchBytes());
        shared = new Apis.Shared(
                cluster,
                new MetadataApi(cluster, settings.autoCreateQueues),
                new TopicApi(cluster, topicSettings, settings.autoCreateQueues),
                new ConfigApi(cluster, topicSettings, settings.autoCreateQueues),
                new AclApi(cluster, authenticator.isOn()),
                new OffsetApi(cluster),
                new ProducerApi(cluster),
                new TransactionApi(cluster),
                new MemberApi(coordinator),
                new CommitApi(cluster, coordinator),
                new OffsetFetchApi(cluster, coordinator),
                new GroupApi(cluster, coordinator),
                decompression,
                new Refusals(registry));
        MetricSet metrics = new MetricSet(registry, "kafka");
        QueueSequences sequences = cluster.core().machines.sequences;
        metrics.gauge(
                "sequences",
                "What is remembered of idempotent producers, out of a million: 4 for each, and 1 for each queue that it has written.",
                sequences::rowCount);
        metrics.count(
                "evicted.producers",
                "Idempotent producers that were forgotten early for lack of room, whose repeats would be stored twice.",
                sequences::evictedEarly);
        metrics.gauge(
                "groups", "On a master: the groups of Kafka's clients that it coordinates.", coordinator::groupCount);
    }

    /** It must outlive the connections, which go on sending while a master hands over. */
    public static ExecutorService newDecompressionPool() {
        return Executors.newFixedThreadPool(
                Math.clamp(
                        Runtime.getRuntime().maxMemory() / HEAP_BYTES_PER_DECOMPRESSOR,
                        1,
                        Runtime.getRuntime().availableProcessors()),
                Thread.ofPlatform().name("keelmq-decompress-", 0).daemon().factory());
    }

    public GroupListener groupListener() {
        return coordinator;
    }

    /** For the connections of one listener. */
    public ClientPort.Protocol on(String listener, String clusterId) {
        return (channel, limit, memory) -> new KafkaConnection(
                        new Client(channel, listener, clusterId, System.nanoTime()),
                        limit,
                        memory,
                        authenticator,
                        shared,
                        settings.stallTimeout)
                .install();
    }
}
