package io.keelmq.broker.core.metadata;

import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.RedriveTopic;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.agrona.collections.Int2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/** This shard's topics, as an immutable {@link View} that one thread replaces whole. */
public final class Catalog {
    public enum QueueStatus {
        PRESENT,
        DELETED,
        UNKNOWN
    }

    /**
     * A topic as this shard sees it.
     *
     * @param name null for a topic that lies on other shards only
     * @param ranges the queues that are here, as pairs of a first queue and the queue after the last
     */
    @SuppressWarnings("ArrayRecordComponent") // Topics are never compared.
    public record TopicInfo(
            int id, @Nullable String name, int[] ranges, int expansions, TopicLimits limits, boolean indexesKeys) {
        public TopicInfo(int id, @Nullable String name, int[] ranges, int expansions, TopicLimits limits) {
            this(id, name, ranges, expansions, limits, true);
        }
    }

    /** Views share the buckets that a change leaves alone, so one new topic among very many copies little. */
    private static final int BUCKETS = 256;

    private final List<Runnable> deletionListeners = new CopyOnWriteArrayList<>();
    private volatile View view = new View(Collections.nCopies(BUCKETS, new Int2ObjectHashMap<>()), 0, 0, IdRanges.NONE);

    public View view() {
        return view;
    }

    /** The listener runs on the updating thread, once the view shows that a topic is gone. */
    public void onDeletion(Runnable listener) {
        deletionListeners.add(listener);
    }

    /** The ids that the nameserver may have forgotten. Call it before the update that first covers them, and after the one that lists those recovered. */
    public void setForgotten(IdRanges ids) {
        View before = view;
        if (!ids.equals(before.forgotten)) {
            view = new View(before.buckets, before.version, before.highestTopicId, ids);
            deletionListeners.forEach(Runnable::run);
        }
    }

    /** Adds or replaces some topics, and removes others. */
    public void update(Collection<TopicInfo> changed, Collection<Integer> deleted, long version, int highestTopicId) {
        View before = view;
        List<Int2ObjectHashMap<TopicInfo>> buckets = new ArrayList<>(before.buckets);
        IntStream.concat(
                        changed.stream().mapToInt(TopicInfo::id),
                        deleted.stream().mapToInt(id -> id))
                .map(Catalog::bucketOf)
                .distinct()
                .forEach(bucket -> buckets.set(bucket, new Int2ObjectHashMap<>(buckets.get(bucket))));
        changed.forEach(topic -> buckets.get(bucketOf(topic.id())).put(topic.id(), topic));
        deleted.forEach(topicId -> buckets.get(bucketOf(topicId)).remove(topicId));
        view = new View(buckets, version, highestTopicId, before.forgotten);
        // A topic that was made and deleted while this broker was away shows only as a gap in the ids.
        long added = changed.stream()
                .filter(topic -> topic.id() > before.highestTopicId)
                .count();
        if (!deleted.isEmpty() || highestTopicId > before.highestTopicId + added) {
            deletionListeners.forEach(Runnable::run);
        }
    }

    private static int bucketOf(int topicId) {
        return Math.floorMod(topicId, BUCKETS);
    }

    /** The topics at one version of the catalog. An id up to the highest that names no topic is a deleted topic's,
     * unless the nameserver may have forgotten it. */
    public static final class View {
        private final List<Int2ObjectHashMap<TopicInfo>> buckets;
        private final long version;
        private final int highestTopicId;
        private final IdRanges forgotten;

        private View(List<Int2ObjectHashMap<TopicInfo>> buckets, long version, int highestTopicId, IdRanges forgotten) {
            this.buckets = buckets;
            this.forgotten = forgotten;
            this.version = version;
            this.highestTopicId = highestTopicId;
        }

        public long version() {
            return version;
        }

        public List<TopicInfo> topics() {
            List<TopicInfo> topics = new ArrayList<>();
            // Unlike the maps' iterators, which they reuse, this is safe from many threads.
            buckets.forEach(bucket -> bucket.forEachInt((_, topic) -> topics.add(topic)));
            return topics;
        }

        /** Of the topics that have queues here. */
        public NavigableMap<String, Integer> idsByName() {
            NavigableMap<String, Integer> ids = new TreeMap<>();
            topics().stream().filter(topic -> topic.name() != null).forEach(topic -> ids.put(topic.name(), topic.id()));
            return ids;
        }

        /** Null unless the topic has queues here. */
        public @Nullable String name(int topicId) {
            return find(topicId) instanceof TopicInfo topic ? topic.name() : null;
        }

        /** The ids of a topic's queues that are here. */
        public LongStream queues(int topicId) {
            int[] here = find(topicId) instanceof TopicInfo topic ? topic.ranges() : new int[0];
            return IntStream.range(0, here.length / 2)
                    .flatMap(i -> IntStream.range(here[2 * i], here[2 * i + 1]))
                    .mapToLong(queue -> QueueId.of(topicId, queue));
        }

        /** How often the topic has been expanded; 0 if it is not known. */
        public int expansions(int topicId) {
            return find(topicId) instanceof TopicInfo topic ? topic.expansions() : 0;
        }

        /** Null for a topic that is not listed. */
        public @Nullable TopicLimits limits(int topicId) {
            return find(topicId) instanceof TopicInfo topic ? topic.limits() : null;
        }

        /** True also of a topic that this broker has yet to hear of. */
        public boolean indexesKeys(int topicId) {
            return find(topicId) instanceof TopicInfo topic ? topic.indexesKeys() : !isDeleted(topicId);
        }

        /** Whether the topic holds dead letters, or redriven ones. */
        public boolean holdsLetters(int topicId) {
            return name(topicId) instanceof String name
                    && (Names.isDeadLetterTopic(name) || name.startsWith(RedriveTopic.PREFIX));
        }

        /** Whether the nameserver may lack some of what this shard's log knows. */
        public boolean isInDoubt() {
            return !forgotten.isEmpty();
        }

        public boolean isDeleted(int topicId) {
            return topicId <= highestTopicId && find(topicId) == null && !isForgotten(topicId);
        }

        public boolean isForgotten(int topicId) {
            return forgotten.contains(topicId);
        }

        public int highestTopicId() {
            return highestTopicId;
        }

        /** The ids of all the queues that are here. */
        public LongStream queues() {
            return topics().stream().flatMapToLong(topic -> queues(topic.id()));
        }

        public QueueStatus status(long queueId) {
            int topicId = QueueId.topicId(queueId);
            if (!(find(topicId) instanceof TopicInfo topic)) {
                return isDeleted(topicId) ? QueueStatus.DELETED : QueueStatus.UNKNOWN;
            }
            int queue = QueueId.queue(queueId);
            for (int i = 0; i < topic.ranges().length; i += 2) {
                if (queue >= topic.ranges()[i] && queue < topic.ranges()[i + 1]) {
                    return QueueStatus.PRESENT;
                }
            }
            return QueueStatus.UNKNOWN;
        }

        private @Nullable TopicInfo find(int topicId) {
            return buckets.get(bucketOf(topicId)).get(topicId);
        }
    }
}
