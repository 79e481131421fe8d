package io.keelmq.replication;

import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.replication.Follow;
import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.replication.Start;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Replica;
import io.keelmq.proto.shard.Resignation;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Leads one epoch: admits slaves, gives each a {@link Feed}, and acts on what the {@link CommitTracker} decides. */
final class Master {
    private static final Logger LOG = LoggerFactory.getLogger(Master.class);
    private static final long DISK_STALL_MILLIS = 10_000;

    /** Equal disks fill and empty at almost the same moment, which is no reason to hand over. */
    private static final long DISK_FULL_MILLIS = 2_000;

    private static final Problem OPENING = notMaster("this broker is still taking over its shard; try again");
    private static final Problem HANDING_OVER = notMaster("this master is handing its shard over; try again");

    private final ReplicaContext context;
    private final ReplicatedLog log;
    private final int epoch;
    private final InSyncSet inSync;
    private final Map<Member, Feed> feeds = new LinkedHashMap<>();
    private final CommitTracker commits;
    private final FormatGate formatGate;
    private final OverdueTimer flushOwed;

    private @Nullable Handover handover;
    /** A copy of {@link #feeds} for other threads. */
    private volatile List<Feed> publishedFeeds = List.of();
    /** How far every replica is asked to fsync. */
    private long diskWanted;

    private long flushRequested;

    /** When this disk last had room, or no slave had. */
    private long nobodyBetterAt;

    private boolean reviewDue = true;
    private boolean serving;
    private boolean advancing;
    private boolean advanceAgain;

    Master(ReplicaContext context, ShardState state) {
        this.context = context;
        this.log = context.log();
        this.epoch = state.getEpoch();
        this.inSync = new InSyncSet(context, state);
        this.formatGate = new FormatGate(log, inSync, feeds);
        this.flushOwed = new OverdueTimer(context.time());
        this.nobodyBetterAt = context.time().now();
        context.listener().onRole(Role.ELECTED, epoch);
        log.beginEpoch(epoch);
        this.commits = new CommitTracker(context, inSync, feeds, log.endPosition());
    }

    void open() {
        LOG.info("Elected master of {} in epoch {}", inSync.state().getName(), epoch);
        advance();
    }

    void onShardState(ShardState state) {
        inSync.onShardState(state);
        for (Feed feed : List.copyOf(feeds.values())) {
            if (registered(feed.member()) == null) {
                drop(feed, "another process has taken its place");
            }
        }
        reviewDue = true;
        advance();
    }

    void appended(boolean toDisk) {
        if (toDisk) {
            diskWanted = log.endPosition();
        }
        advance();
    }

    /** Does all that is due. The listener may append from within, which only earns another round. */
    void advance() {
        advanceAgain = true;
        if (advancing) {
            return;
        }
        advancing = true;
        try {
            while (advanceAgain) {
                advanceAgain = false;
                advanceOnce();
            }
        } finally {
            advancing = false;
        }
    }

    private void advanceOnce() {
        if (reviewDue || commits.hasJoiners()) {
            reviewDue = !commits.review();
        }
        long flushNeeded = reviewDue ? log.endPosition() : Math.max(diskWanted, commits.flushNeeded());
        if (flushNeeded > Math.max(flushRequested, log.flushedPosition())) {
            flushRequested = log.endPosition();
            log.requestFlush();
        }
        if (commits.advance()) {
            reportProgress();
        }
        for (Feed feed : feeds.values()) {
            if (!feed.isReadOnly()) {
                feed.wantFlush(diskWanted);
            }
            feed.announceCommit(commits.commit(), commits.durable());
            feed.sendEntries();
            feed.sendNews();
        }
        if (handover != null) {
            handover.advance(commits.commit() == log.endPosition() && commits.durable() >= diskWanted, hasSuccessor());
        }
    }

    private void reportProgress() {
        if (commits.commit() > log.commitPosition()) {
            log.commit(commits.commit());
        }
        if (!serving) {
            serving = true;
            context.listener().onRole(Role.MASTER, epoch);
            raiseFormatLevelIfDue();
        }
        context.listener().onProgress(commits.commit(), commits.durable());
    }

