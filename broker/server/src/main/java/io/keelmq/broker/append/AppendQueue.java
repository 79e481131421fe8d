package io.keelmq.broker.append;

import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.store.Refusal;
import io.keelmq.store.Store;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Takes writes from the event loops and appends them in order, in groups that share one round of replication and one
 * fsync. The connections' budgets bound its length.
 */
final class AppendQueue {
    private static final int GROUP_BYTES = 1024 * 1024;
    /** A short stall, as at a segment roll, holds writes back. A longer one refuses them, to name the cause. */
    private static final Duration MAX_STALL = Duration.ofMillis(500);

    private static final Duration STALL_POLL = Duration.ofMillis(1);

    private record Queued(Write write, long sinceNanos) {}

    private final Queue<Queued> queue = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean scheduled = new AtomicBoolean();
    private final LogThread logThread;
    private final Store store;
    private final Leadership leadership;

    AppendQueue(LogThread logThread, Store store, Leadership leadership) {
        this.logThread = logThread;
        this.store = store;
        this.leadership = leadership;
    }

    /** From any thread. */
    void add(Write write) {
        queue.add(new Queued(write, System.nanoTime()));
        if (scheduled.compareAndSet(false, true)) {
            logThread.execute(this::appendGroup);
        }
    }

    private void appendGroup() {
        int bytes = 0;
        boolean toDisk = false;
        boolean stalled = false;
        while (!stalled && bytes < GROUP_BYTES && queue.peek() instanceof Queued(Write write, long sinceNanos)) {
            Problem refusal = refusal(write);
            if (refusal == null) {
                queue.remove();
                bytes += write.bytes();
                toDisk |= write.append();
            } else if (refusal.getCode() == ProblemCode.DISK_STALLED
                    && System.nanoTime() - sinceNanos < MAX_STALL.toNanos()) {
                stalled = true;
            } else {
                queue.remove();
                write.refuse(refusal);
            }
        }
        if (bytes > 0) {
            leadership.appended(toDisk);
        }
        scheduled.set(false);
        if (!queue.isEmpty() && scheduled.compareAndSet(false, true)) {
            logThread.later(stalled ? STALL_POLL : Duration.ZERO, this::appendGroup);
        }
    }

    private @Nullable Problem refusal(Write write) {
        if (leadership.writeRefusal() instanceof Problem notNow) {
            return notNow;
        }
        Refusal disk = write.isSend() ? store.refusal(write.bytes()) : store.controlRefusal(write.bytes());
        if (disk == null) {
            return null;
        }
        ProblemCode code = disk.cause() == Refusal.Cause.DISK_FULL ? ProblemCode.DISK_FULL : ProblemCode.DISK_STALLED;
        return ProblemException.retriable(code, disk.message()).problem();
    }
}
