package io.keelmq.client.internal.admin;

import io.keelmq.client.Admin;
import io.keelmq.client.BrokerDescription;
import io.keelmq.client.BrokerStats;
import io.keelmq.client.ClusterStatus;
import io.keelmq.client.DeadLetter;
import io.keelmq.client.GroupInfo;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeyMatch;
import io.keelmq.client.OffsetReset;
import io.keelmq.client.Permission;
import io.keelmq.client.PurgeOption;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Retention;
import io.keelmq.client.Schedules;
import io.keelmq.client.ShardInfo;
import io.keelmq.client.Start;
import io.keelmq.client.TopicInfo;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.TransactionInfo;
import io.keelmq.client.UserInfo;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.proto.control.ShardSummary;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Hands each of {@link Admin}'s operations to the class for its subject. */
public final class ClusterAdmin implements Admin {
    private final Topics topics;
    private final Shards shards;
    private final Brokers brokers;
    private final Groups groups;
    private final GroupDescriptions descriptions;
    private final GroupResets resets;
    private final StoredMessages messages;
    private final KeyedMessages keys;
    private final DeadLetters deadLetters;
    private final Skips skips;
    private final Users users;
    private final Transactions transactions;

    private final Schedules schedules;

    public ClusterAdmin(Cluster cluster, Schedules schedules) {
        this.schedules = schedules;
        topics = new Topics(cluster);
        shards = new Shards(cluster);
        brokers = new Brokers(cluster);
        messages = new StoredMessages(cluster, topics);
        keys = new KeyedMessages(cluster, topics, messages);
        RedriveTopics redrives = new RedriveTopics(cluster, messages);
        groups = new Groups(cluster);
        descriptions = new GroupDescriptions(cluster, groups);
        resets = new GroupResets(cluster, groups, redrives);
        skips = new Skips(cluster, groups, descriptions, messages);
        deadLetters = new DeadLetters(cluster, groups, messages, redrives);
        users = new Users(cluster);
        transactions = new Transactions(cluster);
    }

    @Override
    public TopicInfo createTopic(String topic, int queues) {
        return createTopic(topic, queues, Retention.DEFAULT);
    }

    @Override
    public TopicInfo createTopic(String topic, int queues, Retention retention) {
        return createTopic(topic, queues, retention, List.of());
    }

    @Override
    public TopicInfo createTopic(String topic, int queues, Retention retention, List<String> onShards) {
        if (!onShards.isEmpty()) {
            // A nameserver of release 1 would ignore the names, but refuses this.
            shards.list();
        }
        return topics.create(Map.of(topic, queues), retention, onShards).get(0);
    }

    @Override
    public List<ShardInfo> listShards() {
        return shards.list();
    }

    @Override
    public ShardInfo cordonShard(String shard) {
        return shards.setIntake(shard, ShardSummary.Intake.CORDONED);
    }

    @Override
    public ShardInfo uncordonShard(String shard) {
        return shards.setIntake(shard, ShardSummary.Intake.OPEN);
    }

    @Override
    public void removeShard(String shard) {
        List<ShardInfo> all = shards.list();
        // One with queues is refused anyway, and for the better reason.
        long queues = all.stream()
                .filter(known -> known.name().equals(shard))
                .mapToLong(ShardInfo::queues)
                .sum();
        if (queues == 0) {
            transactions.requireNoneNeeds(shard, all);
        }
        shards.remove(shard, queues);
    }

    @Override
    public TopicInfo setRetention(String topic, Retention retention) {
        return topics.setRetention(topic, retention);
    }

    @Override
    public void purgeShard(String shard, PurgeOption... options) {
        shards.purge(shard, List.of(options));
    }

    @Override
    public List<TopicInfo> createTopics(Map<String, Integer> queuesByTopic) {
        return topics.create(queuesByTopic, Retention.DEFAULT);
    }

    @Override
    public TopicInfo expandTopic(String topic, int queues) {
        return topics.expand(topic, queues);
    }

    @Override
    public void deleteTopic(String topic) {
        topics.delete(topic);
    }

    @Override
    public List<TopicInfo> listTopics() {
        return topics.list("");
    }

    @Override
    public List<TopicInfo> listTopics(String prefix) {
        return topics.list(prefix);
    }

    @Override
    public TopicInfo describeTopic(String topic) {
        return Topics.info(topics.fetch(topic));
    }

    @Override
    public List<QueueOffsets> offsets(String topic) {
        return topics.offsets(topic);
    }

    @Override
    public Schedules schedules() {
        return schedules;
    }

    @Override
    public List<QueueOffsets> offsets(String topic, int firstQueue, int max) {
        return topics.offsets(topic, firstQueue, positive(max));
    }

    @Override
    public List<TopicInfo> searchTopics(String text, String after, int max) {
        return topics.search(text, after, positive(max));
    }

