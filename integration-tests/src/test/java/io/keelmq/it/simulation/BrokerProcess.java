package io.keelmq.it.simulation;

import static io.keelmq.it.simulation.Invariants.require;

import io.keelmq.proto.base.Problem;
import io.keelmq.proto.shard.BrokerMessage;
import io.keelmq.proto.shard.HandoverOrder;
import io.keelmq.proto.shard.Heartbeat;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Register;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.replication.Replication;
import io.keelmq.replication.ReplicationListener;
import io.keelmq.replication.Role;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** What a real broker puts around {@link Replication}: a stream to the nameserver, ticks, sends and retention. */
final class BrokerProcess implements ReplicationListener, Network.Receiver {
    private static final int SILENCE_MILLIS = 3_000;

    final Run run;
    final SimulatedLog log;
    private final World world;
    private final Machine machine;
    private final Disk disk;
    private final boolean startedClean;
    private final Applications.Replica state;

    private final ScheduledMessages.Replica timers;
    private Member self;
    private @Nullable Replication replication;
    private Network.@Nullable Socket nameserver;
    private boolean attached;
    private long heardAt;
    private int epoch;

    BrokerProcess(World world, Machine machine, Disk disk) {
        this.world = world;
        this.machine = machine;
        this.disk = disk;
        this.run = new Run(world.timeline, machine.name);
        this.log = new SimulatedLog(world, run, disk, machine.supportedLevel, this::onFlushed);
        this.self = Member.newBuilder().setName(machine.name).setDiskId(disk.id).build();
        this.state = world.applications.new Replica();
        this.timers = world.scheduled.new Replica();
        this.startedClean = disk.cleanStopMarker;
        disk.cleanStopMarker = false;
        world.network.listen(run, this);
        run.every(world.timeline.between(500, 10_000), log::maintain);
        run.every(250, this::keepAttached);
        run.every(world.timeline.between(80, 120), this::tick);
        run.every(world.timeline.between(500, 20_000), log::requestFlush);
        if (world.archives) {
            run.every(world.timeline.between(50, 1_500), this::archive);
        }
    }

    private void archive() {
        if (replication != null) {
            log.archive.copyAndSweep(replication);
            if (world.isProducing() && replication.writeRefusal() == null) {
                log.archive.lead(replication, this);
            }
        }
    }

    private void keepAttached() {
        if (nameserver != null && world.timeline.now() - heardAt > SILENCE_MILLIS) {
            nameserver.close();
            onClosed(nameserver);
        }
        if (nameserver == null) {
            heardAt = world.timeline.now();
            nameserver = world.network.connect(run, this, SimulatedNameserver.HOST);
            nameserver.write(Register.newBuilder()
                    .setMember(self)
                    .setProcessId(run.id())
                    .setReplicationAddress(machine.name)
                    .setReadOnly(machine.readOnly)
                    .setStoppedCleanly(startedClean)
                    .setLog(log.report())
                    .setMemory(disk.memory)
                    .build());
        } else {
            int unreachable = replication == null ? 0 : replication.unreachableEpoch();
            sendToNameserver(BrokerMessage.newBuilder()
                    .setHeartbeat(Heartbeat.newBuilder()
                            .setLog(log.report().toBuilder().setUnreachableEpoch(unreachable)))
                    .build());
        }
    }

    private void tick() {
        state.follow(disk.tip());
        if (replication != null) {
            replication.tick(world.timeline.now());
        }
    }

    private void onFlushed() {
        if (replication != null) {
            replication.flushed();
        }
    }

    @Override
    public void onMessage(Network.Socket socket, Object message) {
        if (socket.equals(nameserver)) {
            heardAt = world.timeline.now();
        }
        switch (message) {
            case Member registered -> onRegistered(registered);
            case Problem refusal when !refusal.getRetriable() -> machine.kill();
            case ShardState shard
            when replication != null -> {
                noteMinInSync(shard);
                replication.onShardState(shard);
            }
            case HandoverOrder order when replication != null -> replication.onHandoverOrder(order);
            case Network.Frame frame
            when replication != null -> replication.onMessage(socket, frame.header(), ByteBuffer.wrap(frame.body()));
            case Network.Frame _ -> socket.close();
            default -> {}
        }
    }

    private void noteMinInSync(ShardState shard) {
        if (shard.getVersion() > log.known.getVersion()) {
            log.known = shard;
            boolean byDefault = world.minInSync == Replication.DEFAULT_MIN_IN_SYNC;
            log.minCopies = byDefault && shard.getHadThreeInSync() ? 2 : world.minInSync;
        }
    }

    private void onRegistered(Member registered) {
        attached = true;
        self = registered;
        if (replication == null) {
            replication =
                    new Replication(self, world.minInSync, log, host -> world.network.connect(run, this, host), this);
        }
    }

    @Override
    public void onClosed(Network.Socket socket) {
        if (socket.equals(nameserver)) {
            nameserver = null;
            attached = false;
        } else if (replication != null) {
            replication.onClosed(socket, "closed");
        }
    }

    @Override
    public void sendToNameserver(BrokerMessage message) {
        if (nameserver != null && attached) {
            nameserver.write(message);
        }
    }

    @Override
    public void onRole(Role role, int newEpoch) {
        world.timeline.trace(machine.name, role.name(), newEpoch);
        epoch = newEpoch;
        log.actIn(newEpoch);
        state.onRoleChange();
        timers.onRoleChange();
        if (role == Role.MASTER) {
            require(
                    Math.min(disk.flushed, log.commitPosition()) == disk.end(),
                    "a master serves only once its opening entry is fsynced and committed");
        }
    }

    @Override
    public void onUpgradeNeeded(String reason) {
        run.after(0, machine::upgrade);
    }

    @Override
    public void onProgress(long commit, long durable) {
        world.invariants.onAcknowledged(disk, commit, durable, epoch);
        state.onCommit(commit);
    }

    /** Appends as a producer or a checkpoint would, and says whether this broker took the write. */
    boolean write(Entry.Kind kind, int length, boolean toDisk) {
        if (replication == null || replication.writeRefusal() != null) {
            return false;
        }
        log.append(kind, length);
        state.fill(disk.entries.getLast());
        timers.fill(disk.entries.getLast(), log.commitPosition());
        replication.appended(toDisk);
        if (kind == Entry.Kind.CHECKPOINT) {
            log.dropAllItCan();
        }
        return true;
    }

    void stopGracefully(Runnable stopped) {
        Runnable finish = () -> {
            disk.flushed = disk.end();
            // Until the nameserver knows of an unclean stop, a clean one must not hide it.
            disk.cleanStopMarker =
                    startedClean || (replication != null && disk.memory.getIncarnation() == self.getIncarnation());
            run.end(false);
            machine.backUp();
            stopped.run();
        };
        if (replication == null) {
            finish.run();
        } else {
            replication.leave(() -> run.after(0, finish));
        }
    }
}
