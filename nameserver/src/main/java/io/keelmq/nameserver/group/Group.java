package io.keelmq.nameserver.group;

import io.keelmq.nameserver.stream.Account;
import io.keelmq.nameserver.stream.HeapBudget;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.nameserver.znode.GroupRecord;
import io.keelmq.nameserver.znode.MemberRecord;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.group.DropSubscriptionRequest;
import io.keelmq.proto.group.Join;
import io.keelmq.proto.group.MemberUpdate;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.shard.ClassicGroupSync;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.RedriveTopic;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One group's membership. ZooKeeper has who the members are but not what they hold: a new term asks them, and moves
 * nothing until each has answered or timed out.
 */
final class Group {
    private static final Logger LOG = LoggerFactory.getLogger(Group.class);
    private static final int MAX_MEMBERS = 1_000;
    private static final int HEAP_BYTES_PER_GROUP = 1_024;
    private static final int HEAP_BYTES_PER_MEMBER = 8_192;

    private record Revocation(long deadlineMillis, Member member, List<QueueRange> ranges) {}

    private final Groups.Context context;
    private final Roster roster = new Roster();
    private final StartPoints starts;
    private final Ownership ownership;
    private final Account heap;
    private final Queue<Revocation> revocations = new ArrayDeque<>();
    private GroupRecord stored;
    private List<String> tags;

    /** The last word from its coordinator, while Kafka's clients have it. */
    private ClassicGroupSync report = ClassicGroupSync.getDefaultInstance();

    private long reportedAtMillis;
    /** Whether someone waits to hear if the coordinator gives it back. */
    private boolean asked;

    /** In whose share of the heap it counts: the first user to join, other than an administrator. */
    private String payer;

    Group(GroupRecord stored, Groups.Context context) {
        this.stored = stored;
        this.context = context;
        tags = stored.getTagsList();
        payer = stored.getCreator();
        starts = new StartPoints(stored.getSubscriptionsList());
        ownership =
                new Ownership(roster, starts, context.tokens(), context.heap().open(() -> payer));
        heap = context.heap().open(() -> payer);
        for (MemberRecord record : stored.getMembersList()) {
            roster.add(record.getId(), record.getSessionTimeoutMillis(), now()).awaited = true;
        }
    }

    long id() {
        return stored.getId();
    }

    long generation() {
        return stored.getGeneration();
    }

    String name() {
        return stored.getName();
    }

    Collection<Member> members() {
        return roster.all();
    }

    GroupDescription description() {
        return new GroupDescription(stored, roster, starts, ownership, report);
    }

    boolean isClassic() {
        return stored.getClassic();
    }

    long classicToken() {
        return stored.getClassicToken();
    }

    void becomeClassic(long token, String claimer) {
        context.heap().require(payer.isEmpty() ? claimer : payer, HEAP_BYTES_PER_GROUP);
        payer = payer.isEmpty() ? claimer : payer;
        report = ClassicGroupSync.getDefaultInstance();
        save(stored.toBuilder().setClassic(true).setClassicToken(token).clearClassicMembers());
    }

    void becomeNative() {
        report = ClassicGroupSync.getDefaultInstance();
        save(stored.toBuilder().clearClassic().clearClassicMembers().clearClassicSubscribedMillis());
    }

    void onClassicReport(ClassicGroupSync next) {
        context.heap()
                .require(
                        payer,
                        2L
                                * HeapBudget.BYTES_PER_WIRE_BYTE
                                * Math.max(0, next.getSerializedSize() - report.getSerializedSize()));
        report = next;
        reportedAtMillis = now();
        Set<String> topics = Set.copyOf(next.getTopicsList());
        Set<String> before = Set.copyOf(starts.everything(name()).topics());
        Set<String> abandoned = Set.copyOf(next.getAbandonedTopicsList());
        for (String topic : before) {
            // A group that has stopped still holds a topic in which it has yet to commit.
            boolean awaitsMembers = next.getMembersCount() == 0
                    && !abandoned.contains(topic)
                    && context.catalog().find(topic) != null;
            if (!topics.contains(topic) && !awaitsMembers) {
                starts.drop(topic, false);
            }
        }
        starts.subscribe(
                new Subscription(name(), topics, Set.of(), List.of()),
                StartPoint.getDefaultInstance(),
                context.catalog().version());
        boolean used = next.getActivity() != stored.getClassicActivity()
                || next.getMembersCount() != stored.getClassicMembers();
        save(stored.toBuilder()
                .setClassicMembers(next.getMembersCount())
                .setClassicActivity(next.getActivity())
                .setClassicSubscribedMillis(
                        before.containsAll(topics) ? stored.getClassicSubscribedMillis() : next.getNowMillis())
                .setGeneration(stored.getGeneration() + (used ? 1 : 0)));
        countHeap();
    }