    void tick() {
        for (Feed feed : List.copyOf(feeds.values())) {
            feed.tick();
            String trouble = feed.trouble();
            if (trouble != null) {
                drop(feed, trouble);
            }
        }
        inSync.tick();
        if (handover != null && handover.hasFailed() && !handover.isLeaving()) {
            LOG.warn("Nobody took the shard over, so this master takes writes again");
            handover = null;
        } else {
            resignIfUnfit();
        }
        raiseFormatLevelIfDue();
        reviewDue = true;
        advance();
    }

    private void raiseFormatLevelIfDue() {
        if (writeRefusal() == null) {
            formatGate.raiseIfAllCanRead();
            advance();
        }
    }

    private void resignIfUnfit() {
        flushOwed.update(log.flushedPosition(), flushRequested);
        if (flushOwed.ageMillis() > DISK_STALL_MILLIS) {
            handOver("", "an fsync has not finished in " + flushOwed.ageMillis() + " ms");
        }
        Member roomier = log.isDiskFull() ? slaveWithRoom() : null;
        if (roomier == null) {
            nobodyBetterAt = context.time().now();
        } else if (context.time().since(nobodyBetterAt) >= DISK_FULL_MILLIS) {
            nobodyBetterAt = context.time().now();
            handOver(roomier.getName(), "its disk is full, and " + roomier.getName() + " has room");
        }
    }

    private @Nullable Member slaveWithRoom() {
        return inSync.agreedSlaves().stream()
                .filter(slave ->
                        commits.isKeepingUp(slave) && commits.acked(slave).getHasRoom())
                .findFirst()
                .orElse(null);
    }

    void onMessage(PeerConnection link, ReplicationMessage message) {
        Feed feed = feedOn(link);
        try {
            if (feed != null && message.hasAck()) {
                boolean isFirst = !feed.isStreaming();
                reviewDue |= isFirst;
                feed.onAck(message.getAck());
                if (message.getAck().getStuck() && isFirst) {
                    verifyFrom(message.getAck().getEnd());
                }
            } else if (feed == null && message.hasFollow()) {
                admit(link, message.getFollow());
            } else {
                throw ProblemException.permanent(
                        ProblemCode.BAD_REQUEST, "the replication port got " + message.getKindCase() + " out of turn");
            }
        } catch (ProblemException e) {
            refuse(link, e.problem());
            if (feed != null) {
                drop(feed, e.getMessage());
            }
        }
        advance();
    }

    /** Entries are streamed unverified, so a slave that refuses them may be the first to meet damage in this log. */
    private void verifyFrom(long position) {
        long end = Math.min(log.endPosition(), position + Feed.CHUNK_BYTES);
        try {
            for (long at = Math.max(position, log.startPosition()), verified = 1;
                    at < end && verified > 0;
                    at += verified) {
                MendableLog.Answer answer = log.copyFrom(at);
                verified = answer.length();
                answer.entries().release();
            }
        } catch (IllegalArgumentException e) {
            LOG.warn("Cannot verify position {}: {}", position, e.getMessage());
        }
    }

    private void admit(PeerConnection link, Follow follow) {
        Member member = follow.getMember();
        Replica slave = registered(member);
        if (follow.getEpoch() != epoch
                || !follow.getShard().equals(inSync.state().getName())) {
            throw ProblemException.retriable(
                    ProblemCode.NOT_MASTER,
                    "this is the master of shard " + inSync.state().getName() + " in epoch " + epoch + ", not of "
                            + Names.quote(follow.getShard()) + " in epoch " + follow.getEpoch());
        }
        if (slave == null || member.equals(context.self())) {
            throw ProblemException.retriable(
                    ProblemCode.FENCED,
                    "the nameserver has told this master of no slave " + Names.quote(member.getName())
                            + " with that disk and incarnation " + member.getIncarnation());
        }
        int formatLevel = formatGate.admit(follow);
        Start start = Histories.startFor(follow, log);
        Feed earlier = feeds.get(member);
        if (earlier != null) {
            drop(earlier, "it connected again");
        }
        if (start.getReset()) {
            checkMayRefill(member);
        }
        feeds.put(member, new Feed(context, slave, formatLevel, link, start.getPosition()));
        publishedFeeds = List.copyOf(feeds.values());
        link.send(ReplicationMessage.newBuilder().setStart(start).build());
    }

