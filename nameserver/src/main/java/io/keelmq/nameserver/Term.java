package io.keelmq.nameserver;

import static java.util.Objects.requireNonNull;

import io.keelmq.nameserver.access.AccessFeed;
import io.keelmq.nameserver.access.Caller;
import io.keelmq.nameserver.access.Users;
import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.group.Groups;
import io.keelmq.nameserver.recovery.Recovery;
import io.keelmq.nameserver.route.Watches;
import io.keelmq.nameserver.shard.ShardDirectory;
import io.keelmq.nameserver.shard.ShardIntake;
import io.keelmq.nameserver.shard.Shards;
import io.keelmq.nameserver.stream.Conversation;
import io.keelmq.nameserver.stream.HeapBudget;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.nameserver.zookeeper.FencedStore;
import io.keelmq.proto.access.User;
import io.keelmq.proto.access.UserChange;
import io.keelmq.proto.auth.Authenticator;
import io.keelmq.proto.auth.Login;
import io.keelmq.proto.base.IdRange;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.config.Listeners;
import io.keelmq.proto.control.ClusterView;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.ShardSummary;
import io.keelmq.proto.group.DropSubscriptionRequest;
import io.keelmq.proto.group.DroppedTopics;
import io.keelmq.proto.group.GroupList;
import io.keelmq.proto.group.GroupToken;
import io.keelmq.proto.shard.ClassicGroupGrant;
import io.keelmq.proto.shard.ClassicGroupSync;
import io.keelmq.proto.shard.Counters;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.NamesPage;
import io.keelmq.proto.shard.ShardView;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.RedriveTopic;
import io.keelmq.proto.wire.Slots;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** All that a nameserver knows during one spell of being active: loaded from ZooKeeper, and dropped at its end. */
final class Term {
    record Config(
            String clusterId,
            boolean recovering,
            Listeners advertised,
            Duration releaseTimeout,
            Meters meters,
            ClusterSecret secret,
            Authenticator authenticator) {}

    private record Peer(Caller caller, Conversation<?> conversation) {}

    private static final Logger LOG = LoggerFactory.getLogger(Term.class);

    private final int number;
    private final Config config;
    private final Catalog catalog;
    private final Map<String, Watches> watchesByListener = new HashMap<>();
    private final Shards shards;
    private final ShardIntake intake;
    private final Groups groups;
    private final TopicChanges topics;
    private final Users users;
    private final Recovery recovery;
    private final AccessFeed access;
    private final ShardDirectory directory;
    private final Map<Outbox<?>, Peer> streams = new HashMap<>();

    Term(FencedStore begun, Config config, LongSupplier clock) {
        recovery = new Recovery(begun, clock);
        FencedStore store = recovery.store();
        this.number = store.term();
        this.config = config;
        HeapBudget heap = HeapBudget.forStored(Runtime.getRuntime().maxMemory() / 4);
        catalog = new Catalog(store, heap);
        users = new Users(store, config.secret());
        access = new AccessFeed(config.secret().isSet(), number, users, clock);
        Set<String> listeners = config.advertised().byName().keySet();
        listeners.forEach(name -> watchesByListener.put(name, new Watches(config.clusterId(), catalog, name)));
        directory = new ShardDirectory(store);
        shards = new Shards(new Shards.Context(
                store,
                catalog,
                config.clusterId(),
                clock,
                listeners,
                route -> watchesByListener.values().forEach(watches -> watches.publish(route)),
                config.meters()::countElection,
                access,
                directory,
                new FromBrokers()));
        intake = new ShardIntake(store, shards, catalog, directory);
        groups = new Groups(
                store,
                catalog,
                clock,
                config.releaseTimeout(),
                heap,
                access,
                this::beforeJoin,
                group -> shards.askToRelease(group, intake.forNewSlots()));
        topics = new TopicChanges(catalog, intake, groups, this::requireConfirmed, this::pushCatalog);
        boolean restarted = recovery.hasEnsembleRestarted();
        if (restarted) {
            LOG.atLevel(shards.census().isEmpty() ? Level.DEBUG : Level.INFO)
                    .log("ZooKeeper has been restarted, so each shard first hears from its in-sync brokers");
            shards.doubt();
        }
        boolean isEmpty = shards.census().isEmpty();
        recovery.beginTerm(restarted && !isEmpty, config.recovering() && isEmpty);
        publishMeters();
    }

