package io.keelmq.it.consume;

import static io.keelmq.it.consume.Orders.MOMENT;
import static io.keelmq.it.consume.Orders.eventually;
import static io.keelmq.it.consume.Orders.poll;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.Admin;
import io.keelmq.client.Consumer;
import io.keelmq.client.Gap;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.SharedCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A polling member's offsets do not carry over to messages that have taken the place of those it read. */
class PollingCommitTest {
    @RegisterExtension
    static final SharedCluster CLUSTER =
            new SharedCluster(plan -> plan.shards(1).replicas(1));

    private final KeelClient keel = CLUSTER.client();
    private final Admin admin = keel.admin();

    @Test
    void anOffsetInADeletedTopicIsNotCommittedToItsNamesake() {
        Orders orders = new Orders(keel, "reborn", 1).send(5);
        try (PollingConsumer consumer =
                member(orders).subscribePrefix(orders.topic).startPolling()) {
            poll(consumer, 5);
            admin.deleteTopic(orders.topic);
            new Orders(keel, orders.topic, 1).send(3);
            eventually().until(() -> queues(orders).stream().anyMatch(queue -> queue.owner() != null));

            consumer.commit(Map.of(orders.queue(0), 5L));

            assertThat(poll(consumer, 3)).hasSize(3);
        }
        assertThat(queues(orders)).extracting(GroupStatus.Queue::offset).containsExactly(0L);
    }

    @Test
    void afterATruncationNothingIsCommittedForTheCaller() {
        Orders orders = new Orders(keel, 1);
        List<Gap> gaps = new ArrayList<>();
        try (PollingConsumer consumer = member(orders)
                        .subscribe(orders.topic)
                        .tags("wanted")
                        .onGap(gaps::add)
                        .startPolling();
                Producer producer = keel.producer().build()) {
            eventually()
                    .pollInSameThread()
                    .until(() -> consumer.poll(MOMENT).isEmpty()
                            && !consumer.assignment().isEmpty());
            consumer.commit(Map.of(orders.queue(0), 2L));
            consumer.seek(orders.queue(0), 2);
            eventually().pollInSameThread().until(() -> consumer.poll(MOMENT).isEmpty() && !gaps.isEmpty());

            producer.send(Message.to(orders.topic).tag("wanted").build()).join();
            orders.send(3);
            poll(consumer, 1);
            eventually()
                    .pollInSameThread()
                    .until(() -> consumer.poll(MOMENT).isEmpty() && consumer.position(orders.queue(0)) == 4);
        }
        assertThat(queues(orders)).extracting(GroupStatus.Queue::offset).containsExactly(0L);
    }

    private Consumer.Builder member(Orders orders) {
        return keel.consumer(orders.topic).startFrom(Start.earliest());
    }

    private List<GroupStatus.Queue> queues(Orders orders) {
        return admin.describeGroup(orders.topic).queues();
    }
}
