package io.keelmq.it.kafka.protocol;

import static io.keelmq.it.kafka.protocol.Clients.patiently;
import static io.keelmq.it.kafka.protocol.Clients.poll;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.Admin;
import io.keelmq.client.BrokerStats;
import io.keelmq.client.GroupActiveException;
import io.keelmq.client.GroupInfo;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeyMatch;
import io.keelmq.client.Message;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Retention;
import io.keelmq.client.Start;
import io.keelmq.it.cli.Shell;
import io.keelmq.it.cluster.SharedCluster;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.AdminClient;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.InconsistentGroupProtocolException;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Kafka's groups as one of KeelMQ's, on two shards whose own retention is two seconds. */
class GroupTest {
    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster(shape -> shape.set("kafka-listen", Clients.ANY_PORT)
            .set("store.segment-size", "1MiB")
            .set("store.retention-age", "2s"));

    private final Admin admin = CLUSTER.client().admin();
    private final Clients kafka = Clients.of(CLUSTER.servers());
    private String name;

    /** The topic and the group are named after the test. */
    @BeforeEach
    void createTopic(TestInfo test) throws IOException {
        CLUSTER.servers().awaitInSync();
        name = test.getTestMethod().orElseThrow().getName();
        admin.createTopic(name, 2, Retention.forever());
    }

    @Test
    void aStoppedGroupChangesSdkAndGoesOnFromItsOffsets() throws Exception {
        kafka.send(name, "a", "b");
        assertThat(readByKafka(2)).containsExactlyInAnyOrder("a", "b");
        kafka.send(name, "c", "d");
        assertThat(readBySdk(2)).containsExactlyInAnyOrder("c", "d");
        kafka.send(name, "e", "f");
        try (AdminClient tools = kafka.admin()) {
            assertThat(tools.listConsumerGroupOffsets(name)
                            .partitionsToOffsetAndMetadata()
                            .get()
                            .values())
                    .extracting(OffsetAndMetadata::offset)
                    .containsExactly(2L, 2L);
        }
        assertThat(readByKafka(2)).containsExactlyInAnyOrder("e", "f");
    }

    @Test
    void aGroupWithMembersHasOneKind() throws Exception {
        kafka.send(name, "a");
        try (var member = kafka.consumer(name, name)) {
            poll(member, 1);
            assertThatThrownBy(() -> readBySdk(1))
                    .isInstanceOf(GroupActiveException.class)
                    .hasMessageContaining("Kafka's clients");
            assertThatThrownBy(() -> admin.resetGroup(name, null, Start.latest()))
                    .isInstanceOf(GroupActiveException.class);
        }
        try (PollingConsumer _ = CLUSTER.client().consumer(name).subscribe(name).startPolling();
                var intruder = kafka.consumer(name, name)) {
            assertThatThrownBy(() -> poll(intruder, 1)).isInstanceOf(InconsistentGroupProtocolException.class);
        }
    }

    @Test
    @Tag("slow")
    void aStaticMemberThatRestartsKeepsItsPartitionsAndItsGeneration() throws Exception {
        Clients fixed = kafka.with("group.instance.id", "till-1");
        kafka.send(name, "a");
        int generation;
        try (var member = fixed.consumer(name, name)) {
            poll(member, 1);
            member.commitSync();
            generation = member.groupMetadata().generationId();
        }
        kafka.send(name, "b");
        try (var member = fixed.consumer(name, name);
                var usurper = fixed.consumer(name, name)) {
            assertThat(poll(member, 1)).containsExactly("b");
            assertThat(member.groupMetadata().generationId()).isEqualTo(generation);

            assertThat(poll(usurper, 1)).containsExactly("b");
            assertThatThrownBy(() -> poll(member, 1)).isInstanceOf(FencedInstanceIdException.class);
        }
    }

