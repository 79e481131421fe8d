package io.keelmq.broker.core.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.broker.core.log.RecordText;
import io.keelmq.broker.core.log.StateMachine;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.Limits;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The groups of Kafka's clients that this shard coordinates: each one's last generation, and its offsets in the queues of
 * every shard. The name is that of Kafka's protocol, in which the members assign the queues themselves.
 *
 * <pre>
 * Each starts with the group's name. Text is an int16 length and UTF-8.
 * 140  held        int64 group id, int64 token of the claim, int64 the shard's clock at its last use
 * 141  generation  int32 length of the whole, int32 where this part goes, the part
 * 142  offsets     for each: int64 queue id, int64 offset, int32 epoch, text; an offset of -2 removes the queue,
 *                  and an epoch of -2 marks a deleted offset whose topic was subscribed to again
 * 143  removed     nothing more
 * </pre>
 */
public final class ClassicGroups implements StateMachine {
    public static final int FORMAT_LEVEL = 2;

    private static final int HELD = 140;
    private static final int GENERATION = 141;
    private static final int OFFSETS = 142;
    private static final int REMOVED = 143;
    private static final int PART_BYTES = 128 * 1024;
    private static final int OFFSET_BYTES = 22;
    private static final int HEAP_BYTES_PER_OFFSET = 80;

    /** A committed offset, with the epoch of the message before it or -1, and the client's own note. */
    public record Offset(long queue, long offset, int epoch, String metadata) {
        private static final int AWAITED = -2;

        /** A deleted offset is kept as this, so that the deletion is copied to the queue's master after a failover too. */
        public static Offset deleted(long queue) {
            return new Offset(queue, GroupOffsets.NONE, -1, "");
        }

        /** No offset either, but the group has subscribed to the topic again since its offsets there were deleted. */
        public static Offset awaited(long queue) {
            return new Offset(queue, GroupOffsets.NONE, AWAITED, "");
        }

        public boolean isAwaited() {
            return epoch == AWAITED;
        }

        /** Removes all trace of the queue. */
        public static Offset removed(long queue) {
            return new Offset(queue, GroupOffsets.REMOVED, -1, "");
        }

        public int heapBytes() {
            return HEAP_BYTES_PER_OFFSET + 2 * metadata.length();
        }
    }

    /** What the log has of one group. */
    public static final class Group {
        private final Map<Integer, Map<Integer, Offset>> byTopic = new HashMap<>();
        private long id;
        private long token;
        private long usedAtMillis;
        private byte[] generation = {};
        private long offsetBytes;

        public long id() {
            return id;
        }

        /** 0 while its offsets are still being brought in. */
        public long token() {
            return token;
        }

        public long usedAtMillis() {
            return usedAtMillis;
        }

        /** As the coordinator encoded it, or empty. */
        public byte[] generation() {
            return generation.clone();
        }

        public @Nullable Offset offset(long queue) {
            return byTopic.getOrDefault(QueueId.topicId(queue), Map.of()).get(QueueId.queue(queue));
        }

        /** The deleted ones too. */
        public Stream<Offset> offsets() {
            return byTopic.values().stream().flatMap(topic -> topic.values().stream());
        }

        /** The topics in which it has an offset. */
        public IntStream topicIds() {
            return byTopic.keySet().stream().filter(this::hasOffsetIn).mapToInt(id -> id);
        }

        /** The topics in which all its offsets have been deleted, and to which it has not subscribed since. */
        public IntStream abandonedTopicIds() {
            return byTopic.entrySet().stream()
                    .filter(topic -> topic.getValue().values().stream()
                            .noneMatch(each -> each.offset() >= 0 || each.isAwaited()))
                    .mapToInt(Map.Entry::getKey);
        }

        private boolean hasOffsetIn(int topicId) {
            return byTopic.getOrDefault(topicId, Map.of()).values().stream().anyMatch(each -> each.offset() >= 0);
        }

        /** About what its offsets take of the heap. */
        public long offsetBytes() {
            return offsetBytes;
        }
    }

    private final Map<String, Group> groups = new TreeMap<>();
    private long offsetBytes;

    public @Nullable Group find(String name) {
        return groups.get(name);
    }

    public List<String> names() {
        return List.copyOf(groups.keySet());
    }

    /** Of all groups together. */
    public long offsetBytes() {
        return offsetBytes;
    }

    public static ByteBuffer held(String name, long id, long token, long usedAtMillis) {
        return begin(HELD, name, 3 * Long.BYTES)
                .putLong(id)
                .putLong(token)
                .putLong(usedAtMillis)
                .flip();
    }

