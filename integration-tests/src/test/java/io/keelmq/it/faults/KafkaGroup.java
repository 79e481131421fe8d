package io.keelmq.it.faults;

import io.keelmq.it.faults.History.Lookup;
import io.keelmq.it.faults.History.Place;
import io.keelmq.it.faults.History.Seen;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;

/**
 * A group of Kafka's Java consumers, which records what it is given and where it is told that it stands.
 *
 * <p>A member that committed everything all the time would write over a lost commit before anyone saw the loss. So it
 * commits one partition at a time, and then looks all of its partitions up. Now and then it rejoins, and so goes on from
 * what was committed.
 */
final class KafkaGroup {
    private static final Duration COMMIT_INTERVAL = Duration.ofMillis(100);
    private static final Duration REJOIN_INTERVAL = Duration.ofSeconds(15);

    private final String bootstrap;
    private final Watchdog watchdog;
    private final Map<Integer, Runnable> partitionRead = new HashMap<>();
    private final Map<TopicPartition, Long> acknowledged = new ConcurrentHashMap<>();
    private final Map<Integer, Long> ends = new ConcurrentHashMap<>();
    private final Queue<Seen> given = new ConcurrentLinkedQueue<>();
    private final Queue<Lookup> lookups = new ConcurrentLinkedQueue<>();

    KafkaGroup(String bootstrap, int partitions, Watchdog watchdog) {
        this.bootstrap = bootstrap;
        this.watchdog = watchdog;
        for (int partition = 0; partition < partitions; partition++) {
            partitionRead.put(partition, watchdog.expect("the group reads partition " + partition));
        }
    }

    List<Seen> given() {
        return List.copyOf(given);
    }

    List<Lookup> lookups() {
        return List.copyOf(lookups);
    }

    boolean hasReached(Place place) {
        return ends.getOrDefault(place.queue(), 0L) > place.offset();
    }

    Member join(String name) {
        return new Member(name);
    }

    /** Its consumer belongs to the thread that calls {@link #runWhile}. */
    final class Member implements ConsumerRebalanceListener {
        private final KafkaConsumer<byte[], byte[]> consumer;
        private final Watchdog.RequestMeter meter;
        private final Runnable committed;
        /** The commits that had been acknowledged when it was given these partitions, until it reads from them. */
        private final Map<TopicPartition, Long> resuming = new HashMap<>();

        private int commits;

        private Member(String name) {
            consumer = KafkaWorkload.consumer(
                    bootstrap,
                    name,
                    // A member learns of a rebalance from a heartbeat, and the group stands still until it has.
                    Map.of("group.id", "kafka-auditors", "enable.auto.commit", false, "heartbeat.interval.ms", 500));
            meter = watchdog.new RequestMeter(name);
            committed = watchdog.expect(name + " commits");
        }

        void runWhile(BooleanSupplier running) {
            try (consumer) {
                consumer.subscribe(List.of(KafkaWorkload.TOPIC), this);
                long commitNanos = System.nanoTime();
                long joinNanos = System.nanoTime();
                while (running.getAsBoolean()) {
                    boolean read = poll();
                    if (read && System.nanoTime() - commitNanos > COMMIT_INTERVAL.toNanos()) {
                        commitOneAndLookUpAll();
                        commitNanos = System.nanoTime();
                    }
                    if (System.nanoTime() - joinNanos > REJOIN_INTERVAL.toNanos()) {
                        consumer.enforceRebalance();
                        joinNanos = System.nanoTime();
                    }
                }
            }
        }

        @Override
        public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
            for (TopicPartition partition : partitions) {
                if (acknowledged.containsKey(partition)) {
                    resuming.put(partition, acknowledged.get(partition));
                } else {
                    consumer.seek(partition, 0);
                }
            }
        }

        @Override
        public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
            partitions.forEach(resuming::remove);
        }

        private boolean poll() {
            var records = consumer.poll(KafkaWorkload.POLL);
            for (TopicPartition partition : records.partitions()) {
                var run = records.records(partition);
                Long commit = resuming.remove(partition);
                if (commit != null) {
                    found(partition, commit, run.getFirst().offset());
                }
                run.forEach(record -> given.add(KafkaWorkload.seen(record)));
                ends.merge(partition.partition(), run.getLast().offset() + 1, Math::max);
                partitionRead.get(partition.partition()).run();
            }
            meter.moved(records.count());
            meter.sample(Watchdog.requests(consumer.metrics()));
            return !records.isEmpty();
        }

        private void commitOneAndLookUpAll() {
            Set<TopicPartition> own = consumer.assignment();
            TopicPartition next = List.copyOf(own).get(commits++ % own.size());
            long position = consumer.position(next);
            try {
                consumer.commitSync(Map.of(next, new OffsetAndMetadata(position)));
                acknowledged.merge(next, position, Math::max);
                committed.run();
            } catch (RebalanceInProgressException | CommitFailedException e) {
                System.err.println(Instant.now() + " a commit met a rebalance: " + e.getMessage());
            }
            Map<TopicPartition, Long> before = new HashMap<>(acknowledged);
            before.keySet().retainAll(own);
            Map<TopicPartition, OffsetAndMetadata> offsets = consumer.committed(before.keySet());
            before.forEach((partition, commit) -> {
                OffsetAndMetadata offset = offsets.get(partition);
                found(partition, commit, offset == null ? -1 : offset.offset());
            });
        }

        private void found(TopicPartition partition, long commit, long offset) {
            lookups.add(new Lookup(Instant.now(), new Place(partition.partition(), commit), offset));
        }
    }
}
