package io.keelmq.nameserver.catalog;

import io.keelmq.nameserver.stream.HeapBudget;
import io.keelmq.nameserver.stream.PageBudget;
import io.keelmq.nameserver.znode.CatalogRecord;
import io.keelmq.nameserver.znode.TopicRecord;
import io.keelmq.nameserver.zookeeper.FencedStore;
import io.keelmq.proto.base.CatalogPage;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.base.TopicRetention;
import io.keelmq.proto.control.CreateTopicsRequest;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.TopicList;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.TopicVersion;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.Spliterators;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/** Every topic. A change is in ZooKeeper before it is visible here. */
public final class Catalog {
    /** Only the ranges of very many expansions can make a topic this large. */
    private static final int MAX_TOPIC_BYTES = 128 * 1024;

    private static final int HEAP_BYTES_PER_TOPIC = 400;

    /** The settings of Kafka's clients that a retention takes the place of. */
    private static final Set<String> RETENTION_SETTINGS = Set.of("cleanup.policy", "retention.ms", "retention.bytes");

    private final HeapBudget heap;
    private final TopicBuckets buckets;
    private final NavigableMap<String, TopicRecord> topics = new TreeMap<>();
    private final ChangeLog changes = new ChangeLog();
    private final ShardLoads loads = new ShardLoads();
    private CatalogRecord head;

    public Catalog(FencedStore store, HeapBudget heap) {
        this.heap = heap;
        buckets = new TopicBuckets(store);
        head = buckets.readHead();
        buckets.load().forEach(this::remember);
    }

    public long version() {
        return head.getVersion();
    }

    public int highestTopicId() {
        return head.getHighestTopicId();
    }

    /** Moves the counters on as part of a transaction, after which the term must end. */
    public void skipTo(long version, int highestTopicId, FencedStore.Transaction transaction) {
        buckets.putHead(
                head.toBuilder()
                        .setVersion(version)
                        .setHighestTopicId(highestTopicId)
                        .build(),
                transaction);
    }

    /**
     * Takes back topics from a broker's log: those that were forgotten, and later versions of those that were not. One whose
     * name has been taken meanwhile gets another. Returns those that changed.
     */
    public List<Topic> restore(List<Topic> logged, LongPredicate isForgotten) {
        Map<Integer, Topic> byId = new HashMap<>();
        topics.values().forEach(record -> byId.put(record.getTopic().getId(), record.getTopic()));
        Map<String, TopicRecord> added = new LinkedHashMap<>();
        List<Topic> changed = new ArrayList<>();
        for (Topic reported : logged) {
            Topic known = byId.get(reported.getId());
            boolean nameless =
                    NamelessTopics.isNameless(reported) && (known == null || NamelessTopics.isNameless(known));
            if (known == null
                    ? !isForgotten.test(reported.getId())
                    : !nameless && TopicVersion.of(reported) <= TopicVersion.of(known)) {
                continue;
            }
            Topic topic = nameless ? NamelessTopics.merge(known, reported) : reported;
            boolean isTaken = added.containsKey(topic.getName())
                    || (find(topic.getName()) instanceof Topic holder && holder.getId() != topic.getId());
            Topic back = isTaken
                    ? topic.toBuilder()
                            .setName(Names.recovered(topic.getName(), topic.getId()))
                            .setVersion(version() + 1)
                            .build()
                    : topic;
            TopicRecord record = (known == null ? TopicRecord.newBuilder() : require(known.getName()).toBuilder())
                    .setTopic(back)
                    .build();
            changed.add(back);
            if (known == null) {
                added.put(back.getName(), record);
            } else {
                topics.remove(known.getName());
                loads.remove(known);
                heap.count(record.getCreator(), -heapBytes(known));
                store(List.of(record), head.getHighestTopicId());
            }
        }
        if (!added.isEmpty()) {
            store(List.copyOf(added.values()), head.getHighestTopicId());
        }
        return changed;
    }

