package io.keelmq.broker.core.log;

import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.store.Refusal;
import io.keelmq.store.Store;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Takes writes from the event loops, appends them in order, and acknowledges each once it is as durable as it asked.
 * Writes are appended in groups that share one round of replication and one fsync. The connections' budgets bound how
 * many there are.
 */
public final class LogWriter {
    private static final int GROUP_BYTES = 1024 * 1024;

    /** A short stall, as at a segment roll, holds writes back. A longer one refuses them, to name the cause. */
    private static final Duration MAX_STALL = Duration.ofMillis(500);

    private static final Duration STALL_POLL = Duration.ofMillis(1);

    /** A request on its way through the log. It ends in one call of {@link #acknowledge} or {@link #refuse}. */
    public abstract static class Write<T> {
        protected final CompletableFuture<T> answer = new CompletableFuture<>();
        protected final long arrivalNanos = System.nanoTime();
        protected final Durability durability;
        private final int bytes;
        private final boolean hasMessages;
        private long awaitedPosition;

        /** It appends at most so many bytes. Writes that have messages are the first to be refused as the disk fills. */
        protected Write(int bytes, boolean hasMessages, Durability durability) {
            this.bytes = bytes;
            this.hasMessages = hasMessages;
            this.durability = durability;
        }

        /** Appends to the store, or throws {@link ProblemException} to be refused. */
        protected abstract void append();

        protected abstract void acknowledge();

        /** Whether it has only dead letters, which a full disk takes for a while longer. */
        protected boolean hasOnlyLetters() {
            return false;
        }

        protected void refuse(ProblemException problem) {
            answer.completeExceptionally(problem);
        }
    }

    /** Told on the log thread which queues a commit gave new batches. The array is valid only during the call. */
    public interface CommitListener {
        void onCommit(long[] queues, int count);
    }

    private final LogThread logThread;
    private final Store store;
    private final ReplicaState replica;
    private final CommitListener readers;
    private final Queue<Write<?>> queued = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean scheduled = new AtomicBoolean();

    // Owned by the log thread.
    private final Queue<Write<?>> awaitingCommit = new ArrayDeque<>();
    private final Queue<Write<?>> awaitingDisk = new ArrayDeque<>();
    private final LongConsumer onQueueCommitted = this::noteCommitted;
    private long[] committedQueues = new long[64];
    private int committedCount;
    private long durablePosition;

    public LogWriter(LogThread logThread, Store store, ReplicaState replica, CommitListener readers) {
        this.logThread = logThread;
        this.store = store;
        this.replica = replica;
        this.readers = readers;
        replica.onRoleChange(this::abandon);
    }

    /** From any thread. */
    public <T> CompletableFuture<T> submit(Write<T> write) {
        queued.add(write);
        if (scheduled.compareAndSet(false, true)) {
            logThread.execute(this::appendGroup);
        }
        return write.answer;
    }

    /** From any thread. The change appends control records on the log thread, and its result follows their commit. */
    public <T> CompletableFuture<T> write(int bytes, Supplier<T> change) {
        return write(bytes, false, Durability.SAFE, change);
    }

    /** As {@link #write}, with the choices of a {@link Write}. */
    public <T> CompletableFuture<T> write(int bytes, boolean hasMessages, Durability durability, Supplier<T> change) {
        return submit(new Control<>(bytes, hasMessages, durability, change));
    }

    /** As {@link #write}, for a caller without the store: the records that its step adds to the list become one entry. */
    public <T> CompletableFuture<T> append(int formatLevel, int bytes, Function<List<ByteBuffer>, T> step) {
        return write(bytes, () -> {
            requireFormatLevel(formatLevel);
            List<ByteBuffer> records = new ArrayList<>();
            T result = step.apply(records);
            if (records.stream().mapToLong(ByteBuffer::remaining).sum() > store.maxPayloadBytes()) {
                throw ProblemException.permanent(
                        ProblemCode.TOO_LARGE, "the request is more than one entry of this log holds");
            }
            if (!records.isEmpty()) {
                store.append(records.toArray(ByteBuffer[]::new));
            }
            return result;
        });
    }

    /** As {@link #write}, but the result waits until the whole log is fsynced on every in-sync replica. It is for retention, and may use the room that is kept for that. */
    public <T> CompletableFuture<T> writeToDisk(int bytes, Supplier<T> change) {
        return write(bytes, false, Durability.DISK, change);
    }

    /** As {@link #write}, for a look at a master's state. It is answered even while appends are refused. */
    public <T> CompletableFuture<T> read(Supplier<T> query) {
        Control<T> read = new Control<>(0, false, Durability.SAFE, query);
        logThread.execute(() -> {
            if (replica.isMaster()) {
                append(read);
            } else {
                read.refuse(ProblemException.retriable(
                        ProblemCode.NOT_MASTER,
                        "this broker is not its shard's master; ask the nameserver which one is"));
            }
        });
        return read.answer;
    }

