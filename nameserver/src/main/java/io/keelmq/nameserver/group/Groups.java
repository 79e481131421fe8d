package io.keelmq.nameserver.group;

import io.keelmq.nameserver.access.AccessFeed;
import io.keelmq.nameserver.access.Caller;
import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.stream.Conversation;
import io.keelmq.nameserver.stream.HeapBudget;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.nameserver.stream.PageBudget;
import io.keelmq.nameserver.znode.GroupRecord;
import io.keelmq.nameserver.zookeeper.FencedStore;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.group.DropSubscriptionRequest;
import io.keelmq.proto.group.DroppedTopics;
import io.keelmq.proto.group.GroupList;
import io.keelmq.proto.group.GroupName;
import io.keelmq.proto.group.GroupPage;
import io.keelmq.proto.group.GroupQueue;
import io.keelmq.proto.group.GroupSummary;
import io.keelmq.proto.group.GroupToken;
import io.keelmq.proto.group.Join;
import io.keelmq.proto.group.MemberMessage;
import io.keelmq.proto.group.MemberUpdate;
import io.keelmq.proto.shard.ClassicGroupSync;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.RedriveTopic;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every consumer group. One without members is only its record: it has no tables and gets no ticks. */
public final class Groups {
    record Context(
            GroupZnodes znodes,
            Catalog catalog,
            Tokens tokens,
            LongSupplier clock,
            Duration releaseTimeout,
            HeapBudget heap) {}

    /** Holds members off, by throwing, while ids and tokens may be behind the brokers'. */
    public interface JoinGate {
        /** The id is the one that the member knew the group by, or 0. */
        void beforeJoin(boolean isListed, long groupId);
    }

    record Seat(Group group, Member member) {}

    public record StuckGroup(String name, int queues) {}

    /** Bounds the number of series in the metrics. */
    private static final int MAX_STUCK_GROUPS = 100;

    private final Context context;
    private final AccessFeed access;
    private final JoinGate gate;
    private final ClassicGroups classic;
    private final NavigableMap<String, Group> groups = new TreeMap<>();
    private final Set<Group> withMembers = new LinkedHashSet<>();

    public Groups(
            FencedStore store,
            Catalog catalog,
            LongSupplier clock,
            Duration releaseTimeout,
            HeapBudget heap,
            AccessFeed access,
            JoinGate gate,
            Consumer<ClassicGroupSync> askToRelease) {
        this.gate = gate;
        this.access = access;
        context = new Context(new GroupZnodes(store), catalog, new Tokens(store.term()), clock, releaseTimeout, heap);
        classic = new ClassicGroups(this, context, gate, askToRelease);
        access.groupIdsUsedUpTo(context.znodes().nextId() - 1);
        context.znodes().load().forEach(record -> remember(new Group(record, context)));
    }

    /** The groups that Kafka's clients have, whose offsets are with their coordinators. */
    public List<String> classicNames() {
        return groups.values().stream()
                .filter(Group::isClassic)
                .map(Group::name)
                .toList();
    }

    public ClassicGroups classic() {
        return classic;
    }

    public Conversation<MemberMessage> open(Caller caller, Outbox<MemberUpdate> outbox) {
        return new MemberStream(this, caller, outbox);
    }

    public GroupList list(ListRequest request, Predicate<String> visible, boolean withGenerations) {
        String prefix = request.getPrefix();
        boolean firstPage = request.getAfter().compareTo(prefix) < 0;
        GroupList.Builder page = GroupList.newBuilder();
        PageBudget budget = new PageBudget();
        for (Group group : groups.tailMap(firstPage ? prefix : request.getAfter(), firstPage)
                .values()) {
            if (!group.name().startsWith(prefix)) {
                break;
            }
            if (budget.isSpent()) {
                return page.setMore(true).build();
            }
            if (visible.test(group.name())) {
                GroupSummary summary = group.description().summary();
                page.addGroups(summary.toBuilder().setGeneration(withGenerations ? group.generation() : 0));
                budget.spend(summary);
            }
        }
        return page.build();
    }

    public void describe(GroupName request, Predicate<String> visibleTopics, Consumer<GroupPage> receiver) {
        Group group = require(request.getName());
        group.description()
                .pages(
                        context.catalog(),
                        request.getWithRedrives() ? group.redriveTopics() : List.of(),
                        visibleTopics,
                        receiver);
    }

    public DroppedTopics drop(DropSubscriptionRequest request) {
        Group group = require(request.getGroup());
        classic.requireNative(group);
        return DroppedTopics.newBuilder()
                .setGroupId(group.id())
                .addAllTopicIds(group.drop(request))
                .build();
    }

    public void restart(GroupQueue queue) {
        require(queue.getGroup()).restart(requireTopic(queue.getTopic()).getId(), queue.getQueue());
    }

    /** What the group's redrive topic for an origin should be. */
    public TopicSpec redriveTopic(GroupQueue origin) {
        Topic topic = requireTopic(origin.getTopic());
        return TopicSpec.newBuilder()
                .setName(new RedriveTopic(require(origin.getGroup()).id(), topic.getId(), origin.getGroup()).name())
                .setQueues(topic.getQueues())
                .build();
    }

    /** The shards that hold queues of the group's topics; none if there is no such group. */
    public Set<String> shardsOf(String name) {
        Set<String> shards = new HashSet<>();
        if (groups.get(name) instanceof Group group) {
            GroupSummary reads = group.description().summary();
            Consumer<Topic> add = topic -> topic.getPlacementsList().forEach(range -> shards.add(range.getShard()));
            reads.getTopicsList().stream()
                    .map(context.catalog()::find)
                    .filter(Objects::nonNull)
                    .forEach(add);
            for (String prefix : reads.getPrefixesList()) {
                for (Topic topic : context.catalog().withPrefix(prefix, "")) {
                    if (Names.prefixMatchesFor(name, prefix, topic.getName())) {
                        add.accept(topic);
                    }
                }
            }
        }
        return shards;
    }

