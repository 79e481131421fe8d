package io.keelmq.broker.core.log;

import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import java.io.IOException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One epoch of this broker as master, for a {@link Routine}. What it decided is logged in that epoch or not at all. */
public record Leadership(int epoch, LogWriter writer, ReplicaState replica) {
    /** Null unless this broker is the master now. */
    public static @Nullable Leadership current(LogWriter writer, ReplicaState replica) {
        int epoch = replica.epoch();
        return replica.isMaster() ? new Leadership(epoch, writer, replica) : null;
    }

    public boolean lasts() {
        return replica.isMaster() && replica.epoch() == epoch;
    }

    /** Runs on the log thread, and returns once all that it saw is committed. */
    public <T> T read(Supplier<T> query) throws IOException, InterruptedException {
        return Routine.await(writer.read(() -> inEpoch(query)));
    }

    /** Runs on the log thread, where it may append so many bytes, and returns once the log is committed at DISK. */
    public <T> T write(int bytes, Supplier<T> change) throws IOException, InterruptedException {
        return Routine.await(writer.writeToDisk(bytes, () -> inEpoch(change)));
    }

    /** Within a write: throws unless the epoch lasts. */
    public void requireLasting() {
        if (!lasts()) {
            throw ProblemException.retriable(
                    ProblemCode.NOT_MASTER, "this broker is no longer the master of epoch " + epoch);
        }
    }

    private <T> T inEpoch(Supplier<T> step) {
        requireLasting();
        return step.get();
    }
}
