package io.keelmq.replication;

import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.replication.Ack;
import io.keelmq.proto.replication.Append;
import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Replica;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.RunningClock;
import io.netty.util.ReferenceCounted;
import org.jspecify.annotations.Nullable;

/** The master's end of one link: it streams the log to a slave, and knows how much of it the slave holds. */
final class Feed implements ReplicatedLog.Reader {
    /** No further read starts while this much is unacknowledged. */
    static final int WINDOW_BYTES = 8 * 1024 * 1024;

    static final int CHUNK_BYTES = 1024 * 1024;
    private static final long FLUSH_OVERDUE_MILLIS = 5_000;
    private static final long MEND_MILLIS = 500;

    private final Replica slave;
    private final int formatLevel;
    private final PeerConnection link;
    private final ReplicatedLog log;
    private final RunningClock time;
    private final OverdueTimer entriesOwed;
    private final OverdueTimer flushOwed;

    /** All zeros until the slave has cut its log and said so. */
    private volatile Ack acked = Ack.getDefaultInstance();

    private boolean started;
    private long sent;
    private long commit;
    private long durable;
    private long commitSent;
    private long flushWanted;
    private long flushSent;
    private long heardAt;
    private long spokeAt;
    private boolean commitNoticeAllowed = true;
    private boolean reading;
    private boolean pumping;
    private boolean closed;
    private @Nullable Throwable readFailure;
    private long readAgainAt;

    Feed(ReplicaContext context, Replica slave, int formatLevel, PeerConnection link, long position) {
        this.slave = slave;
        this.formatLevel = formatLevel;
        this.link = link;
        this.log = context.log();
        this.time = context.time();
        this.entriesOwed = new OverdueTimer(time);
        this.flushOwed = new OverdueTimer(time);
        this.sent = position;
        this.heardAt = time.now();
    }

    /** @throws ProblemException if the slave claims what it was never sent, or takes back what it claimed */
    void onAck(Ack ack) {
        long least = started ? acked.getEnd() : sent;
        if (ack.getEnd() < least
                || ack.getEnd() > sent
                || ack.getFlushed() < 0
                || ack.getFlushed() > ack.getEnd()
                || ack.getStart() < 0
                || ack.getStart() > ack.getEnd()) {
            throw ProblemException.permanent(
                    ProblemCode.BAD_REQUEST,
                    "an acknowledgement of " + ack.getStart() + " to " + ack.getEnd() + ", flushed to "
                            + ack.getFlushed() + ", is impossible: it must end between " + least + " and " + sent);
        }
        log.onClock(member().getName(), ack.getClockMillis());
        acked = ack;
        started = true;
        heardAt = time.now();
    }

    /** This epoch's own commit position. The log's may be inherited, and void after a forced election. */
    void announceCommit(long position, long durablePosition) {
        commit = position;
        durable = durablePosition;
    }

    void wantFlush(long position) {
        flushWanted = Math.max(flushWanted, position);
    }

    /** Sends the entries that the window has room for. */
    void sendEntries() {
        if (pumping) {
            return;
        }
        pumping = true;
        while (isStreaming()
                && !reading
                && time.now() >= readAgainAt
                && sent < log.endPosition()
                && sent - acked.getEnd() < WINDOW_BYTES) {
            reading = true;
            log.read(sent, CHUNK_BYTES, this);
        }
        pumping = false;
    }

    @Override
    public void onEntries(ReferenceCounted entries, int length) {
        reading = false;
        if (closed) {
            entries.release();
            return;
        }
        link.send(nextHeader(), entries, length);
        sent += length;
        sendEntries();
    }

    @Override
    public void onFailure(Throwable cause) {
        reading = false;
        if (log.isDamaged()) {
            // It is being mended, perhaps from this very slave.
            readAgainAt = time.now() + MEND_MILLIS;
        } else {
            readFailure = cause;
        }
    }

    /**
     * Sends what no entries have carried. Under load the commit position rides on the next entries, so it gets a frame
     * of its own once a tick at most.
     */
    void sendNews() {
        if (!isStreaming()) {
            return;
        }
        boolean commitIsNews = commitNoticeAllowed && commitSent < Math.min(commit, sent);
        if (commitIsNews || flushSent < flushWanted || time.since(spokeAt) >= Timeouts.KEEPALIVE_MILLIS) {
            commitNoticeAllowed = false;
            link.send(nextHeader());
        }
    }

    private ReplicationMessage nextHeader() {
        commitSent = commit;
        flushSent = flushWanted;
        spokeAt = time.now();
        return ReplicationMessage.newBuilder()
                .setAppend(Append.newBuilder()
                        .setPosition(sent)
                        .setCommit(commitSent)
                        .setDurable(durable)
                        .setClockMillis(log.clockMillis())
                        .setMasterStart(log.startPosition())
                        .setMasterEnd(log.endPosition())
                        .setFlushTo(flushSent))
                .build();
    }

    void tick() {
        commitNoticeAllowed = true;
        entriesOwed.update(acked.getEnd(), log.endPosition());
        flushOwed.update(acked.getFlushed(), flushWanted);
    }

    /** Why this link should be closed, if it should. */
    @Nullable
    String trouble() {
        if (readFailure != null) {
            return "the log could not be read at " + sent + ": " + readFailure;
        }
        long silence = time.since(heardAt);
        return silence > Timeouts.OVERDUE_MILLIS ? "it has been silent for " + silence + " ms" : null;
    }

    boolean isOverdue() {
        return entriesOwed.ageMillis() > Timeouts.OVERDUE_MILLIS || flushOwed.ageMillis() > FLUSH_OVERDUE_MILLIS;
    }

    boolean hasSentUnacknowledged(long position) {
        return isStreaming() && acked.getEnd() <= position && position < sent;
    }

    boolean isStreaming() {
        return started && !closed && readFailure == null;
    }

    /** Any thread may ask. */
    SlaveRange holding() {
        Ack latest = acked;
        return new SlaveRange(
                member().getName(), latest.getStart(), latest.getEnd(), latest.getHeldAdoption() > 0, isReadOnly());
    }

    Ack acked() {
        return acked;
    }

    Member member() {
        return slave.getMember();
    }

    /** The highest that the slave can read. */
    int formatLevel() {
        return formatLevel;
    }

    boolean isReadOnly() {
        return slave.getReadOnly();
    }

    PeerConnection link() {
        return link;
    }

    void close() {
        closed = true;
        link.close();
    }
}