    int number() {
        return number;
    }

    Catalog catalog() {
        return catalog;
    }

    TopicChanges topics() {
        return topics;
    }

    Watches watches(String listener) {
        return requireNonNull(watchesByListener.get(listener));
    }

    Shards shards() {
        return shards;
    }

    ShardIntake intake() {
        return intake;
    }

    /** A ZooKeeper that may have been restored does not know yet what the shard holds. */
    void removeShard(ShardSummary seen) {
        requireNothingForgotten();
        intake.remove(seen, groups.classicNames());
    }

    Groups groups() {
        return groups;
    }

    Users users() {
        return users;
    }

    /** Refuses a login that has ended on its way here. */
    Caller caller(Login login) {
        Caller caller = new Caller(login, users, config.secret().isSet() ? config.authenticator() : null);
        var _ = caller.permissions();
        return caller;
    }

    /** The user that a broker says it acts for. */
    Caller vouchedFor(String name) {
        if (name.equals(Login.ADMIN)) {
            return caller(Login.UNRESTRICTED);
        }
        if (users.find(name) instanceof User user) {
            return caller(Login.vouchedFor(user));
        }
        throw ProblemException.permanent(ProblemCode.PERMISSION_DENIED, "user " + Names.quote(name) + " was deleted");
    }

    /** {@code confirmed} runs once the brokers obey the change too. */
    void changeUser(UserChange change, Caller by, Runnable confirmed) {
        if (!config.secret().isSet()) {
            throw new IllegalArgumentException(
                    "this cluster has no authentication, so users would mean nothing; give its servers a 'cluster-secret-file'");
        }
        Runnable putInForce = users.change(change, by);
        LOG.info("User {} changed user {}: {}", by.user(), change.getName(), change.getKindCase());
        if (!change.hasGrant()) {
            recheckStreamsOf(change.getName());
        }
        access.userChanged(change.getName(), () -> {
            putInForce.run();
            if (change.hasGrant()) {
                recheckStreamsOf(change.getName());
            }
            confirmed.run();
        });
    }

    private void recheckStreamsOf(String user) {
        streams.forEach((stream, peer) -> {
            if (peer.caller().user().equals(user)) {
                recheck(stream, peer);
            }
        });
    }

    ShardView findSlot(int slot) {
        if (!directory.isFixed(slot)) {
            requireNothingForgotten();
        }
        return directory.find(slot, intake.forNewSlots());
    }