    /** Within a write: throws, naming the broker to upgrade, unless records of this format level may be appended. */
    public void requireFormatLevel(int level) {
        if (store.formatLevel() < level
                && replica.replicator().formatRefusal(level) instanceof ProblemException notYet) {
            throw notYet;
        }
    }

    /** Within a write: throws unless there is room for so many bytes beyond those that it was admitted with. */
    public void requireRoom(int bytes) {
        if (store.controlRefusal(bytes) instanceof Refusal disk) {
            throw problemOf(disk);
        }
    }

    /** Every commit, on a master or a slave, leaves by this route: to the store, the readers, and the writes. */
    public void commit(long position) {
        assert logThread.isCurrent();
        store.commit(position, onQueueCommitted);
        if (committedCount > 0) {
            readers.onCommit(committedQueues, committedCount);
            committedCount = 0;
        }
        acknowledge(awaitingCommit, store.commitPosition());
    }

    /** All below this position is committed, and fsynced on every in-sync replica. */
    public void onDurable(long position) {
        assert logThread.isCurrent();
        durablePosition = position;
        acknowledge(awaitingDisk, position);
    }

    private void appendGroup() {
        int bytes = 0;
        boolean toDisk = false;
        boolean stalled = false;
        while (!stalled && bytes < GROUP_BYTES && queued.peek() instanceof Write<?> write) {
            ProblemException refusal = refusal(write);
            if (refusal == null) {
                bytes += write.bytes;
                toDisk |= append(queued.remove()) && write.durability == Durability.DISK;
            } else if (refusal.code() == ProblemCode.DISK_STALLED
                    && System.nanoTime() - write.arrivalNanos < MAX_STALL.toNanos()) {
                stalled = true;
            } else {
                queued.remove().refuse(refusal);
            }
        }
        if (bytes > 0) {
            replica.replicator().appended(toDisk);
        }
        scheduled.set(false);
        if (!queued.isEmpty() && scheduled.compareAndSet(false, true)) {
            logThread.later(stalled ? STALL_POLL : Duration.ZERO, this::appendGroup);
        }
    }

    /** A write waits for all that is in the log, since its answer may rest on entries that are not its own. */
    private boolean append(Write<?> write) {
        try {
            write.append();
        } catch (ProblemException refusal) {
            write.refuse(refusal);
            return false;
        }
        write.awaitedPosition = store.endPosition();
        switch (write.durability) {
            case MEMORY -> write.acknowledge();
            case SAFE -> awaitingCommit.add(write);
            case DISK -> awaitingDisk.add(write);
        }
        acknowledge(awaitingCommit, store.commitPosition());
        acknowledge(awaitingDisk, durablePosition);
        return true;
    }

    private @Nullable ProblemException refusal(Write<?> write) {
        if (replica.replicator().writeRefusal() instanceof ProblemException notNow) {
            return notNow;
        }
        Refusal disk = write.hasMessages ? store.refusal(write.bytes) : store.controlRefusal(write.bytes);
        if (disk != null && !write.hasMessages && write.durability == Durability.DISK) {
            disk = store.retentionRefusal(write.bytes);
        }
        if (disk != null && write.hasOnlyLetters()) {
            disk = store.deadLetterRefusal(write.bytes);
        }
        return disk == null ? null : problemOf(disk);
    }

    private static ProblemException problemOf(Refusal disk) {
        ProblemCode code = disk.cause() == Refusal.Cause.DISK_FULL ? ProblemCode.DISK_FULL : ProblemCode.DISK_STALLED;
        return ProblemException.retriable(code, disk.message());
    }

    /** The epoch has ended, and whether the waiting entries outlive it is up to the next master. */
    private void abandon() {
        assert logThread.isCurrent();
        durablePosition = 0;
        for (Queue<Write<?>> waiting : List.of(awaitingCommit, awaitingDisk)) {
            while (waiting.poll() instanceof Write<?> write) {
                write.refuse(ProblemException.uncertain(
                        ProblemCode.NOT_MASTER,
                        "this broker ceased to be the master before the request was committed"));
            }
        }
    }

    private void noteCommitted(long queue) {
        if (committedCount == committedQueues.length) {
            committedQueues = Arrays.copyOf(committedQueues, 2 * committedCount);
        }
        committedQueues[committedCount++] = queue;
    }

    private static void acknowledge(Queue<Write<?>> waiting, long position) {
        while (waiting.peek() instanceof Write<?> first && first.awaitedPosition <= position) {
            waiting.remove().acknowledge();
        }
    }

    private static final class Control<T> extends Write<T> {
        private final Supplier<T> change;
        private @Nullable T outcome;

        Control(int bytes, boolean hasMessages, Durability durability, Supplier<T> change) {
            super(bytes, hasMessages, durability);
            this.change = change;
        }

        @Override
        protected void append() {
            outcome = change.get();
        }

        @Override
        protected void acknowledge() {
            answer.complete(outcome);
        }
    }
}
