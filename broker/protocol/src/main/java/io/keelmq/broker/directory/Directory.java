package io.keelmq.broker.directory;

import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.shard.BrokerView;
import io.keelmq.proto.shard.ShardView;
import io.keelmq.proto.wire.Slots;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Every topic and every shard, as the nameserver last told. Its link's thread writes, and any thread reads. It outlasts the
 * link, so it may be behind: {@link Nameservers#catchUp} ends that.
 */
public final class Directory {
    private record Waiter(long version, CompletableFuture<Boolean> reached) {}

    private final Map<String, Topic> byName = new ConcurrentSkipListMap<>();
    private final Map<Integer, Topic> byId = new ConcurrentHashMap<>();
    private final Map<String, ShardView> shards = new ConcurrentSkipListMap<>();
    private final Map<Integer, String> coordinators = new ConcurrentHashMap<>();

    /** By node id, on the monotonic clock. */
    private final Map<Integer, Long> offlineSinceNanos = new ConcurrentHashMap<>();

    private final Set<Waiter> waiters = ConcurrentHashMap.newKeySet();
    private volatile long version;

    public @Nullable Topic topic(String name) {
        return byName.get(name);
    }

    public @Nullable Topic topic(int id) {
        return byId.get(id);
    }

    /** In the order of their names. */
    public Collection<Topic> topics() {
        return byName.values();
    }

    /** Null unless there is such a queue. */
    public @Nullable String shardOf(long queue) {
        int number = QueueId.queue(queue);
        for (Placement range : byId.getOrDefault(QueueId.topicId(queue), Topic.getDefaultInstance())
                .getPlacementsList()) {
            if (number >= range.getFirstQueue() && number - range.getFirstQueue() < range.getCount()) {
                return range.getShard();
            }
        }
        return null;
    }

    /** One that is not known has no broker. */
    public ShardView shard(String name) {
        return shards.getOrDefault(name, ShardView.getDefaultInstance());
    }

    /** In the order of their names, without those that have neither a broker nor a slot, such as one that was removed. */
    public Collection<ShardView> shards() {
        return shards.values().stream()
                .filter(shard -> shard.getBrokersCount() + shard.getSlotsCount() > 0)
                .toList();
    }

    /** The shard that coordinates a group, or null if its slot has never been used. */
    public @Nullable String coordinatorOf(String group) {
        return coordinators.get(Slots.of(group));
    }

    public static Optional<BrokerView> masterOf(ShardView shard) {
        return shard.getBrokersList().stream()
                .filter(broker -> broker.getName().equals(shard.getMaster()))
                .findFirst();
    }

    /** For how long a broker has been known to be offline. */
    public Duration offlineFor(BrokerView broker) {
        return offlineSinceNanos.get(broker.getNodeId()) instanceof Long since
                ? Duration.ofNanos(System.nanoTime() - since)
                : Duration.ZERO;
    }

    /** An old view is ignored. Any thread may give one. */
    public synchronized void update(ShardView view) {
        ShardView before = shard(view.getName());
        if (view.getVersion() <= before.getVersion()) {
            return;
        }
        Set<Integer> offline = view.getBrokersList().stream()
                .filter(broker -> !broker.getOnline())
                .map(BrokerView::getNodeId)
                .collect(Collectors.toSet());
        before.getBrokersList().stream()
                .map(BrokerView::getNodeId)
                .filter(id -> !offline.contains(id))
                .forEach(offlineSinceNanos::remove);
        offline.forEach(id -> offlineSinceNanos.putIfAbsent(id, System.nanoTime()));
        shards.put(view.getName(), view);
        view.getSlotsList().forEach(slot -> coordinators.put(slot, view.getName()));
        Set<Integer> slots = Set.copyOf(view.getSlotsList());
        before.getSlotsList().stream()
                .filter(slot -> !slots.contains(slot))
                .forEach(slot -> coordinators.remove(slot, view.getName()));
    }

    public void update(Collection<Topic> changed, Collection<Integer> deleted, long catalogVersion) {
        for (Topic topic : changed) {
            Topic before = byId.put(topic.getId(), topic);
            byName.put(topic.getName(), topic);
            if (before != null && !before.getName().equals(topic.getName())) {
                byName.remove(before.getName(), before);
            }
        }
        for (int id : deleted) {
            if (byId.remove(id) instanceof Topic gone) {
                byName.remove(gone.getName(), gone);
            }
        }
        version = catalogVersion;
        waiters.forEach(this::check);
    }

    /** Completes once this knows the topics up to a version. The caller bounds the wait. */
    @SuppressWarnings("FutureReturnValueIgnored")
    CompletableFuture<Boolean> reach(long catalogVersion) {
        Waiter waiter = new Waiter(catalogVersion, new CompletableFuture<>());
        waiters.add(waiter);
        waiter.reached.whenComplete((_, _) -> waiters.remove(waiter));
        check(waiter);
        return waiter.reached;
    }

    private void check(Waiter waiter) {
        if (version >= waiter.version) {
            waiter.reached.complete(true);
        }
    }
}
