package io.keelmq.broker.state;

import io.keelmq.proto.batch.LogRecord;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * The records of consumer groups. The master has decided before it writes one, so applying it only overwrites.
 *
 * <pre>
 * queues   int64 group id, then for each: int64 queue id, int64 owner's token, int64 next offset or -1
 * start    int64 group id, then for each: int32 topic id, int64 position at which "latest" was fixed
 * deleted  int64 group id
 * </pre>
 */
public final class GroupRecords {
    public record QueueProgress(long queueId, long token, long offset) {}

    private GroupRecords() {}

    public static ByteBuffer queues(long groupId, List<QueueProgress> queues) {
        ByteBuffer record = begin(BrokerState.GROUP_QUEUES, groupId, 3 * Long.BYTES * queues.size());
        for (QueueProgress queue : queues) {
            record.putLong(queue.queueId()).putLong(queue.token()).putLong(queue.offset());
        }
        return record.flip();
    }

    public static ByteBuffer start(long groupId, int[] topicIds, long position) {
        ByteBuffer record = begin(BrokerState.GROUP_START, groupId, (Integer.BYTES + Long.BYTES) * topicIds.length);
        for (int topicId : topicIds) {
            record.putInt(topicId).putLong(position);
        }
        return record.flip();
    }

    public static ByteBuffer deleted(long groupId) {
        return begin(BrokerState.GROUP_DELETED, groupId, 0).flip();
    }

    private static ByteBuffer begin(int type, long groupId, int moreBytes) {
        return LogRecord.allocate(type, true, Long.BYTES + moreBytes).putLong(groupId);
    }
}
