package io.keelmq.nameserver.shard;

import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.zookeeper.FencedStore;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.ShardList;
import io.keelmq.proto.control.ShardSummary;
import io.keelmq.proto.control.ShardSummary.Intake;
import io.keelmq.proto.shard.IntakeRecord;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Which shards are given new queues and slots, and whether one may be removed.
 *
 * <p>A shard is open if it holds queues already, or has as many replicas as any other. That depends only on what is
 * registered now, so the order in which a cluster's brokers start makes no difference, and a broker with a mistyped shard
 * gets nothing. An operator can open or cordon any shard.
 */
public final class ShardIntake {
    private static final Logger LOG = LoggerFactory.getLogger(ShardIntake.class);
    private static final String PATH = "/intake";
    private static final int MAX_NAMED = 5;

    private final FencedStore store;
    private final Shards shards;
    private final Catalog catalog;
    private final ShardDirectory directory;
    private IntakeRecord record;

    public ShardIntake(FencedStore store, Shards shards, Catalog catalog, ShardDirectory directory) {
        this.store = store;
        this.shards = shards;
        this.catalog = catalog;
        this.directory = directory;
        record = store.exists(PATH) ? store.read(PATH, IntakeRecord.parser()) : IntakeRecord.getDefaultInstance();
    }

    public ShardList list() {
        return ShardList.newBuilder()
                .addAllShards(shards.census().stream().map(this::summaryOf).toList())
                .build();
    }

    /** The open shards, or else the cordoned ones: a topic can be refused, but every group needs a coordinator. */
    public Set<String> forNewSlots() {
        Set<String> open = open();
        return open.isEmpty() ? Set.copyOf(record.getCordonedList()) : open;
    }

    private Set<String> open() {
        List<Census> all = shards.census();
        int most = mostReplicas(all);
        return all.stream()
                .filter(shard -> intakeOf(shard, most) == Intake.OPEN)
                .map(Census::shard)
                .collect(Collectors.toSet());
    }

    /** The open shards with a master, so that no new topic begins life unusable; if none has one, all that could. */
    public List<String> forNewQueues() {
        Set<String> open = open();
        List<Census> all =
                shards.census().stream().filter(shard -> shard.replicas() > 0).toList();
        List<Census> taking =
                all.stream().filter(shard -> open.contains(shard.shard())).toList();
        if (taking.isEmpty() && !all.isEmpty()) {
            throw refusal(
                    "every shard is cordoned, or new with too few replicas; see 'keelmq shard list', and uncordon one");
        }
        return namesOf(
                taking.stream().anyMatch(Census::hasMaster)
                        ? taking.stream().filter(Census::hasMaster).toList()
                        : taking);
    }

    /** Those of some shards that can take queues now, or else as {@link #forNewQueues}. */
    public List<String> preferring(Collection<String> wanted) {
        List<String> able = namesOf(shards.census().stream()
                .filter(shard -> wanted.contains(shard.shard()) && shard.hasMaster() && !isCordoned(shard.shard()))
                .toList());
        return able.isEmpty() ? forNewQueues() : able;
    }

    /** For a new topic whose creator has named its shards. They may be new, and then stay so. */
    public List<String> chosen(List<String> names) {
        List<String> distinct = names.stream().distinct().sorted().toList();
        for (String name : distinct) {
            ShardSummary shard = summaryOf(shards.require(name).census());
            if (shard.getIntake() == Intake.CORDONED) {
                throw refusal(
                        "shard " + Names.quote(name) + " is cordoned; choose another, or use 'keelmq shard uncordon'");
            } else if (shard.getReplicas() == 0) {
                throw refusal("shard " + Names.quote(name) + " has no broker that could be its master; start one");
            } else if (shard.getIntake() == Intake.NEW
                    && !record.getStillNewList().contains(name)) {
                save(record.toBuilder().addStillNew(name));
            }
        }
        return distinct;
    }

    /** For the expansion of a topic whose creator had named its shards. */
    public List<String> stillChosen(Topic topic) {
        List<String> able = namesOf(shards.census().stream()
                .filter(shard -> topic.getChosenShardsList().contains(shard.shard()) && !isCordoned(shard.shard()))
                .toList());
        if (able.isEmpty()) {
            throw refusal("topic " + Names.quote(topic.getName()) + " keeps to " + topic.getChosenShardsList()
                    + ", which is cordoned; use 'keelmq shard uncordon'");
        }
        return able;
    }

