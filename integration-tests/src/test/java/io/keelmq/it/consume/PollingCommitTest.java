package io.keelmq.it.consume;

import static io.keelmq.it.consume.Orders.MOMENT;
import static io.keelmq.it.consume.Orders.eventually;
import static io.keelmq.it.consume.Orders.poll;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.Admin;
import io.keelmq.client.Consumer;
import io.keelmq.client.Gap;
import io.keelmq.client.GapException;
import io.keelmq.client.GapPolicy;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.RebalanceListener;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.Transaction;
import io.keelmq.client.TransactionAbortedException;
import io.keelmq.it.cluster.SharedCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A polling member commits nothing that its caller has not handled, whatever becomes of the queue meanwhile. */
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
    void aSeekCountsInAQueueThatIsBeingRevoked() {
        Orders orders = new Orders(keel, 1).send(5);
        AtomicReference<PollingConsumer> self = new AtomicReference<>();
        RebalanceListener goingBack = new RebalanceListener() {
            @Override
            public void onRevoked(Set<TopicQueue> queues) {
                self.get().seek(orders.queue(0), 2);
                self.get().commit();
            }
        };
        try (PollingConsumer consumer = member(orders).subscribe(orders.topic).startPolling(goingBack)) {
            self.set(consumer);
            poll(consumer, 5);
        }
        assertThat(queues(orders)).extracting(GroupStatus.Queue::offset).containsExactly(2L);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aSeekBesideAnAbortStillHasTheOtherQueuesGoBack(boolean abortsFirst) {
        Orders orders = new Orders(keel, 2).send(2);
        try (PollingConsumer consumer = member(orders).subscribe(orders.topic).startPolling();
                Producer producer = keel.producer().build()) {
            ReceivedMessage first = poll(consumer, 2).getFirst();
            Transaction aborted = producer.beginTransaction();
            aborted.consumed(first);
            if (abortsFirst) {
                aborted.close();
            }

            consumer.seek(first.topicQueue(), first.offset());
            aborted.close();
            consumer.commit();

            assertThat(queues(orders)).extracting(GroupStatus.Queue::offset).containsExactly(0L, 0L);
            assertThat(Orders.numbers(poll(consumer, 2))).containsExactlyInAnyOrder(0, 1);
        }
    }

    @Test
    void aTransactionThatIsOpenAcrossASeekCannotCommit() {
        Orders orders = new Orders(keel, 2).send(2);
        try (PollingConsumer consumer = member(orders).subscribe(orders.topic).startPolling();
                Producer producer = keel.producer().build();
                Transaction transaction = producer.beginTransaction()) {
            poll(consumer, 2).forEach(transaction::consumed);

            consumer.seek(orders.queue(0), 0);
            poll(consumer, 2).forEach(transaction::consumed);

            assertThatThrownBy(transaction::commit).isInstanceOf(TransactionAbortedException.class);
            assertThat(Orders.numbers(poll(consumer, 2))).containsExactlyInAnyOrder(0, 1);
        }
    }

    @ParameterizedTest
    @EnumSource(GapPolicy.class)
    void afterATruncationNothingIsCommittedForTheCaller(GapPolicy policy) {
        Orders orders = new Orders(keel, 1);
        List<Gap> gaps = new ArrayList<>();
        try (PollingConsumer consumer = member(orders)
                        .subscribe(orders.topic)
                        .tags("wanted")
                        .gapPolicy(policy)
                        .onGap(gaps::add)
                        .startPolling();
                Producer producer = keel.producer().build()) {
            eventually()
                    .pollInSameThread()
                    .until(() -> consumer.poll(MOMENT).isEmpty()
                            && !consumer.assignment().isEmpty());
            consumer.commit(Map.of(orders.queue(0), 2L));
            consumer.seek(orders.queue(0), 2);
            if (policy == GapPolicy.STOP) {
                assertThatThrownBy(() -> poll(consumer, 1)).isInstanceOf(GapException.class);
                consumer.seek(orders.queue(0), 0);
            } else {
                eventually()
                        .pollInSameThread()
                        .until(() -> consumer.poll(MOMENT).isEmpty() && !gaps.isEmpty());
            }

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