    /** The records belong in one entry. */
    public static List<ByteBuffer> generation(String name, byte[] whole) {
        List<ByteBuffer> records = new ArrayList<>();
        for (int at = 0; at < whole.length; at += PART_BYTES) {
            int length = Math.min(PART_BYTES, whole.length - at);
            records.add(begin(GENERATION, name, 2 * Integer.BYTES + length)
                    .putInt(whole.length)
                    .putInt(at)
                    .put(whole, at, length)
                    .flip());
        }
        return records;
    }

    public static List<ByteBuffer> offsets(String name, List<Offset> offsets) {
        List<ByteBuffer> records = new ArrayList<>();
        for (int from = 0, to; from < offsets.size(); from = to) {
            int bytes = 0;
            for (to = from; to < offsets.size() && bytes < PART_BYTES; to++) {
                bytes += OFFSET_BYTES + offsets.get(to).metadata().getBytes(UTF_8).length;
            }
            ByteBuffer record = begin(OFFSETS, name, bytes);
            offsets.subList(from, to)
                    .forEach(each -> RecordText.put(
                            record.putLong(each.queue).putLong(each.offset).putInt(each.epoch), each.metadata));
            records.add(record.flip());
        }
        return records;
    }

    public static ByteBuffer removed(String name) {
        return begin(REMOVED, name, 0).flip();
    }

    @Override
    public List<RecordType> recordTypes() {
        return IntStream.of(HELD, GENERATION, OFFSETS, REMOVED)
                .mapToObj(type -> new RecordType(type, FORMAT_LEVEL))
                .toList();
    }

    @Override
    public void apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
        String name = RecordText.get(payload);
        Group group = groups.computeIfAbsent(name, _ -> new Group());
        switch (type) {
            case HELD -> {
                group.id = payload.getLong();
                group.token = payload.getLong();
                group.usedAtMillis = payload.getLong();
            }
            case GENERATION -> applyPart(group, payload.getInt(), payload.getInt(), payload);
            case OFFSETS -> {
                while (payload.hasRemaining()) {
                    put(
                            group,
                            new Offset(
                                    payload.getLong(), payload.getLong(), payload.getInt(), RecordText.get(payload)));
                }
            }
            default -> {
                offsetBytes -= group.offsetBytes;
                groups.remove(name);
            }
        }
    }

    private static void applyPart(Group group, int length, int at, ByteBuffer part) {
        if (length < 0 || length > Limits.MAX_BODY_BYTES) {
            throw new IllegalArgumentException("no generation takes " + length + " bytes");
        }
        if (at == 0) {
            group.generation = new byte[length];
        }
        part.get(group.generation, at, part.remaining());
    }

    private void put(Group group, Offset next) {
        int topicId = QueueId.topicId(next.queue);
        Map<Integer, Offset> topic = group.byTopic.computeIfAbsent(topicId, _ -> new HashMap<>());
        boolean removes = next.offset == GroupOffsets.REMOVED;
        Offset before = removes ? topic.remove(QueueId.queue(next.queue)) : topic.put(QueueId.queue(next.queue), next);
        int growth = (removes ? 0 : next.heapBytes()) - (before == null ? 0 : before.heapBytes());
        group.offsetBytes += growth;
        offsetBytes += growth;
        if (topic.isEmpty()) {
            group.byTopic.remove(topicId);
        }
    }

    /**
     * It lists no topics for the master to check: a restored ZooKeeper may have forgotten another shard's topic, whose
     * offsets the master would then take for deleted.
     */
    @Override
    public void topicDeleted(int topicId) {
        groups.values()
                .forEach(group -> List.copyOf(
                                group.byTopic.getOrDefault(topicId, Map.of()).values())
                        .forEach(each -> put(group, Offset.removed(each.queue))));
    }

    @Override
    public void snapshot(Consumer<ByteBuffer> records) {
        groups.forEach((name, group) -> {
            records.accept(held(name, group.id, group.token, group.usedAtMillis));
            generation(name, group.generation).forEach(records);
            offsets(name, group.offsets().toList()).forEach(records);
        });
    }

    @Override
    public void clear() {
        groups.clear();
        offsetBytes = 0;
    }

    private static ByteBuffer begin(int type, String name, int moreBytes) {
        return RecordText.put(LogRecord.allocate(type, true, RecordText.bytes(name) + moreBytes), name);
    }
}
