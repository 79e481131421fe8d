package io.keelmq.it.soak;

import static org.awaitility.Awaitility.await;

import io.keelmq.client.Admin;
import io.keelmq.client.Consumer;
import io.keelmq.client.Durability;
import io.keelmq.client.GroupActiveException;
import io.keelmq.client.KeelClient;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.MessageSource;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.TopicQueue;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.faults.Bodies;
import io.keelmq.it.faults.Workload;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * All that comes and goes: clients, topics, groups, members and replays. Its sends are {@code MEMORY}, which a
 * failover may lose, so it checks only that what arrives is intact and that no error is one a fault cannot explain.
 */
final class Churn implements Load {
    private static final String PREFIX = "visit-";
    private static final int VISIT_QUEUES = 50;
    private static final int VISIT_MESSAGES = 100;
    private static final int REPLAYED_QUEUES = 20;
    private static final Duration INTERVAL = Duration.ofSeconds(2);
    private static final Duration READING_TIME = Duration.ofMillis(300);

    private final ProcessCluster cluster;
    private final Workload workload;
    private final int checkedQueues;
    // These two outlive every topic that they use, and must forget each.
    private final Producer lastingProducer;
    private final Consumer lastingConsumer;
    private final ExecutorService thread = Executors.newSingleThreadExecutor();
    private final Queue<String> problems = new ConcurrentLinkedQueue<>();
    private Future<Void> running;
    private volatile boolean visiting;
    private int visits;
    private int cutShort;

    Churn(ProcessCluster cluster, Workload workload, int checkedQueues) {
        this.cluster = cluster;
        this.workload = workload;
        this.checkedQueues = checkedQueues;
        lastingProducer =
                cluster.client().producer().durability(Durability.MEMORY).build();
        lastingConsumer =
                cluster.client().consumer("hosts").subscribePrefix(PREFIX).start(this::inspect);
    }

    @Override
    public void resume() {
        visiting = true;
        running = thread.submit(() -> {
            while (visiting) {
                visit(PREFIX + visits++);
                Thread.sleep(INTERVAL);
            }
            return null;
        });
    }

    /** Ends the visit under way, deletes what the visits left behind, and returns what went wrong. */
    @Override
    public List<String> pause() throws InterruptedException, ExecutionException {
        visiting = false;
        running.get();
        Admin admin = cluster.client().admin();
        admin.listTopics(PREFIX).forEach(topic -> admin.deleteTopic(topic.name()));
        // A member whose farewell was lost stays until its session ends.
        await("the visitors' groups are deleted")
                .atMost(ProcessCluster.PATIENCE)
                .ignoreException(GroupActiveException.class)
                .untilAsserted(() -> admin.listGroups().stream()
                        .filter(group -> group.name().startsWith(PREFIX))
                        .forEach(group -> admin.deleteGroup(group.name())));
        if (lastingConsumer.stopped().isDone()) {
            lastingConsumer.stopped().get();
        }
        return List.copyOf(problems);
    }

    @Override
    public void close() {
        visiting = false;
        thread.shutdownNow();
        lastingConsumer.close();
    }

    @Override
    public String toString() {
        return "%d short-lived clients, topics and groups, %d of them cut short by a fault".formatted(visits, cutShort);
    }

    private void visit(String name) {
        try (KeelClient visitor = KeelClient.connect(cluster.nameserverAddresses())) {
            visitor.admin().createTopic(name, VISIT_QUEUES);
            send(lastingProducer, name);
            send(visitor.producer().durability(Durability.MEMORY).build(), name);
            try (PollingConsumer member = visitor.consumer(name).subscribe(name).startPolling()) {
                drain(member);
                member.commit();
            }
            replay(visitor);
            visitor.admin().deleteTopic(name);
            workload.replaceMember();
        } catch (KeelException e) {
            cutShort++;
            if (!e.isRetriable() && !e.mayBeStored()) {
                problems.add(name + " met " + e);
            }
        }
    }

    private void send(Producer producer, String topic) {
        for (int i = 0; i < VISIT_MESSAGES; i++) {
            var _ = producer.send(Message.to(topic)
                            .tag("tag-" + i % 3)
                            .header("visit", topic)
                            .body(Bodies.of(visits, i))
                            .build())
                    // Faults may cost a visitor its messages.
                    .exceptionally(_ -> null);
        }
        producer.flush();
    }

    /** From the very start of the log, where it races with retention. */
    private void replay(KeelClient visitor) {
        Reader.Builder builder = visitor.reader();
        for (int i = 0; i < Math.min(REPLAYED_QUEUES, checkedQueues); i++) {
            builder.assign(new TopicQueue(Workload.TOPIC, (visits * REPLAYED_QUEUES + i) % checkedQueues));
        }
        try (Reader reader = builder.build()) {
            drain(reader);
        }
    }

    private void drain(MessageSource source) {
        long end = System.nanoTime() + READING_TIME.toNanos();
        while (end - System.nanoTime() > 0) {
            source.poll(READING_TIME).forEach(this::inspect);
        }
    }

    private void inspect(ReceivedMessage message) {
        if (!Bodies.isIntact(message.body())) {
            problems.add("%s served a changed body at offset %d of %s/%d"
                    .formatted(message.servedBy(), message.offset(), message.topic(), message.queue()));
        }
    }
}
