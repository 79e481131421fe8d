package io.keelmq.broker.kafka.call;

import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import java.lang.management.ManagementFactory;
import java.util.Collection;
import java.util.concurrent.TimeUnit;

/**
 * Ends a loop over a request's items once it has used too much of its thread. Kafka's messages keep topics in hash tables that take
 * quadratic time over names that repeat or collide.
 */
public final class WorkLimit {
    private static final long MAX_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final int STEPS_PER_LOOK = 1_024;

    private int steps;
    private long startNanos;

    /** Throws a {@link ProblemException}, which ends the connection. The time is the processor's, so a pause does not count. */
    public void step() {
        if (++steps % STEPS_PER_LOOK == 0) {
            long nanos = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            startNanos = steps == STEPS_PER_LOOK ? nanos : startNanos;
            if (nanos - startNanos > MAX_NANOS) {
                throw ProblemException.permanent(
                        ProblemCode.TOO_LARGE,
                        "a request takes too long to read; name fewer topics and partitions, and none twice");
            }
        }
    }

    /** Adds an item to one of those tables. */
    public <T> void add(Collection<T> table, T item) {
        step();
        table.add(item);
    }

    public <T, C extends Collection<T>> C fill(C table, Collection<T> items) {
        items.forEach(item -> add(table, item));
        return table;
    }
}
