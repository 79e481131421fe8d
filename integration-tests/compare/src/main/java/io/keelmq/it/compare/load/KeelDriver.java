package io.keelmq.it.compare.load;

import io.keelmq.cli.bench.KeelTarget;
import io.keelmq.cli.bench.Target;
import io.keelmq.client.ClusterStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Producer;
import java.time.Duration;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** KeelMQ's SDK, with its defaults but for two timeouts. */
final class KeelDriver implements Driver {
    private final String nameserver;

    KeelDriver(String nameserver) {
        this.nameserver = nameserver;
    }

    @Override
    public void createTopic(Workload workload) throws InterruptedException {
        try (KeelClient keel = KeelClient.connect(nameserver)) {
            while (!keel.admin().clusterStatus().shards().stream().allMatch(KeelDriver::isWhole)) {
                Thread.sleep(Duration.ofMillis(100));
            }
            keel.admin().createTopic(workload.topic(), workload.queues());
        }
    }

    @Override
    public void deleteTopic(Workload workload) {
        try (KeelClient keel = KeelClient.connect(nameserver)) {
            keel.admin().deleteTopic(workload.topic());
        }
    }

    @Override
    public Connection connect(Workload workload) {
        KeelClient keel = KeelClient.builder(nameserver)
                .requestTimeout(Duration.ofMinutes(2)) // as the peers have; it bounds the claim of a million queues
                .connect();
        Clients clients = new Clients(keel, workload);
        return new Connection(clients, clients);
    }

    private static boolean isWhole(ClusterStatus.Shard shard) {
        return shard.master() != null && shard.brokers().stream().allMatch(broker -> broker.inSync());
    }

    /** Sends as {@code keelmq bench} does, and reads as a member with a long session. */
    private static final class Clients implements Target, AutoCloseable {
        private final KeelClient keel;
        private final String topic;
        private final KeelTarget sender;
        private Runnable stopReading = () -> {};

        Clients(KeelClient keel, Workload workload) {
            this.keel = keel;
            topic = workload.topic();
            Producer producer =
                    keel.producer().durability(workload.durability()).build();
            sender = new KeelTarget(keel, producer, topic, null);
        }

        @Override
        public void send(int queue, byte[] body, BiConsumer<@Nullable Object, @Nullable Throwable> outcome) {
            sender.send(queue, body, outcome);
        }

        @Override
        public void tail(Consumer<byte[]> bodies, Consumer<Throwable> failure) {
            var member = keel.consumer(topic)
                    .subscribe(topic)
                    .sessionTimeout(Workload.SESSION_TIMEOUT)
                    .start(message -> bodies.accept(message.body()));
            stopReading = member::close;
            var _ = member.stopped().exceptionally(cause -> {
                failure.accept(cause);
                return null;
            });
        }

        @Override
        public void close() {
            sender.close();
            stopReading.run();
            keel.close();
        }
    }
}
