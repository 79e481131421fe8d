package io.keelmq.it.simulation;

import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.replication.Replication;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;

/** One seed's story: a shard under load suffers faults, is left to heal, and must then be whole again. */
final class World {
    private static final int FAULTY_MILLIS = 25_000;
    private static final int HEALING_MILLIS = 60_000;

    final Timeline timeline;
    final Network network;
    final Invariants invariants;
    final Faults faults;
    final Applications applications;
    final ScheduledMessages scheduled;
    final SimulatedNameserver nameserver;
    final List<Machine> machines = new ArrayList<>();
    /** Every entry ever written, by id. */
    final List<Entry> entries = new ArrayList<>();

    /** By epoch and new start, where a master's log ended when it dropped what came before. */
    final Map<List<Long>, Long> endsAtDrop = new HashMap<>();

    final int minInSync;
    final int longestFsyncMillis;
    private final Map<String, Long> counts = new TreeMap<>();
    private final double diskSendShare;
    private final double checkpointShare;
    private final int longestEntryBytes;
    private boolean producing = true;

    /** ZooKeeper is restored and nobody notices, so nothing is promised but that no replica discards what it committed. */
    final boolean restoresUnnoticed;

    final boolean archives;

    World(long seed) {
        archives = seed % 3 == 0;
        timeline = new Timeline(seed);
        restoresUnnoticed = timeline.chance(0.05);
        network = new Network(timeline, timeline.oneOf(List.of(2, 30, 150)));
        invariants = new Invariants(this);
        faults = new Faults(this);
        applications = new Applications(this, seed);
        scheduled = new ScheduledMessages(this, seed);
        nameserver = new SimulatedNameserver(this);
        int replicas = timeline.oneOf(List.of(1, 2, 2, 2, 3, 3));
        minInSync =
                replicas > 1 && timeline.chance(0.2) ? 2 : timeline.oneOf(List.of(1, Replication.DEFAULT_MIN_IN_SYNC));
        longestFsyncMillis = timeline.oneOf(List.of(5, 100, 600));
        diskSendShare = timeline.oneOf(List.of(0.0, 0.05, 0.5));
        checkpointShare = timeline.oneOf(List.of(0.0, 0.03, 0.1));
        longestEntryBytes = timeline.oneOf(List.of(1_000, 9_000_000));
        for (int i = 0; i < replicas; i++) {
            machines.add(new Machine(this, "broker-" + i, false));
        }
        if (timeline.chance(0.25)) {
            machines.add(new Machine(this, "read-only", true));
        }
    }

    /** Returns how often each notable thing happened. */
    Map<String, Long> play() {
        produce();
        faults.start();
        runFor(FAULTY_MILLIS);
        faults.stop();
        if (restoresUnnoticed) {
            return counts;
        }
        callOperatorAgainAndAgain();
        await("every replica is in sync again, and a send is acknowledged as on disk", this::isWhole);
        producing = false;
        await("every replica holds and shows the master's whole log", this::hasConverged);
        counts.put("entries", (long) entries.size());
        return counts;
    }

    boolean isProducing() {
        return producing;
    }

    private void produce() {
        Entry.Kind kind = timeline.chance(checkpointShare) ? Entry.Kind.CHECKPOINT : Entry.Kind.SEND;
        int length = 1 + timeline.delay(longestEntryBytes);
        boolean toDisk = timeline.chance(diskSendShare);
        // Every broker is asked, so a deposed master that still takes writes gets some.
        for (Machine machine : machines) {
            BrokerProcess process = machine.process;
            process.run.execute(() -> {
                if (producing) {
                    process.write(kind, length, toDisk);
                }
            });
        }
        timeline.after(timeline.delay(600), this::produce);
    }

    /** Some faults leave no good copy. Only then does an operator step in, to force an election or put files back. */
    private void callOperatorAgainAndAgain() {
        timeline.after(Faults.LONGEST_STALL_MILLIS, () -> {
            List<Member> inSync = nameserver.stored.getInSyncList();
            if (inSync.stream().noneMatch(member -> nameserver.election.isInSync(member.getName()))) {
                forceElection();
            }
            machines.forEach(machine -> Entry.files(machine.disk.tip()).stream()
                    .filter(invariants::mayBeLost)
                    .forEach(machine.disk.files::add));
            callOperatorAgainAndAgain();
        });
    }

    /** The nameserver refuses a half-refilled replica, and tells the operator to elect another. */
    private void forceElection() {
        machines.stream()
                .filter(machine -> !machine.readOnly && machine.disk.hasCompleteState())
                .findFirst()
                .ifPresent(machine -> nameserver.operate(machine.name, true));
    }

    private boolean isWhole() {
        ShardState state = nameserver.stored;
        if (!state.hasMaster()
                || state.getInSyncCount()
                        < machines.stream().filter(m -> !m.readOnly).count()) {
            return false;
        }
        Machine master = machine(state.getMaster().getName());
        if (!master.process.run.isAlive() || !master.process.write(Entry.Kind.CHECKPOINT, 1, true)) {
            return false;
        }
        Entry probe = master.disk.tip();
        runFor(3_000);
        return invariants.isDurable(probe);
    }

    private boolean hasConverged() {
        Entry tip = machines.getFirst().disk.tip();
        return machines.stream()
                .allMatch(machine -> Objects.equals(machine.disk.tip(), tip)
                        && machine.process.log.commitPosition() == Entry.end(tip)
                        && machine.disk.damaged.isEmpty());
    }

    private void await(String progress, BooleanSupplier made) {
        long deadline = timeline.now() + HEALING_MILLIS;
        while (!made.getAsBoolean()) {
            Invariants.require(timeline.now() < deadline, "after healing, " + progress);
            runFor(200);
        }
    }

    private void runFor(long millis) {
        for (long until = timeline.now() + millis; timeline.now() < until; ) {
            timeline.step();
            invariants.check();
        }
    }

    Machine machine(String name) {
        for (Machine machine : machines) {
            if (machine.name.equals(name)) {
                return machine;
            }
        }
        throw new IllegalArgumentException(name);
    }

    void count(String event) {
        counts.merge(event, 1L, Long::sum);
    }
}
