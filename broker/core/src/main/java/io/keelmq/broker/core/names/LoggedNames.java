package io.keelmq.broker.core.names;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.core.log.StateMachine;
import io.keelmq.proto.batch.LogRecord;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * The nameserver's description of each topic and group that this shard holds, as opaque bytes. The log knows only their
 * ids otherwise, so this is what a ZooKeeper that was lost or restored is rebuilt from.
 *
 * <pre>
 * 170  topic name  int64 id, int64 version, the description
 * 171  group name  int64 id, int64 version, the description, or none to remove it
 * 172  highest     int64 topic id, int64 group id, int64 version; in snapshots, since a deleted one's id stays used
 * </pre>
 */
public final class LoggedNames implements StateMachine {
    /** The version is the catalog's for a topic, and 0 for a group. */
    public record Name(long id, long version, ByteBuffer description) {}

    /** The greatest that the log has ever named. */
    public record Highest(long topicId, long groupId, long version) {}

    private static final int TOPIC = 170;
    private static final int GROUP = 171;
    private static final int HIGHEST = 172;
    private static final int BYTES_PER_TICK = 256 << 10;
    private static final int BYTES_PER_ENTRY = 32 << 10;

    private final Map<Long, Name> topics = new HashMap<>();
    private final Map<Long, Name> groups = new HashMap<>();

    /** What the nameserver says of the topics. A slave keeps it too, for when it is master. */
    private final Map<Long, Name> listedTopics = new HashMap<>();

    /** The versions in the present listing, which may lack topics of an earlier one. */
    private final Map<Long, Long> listedVersions = new HashMap<>();

    private final Set<Long> topicsToLog = new LinkedHashSet<>();
    private final Queue<Name> groupsToLog = new ArrayDeque<>();
    private volatile Highest highest = new Highest(0, 0, 0);

    /** Any thread. */
    public Highest highest() {
        return highest;
    }

    public void onListingBegun() {
        listedVersions.clear();
    }

    /** A master logs a topic unless its log has the same or a later version of it. */
    public void onTopicsListed(Collection<Name> changed, Collection<Integer> deleted) {
        for (Name topic : changed) {
            listedTopics.merge(topic.id(), topic, LoggedNames::later);
            listedVersions.put(topic.id(), topic.version());
            topicsToLog.add(topic.id());
        }
        for (long topicId : deleted) {
            listedTopics.remove(topicId);
            listedVersions.remove(topicId);
            topicsToLog.remove(topicId);
        }
    }

    /** Only a group that has offsets in this log needs its name here. */
    public void onGroupsListed(Collection<Name> listed, LongPredicate hasOffsets) {
        groupsToLog.clear();
        listed.stream()
                .filter(group -> hasOffsets.test(group.id()) && !group.equals(groups.get(group.id())))
                .forEach(groupsToLog::add);
        groups.keySet().stream()
                .filter(groupId -> !hasOffsets.test(groupId))
                .forEach(groupId -> groupsToLog.add(new Name(groupId, 0, ByteBuffer.allocate(0))));
    }

    public boolean hasTopic(int topicId) {
        return topics.containsKey((long) topicId) || listedTopics.containsKey((long) topicId);
    }

    /** The topics known here that the nameserver does not list, or lists in an earlier version. */
    public List<Name> topicsAheadOfListing() {
        Map<Long, Name> known = new TreeMap<>(topics);
        listedTopics.forEach((id, topic) -> known.merge(id, topic, LoggedNames::later));
        return known.values().stream()
                .filter(topic -> listedVersions.getOrDefault(topic.id(), -1L) < topic.version())
                .toList();
    }

    private static Name later(Name one, Name other) {
        return other.version() > one.version() ? other : one;
    }

    public List<Name> groups() {
        return List.copyOf(groups.values());
    }

    @Override
    public List<RecordType> recordTypes() {
        return List.of(new RecordType(TOPIC, 2), new RecordType(GROUP, 2), new RecordType(HIGHEST, 2));
    }

