package io.keelmq.client;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Manages topics, groups, shards and users. Every method blocks, waits out a failover for up to the client's request timeout,
 * and throws a {@link KeelException} on failure. It is safe for many threads.
 */
public interface Admin {
    /**
     * Creates a topic, and spreads its queues over the shards.
     *
     * @throws TopicExistsException if there is one of that name
     */
    TopicInfo createTopic(String topic, int queues);

    /** As {@link #createTopic(String, int)}, with a retention of its own. */
    TopicInfo createTopic(String topic, int queues, Retention retention);

    /**
     * As {@link #createTopic(String, int, Retention)}, on these shards only, to which its expansions keep too. An empty list
     * stands for every open shard.
     *
     * @throws InvalidRequestException if one of them is unknown or cordoned
     */
    TopicInfo createTopic(String topic, int queues, Retention retention, List<String> shards);

    /** Replaces a topic's whole retention. It applies to the messages that are there already. */
    TopicInfo setRetention(String topic, Retention retention);

    /**
     * Creates many topics, given the number of queues for each name. They are created in runs of 1,000, each all or
     * none, so after a failure the earlier runs remain.
     */
    List<TopicInfo> createTopics(Map<String, Integer> queuesByTopic);

    /**
     * Grows a topic to this many queues. Most keys then map to another queue. Each keeps its order for this SDK's
     * producers, groups and readers. A compacted topic cannot be expanded.
     */
    TopicInfo expandTopic(String topic, int queues);

    /** Deletes a topic. Its messages are unreadable at once; {@link #purgeShard} removes their bytes sooner than a shard would. */
    void deleteTopic(String topic);

    /** Every topic, in order of name. */
    List<TopicInfo> listTopics();

    /** The topics whose names start with the prefix, in order of name. */
    List<TopicInfo> listTopics(String prefix);

    /**
     * Up to {@code max} topics whose names have this text in them, in either case, in order of name.
     *
     * @param after the last name of the previous page, or empty for the first
     */
    List<TopicInfo> searchTopics(String text, String after, int max);

    /** A topic's queues and their shards. */
    TopicInfo describeTopic(String topic);

    /** The earliest and end offset of each of a topic's queues, in queue order. */
    List<QueueOffsets> offsets(String topic);

    /** Lists and changes scheduled and prepared messages. */
    Schedules schedules();

    /**
     * As {@link #offsets(String)}, for up to {@code max} queues from the first. A shard that has no master is not
     * waited for: its queues are left out.
     */
    List<QueueOffsets> offsets(String topic, int firstQueue, int max);

    /** The shards and their brokers. */
    ClusterStatus clusterStatus();

    /** What each shard holds and whether it takes more, in order of name. */
    List<ShardInfo> listShards();

    /** Keeps new queues and slots away from a shard, which goes on serving those that it has. */
    ShardInfo cordonShard(String shard);

    /** Lets a shard take new queues and slots, even if it has fewer replicas than the others. */
    ShardInfo uncordonShard(String shard);

    /**
     * Takes an empty shard whose brokers have stopped out of the cluster.
     *
     * @throws InvalidRequestException saying what it still holds, which transaction needs it, or which brokers run
     * @throws UnavailableException if another shard has no master to ask about its transactions
     */
    void removeShard(String shard);

    /** One broker's counts. It is asked once, so one that is down fails at once. */
    BrokerStats brokerStats(String shard, String broker);

    /** As {@link #brokerStats}, with its latencies, its log and the groups' places in that. */
    BrokerDescription describeBroker(String shard, String broker);

    /**
     * Makes an in-sync slave the shard's master, losing nothing, and returns once it is elected.
     *
     * @param broker the slave's name, or null to leave the choice to the nameserver
     */
    ClusterStatus.Shard handOver(String shard, @Nullable String broker);

    /**
     * Gives a shard that has no master this broker, even if it is not in sync. <b>Acknowledged messages that it lacks
     * are lost.</b>
     */
    ClusterStatus.Shard forceElection(String shard, String broker);

    /**
     * Takes a stopped broker that will not return off its shard's list, so that neither an election nor the repair of a
     * damaged log waits for it. What only that broker held may then be lost.
     */
    ClusterStatus.Shard forgetBroker(String shard, String broker);

    /**
     * Removes every deleted, expired and superseded byte from a shard's running brokers and its bucket, and returns when
     * that is done. It rewrites the whole log, so it may take long. It fails if the shard makes no headway for the request
     * timeout. Backups from before it can no longer read what it deleted from the bucket.
     */
    void purgeShard(String shard, PurgeOption... options);

    /** Every consumer group, in order of name. */
    List<GroupInfo> listGroups();

    /**
     * A group's members, and the owner and lag of each of its queues. A shard that has no master is not waited for: it
     * is named in {@link GroupStatus#unavailable}, and its queues are left out.
     */
    GroupStatus describeGroup(String group);

    /**
     * What {@link #resetGroup} would do. It changes nothing, and works while the group has members.
     *
     * @param topic one of the group's topics, or null for all of them
     */
    List<OffsetReset> previewReset(String group, @Nullable String topic, Start to);

