package io.keelmq.store.keys;

import io.keelmq.store.Store;
import io.keelmq.store.log.Entry;
import io.keelmq.store.log.Lease;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Indexes committed entries while they are still in the page cache. It never reads the disk: what it cannot get in time
 * it leaves to the {@link KeyBackfill}. Its stretch becomes a file when its memory is full, or its segment ends.
 */
public final class KeyFollower {
    private static final int STEP_BYTES = 1 << 20;

    private final KeyFiles files;
    private final Store store;
    private final KeyFileWriter writer;

    /** Fair, so that a search gets in between two steps. */
    private final ReentrantLock lock = new ReentrantLock(true);

    private volatile KeyFile.Stretch stretch = KeyFile.Stretch.NONE;

    public KeyFollower(KeyFiles files) {
        this.files = files;
        this.store = files.store;
        this.writer = new KeyFileWriter(files, "newest");
    }

    /** Where the stretch that is in memory begins. */
    long start() {
        return stretch.from();
    }

    /** Removes the files that no longer count. Call it before each series of steps. */
    public void tidy() throws IOException {
        files.tidy();
    }

    /** Indexes about a MiB, and returns whether there may be more. */
    public boolean step() throws IOException {
        lock.lock();
        try {
            return advance();
        } catch (IOException | RuntimeException e) {
            skipToCommit();
            throw e;
        } finally {
            lock.unlock();
        }
    }

    private boolean advance() throws IOException {
        long committed = store.commitPosition();
        if (!isCurrent() || writer.written(stretch).lacksAny(files.isIndexed)) {
            return skipToCommit();
        }
        long at = stretch.to();
        if (at >= committed) {
            return false;
        }
        boolean isEmpty = at == stretch.from();
        if (isEmpty && files.covering(at) instanceof KeyFile known) {
            beginAt(known.stretch().to(), known.stretch().epoch());
            return true;
        }
        if (!isEmpty && (writer.isFull() || store.reader().segmentStart(at) == at || files.covering(at) != null)) {
            seal();
            return true;
        }
        try (Lease lease = store.reader().leaseEntries(at, (int) Math.min(STEP_BYTES, committed - at))) {
            if (lease == null) {
                seal();
                return skipToCommit();
            }
            // A cut lowers the commit position first, so after that these bytes may be of another history.
            boolean follows = at + lease.length() <= store.commitPosition() && isCurrent();
            return (follows && add(lease.bytes())) || skipToCommit();
        }
    }

    private boolean add(ByteBuffer entries) throws IOException {
        for (int at = 0; at < entries.limit() && !writer.isFull(); at += Entry.length(entries, at)) {
            if (!Entry.isHole(entries, at) && !writer.addAll(Entry.payload(entries, at))) {
                return false;
            }
            stretch = new KeyFile.Stretch(
                    stretch.from(), stretch.to() + Entry.length(entries, at), Entry.epoch(entries, at));
        }
        return true;
    }

    /** Whether the log still goes on from the stretch. */
    private boolean isCurrent() {
        return (stretch.from() == stretch.to() && stretch.to() == store.startPosition()) || files.isInLog(stretch);
    }

    /** On a full disk the rows are dropped, and the backfill makes them again when there is room. */
    private void seal() throws IOException {
        if (stretch.to() > stretch.from() && !store.isDiskFull()) {
            files.add(writer.finish(files.pathOf(stretch.from()), stretch));
        }
        beginAt(stretch.to(), stretch.epoch());
    }

    /** Returns false, as nothing is left to follow. */
    private boolean skipToCommit() throws IOException {
        long position = Math.max(store.startPosition(), store.commitPosition());
        beginAt(position, store.epochAt(position - 1));
        return false;
    }

    private void beginAt(long position, int epoch) throws IOException {
        stretch = new KeyFile.Stretch(position, position, epoch);
        writer.discard();
    }

    /** Searches the stretch in memory if that holds all of a topic from one position to another, and says whether it did. */
    boolean search(long from, long to, int topicId, int hash, KeyRows.Visitor visitor) throws IOException {
        lock.lock();
        try {
            KeyFile written = writer.written(stretch);
            if (from < stretch.from()
                    || to > stretch.to()
                    || !isCurrent()
                    || written.skipped().contains(topicId)) {
                return false;
            }
            if (files.search(written, hash, visitor)) {
                writer.rows().search(hash, visitor);
            }
            return true;
        } catch (KeyFiles.BadKeyFileException e) {
            return skipToCommit();
        } finally {
            lock.unlock();
        }
    }
}