    /**
     * Whether the coordinator has lately declined to give the group back; if not, the caller is to ask it. Each refusal is
     * used once, since Kafka's clients may have left before the next caller comes.
     */
    boolean takeRefusal(long maxAgeMillis) {
        boolean refused = asked && report.getDeclines() && now() - reportedAtMillis < maxAgeMillis;
        report = report.toBuilder().clearDeclines().build();
        asked = !refused;
        return refused;
    }

    /** Admits a member, or gives a known one a new stream. It takes part once it has reported. */
    Member join(
            Join join,
            String joiner,
            Subscription subscription,
            int sessionTimeoutMillis,
            Outbox<MemberUpdate> stream) {
        Member member = roster.find(join.getMemberId());
        // A member that comes back keeps the filter it started with, and must not undo a later change.
        boolean setsFilter = join.getGroupId() == 0 && !subscription.tags().equals(tags);
        if (setsFilter && !join.getChangeFilter()) {
            throw filterConflict(subscription);
        }
        if (member == null && roster.all().size() >= MAX_MEMBERS) {
            throw ProblemException.retriable(
                    ProblemCode.TOO_LARGE,
                    "group " + Names.quote(name()) + " has " + MAX_MEMBERS + " members, which is the most; stop one");
        }
        // A member that only comes back is let in, so that a full share stops no consumer that runs.
        if (member == null || join.getGroupId() == 0) {
            context.heap().require(payer.isEmpty() ? joiner : payer, heapBytes(join));
        }
        payer = payer.isEmpty() ? joiner : payer;
        starts.subscribe(subscription, join.getStart(), context.catalog().version());
        if (setsFilter) {
            tags = subscription.tags();
            ownership.invalidateTargets();
        }
        if (member == null) {
            member = roster.add(join.getMemberId(), sessionTimeoutMillis, now());
        }
        disconnect(
                member, ProblemException.retriable(ProblemCode.UNAVAILABLE, "this member has opened a newer stream"));
        member.stream = stream;
        member.label = join.getLabel();
        member.takesRedrives = join.getTakesRedrives();
        member.joinBytes = join.getSerializedSize();
        member.sessionTimeoutMillis = sessionTimeoutMillis;
        save();
        return member;
    }

    void report(Member member, Subscription subscription, List<QueueRange> held) {
        try {
            subscription.forEachTopic(context.catalog(), ownership::track);
            redriveTopics().forEach(ownership::track);
        } catch (ProblemException tooLarge) {
            evict(member, tooLarge);
            return;
        }
        member.subscription = subscription;
        ownership.reconcile(member, held);
        member.reported = true;
        member.awaited = false;
        member.owedSettled = true;
        heard(member);
        flush();
    }

    /** Brings its payer's share of the heap up to date. {@link Ownership} counts the queues. */
    void countHeap() {
        long wireBytes = stored.getSerializedSize()
                + report.getSerializedSize()
                + roster.all().stream().mapToLong(member -> member.joinBytes).sum();
        heap.set(HEAP_BYTES_PER_GROUP
                + (long) HEAP_BYTES_PER_MEMBER * roster.all().size()
                + HeapBudget.BYTES_PER_WIRE_BYTE * wireBytes);
    }

    void delete() {
        context.znodes().delete(stored);
        heap.close();
    }

    /** The most that a join adds: its names are kept for the member, and for the group. */
    private static long heapBytes(Join join) {
        return HEAP_BYTES_PER_GROUP
                + HEAP_BYTES_PER_MEMBER
                + 2L * HeapBudget.BYTES_PER_WIRE_BYTE * join.getSerializedSize();
    }

    void heard(Member member) {
        member.lastHeardMillis = now();
    }

    void release(Member member, List<QueueRange> ranges) {
        ownership.release(member, ranges);
        flush();
    }

    void leave(Member member) {
        member.stream = null;
        ownership.dismiss(member);
        roster.remove(member);
        revocations.removeIf(revocation -> revocation.member().slot == member.slot);
        save();
    }

    void topicsChanged(List<Topic> topics) {
        for (Topic topic : topics) {
            if (topic.getName().startsWith(RedriveTopic.prefixOf(id()))
                    || roster.all().stream().anyMatch(member -> member.subscription.matches(topic.getName()))) {
                track(topic);
            }
        }
    }

    void topicDeleted(Topic topic) {
        ownership.forget(topic.getId());
        flush();
    }

    Iterable<Topic> redriveTopics() {
        return context.catalog().withPrefix(RedriveTopic.prefixOf(id()), "");
    }

    void restart(int topicId, int queue) {
        ownership.restart(topicId, queue);
        flush();
    }

