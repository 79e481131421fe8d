package io.keelmq.client.internal.admin;

import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelException;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnavailableException;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.Partitioner;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.data.FindKey;
import io.keelmq.proto.data.KeyHits;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.wire.Limits;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds messages by key. The brokers' index only says where to look: each hit is then read like any other message, so
 * what is returned has the key, passes its checksums, and is something that a reader would be shown.
 */
final class KeyedMessages {
    private static final Logger LOG = LoggerFactory.getLogger(KeyedMessages.class);

    /** A frozen slave must leave time to ask another replica. */
    private static final Duration SLAVE_TIMEOUT = Duration.ofSeconds(5);

    private static final Instant LAST_TIME = Instant.ofEpochMilli(Long.MAX_VALUE);

    private final Cluster cluster;
    private final Topics topics;
    private final StoredMessages messages;

    KeyedMessages(Cluster cluster, Topics topics, StoredMessages messages) {
        this.cluster = cluster;
        this.topics = topics;
        this.messages = messages;
    }

    List<ReceivedMessage> find(String name, byte[] key, Instant from, Instant to, int max) {
        if (to.isBefore(from)) {
            throw new IllegalArgumentException("the time range ends at " + to + ", before it starts at " + from);
        }
        Topic topic = topics.fetch(name);
        List<Integer> homes = Stream.concat(topic.getEarlierQueueCountsList().stream(), Stream.of(topic.getQueues()))
                .map(count -> Partitioner.queueFor(key, count))
                .distinct()
                .toList();
        Instant start = clamp(from);
        Instant end = clamp(to);
        if (topic.getNoKeyIndex()) {
            return messages.scanFor(name, homes, key, start, end, max);
        }
        CRC32C crc = new CRC32C();
        crc.update(key);
        FindKey.Builder query = FindKey.newBuilder()
                .setTopicId(topic.getId())
                .setKeyCrc((int) crc.getValue())
                .setFromMillis(start.toEpochMilli())
                .setToMillis(end.toEpochMilli());
        List<ReceivedMessage> found = new ArrayList<>();
        try (MasterConnections brokers = new MasterConnections(cluster)) {
            for (String shard : topic.getPlacementsList().stream()
                    .map(Placement::getShard)
                    .distinct()
                    .toList()) {
                Request.Builder ask = Request.newBuilder().setFindKey(query);
                long position;
                try {
                    position = brokers.ask(shard, ask).getKeyHits().getPosition();
                } catch (InvalidRequestException brokerOfRelease1) {
                    return messages.scanFor(name, homes, key, start, end, max);
                }
                found.addAll(findIn(brokers, shard, query.clone().setPosition(position), name, key, max));
            }
        }
        // The queues that the key has mapped to come in that order, which is the order of its messages.
        found.sort(Comparator.<ReceivedMessage>comparingInt(message -> homes.contains(message.queue())
                        ? homes.indexOf(message.queue())
                        : homes.size() + message.queue())
                .thenComparingLong(ReceivedMessage::offset));
        return List.copyOf(found.subList(0, Math.min(max, found.size())));
    }

    private List<ReceivedMessage> findIn(
            MasterConnections brokers, String shard, FindKey.Builder query, String topic, byte[] key, int max) {
        List<ReceivedMessage> found = new ArrayList<>();
        Map<Long, Long> starts = new LinkedHashMap<>();
        for (boolean more = true; more && found.size() < max; ) {
            query.setMax(Math.min(Limits.PAGE_SIZE, max - found.size()))
                    .clearQueues()
                    .addAllQueues(starts.keySet())
                    .clearOffsets()
                    .addAllOffsets(starts.values());
            KeyHits hits = askAnyReplica(brokers, shard, Request.newBuilder().setFindKey(query));
            Map<Long, List<Long>> byQueue = new LinkedHashMap<>();
            for (int i = 0; i < hits.getQueuesCount(); i++) {
                byQueue.computeIfAbsent(hits.getQueues(i), queue -> new ArrayList<>())
                        .add(hits.getOffsets(i));
                starts.put(hits.getQueues(i), hits.getOffsets(i) + 1);
            }
            byQueue.forEach((queue, offsets) -> found.addAll(messages.readAt(
                    new TopicQueue(topic, QueueId.queue(queue)),
                    offsets,
                    message -> Arrays.equals(message.key(), key))));
            more = hits.getQueuesCount() == query.getMax();
        }
        return found;
    }

    private KeyHits askAnyReplica(MasterConnections brokers, String shard, Request.Builder request) {
        Deadline deadline = Deadline.after(cluster.requestTimeout());
        return deadline.retry("look up a key in shard '" + shard + "'", () -> {
            for (BrokerRoute slave : slavesOf(shard)) {
                Duration share = Duration.ofNanos(Math.min(SLAVE_TIMEOUT.toNanos(), deadline.remainingNanos() / 2));
                try {
                    return brokers.askOnce(slave, request, Deadline.after(share))
                            .getKeyHits();
                } catch (KeelException e) {
                    LOG.debug("Slave {} could not look up a key: {}", slave.getName(), e.getMessage());
                }
            }
            BrokerRoute master = cluster.routes().master(shard);
            if (master == null) {
                throw new UnavailableException(cluster.routes().whyNoMaster(shard));
            }
            return brokers.askOnce(master, request, deadline).getKeyHits();
        });
    }

    /** Those that are in sync come first. */
    private List<BrokerRoute> slavesOf(String shard) {
        ShardRoute route = cluster.routes().shard(shard);
        return route == null
                ? List.of()
                : route.getBrokersList().stream()
                        .filter(broker ->
                                broker.getOnline() && !broker.getName().equals(route.getMaster()))
                        .sorted(Comparator.comparing(broker -> !broker.getInSync()))
                        .toList();
    }

    private static Instant clamp(Instant time) {
        return time.isBefore(Instant.EPOCH) ? Instant.EPOCH : time.isAfter(LAST_TIME) ? LAST_TIME : time;
    }
}
