package io.keelmq.it.kafka;

import static io.keelmq.it.cluster.ProcessCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.Admin;
import io.keelmq.client.ClusterStatus;
import io.keelmq.client.Compression;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Reader;
import io.keelmq.client.Receipt;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Two shards of two replicas with Kafka ports, for all of a class's tests, and the SDK's view of their topics. */
final class KafkaCluster implements BeforeAllCallback, AfterAllCallback {
    static final List<String> SHARDS = List.of("s1", "s2");

    private final UnaryOperator<ProcessCluster.Builder> shape;
    private ProcessCluster servers;

    KafkaCluster(UnaryOperator<ProcessCluster.Builder> shape) {
        this.shape = shape;
    }

    static ConditionFactory patiently() {
        return await().atMost(PATIENCE).pollInSameThread().pollDelay(Duration.ZERO);
    }

    @Override
    public void beforeAll(ExtensionContext context) {
        servers = shape.apply(ProcessCluster.builder().shards(2).replicas(2).kafka())
                .start();
    }

    @Override
    public void afterAll(ExtensionContext context) {
        if (servers != null) {
            servers.close();
        }
    }

    ProcessCluster servers() {
        return servers;
    }

    String addresses() {
        return servers.kafkaAddresses();
    }

    Admin admin() {
        return servers.client().admin();
    }

    /** Sends with the SDK, and returns the messages as a consumer should see them. */
    List<Item> send(Compression compression, List<Message> messages) {
        try (Producer producer = servers.client()
                .producer()
                .compression(compression)
                .sendTimeout(PATIENCE)
                .build()) {
            List<CompletableFuture<Receipt>> receipts =
                    messages.stream().map(producer::send).toList();
            return IntStream.range(0, messages.size())
                    .mapToObj(i -> Item.of(messages.get(i), receipts.get(i).join()))
                    .toList();
        }
    }

    /** All of a topic, read with the SDK. */
    List<Item> read(String topic) {
        List<Item> items = new ArrayList<>();
        try (Reader reader = servers.client()
                .reader()
                .subscribe(topic)
                .startFrom(Start.earliest())
                .until(Start.latest())
                .build()) {
            patiently().pollInterval(Duration.ofMillis(1)).until(() -> {
                reader.poll(Duration.ofMillis(100)).forEach(message -> items.add(Item.of(message)));
                return reader.isAtEnd();
            });
        }
        return items;
    }

    /** What the queue's master answers a consumer that starts at offset 0. */
    FetchResponseData.PartitionData fetchFromMaster(String topic, QueueOffsets queue) {
        var partition = new FetchPartition().setPartition(queue.queue()).setPartitionMaxBytes(1 << 20);
        var request = new FetchRequestData()
                .setTopics(List.of(new FetchTopic().setTopic(topic).setPartitions(List.of(partition))));
        try (var master = new RawKafka(servers.master(queue.shard()).kafkaAddress())) {
            FetchResponseData response = master.call(request, 11);
            return response.responses().getFirst().partitions().getFirst();
        }
    }

    /** Archives and compacts what is live, and waits until no broker's log holds anything written so far. */
    void discardSegments() {
        for (String shard : SHARDS) {
            long end = servers.status(shard).brokers().stream()
                    .mapToLong(ClusterStatus.Broker::logEnd)
                    .max()
                    .orElseThrow();
            admin().purgeShard(shard);
            patiently()
                    .untilAsserted(() -> assertThat(servers.status(shard).brokers())
                            .allMatch(broker -> broker.logStart() >= end, "has a log that starts after " + end));
        }
    }
}
