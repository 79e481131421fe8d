package io.keelmq.broker.core.group;

import io.keelmq.proto.batch.LogRecord;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * The records of consumer groups. The master has decided before it writes one, so applying it only overwrites.
 *
 * <pre>
 * queues   int64 group id, then for each: int64 queue id, int64 owner's token, int64 next offset, -1 to keep it or -2 to remove it
 * start    int64 group id, then for each: int32 topic id, int64 position at which "latest" was fixed
 * deleted  int64 group id
 *
 * from format level 2:
 * attempts int64 group id, then for each: int64 queue id, int64 offset, int32 count, int32 span, int8 state
 * released int64 group id, then int64 queue ids
 * settled  int64 group id, int64 queue id, then for each range: int64 start, int64 end
 * dropped  int64 group id, then int32 topic ids
 * </pre>
 */
public final class GroupRecords {
    static final int QUEUES = 66;
    static final int START = 67;
    static final int DELETED = 68;
    static final int ATTEMPTS = 132;
    static final int RELEASED = 133;
    static final int SETTLED = 134;
    static final int DROPPED = 135;

    /** The format level of those last four. */
    static final int NEWER_LEVEL = 2;

    static final int ATTEMPT_BYTES = 25;

    /** By their numbers in the log. */
    private static final List<HandlerAttempts.State> STATES =
            List.of(HandlerAttempts.State.FAILED, HandlerAttempts.State.RUNNING, HandlerAttempts.State.RUNNING_ALONE);

    public record QueueProgress(long queueId, long token, long offset) {}

    private GroupRecords() {}

    public static ByteBuffer queues(long groupId, List<QueueProgress> queues) {
        ByteBuffer record = begin(QUEUES, groupId, 3 * Long.BYTES * queues.size());
        for (QueueProgress queue : queues) {
            record.putLong(queue.queueId()).putLong(queue.token()).putLong(queue.offset());
        }
        return record.flip();
    }

    public static ByteBuffer start(long groupId, int[] topicIds, long position) {
        ByteBuffer record = begin(START, groupId, (Integer.BYTES + Long.BYTES) * topicIds.length);
        for (int topicId : topicIds) {
            record.putInt(topicId).putLong(position);
        }
        return record.flip();
    }

    public static ByteBuffer deleted(long groupId) {
        return begin(DELETED, groupId, 0).flip();
    }

    static ByteBuffer attempts(long groupId, List<HandlerAttempts> attempts) {
        ByteBuffer record = begin(ATTEMPTS, groupId, ATTEMPT_BYTES * attempts.size());
        for (HandlerAttempts at : attempts) {
            record.putLong(at.queue())
                    .putLong(at.offset())
                    .putInt(at.count())
                    .putInt(at.span())
                    .put((byte) STATES.indexOf(at.state()));
        }
        return record.flip();
    }

    static HandlerAttempts readAttempts(ByteBuffer payload) {
        return new HandlerAttempts(
                payload.getLong(), payload.getLong(), payload.getInt(), payload.getInt(), STATES.get(payload.get()));
    }

    static ByteBuffer released(long groupId, List<Long> queues) {
        ByteBuffer record = begin(RELEASED, groupId, Long.BYTES * queues.size());
        queues.forEach(record::putLong);
        return record.flip();
    }

    static ByteBuffer settled(long groupId, long queue, List<SettledLetters.Range> ranges) {
        ByteBuffer record =
                begin(SETTLED, groupId, Long.BYTES * (1 + 2 * ranges.size())).putLong(queue);
        ranges.forEach(range -> record.putLong(range.start()).putLong(range.end()));
        return record.flip();
    }

    static ByteBuffer dropped(long groupId, List<Integer> topicIds) {
        ByteBuffer record = begin(DROPPED, groupId, Integer.BYTES * topicIds.size());
        topicIds.forEach(record::putInt);
        return record.flip();
    }

    private static ByteBuffer begin(int type, long groupId, int moreBytes) {
        return LogRecord.allocate(type, true, Long.BYTES + moreBytes).putLong(groupId);
    }
}
