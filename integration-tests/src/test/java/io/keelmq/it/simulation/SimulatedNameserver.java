package io.keelmq.it.simulation;

import io.keelmq.nameserver.election.ShardElection;
import io.keelmq.proto.shard.BrokerMessage;
import io.keelmq.proto.shard.HeartbeatEcho;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Register;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.wire.ProblemException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** What a real nameserver puts around {@link ShardElection}: streams, and a store that outlives it. */
final class SimulatedNameserver implements Network.Receiver {
    static final String HOST = "nameserver";

    private final World world;
    private final Map<Network.Socket, Member> members = new HashMap<>();
    private final Map<String, Network.Socket> newestStreams = new LinkedHashMap<>();
    ShardState stored = ShardElection.newShard("shard");
    ShardElection election;
    Run run;

    SimulatedNameserver(World world) {
        this.world = world;
        this.run = new Run(world.timeline, HOST);
        this.election = takeOver();
    }

    private ShardElection takeOver() {
        members.clear();
        newestStreams.clear();
        world.network.listen(run, this);
        run.every(100, () -> {
            election.tick(world.timeline.now());
            publish();
        });
        return new ShardElection(stored, world.timeline.now());
    }

    void crash() {
        run.end(world.timeline.chance(0.3));
        world.timeline.after(world.timeline.delay(Faults.LONGEST_MILLIS), () -> {
            if (!run.isAlive()) {
                run = new Run(world.timeline, HOST);
                election = takeOver();
            }
        });
    }

    @Override
    public void onMessage(Network.Socket socket, Object message) {
        Member member = members.get(socket);
        if (message instanceof Register request) {
            register(socket, request);
        } else if (message instanceof BrokerMessage update && member != null) {
            if (update.hasHeartbeat()) {
                election.heartbeat(member, update.getHeartbeat().getLog());
                socket.write(HeartbeatEcho.getDefaultInstance());
            } else if (update.hasProposal()) {
                election.propose(member, update.getProposal());
                maybeRepeatLate(() -> {
                    election.propose(member, update.getProposal());
                    publish();
                });
            } else {
                election.resign(member, update.getResignation());
            }
            publish();
        }
    }

    private void register(Network.Socket socket, Register request) {
        try {
            Member member = election.register(request);
            world.invariants.onRegistered(member, request.getProcessId());
            members.put(socket, member);
            // The replaced stream may be the broker's live one, if this request was held up. Closing it tells it so.
            Network.Socket replaced = newestStreams.remove(member.getName());
            if (replaced != null) {
                replaced.close();
            }
            publish();
            newestStreams.put(member.getName(), socket);
            socket.write(member);
            socket.write(stored);
        } catch (ProblemException e) {
            socket.write(e.problem());
            socket.close();
        }
    }

    @Override
    public void onClosed(Network.Socket socket) {
        Member member = members.remove(socket);
        if (member != null && newestStreams.remove(member.getName(), socket)) {
            election.disconnected(member);
        }
    }

    /** Stores a new state and then pushes it. The moment in between is a favourite of faults. */
    private void publish() {
        ShardState next = election.state();
        if (next.getVersion() != stored.getVersion()) {
            world.timeline.trace(HOST, "stores", next);
            ShardState before = stored;
            stored = next;
            world.invariants.onStored(before, next);
            newestStreams.values().forEach(socket -> socket.write(next));
            maybeRepeatLate(() -> newestStreams.values().forEach(socket -> socket.write(next)));
            world.faults.onStateChange();
        }
    }

    /** As a message would be that was held up in an abandoned stream, or in a deposed nameserver. */
    private void maybeRepeatLate(Runnable delivery) {
        if (world.timeline.chance(0.1)) {
            run.after(world.timeline.between(0, Faults.LONGEST_MILLIS), delivery);
        }
    }

    /** Does what an operator asks, who is as likely to ask for the impossible. */
    void operate(String broker, boolean force) {
        run.execute(() -> {
            try {
                Network.Socket master = newestStreams.get(election.master());
                if (force) {
                    election.force(broker, stored.getEpoch());
                    publish();
                } else if (master != null) {
                    master.write(election.orderHandover(broker));
                    world.count("handover orders");
                }
            } catch (ProblemException e) {
                world.timeline.trace(HOST, "refuses", e.getMessage());
            }
        });
    }
}
