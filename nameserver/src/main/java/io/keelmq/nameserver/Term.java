package io.keelmq.nameserver;

import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.group.Groups;
import io.keelmq.nameserver.route.Watches;
import io.keelmq.nameserver.shard.Shards;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.nameserver.zookeeper.FencedStore;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.ClusterView;
import io.keelmq.proto.control.CreateTopicsRequest;
import io.keelmq.proto.control.TopicList;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ProblemException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;

/** All that a nameserver knows during one spell of being active: loaded from ZooKeeper, and dropped at its end. */
final class Term {
    record Config(String clusterId, Address address, Duration releaseTimeout, Meters meters) {}

    private final int number;
    private final Config config;
    private final Catalog catalog;
    private final Watches watches;
    private final Shards shards;
    private final Groups groups;
    private final Set<Outbox<?>> streams = new HashSet<>();

    Term(FencedStore store, Config config, LongSupplier clock) {
        this.number = store.term();
        this.config = config;
        catalog = new Catalog(store);
        watches = new Watches(config.clusterId(), catalog);
        shards = new Shards(new Shards.Context(
                store, catalog, config.clusterId(), clock, watches::publish, config.meters()::countElection));
        groups = new Groups(store, catalog, clock, config.releaseTimeout());
        publishMeters();
    }

    int number() {
        return number;
    }

    Catalog catalog() {
        return catalog;
    }

    Watches watches() {
        return watches;
    }

    Shards shards() {
        return shards;
    }

    Groups groups() {
        return groups;
    }

    TopicList createTopics(CreateTopicsRequest request) {
        TopicList created = catalog.create(request, shards.forNewQueues());
        pushCatalog();
        groups.topicsChanged(created.getTopicsList());
        return created;
    }

    Topic expandTopic(TopicSpec request) {
        Topic expanded = catalog.expand(request, shards.forNewQueues());
        pushCatalog();
        groups.topicsChanged(List.of(expanded));
        return expanded;
    }

    void deleteTopic(String name) {
        Topic deleted = catalog.delete(name);
        groups.topicDeleted(deleted);
        pushCatalog();
    }

    ClusterView describeCluster() {
        return ClusterView.newBuilder()
                .setClusterId(config.clusterId())
                .setActiveNameserver(config.address().toString())
                .addAllShards(shards.describe())
                .build();
    }

    void tick(boolean afterPause) {
        if (afterPause) {
            shards.allowForPause();
            groups.restartDeadlines();
        }
        shards.tick();
        groups.tick();
        publishMeters();
    }

    void admit(Outbox<?> stream) {
        streams.add(stream);
    }

    boolean holds(Outbox<?> stream) {
        return streams.contains(stream);
    }

    boolean dismiss(Outbox<?> stream) {
        return streams.remove(stream);
    }

    void end(ProblemException reason) {
        streams.forEach(stream -> stream.fail(reason));
        shards.abandonHandovers();
        config.meters().publish(Meters.Snapshot.STANDBY);
    }

    private void pushCatalog() {
        shards.pushCatalog();
        watches.pushCatalog();
    }

    private void publishMeters() {
        config.meters()
                .publish(new Meters.Snapshot(
                        number, catalog.size(), shards.brokersOnline(), shards.withoutMaster(), groups.memberCount()));
    }
}