    @Test
    @Tag("slow")
    void theNativeToolsShowAndResetAGroupOfAnyName() throws Exception {
        String group = "billing/été: " + name;
        kafka.send(name, "a", "b", "c");
        try (var member = kafka.with("client.id", "till").consumer(group, name)) {
            poll(member, 3);
            member.commitSync(Map.of(
                    new TopicPartition(name, 0),
                    new OffsetAndMetadata(1),
                    new TopicPartition(name, 1),
                    new OffsetAndMetadata(1)));
            patiently().untilAsserted(() -> {
                GroupStatus status = admin.describeGroup(group);
                assertThat(status.members())
                        .extracting(GroupStatus.Member::label, GroupStatus.Member::queues)
                        .containsExactly(Tuple.tuple("till/127.0.0.1", 2));
                assertThat(status.queues())
                        .extracting(GroupStatus.Queue::lagMessages, GroupStatus.Queue::owner)
                        .containsExactly(
                                Tuple.tuple(1L, member.groupMetadata().memberId()),
                                Tuple.tuple(0L, member.groupMetadata().memberId()));
            });
            Shell shell = new Shell(CLUSTER.nameserverAddress());
            patiently()
                    .untilAsserted(() -> assertThat(shell.run("top --interval 100ms")
                                    .succeeded()
                                    .out())
                            .containsPattern("billing/été: .* 1 +1 "));
        }
        admin.resetGroup(group, null, Start.earliest());
        try (var member = kafka.consumer(group, name)) {
            assertThat(poll(member, 3)).containsExactlyInAnyOrder("a", "b", "c");
        }
        admin.deleteGroup(group);
        assertThat(admin.listGroups()).extracting(GroupInfo::name).doesNotContain(group);
    }

    @Test
    @Tag("slow")
    void withoutAnOffsetAGroupLagsOnlyByWhatCameAfterItSubscribed() throws Exception {
        byte[] key = {17};
        kafka.send(name, "a", "b");
        try (Producer producer = CLUSTER.client().producer().build()) {
            producer.send(Message.to(name).key(key).body("c").build()).join();
        }
        try (var member = kafka.consumer(name, name)) {
            poll(member, 3);
            awaitLag(0, 0);
            assertThat(admin.findByKey(name, key, Instant.EPOCH, Instant.MAX, 1)
                            .getFirst()
                            .groups())
                    .extracting(KeyMatch.Outcome::state)
                    .containsExactly(KeyMatch.State.WAITING);

            kafka.send(name, "e", "f", "g");
            awaitLag(2, 1);

            member.commitSync(Map.of(new TopicPartition(name, 1), new OffsetAndMetadata(0)));
            awaitLag(2, admin.offsets(name).get(1).end());
        }
    }

    @Test
    void aNewCoordinatorKeepsTheMembersAndTheirOffsets() throws Exception {
        kafka.send(name, "a", "b");
        try (var member = kafka.consumer(name, name)) {
            poll(member, 2);
            member.commitSync();
            int generation = member.groupMetadata().generationId();

            admin.handOver("s1", null);
            admin.handOver("s2", null);

            assertThat(member.committed(member.assignment()).values())
                    .extracting(OffsetAndMetadata::offset)
                    .containsExactly(1L, 1L);
            kafka.send(name, "c", "d");
            assertThat(poll(member, 2)).containsExactlyInAnyOrder("c", "d");
            member.commitSync();
            assertThat(member.groupMetadata().generationId()).isEqualTo(generation);
        }
        patiently()
                .untilAsserted(() -> assertThat(admin.describeGroup(name).queues())
                        .extracting(GroupStatus.Queue::offset)
                        .containsExactly(2L, 2L));
    }

    @Test
    @Tag("slow")
    void aStoppedGroupHoldsWhatItHasNotRead() throws Exception {
        kafka.send(name, "a", "b");
        readByKafka(2);
        kafka.send(name, "c", "d");

        admin.setRetention(name, Retention.DEFAULT);

        patiently()
                .untilAsserted(() -> assertThat(admin.describeGroup(name).queues())
                        .extracting(GroupStatus.Queue::heldMessages)
                        .containsExactly(1L, 1L));
        assertThat(readByKafka(2)).containsExactlyInAnyOrder("c", "d");
        patiently()
                .untilAsserted(() -> assertThat(admin.offsets(name))
                        .extracting(QueueOffsets::earliest)
                        .containsExactly(2L, 2L));
    }