    /**
     * Kafka's clients know a group by its name alone. One that a restored ZooKeeper has forgotten must not pass for new, since its
     * consumers would then start at the end.
     */
    private void requireNothingForgotten() {
        requireConfirmed();
        if (!recovery.knowsEveryGroup(shards.masterDisks())) {
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE,
                    "ZooKeeper may have been restored, and a shard that may know more groups has no master; start it, or use 'keelmq cluster forget' on its brokers if they are gone for good");
        }
    }

    ClassicGroupGrant syncClassicGroup(ClassicGroupSync sync) {
        if ((sync.getAction() == ClassicGroupSync.Action.LOOK || sync.getAction() == ClassicGroupSync.Action.CLAIM)
                && !groups.classic().look(sync.getName()).hasGroup()) {
            requireNothingForgotten();
        }
        if (sync.getAction() == ClassicGroupSync.Action.LOOK) {
            return groups.classic().look(sync.getName());
        }
        directory.requireCoordinator(Slots.of(sync.getName()), sync.getShard(), sync.getEpoch());
        switch (sync.getAction()) {
            case CLAIM -> {
                return groups.classic().claim(sync, vouchedFor(sync.getUser()).payer());
            }
            case REPORT -> {
                return groups.classic().report(sync);
            }
            case RELEASE -> groups.classic().release(sync);
            case DELETE -> {
                if (groups.classic().release(sync)) {
                    deleteGroup(sync.getName());
                }
            }
            default -> throw new IllegalArgumentException("this nameserver does not know that change; upgrade it");
        }
        return ClassicGroupGrant.getDefaultInstance();
    }

    GroupList listGroupsForBroker(ListRequest request) {
        GroupList page = groups.list(request, _ -> true, true);
        return recovery.isConfirmed()
                ? page.toBuilder().setCatalogVersion(catalog.version()).build()
                : page;
    }

    GroupToken deleteGroup(String name) {
        GroupToken token = groups.delete(name);
        topics.deleteRedriveTopics(RedriveTopic.prefixOf(token.getGroupId()), _ -> true);
        return token;
    }

    DroppedTopics dropSubscription(DropSubscriptionRequest request) {
        DroppedTopics dropped = groups.drop(request);
        if (!request.getDryRun()) {
            topics.deleteRedriveTopics(
                    RedriveTopic.prefixOf(dropped.getGroupId()), Set.copyOf(dropped.getTopicIdsList())::contains);
        }
        return dropped;
    }

    ClusterView describeCluster(String listener) {
        return ClusterView.newBuilder()
                .setClusterId(config.clusterId())
                .setActiveNameserver(
                        config.advertised().find(listener).orElseThrow().toString())
                .addAllShards(shards.describe(listener))
                .build();
    }

    void tick(boolean afterPause) {
        if (afterPause) {
            shards.allowForPause();
            groups.restartDeadlines();
        }
        shards.tick();
        groups.tick();
        reviewRecovery();
        access.confirm();
        publishMeters();
    }

    void admit(Outbox<?> stream, Caller caller, Conversation<?> conversation) {
        streams.put(stream, new Peer(caller, conversation));
    }

    boolean holds(Outbox<?> stream) {
        return streams.containsKey(stream);
    }

    boolean dismiss(Outbox<?> stream) {
        return streams.remove(stream) != null;
    }

    void end(ProblemException reason) {
        streams.keySet().forEach(stream -> stream.fail(reason));
        access.stopWaiting();
        shards.abandonHandovers();
        config.meters().publish(Meters.Snapshot.STANDBY);
    }

    private static void recheck(Outbox<?> stream, Peer peer) {
        try {
            var _ = peer.caller().permissions();
            peer.conversation().permissionsChanged();
        } catch (ProblemException refusal) {
            stream.fail(refusal);
        }
    }

    private void pushCatalog() {
        shards.pushCatalog();
        watchesByListener.values().forEach(Watches::pushCatalog);
    }

    private void reviewRecovery() {
        recovery.review(!shards.awaitsAnyBroker(), shards.masterDisks(), catalog, groups);
    }

    private void requireConfirmed() {
        reviewRecovery();
        recovery.requireConfirmed();
    }

    private void beforeJoin(boolean isListed, long groupId) {
        if (!isListed) {
            requireConfirmed();
            if (recovery.isForgottenGroup(groupId) && !recovery.areRecovered(shards.masterDisks())) {
                throw ProblemException.retriable(
                        ProblemCode.UNAVAILABLE,
                        "ZooKeeper has forgotten this group, and a shard that may know it has no master");
            }
        }
        recovery.requireABroker();
    }

    private void publishMeters() {
        config.meters()
                .publish(new Meters.Snapshot(
                        number,
                        catalog.size(),
                        groups.size(),
                        groups.memberCount(),
                        shards.census(),
                        groups.stuckGroups()));
    }

    private final class FromBrokers implements Shards.Restores {
        @Override
        public void compare(Counters seen) {
            recovery.compare(seen, catalog, groups);
        }

        @Override
        public List<IdRange> forgottenTopicIds(String disk) {
            return recovery.forgottenTopicIds(disk);
        }

        @Override
        public void beforeNewShard() {
            requireConfirmed();
        }

        @Override
        public void takeBack(Member master, NamesPage names) {
            List<Topic> restored = catalog.restore(names.getTopicsList(), recovery::isForgottenTopic);
            restored.forEach(topic ->
                    LOG.warn("Recovered topic {} from the log of {}", Names.quote(topic.getName()), master.getName()));
            groups.restore(names.getGroupsList(), recovery::isForgottenGroup);
            if (names.getComplete()) {
                recovery.onRecovered(master.getDiskId());
                catalog.touch();
            }
            pushCatalog();
            groups.topicsChanged(restored);
        }
    }
}
