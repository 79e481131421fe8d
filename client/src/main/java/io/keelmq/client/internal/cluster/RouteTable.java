package io.keelmq.client.internal.cluster;

import io.keelmq.client.KeelException;
import io.keelmq.proto.access.Rule;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.control.RouteUpdate;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.Permissions;
import io.keelmq.proto.wire.ProblemException;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Every shard, and the topics that this client watches, as last pushed. It outlives the stream that fills it, so that
 * a client keeps working while every nameserver is down. One thread writes it and any may read it.
 */
public final class RouteTable {
    /** Called on the route stream's event loop, after the table has changed. It must not block. */
    public interface Listener {
        default void shardChanged(ShardRoute shard) {}

        /** A topic is new to this table, or has been expanded. */
        default void topicChanged(TopicRoute topic) {}

        default void topicDeleted(TopicRoute topic) {}

        /** See {@link RouteTable#replacement}. */
        default void clusterReplaced() {}
    }

    private final Map<String, ShardRoute> shards = new ConcurrentHashMap<>();
    private final Map<String, TopicRoute> topicsByName = new ConcurrentHashMap<>();
    private final Map<Integer, TopicRoute> topicsById = new ConcurrentHashMap<>();
    private final List<Listener> listeners = new CopyOnWriteArrayList<>();
    private volatile long catalogVersion;
    private volatile @Nullable Problem replacement;
    private volatile Permissions permissions = Permissions.ALL;

    public void addListener(Listener listener) {
        listeners.add(listener);
    }

    public void removeListener(Listener listener) {
        listeners.remove(listener);
    }

    public @Nullable ShardRoute shard(String name) {
        return shards.get(name);
    }

    public Collection<ShardRoute> shards() {
        return Collections.unmodifiableCollection(shards.values());
    }

    /** The shard's master, or null while it has none. */
    public @Nullable BrokerRoute master(String shard) {
        ShardRoute route = shards.get(shard);
        if (route != null) {
            for (BrokerRoute broker : route.getBrokersList()) {
                if (broker.getName().equals(route.getMaster())) {
                    return broker;
                }
            }
        }
        return null;
    }

    /** One line on why {@link #master} is null. */
    public String whyNoMaster(String shard) {
        ShardRoute route = shards.get(shard);
        String reason = route == null ? "" : route.getNoMasterReason();
        return "shard '" + shard + "' has no master" + (reason.isEmpty() ? "" : ": " + reason);
    }

    /** Null if the topic does not exist, or is not watched. */
    public @Nullable TopicRoute topic(String name) {
        return topicsByName.get(name);
    }

    /** Why the nameserver has not sent a topic that it was asked for. */
    public KeelException whyNoTopic(String name) {
        Permissions now = permissions;
        return now.seesTopic(name)
                ? Failures.unknownTopic(name)
                : Failures.of(now.denial("use topic " + Names.quote(name)));
    }

    /** Throws if, as the nameserver last said, this client's user does not administer the group. */
    public void requireAdministrationOf(String group) {
        try {
            permissions.requireGroup(Rule.Action.ADMINISTER, group);
        } catch (ProblemException denial) {
            throw Failures.of(denial);
        }
    }

    public @Nullable TopicRoute topic(int id) {
        return topicsById.get(id);
    }

    public Collection<TopicRoute> topics() {
        return Collections.unmodifiableCollection(topicsByName.values());
    }

    /** At least the version that created any queue in this table. */
    public long catalogVersion() {
        return catalogVersion;
    }

    /** Set while the nameservers' addresses lead only to another cluster, so that these routes are of no use. */
    public @Nullable Problem replacement() {
        return replacement;
    }

    void replacedBy(Problem refusal) {
        replacement = refusal.toBuilder()
                .setRetriable(false)
                .setOutcomeUnknown(false)
                .setMessage(
                        "the cluster has been rebuilt or replaced since this client connected; connect again, and do not rely on earlier offsets ("
                                + refusal.getMessage() + ")")
                .build();
        listeners.forEach(Listener::clusterReplaced);
    }

    void permit(Permissions granted) {
        permissions = granted;
    }

    /** For a topic that a new stream has not sent again. One that is merely hidden stays, and its brokers say so. */
    void removeUnlessHidden(int topicId) {
        TopicRoute topic = topicsById.get(topicId);
        if (topic != null && permissions.seesTopic(topic.name())) {
            remove(topicId);
        }
    }

    void apply(RouteUpdate update) {
        replacement = null;
        update.getShardsList().forEach(this::put);
        update.getCatalog().getTopicsList().forEach(this::put);
        update.getCatalog().getDeletedTopicIdsList().forEach(this::remove);
    }

    void remove(int topicId) {
        TopicRoute topic = topicsById.remove(topicId);
        if (topic != null) {
            topicsByName.remove(topic.name(), topic);
            listeners.forEach(listener -> listener.topicDeleted(topic));
        }
    }

    private void put(ShardRoute shard) {
        ShardRoute known = shards.get(shard.getName());
        // A deposed nameserver may still speak for a moment.
        if (shard.getRemoved()) {
            shards.computeIfPresent(shard.getName(), (name, last) -> last.getEpoch() > shard.getEpoch() ? last : null);
        } else if (known == null || (shard.getEpoch() >= known.getEpoch() && !shard.equals(known))) {
            shards.put(shard.getName(), shard);
            listeners.forEach(listener -> listener.shardChanged(shard));
        }
    }

    private void put(Topic pushed) {
        TopicRoute topic = TopicRoute.of(pushed);
        TopicRoute known = topicsByName.get(topic.name());
        if (known != null) {
            // Ids and queue counts only grow.
            if (topic.id() < known.id() || (topic.id() == known.id() && topic.queues() <= known.queues())) {
                return;
            }
            if (topic.id() != known.id()) {
                remove(known.id());
            }
        }
        // Not the catalog's own version: a broker cut off from the nameserver could never reach that.
        long since = topic.placementOf(topic.queues() - 1).getSinceVersion();
        catalogVersion = Math.max(catalogVersion, since);
        topicsById.put(topic.id(), topic);
        topicsByName.put(topic.name(), topic);
        listeners.forEach(listener -> listener.topicChanged(topic));
    }
}
