package io.keelmq.it.compare.load;

import io.keelmq.cli.bench.KeelTarget;
import io.keelmq.client.ClusterStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Producer;
import java.time.Duration;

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
        Producer producer = keel.producer().durability(workload.durability()).build();
        KeelTarget target = new KeelTarget(keel, producer, workload.topic(), workload.topic())
                .sessionTimeout(Workload.SESSION_TIMEOUT);
        return new Connection(target, () -> {
            target.close();
            keel.close();
        });
    }

    private static boolean isWhole(ClusterStatus.Shard shard) {
        return shard.master() != null && shard.brokers().stream().allMatch(broker -> broker.inSync());
    }
}