    /** Takes a new version, so that the brokers are sent a page. */
    public void touch() {
        head = head.toBuilder().setVersion(version() + 1).build();
        buckets.commit(head);
    }

    public int size() {
        return topics.size();
    }

    public long queuesOn(String shard) {
        return loads.queuesOn(shard);
    }

    public @Nullable Topic find(String name) {
        TopicRecord record = topics.get(name);
        return record == null ? null : record.getTopic();
    }

    /** The topics with this prefix whose names sort after {@code after}, in order. */
    public Iterable<Topic> withPrefix(String prefix, String after) {
        NavigableMap<String, TopicRecord> matches = topics.subMap(prefix, true, prefix + Character.MAX_VALUE, false);
        if (after.compareTo(prefix) >= 0) {
            matches = after.startsWith(prefix) ? matches.tailMap(after, false) : Collections.emptyNavigableMap();
        }
        Collection<TopicRecord> records = matches.values();
        // A stream of the collection itself would first count it, which walks the whole range for every page.
        return () -> StreamSupport.stream(Spliterators.spliteratorUnknownSize(records.iterator(), 0), false)
                .map(TopicRecord::getTopic)
                .iterator();
    }

    /** A cursor that begins with every topic there is. */
    public CatalogCursor followAll() {
        return new CatalogCursor(changes, _ -> true, 0);
    }

    public CatalogCursor followChanges(Predicate<Topic> concerns) {
        return new CatalogCursor(changes, concerns, changes.newest());
    }

    /** Marks the page as the end of a run: its receiver is up to date. */
    public void stamp(CatalogPage.Builder page) {
        page.setVersion(head.getVersion()).setHighestTopicId(head.getHighestTopicId());
    }

    public TopicList list(ListRequest request, Predicate<String> visible) {
        TopicList.Builder page = TopicList.newBuilder();
        PageBudget budget = new PageBudget();
        for (Topic topic : withPrefix(request.getPrefix(), request.getAfter())) {
            if (budget.isSpent()) {
                return page.setMore(true).build();
            }
            if (Names.contains(topic.getName(), request.getContaining()) && visible.test(topic.getName())) {
                page.addTopics(topic);
                budget.spend(topic);
            }
        }
        return page.build();
    }

    public TopicList create(CreateTopicsRequest request, String creator, Function<TopicSpec, List<String>> shards) {
        TopicSpecs.check(request.getTopicsList());
        if (!isRepeat(request)) {
            request.getTopicsList().forEach(spec -> checkAbsent(spec.getName()));
            List<TopicRecord> records = layOut(request, creator, shards);
            heap.require(
                    creator,
                    records.stream().mapToLong(it -> heapBytes(it.getTopic())).sum());
            store(records, head.getHighestTopicId() + records.size());
        }
        TopicList.Builder created = TopicList.newBuilder();
        request.getTopicsList()
                .forEach(spec -> created.addTopics(require(spec.getName()).getTopic()));
        return created.build();
    }

