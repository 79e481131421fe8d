package io.keelmq.replication;

import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.shard.HandoverOrder;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.RunningClock;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One broker's part in its shard. It takes the role that the nameserver's state gives it, and passes each event to a
 * {@link Master} or a {@link Slave}, which lasts for one epoch.
 *
 * <p>Call it on the log thread only, except where a method says otherwise.
 */
public final class Replication implements PeerConnection.Listener {
    /** How often {@link #tick} should be called. */
    public static final int TICK_MILLIS = 50;

    /** Stands for 1, and for 2 in a shard that has had three replicas in sync together. */
    public static final int DEFAULT_MIN_IN_SYNC = 0;

    /** The refusal of any broker that is asked for what only a master does. */
    public static final Problem NOT_MASTER = ProblemException.retriable(
                    ProblemCode.NOT_MASTER, "this broker is not its shard's master; ask the nameserver which one is")
            .problem();

    private final ReplicaContext context;
    private final PeerConnection.Dialer dialer;
    private final LogMender mender;
    private final CopyServer copyServer;
    private final PageFetcher pageFetcher;
    private ShardState state = ShardState.getDefaultInstance();
    private volatile @Nullable Master master;
    private volatile @Nullable Slave slave;
    private @Nullable Runnable onLeft;
    private boolean leaving;
    private boolean closed;

    /**
     * @param self this process, with the incarnation that the nameserver gave it
     * @param minInSync how many replicas, the master included, must be in sync for it to take writes
     */
    public Replication(
            Member self, int minInSync, ReplicatedLog log, PeerConnection.Dialer dialer, ReplicationListener listener) {
        this.context =
                new ReplicaContext(self, minInSync, log, listener, new RunningClock(Timeouts.LONGEST_TICK_MILLIS));
        this.dialer = dialer;
        this.mender = new LogMender(
                context, dialer, position -> master instanceof Master current && current.isOnItsWayToASlave(position));
        this.copyServer = new CopyServer(context);
        this.pageFetcher = new PageFetcher(context, dialer);
    }

    /** A state from the nameserver. Old and repeated ones are ignored. */
    public void onShardState(ShardState next) {
        if (closed || next.getVersion() <= state.getVersion()) {
            return;
        }
        boolean sameMaster =
                next.getEpoch() == state.getEpoch() && next.getMaster().equals(state.getMaster());
        if (!sameMaster && next.getMaster().equals(context.self()) && next.getAwaitedCount() > 0) {
            // The election may be from a backup, and be taken back once the others are heard.
            return;
        }
        context.remember(next);
        state = next;
        mender.onShardState(next);
        pageFetcher.onShardState(next);
        if (!sameMaster) {
            takeRole();
        } else if (master instanceof Master current) {
            current.onShardState(next);
        }
        reportIfLeft();
    }

    private void takeRole() {
        endRole();
        if (state.getMaster().equals(context.self())) {
            Master elected = new Master(context, state);
            master = elected;
            elected.open();
            if (leaving) {
                elected.leave();
            }
            return;
        }
        context.listener().onRole(Role.SLAVE, state.getEpoch());
        if (state.hasMaster() && !leaving) {
            Slave follower = new Slave(context, state, dialer);
            slave = follower;
            follower.connect();
        }
    }

    /** Closes every link, so that none is left reading or writing a log that the next role may cut. */
    private void endRole() {
        if (master instanceof Master current) {
            master = null;
            current.close();
        }
        if (slave instanceof Slave current) {
            slave = null;
            current.close();
        }
    }

    public void onHandoverOrder(HandoverOrder order) {
        if (order.getEpoch() == state.getEpoch() && master instanceof Master current) {
            current.handOver(order.getSuccessor(), "an operator asked for a handover");
        }
    }

    /**
     * Prepares for a graceful stop: a master refuses writes, drains and hands over if it can.
     *
     * @param done runs on the log thread, within about five seconds, when the broker may stop
     */
    public void leave(Runnable done) {
        leaving = true;
        onLeft = done;
        if (master instanceof Master current) {
            current.leave();
        }
        reportIfLeft();
    }

    private void reportIfLeft() {
        if (onLeft instanceof Runnable done && (!(master instanceof Master current) || current.mayStop())) {
            onLeft = null;
            done.run();
        }
    }