    @Override
    public BrokerDescription describeBroker(String shard, String broker) {
        return brokers.describe(shard, broker);
    }

    @Override
    public ClusterStatus clusterStatus() {
        return shards.status();
    }

    @Override
    public BrokerStats brokerStats(String shard, String broker) {
        return brokers.stats(shard, broker);
    }

    @Override
    public ClusterStatus.Shard handOver(String shard, @Nullable String broker) {
        return shards.handOver(shard, broker);
    }

    @Override
    public ClusterStatus.Shard forceElection(String shard, String broker) {
        return shards.forceElection(shard, broker);
    }

    @Override
    public ClusterStatus.Shard forgetBroker(String shard, String broker) {
        return shards.forget(shard, broker);
    }

    @Override
    public List<TransactionInfo> listTransactions() {
        return transactions.list();
    }

    @Override
    public void abortTransaction(String id) {
        transactions.resolve(id, false);
    }

    @Override
    public void commitTransactionInDoubt(String id) {
        transactions.resolve(id, true);
    }

    @Override
    public List<GroupInfo> listGroups() {
        return groups.list();
    }

    @Override
    public GroupStatus describeGroup(String group) {
        return descriptions.describe(group);
    }

    @Override
    public List<OffsetReset> previewReset(String group, @Nullable String topic, Start to) {
        return resets.reset(group, topic, to, false);
    }

    @Override
    public List<OffsetReset> resetGroup(String group, @Nullable String topic, Start to) {
        return resets.reset(group, topic, to, true);
    }

    @Override
    public void deleteGroup(String group) {
        groups.delete(group);
    }

    @Override
    public List<DeadLetter> deadLetters(String group, int max) {
        return deadLetters.list(group, positive(max), Long.MAX_VALUE);
    }

    @Override
    public List<DeadLetter> deadLetters(String group, int max, int maxBytes) {
        if (maxBytes < 1) {
            throw new IllegalArgumentException("maxBytes is " + maxBytes + ", and must be at least 1");
        }
        return deadLetters.list(group, positive(max), maxBytes);
    }

    @Override
    public int redriveBefore(String group, long id) {
        return deadLetters.redrive(group, Integer.MAX_VALUE, id);
    }

    @Override
    public int discardBefore(String group, long id) {
        return deadLetters.discard(group, Integer.MAX_VALUE, id);
    }

    @Override
    public int redrive(String group, int max) {
        return deadLetters.redrive(group, positive(max), Long.MAX_VALUE);
    }

    @Override
    public int redrive(String group, Set<Long> letters) {
        return deadLetters.redrive(group, Set.copyOf(letters));
    }

    @Override
    public int discard(String group, int max) {
        return deadLetters.discard(group, positive(max), Long.MAX_VALUE);
    }

    @Override
    public int discard(String group, Set<Long> letters) {
        return deadLetters.discard(group, Set.copyOf(letters));
    }

    @Override
    public void deleteGroupTopic(String group, String topic) {
        groups.dropTopic(group, topic);
    }

    @Override
    public void skipMessage(String group, TopicQueue queue, long offset) {
        skips.skip(group, queue, offset);
    }

    @Override
    public Optional<ReceivedMessage> getMessage(String topic, int queue, long offset) {
        return messages.get(topic, queue, offset);
    }

    @Override
    public List<ReceivedMessage> findMessages(String topic, byte[] key, Instant from, Instant to, int max) {
        return keys.find(topic, key, from, to, positive(max));
    }

    @Override
    public List<KeyMatch> findByKey(String topic, byte[] key, Instant from, Instant to, int max) {
        return new GroupOutcomes(groups, descriptions, keys, topic, key).of(findMessages(topic, key, from, to, max));
    }

    @Override
    public TopicInfo setKeyIndex(String topic, boolean on) {
        return topics.setKeyIndex(topic, on);
    }

    @Override
    public void createUser(String user, @Nullable String secret) {
        users.create(user, secret);
    }

    @Override
    public void changeSecret(String user, String secret) {
        users.changeSecret(user, secret);
    }

    @Override
    public void deleteUser(String user) {
        users.delete(user);
    }

    @Override
    public List<UserInfo> listUsers() {
        return users.list();
    }

    @Override
    public void grant(String user, Permission permission) {
        users.grant(user, permission);
    }

    @Override
    public void revoke(String user, Permission permission) {
        users.revoke(user, permission);
    }

    @Override
    public void setQuota(String user, long produceBytesPerSecond, long consumeBytesPerSecond) {
        users.setQuota(user, produceBytesPerSecond, consumeBytesPerSecond);
    }

    private static int positive(int max) {
        if (max < 1) {
            throw new IllegalArgumentException("a maximum of " + max + " messages is too few; give at least 1");
        }
        return max;
    }
}