    /** Returns the ids of the topics that the group then no longer reads. */
    Set<Integer> drop(DropSubscriptionRequest request) {
        String name = request.getName();
        boolean prefix = request.getPrefix();
        String what = Names.quote(prefix ? name + "*" : name);
        if (roster.all().stream().anyMatch(member -> member.awaited || member.subscription.has(name, prefix))) {
            throw ProblemException.permanent(
                    ProblemCode.GROUP_ACTIVE,
                    "a member of group " + Names.quote(name()) + " may still read " + what
                            + "; stop it first, and wait for its session to end if it crashed");
        }
        StartPoints remaining = new StartPoints(starts.records());
        remaining.drop(name, prefix);
        Subscription before = starts.everything(name());
        Subscription after = remaining.everything(name());
        if (!before.has(name, prefix)) {
            throw new IllegalArgumentException("group " + Names.quote(name())
                    + (!prefix && after.matches(name)
                            ? " reads " + what + " by a prefix; give that instead, as 'keelmq group list' shows it"
                            : " does not subscribe to " + what + "; 'keelmq group list' shows what it does"));
        }
        Set<Integer> dropped = new TreeSet<>();
        before.forEachTopic(context.catalog(), topic -> {
            if (!after.matches(topic.getName())) {
                dropped.add(topic.getId());
            }
        });
        if (!request.getDryRun()) {
            starts.drop(name, prefix);
            save();
        }
        return dropped;
    }

    void restartDeadlines() {
        roster.all().forEach(this::heard);
    }

    /** Rebalances here, rather than on each change, so that changes which come together cost one pass. */
    void tick() {
        long now = now();
        roster.all().stream()
                .filter(member -> now - member.lastHeardMillis > member.sessionTimeoutMillis)
                .toList()
                .forEach(this::expire);
        while (!revocations.isEmpty() && revocations.element().deadlineMillis() <= now) {
            takeBack(revocations.remove());
        }
        if (!ownership.targetsAreCurrent() && roster.all().stream().noneMatch(member -> member.awaited)) {
            ownership.rebalance(tags);
            flush();
        }
    }

    private void track(Topic topic) {
        try {
            ownership.track(topic);
        } catch (ProblemException tooLarge) {
            roster.all().stream()
                    .filter(member -> member.subscription.matches(topic.getName()))
                    .toList()
                    .forEach(member -> evict(member, tooLarge));
        }
    }

    private void expire(Member member) {
        String cause = "member " + Names.quote(member.id) + " of group " + Names.quote(name()) + " was silent for "
                + member.sessionTimeoutMillis + " ms, so its queues go to others";
        LOG.info("The {}", cause);
        evict(member, ProblemException.retriable(ProblemCode.UNAVAILABLE, cause + "; join again"));
    }

    private void evict(Member member, ProblemException reason) {
        disconnect(member, reason);
        leave(member);
    }

    private static void disconnect(Member member, ProblemException reason) {
        if (member.stream != null) {
            member.stream.fail(reason);
        }
        member.reported = false;
    }

    private void takeBack(Revocation overdue) {
        int taken = ownership.release(overdue.member(), overdue.ranges());
        if (taken > 0) {
            LOG.warn(
                    "Member {} of group {} did not release {} queues in time; they go to their next owners anyway",
                    Names.quote(overdue.member().id),
                    name(),
                    taken);
            flush();
        }
    }

    private void flush() {
        for (Member member : roster.all()) {
            List<QueueRange> revoked = member.flush(ownership.targetsAreCurrent());
            if (!revoked.isEmpty()) {
                revocations.add(new Revocation(now() + context.releaseTimeout().toMillis(), member, revoked));
            }
        }
    }

    /** Takes back what the group subscribed to after ZooKeeper's backup, so that it goes on holding those messages. */
    void restore(Subscription logged) {
        starts.subscribe(
                logged, StartPoint.getDefaultInstance(), context.catalog().version());
        save();
    }

    private void save() {
        save(stored.toBuilder());
    }

    private void save(GroupRecord.Builder next) {
        next.setCreator(payer)
                .clearTags()
                .addAllTags(tags)
                .clearSubscriptions()
                .addAllSubscriptions(starts.records())
                .clearMembers();
        for (Member member : roster.all()) {
            next.addMembersBuilder().setId(member.id).setSessionTimeoutMillis(member.sessionTimeoutMillis);
        }
        if (!next.getMembersList().equals(stored.getMembersList())) {
            next.setGeneration(stored.getGeneration() + 1);
        }
        GroupRecord record = next.build();
        if (!record.equals(stored)) {
            stored = context.znodes().save(stored, record);
            countHeap();
        }
    }

    private ProblemException filterConflict(Subscription subscription) {
        return ProblemException.permanent(
                ProblemCode.FILTER_CONFLICT,
                "group " + Names.quote(name()) + " takes " + describe(tags) + " but this consumer asks for "
                        + describe(subscription.tags())
                        + "; use the same filter, use another group, or ask to change the group's filter");
    }

    private static String describe(List<String> filter) {
        if (filter.isEmpty()) {
            return "every message";
        }
        int shown = 10;
        return filter.stream()
                .limit(shown)
                .map(Names::quote)
                .collect(Collectors.joining(", ", "the tags ", filter.size() > shown ? ", ..." : ""));
    }

    private long now() {
        return context.clock().getAsLong();
    }
}
