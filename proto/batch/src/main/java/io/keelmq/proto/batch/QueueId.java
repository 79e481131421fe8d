package io.keelmq.proto.batch;

/** A queue's identity in one {@code long}: the topic's id in the high half and the queue's number in the low. */
public final class QueueId {
    private QueueId() {}

    public static long of(int topicId, int queue) {
        return ((long) topicId << 32) | Integer.toUnsignedLong(queue);
    }

    public static int topicId(long queueId) {
        return (int) (queueId >>> 32);
    }

    public static int queue(long queueId) {
        return (int) queueId;
    }

    public static String describe(long queueId) {
        return "queue " + queue(queueId) + " of topic id " + topicId(queueId);
    }
}
