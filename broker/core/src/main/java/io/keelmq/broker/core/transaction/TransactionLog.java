package io.keelmq.broker.core.transaction;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;

/** The shard's log, as its coordinator and its participant use it. */
interface TransactionLog {
    /** What a write is for, which decides how durable it must be and whether a full disk takes it. */
    enum Purpose {
        /** It starts something, so it is refused as a send would be. It is answered at DISK. */
        BEGIN,
        /** As BEGIN, but answered once committed: what rests on it is fsynced later, and takes it along. */
        OPEN,
        /** It ends something, so it may use the disk's reserve. It is answered at DISK. */
        END,
        /** Its loss only has some work repeated, so it is answered at once. */
        NOTE
    }

    /**
     * From any thread. The step runs on a master's log thread, and appends entries of about so many bytes in all, each
     * applied at once. Its result follows, on that thread, when the whole log is as durable as its purpose asks. It fails if the epoch ends first.
     */
    <T> CompletableFuture<T> write(Purpose purpose, int bytes, Function<Consumer<List<ByteBuffer>>, T> step);

    /** The most that an entry holds. */
    int maxEntryBytes();

    /** The shard's present epoch. */
    int epoch();
}