    /** Asking for the present count succeeds, so that a request whose reply was lost can be repeated. */
    public Topic expand(TopicSpec spec, Function<Topic, List<String>> shardsFor) {
        TopicSpecs.check(List.of(spec));
        TopicRecord record = require(spec.getName());
        Topic topic = record.getTopic();
        if (spec.getQueues() < topic.getQueues()) {
            throw new IllegalArgumentException("topic " + Names.quote(topic.getName()) + " has " + topic.getQueues()
                    + " queues and cannot shrink to " + spec.getQueues() + "; ask for more, or create another topic");
        }
        if (spec.getQueues() == topic.getQueues()) {
            return topic;
        }
        if (topic.getRetention().getCompact()) {
            throw new IllegalArgumentException(
                    "topic " + Names.quote(topic.getName())
                            + " is compacted, so it cannot be expanded: its keys would move, and keep their old values; create another topic");
        }
        List<String> shards = shardsFor.apply(topic);
        checkShards(shards);
        Topic expanded = withRetention(topic.toBuilder(), retentionFor(topic, spec.getQueues()))
                .setQueues(spec.getQueues())
                .addEarlierQueueCounts(topic.getQueues())
                .addAllPlacements(loads.copy().place(topic.getQueues(), spec.getQueues(), shards, version() + 1))
                .build();
        if (expanded.getSerializedSize() > MAX_TOPIC_BYTES) {
            throw ProblemException.permanent(
                    ProblemCode.TOO_LARGE,
                    "topic " + Names.quote(topic.getName()) + " has been expanded " + topic.getEarlierQueueCountsCount()
                            + " times, which is the most; create another topic");
        }
        heap.require(record.getCreator(), heapBytes(expanded) - heapBytes(topic));
        store(List.of(record.toBuilder().setTopic(expanded).build()), head.getHighestTopicId());
        return expanded;
    }

    private static TopicRetention retentionFor(Topic topic, int queues) {
        TopicRetention before = topic.getRetention();
        return before.getPerQueue()
                ? before.toBuilder()
                        .setMaxBytes((long) ((double) before.getMaxBytes() / topic.getQueues() * queues))
                        .build()
                : before;
    }

    public Topic setRetention(String name, TopicRetention retention) {
        Topic before = require(name).getTopic();
        Map<String, String> settings = new HashMap<>(before.getSettingsMap());
        settings.keySet().removeAll(RETENTION_SETTINGS);
        // The SDK cannot say that a size is each queue's own, so one that it repeats keeps its meaning.
        boolean perQueue =
                before.getRetention().getPerQueue() && before.getRetention().getMaxBytes() == retention.getMaxBytes();
        return change(name, retention.toBuilder().setPerQueue(perQueue).build(), settings);
    }

    public Topic setKeyIndex(String name, boolean on) {
        TopicRecord record = require(name);
        Topic changed = record.getTopic().toBuilder()
                .setNoKeyIndex(!on)
                .setVersion(version() + 1)
                .build();
        store(List.of(record.toBuilder().setTopic(changed).build()), head.getHighestTopicId());
        return changed;
    }

    /** Replaces the retention and the settings, which the caller has worked out from one version of the topic. */
    public void configure(TopicSpec spec, long seenVersion) {
        TopicSpecs.checkSize(spec);
        if (TopicVersion.of(require(spec.getName()).getTopic()) != seenVersion) {
            throw ProblemException.retriable(
                    ProblemCode.CATALOG_BEHIND,
                    "topic " + Names.quote(spec.getName()) + " has just been changed; try again");
        }
        change(spec.getName(), spec.getRetention(), spec.getSettingsMap());
    }

    private Topic change(String name, TopicRetention retention, Map<String, String> settings) {
        TopicRecord record = require(name);
        Topic topic = record.getTopic();
        TopicSpecs.checkRetention(name, retention);
        if (retention.getCompact() && topic.getEarlierQueueCountsCount() > 0) {
            throw new IllegalArgumentException(
                    "topic " + Names.quote(name)
                            + " has been expanded, so it cannot be compacted: a key may have values in several queues; create another topic");
        }
        Topic changed = withRetention(topic.toBuilder(), retention)
                .clearSettings()
                .putAllSettings(settings)
                .setVersion(version() + 1)
                .build();
        heap.require(record.getCreator(), Math.max(0, heapBytes(changed) - heapBytes(topic)));
        store(List.of(record.toBuilder().setTopic(changed).build()), head.getHighestTopicId());
        return changed;
    }

    public Topic delete(String name) {
        Topic topic = require(name).getTopic();
        CatalogRecord next = head.toBuilder().setVersion(version() + 1).build();
        buckets.remove(next, topic.getId());
        head = next;
        heap.count(require(name).getCreator(), -heapBytes(topic));
        topics.remove(name);
        loads.remove(topic);
        changes.deleted(topic);
        return topic;
    }

