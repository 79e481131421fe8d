package io.keelmq.broker.core.group;

import io.keelmq.proto.batch.QueueId;
import java.util.HashMap;
import java.util.Map;

/** The messages that are past their age and stay only for groups, as a master last found them. Any thread. */
public final class OverdueMessages {
    /** A queue's overdue messages, and about their size. */
    public record Stretch(long from, long to, long bytes) {}

    private volatile Map<Long, Stretch> byQueue = Map.of();

    public void set(Map<Long, Stretch> found) {
        byQueue = found;
    }

    /** How many of them a reader at an offset has yet to read. */
    public long messagesFrom(long queue, long offset) {
        return byQueue.get(queue) instanceof Stretch held ? Math.max(0, held.to - Math.max(offset, held.from)) : 0;
    }

    long bytesFrom(long queue, long offset) {
        return byQueue.get(queue) instanceof Stretch held
                ? (long) ((double) held.bytes * messagesFrom(queue, offset) / (held.to - held.from))
                : 0;
    }

    public Map<Integer, Long> bytesByTopic() {
        Map<Integer, Long> bytes = new HashMap<>();
        byQueue.forEach((queue, held) -> bytes.merge(QueueId.topicId(queue), held.bytes, Long::sum));
        return bytes;
    }
}
