package io.keelmq.it.consume;

import static io.keelmq.it.consume.Orders.eventually;
import static io.keelmq.it.consume.Orders.number;
import static io.keelmq.it.consume.Orders.numbers;
import static io.keelmq.it.consume.Orders.pollToEnd;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.keelmq.client.Admin;
import io.keelmq.client.Consumer;
import io.keelmq.client.DeadLetter;
import io.keelmq.client.DeadLetterException;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.client.Transaction;
import io.keelmq.it.cli.Shell;
import io.keelmq.it.cluster.SharedCluster;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** An operator's ways with stuck messages, dead letters and dropped topics. Each group is named after its topic. */
class DeadLetterTest {
    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster(plan -> plan.replicas(1));

    private final KeelClient keel = CLUSTER.client();
    private final Admin admin = keel.admin();
    private final Shell keelmq = new Shell(CLUSTER.nameserverAddress());
    private final Queue<ReceivedMessage> handled = new ConcurrentLinkedQueue<>();

    @Test
    void skippingMakesALetterOfTheStuckMessageWhileTheGroupRuns() {
        Orders orders = new Orders(keel, 2).send(6);
        String skip = "group skip %1$s --topic %1$s --yes --queue ".formatted(orders.topic);
        try (Consumer _ = member(orders).start(message -> {
            if (number(message) == 3) {
                throw new IOException("no such account");
            }
            handled.add(message);
        })) {
            eventually()
                    .until(() ->
                            queue(orders, 1).stuck() != null && queue(orders, 0).lagMessages() == 0);
            Shell.assertOneClearLine(keelmq.run(skip + 0), "no message waiting");
            assertThatThrownBy(() -> admin.skipMessage(orders.topic, orders.queue(1), 2))
                    .isInstanceOf(InvalidRequestException.class);

            keelmq.run(skip + 1).succeeded();
            eventually().until(() -> handled.size() == 5);
        }
        assertThat(numbers(handled)).containsExactlyInAnyOrder(0, 1, 2, 4, 5);
        assertThat(admin.deadLetters(orders.topic, 10)).singleElement().satisfies(letter -> {
            assertThat(number(letter.message())).isEqualTo(3);
            assertThat(letter.error()).contains("skipped", "no such account");
        });
    }

    @Test
    void attemptsPassToTheNextOwnerAndAStoppedGroupCanSkip() {
        Orders orders = new Orders(keel, 1).send(2);
        List<Integer> attempts = new CopyOnWriteArrayList<>();
        for (int owner = 1; owner <= 3; owner++) {
            int expected = owner;
            try (Consumer _ = member(orders)
                    .retryBackoff(Duration.ofHours(1), Duration.ofHours(1))
                    .start(message -> {
                        attempts.add(message.attempt());
                        throw new IOException("no");
                    })) {
                eventually().until(() -> attempts.size() == expected);
            }
        }
        assertThat(attempts).containsExactly(1, 2, 3);
        assertThat(queue(orders, 0).stuck().attempts()).isEqualTo(3);

        admin.skipMessage(orders.topic, orders.queue(0), 0);
        assertThat(queue(orders, 0).offset()).isEqualTo(1);
        assertThat(queue(orders, 0).stuck()).isNull();
    }

    @Test
    void chosenLettersAreRedrivenOrDiscardedAndTheRestStay() {
        Orders orders = deadLettered(5);
        Shell.assertOneClearLine(keelmq.run("dlq discard " + orders.topic + " --id 1,9 --yes"), "no dead letter 9");
        keelmq.run("dlq discard " + orders.topic + " --id 1 --yes").succeeded();
        keelmq.run("dlq redrive " + orders.topic + " --id 3 --yes").succeeded();
        assertThat(admin.deadLetters(orders.topic, 10))
                .extracting(DeadLetter::id)
                .containsExactly(0L, 2L, 4L);

        assertThat(admin.redrive(orders.topic, 2)).isEqualTo(2);
        try (Consumer member = member(orders).start(handled::add)) {
            eventually().until(() -> handled.size() == 3);
            assertThat(member.assignment()).containsExactly(orders.queue(0));
        }
        assertThat(handled)
                .extracting(ReceivedMessage::topicQueue, ReceivedMessage::offset)
                .containsExactly(tuple(orders.queue(0), 3L), tuple(orders.queue(0), 0L), tuple(orders.queue(0), 2L));
        assertThat(admin.deadLetters(orders.topic, 10))
                .extracting(DeadLetter::id)
                .containsExactly(4L);
        assertThat(admin.offsets(orders.topic).getFirst().end())
                .as("the origin holds no copy")
                .isEqualTo(5);

        admin.deleteGroup(orders.topic);
        assertThat(admin.listTopics("dlq-redrive."))
                .noneMatch(topic -> topic.name().endsWith("." + orders.topic));
    }

    @Test
    void aResetDeliversOriginalsInPlaceOfTheirCopies() {
        Orders orders = deadLettered(2);
        admin.redrive(orders.topic, 1);
        assertThat(numbers(pollAll(orders))).containsExactly(0);
        admin.redrive(orders.topic, 1);

        admin.resetGroup(orders.topic, null, Start.earliest());
        assertThat(numbers(pollAll(orders))).containsExactly(0, 1);
    }