    public GroupToken fence(String name) {
        Group group = require(name);
        classic.requireNative(group);
        if (!group.members().isEmpty()) {
            throw ProblemException.permanent(
                    ProblemCode.GROUP_ACTIVE,
                    "group " + Names.quote(name) + " has " + group.members().size()
                            + " member(s); stop them first, and wait for the session of any that crashed to end");
        }
        return GroupToken.newBuilder()
                .setGroupId(group.id())
                .setToken(context.tokens().next())
                .build();
    }

    public GroupToken delete(String name) {
        GroupToken token = fence(name);
        require(name).delete();
        groups.remove(name);
        access.groupDeleted(token.getGroupId());
        return token;
    }

    public void topicsChanged(List<Topic> topics) {
        withMembers.forEach(group -> group.topicsChanged(topics));
    }

    public void topicDeleted(Topic topic) {
        withMembers.forEach(group -> group.topicDeleted(topic));
    }

    public void restartDeadlines() {
        withMembers.forEach(Group::restartDeadlines);
    }

    public void tick() {
        withMembers.forEach(Group::tick);
        withMembers.removeIf(group -> group.members().isEmpty());
    }

    public long highestId() {
        return context.znodes().nextId() - 1;
    }

    /** Moves the counter on as part of a transaction, after which the term must end. */
    public void skipTo(long highestId, FencedStore.Transaction transaction) {
        context.znodes().skipTo(highestId, transaction);
    }

    /** Takes back forgotten groups from a broker's log. Where one has no offset it starts earliest, and so skips nothing. */
    public void restore(List<GroupSummary> logged, LongPredicate isForgotten) {
        Set<Long> known = groups.values().stream().map(Group::id).collect(Collectors.toSet());
        for (GroupSummary group : logged) {
            if (isForgotten.test(group.getId()) && known.add(group.getId())) {
                GroupRecord.Builder record = GroupRecord.newBuilder()
                        .setId(group.getId())
                        .setName(
                                groups.containsKey(group.getName())
                                        ? Names.recovered(group.getName(), group.getId())
                                        : group.getName())
                        .addAllTags(group.getTagsList());
                group.getTopicsList()
                        .forEach(topic -> record.addSubscriptionsBuilder().setName(topic));
                group.getPrefixesList()
                        .forEach(prefix ->
                                record.addSubscriptionsBuilder().setName(prefix).setPrefix(true));
                context.znodes().restore(record.build());
                remember(new Group(record.build(), context));
            } else if (groups.get(group.getName()) instanceof Group older && older.id() == group.getId()) {
                older.restore(new Subscription(
                        group.getName(),
                        new TreeSet<>(group.getTopicsList()),
                        new TreeSet<>(group.getPrefixesList()),
                        List.of()));
            }
        }
    }

    public int size() {
        return groups.size();
    }

    public int memberCount() {
        return withMembers.stream().mapToInt(group -> group.members().size()).sum();
    }

    /** The groups whose members report the most stuck queues, worst first. */
    public List<StuckGroup> stuckGroups() {
        Stream<StuckGroup> running = withMembers.stream()
                .filter(group -> !group.members().isEmpty())
                .map(group -> new StuckGroup(
                        group.name(),
                        group.members().stream().mapToInt(Member::failingQueues).sum()))
                .sorted(Comparator.comparingInt(StuckGroup::queues).reversed());
        Stream<StuckGroup> stopped = groups.values().stream()
                .filter(group -> group.members().isEmpty())
                .map(group -> new StuckGroup(group.name(), 0));
        return Stream.concat(running, stopped).limit(MAX_STUCK_GROUPS).toList();
    }

    Seat join(
            Join join, String payer, Subscription subscription, int sessionTimeoutMillis, Outbox<MemberUpdate> outbox) {
        Group group = groups.get(Names.group(join.getGroup()));
        gate.beforeJoin(group != null, join.getGroupId());
        if (join.getGroupId() != 0 && (group == null || group.id() != join.getGroupId())) {
            throw ProblemException.permanent(
                    ProblemCode.UNKNOWN_GROUP,
                    "group " + Names.quote(join.getGroup())
                            + " was deleted while this consumer was away; start a new consumer");
        }
        if (group == null) {

            GroupRecord founding = GroupRecord.newBuilder()
                    .setId(context.znodes().nextId())
                    .setName(join.getGroup())
                    .addAllTags(subscription.tags())
                    .build();
            group = new Group(founding, context);
        }
        classic.requireNative(group);
        Member member = group.join(join, payer, subscription, sessionTimeoutMillis, outbox);
        remember(group);
        return new Seat(group, member);
    }

    @Nullable
    Group find(String name) {
        return groups.get(name);
    }

    void remember(Group group) {
        groups.put(group.name(), group);
        group.countHeap();
        access.groupExists(group.id(), group.name());
        if (!group.members().isEmpty()) {
            withMembers.add(group);
        }
    }

    private Topic requireTopic(String name) {
        Topic topic = context.catalog().find(name);
        if (topic == null) {
            throw ProblemException.permanent(ProblemCode.UNKNOWN_TOPIC, "there is no topic " + Names.quote(name));
        }
        return topic;
    }

    private Group require(String name) {
        Group group = groups.get(name);
        if (group == null) {
            throw ProblemException.permanent(
                    ProblemCode.UNKNOWN_GROUP,
                    "there is no group " + Names.quote(name) + "; 'keelmq group list' shows those there are");
        }
        return group;
    }
}