    /**
     * The master has appended one or more entries, checkpoints included.
     *
     * @param toDisk someone waits for the log, up to its present end, to be fsynced on every in-sync replica
     */
    public void appended(boolean toDisk) {
        if (master instanceof Master current) {
            current.appended(toDisk);
        }
    }

    /** The log's flushed position has risen. */
    public void flushed() {
        if (master instanceof Master current) {
            current.advance();
        } else if (slave instanceof Slave current) {
            current.flushed();
        }
    }

    /** Lets time pass, by a monotonic clock. This is also when damage to the log is noticed. */
    public void tick(long nowMillis) {
        context.time().tick(nowMillis);
        if (!closed) {
            mender.tick();
            copyServer.tick();
            pageFetcher.tick();
        }
        if (master instanceof Master current) {
            current.tick();
        } else if (slave instanceof Slave current) {
            current.tick();
        }
        reportIfLeft();
    }

    @Override
    public void onMessage(PeerConnection link, ReplicationMessage message, ByteBuffer body) {
        if (mender.uses(link)) {
            mender.onMessage(message, body);
        } else if (pageFetcher.uses(link)) {
            pageFetcher.onMessage(message, body);
        } else if (message.hasFetchPages() && !closed) {
            copyServer.onFetchPages(link, message.getFetchPages(), state.getName());
        } else if (message.hasFetch() && !closed) {
            copyServer.onFetch(link, message.getFetch(), state.getName());
        } else if (master instanceof Master current) {
            current.onMessage(link, message);
        } else if (slave instanceof Slave current && current.uses(link)) {
            current.onMessage(message, body);
        } else {
            Master.refuse(link, NOT_MASTER);
        }
    }

    @Override
    public void onClosed(PeerConnection link, String reason) {
        copyServer.onClosed(link);
        if (mender.uses(link)) {
            mender.onClosed();
        } else if (pageFetcher.uses(link)) {
            pageFetcher.close();
        } else if (master instanceof Master current) {
            current.onClosed(link, reason);
        } else if (slave instanceof Slave current && current.uses(link)) {
            current.onClosed(reason);
        }
    }

    /** Why nothing may be appended now, which is always retriable, or null if it may. */
    public @Nullable Problem writeRefusal() {
        return master instanceof Master current ? current.writeRefusal() : NOT_MASTER;
    }

    /** Why records of a format level may not be appended yet, naming the brokers to upgrade, or null if they may. */
    public @Nullable Problem formatRefusal(int level) {
        return master instanceof Master current ? current.formatRefusal(level) : NOT_MASTER;
    }

    /** On a master, how many replicas are surely in sync, itself included. */
    public int inSyncCount() {
        return master instanceof Master current ? current.inSyncCount() : 0;
    }

    /** Whether this is a master that may log the adoption of the proposal at a position. */
    public boolean mayAdopt(long proposal) {
        return master instanceof Master current && current.mayAdopt(proposal);
    }

    /**
     * Whether archive files that the log does not name may be removed: its last adoption is committed at DISK, and this
     * replica has it on its disk and is not behind.
     */
    public boolean mayRemoveFiles() {
        long durable = master instanceof Master current
                ? current.durable()
                : slave instanceof Slave current ? current.durable() : 0;
        return context.log().hasCompleteState() && context.log().lastAdoption() < durable;
    }

    public PageFetcher pageFetcher() {
        return pageFetcher;
    }

    /** On a master, what its slaves hold, by their latest acknowledgements. Any thread may ask. */
    public List<SlaveRange> slaveRanges() {
        return master instanceof Master current ? current.slaveRanges() : List.of();
    }

    /** On a slave, the end of the master's log as last heard, and otherwise 0. Any thread may ask. */
    public long masterEnd() {
        return slave instanceof Slave current ? current.masterEnd() : 0;
    }

    /** On a slave that has just failed to connect to its master, that master's epoch, and otherwise 0. Any thread may ask. */
    public int unreachableEpoch() {
        return slave instanceof Slave current ? current.unreachableEpoch() : 0;
    }

    /** Closes every link, and ignores all that follows. */
    public void close() {
        closed = true;
        mender.close();
        copyServer.close();
        pageFetcher.close();
        endRole();
    }
}