    @Test
    void aResetThatReadsNothingAgainKeepsTheCopies() {
        Orders orders = deadLettered(2);
        admin.redrive(orders.topic, 2);
        admin.resetGroup(orders.topic, null, Start.latest());
        String consumeOne = "consume %1$s --group %1$s --max 1".formatted(orders.topic);

        assertThat(keelmq.run(consumeOne).succeeded().out().strip()).isEqualTo("0");
        assertThat(numbers(pollAll(orders))).containsExactly(1);
    }

    @Test
    void aRedrivenLetterGoesToTheMemberThatReadsItsTopic() {
        Orders orders = deadLettered(1);
        Orders others = new Orders(keel, 1);
        Queue<ReceivedMessage> elsewhere = new ConcurrentLinkedQueue<>();
        try (Consumer _ = keel.consumer(orders.topic).subscribe(others.topic).start(elsewhere::add)) {
            admin.redrive(orders.topic, 1);
            try (Consumer _ = member(orders).start(handled::add)) {
                eventually().until(() -> handled.size() == 1);
            }
        }
        assertThat(elsewhere).isEmpty();
    }

    @Test
    void aSeekToRetryAPollBringsItsRedrivenLetterAgain() {
        Orders orders = deadLettered(1);
        admin.redrive(orders.topic, 1);
        try (PollingConsumer member = member(orders).startPolling()) {
            assertThat(numbers(Orders.poll(member, 1))).containsExactly(0);

            member.seek(orders.queue(0), 1);

            assertThat(numbers(Orders.poll(member, 1))).containsExactly(0);
        }
    }

    @Test
    void aSeekDoesNotRepeatALetterThatATransactionHasConsumed() {
        Orders orders = deadLettered(2);
        admin.redrive(orders.topic, 2);
        try (PollingConsumer member = member(orders).startPolling();
                Producer producer = keel.producer().build();
                Transaction transaction = producer.beginTransaction()) {
            transaction.consumed(Orders.poll(member, 2).getFirst());
            transaction.commit();

            member.seek(orders.queue(0), 2);

            assertThat(numbers(Orders.poll(member, 1))).containsExactly(1);
        }
    }

    @Test
    void aLaterCommitDoesNotCoverALetterWhoseTransactionAborted() {
        Orders orders = deadLettered(1);
        admin.redrive(orders.topic, 1);
        try (PollingConsumer member = member(orders).startPolling();
                Producer producer = keel.producer().build()) {
            try (Transaction aborted = producer.beginTransaction()) {
                aborted.consumed(Orders.poll(member, 1).getFirst());
            }
            member.pause(List.of(orders.queue(0)));
            assertThat(member.poll(Duration.ZERO)).isEmpty();
            orders.send(1);

            member.commit(Map.of(orders.queue(0), 2L));
        }
        assertThat(numbers(pollAll(orders))).containsExactly(0);
    }

    @Test
    void headersThatAreCopiedOnwardHideNothing() {
        Orders orders = deadLettered(1);
        Orders invoices = new Orders(keel, 1);
        admin.redrive(orders.topic, 1);
        Message.Builder onward = Message.to(invoices.topic).body("7");
        ReceivedMessage redriven = pollAll(orders).getFirst();
        assertThat(redriven.headers()).containsKey(DeadLetter.REDRIVEN_FOR_HEADER);
        redriven.headers().forEach(onward::header);
        try (Producer producer = keel.producer().build()) {
            producer.send(onward.build()).join();
        }

        assertThat(pollAll(invoices))
                .singleElement()
                .satisfies(message -> assertThat(message.headers()).isEmpty());
    }

    @Test
    void aDroppedTopicNoLongerLagsAndStartsAfreshIfItComesBack() {
        Orders orders = new Orders(keel, 1);
        Orders dropped = new Orders(keel, 2).send(4);
        String delete = "group delete " + orders.topic + " --yes --topic " + dropped.topic;
        try (Consumer _ = member(orders).subscribe(dropped.topic).start(handled::add)) {
            eventually().until(() -> handled.size() == 4);
            Shell.assertOneClearLine(keelmq.run(delete), "may still read");
        }
        try (Consumer _ = member(orders).start(handled::add)) {
            keelmq.run(delete).succeeded();
        }

        assertThat(admin.describeGroup(orders.topic).queues())
                .extracting(GroupStatus.Queue::topic)
                .containsExactly(orders.topic);
        Shell.assertOneClearLine(keelmq.run(delete), "does not subscribe");
        try (Consumer _ = member(orders).subscribe(dropped.topic).start(handled::add)) {
            eventually().until(() -> handled.size() == 8);
        }
    }

    private Orders deadLettered(int count) {
        Orders orders = new Orders(keel, 1).send(count);
        try (Consumer _ = member(orders).start(_ -> {
            throw new DeadLetterException("no");
        })) {
            eventually().until(() -> admin.deadLetters(orders.topic, count).size() == count);
        }
        return orders;
    }

    private List<ReceivedMessage> pollAll(Orders orders) {
        try (PollingConsumer member = member(orders).until(Start.latest()).startPolling()) {
            List<ReceivedMessage> messages = pollToEnd(member);
            member.commit();
            return messages;
        }
    }

    private Consumer.Builder member(Orders orders) {
        return keel.consumer(orders.topic).subscribe(orders.topic).sessionTimeout(Duration.ofSeconds(6));
    }

    private GroupStatus.Queue queue(Orders orders, int number) {
        return admin.describeGroup(orders.topic).queues().stream()
                .filter(queue -> queue.topic().equals(orders.topic))
                .toList()
                .get(number);
    }
}
