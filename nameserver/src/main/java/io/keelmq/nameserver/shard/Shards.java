package io.keelmq.nameserver.shard;

import io.keelmq.nameserver.access.AccessFeed;
import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.election.ShardElection;
import io.keelmq.nameserver.stream.Conversation;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.nameserver.zookeeper.Candidacy;
import io.keelmq.nameserver.zookeeper.FencedStore;
import io.keelmq.proto.base.IdRange;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.control.ElectionRequest;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.shard.BrokerMessage;
import io.keelmq.proto.shard.BrokerUpdate;
import io.keelmq.proto.shard.ClassicGroupSync;
import io.keelmq.proto.shard.Counters;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.NamesPage;
import io.keelmq.proto.shard.Register;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.Slots;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;

/** Every shard. One comes into being when its first broker registers. */
public final class Shards {
    /** What shards need of the term. Routes are published, by listener, whether or not they have changed. */
    public record Context(
            FencedStore store,
            Catalog catalog,
            String clusterId,
            LongSupplier clock,
            Set<String> listeners,
            Consumer<Function<String, ShardRoute>> routes,
            Runnable onElection,
            AccessFeed access,
            ShardDirectory directory,
            Restores restores) {}

    /** What brokers tell, and are told, of a ZooKeeper that is behind their logs. */
    public interface Restores {
        void compare(Counters seen);

        List<IdRange> forgottenTopicIds(String disk);

        /** Throws while a broker may yet turn up that holds a shard which was forgotten. */
        void beforeNewShard();

        void takeBack(Member master, NamesPage names);
    }

    static final String PATH = Candidacy.SHARDS;
    /** All routes travel in one message. */
    private static final int MAX_SHARDS = 256;
    /** A full heartbeat timeout, in which brokers that gave up on a paused nameserver can attach again. */
    private static final long GRACE_AFTER_PAUSE_MILLIS = 3_000;

    private final Context context;
    private final Map<String, Shard> shards = new TreeMap<>();
    /** What is left of each shard that was removed. */
    private final Map<String, ShardState> removed = new HashMap<>();

    private long graceEndMillis;

    public Shards(Context context) {
        this.context = context;
        if (!context.store().exists(PATH)) {
            context.store().transaction().createFolder(PATH).commit();
        }
        context.store().readChildren(PATH, ShardState.parser()).forEach((name, state) -> {
            if (state.getEpoch() == 0 && state.getReplicasCount() == 0) {
                removed.put(name, state);
                // A broker that missed the removal would go on sending Kafka's clients to the shard's old slots.
                context.directory()
                        .publish(state, new ShardElection(state, context.clock().getAsLong()));
                return;
            }
            Shard shard = new Shard(state, context);
            shards.put(name, shard);
            shard.settle();
        });
    }

    public Conversation<BrokerMessage> open(Outbox<BrokerUpdate> outbox) {
        return new BrokerStream(this, context, outbox);
    }

    public List<ShardRoute> describe(String listener) {
        return shards.values().stream().map(shard -> shard.describe(listener)).toList();
    }

    /** Answers once another epoch has begun. */
    public void handOver(ElectionRequest request, String listener, Outbox<ShardRoute> answer) {
        require(request.getShard()).handOver(request, listener, answer);
    }

    public ShardRoute forceElection(ElectionRequest request, String listener) {
        return require(request.getShard()).forceElection(request, listener);
    }

    public ShardRoute forget(ElectionRequest request, String listener) {
        return require(request.getShard()).forget(Names.broker(request.getBroker()), listener);
    }

    /** Asks a group's coordinator to give it back. The request may be lost. */
    public void askToRelease(ClassicGroupSync group, Set<String> open) {
        require(context.directory().find(Slots.of(group.getName()), open).getName())
                .tellMaster(BrokerUpdate.newBuilder().setReleaseGroup(group));
    }

    /** ZooKeeper may have been restored. */
    public void doubt() {
        shards.values().forEach(Shard::doubt);
    }

    public boolean awaitsAnyBroker() {
        return shards.values().stream().anyMatch(Shard::awaitsAnyBroker);
    }

    public boolean expectsAnyBroker() {
        return shards.values().stream().anyMatch(Shard::expectsAnyBroker);
    }

    /** An empty id stands for a shard that has no master. One whose brokers have all been forgotten is left out. */
    public List<String> masterDisks() {
        return shards.values().stream()
                .filter(Shard::hasBrokers)
                .map(Shard::masterDisk)
                .toList();
    }

    public void abandonHandovers() {
        shards.values().forEach(Shard::abandonHandovers);
    }

    public void pushCatalog() {
        shards.values().forEach(Shard::pushCatalog);
    }

    /** Holds the elections' time still for a while. */
    public void allowForPause() {
        graceEndMillis = context.clock().getAsLong() + GRACE_AFTER_PAUSE_MILLIS;
    }

    public void tick() {
        if (context.clock().getAsLong() >= graceEndMillis) {
            shards.values().forEach(Shard::tick);
        }
    }

    public List<Census> census() {
        return shards.values().stream().map(Shard::census).toList();
    }

    Shard attach(Register request, BrokerStream stream) {
        Shard shard = shards.get(request.getShard());
        if (shard == null) {
            if (!request.getMemory().hasShard()) {
                context.restores().beforeNewShard();
            }
            if (shards.size() >= MAX_SHARDS) {
                throw ProblemException.permanent(
                        ProblemCode.TOO_LARGE,
                        "the cluster has " + MAX_SHARDS + " shards, which is the most; join one of them");
            }
            shard = new Shard(
                    removed.getOrDefault(request.getShard(), ShardElection.newShard(request.getShard())), context);
        }
        shard.attach(request, stream);
        shards.put(request.getShard(), shard);
        removed.remove(request.getShard());
        return shard;
    }

    void remove(Shard shard) {
        removed.put(shard.name(), shard.retire());
        shards.remove(shard.name());
    }

    Shard require(String name) {
        Shard shard = shards.get(name);
        if (shard == null) {
            throw ProblemException.permanent(
                    ProblemCode.UNKNOWN_SHARD,
                    "there is no shard " + Names.quote(name) + "; 'keelmq cluster status' shows those there are");
        }
        return shard;
    }
}