    @Test
    @Tag("slow")
    void aStoppedGroupKeepsATopicUntilItsOffsetsThereAreDeleted() throws Exception {
        String quiet = name + "-quiet";
        admin.createTopic(quiet, 2);
        kafka.send(name, "a");
        Map<TopicPartition, OffsetAndMetadata> offset = Map.of(new TopicPartition(name, 0), new OffsetAndMetadata(0));
        // From the second round on, the group takes up a topic that it has dropped.
        for (int partition : List.of(0, 1, 0)) {
            try (var member = kafka.consumer(name, name, quiet)) {
                poll(member, 1);
                member.commitSync(offset);
                patiently()
                        .until(() -> admin.describeGroup(name).group().topics().contains(quiet));
            }
            patiently().until(() -> admin.describeGroup(name).members().isEmpty());
            assertThat(admin.describeGroup(name).group().topics()).containsExactlyInAnyOrder(name, quiet);

            try (AdminClient tools = kafka.admin()) {
                tools.deleteConsumerGroupOffsets(name, Set.of(new TopicPartition(quiet, partition)))
                        .all()
                        .get();
            }
            patiently()
                    .untilAsserted(
                            () -> assertThat(admin.describeGroup(name).group().topics())
                                    .containsExactly(name));
        }
    }

    @Test
    void aDeletedOffsetDoesNotComeBackFromTheQueuesMaster() throws Exception {
        kafka.send(name, "a", "b");
        readByKafka(2);
        patiently()
                .untilAsserted(() -> assertThat(admin.describeGroup(name).queues())
                        .extracting(GroupStatus.Queue::offset)
                        .containsExactly(1L, 1L));
        try (AdminClient tools = kafka.admin()) {
            tools.deleteConsumerGroupOffsets(name, Set.of(new TopicPartition(name, 1)))
                    .all()
                    .get();
        }
        assertThat(readBySdk(1)).containsExactly("b");
    }

    @Test
    @Tag("slow")
    void aGroupThatNeverCommitsGoesWithItsLastMember() throws Exception {
        kafka.send(name, "a");
        try (var member = kafka.consumer(name, name)) {
            poll(member, 1);
            assertThat(admin.listGroups()).extracting(GroupInfo::name).contains(name);
        }
        patiently()
                .untilAsserted(() -> assertThat(admin.listGroups())
                        .extracting(GroupInfo::name)
                        .doesNotContain(name));
    }

    /** Of the two queues, as the group's description tells it, and as the masters measure it for their metrics. */
    private void awaitLag(long first, long second) {
        patiently().untilAsserted(() -> {
            assertThat(admin.describeGroup(name).queues())
                    .extracting(GroupStatus.Queue::lagMessages)
                    .containsExactly(first, second);
            assertThat(admin.clusterStatus().shards())
                    .flatMap(shard ->
                            admin.brokerStats(shard.name(), shard.master()).groups())
                    .filteredOn(lag -> lag.group().equals(name))
                    .extracting(BrokerStats.GroupLag::lagMessages)
                    .containsExactlyInAnyOrder(first, second);
        });
    }

    private List<String> readByKafka(int count) {
        try (var member = kafka.consumer(name, name)) {
            List<String> values = poll(member, count);
            member.commitSync();
            return values;
        }
    }

    private List<String> readBySdk(int count) {
        List<String> bodies = new ArrayList<>();
        try (PollingConsumer member = CLUSTER.client()
                .consumer(name)
                .subscribe(name)
                .startFrom(Start.earliest())
                .startPolling()) {
            patiently().until(() -> {
                member.poll(Duration.ofMillis(50)).forEach(message -> bodies.add(message.bodyText()));
                return bodies.size() >= count;
            });
            member.commit();
        }
        return bodies;
    }
}
