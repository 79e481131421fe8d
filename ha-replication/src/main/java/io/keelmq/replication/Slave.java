package io.keelmq.replication;

import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.replication.Ack;
import io.keelmq.proto.replication.Append;
import io.keelmq.proto.replication.EpochMark;
import io.keelmq.proto.replication.Follow;
import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.replication.Start;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.wire.RunningClock;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Follows one epoch's master: connects, cuts the log where the master says, then appends and acknowledges. */
final class Slave {
    private static final Logger LOG = LoggerFactory.getLogger(Slave.class);
    /** Keeps the first frame small. A log that differs from the master's by more epochs than this is refilled. */
    private static final int MAX_EPOCHS_SENT = 256;

    private static final long LONGEST_BACKOFF_MILLIS = 400;
    private static final long STUCK_RETRY_MILLIS = 2_000;
    private static final long OWN_TROUBLE_RETRY_MILLIS = 1_000;

    private final ReplicaContext context;
    private final ReplicatedLog log;
    private final RunningClock time;
    private final ShardState shard;
    private final PeerConnection.Dialer dialer;
    private final String masterAddress;

    private @Nullable PeerConnection link;
    /** Whether the log is known to be a prefix of the master's, on this link. */
    private boolean streaming;
    /** Whether the last entries were refused. It outlasts the link, so that the master does not wait on the next. */
    private boolean stuck;

    private long heardAt;
    private long spokeAt;
    private long retryAt;
    private long backoffMillis;
    private String lastTrouble = "";

    private long flushWanted;
    private long flushRequested;
    private long flushReported;
    private long masterStart;
    private long masterDurable;
    /** How far this log must reach before it may start where the master's does, or 0 once it may. */
    private long adoptedBy;

    private long proposalReported;
    private volatile long masterEnd;

    private boolean hasAnswered;
    private volatile boolean unreachable;

    Slave(ReplicaContext context, ShardState shard, PeerConnection.Dialer dialer) {
        this.context = context;
        this.log = context.log();
        this.time = context.time();
        this.shard = shard;
        this.dialer = dialer;
        this.masterAddress = shard.getReplicasList().stream()
                .filter(replica -> replica.getMember().equals(shard.getMaster()))
                .findFirst()
                .orElseThrow()
                .getReplicationAddress();
    }

    void connect() {
        List<EpochMark> epochs = log.epochs();
        Follow.Builder follow = Follow.newBuilder()
                .setShard(shard.getName())
                .setMember(context.self())
                .setEpoch(shard.getEpoch())
                .setStart(log.startPosition())
                .setEnd(log.endPosition())
                .addAllEpochs(epochs.subList(Math.max(0, epochs.size() - MAX_EPOCHS_SENT), epochs.size()))
                .setLacksCheckpoint(!log.hasCompleteState())
                .setFormatLevel(log.supportedFormatLevel());
        if (isBlocked()) {
            follow.setBlockedAt(log.blockedAt());
        }
        heardAt = time.now();
        hasAnswered = false;
        link = dialer.dial(masterAddress);
        link.send(ReplicationMessage.newBuilder().setFollow(follow).build());
    }

    @SuppressWarnings("ReferenceEquality")
    boolean uses(PeerConnection other) {
        return link == other;
    }

    void onMessage(ReplicationMessage message, ByteBuffer body) {
        heardAt = time.now();
        if (!hasAnswered) {
            hasAnswered = true;
            unreachable = false;
        }
        if (message.hasAppend() && streaming) {
            onAppend(message.getAppend(), body);
        } else if (message.hasStart() && !streaming) {
            onStart(message.getStart());
        } else if (message.hasRefusal()) {
            if (message.getRefusal().getCode() == ProblemCode.FORMAT_LEVEL) {
                context.listener().onUpgradeNeeded(message.getRefusal().getMessage());
            }
            disconnect(message.getRefusal().getMessage());
        } else {
            disconnect("it sent " + message.getKindCase() + " out of turn");
        }
    }

    private void onStart(Start start) {
        long position = start.getPosition();
        if (position < 0 || (!start.getReset() && (position < log.startPosition() || position > log.endPosition()))) {
            disconnect("it would start at " + position + ", which is outside this log");
            return;
        }
        try {
            cutAsTold(start);
        } catch (IllegalArgumentException e) {
            waitOut(String.valueOf(e.getMessage()));
            return;
        }
        if (isBlocked()) {
            waitOut("this log must first be mended");
            return;
        }
        LOG.info("Following {} in epoch {} from position {}", shard.getMaster().getName(), shard.getEpoch(), position);
        streaming = true;
        lastTrouble = "";
        flushWanted = 0;
        flushRequested = 0;
        acknowledge();
    }

    private void cutAsTold(Start start) {
        long position = start.getPosition();
        if (start.getReset()) {
            guardFrom(start.hasPartsAt() ? Math.max(start.getPartsAt(), log.startPosition()) : log.endPosition());
            if (isBlocked() && position < log.endPosition()) {
                // The master may yet find that it needs these.
                LOG.warn("The entries from position {} on are kept in {}", position, log.setAside(position));
            }
            LOG.info("Dropping this log, which cannot be continued, to refill from {}", position);
            log.reset(position);
        } else if (position < log.endPosition()) {
            guardFrom(position);
            LOG.info(
                    "Cutting the log from {} back to {}, where it parts from the master's",
                    log.endPosition(),
                    position);
            log.truncate(position);
        }
    }

