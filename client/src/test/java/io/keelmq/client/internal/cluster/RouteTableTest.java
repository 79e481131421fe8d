package io.keelmq.client.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.InvalidRequestException;
import io.keelmq.proto.base.CatalogPage;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.control.RouteUpdate;
import io.keelmq.proto.control.ShardRoute;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RouteTableTest implements RouteTable.Listener {
    private final RouteTable table = new RouteTable();
    private final List<String> events = new ArrayList<>();

    @BeforeEach
    void listen() {
        table.addListener(this);
    }

    @Override
    public void shardChanged(ShardRoute shard) {
        events.add("master " + shard.getMaster());
    }

    @Override
    public void topicChanged(TopicRoute topic) {
        events.add("topic " + topic.id() + " has " + topic.queues());
    }

    @Override
    public void topicDeleted(TopicRoute topic) {
        events.add("topic " + topic.id() + " deleted");
    }

    @Test
    void anOlderEpochOrARepeatChangesNothing() {
        pushShard(2, "b");
        pushShard(2, "b");
        pushShard(1, "a");

        assertThat(events).containsExactly("master b");
        assertThat(table.master("s").getName()).isEqualTo("b");
    }

    @Test
    void aTopicRecreatedUnseenIsADeletionAndThenANewTopic() {
        pushTopic(1, 2);
        pushTopic(1, 3);
        pushTopic(1, 2);
        pushTopic(5, 1);
        table.apply(RouteUpdate.newBuilder()
                .setCatalog(CatalogPage.newBuilder().addDeletedTopicIds(1))
                .build());

        assertThat(events).containsExactly("topic 1 has 4", "topic 1 has 6", "topic 1 deleted", "topic 5 has 2");
        assertThat(table.topic("orders").id()).isEqualTo(5);
        assertThat(table.topic(1)).isNull();
    }

    @Test
    void everyQueueFindsItsShard() {
        pushTopic(1, 3);
        TopicRoute topic = table.topic("orders");

        assertThat(IntStream.range(0, 6).mapToObj(topic::shardOf)).containsExactly("s0", "s0", "s1", "s1", "s2", "s2");
        assertThat(table.catalogVersion()).isEqualTo(12);
        assertThatThrownBy(() -> topic.shardOf(6))
                .isInstanceOf(InvalidRequestException.class)
                .hasMessageContaining("from 0 to 5");
    }

    private void pushShard(int epoch, String master) {
        table.apply(RouteUpdate.newBuilder()
                .addShards(ShardRoute.newBuilder()
                        .setName("s")
                        .setEpoch(epoch)
                        .setMaster(master)
                        .addBrokers(BrokerRoute.newBuilder().setName("a"))
                        .addBrokers(BrokerRoute.newBuilder().setName("b")))
                .build());
    }

    private void pushTopic(int id, int pairsOfQueues) {
        Topic.Builder topic = Topic.newBuilder().setId(id).setName("orders").setQueues(2 * pairsOfQueues);
        for (int i = 0; i < pairsOfQueues; i++) {
            topic.addPlacements(Placement.newBuilder()
                    .setFirstQueue(2 * i)
                    .setCount(2)
                    .setShard("s" + i)
                    .setSinceVersion(10L + i));
        }
        table.apply(RouteUpdate.newBuilder()
                .setCatalog(CatalogPage.newBuilder().addTopics(topic))
                .build());
    }
}