    /**
     * Moves a group's offsets, backwards or forwards. It moves none until all the shards concerned have answered.
     *
     * @param topic one of the group's topics, or null for all of them
     * @throws GroupActiveException while the group has members
     */
    List<OffsetReset> resetGroup(String group, @Nullable String topic, Start to);

    /**
     * Deletes a group and its offsets. Its dead-letter topic stays.
     *
     * @throws GroupActiveException while the group has members
     */
    void deleteGroup(String group);

    /**
     * Makes a group forget a topic that it no longer reads, with its offsets there.
     *
     * @param topic a topic's name, or a prefix that the group subscribed to followed by {@code *}
     * @throws GroupActiveException while a member subscribes to it
     */
    void deleteGroupTopic(String group, String topic);

    /**
     * Makes a dead letter of the message that a group is stuck on, and moves its queue on. The group may be running.
     *
     * @param offset the message's, as {@link #describeGroup} shows it
     * @throws InvalidRequestException unless the queue is stuck on that message, or has no owner and is to go on there
     */
    void skipMessage(String group, TopicQueue queue, long offset);

    /**
     * Up to {@code max} of the group's dead letters that have not been redriven or discarded, oldest first. Any other message in its
     * dead-letter topic is logged and passed over, here and by {@link #redrive}.
     */
    List<DeadLetter> deadLetters(String group, int max);

    /** As {@link #deadLetters(String, int)}, but ends with the letter at which keys, headers and bodies reach {@code maxBytes}. */
    List<DeadLetter> deadLetters(String group, int max, int maxBytes);

    /**
     * Has the group handle up to {@code max} dead letters again, oldest first, and returns how many. Each goes to the
     * owner of the queue that it came from, under its first topic, queue and offset. No other group or reader sees it. If
     * the call fails, a repeat may send some a second time. A letter that cannot be sent is logged, and stays listed.
     */
    int redrive(String group, int max);

    /**
     * As {@link #redrive(String, int)}, for the letters with these {@link DeadLetter#id ids}.
     *
     * @throws InvalidRequestException if one of them is not listed, and then none is redriven
     */
    int redrive(String group, Set<Long> letters);

    /** As {@link #redrive(String, int)}, for all letters with a lower {@link DeadLetter#id id}. A repeat reaches no newer one. */
    int redriveBefore(String group, long id);

    /** Takes up to {@code max} dead letters off the list for good, oldest first, and returns how many. */
    int discard(String group, int max);

    /** As {@link #discard(String, int)}, for the letters with these {@link DeadLetter#id ids}, all of which must be listed. */
    int discard(String group, Set<Long> letters);

    /** As {@link #discard(String, int)}, for all letters with a lower {@link DeadLetter#id id}. A repeat reaches no newer one. */
    int discardBefore(String group, long id);

    /** The message at this offset, or nothing if it has expired, was compacted away or is not yet written. */
    Optional<ReceivedMessage> getMessage(String topic, int queue, long offset);

    /**
     * Up to {@code max} messages with this key that were stored from {@code from} until before {@code to}, oldest first in
     * each queue. Every shard of the topic is asked, on a slave if it has one. If the topic's {@linkplain #setKeyIndex index} is off, it reads
     * that stretch of the queues that the key maps or mapped to, and so misses a message whose sender chose another.
     *
     * @throws UnavailableException if a shard is down, or is still building its index after the request timeout
     */
    List<ReceivedMessage> findMessages(String topic, byte[] key, Instant from, Instant to, int max);

    /** As {@link #findMessages}, and says what each group did with each message. */
    List<KeyMatch> findByKey(String topic, byte[] key, Instant from, Instant to, int max);

    /** Turns the index of a topic's keys off, or on again, which indexes the messages that are there too. It starts on. */
    TopicInfo setKeyIndex(String topic, boolean on);

    /**
     * Adds a user, who may do nothing yet. This and the other changes to users are in force on every reachable broker
     * when they return, on open connections too.
     *
     * @param secret 8 to 1,024 characters, or null for a user who logs in with a certificate of this common name
     */
    void createUser(String user, @Nullable String secret);

    /** Gives a user a new secret, and ends the connections that logged in before. */
    void changeSecret(String user, String secret);

    /** Deletes a user with its permissions, and ends its connections. */
    void deleteUser(String user);

    /** Every user, in order of name; just the caller, unless it administers the cluster. */
    List<UserInfo> listUsers();

    /** Gives a user a permission, unless it has it already. */
    void grant(String user, Permission permission);

    /**
     * Takes a permission back.
     *
     * @throws InvalidRequestException unless the user has exactly this one
     */
    void revoke(String user, Permission permission);

    /** Slows a user down to so many bytes a second at each broker. 0 sets no limit. */
    void setQuota(String user, long produceBytesPerSecond, long consumeBytesPerSecond);

    /** The unfinished transactions of the SDK and of Kafka's clients, oldest first: the user's own, or an administrator's view of all. */
    List<TransactionInfo> listTransactions();

    /**
     * Aborts a transaction that is open or in doubt, and fences its producer.
     *
     * @throws InvalidRequestException if there is none with this id
     */
    void abortTransaction(String id);

    /** As {@link #abortTransaction}, to commit one that is in doubt and is known to have committed. */
    void commitTransactionInDoubt(String id);
}
