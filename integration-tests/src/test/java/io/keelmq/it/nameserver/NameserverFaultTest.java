package io.keelmq.it.nameserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Faults of ZooKeeper and the nameservers, under a producer and a group of two that should notice none of them. */
class NameserverFaultTest {
    private static final int QUEUES = 8;

    @Test
    @Tag("slow")
    void aPausedNameserverIsReplacedAndReturnsAsAStandby() {
        try (ProcessCluster cluster = ProcessCluster.builder()
                        .nameservers(2)
                        .replicas(1)
                        .setOnNameservers("zookeeper.session-timeout", "4s")
                        .start();
                Traffic traffic = new Traffic(cluster)) {
            Node paused = cluster.activeNameserver();
            Node other = cluster.nameservers().get(1 - cluster.nameservers().indexOf(paused));

            paused.freeze();
            traffic.flow();
            patiently().until(() -> isActive(other));
            patiently().until(() -> cluster.activeNameserver().equals(other));
            cluster.client().admin().createTopic("meanwhile", 1);
            traffic.awaitBothReported();
            paused.thaw();
            patiently().until(() -> !isActive(paused));
            traffic.flow();
            other.terminate();
            patiently().until(() -> cluster.activeNameserver().equals(paused));

            assertThat(cluster.client().admin().describeTopic("meanwhile").queues())
                    .isEqualTo(1);
            traffic.assertUndisturbed();
        }
    }

    @Test
    @Tag("slow")
    void healthyShardsServeWhileZooKeeperAndEveryNameserverAreDown() {
        try (ProcessCluster cluster = ProcessCluster.builder().start();
                Traffic traffic = new Traffic(cluster)) {
            Node zookeeper = cluster.zookeepers().getFirst();
            Node nameserver = cluster.nameservers().getFirst();

            zookeeper.kill();
            patiently().until(() -> !isActive(nameserver));
            traffic.flow();
            nameserver.kill();
            // Longer than any heartbeat timeout.
            for (long end = System.nanoTime() + Duration.ofSeconds(4).toNanos(); System.nanoTime() < end; ) {
                traffic.flow();
            }
            zookeeper.start();
            nameserver.start();
            cluster.awaitInSync();

            traffic.assertUndisturbed();
        }
    }

    @Test
    @Tag("slow")
    void anEnsembleOfThreeSurvivesTheLossOfEachMemberAndOfTheActiveNameserver() {
        try (ProcessCluster cluster = ProcessCluster.builder()
                        .zookeepers(3)
                        .nameservers(2)
                        .replicas(1)
                        .start();
                Traffic traffic = new Traffic(cluster)) {
            for (Node zookeeper : cluster.zookeepers()) {
                cluster.awaitWholeEnsemble();
                zookeeper.kill();
                cluster.client().admin().createTopic("without-" + zookeeper.name(), 1);
                traffic.flow();
                zookeeper.start();
            }
            Node active = cluster.activeNameserver();
            active.kill();
            patiently().until(() -> !cluster.activeNameserver().equals(active));

            assertThat(cluster.client().admin().listTopics("without-")).hasSize(3);
            traffic.assertUndisturbed();
        }
    }

    private static boolean isActive(Node nameserver) {
        return nameserver.metrics().sum("keelmq_nameserver_active") == 1;
    }

    private static ConditionFactory patiently() {
        return await().atMost(ProcessCluster.PATIENCE).ignoreExceptionsInstanceOf(KeelException.class);
    }

    private static final class Traffic implements AutoCloseable {
        private final ProcessCluster cluster;
        private final Producer producer;
        private final List<CountingMember> members;
        private final List<String> sent = new ArrayList<>();
        private final List<String> received = new CopyOnWriteArrayList<>();
        private final int epoch;

        Traffic(ProcessCluster cluster) {
            this.cluster = cluster;
            cluster.client().admin().createTopic("orders", QUEUES);
            producer = cluster.client().producer().build();
            members = List.of(join(), join());
            patiently().until(() -> members.stream().allMatch(member -> member.queueCount() == QUEUES / 2));
            flow();
            members.forEach(CountingMember::takeGivenUp);
            epoch = cluster.status("s1").epoch();
        }

        private CountingMember join() {
            return new CountingMember(
                    cluster.client().consumer("billing").subscribe("orders").startFrom(Start.earliest()),
                    message -> received.add(new String(message.body(), StandardCharsets.UTF_8)));
        }

        /** Sends a message to every queue, and waits until the group has them. */
        void flow() {
            for (int queue = 0; queue < QUEUES; queue++) {
                sent.add("order " + sent.size());
                producer.send(Message.to("orders")
                                .queue(queue)
                                .body(sent.getLast())
                                .build())
                        .join();
            }
            patiently().until(() -> received.size() >= sent.size());
        }

        void awaitBothReported() {
            patiently()
                    .untilAsserted(() -> assertThat(cluster.client()
                                    .admin()
                                    .describeGroup("billing")
                                    .members())
                            .extracting(GroupStatus.Member::queues)
                            .containsExactly(QUEUES / 2, QUEUES / 2));
        }

        /** Nothing was lost, repeated, revoked or elected, and the group can still rebalance. */
        void assertUndisturbed() {
            awaitBothReported();
            flow();
            assertThat(members).flatMap(CountingMember::takeGivenUp).isEmpty();
            members.getFirst().close();
            patiently().until(() -> members.getLast().queueCount() == QUEUES);
            flow();
            assertThat(received).containsExactlyInAnyOrderElementsOf(sent);
            assertThat(cluster.status("s1").epoch()).isEqualTo(epoch);
        }

        @Override
        public void close() {
            members.forEach(CountingMember::close);
            producer.close();
        }
    }
}
