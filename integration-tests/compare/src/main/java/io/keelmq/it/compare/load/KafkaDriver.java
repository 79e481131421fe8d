package io.keelmq.it.compare.load;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;

/** Kafka's topics. A workload's queues are the partitions of as many topics as its controller needs. */
final class KafkaDriver implements Driver {
    /** The controller refuses a request that makes more than 10,000 records. */
    private static final int PARTITIONS_PER_TOPIC = 5_000;

    private static final Duration PAUSE = Duration.ofMillis(250);

    private final String address;
    private final boolean placesReplicas;

    /** KeelMQ places replicas by itself, and refuses to be told where. */
    KafkaDriver(String address, boolean placesReplicas) {
        this.placesReplicas = placesReplicas;
        this.address = address;
    }

    @Override
    public void createTopic(Workload workload) throws ExecutionException, InterruptedException {
        // One leader and one follower, as the other two have. Split leadership would halve each request.
        List<Integer> replicas = List.of(1, 2).subList(0, workload.replicas());
        Map<String, String> settings = replicas.size() == 1 ? Map.of() : Map.of("min.insync.replicas", "2");
        try (Admin admin = admin()) {
            for (String topic : topics(workload)) {
                Map<Integer, List<Integer>> assignment = new HashMap<>();
                Map<TopicPartition, OffsetSpec> ends = new HashMap<>();
                for (TopicPartition partition : partitions(workload)) {
                    if (partition.topic().equals(topic)) {
                        assignment.put(partition.partition(), replicas);
                        ends.put(partition, OffsetSpec.latest());
                    }
                }
                NewTopic request = placesReplicas
                        ? new NewTopic(topic, assignment)
                        : new NewTopic(topic, assignment.size(), (short) replicas.size());
                admin.createTopics(List.of(request.configs(settings))).all().get();
                awaitLeaders(admin, ends);
                while (replicas.size() > 1 && !isInSync(admin, topic, replicas.size())) {
                    Thread.sleep(PAUSE);
                }
            }
        }
    }

    @Override
    public void deleteTopic(Workload workload) throws ExecutionException, InterruptedException {
        try (Admin admin = admin()) {
            admin.deleteTopics(topics(workload)).all().get();
        }
    }

    @Override
    public Connection connect(Workload workload) {
        KafkaTarget target = new KafkaTarget(address, workload, partitions(workload));
        return new Connection(target, target);
    }

    private Admin admin() {
        return Admin.create(
                Map.of("bootstrap.servers", address, "request.timeout.ms", 600_000, "default.api.timeout.ms", 600_000));
    }

    /** A topic is created before its logs are, and a send that is retried meanwhile could be overtaken. */
    private static void awaitLeaders(Admin admin, Map<TopicPartition, OffsetSpec> ends)
            throws ExecutionException, InterruptedException {
        while (true) {
            try {
                admin.listOffsets(ends).all().get();
                return;
            } catch (ExecutionException e) {
                if (!(e.getCause() instanceof RetriableException)) {
                    throw e;
                }
                Thread.sleep(PAUSE);
            }
        }
    }

    private static boolean isInSync(Admin admin, String topic, int replicas)
            throws ExecutionException, InterruptedException {
        return admin.describeTopics(List.of(topic)).allTopicNames().get().values().stream()
                .flatMap(description -> description.partitions().stream())
                .allMatch(partition -> partition.isr().size() == replicas);
    }

    private static List<String> topics(Workload workload) {
        return partitions(workload).stream()
                .map(TopicPartition::topic)
                .distinct()
                .toList();
    }

    private static List<TopicPartition> partitions(Workload workload) {
        return IntStream.range(0, workload.queues())
                .mapToObj(queue -> new TopicPartition(
                        (workload.topic() + "-" + queue / PARTITIONS_PER_TOPIC).intern(), queue % PARTITIONS_PER_TOPIC))
                .toList();
    }
}
