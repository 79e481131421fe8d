package io.keelmq.it.kafka.protocol;

import static io.keelmq.it.kafka.protocol.Clients.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.Admin;
import io.keelmq.client.Retention;
import io.keelmq.it.cluster.SharedCluster;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.AdminClient;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A topic's settings by Kafka's names are its retention, and delete no more than they say. */
class TopicSettingsTest {
    @RegisterExtension
    static final SharedCluster CLUSTER =
            new SharedCluster(shape -> shape.shards(1).replicas(1).set("kafka-listen", Clients.ANY_PORT));

    private final Admin admin = CLUSTER.client().admin();
    private final Clients kafka = Clients.of(CLUSTER.servers());
    private final AdminClient tools = kafka.admin();

    @AfterEach
    void close() {
        tools.close();
    }

    @Test
    void anAgeDropsUnreadMessagesOnlyIfKafkasClientSetIt() throws Exception {
        Retention week = Retention.of(Duration.ofDays(7));
        admin.createTopic("aged", 1, week);
        assertThat(setting("aged", "retention.ms")).isEqualTo("604800000");

        set("aged", "segment.ms", "1000");
        set("aged", "cleanup.policy", "delete");
        set("aged", "retention.bytes", "-1");
        assertThat(retention("aged")).isEqualTo(week);

        set("aged", "retention.ms", "3600000");
        assertThat(retention("aged"))
                .isEqualTo(Retention.of(Duration.ofHours(1)).withDropUnread());

        admin.setRetention("aged", Retention.forever());
        assertThat(List.of(setting("aged", "retention.ms"), setting("aged", "segment.ms")))
                .containsExactly("-1", "1000");
    }

    @Test
    void aCompactedTopicIgnoresAnAgeUnlessItDeletesToo() throws Exception {
        tools.createTopics(List.of(new NewTopic("table", 1, (short) 3)
                        .configs(Map.of("cleanup.policy", "compact", "retention.ms", "1000"))))
                .all()
                .get();
        assertThat(retention("table")).isEqualTo(Retention.DEFAULT.withCompaction());

        set("table", "cleanup.policy", "compact,delete");
        assertThat(retention("table"))
                .isEqualTo(Retention.of(Duration.ofSeconds(1)).withDropUnread().withCompaction());
    }

    @Test
    void aSizeIsEachPartitionsOwn() throws Exception {
        tools.createTopics(List.of(new NewTopic("sized", 2, (short) 1).configs(Map.of("retention.bytes", "100000"))))
                .all()
                .get();
        try (var producer = kafka.producer()) {
            producer.send(new ProducerRecord<>("sized", 1, null, "old and small"))
                    .get();
            for (int i = 0; i < 50; i++) {
                producer.send(new ProducerRecord<>("sized", 0, null, "x".repeat(10_000)))
                        .get();
            }
        }
        patiently()
                .untilAsserted(() ->
                        assertThat(admin.offsets("sized").getFirst().earliest()).isBetween(39L, 40L));
        assertThat(admin.offsets("sized").getLast().earliest()).isZero();

        admin.setRetention("sized", Retention.forever().withMaxBytes(200_000));
        tools.createPartitions(Map.of("sized", NewPartitions.increaseTo(4)))
                .all()
                .get();
        assertThat(retention("sized").maxBytes()).isEqualTo(400_000);
    }

    private Retention retention(String topic) {
        return admin.listTopics(topic).getFirst().retention();
    }

    private void set(String topic, String key, String value) throws Exception {
        tools.incrementalAlterConfigs(Map.of(
                        new ConfigResource(ConfigResource.Type.TOPIC, topic),
                        List.of(new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET))))
                .all()
                .get();
    }

    private String setting(String topic, String key) throws Exception {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        return tools.describeConfigs(List.of(resource))
                .all()
                .get()
                .get(resource)
                .get(key)
                .value();
    }
}
