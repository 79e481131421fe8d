package io.keelmq.broker.core.archive;

import io.keelmq.broker.core.isolation.OpenTransactions;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.metadata.TopicLimits;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.StoreReader;
import io.keelmq.store.archive.ArchiveBuilder;
import java.util.concurrent.TimeUnit;

/** Sorts queues by when they expire, as one version of the catalog has it, so that a file's contents die together. */
record RetentionClasses(Catalog.View topics, StoreReader store, OpenTransactions transactions)
        implements ArchiveBuilder.Contents {
    static final int SHARDS = 0;
    static final int COMPACTED = 1;

    /** Dead letters, topics that are kept for ever or by size, and those that the nameserver has forgotten. */
    static final int UNDATED = 2;

    /** From here on, each class has ages up to four times those of the one before. */
    private static final int FIRST_DATED = 3;

    @Override
    public long startOffset(long queue) {
        return store.startOffset(queue);
    }

    @Override
    public int retentionClass(long queue) {
        int topicId = QueueId.topicId(queue);
        TopicLimits limits = topics.limits(topicId);
        if (limits == null || topics.holdsLetters(topicId)) {
            return UNDATED;
        } else if (limits.compacts()) {
            return COMPACTED;
        } else if (limits.followsShard()) {
            return SHARDS;
        }
        long minutes = TimeUnit.MILLISECONDS.toMinutes(limits.ageMillis());
        boolean dated = limits.ageMillis() > 0 && limits.ageMillis() < Long.MAX_VALUE;
        return dated ? FIRST_DATED + (Long.SIZE - Long.numberOfLeadingZeros(minutes)) / 2 : UNDATED;
    }

    @Override
    public boolean isAborted(long queue, long producerId, long offset) {
        return transactions.isAborted(queue, producerId, offset);
    }

    boolean isCompacted(long queue) {
        return retentionClass(queue) == COMPACTED;
    }
}
