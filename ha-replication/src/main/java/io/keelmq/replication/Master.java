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

/** Leads one epoch: admits slaves, gives each a {@link Feed}, and acts on what the {@link Quorum} decides. */
final class Master {
    private static final Logger LOG = LoggerFactory.getLogger(Master.class);
    private static final long DISK_STALL_MILLIS = 10_000;
    private static final Problem OPENING = notMaster("this broker is still taking over its shard; try again");
    private static final Problem HANDING_OVER = notMaster("this master is handing its shard over; try again");

    private final Local local;
    private final ReplicatedLog log;
    private final int epoch;
    private final InSyncSet inSync;
    private final Map<Member, Feed> feeds = new LinkedHashMap<>();
    private final Quorum quorum;
    private final Debt flushOwed;

    private @Nullable Handover handover;
    /** A copy of {@link #feeds} for other threads. */
    private volatile List<Feed> publishedFeeds = List.of();
    /** How far every replica is asked to fsync. */
    private long diskWanted;

    private long flushRequested;
    private boolean reviewDue = true;
    private boolean serving;
    private boolean advancing;
    private boolean advanceAgain;

    Master(Local local, ShardState state) {
        this.local = local;
        this.log = local.log();
        this.epoch = state.getEpoch();
        this.inSync = new InSyncSet(local, state);
        this.flushOwed = new Debt(local.time());
        local.listener().onRole(Role.ELECTED, epoch);
        log.beginEpoch(epoch);
        this.quorum = new Quorum(local, inSync, feeds, log.endPosition());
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
        if (reviewDue || quorum.hasJoiners()) {
            reviewDue = !quorum.review();
        }
        long flushNeeded = reviewDue ? log.endPosition() : Math.max(diskWanted, quorum.flushNeeded());
        if (flushNeeded > Math.max(flushRequested, log.flushedPosition())) {
            flushRequested = log.endPosition();
            log.requestFlush();
        }
        if (quorum.advance()) {
            reportProgress();
        }
        for (Feed feed : feeds.values()) {
            if (!feed.isReadOnly()) {
                feed.wantFlush(diskWanted);
            }
            feed.announceCommit(quorum.commit());
            feed.sendEntries();
            feed.sendNews();
        }
        if (handover != null) {
            handover.advance(quorum.commit() == log.endPosition() && quorum.durable() >= diskWanted, hasSuccessor());
        }
    }

    private void reportProgress() {
        if (quorum.commit() > log.commitPosition()) {
            log.commit(quorum.commit());
        }
        if (!serving) {
            serving = true;
            local.listener().onRole(Role.MASTER, epoch);
        }
        local.listener().onProgress(quorum.commit(), quorum.durable());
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
        reviewDue = true;
        advance();
    }

    private void resignIfUnfit() {
        flushOwed.update(log.flushedPosition(), flushRequested);
        if (log.isDamaged()) {
            handOver("", "its log is damaged");
        } else if (flushOwed.ageMillis() > DISK_STALL_MILLIS) {
            handOver("", "an fsync has not finished in " + flushOwed.ageMillis() + " ms");
        }
    }

    void onMessage(Link link, ReplicationMessage message) {
        Feed feed = feedOn(link);
        try {
            if (feed != null && message.hasAck()) {
                reviewDue |= !feed.isStreaming();
                feed.onAck(message.getAck());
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

    private void admit(Link link, Follow follow) {
        Member member = follow.getMember();
        Replica slave = registered(member);
        if (follow.getEpoch() != epoch
                || !follow.getShard().equals(inSync.state().getName())) {
            throw ProblemException.retriable(
                    ProblemCode.NOT_MASTER,
                    "this is the master of shard " + inSync.state().getName() + " in epoch " + epoch + ", not of "
                            + Names.quote(follow.getShard()) + " in epoch " + follow.getEpoch());
        }
        if (slave == null || member.equals(local.self())) {
            throw ProblemException.retriable(
                    ProblemCode.FENCED,
                    "the nameserver has told this master of no slave " + Names.quote(member.getName())
                            + " with that disk and incarnation " + member.getIncarnation());
        }
        Start start = Histories.startFor(follow, log);
        Feed earlier = feeds.get(member);
        if (earlier != null) {
            drop(earlier, "it connected again");
        }
        if (start.getReset()) {
            checkMayRefill(member);
        }
        feeds.put(member, new Feed(local, slave, link, start.getPosition()));
        publishedFeeds = List.copyOf(feeds.values());
        link.send(ReplicationMessage.newBuilder().setStart(start).build());
    }

    /** A slave that could still be elected must not drop its log, and nor must one that could not get it back. */
    private void checkMayRefill(Member slave) {
        if (inSync.possibleSlaves().stream().anyMatch(other -> other.getName().equals(slave.getName()))) {
            quorum.onGone(slave);
            reviewDue = true;
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE, "the slave must leave the in-sync set before it refills");
        }
        if (log.isDamaged()) {
            throw ProblemException.retriable(
                    ProblemCode.DAMAGED, "the master's log is damaged, so no slave can refill from it");
        }
    }

    static void refuse(Link link, Problem problem) {
        link.send(ReplicationMessage.newBuilder().setRefusal(problem).build());
        link.close();
    }

    void onClosed(Link link, String reason) {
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
        quorum.onGone(feed.member());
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
        handover = new Handover(local, resignation.setEpoch(epoch).build());
        advance();
    }

    boolean mayStop() {
        return handover != null && handover.hasFailed();
    }

    private boolean hasSuccessor() {
        return inSync.agreedSlaves().stream().anyMatch(quorum::isKeepingUp);
    }

    @Nullable
    Problem writeRefusal() {
        if (!serving) {
            return OPENING;
        }
        if (handover != null) {
            return HANDING_OVER;
        }
        if (inSync.leastSize() >= local.minInSync()) {
            return null;
        }
        return ProblemException.retriable(
                        ProblemCode.TOO_FEW_IN_SYNC,
                        "shard " + inSync.state().getName() + " has " + inSync.leastSize()
                                + " in sync, but min-in-sync is " + local.minInSync()
                                + "; start another slave, or lower the setting")
                .problem();
    }

    List<Holding> holdings() {
        return publishedFeeds.stream()
                .map(Feed::holding)
                .filter(holding -> holding.start() < holding.end())
                .toList();
    }

    void close() {
        feeds.values().forEach(Feed::close);
    }

    @SuppressWarnings("ReferenceEquality")
    private @Nullable Feed feedOn(Link link) {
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
