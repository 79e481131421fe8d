package io.keelmq.nameserver.recovery;

import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.group.Groups;
import io.keelmq.nameserver.znode.RecoveryRecord;
import io.keelmq.nameserver.zookeeper.FencedStore;
import io.keelmq.nameserver.zookeeper.TermLostException;
import io.keelmq.proto.base.IdRange;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.shard.Counters;
import io.keelmq.proto.wire.ProblemException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a ZooKeeper that is behind the brokers' logs from giving out an id, a token or a term twice.
 *
 * <p>After the whole ensemble has restarted, the counters are unconfirmed, and nothing new is numbered until the brokers
 * have said how far they have seen them go. If one has seen more, or a shard stays silent, the counters move on by a wide
 * margin. The ids passed over are <em>forgotten</em>: no broker takes them for deleted, and each shard's master tells the
 * names that its log has for them.
 */
public final class Recovery {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);
    private static final String PATH = "/recovery";
    private static final int ID_MARGIN = 100_000;
    private static final int TERM_MARGIN = 100;

    /** The oldest ranges are joined beyond this, which at worst brings back a deleted topic. */
    private static final int MAX_RANGES = 100;

    /** How long to wait for a shard that is silent. */
    private static final long PATIENCE_MILLIS = 10_000;

    /** How long to wait, once a restore has shown, for brokers of shards that were forgotten altogether. */
    private static final long STRANGERS_MILLIS = 3_000;

    private static final int MAX_RECOVERED_DISKS = 4_096;
    private static final long NEVER = Long.MAX_VALUE;

    private final FencedStore store;
    private final LongSupplier clock;
    private RecoveryRecord record;
    private long firstHeardMillis = NEVER;
    private boolean rebuilding;

    public Recovery(FencedStore begun, LongSupplier clock) {
        if (!begun.exists(PATH)) {
            begun.transaction()
                    .create(PATH, RecoveryRecord.getDefaultInstance())
                    .commit();
        }
        this.record = begun.read(PATH, RecoveryRecord.parser());
        this.store = begun.withTermOffset(record.getTermOffset());
        this.clock = clock;
    }

    /** The store, with the term's true number. */
    public FencedStore store() {
        return store;
    }

    public boolean hasEnsembleRestarted() {
        return !store.beginning().continues(record.getSessionId(), record.getZxid());
    }

    /**
     * Call it once the shards have stored their own doubts.
     *
     * @param restarted whether the ensemble has restarted, in a cluster that has brokers
     * @param lost whether an operator has said that this empty ZooKeeper stands for one that was lost
     */
    public void beginTerm(boolean restarted, boolean lost) {
        rebuilding = lost && record.getTopicIdsCount() == 0;
        RecoveryRecord.Builder next = record.toBuilder()
                .setSessionId(store.beginning().sessionId())
                .setZxid(store.beginning().zxid());
        save(restarted || rebuilding ? next.setUnconfirmed(true).setMoved(false) : next);
    }

    /**
     * Checks what a registering broker has seen.
     *
     * @throws TermLostException after moving the counters past the broker's, so that the next term starts from those
     */
    public void compare(Counters reported, Catalog catalog, Groups groups) {
        Counters seen = record.getUnconfirmed()
                ? reported.toBuilder()
                        .setGroupId(Math.max(reported.getGroupId(), reported.getClaimedGroupId()))
                        .build()
                : reported;
        firstHeardMillis = Math.min(firstHeardMillis, clock.getAsLong());
        Counters own = own(catalog, groups);
        if (rebuilding
                || seen.getTerm() > own.getTerm()
                || (seen.getTerm() == own.getTerm() && seen.getTermId() != own.getTermId())
                || seen.getCatalogVersion() > own.getCatalogVersion()
                || seen.getTopicId() > own.getTopicId()
                || seen.getGroupId() > own.getGroupId()) {
            movePast(seen, true, catalog, groups);
            throw new TermLostException("a broker has seen more than ZooKeeper holds, so that must have been restored");
        }
    }

    /**
     * Confirms the counters if it is time.
     *
     * @param allHeard whether every shard has heard from the brokers that it awaited
     * @param masterDisks of every shard, or empty for one that has no master
     * @throws TermLostException after moving the counters past whatever a silent shard may have seen
     */
    public void review(boolean allHeard, Collection<String> masterDisks, Catalog catalog, Groups groups) {
        if (isConfirmed() && record.getTopicIdsCount() > 0 && !record.getAllRecovered() && areRecovered(masterDisks)) {
            save(record.toBuilder().setAllRecovered(true));
        }
        if (!record.getUnconfirmed() || firstHeardMillis == NEVER) {
            return;
        }
        long waited = clock.getAsLong() - firstHeardMillis;
        boolean done = record.getMoved()
                ? waited >= PATIENCE_MILLIS || (waited >= STRANGERS_MILLIS && allHeard && areRecovered(masterDisks))
                : allHeard;
        if (done) {
            save(record.toBuilder().setUnconfirmed(false));
        } else if (waited >= PATIENCE_MILLIS) {
            movePast(Counters.getDefaultInstance(), false, catalog, groups);
            throw new TermLostException("a shard that may have seen more than ZooKeeper holds is silent");
        }
    }

    public boolean isConfirmed() {
        return !record.getUnconfirmed();
    }

    /** Throws a retriable refusal unless a topic or a group may be numbered now. */
    public void requireConfirmed() {
        if (record.getUnconfirmed()) {
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE,
                    "ZooKeeper has been restarted, perhaps from a backup, and nothing new is made until the brokers have"
                            + " registered; start them");
        }
    }

    /**
     * As {@link #requireConfirmed}, before a token is given out. Consumers cannot wait for every shard, so it is enough that
     * one broker has been heard: its counters would show a restore.
     */
    public void requireABroker() {
        if (firstHeardMillis == NEVER) {
            requireConfirmed();
        }
    }

    /** The topic ids that the broker with this disk must not take for deleted. Another disk may hold another history. */
    public List<IdRange> forgottenTopicIds(String disk) {
        return record.getRecoveredDisksList().contains(disk) ? List.of() : record.getTopicIdsList();
    }

    public boolean areRecovered(Collection<String> disks) {
        return disks.stream().allMatch(disk -> forgottenTopicIds(disk).isEmpty());
    }

    /** Whether every group that was forgotten is listed again. Once that has been so, a shard that loses its master does not undo it. */
    public boolean knowsEveryGroup(Collection<String> masterDisks) {
        return areRecovered(masterDisks.stream()
                .filter(disk -> !(disk.isEmpty() && record.getAllRecovered()))
                .toList());
    }

    public boolean isForgottenTopic(long id) {
        return contains(record.getTopicIdsList(), id);
    }

    public boolean isForgottenGroup(long id) {
        return contains(record.getGroupIdsList(), id);
    }

    /** Notes that the names in this disk's log have all been taken back. A disk whose note is dropped just sends them again. */
    public void onRecovered(String disk) {
        if (!forgottenTopicIds(disk).isEmpty()) {
            List<String> earlier = record.getRecoveredDisksList();
            save(record.toBuilder()
                    .clearRecoveredDisks()
                    .addAllRecoveredDisks(earlier.subList(earlier.size() < MAX_RECOVERED_DISKS ? 0 : 1, earlier.size()))
                    .addRecoveredDisks(disk));
        }
    }

    private Counters own(Catalog catalog, Groups groups) {
        return Counters.newBuilder()
                .setTerm(store.term())
                .setTermId(store.beginning().termId())
                .setCatalogVersion(catalog.version())
                .setTopicId(catalog.highestTopicId())
                .setGroupId(groups.highestId())
                .build();
    }

    /** One transaction, so that the ids passed over are never taken for deleted. */
    private void movePast(Counters seen, boolean staysUnconfirmed, Catalog catalog, Groups groups) {
        Counters own = own(catalog, groups);
        int topicId =
                Math.clamp((long) Math.max(own.getTopicId(), seen.getTopicId()) + ID_MARGIN, 0, Integer.MAX_VALUE);
        long groupId = Math.max(own.getGroupId(), seen.getGroupId()) + ID_MARGIN;
        int term = Math.max(own.getTerm(), seen.getTerm()) + TERM_MARGIN;
        RecoveryRecord next = record.toBuilder()
                .setTermOffset(record.getTermOffset() + term - own.getTerm())
                .clearTopicIds()
                .addAllTopicIds(with(record.getTopicIdsList(), own.getTopicId() + 1L, topicId))
                .clearGroupIds()
                .addAllGroupIds(with(record.getGroupIdsList(), own.getGroupId() + 1, groupId))
                .clearRecoveredDisks()
                .clearAllRecovered()
                .setUnconfirmed(staysUnconfirmed)
                .setMoved(true)
                .build();
        FencedStore.Transaction transaction = store.transaction().update(PATH, next);
        catalog.skipTo(Math.max(own.getCatalogVersion(), seen.getCatalogVersion()) + ID_MARGIN, topicId, transaction);
        groups.skipTo(groupId, transaction);
        transaction.commit();
        LOG.warn(
                "ZooKeeper may be behind the brokers' logs: new topics get ids above {}, and groups above {}",
                topicId,
                groupId);
    }

    private static List<IdRange> with(List<IdRange> ranges, long first, long last) {
        List<IdRange> more = new ArrayList<>(ranges);
        more.add(IdRange.newBuilder().setFirst(first).setLast(last).build());
        if (more.size() > MAX_RANGES) {
            IdRange oldest = more.removeFirst();
            more.set(0, oldest.toBuilder().setLast(more.getFirst().getLast()).build());
        }
        return more;
    }

    private static boolean contains(List<IdRange> ranges, long id) {
        return ranges.stream().anyMatch(range -> range.getFirst() <= id && id <= range.getLast());
    }

    private void save(RecoveryRecord.Builder next) {
        store.transaction().update(PATH, next.build()).commit();
        record = next.build();
    }
}
