package io.keelmq.replication;

import io.keelmq.proto.replication.EpochMark;
import io.keelmq.proto.shard.DiskMemory;
import io.netty.util.ReferenceCounted;
import java.nio.ByteBuffer;
import java.util.List;

/** What replication needs of a log: a gapless stream of whole entries. Every call comes from the log thread. */
public interface ReplicatedLog extends MendableLog, ReplicatedArchive {
    long startPosition();

    long endPosition();

    /** The end of what is fsynced. It falls with a truncation, and an fsync begun before one does not raise it. */
    long flushedPosition();

    long commitPosition();

    /** The end of what this or an earlier process knew to be committed. */
    long everCommitted();

    /** The epoch of the entry at a position of the log. */
    int epochAt(long position);

    /** Every epoch that has an entry in the log, oldest first, each with the position of its opening entry. */
    List<EpochMark> epochs();

    /** Whether the log goes back to the very beginning, or holds a whole checkpoint. */
    boolean hasCompleteState();

    /** Whether a master would refuse sends for lack of room. */
    boolean isDiskFull();

    /** The level of the newest records that the log may hold. */
    int formatLevel();

    /** The highest level that this build can read. */
    int supportedFormatLevel();

    /** Appends the entry that raises the level, unless the disk has no room for it now. */
    void raiseFormatLevel(int level);

    /** Appends the epoch's opening entry. */
    void beginEpoch(int epoch);

    /**
     * Verifies whole entries and appends them. The buffer is valid only during the call.
     *
     * @throws IllegalArgumentException if they do not verify or do not continue this log
     */
    void appendReplicated(ByteBuffer entries);

    /** Starts an fsync of all that is appended so far. {@link Replication#flushed()} is to follow. */
    void requestFlush();

    /** Raises the commit position, never past the end. */
    void commit(long position);

    /**
     * Durably cuts the log. After a forced election, or a power cut of the whole shard, this may cut commits.
     *
     * @throws IllegalArgumentException if no intact entry ends at the position; nothing is cut then
     */
    void truncate(long position);

    /**
     * Durably copies the log from a position on to a place where an operator can find it, and names that.
     *
     * @throws IllegalArgumentException if it cannot, as on a full disk
     */
    String setAside(long position);

    /** Durably replaces what the disk tells the nameserver when a process registers. */
    void remember(DiskMemory memory);

    /** Durably drops everything, damage included, and begins an empty log at the position. */
    void reset(long start);

    /** The time by which this replica's messages fall due, or 0. Replication only passes it on, and never goes by it. */
    default long clockMillis() {
        return 0;
    }

    /** Another replica has told its {@link #clockMillis}. */
    default void onClock(String replica, long millis) {}

    /** Tells a slave's log where the master's begins. */
    void retainFrom(long masterStart);

    /**
     * Reads whole entries from a position before the end: at least one, and otherwise about {@code maxBytes} at most.
     * It never blocks, and answers once on the log thread, during this call if the bytes are in memory.
     */
    void read(long position, int maxBytes, Reader reader);

    interface Reader {
        /** Takes over a {@code FileRegion} or a {@code ByteBuf}, and releases it. */
        void onEntries(ReferenceCounted entries, int length);

        /** The range has expired, is damaged, or does not begin with an entry. */
        void onFailure(Throwable cause);
    }
}
