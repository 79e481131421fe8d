package io.keelmq.nameserver.shard;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.keelmq.nameserver.election.ShardElection;
import io.keelmq.nameserver.znode.DirectoryRecord;
import io.keelmq.nameserver.zookeeper.FencedStore;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.shard.Replica;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.shard.ShardView;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.Slots;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;

/**
 * What every broker is told of every shard, since Kafka's clients ask any of them: who leads, each broker's node id, and
 * which slots the shard coordinates. Node ids and slots are stored before they are told. Node ids never change, and a slot
 * moves only when its shard is removed.
 */
public final class ShardDirectory {
    private static final String PATH = "/directory";
    private static final int COUNTER_BITS = 40;

    private final FencedStore store;
    private final Map<String, DirectoryRecord> records = new HashMap<>();
    private final Map<String, ShardView> views = new TreeMap<>();
    private final Set<Consumer<ShardView>> followers = new HashSet<>();
    private long version;

    public ShardDirectory(FencedStore store) {
        this.store = store;
        version = (long) store.term() << COUNTER_BITS;
        if (store.exists(PATH)) {
            records.putAll(store.readChildren(PATH, DirectoryRecord.parser()));
        }
    }

    /**
     * The shard of a slot. A new slot goes to the shard that ranks highest for it, so a ZooKeeper that has forgotten the choice
     * makes the same one again. Only open shards count, if any of them serves Kafka's clients.
     */
    public ShardView find(int slot, Set<String> open) {
        boolean anyOpen = views.values().stream()
                .anyMatch(view -> open.contains(view.getName())
                        && view.getBrokersList().stream().anyMatch(broker -> broker.getNodeId() > 0));
        return owner(slot)
                .orElseGet(() -> fix(
                        slot,
                        views.values().stream()
                                .filter(view -> view.getBrokersList().stream()
                                        .anyMatch(broker -> broker.getNodeId() > 0
                                                && broker.getName().equals(view.getMaster())))
                                .map(ShardView::getName)
                                .filter(shard -> !anyOpen || open.contains(shard))
                                .max(Comparator.comparing(
                                        shard -> UUID.nameUUIDFromBytes((slot + " " + shard).getBytes(UTF_8))))
                                .orElseThrow(() -> ProblemException.retriable(
                                        ProblemCode.UNAVAILABLE,
                                        "no shard has a master that serves Kafka's clients"))));
    }

    int slotsOf(String shard) {
        return recordOf(shard).getSlotsCount();
    }

    boolean coordinates(String shard, String group) {
        return recordOf(shard).getSlotsList().contains(Slots.of(group));
    }

    /** Each is fixed anew at its next use. */
    void freeSlotsOf(String shard) {
        if (slotsOf(shard) > 0) {
            save(shard, recordOf(shard).toBuilder().clearSlots());
            publish(requireNonNull(views.get(shard)).toBuilder().clearSlots());
        }
    }

    public boolean isFixed(int slot) {
        return owner(slot).isPresent();
    }

    /** Throws unless this master coordinates the slot. One that ZooKeeper has forgotten goes back to it. */
    public void requireCoordinator(int slot, String shard, int epoch) {
        if (!(views.get(shard) instanceof ShardView view) || view.getEpoch() != epoch) {
            throw ProblemException.retriable(
                    ProblemCode.NOT_MASTER, "epoch " + epoch + " is not the shard's present one");
        }
        if (!owner(slot).orElseGet(() -> fix(slot, shard)).getName().equals(shard)) {
            throw ProblemException.permanent(ProblemCode.FENCED, "another shard coordinates this group");
        }
    }

    void follow(Consumer<ShardView> follower) {
        followers.add(follower);
        views.values().forEach(follower);
    }

    void unfollow(Consumer<ShardView> follower) {
        followers.remove(follower);
    }

    /** Tells the brokers, if anything has changed. */
    void publish(ShardState state, ShardElection election) {
        DirectoryRecord record = withNodeIds(state);
        ShardView.Builder view = ShardView.newBuilder()
                .setName(state.getName())
                .setEpoch(state.getEpoch())
                .setMaster(election.master())
                .addAllSlots(record.getSlotsList());
        for (Replica replica : state.getReplicasList()) {
            String name = replica.getMember().getName();
            view.addBrokersBuilder()
                    .setName(name)
                    .setNodeId(kafkaAddresses(replica).isEmpty() ? 0 : record.getNodeIdsOrThrow(name))
                    .putAllKafkaAddresses(kafkaAddresses(replica))
                    .setReplicationAddress(replica.getReplicationAddress())
                    .setOnline(election.isOnline(name))
                    .setInSync(election.isInSync(name))
                    .setReadOnly(replica.getReadOnly());
        }
        publish(view);
    }

    private ShardView publish(ShardView.Builder next) {
        if (views.get(next.getName()) instanceof ShardView last
                && last.equals(next.setVersion(last.getVersion()).build())) {
            return last;
        }
        ShardView view = next.setVersion(++version).build();
        views.put(view.getName(), view);
        List.copyOf(followers).forEach(follower -> follower.accept(view));
        return view;
    }

    private DirectoryRecord withNodeIds(ShardState state) {
        for (Replica replica : state.getReplicasList()) {
            String name = replica.getMember().getName();
            if (!kafkaAddresses(replica).isEmpty() && !recordOf(state.getName()).containsNodeIds(name)) {
                int id = 1
                        + records.values().stream()
                                .mapToInt(DirectoryRecord::getHighestNodeId)
                                .max()
                                .orElse(0);
                Map<String, Integer> listed =
                        new HashMap<>(recordOf(state.getName()).getNodeIdsMap());
                listed.keySet()
                        .retainAll(state.getReplicasList().stream()
                                .map(each -> each.getMember().getName())
                                .toList());
                save(
                        state.getName(),
                        recordOf(state.getName()).toBuilder()
                                .clearNodeIds()
                                .putAllNodeIds(listed)
                                .putNodeIds(name, id)
                                .setHighestNodeId(id));
            }
        }
        return recordOf(state.getName());
    }

    private Optional<ShardView> owner(int slot) {
        return views.values().stream()
                .filter(view -> view.getSlotsList().contains(slot))
                .findFirst();
    }

    private ShardView fix(int slot, String shard) {
        if (slot < 0 || slot >= Slots.COUNT) {
            throw new IllegalArgumentException("there is no slot " + slot);
        }
        save(shard, recordOf(shard).toBuilder().addSlots(slot));
        return publish(requireNonNull(views.get(shard)).toBuilder().addSlots(slot));
    }

    private DirectoryRecord recordOf(String shard) {
        return records.getOrDefault(shard, DirectoryRecord.getDefaultInstance());
    }

    private void save(String shard, DirectoryRecord.Builder next) {
        FencedStore.Transaction transaction = store.transaction();
        if (records.isEmpty() && !store.exists(PATH)) {
            transaction.createFolder(PATH);
        }
        String path = PATH + "/" + shard;
        (records.containsKey(shard) ? transaction.update(path, next.build()) : transaction.create(path, next.build()))
                .commit();
        records.put(shard, next.build());
    }

    private static Map<String, String> kafkaAddresses(Replica replica) {
        Map<String, String> addresses = new HashMap<>();
        replica.getAddressesMap().forEach((listener, address) -> {
            if (listener.startsWith(Names.KAFKA_LISTENER_PREFIX)) {
                addresses.put(listener.substring(Names.KAFKA_LISTENER_PREFIX.length()), address);
            }
        });
        return addresses;
    }
}
