package io.keelmq.broker.core.replica;

import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What the core needs of replication. The defaults are those of a broker that has no role yet. */
public interface Replicator {
    /** Why nothing may be appended now, or null. Log thread. */
    default @Nullable ProblemException writeRefusal() {
        return ProblemException.retriable(ProblemCode.NOT_MASTER, "this broker has no role in its shard yet");
    }

    /** Why records of this format level may not be appended yet, naming the broker to upgrade, or null. Log thread. */
    default @Nullable ProblemException formatRefusal(int level) {
        return writeRefusal();
    }

    /** On a master: how many replicas are surely in sync, itself included. Log thread. */
    default int inSyncCount() {
        return 0;
    }

    /** Entries were appended. With {@code toDisk}, someone waits for every in-sync replica to fsync them. Log thread. */
    default void appended(boolean toDisk) {}

    /** On a master: the names of the connected slaves that hold this position, the preferred ones first. Any thread. */
    default List<String> slavesHolding(long position) {
        return List.of();
    }

    /** On a master: where the log starts on the connected slave that has dropped least. Any thread. */
    default long oldestSlaveStart() {
        return Long.MAX_VALUE;
    }

    /** Whether every replica that the master waits for holds the files of the proposal at a position. Log thread. */
    default boolean mayAdopt(long proposal) {
        return false;
    }

    /** Whether archive files that the log does not name may be removed. Log thread. */
    default boolean mayRemoveFiles() {
        return false;
    }

    /** The shard's other replicas, for {@link #fetchPages}. Log thread. */
    default List<String> peers() {
        return List.of();
    }

    /** Whether it is for this replica to give up what none of its peers has. Log thread. */
    default boolean decidesForShard() {
        return false;
    }

    /** A peer's chunk of an archive file, unverified, or no bytes if it lacks the file. One at a time. Log thread. */
    default CompletableFuture<ByteBuffer> fetchPages(String peer, String file, int page) {
        return CompletableFuture.failedFuture(new IOException("this broker has no peers yet"));
    }

    /** On a slave: the end of the master's log, as last heard. Any thread. */
    default long masterEnd() {
        return 0;
    }
}