    /**
     * The last guard, should every other rule have failed: committed entries are cut only for an epoch that is known to
     * be lossy. What such an epoch cuts is set aside first, since it may have been committed without this replica hearing.
     */
    private void guardFrom(long position) {
        long committed = log.everCommitted();
        if (position < committed && log.epochAt(committed - 1) >= shard.getLossyEpoch()) {
            throw new IllegalArgumentException("it lacks the committed entries from position " + position + " to "
                    + committed + ", though no election was forced. This log is left as it is. To keep them, stop the"
                    + " other replicas and force this one's election; to drop them, empty this directory");
        }
        if (position < log.endPosition() && log.epochAt(position) < shard.getLossyEpoch()) {
            LOG.warn(
                    "Epoch {} may lack committed entries, so those from position {} on are kept in {}",
                    shard.getLossyEpoch(),
                    position,
                    log.setAside(position));
        }
    }

    private boolean isBlocked() {
        return log.blockedAt() != MendableLog.NONE;
    }

    /** For trouble on this side, which connecting again at once would not cure. */
    private void waitOut(String trouble) {
        if (!trouble.equals(lastTrouble)) {
            LOG.warn("Not following {}: {}", shard.getMaster().getName(), trouble);
            lastTrouble = trouble;
        }
        close();
        retryAt = time.now() + OWN_TROUBLE_RETRY_MILLIS;
    }

    /** The master's old segments may have become archive files, of which this log must learn before it drops its own. */
    private void followStart(Append append) {
        if (adoptedBy == 0 && append.getMasterStart() != masterStart) {
            masterStart = append.getMasterStart();
            adoptedBy = append.getMasterEnd();
        }
        if (adoptedBy > 0 && (log.endPosition() >= adoptedBy || log.isDiskFull())) {
            adoptedBy = 0;
            log.retainFrom(masterStart);
        }
    }

    private void onAppend(Append append, ByteBuffer entries) {
        if (append.getPosition() != log.endPosition()) {
            disconnect("it sent position " + append.getPosition() + " to a log that ends at " + log.endPosition());
            return;
        }
        // Release 1 sends no durable position, and would not start this log afresh.
        if (!log.hasCompleteState() && log.startPosition() > append.getMasterStart() && append.getDurable() > 0) {
            disconnect("an election has cut this log's only checkpoint");
            return;
        }
        // First, because on a full disk this is what makes room.
        followStart(append);
        boolean hasEntries = entries.hasRemaining();
        if (hasEntries && !store(entries)) {
            return;
        }
        backoffMillis = 0;
        flushWanted = append.getFlushTo();
        if (Math.min(flushWanted, log.endPosition()) > Math.max(flushRequested, log.flushedPosition())) {
            flushRequested = log.endPosition();
            log.requestFlush();
        }
        if (hasEntries || owesFlushReport()) {
            acknowledge();
        }
        learn(append);
    }

    private boolean store(ByteBuffer entries) {
        try {
            log.appendReplicated(entries);
            stuck = false;
        } catch (IllegalArgumentException e) {
            disconnect("its entries were refused: " + e.getMessage());
            if (stuck) {
                retryAt = time.now() + STUCK_RETRY_MILLIS;
            }
            stuck = true;
        }
        return !stuck;
    }

    private void learn(Append append) {
        masterEnd = append.getMasterEnd();
        masterDurable = append.getDurable();
        log.onClock(shard.getMaster().getName(), append.getClockMillis());
        long commit = Math.min(append.getCommit(), log.endPosition());
        if (commit > log.commitPosition()) {
            log.commit(commit);
        }
    }

    void flushed() {
        if (streaming && owesFlushReport()) {
            acknowledge();
        }
    }

    private boolean owesFlushReport() {
        return flushReported < Math.min(flushWanted, log.flushedPosition());
    }

    private void acknowledge() {
        flushReported = log.flushedPosition();
        proposalReported = log.heldProposal();
        spokeAt = time.now();
        Ack.Builder ack = Ack.newBuilder()
                .setStart(log.startPosition())
                .setEnd(log.endPosition())
                .setFlushed(flushReported)
                .setCompleteState(log.hasCompleteState())
                .setHasRoom(!log.isDiskFull())
                .setHeldAdoption(log.heldAdoption())
                .setHeldProposal(proposalReported)
                .setClockMillis(log.clockMillis())
                .setStuck(stuck);
        if (link != null) {
            link.send(ReplicationMessage.newBuilder().setAck(ack).build());
        }
    }

    void tick() {
        if (link == null) {
            if (time.now() >= retryAt) {
                connect();
            }
        } else if (time.since(heardAt) > Timeouts.OVERDUE_MILLIS) {
            disconnect("it has been silent for " + time.since(heardAt) + " ms");

        } else if (streaming
                && (time.since(spokeAt) >= Timeouts.KEEPALIVE_MILLIS || proposalReported != log.heldProposal())) {
            acknowledge();
        }
    }

    void onClosed(String reason) {
        unreachable = !hasAnswered;
        disconnect(reason);
    }

    /** The epoch, if the last attempt to connect to its master was cut off with no answer, and otherwise 0. */
    int unreachableEpoch() {
        return unreachable ? shard.getEpoch() : 0;
    }

    void disconnect(String trouble) {
        if (!trouble.equals(lastTrouble)) {
            LOG.info("Not following {} at {}: {}", shard.getMaster().getName(), masterAddress, trouble);
            lastTrouble = trouble;
        }
        close();
        retryAt = time.now() + backoffMillis;
        backoffMillis = Math.min(backoffMillis + Replication.TICK_MILLIS, LONGEST_BACKOFF_MILLIS);
    }

    void close() {
        if (link != null) {
            link.close();
        }
        link = null;
        streaming = false;
    }

    /** The end of what is committed at DISK and fsynced here too, or 0 while this log lacks some of the first. */
    long durable() {
        return streaming && log.endPosition() >= masterDurable ? Math.min(masterDurable, log.flushedPosition()) : 0;
    }

    long masterEnd() {
        return masterEnd;
    }
}
