package io.keelmq.it.consume;

import static io.keelmq.it.consume.Orders.MOMENT;
import static io.keelmq.it.consume.Orders.PATIENCE;
import static io.keelmq.it.consume.Orders.assertExactly;
import static io.keelmq.it.consume.Orders.eventually;
import static io.keelmq.it.consume.Orders.number;
import static io.keelmq.it.consume.Orders.numbers;
import static io.keelmq.it.consume.Orders.pollToEnd;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.BatchHandler;
import io.keelmq.client.Consumer;
import io.keelmq.client.DeadLetter;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.client.MessageHandler;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.SharedCluster;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class HandlerTest {
    @RegisterExtension
    static final SharedCluster CLUSTER =
            new SharedCluster(plan -> plan.replicas(1).set("store.hot-window", "2MiB"));

    private final KeelClient keel = CLUSTER.client();

    private final Queue<ReceivedMessage> handled = new ConcurrentLinkedQueue<>();

    @Test
    void aHungHandlerIsReportedAndHoldsUpOnlyItsOwnQueue() {
        Orders orders = new Orders(keel, 4).send(4_000, 500);
        CompletableFuture<Void> release = new CompletableFuture<>();
        MessageHandler deafToInterrupts = message -> {
            if (number(message) == 4) {
                release.join();
            }
            handled.add(message);
        };
        try (Consumer member = member(orders)
                .bufferBytes(64 << 10)
                .handlerTimeout(Duration.ofSeconds(1))
                .start(deafToInterrupts)) {
            eventually().until(() -> handled.size() == 3_001);
            eventually()
                    .until(() -> status(orders, 0).stuck() != null
                            && status(orders, 0).offset() == 1);
            assertThat(status(orders, 0).stuck().offset()).isEqualTo(1);

            release.complete(null);
            eventually()
                    .until(() -> handled.size() >= 4_000 && status(orders, 0).stuck() == null);
        } finally {
            release.complete(null);
        }
        assertExactly(handled, 4_000);
    }

    @Test
    void aPoisonMessageBecomesADeadLetterWithItsOriginAndCanBeRedriven() {
        Orders orders = new Orders(keel, 2).send(10);
        List<Integer> attempts = new CopyOnWriteArrayList<>();
        MessageHandler handler = message -> {
            if (number(message) == 5 && attempts.size() < 3) {
                attempts.add(message.attempt());
                throw new AssertionError("no such account");
            }
            handled.add(message);
        };
        try (Consumer member = member(orders).maxAttempts(3).start(handler)) {
            eventually().until(() -> handled.size() == 9);
            assertThat(attempts).containsExactly(1, 2, 3);
            assertThat(keel.admin().deadLetters(orders.topic, 10))
                    .singleElement()
                    .satisfies(letter -> {
                        assertThat(number(letter.message())).isEqualTo(5);
                        assertThat(List.<Object>of(letter.topic(), letter.queue(), letter.offset(), letter.attempts()))
                                .containsExactly(orders.topic, 1, 2L, 3);
                        assertThat(letter.error()).contains("no such account");
                    });

            keel.admin().redrive(orders.topic, 10);
            eventually().until(() -> numbers(handled).contains(5));
        }
        try (PollingConsumer other = keel.consumer("other")
                .subscribe(orders.topic)
                .until(Start.latest())
                .startPolling()) {
            assertExactly(pollToEnd(other), 10);
        }
    }

    @Test
    void strangersInTheDeadLetterTopicBlockNeitherListingNorRedrive() {
        Orders orders = new Orders(keel, 1).send(2);
        new Orders(keel, "dlq." + orders.topic, 1).send(3);
        MessageHandler handler = message -> {
            if (!message.headers().containsKey(DeadLetter.REDRIVEN_FOR_HEADER)) {
                throw new IOException("no such account");
            }
            handled.add(message);
        };
        try (Consumer member = member(orders).maxAttempts(1).start(handler)) {
            eventually().until(() -> keel.admin().deadLetters(orders.topic, 10).size() == 2);
            assertThat(keel.admin().deadLetters(orders.topic, 1))
                    .extracting(DeadLetter::offset)
                    .containsExactly(0L);

            assertThat(keel.admin().redrive(orders.topic, 2)).isEqualTo(2);

            eventually().until(() -> numbers(handled).equals(List.of(0, 1)));
            assertThat(keel.admin().deadLetters(orders.topic, 10)).isEmpty();
        }
    }

    @Test
    void waitingToRetryHoldsNeitherAThreadNorTheBuffer() {
        Orders orders = new Orders(keel, 8).send(4_000, 500);
        Duration hour = Duration.ofHours(1);
        MessageHandler handler = message -> {
            if (message.queue() < 7) {
                throw new IOException("the database is down");
            }
            handled.add(message);
        };
        try (Consumer member = member(orders)
                .parallelism(1)
                .bufferBytes(64 << 10)
                .retryBackoff(hour, hour)
                .start(handler)) {
            eventually().until(() -> handled.size() == 500 && status(orders, 3).stuck() != null);
            assertThat(status(orders, 3).stuck().error()).contains("the database is down");
        }
        assertThat(status(orders, 3).offset()).isZero();
        assertThat(status(orders, 7).offset()).isEqualTo(500);
    }

    @Test
    void aCallPastTheTimeoutIsInterruptedAndTriedAgain() {
        Orders orders = new Orders(keel, 1).send(1);
        MessageHandler handler = message -> {
            if (message.attempt() == 1) {
                new CountDownLatch(1).await();
            }
            handled.add(message);
        };
        try (Consumer member = member(orders).handlerTimeout(MOMENT).start(handler)) {
            eventually().until(() -> handled.size() == 1);
        }
        assertThat(handled).extracting(ReceivedMessage::attempt).containsExactly(2);
    }

    @Test
    void onlyThePoisonInAFailedBatchBecomesADeadLetter() {
        Orders orders = new Orders(keel, 1).send(100);
        BatchHandler handler = messages -> {
            assertThat(messages).hasSizeBetween(1, 30);
            assertThat(numbers(messages)).doesNotContain(42);
            handled.addAll(messages);
        };
        try (Consumer member = member(orders).maxMessages(30).maxAttempts(1).startBatches(handler)) {
            eventually().until(() -> handled.size() == 99);
        }
        assertThat(numbers(handled)).isSorted().doesNotHaveDuplicates();
        assertThat(keel.admin().deadLetters(orders.topic, 10))
                .extracting(DeadLetter::offset)
                .containsExactly(42L);
    }

    @Test
    void queuesRunInParallelOnTheCallersExecutor() {
        Orders orders = new Orders(keel, 3).send(3);
        CountDownLatch together = new CountDownLatch(3);
        Set<String> threads = ConcurrentHashMap.newKeySet();
        try (ExecutorService executor = Executors.newThreadPerTaskExecutor(
                        Thread.ofVirtual().name("mine").factory());
                Consumer member = member(orders).executor(executor).start(message -> {
                    threads.add(Thread.currentThread().getName());
                    together.countDown();
                    together.await();
                })) {
            eventually().until(() -> together.getCount() == 0);
        }
        assertThat(threads).containsExactly("mine");
    }

    @Test
    void aHandlerCanCloseItsOwnConsumer() {
        Orders orders = new Orders(keel, 1).send(1);
        CompletableFuture<Consumer> member = new CompletableFuture<>();
        member.complete(member(orders).start(message -> member.join().close()));

        assertThat(member.join().stopped()).succeedsWithin(PATIENCE);
        assertThat(status(orders, 0).offset()).isEqualTo(1);
    }

    @Test
    void aHandlerCanCloseTheWholeClient() {
        Orders orders = new Orders(keel, 1);
        KeelClient own = KeelClient.connect(CLUSTER.nameserverAddress());
        Consumer member = own.consumer(orders.topic).subscribe(orders.topic).start(message -> own.close());
        orders.send(1);

        assertThat(member.stopped()).succeedsWithin(PATIENCE);
        assertThat(status(orders, 0).offset()).isEqualTo(1);
    }

    @Test
    void closingGivesUpOnAHungHandlerButCommitsWhatCameBefore() throws InterruptedException {
        Orders orders = new Orders(keel, 1).send(5);
        CountDownLatch hung = new CountDownLatch(1);
        try (Consumer member = member(orders)
                .drainTimeout(MOMENT)
                .maxAttempts(1)
                .start(message -> {
                    if (number(message) == 3) {
                        hung.countDown();
                        new CountDownLatch(1).await();
                    }
                })) {
            hung.await();
        }
        assertThat(status(orders, 0).offset()).isEqualTo(3);
    }

    @Test
    void aLetterFromADeletedTopicDoesNotBlockTheRedriveOfOthers() {
        Orders kept = new Orders(keel, 1);
        Orders deleted = new Orders(keel, 1).send(1);
        MessageHandler failing = message -> {
            throw new IOException("no such account");
        };
        try (Consumer member =
                member(kept).subscribe(deleted.topic).maxAttempts(1).start(failing)) {
            eventually().until(() -> keel.admin().deadLetters(kept.topic, 10).size() == 1);
            kept.send(1);
            eventually().until(() -> keel.admin().deadLetters(kept.topic, 10).size() == 2);
        }
        keel.admin().deleteTopic(deleted.topic);

        assertThat(keel.admin().redrive(kept.topic, 10)).isEqualTo(1);
        assertThat(keel.admin().deadLetters(kept.topic, 10))
                .extracting(DeadLetter::topic)
                .containsExactly(deleted.topic);
        try (Consumer member = member(kept).start(handled::add)) {
            eventually().until(() -> handled.size() == 1);
        }
    }

    @Test
    void anExecutorThatRefusesWorkInAnyWayIsAskedAgain() {
        Orders orders = new Orders(keel, 2).send(10);
        Queue<RuntimeException> refusals = new ConcurrentLinkedQueue<>(
                List.of(new RejectedExecutionException("full"), new IllegalStateException("not started yet")));
        Executor reluctant = task -> {
            RuntimeException refusal = refusals.poll();
            if (refusal != null) {
                throw refusal;
            }
            task.run();
        };
        try (Consumer member = member(orders).parallelism(1).executor(reluctant).start(handled::add)) {
            eventually().until(() -> handled.size() == 10);
        }
        assertExactly(handled, 10);
    }

    @Test
    void aBacklogBeyondTheHotWindowWithNoSlaveIsDescribedAsColdOnTheMaster() {
        Orders orders = new Orders(keel, 1);
        member(orders).start(handled::add).close();
        orders.send(1);
        assertThat(status(orders, 0).coldOnMaster()).isFalse();

        orders.send(30, 100_000);
        assertThat(status(orders, 0).coldOnMaster()).isTrue();
        assertThat(status(orders, 0).lagBytes()).isGreaterThan(3_000_000);
    }

    @Test
    void aRegistryCountsWhatWasSentHandledAndGivenUp() {
        MeterRegistry registry = new SimpleMeterRegistry();
        try (KeelClient metered = KeelClient.builder(CLUSTER.nameserverAddress())
                .meterRegistry(registry)
                .connect()) {
            Orders orders = new Orders(metered, 1).send(5);
            metered.consumer(orders.topic)
                    .subscribe(orders.topic)
                    .maxAttempts(2)
                    .start(message -> assertThat(number(message)).isNotEqualTo(3));
            Orders.poll(metered.reader().subscribe(orders.topic).build(), 5);

            Map<Counter, Double> expected = Map.of(
                    registry.counter("keelmq.client.send.messages", "outcome", "stored"), 6.0,
                    registry.counter("keelmq.client.messages.received"), 5.0,
                    registry.counter("keelmq.client.messages.handled", "group", orders.topic), 4.0,
                    registry.counter("keelmq.client.handler.failures", "group", orders.topic), 2.0,
                    registry.counter("keelmq.client.dead.letters", "group", orders.topic), 1.0);
            expected.forEach((counter, count) ->
                    eventually().alias(counter.getId().getName()).until(() -> counter.count() == count));
        }
    }

    @Test
    @Tag("slow")
    void aMemberStartsThoughItsShareIsStillWithAnother() {
        Orders orders = new Orders(keel, 2).send(2);
        try (KeelClient hasty = KeelClient.builder(CLUSTER.nameserverAddress())
                .requestTimeout(Duration.ofSeconds(3))
                .connect()) {
            try (PollingConsumer slow = member(orders).drainTimeout(PATIENCE).startPolling()) {
                Orders.poll(slow, 2);
                Consumer late =
                        hasty.consumer(orders.topic).subscribe(orders.topic).start(handled::add);
                assertThat(late.assignment()).isEmpty();
            }
            eventually().until(() -> handled.size() == 2);
        }
    }

    private Consumer.Builder member(Orders orders) {
        return keel.consumer(orders.topic).subscribe(orders.topic).sessionTimeout(Duration.ofSeconds(6));
    }

    private GroupStatus.Queue status(Orders orders, int queue) {
        return keel.admin().describeGroup(orders.topic).queues().get(queue);
    }
}
