package io.keelmq.it.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Admin;
import io.keelmq.client.KeelException;
import io.keelmq.client.Retention;
import io.keelmq.client.ShardInfo;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.AdminClient;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Retires a shard that has coordinated a group and transactions of Kafka's clients. */
@Tag("slow")
class ShardRemovalTest {
    private static final Map<TopicPartition, OffsetAndMetadata> OFFSETS =
            Map.of(new TopicPartition("kept", 0), new OffsetAndMetadata(0));

    private LocalCluster cluster;
    private Admin admin;

    @Test
    void aShardGoesOnceNoGroupOrTransactionNeedsItAndItsSlotsMove(@TempDir Path directory) throws Exception {
        try (LocalCluster started = LocalCluster.in(directory)
                .shards(2)
                .replicas(1)
                .set("store.segment-size", "8MiB")
                .set("kafka-listen", "127.0.0.1:0")
                .start()) {
            cluster = started;
            admin = cluster.client().admin();
            admin.createTopic("kept", 1, Retention.DEFAULT, List.of("s1"));
            admin.createTopic("gone", 1, Retention.DEFAULT, List.of("s2"));
            try (AdminClient kafka = AdminClient.create(Map.of("bootstrap.servers", bootstrap()))) {
                admin.cordonShard("s1");
                kafka.alterConsumerGroupOffsets("readers", OFFSETS).all().get();
                try (KafkaProducer<String, String> coordinated = sending("coordinated", "kept")) {
                    assertThatThrownBy(() -> admin.removeShard("s2")).hasMessageContainingAll("'gone'", "'readers'");
                    admin.uncordonShard("s1");
                    admin.cordonShard("s2");
                    try (KafkaProducer<String, String> _ = sending("joined", "gone")) {
                        admin.deleteTopic("gone");
                        assertThatThrownBy(() -> admin.removeShard("s2"))
                                .hasMessageContaining("2 unfinished transaction(s)");
                        admin.abortTransaction("joined");
                    }
                    coordinated.commitTransaction();
                }
                patiently().until(() -> admin.listTransactions().isEmpty());
                assertThatThrownBy(() -> admin.removeShard("s2")).hasMessageContaining("'readers'");
                kafka.deleteConsumerGroups(List.of("readers")).all().get();
                patiently().until(() -> admin.listGroups().isEmpty());
            }
            assertThat(admin.listShards().getLast().slots()).isEqualTo(2);

            cluster.stopBroker("s2-a");
            patiently().untilAsserted(() -> admin.removeShard("s2"));

            try (AdminClient kafka = AdminClient.create(Map.of("bootstrap.servers", bootstrap()));
                    KafkaProducer<String, String> again = sending("coordinated", "kept")) {
                again.commitTransaction();
                kafka.alterConsumerGroupOffsets("readers", OFFSETS).all().get();
            }
            assertThat(admin.listShards()).containsExactly(new ShardInfo("s1", ShardInfo.State.OPEN, 1, 1, 3));
        }
    }

    @Test
    void aShardThatStayedSilentWhenZooKeeperRestartedGoesOnceItsBrokersAreForgotten() {
        try (ProcessCluster servers =
                ProcessCluster.builder().shards(2).replicas(1).start()) {
            Admin operator = servers.client().admin();
            Node gone = servers.master("s2");
            gone.terminate();
            servers.nameservers().getFirst().kill();
            servers.zookeepers().getFirst().restart();
            servers.nameservers().getFirst().start();
            // This waits until the nameserver has given up on the silent shard.
            patiently().untilAsserted(() -> operator.createTopic("fresh", 1, Retention.DEFAULT, List.of("s1")));

            patiently().untilAsserted(() -> operator.forgetBroker("s2", gone.name()));
            patiently().untilAsserted(() -> operator.removeShard("s2"));

            assertThat(operator.listShards()).extracting(ShardInfo::name).containsExactly("s1");
        }
    }

    /** It has one message in an open transaction. */
    private KafkaProducer<String, String> sending(String id, String topic) throws Exception {
        KafkaProducer<String, String> producer = new KafkaProducer<>(
                Map.of("bootstrap.servers", bootstrap(), "transactional.id", id, "transaction.timeout.ms", 600_000),
                new StringSerializer(),
                new StringSerializer());
        producer.initTransactions();
        producer.beginTransaction();
        producer.send(new ProducerRecord<>(topic, "hello")).get();
        return producer;
    }

    private String bootstrap() {
        return cluster.kafkaAddresses().getFirst().toString();
    }

    private static ConditionFactory patiently() {
        return await().atMost(ProcessCluster.PATIENCE).ignoreExceptionsInstanceOf(KeelException.class);
    }
}