    @Override
    public void apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        if (type == HIGHEST) {
            raise(payload.getLong(), payload.getLong(), payload.getLong());
            return;
        }
        Name name = new Name(
                payload.getLong(),
                payload.getLong(),
                ByteBuffer.allocate(payload.remaining()).put(payload).flip());
        if (type == TOPIC) {
            // An equal name from the listing is reused, so that the heap holds each description once.
            topics.put(
                    name.id(),
                    listedTopics.get(name.id()) instanceof Name listed && listed.equals(name) ? listed : name);
            raise(name.id(), 0, name.version());
        } else if (name.description().hasRemaining()) {
            groups.put(name.id(), name);
            raise(0, name.id(), 0);
        } else {
            groups.remove(name.id());
        }
    }

    private void raise(long topicId, long groupId, long version) {
        Highest before = highest;
        highest = new Highest(
                Math.max(topicId, before.topicId),
                Math.max(groupId, before.groupId),
                Math.max(version, before.version));
    }

    @Override
    public void onBecomeMaster(long nowMillis) {
        topicsToLog.addAll(listedTopics.keySet());
        groupsToLog.clear();
    }

    @Override
    public void tick(long nowMillis, Predicate<ByteBuffer> log) {
        int bytes = 0;
        while (bytes < BYTES_PER_TICK && groupsToLog.peek() instanceof Name group && log.test(record(GROUP, group))) {
            bytes += groupsToLog.remove().description().remaining();
        }
        for (; bytes < BYTES_PER_TICK && !topicsToLog.isEmpty(); bytes += BYTES_PER_ENTRY) {
            if (!logSomeTopics(log)) {
                return;
            }
        }
    }

    private boolean logSomeTopics(Predicate<ByteBuffer> log) {
        List<Long> taken = new ArrayList<>();
        List<ByteBuffer> records = new ArrayList<>();
        int bytes = 0;
        for (Iterator<Long> ids = topicsToLog.iterator(); ids.hasNext() && bytes < BYTES_PER_ENTRY; ) {
            taken.add(ids.next());
            Name listed = requireNonNull(listedTopics.get(taken.getLast()));
            if (!(topics.get(listed.id()) instanceof Name logged) || logged.version() < listed.version()) {
                records.add(record(TOPIC, listed));
                bytes += records.getLast().remaining();
            }
        }
        ByteBuffer entry = ByteBuffer.allocate(bytes);
        records.forEach(entry::put);
        boolean logged = bytes == 0 || log.test(entry.flip());
        if (logged) {
            taken.forEach(topicsToLog::remove);
        }
        return logged;
    }

    @Override
    public IntStream topicIds() {
        return topics.keySet().stream().mapToInt(Long::intValue);
    }

    @Override
    public void topicDeleted(int topicId) {
        topics.remove((long) topicId);
    }

    @Override
    public void snapshot(Consumer<ByteBuffer> records) {
        // Nothing at all before the first name, since the log may be of a level that cannot hold these records.
        if (highest.topicId > 0 || highest.groupId > 0) {
            records.accept(LogRecord.allocate(HIGHEST, true, 3 * Long.BYTES)
                    .putLong(highest.topicId)
                    .putLong(highest.groupId)
                    .putLong(highest.version)
                    .flip());
        }
        topics.values().forEach(topic -> records.accept(record(TOPIC, topic)));
        groups.values().forEach(group -> records.accept(record(GROUP, group)));
    }

    @Override
    public void clear() {
        topics.clear();
        groups.clear();
        highest = new Highest(0, 0, 0);
    }

    private static ByteBuffer record(int type, Name name) {
        return LogRecord.allocate(
                        type, true, 2 * Long.BYTES + name.description().remaining())
                .putLong(name.id())
                .putLong(name.version())
                .put(name.description().duplicate())
                .flip();
    }
}
