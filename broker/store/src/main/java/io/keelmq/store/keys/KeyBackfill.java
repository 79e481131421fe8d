package io.keelmq.store.keys;

import io.keelmq.store.Store;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.log.EntryScanner;
import io.keelmq.store.log.LogDamagedException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes the key files that are missing, by cold reads: those of archive files, of what the {@link KeyFollower} has
 * passed over, and of sources that hold a topic whose index has since been turned on.
 */
public final class KeyBackfill {
    private static final Logger LOG = LoggerFactory.getLogger(KeyBackfill.class);

    /** How far the backfill may go. Each includes those before it. */
    public enum Reach {
        NOTHING,
        DISK,
        BUCKET
    }

    private sealed interface Source {
        long bytes();
    }

    private record OfLog(long from, long to) implements Source {
        @Override
        public long bytes() {
            return to - from;
        }
    }

    private record OfArchive(ArchiveFile file) implements Source {
        @Override
        public long bytes() {
            return file.batchBytes();
        }
    }

    private final KeyFiles files;
    private final KeyFollower follower;
    private final Store store;
    private final KeyFileWriter writer;

    /** These wait until the others have had their turn. */
    private final Set<Source> failed = new HashSet<>();

    private volatile Reach demanded = Reach.NOTHING;
    private volatile String trouble = "";

    public KeyBackfill(KeyFiles files, KeyFollower follower) {
        this.files = files;
        this.follower = follower;
        this.store = files.store;
        this.writer = new KeyFileWriter(files, "backfill");
    }

    /** A search waits for a source, so all that are as near get their files. Any thread. */
    synchronized void demand(Reach reach) {
        if (reach.compareTo(demanded) > 0) {
            demanded = reach;
        }
    }

    public boolean isDemanded() {
        return demanded != Reach.NOTHING;
    }

    /** How much must be read before every search can be answered. Any thread. */
    public long missingBytes() {
        return missing(Reach.BUCKET).stream().mapToLong(Source::bytes).sum();
    }

    /** Why the last file could not be made, or the empty string. Any thread. */
    public String trouble() {
        return store.isDiskFull() ? "the disk is full" : trouble;
    }

    /**
     * Tries to make one file.
     *
     * @param unasked how far to go if no search waits
     * @return the size of its source, or 0 if there is nothing to do for now
     */
    public long step(Reach unasked) throws IOException {
        if (!files.isLoaded() || store.isDiskFull() || store.isBlocked()) {
            return 0;
        }
        for (Source source : missing(unasked.compareTo(demanded) > 0 ? unasked : demanded)) {
            if (!failed.contains(source)) {
                // A failure may have read as much, so it is paced too.
                tryToIndex(source);
                return Math.max(1, source.bytes());
            }
        }
        failed.clear();
        demanded = Reach.NOTHING;
        return 0;
    }

    private List<Source> missing(Reach reach) {
        List<Source> sources = new ArrayList<>();
        long end = reach == Reach.NOTHING ? 0 : Math.min(follower.start(), store.commitPosition());
        for (long at = store.startPosition(), to; at < end; at = to) {
            KeyFile known = files.covering(at);
            to = known != null
                    ? known.stretch().to()
                    : Math.min(
                            Math.min(end, files.nextFileAfter(at)),
                            store.reader().segmentEnd(at));
            if (to <= at) {
                break; // The log has just been cut, or has dropped that segment.
            } else if (known == null || known.lacksAny(files.isIndexed)) {
                sources.add(new OfLog(known == null ? at : known.stretch().from(), to));
            }
        }
        for (ArchiveFile file : store.archive().manifest().named()) {
            KeyFile known = files.of(file.id());
            if (reach.compareTo(reachOf(file)) >= 0 && (known == null || known.lacksAny(files.isIndexed))) {
                sources.add(new OfArchive(file));
            }
        }
        return sources;
    }

    static Reach reachOf(ArchiveFile file) {
        return file.object() == null ? Reach.DISK : Reach.BUCKET;
    }

    /** A source may be cut, replaced, damaged or not copied yet. Others see to that, so it is only tried again. */
    private void tryToIndex(Source source) throws IOException {
        try {
            switch (source) {
                case OfLog log -> index(log.from, log.to);
                case OfArchive archived -> index(archived.file);
            }
            trouble = "";
        } catch (IOException e) {
            checkRunning();
            LOG.debug("Will index the keys of {} later: {}", source, e.toString());
            trouble = e.toString();
            failed.add(source);
            if (e instanceof LogDamagedException damage && isDemanded()) {
                store.reader().verifyCold(damage.position());
            }
        } finally {
            writer.discard();
        }
    }

    private void index(long from, long to) throws IOException {
        try (EntryScanner entry = store.reader().scanCold(from, to)) {
            int epoch = 0;
            while (entry.next()) {
                checkMayGoOn();
                epoch = entry.epoch();
                if (!entry.isHole() && !writer.addAll(entry.payload())) {
                    LOG.debug("The entry at position {} holds a batch that no reader takes", entry.position());
                }
            }
            files.add(writer.finish(files.pathOf(from), new KeyFile.Stretch(from, entry.endPosition(), epoch)));
        }
    }

    private void index(ArchiveFile file) throws IOException {
        store.archive().reader.forEachBatch(file, writer::takes, batch -> {
            checkMayGoOn();
            writer.addAll(batch);
        });
        files.add(file.id(), writer.finish(files.pathOf(file.id()), KeyFile.Stretch.NONE));
    }

    /** The keys of a compressed source can be larger than it is, and must not eat the disk's reserve. */
    private void checkMayGoOn() throws IOException {
        checkRunning();
        if (store.isDiskFull()) {
            throw new IOException("the disk is full");
        }
    }

    private static void checkRunning() throws InterruptedIOException {
        if (Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException("the broker is stopping");
        }
    }
}
