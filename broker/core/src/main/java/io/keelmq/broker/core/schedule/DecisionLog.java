package io.keelmq.broker.core.schedule;

import io.keelmq.broker.core.log.Durability;
import io.keelmq.broker.core.log.Leadership;
import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.broker.core.log.Routine;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.timer.Decision;
import io.keelmq.broker.core.timer.Timer;
import io.keelmq.broker.core.timer.TimerIndex;
import io.keelmq.broker.core.timer.TimerRecord;
import io.keelmq.broker.core.timer.Timers;
import io.keelmq.store.Store;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Appends the decisions of one epoch's master. */
record DecisionLog(Leadership master, Store store, Catalog catalog, Timers timers, ScheduleMetrics metrics) {
    private static final Logger LOG = LoggerFactory.getLogger(DecisionLog.class);
    /** The most of timers' records that one entry decides on, unless it is a single one. The smallest segment holds it. */
    long entryBytes() {
        return Math.min(1 << 20, store.maxPayloadBytes() / 2);
    }

    /** The decision for a timer whose record a hole has taken. */
    Decision giveUp(Timer timer) {
        LOG.error(
                "A {} message of topic id {} was at position {}, which is damaged in every copy. It is LOST",
                timer.prepared() ? "prepared" : "scheduled",
                timer.topicId(),
                timer.position());
        metrics.lost.increment();
        return Decision.drop(timer);
    }

    /**
     * Appends, as one entry, those that still hold, and returns which once that is committed. No two may be for one timer.
     *
     * @param hasMessages whether they are to wait while the disk is too full for sends
     */
    BitSet append(List<Decision> decisions, TimerIndex madeBy, boolean hasMessages)
            throws IOException, InterruptedException {
        long indexedTo = madeBy.position();
        int bytes = decisions.stream().mapToInt(Decision::bytes).sum();
        return Routine.await(master.writer().submit(new LogWriter.Write<BitSet>(bytes, hasMessages, Durability.SAFE) {
            final BitSet appended = new BitSet();

            @Override
            protected void append() {
                master.requireLasting();
                List<ByteBuffer> records = new ArrayList<>();
                for (int i = 0; i < decisions.size(); i++) {
                    if (timers.allows(decisions.get(i), indexedTo) && !isOfDeletedTopic(decisions.get(i))) {
                        appended.set(i);
                        records.addAll(decisions.get(i).records());
                    }
                }
                if (!records.isEmpty()) {
                    ByteBuffer entry = ByteBuffer.allocate(bytes);
                    records.forEach(record -> entry.put(record.duplicate()));
                    store.append(entry.flip());
                }
            }

            @Override
            protected void acknowledge() {
                answer.complete(appended);
            }
        }));
    }

    /** Its batch would bring back a queue whose deletion may be logged already. */
    private boolean isOfDeletedTopic(Decision decision) {
        return decision.message() instanceof TimerRecord message
                && catalog.view().isDeleted(message.topicId());
    }

    /** Completes, on the log thread, once all that has been appended is on every in-sync replica's disk. */
    CompletableFuture<Boolean> onDisk() {
        return master.writer().writeToDisk(1, () -> {
            master.requireLasting();
            return true;
        });
    }
}