    public ShardSummary set(String name, Intake intake) {
        Census shard = shards.require(name).census();
        switch (intake) {
            case OPEN -> save(without(name).addOpened(name));
            case CORDONED -> save(without(name).addCordoned(name));
            default -> throw new IllegalArgumentException("a shard can only be opened or cordoned");
        }
        LOG.info("Shard {} is now {}", name, intake);
        return summaryOf(shard);
    }

    /** A caller who saw the shard without queues has made sure that no unfinished transaction needs it, which only brokers know. */
    public void remove(ShardSummary seen, List<String> classicGroups) {
        String name = seen.getName();
        Shard shard = shards.require(name);
        List<String> obstacles = new ArrayList<>();
        if (catalog.queuesOn(name) > 0) {
            obstacles.add("it holds " + catalog.queuesOn(name) + " queue(s) of " + topicsOn(name)
                    + ", which must be deleted");
        } else if (seen.getQueues() > 0) {
            obstacles.add("it had queues a moment ago; try again");
        }
        List<String> held = classicGroups.stream()
                .filter(group -> directory.coordinates(name, group))
                .toList();
        if (!held.isEmpty()) {
            obstacles.add("it coordinates " + held.size() + " group(s) of Kafka's clients, such as "
                    + held.stream().limit(MAX_NAMED).map(Names::quote).collect(Collectors.joining(", "))
                    + ", which must be deleted while it runs");
        }
        if (!shard.runningBrokers().isEmpty()) {
            obstacles.add(
                    String.join(" and ", shard.runningBrokers()) + " must be stopped, and silent for a few seconds");
        }
        if (!obstacles.isEmpty()) {
            throw refusal("shard " + Names.quote(name) + " cannot be removed: " + String.join("; ", obstacles));
        }
        directory.freeSlotsOf(name);
        shards.remove(shard);
        // Last, or a failover in between would leave a stopped shard without its cordon.
        save(without(name));
        LOG.warn("Shard {} is removed", name);
    }

    private String topicsOn(String shard) {
        List<String> named = new ArrayList<>();
        int count = 0;
        for (Topic topic : catalog.withPrefix("", "")) {
            if (topic.getPlacementsList().stream().map(Placement::getShard).anyMatch(shard::equals)
                    && ++count <= MAX_NAMED) {
                named.add(Names.quote(topic.getName()));
            }
        }
        return String.join(", ", named) + (count > MAX_NAMED ? " and " + (count - MAX_NAMED) + " more topics" : "");
    }

    private ShardSummary summaryOf(Census shard) {
        return ShardSummary.newBuilder()
                .setName(shard.shard())
                .setIntake(intakeOf(shard, mostReplicas(shards.census())))
                .setReplicas(shard.replicas())
                .setQueues(catalog.queuesOn(shard.shard()))
                .setSlots(directory.slotsOf(shard.shard()))
                .build();
    }

    private Intake intakeOf(Census shard, int mostReplicas) {
        String name = shard.shard();
        if (isCordoned(name)) {
            return Intake.CORDONED;
        }
        boolean isInUse =
                catalog.queuesOn(name) > 0 && !record.getStillNewList().contains(name);
        return isInUse
                        || shard.replicas() >= mostReplicas
                        || record.getOpenedList().contains(name)
                ? Intake.OPEN
                : Intake.NEW;
    }

    private boolean isCordoned(String shard) {
        return record.getCordonedList().contains(shard);
    }

    private static int mostReplicas(List<Census> all) {
        return all.stream().mapToInt(Census::replicas).reduce(1, Math::max);
    }

    private static List<String> namesOf(List<Census> some) {
        return some.stream().map(Census::shard).toList();
    }

    private IntakeRecord.Builder without(String shard) {
        return IntakeRecord.newBuilder()
                .addAllOpened(others(record.getOpenedList(), shard))
                .addAllCordoned(others(record.getCordonedList(), shard))
                .addAllStillNew(others(record.getStillNewList(), shard));
    }

    private static List<String> others(List<String> names, String shard) {
        return names.stream().filter(name -> !name.equals(shard)).toList();
    }

    private void save(IntakeRecord.Builder next) {
        FencedStore.Transaction transaction = store.transaction();
        (store.exists(PATH) ? transaction.update(PATH, next.build()) : transaction.create(PATH, next.build())).commit();
        record = next.build();
    }

    private static ProblemException refusal(String message) {
        return ProblemException.permanent(ProblemCode.BAD_REQUEST, message);
    }
}