    /** A slave that could still be elected must not drop its log, and nor must one that could not get it back. */
    private void checkMayRefill(Member slave) {
        if (inSync.possibleSlaves().stream().anyMatch(other -> other.getName().equals(slave.getName()))) {
            commits.onGone(slave);
            reviewDue = true;
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE, "the slave must leave the in-sync set before it refills");
        }
        if (log.isDamaged()) {
            throw ProblemException.retriable(
                    ProblemCode.DAMAGED, "the master's log is damaged, so no slave can refill from it");
        }
    }

    static void refuse(PeerConnection link, Problem problem) {
        link.send(ReplicationMessage.newBuilder().setRefusal(problem).build());
        link.close();
    }

    void onClosed(PeerConnection link, String reason) {
        Feed feed = feedOn(link);
        if (feed != null) {
            drop(feed, reason);
            advance();
        }
    }

    private void drop(Feed feed, String reason) {
        LOG.info("No longer feeding {}: {}", feed.member().getName(), reason);
        feed.close();
        feeds.remove(feed.member());
        publishedFeeds = List.copyOf(feeds.values());
        commits.onGone(feed.member());
        reviewDue = true;
    }

    void handOver(String successor, String reason) {
        if (handover == null && hasSuccessor()) {
            beginHandover(Resignation.newBuilder().setSuccessor(successor).setReason(reason));
        }
    }

    void leave() {
        beginHandover(Resignation.newBuilder().setLeaving(true).setReason("it is stopping"));
    }

    private void beginHandover(Resignation.Builder resignation) {
        LOG.info("The master of epoch {} is draining: {}", epoch, resignation.getReason());
        handover = new Handover(context, resignation.setEpoch(epoch).build());
        advance();
    }

    boolean mayStop() {
        return handover != null && handover.hasFailed();
    }

    private boolean hasSuccessor() {
        return inSync.agreedSlaves().stream().anyMatch(commits::isKeepingUp);
    }

    @Nullable
    Problem writeRefusal() {
        if (!serving) {
            return OPENING;
        }
        if (handover != null) {
            return HANDING_OVER;
        }
        if (inSync.isChanging()
                && inSync.state().getAwaitedCount() > 0
                && !inSync.agreedSlaves().stream().allMatch(commits::isKeepingUp)) {
            return ProblemException.retriable(
                            ProblemCode.TOO_FEW_IN_SYNC,
                            "ZooKeeper has been restarted, perhaps from a backup, and shard "
                                    + inSync.state().getName()
                                    + " cannot go on without hearing from "
                                    + String.join(" and ", inSync.state().getAwaitedList())
                                    + "; start that broker, or use 'keelmq cluster forget'")
                    .problem();
        }
        if (inSync.leastSize() >= inSync.minSize()) {
            return null;
        }
        return ProblemException.retriable(
                        ProblemCode.TOO_FEW_IN_SYNC,
                        "shard " + inSync.state().getName() + " has " + inSync.leastSize()
                                + " in sync, but min-in-sync is " + inSync.minSize()
                                + "; start another slave, or set min-in-sync lower")
                .problem();
    }

    @Nullable
    Problem formatRefusal(int level) {
        return formatGate.refusal(level);
    }

    boolean mayAdopt(long proposal) {
        return commits.mayAdopt(proposal);
    }

    long durable() {
        return commits.durable();
    }

    boolean isOnItsWayToASlave(long position) {
        return feeds.values().stream().anyMatch(feed -> feed.hasSentUnacknowledged(position));
    }

    int inSyncCount() {
        return inSync.leastSize();
    }

    List<SlaveRange> slaveRanges() {
        return publishedFeeds.stream()
                .map(Feed::holding)
                .filter(holding -> holding.start() < holding.end())
                .toList();
    }

    void close() {
        feeds.values().forEach(Feed::close);
    }

    @SuppressWarnings("ReferenceEquality")
    private @Nullable Feed feedOn(PeerConnection link) {
        for (Feed feed : feeds.values()) {
            if (feed.link() == link) {
                return feed;
            }
        }
        return null;
    }

    private @Nullable Replica registered(Member member) {
        return inSync.state().getReplicasList().stream()
                .filter(replica -> replica.getMember().equals(member))
                .findFirst()
                .orElse(null);
    }

    private static Problem notMaster(String message) {
        return ProblemException.retriable(ProblemCode.NOT_MASTER, message).problem();
    }
}
