package io.keelmq.replication;

import io.keelmq.proto.replication.Ack;
import io.keelmq.proto.replication.Append;
import io.keelmq.proto.replication.EpochMark;
import io.keelmq.proto.replication.Follow;
import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.replication.Start;
import io.keelmq.proto.shard.ShardState;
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

    private final Local local;
    private final ReplicatedLog log;
    private final RunningTime time;
    private final ShardState shard;
    private final Link.Dialer dialer;
    private final String masterAddress;

    private @Nullable Link link;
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
    private volatile long masterEnd;

    Slave(Local local, ShardState shard, Link.Dialer dialer) {
        this.local = local;
        this.log = local.log();
        this.time = local.time();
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
        Follow follow = Follow.newBuilder()
                .setShard(shard.getName())
                .setMember(local.self())
                .setEpoch(shard.getEpoch())
                .setStart(log.startPosition())
                .setEnd(log.endPosition())
                .addAllEpochs(epochs.subList(Math.max(0, epochs.size() - MAX_EPOCHS_SENT), epochs.size()))
                .setDamaged(log.isDamaged())
                .build();
        heardAt = time.now();
        link = dialer.dial(masterAddress);
        link.send(ReplicationMessage.newBuilder().setFollow(follow).build());
    }

    @SuppressWarnings("ReferenceEquality")
    boolean uses(Link other) {
        return link == other;
    }

    void onMessage(ReplicationMessage message, ByteBuffer body) {
        heardAt = time.now();
        if (message.hasAppend() && streaming) {
            onAppend(message.getAppend(), body);
        } else if (message.hasStart() && !streaming) {
            onStart(message.getStart());
        } else if (message.hasRefusal()) {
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
        if (start.getReset()) {
            LOG.info("Dropping this log, which is damaged or cannot be continued, to refill from {}", position);
            log.reset(position);
        } else if (position < log.endPosition()) {
            LOG.info(
                    "Cutting the log from {} back to {}, where it parts from the master's",
                    log.endPosition(),
                    position);
            try {
                log.truncate(position);
            } catch (IllegalArgumentException e) {
                disconnect(String.valueOf(e.getMessage()));
                return;
            }
        }
        LOG.info("Following {} in epoch {} from position {}", shard.getMaster().getName(), shard.getEpoch(), position);
        streaming = true;
        lastTrouble = "";
        flushWanted = 0;
        flushRequested = 0;
        acknowledge();
    }

    private void onAppend(Append append, ByteBuffer entries) {
        if (append.getPosition() != log.endPosition()) {
            disconnect("it sent position " + append.getPosition() + " to a log that ends at " + log.endPosition());
            return;
        }
        // First, because on a full disk this is what makes room.
        if (append.getMasterStart() != masterStart) {
            masterStart = append.getMasterStart();
            log.retainFrom(masterStart);
        }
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
        spokeAt = time.now();
        Ack.Builder ack = Ack.newBuilder()
                .setStart(log.startPosition())
                .setEnd(log.endPosition())
                .setFlushed(flushReported)
                .setCompleteState(log.hasCompleteState())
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
        } else if (time.since(heardAt) > RunningTime.OVERDUE_MILLIS) {
            disconnect("it has been silent for " + time.since(heardAt) + " ms");
        } else if (streaming && log.isDamaged()) {
            disconnect("this log is damaged and must be refilled");
        } else if (streaming && time.since(spokeAt) >= RunningTime.KEEPALIVE_MILLIS) {
            acknowledge();
        }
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

    long masterEnd() {
        return masterEnd;
    }
}
