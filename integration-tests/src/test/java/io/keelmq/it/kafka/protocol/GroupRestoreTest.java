package io.keelmq.it.kafka.protocol;

import static io.keelmq.it.kafka.protocol.Clients.patiently;
import static io.keelmq.it.kafka.protocol.Clients.poll;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeelException;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.Sabotage;
import io.keelmq.it.kafka.RawKafka;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A group of Kafka's clients keeps its offsets when the nameserver is away, or has forgotten the group. */
@Tag("slow")
class GroupRestoreTest {
    @Test
    void aGroupThatZooKeepersBackupLacksGoesOnThoughItsCoordinatorIsLate() throws Exception {
        try (ProcessCluster cluster =
                ProcessCluster.builder().shards(2).replicas(1).kafka().start()) {
            Clients kafka = new Clients(cluster.kafkaAddresses(), Map.of());
            Node zookeeper = cluster.zookeepers().getFirst();
            Node nameserver = cluster.nameservers().getFirst();
            zookeeper.terminate();
            Sabotage.backUp(zookeeper);
            zookeeper.start();
            cluster.awaitInSync();
            cluster.client().admin().createTopic("orders", 2);
            kafka.send("orders", "a", "b");
            try (var member = kafka.consumer("billing", "orders")) {
                poll(member, 2);
                nameserver.kill();
                kafka.send("orders", "c", "d");
                poll(member, 2);
                member.commitSync();
            }
            kafka.send("orders", "e", "f");

            Node coordinator = cluster.brokers().stream()
                    .filter(broker -> broker.metrics().sum("keelmq_kafka_groups") > 0)
                    .findFirst()
                    .orElseThrow();
            Node other = cluster.brokers().get(1 - cluster.brokers().indexOf(coordinator));
            coordinator.terminate();

            Sabotage.restore(zookeeper, zookeeper);
            zookeeper.start();
            nameserver.start();
            // This waits until the nameserver has given up on the silent shard.
            patiently()
                    .ignoreExceptionsInstanceOf(KeelException.class)
                    .until(() -> cluster.client().admin().createTopic("fresh", 1) != null);
            try (RawKafka raw = new RawKafka(other.kafkaAddress())) {
                assertThat(raw.<FindCoordinatorResponseData>call(new FindCoordinatorRequestData().setKey("billing"), 3)
                                .errorCode())
                        .isEqualTo(Errors.COORDINATOR_NOT_AVAILABLE.code());
            }
            coordinator.start();

            patiently()
                    .ignoreExceptionsInstanceOf(KeelException.class)
                    .untilAsserted(() -> assertThat(cluster.client()
                                    .admin()
                                    .describeGroup("billing")
                                    .queues())
                            .extracting(GroupStatus.Queue::offset)
                            .containsExactly(2L, 2L));
            try (var member = kafka.consumer("billing", "orders")) {
                assertThat(poll(member, 2)).containsExactlyInAnyOrder("e", "f");
            }

            // Now that every shard has told what it knew, one that is down holds up no new group.
            other.terminate();
            try (RawKafka raw = new RawKafka(coordinator.kafkaAddress())) {
                AtomicInteger groups = new AtomicInteger();
                patiently()
                        .until(() -> cluster.client().admin().clusterStatus().shards().stream()
                                .anyMatch(shard -> shard.master() == null));
                patiently()
                        .until(() -> raw.<FindCoordinatorResponseData>call(
                                                new FindCoordinatorRequestData()
                                                        .setKey("new-" + groups.incrementAndGet()),
                                                3)
                                        .errorCode()
                                == 0);
                assertThat(groups).hasValueLessThan(50);
            }
        }
    }
}
