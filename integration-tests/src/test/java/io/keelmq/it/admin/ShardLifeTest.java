package io.keelmq.it.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.Admin;
import io.keelmq.client.Consumer;
import io.keelmq.client.DeadLetterException;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Retention;
import io.keelmq.client.ShardInfo;
import io.keelmq.client.ShardInfo.State;
import io.keelmq.client.Start;
import io.keelmq.client.TopicInfo;
import io.keelmq.it.cli.Shell;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.AdminClient;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A shard comes by mistake, goes, and comes again for good, beside a pair that has been there all along. */
@Tag("slow")
class ShardLifeTest {
    private ProcessCluster cluster;
    private Admin admin;
    private Shell keelmq;

    @Test
    void aShardTakesQueuesOnlyWhenItShouldAndLeavesOnlyWhenEmpty() throws Exception {
        try (ProcessCluster started =
                ProcessCluster.builder().replicas(2).kafka().start()) {
            cluster = started;
            admin = cluster.client().admin();
            keelmq = new Shell(cluster.nameserverAddresses());
            Node stray = cluster.addBroker("s2", "stray").start();
            cluster.awaitInSync();

            aLoneBrokerGetsNeitherQueuesNorSlots();
            aTopicKeepsToItsChosenShardAndDeadLettersFollowIt();
            aCordonHolds();
            onlyAnEmptyShardIsRemoved(stray);
            theNameCanBeUsedAgain(stray);
        }
    }

    private void aLoneBrokerGetsNeitherQueuesNorSlots() throws Exception {
        assertThat(shardsOf(admin.createTopic("orders", 4))).containsExactly("s1");
        try (AdminClient kafka = AdminClient.create(Map.of("bootstrap.servers", cluster.kafkaAddresses()))) {
            for (int group = 0; group < 12; group++) {
                kafka.listConsumerGroupOffsets("group-" + group)
                        .partitionsToOffsetAndMetadata()
                        .get();
            }
        }
        assertThat(admin.listShards().getLast()).isEqualTo(new ShardInfo("s2", State.NEW, 1, 0, 0));
        assertThat(keelmq.run("shard list").out()).containsPattern("s2 +new +1 +0 +0");
    }

    private void aTopicKeepsToItsChosenShardAndDeadLettersFollowIt() {
        keelmq.run("topic create scratch --queues 8 --shard s2").succeeded();
        assertThat(shardsOf(admin.expandTopic("scratch", 10))).containsExactly("s2");
        assertThat(shardsOf(admin.expandTopic("orders", 6))).containsExactly("s1");
        assertThat(keelmq.run("topic create lost --queues 1 --shard s3").err()).contains("no shard 's3'");

        send("scratch");
        try (Consumer _ = cluster.client()
                .consumer("picky")
                .subscribe("scratch")
                .startFrom(Start.earliest())
                .start(_ -> {
                    throw new DeadLetterException("no");
                })) {
            patiently().until(() -> !admin.deadLetters("picky", 1).isEmpty());
        }
        assertThat(shardsOf(admin.describeTopic("dlq.picky"))).containsExactly("s2");
    }

    private void aCordonHolds() {
        keelmq.run("shard cordon s1").succeeded();
        assertThatThrownBy(() -> admin.createTopic("nowhere", 1)).hasMessageContaining("uncordon");
        assertThatThrownBy(() -> admin.createTopic("nowhere", 1, Retention.DEFAULT, List.of("s1")))
                .hasMessageContaining("is cordoned");
        keelmq.run("shard uncordon s2").succeeded();
        assertThat(shardsOf(admin.createTopic("elsewhere", 4))).containsExactly("s2");
        send("orders");
    }

    private void onlyAnEmptyShardIsRemoved(Node stray) {
        assertThatThrownBy(() -> admin.removeShard("s1")).hasMessageContainingAll("6 queue(s) of 'orders'");
        assertThat(keelmq.run("shard remove s2 --yes").err()).contains("15 queue(s)", "'scratch'", "stray");
        List.of("scratch", "elsewhere", "dlq.picky").forEach(admin::deleteTopic);
        stray.terminate();
        patiently().untilAsserted(() -> admin.removeShard("s2"));
        assertThatThrownBy(() -> admin.removeShard("s2")).isInstanceOf(InvalidRequestException.class);
        // It asks every shard that the client knows, and would fail on one that has no master.
        admin.deleteGroupTopic("picky", "scratch");

        cluster.nameservers().getFirst().terminate();
        cluster.nameservers().getFirst().start();
        assertThat(admin.listShards())
                .singleElement()
                .extracting(ShardInfo::state)
                .isEqualTo(State.CORDONED);
        admin.uncordonShard("s1");
    }

    private void theNameCanBeUsedAgain(Node stray) {
        stray.wipe().start();
        cluster.awaitInSync();
        assertThat(admin.listShards().getLast().state()).isEqualTo(State.NEW);
        assertThat(cluster.status("s2").epoch()).isGreaterThan(1);

        cluster.addBroker("s2", "second").start();
        cluster.awaitInSync();
        patiently().until(() -> cluster.status("s1").master() != null);
        assertThat(shardsOf(admin.createTopic("spread", 2))).containsExactly("s1", "s2");
        send("spread");
    }

    /** One message to each queue. */
    private void send(String topic) {
        try (Producer producer = cluster.client().producer().build()) {
            for (int queue = admin.describeTopic(topic).queues() - 1; queue >= 0; queue--) {
                var _ = producer.send(
                        Message.to(topic).queue(queue).body("hello").build());
            }
        }
    }

    private static List<String> shardsOf(TopicInfo topic) {
        return topic.placements().stream()
                .map(TopicInfo.Placement::shard)
                .distinct()
                .toList();
    }

    private static ConditionFactory patiently() {
        return await().atMost(ProcessCluster.PATIENCE).ignoreExceptionsInstanceOf(KeelException.class);
    }
}