    private List<TopicRecord> layOut(
            CreateTopicsRequest request, String creator, Function<TopicSpec, List<String>> shardsFor) {
        if (head.getHighestTopicId() > Integer.MAX_VALUE - request.getTopicsCount()) {
            throw ProblemException.permanent(ProblemCode.TOO_LARGE, "this cluster has used up its topic ids");
        }
        ShardLoads planned = loads.copy();
        List<TopicRecord> records = new ArrayList<>();
        for (TopicSpec spec : request.getTopicsList()) {
            List<String> shards = shardsFor.apply(spec);
            checkShards(shards);
            records.add(TopicRecord.newBuilder()
                    .setRequestId(request.getRequestId())
                    .setCreator(creator)
                    .setTopic(withRetention(Topic.newBuilder(), spec.getRetention())
                            .setId(head.getHighestTopicId() + records.size() + 1)
                            .setName(spec.getName())
                            .setQueues(spec.getQueues())
                            .putAllSettings(spec.getSettingsMap())
                            .addAllChosenShards(spec.getShardsCount() == 0 ? List.of() : shards)
                            .addAllPlacements(planned.place(0, spec.getQueues(), shards, version() + 1)))
                    .build());
        }
        if (records.stream().mapToLong(TopicBuckets::bytes).sum() > TopicBuckets.MAX_CHANGE_BYTES) {
            throw ProblemException.permanent(
                    ProblemCode.TOO_LARGE,
                    records.size()
                            + " topics with their shards are too much for one ZooKeeper write; create fewer at a time");
        }
        return records;
    }

    private void store(List<TopicRecord> records, int highestTopicId) {
        CatalogRecord next = head.toBuilder()
                .setVersion(version() + 1)
                .setHighestTopicId(highestTopicId)
                .build();
        buckets.put(next, records);
        head = next;
        records.forEach(this::remember);
    }

    private void remember(TopicRecord record) {
        TopicRecord earlier = topics.put(record.getTopic().getName(), record);
        heap.count(
                record.getCreator(),
                heapBytes(record.getTopic()) - (earlier == null ? 0 : heapBytes(earlier.getTopic())));
        if (earlier != null) {
            loads.remove(earlier.getTopic());
        }
        loads.add(record.getTopic());
        changes.changed(record.getTopic());
    }

    private boolean isRepeat(CreateTopicsRequest request) {
        return request.getRequestId() != 0
                && request.getTopicsList().stream()
                        .map(spec -> topics.get(spec.getName()))
                        .allMatch(record -> record != null && record.getRequestId() == request.getRequestId());
    }

    private TopicRecord require(String name) {
        TopicRecord record = topics.get(name);
        if (record == null) {
            throw ProblemException.permanent(
                    ProblemCode.UNKNOWN_TOPIC,
                    "there is no topic " + Names.quote(name) + "; 'keelmq topic list' shows those there are");
        }
        return record;
    }

    private void checkAbsent(String name) {
        Topic topic = find(name);
        if (topic != null) {
            throw ProblemException.permanent(
                    ProblemCode.TOPIC_EXISTS,
                    "topic " + Names.quote(name) + " exists already, with " + topic.getQueues()
                            + " queues; use it, expand it or choose another name");
        }
    }

    private static void checkShards(Collection<String> shards) {
        if (shards.isEmpty()) {
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE, "no broker has registered, so no shard can hold queues; start a broker");
        }
    }

    private static Topic.Builder withRetention(Topic.Builder topic, TopicRetention retention) {
        return retention.equals(TopicRetention.getDefaultInstance())
                ? topic.clearRetention()
                : topic.setRetention(retention);
    }

    private static long heapBytes(Topic topic) {
        return HEAP_BYTES_PER_TOPIC + (long) HeapBudget.BYTES_PER_WIRE_BYTE * topic.getSerializedSize();
    }
}
